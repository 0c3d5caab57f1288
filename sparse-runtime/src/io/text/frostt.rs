//! Reads and writes the FROSTT format, in which each line has an index for each dimension and then a value.
//!
//! An extended file starts with its rank and entry count, and then its shape. Tensor Toolbox writes `sptensor`, the
//! rank, the shape and the count, each on a line, and other tools leave out that word or the count too. A plain file is
//! as large as its largest indices.

use super::entry::{Grammar, ORDINALS, Symmetry};
use super::{Lines, matrix_market, number, print};
use crate::io::contents::{Batch, Contents, Duplicates, Keep, Values};
use crate::io::{ElementKind, Sink, Summary, quoted};
use crate::tensor::{Listing, MAX_RANK};
use crate::{Element, Error, memory};

pub fn inspect(lines: Lines<'_>, first: usize) -> Result<Summary, Error> {
    let mut is_whole = true;
    let keep = &mut |batch: Batch<f64>| {
        is_whole &= batch.values.iter().all(|&x| x == x as i64 as f64);
        Ok(())
    };
    let (shape, _) = stream(lines, None, first, keep)?;
    Ok(Summary { shape, element: if is_whole { ElementKind::Integer } else { ElementKind::Real }, is_sparse: true })
}

pub fn read<T: Element>(lines: Lines<'_>, rank: usize, first: usize) -> Result<Contents<T>, Error> {
    let mut batches = Vec::new();
    let (shape, duplicates) = stream(lines, Some(rank), first, &mut |batch| memory::push(&mut batches, batch))?;
    Ok(Contents { shape, values: Values::Listed(batches), duplicates, fill: T::absent() })
}

/// Gives `keep` the batches, and then the shape.
fn stream<T: Element>(
    mut lines: Lines<'_>,
    rank: Option<usize>,
    first: usize,
    keep: Keep<'_, T>,
) -> Result<(Vec<usize>, Duplicates), Error> {
    let (shape, grammar) = grammar(&mut lines, rank, first)?;
    let mut reach = vec![0; grammar.sizes.len()];
    let duplicates = grammar.read(lines, &mut |batch| {
        batch
            .indices()
            .zip((0..reach.len()).cycle())
            .for_each(|(index, axis)| reach[axis] = reach[axis].max(index + 1));
        keep(batch)
    })?;
    Ok((shape.unwrap_or(reach), duplicates))
}

/// Reads the header, and also gives the shape if that has one.
pub(super) fn grammar(
    lines: &mut Lines<'_>,
    rank: Option<usize>,
    first: usize,
) -> Result<(Option<Vec<usize>>, Grammar), Error> {
    let Header { rank, shape, count } = header(lines, rank)?;
    let sizes = shape.clone().unwrap_or(vec![usize::MAX; rank]);
    let element = ElementKind::Real;
    Ok((shape, Grammar { sizes, first, names: &ORDINALS, element, symmetry: Symmetry::General, count }))
}

/// What a file tells before its entries. A plain one tells only its rank, by the fields of its first line.
struct Header {
    rank: usize,
    shape: Option<Vec<usize>>,
    count: Option<usize>,
}

/// Leaves the cursor before the first entry.
fn header(lines: &mut Lines<'_>, wanted: Option<usize>) -> Result<Header, Error> {
    let start = lines.cursor.clone();
    skip_comments(lines)?;
    let first = lines.cursor.clone();
    let fields = lines.fields().count();
    let declared = if fields == 1 { toolbox_header(lines)? } else { extended_header(lines, wanted)? };
    let after = if declared.is_some() { lines.cursor.clone() } else { start };
    let header = declared.unwrap_or(Header { rank: fields - 1, shape: None, count: None });
    let rank = header.rank;
    lines.cursor = first;
    if !(1..=MAX_RANK).contains(&rank) || wanted.is_some_and(|wanted| wanted != rank) {
        let wanted = wanted.map_or(format!("1 to {MAX_RANK}"), |rank| rank.to_string());
        let found = match header.shape {
            Some(_) => "the header gives".into(),
            None => format!("{} has {fields} fields, of which the last is a value, so it has", quoted(lines.text())),
        };
        return Err(lines.error(format!("{found} rank {rank}, not {wanted}{}", number::advice(lines.text()))));
    }
    lines.cursor = after;
    Ok(header)
}

/// The header that starts on the current line, which has one field, with the cursor on its last line.
fn toolbox_header(lines: &mut Lines<'_>) -> Result<Option<Header>, Error> {
    let word = lines.fields().next().unwrap_or_default().to_ascii_lowercase();
    let is_named = match &word[..] {
        b"sptensor" => true,
        b"tensor" | b"matrix" | b"ktensor" => {
            return Err(
                lines.error(format!("of Tensor Toolbox's types, only `sptensor` is read, not {}", quoted(&word)))
            );
        }
        _ if number::size(&word).is_ok() => false,
        _ => return Ok(None),
    };
    let rank = if is_named { next_sizes(lines, 1, "rank")?[0] } else { number::size(&word).unwrap_or_default() };
    let shape = next_sizes(lines, rank, "shape")?;
    let on_shape = lines.cursor.clone();
    let has_count = is_named || (lines.advance_to_data()? && lines.fields().count() == 1);
    lines.cursor = on_shape;
    let count = if has_count { Some(next_sizes(lines, 1, "count of entries")?[0]) } else { None };
    Ok(Some(Header { rank, shape: Some(shape), count }))
}

/// Moves to the next line, which must have `count` sizes.
fn next_sizes(lines: &mut Lines<'_>, count: usize, what: &str) -> Result<Vec<usize>, Error> {
    if !lines.advance_to_data()? {
        return Err(lines.error(format!("the file ends before its header gives the {what}")));
    }
    let sizes: Vec<_> =
        lines.fields().map(number::size).collect::<Result<_, _>>().map_err(|cause| lines.error(cause))?;
    match sizes.len() {
        found if found == count => Ok(sizes),
        found => Err(lines.error(format!("this line must give the {what}: {count} fields expected, {found} found"))),
    }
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

/// The header that starts on the current line, if one does, with the cursor on its shape.
fn extended_header(lines: &mut Lines<'_>, wanted: Option<usize>) -> Result<Option<Header>, Error> {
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
    Ok(Some(Header { rank, shape: Some(shape), count: Some(count) }))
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
