//! Reads Harwell-Boeing and Rutherford-Boeing files, which hold a matrix as compressed columns.
//!
//! Three sections follow the header: where each column starts, the row of each entry, and the values. Each starts on a
//! new line. Right-hand sides may follow, and are passed over.

mod descriptor;
mod header;
mod sections;

use super::entry::{self, Symmetry};
use super::{Lines, number};
use crate::element::Exact;
use crate::io::contents::{Batch, Contents, Duplicates, Values, check_rank};
use crate::io::options::HOW_TO_COUNT_FROM_ZERO;
use crate::io::{ElementKind, Summary, quoted, wrong};
use crate::{Element, Error, memory};
use header::Header;
pub use header::is_type;
use sections::{Section, Sections};

pub fn inspect(mut lines: Lines<'_>) -> Result<Summary, Error> {
    let Header { shape, element, .. } = Header::read(&mut lines)?;
    Ok(Summary { shape: shape.into(), element, is_sparse: true })
}

pub fn read<T: Element>(mut lines: Lines<'_>, rank: usize, first: usize) -> Result<Contents<T>, Error> {
    let header = Header::read(&mut lines)?;
    check_rank(&header.shape, rank).map_err(|message| lines.error(message))?;
    let mut sections = Sections::new(lines, header.trailing_lines);
    let starts = column_starts(&mut sections, &header, first)?;
    let rows = rows(&mut sections, &header, first)?;
    let columns = starts.windows(2).enumerate().flat_map(|(column, ends)| (ends[0]..ends[1]).map(move |_| column));
    let mut places = rows.iter().zip(columns).map(|(&row, column)| [row, column]);

    let copies = if header.symmetry == Symmetry::General { 1 } else { 2 };
    let mut batch = Batch::new(&header.shape, copies * rows.len())?;
    let mut triangles = [false; 2];
    let mut place = |value: Exact| {
        let [row, column] = places.next().expect("there is a place for each value");
        batch.push(&[row, column], value.fit().map_err(unplaced)?)?;
        if header.symmetry != Symmetry::General && row != column {
            triangles[usize::from(row < column)] = true;
            batch.push(&[column, row], header.symmetry.mirrored(value).fit().map_err(unplaced)?)?;
        }
        Ok(())
    };
    match header.element {
        ElementKind::Pattern => {
            (0..header.count).try_for_each(|_| place(Exact::Integer(1))).map_err(|error| sections.here(error))?
        }
        _ => values::<T>(&mut sections, &header, &mut place)?,
    }
    let last_line = sections.finish()?;
    let duplicates = Duplicates { is_doubled: triangles == [true; 2], last_line, first };
    Ok(Contents { shape: header.shape.into(), values: Values::Listed(vec![batch]), duplicates, fill: T::absent() })
}

/// An error to which [`Sections`] gives its line.
fn unplaced(message: String) -> Error {
    wrong(0, message)
}

/// Counted from 0. They rise from there to the count of entries.
fn column_starts(sections: &mut Sections<'_>, header: &Header, first: usize) -> Result<Vec<usize>, Error> {
    let count = header.shape[1].saturating_add(1);
    let mut starts = Vec::new();
    sections.read(Section { name: "column pointers", count, descriptor: header.descriptors[0] }, |field| {
        let pointer = number::size(field).map_err(unplaced)?;
        let message = match (starts.last(), pointer.checked_sub(first)) {
            (None, Some(0)) => return Ok(memory::push(&mut starts, 0)?),
            (Some(&before), Some(start)) if start >= before => return Ok(memory::push(&mut starts, start)?),
            (None, None) => format!("the first column pointer is 0, but must be 1; {HOW_TO_COUNT_FROM_ZERO}"),
            (None, _) => format!("the first column pointer is {pointer}, but must be {first}"),
            (Some(_), _) => format!("the column pointer {pointer} is less than the one before it"),
        };
        Err(unplaced(message))
    })?;
    match starts[count - 1] {
        total if total == header.count => Ok(starts),
        total => {
            let message =
                format!("the column pointers cover {total} entries, but the header declares {}", header.count);
            Err(sections.here(unplaced(message)))
        }
    }
}

/// Counted from 0.
fn rows(sections: &mut Sections<'_>, header: &Header, first: usize) -> Result<Vec<usize>, Error> {
    let size = header.shape[0];
    let mut rows = Vec::new();
    sections.read(
        Section { name: "row indices", count: header.count, descriptor: header.descriptors[1] },
        |field| {
            let index = number::size(field).map_err(unplaced)?;
            match index.checked_sub(first) {
                Some(row) if row < size => Ok(memory::push(&mut rows, row)?),
                _ => {
                    Err(unplaced(format!("the row index is {index}, but there are {size} rows, counted from {first}")))
                }
            }
        },
    )?;
    Ok(rows)
}

fn values<T: Element>(
    sections: &mut Sections<'_>,
    header: &Header,
    place: &mut impl FnMut(Exact) -> Result<(), Error>,
) -> Result<(), Error> {
    let descriptor = header.descriptors[2];
    let is_complex = header.element == ElementKind::Complex;
    let count = if is_complex { 2 * header.count } else { header.count };
    let mut real_part = None;
    sections.read(Section { name: "values", count, descriptor }, |field| {
        let part = part::<T>(field, header.element).map_err(unplaced)?;
        match real_part.take() {
            Some(re) => place(entry::complex::<T>(re, part).map_err(unplaced)?),
            None if is_complex => {
                real_part = Some(part);
                Ok(())
            }
            None => place(part),
        }
    })
}

/// A value, or half of a complex one.
fn part<T: Element>(field: &[u8], element: ElementKind) -> Result<Exact, String> {
    match field {
        _ if element == ElementKind::Integer => {
            number::integer(field).map(Exact::Integer).ok_or_else(|| format!("{} is not an integer", quoted(field)))
        }
        // Old compilers wrote a blank for the plus of an exponent.
        [mantissa @ .., b'E' | b'D', b' ', tens, units] => {
            entry::lone_real::<T>(&[mantissa, &[b'E', *tens, *units]].concat())
        }
        _ => entry::lone_real::<T>(field),
    }
}
