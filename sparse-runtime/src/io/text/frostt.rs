//! Reads and writes the FROSTT format, in which each line has an index for each dimension and then a value.
//!
//! An extended file starts with its rank and entry count, and then its shape. A plain one is as
//! large as its largest indices.

use super::entry::{Grammar, Symmetry};
use super::lines::Cursor;
use super::{Lines, body, matrix_market, number, print};
use crate::io::contents::{Batch, Contents, Duplicates, Keep, Values};
use crate::io::{ElementKind, Sink, Summary};
use crate::tensor::{Listing, MAX_RANK};
use crate::{Element, Error, memory};

pub fn inspect(lines: Lines<'_>) -> Result<Summary, Error> {
    let mut is_whole = true;
    let keep = &mut |batch: Batch<f64>| {
        is_whole &= batch.values.iter().all(|&x| x == x as i64 as f64);
        Ok(())
    };
    let (shape, _) = stream(lines, None, keep)?;
    Ok(Summary { shape, element: if is_whole { ElementKind::Integer } else { ElementKind::Real }, is_sparse: true })
}

pub fn read<T: Element>(lines: Lines<'_>, rank: usize) -> Result<Contents<T>, Error> {
    let mut batches = Vec::new();
    let (shape, duplicates) = stream(lines, Some(rank), &mut |batch| memory::push(&mut batches, batch))?;
    Ok(Contents { shape, values: Values::Listed(batches), duplicates, fill: T::ABSENT })
}

/// Gives `keep` the batches, and then the shape.
pub(in crate::io) fn stream<T: Element>(
    mut lines: Lines<'_>,
    rank: Option<usize>,
    keep: Keep<'_, T>,
) -> Result<(Vec<usize>, Duplicates), Error> {
    let grammar = header(&mut lines, rank)?;
    let mut reach = vec![0; grammar.sizes.len()];
    let duplicates = body::read(lines, &grammar, &mut |batch| {
        batch
            .indices()
            .zip((0..reach.len()).cycle())
            .for_each(|(index, axis)| reach[axis] = reach[axis].max(index + 1));
        keep(batch)
    })?;
    Ok((if grammar.count.is_some() { grammar.sizes } else { reach }, duplicates))
}

/// Leaves the cursor before the first entry.
fn header(lines: &mut Lines<'_>, wanted: Option<usize>) -> Result<Grammar, Error> {
    skip_comments(lines)?;
    let first = lines.cursor.clone();
    let fields = lines.fields().count();
    let extended = extended_header(lines, wanted)?;
    let after = if extended.is_some() { lines.cursor.clone() } else { Cursor::default() };
    let rank = extended.as_ref().map_or(fields - 1, |(sizes, _)| sizes.len());
    lines.cursor = first;
    if !(1..=MAX_RANK).contains(&rank) || wanted.is_some_and(|wanted| wanted != rank) {
        let wanted = wanted.map_or(format!("1 to {MAX_RANK}"), |rank| rank.to_string());
        let found = match extended {
            Some(_) => "the header gives".into(),
            None => format!(
                "{} has {fields} fields, of which the last is a value, so it has",
                crate::io::quoted(lines.text())
            ),
        };
        return Err(lines.error(format!("{found} rank {rank}, not {wanted}{}", number::advice(lines.text()))));
    }
    lines.cursor = after;
    let (sizes, count) = extended.map_or((vec![usize::MAX; rank], None), |(sizes, count)| (sizes, Some(count)));
    let names = &["first", "second", "third", "fourth", "fifth", "sixth"];
    Ok(Grammar { sizes, names, element: ElementKind::Real, symmetry: Symmetry::General, count })
}

/// A Matrix Market banner looks like a comment, and the size line after it like an entry.
fn skip_comments(lines: &mut Lines<'_>) -> Result<(), Error> {
    while lines.advance()? {
        if lines.fields().has_more() {
            return Ok(());
        }
        if matrix_market::is_banner(lines.text()) {
            return Err(lines.error("this is a Matrix Market banner; read the file as `.mtx`, not `.tns`".into()));
        }
    }
    Err(lines.error("the file has neither a header nor an entry, so its shape is unknown".into()))
}

/// The shape and count, with the cursor on the shape, if the current line starts a header.
fn extended_header(lines: &mut Lines<'_>, wanted: Option<usize>) -> Result<Option<(Vec<usize>, usize)>, Error> {
    let sizes = |lines: &Lines<'_>| lines.fields().map(number::size).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    let [rank @ (1..), count] = sizes(lines)[..] else { return Ok(None) };
    let shape = if lines.advance_to_data()? { sizes(lines) } else { Vec::new() };
    if shape.len() != rank {
        return Ok(None);
    }
    // The header of a matrix looks like two entries of a vector.
    if rank == 2 {
        let cursor = lines.cursor.clone();
        let is_vector = match lines.advance_to_data()? {
            true => lines.fields().count() == 2 && wanted != Some(2),
            false => wanted.map_or(count > 0, |wanted| wanted == 1),
        };
        lines.cursor = cursor;
        if is_vector {
            return Ok(None);
        }
    }
    Ok(Some((shape, count)))
}

/// Not every tool reads the header, so it is written only where the entries do not show the shape.
pub fn write<T: Element>(sink: &mut Sink<'_>, sparse: &Listing<'_, T>) -> std::io::Result<()> {
    let rank = sparse.shape.len();
    let reach = sparse
        .entries()
        .fold([0; MAX_RANK], |reach, (at, _)| std::array::from_fn(|axis| reach[axis].max(at[axis] + 1)));
    if sparse.count == 0 || reach[..rank] != sparse.shape {
        print::sizes(sink, [rank, sparse.count])?;
        print::sizes(sink, sparse.shape.iter().copied())?;
    }
    sparse.entries().try_for_each(|(at, value)| print::entry(sink, &at[..rank], Some(value)))
}
