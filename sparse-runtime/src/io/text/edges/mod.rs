//! Reads an edge list: on each line a source, a target and perhaps a weight.

mod cells;
mod header;
mod notes;

use super::body::{self, Parsed};
use super::fields::Fields;
use super::{Lines, entry, number};
use crate::element::Exact;
use crate::io::contents::{Batch, Contents, Duplicates, Values};
use crate::io::{quoted, wrong};
use crate::{Element, Error, memory};
use cells::{COLUMNS, Row, Splitter, uncommented};
use header::Header;
use notes::Notes;

pub fn read<T: Element>(mut lines: Lines<'_>, first: usize) -> Result<Contents<T>, Error> {
    let header = Header::read(&mut lines)?;
    let mut batches = Vec::new();
    let mut notes = Notes::default();
    let parse = |block: &[u8], _| parse(block, &header, first);
    let last_line = body::read(lines, None, &parse, &mut |parsed, lines_before| {
        notes.extend(parsed.notes, lines_before);
        memory::push(&mut batches, parsed.batch)
    })?;
    notes.check(&header)?;
    let duplicates = Duplicates { is_doubled: false, last_line, first };
    Ok(Contents { shape: vec![notes.reach; 2], values: Values::Listed(batches), duplicates, fill: T::absent() })
}

/// Lines count from the start of the block.
fn parse<T: Element>(block: &[u8], header: &Header, first: usize) -> Result<Parsed<T, Notes>, Error> {
    const TYPICAL_LINE: usize = 12;
    let batch = Batch::new(&[usize::MAX; 2], block.len() / TYPICAL_LINE)?;
    let mut parsed = Parsed { batch, lines: 0, listed: 0, notes: Notes::default() };
    let mut splitter = Splitter::new(header.separator);
    let mut spelling = Vec::new();
    let mut fields = Fields { rest: block };
    while !fields.rest.is_empty() {
        parsed.lines += 1;
        let line = parsed.lines;
        let fault = |message| wrong(line, message);
        let row = match Row::plain(&mut fields, header.separator) {
            Some(row) => row,
            None => unusual_row(uncommented(fields.finish_line()), &mut splitter).map_err(fault)?,
        };
        if row.count == 0 {
            continue;
        }
        let [source, target, weight] = header.order.map(|column| row.cells[column]);
        let at = [vertex(source, "source", first).map_err(fault)?, vertex(target, "target", first).map_err(fault)?];
        let notes = &mut parsed.notes;
        notes.reach = notes.reach.max(at[0].max(at[1]) + 1);
        let value = if weight.is_empty() {
            if row.has_gap {
                notes.gapped.get_or_insert(line);
            }
            Exact::Integer(1)
        } else {
            notes.weighted.get_or_insert(line);
            self::weight::<T>(weight, notes, line, &mut spelling).map_err(fault)?
        };
        parsed.batch.push(&at, value.fit().map_err(fault)?)?;
        parsed.listed += 1;
    }
    parsed.batch.shrink_to_fit();
    Ok(parsed)
}

/// It has no cells, or those of an edge.
fn unusual_row<'a>(text: &'a [u8], splitter: &'a mut Splitter) -> Result<Row<'a>, String> {
    let row = if text.is_empty() { Row::default() } else { splitter.split(text)? };
    let advice = match row.count {
        _ if row.cells[2].starts_with(b"{") => "in NetworkX, use `write_weighted_edgelist` or `data=False`",
        0 | 2..=COLUMNS => return Ok(row),
        1 => "part them as on the first line, with spaces, tabs, commas or semicolons",
        _ => "remove the other columns, and any separator inside a number",
    };
    Err(format!("{} is not two vertices and perhaps a weight; {advice}", quoted(text)))
}

/// Counted from 0, and below `usize::MAX`.
#[inline]
fn vertex(cell: &[u8], name: &str, first: usize) -> Result<usize, String> {
    let Some(number) = number::integer(cell) else {
        return Err(match cell {
            [] => format!("the {name} is missing"),
            _ => format!("the {name} {} is not a whole number; vertices must be numbered", quoted(cell)),
        });
    };
    match usize::try_from(number.saturating_sub(first as i128)) {
        Ok(vertex) if vertex < usize::MAX => Ok(vertex),
        _ if number < 0 => Err(format!("the {name} is {number}, but no vertex may be negative")),
        _ if number < first as i128 => Err(format!(
            "the {name} is {number}, but the first vertex was given as {first}; give `read_edges` the file's lowest"
        )),
        _ => Err(format!("the {name} {number} is too large for an index")),
    }
}

/// A comma is taken for a decimal one. [`Notes::check`] refuses the file if it may not be. `spelling` is scratch space.
#[inline]
fn weight<T: Element>(cell: &[u8], notes: &mut Notes, line: usize, spelling: &mut Vec<u8>) -> Result<Exact, String> {
    let Some(at) = cell.iter().position(|byte| matches!(byte, b'.' | b',')) else { return entry::lone_real::<T>(cell) };
    notes.mark(cell, at, line);
    let value = match cell[at] {
        b'.' => entry::lone_real::<T>(cell),
        _ => {
            cell.clone_into(spelling);
            spelling[at] = b'.';
            entry::lone_real::<T>(spelling)
        }
    };
    value.map_err(|message| match cell[at + 1..].iter().any(|byte| matches!(byte, b'.' | b',')) {
        true => format!("{} is not a number; leave thousands unmarked", quoted(cell)),
        false => message,
    })
}
