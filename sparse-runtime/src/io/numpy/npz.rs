//! Reads and writes the `.npz` files of `scipy.sparse`. They hold the arrays `format`, `shape` and `data`, and the
//! index arrays of that format. Every index that is read is checked against the shape.
//!
//! pydata/sparse saves the same arrays, and a `fill_value`. Graph data sets save them with `numpy.savez`, under a
//! prefix and without `format`.

use super::diagonals::{self, Diagonals};
use super::dtype::Dtype;
use super::group::{self, Group};
use super::zip::{Archive, ArchiveWriter};
use super::{header, npy};
use crate::io::contents::{Batch, Contents, Duplicates, Values, check_rank};
use crate::io::{ElementKind, Sink, Summary, quoted, wrong};
use crate::tensor::{Listing, Order};
use crate::{Element, Error, memory};
use std::io::{self, Read, Write};

pub fn inspect(reader: &mut dyn Read, name: Option<&str>) -> Result<Summary, Error> {
    let archive = Archive::read(reader)?;
    let Some(group) = Group::find(&archive, name) else { return dense(&archive, name, npy::inspect) };
    let (_, shape) = group.array("shape", 1)?;
    format(&group, &shape)?;
    let dtype = archive.open(&group.name("data"), |header, _| Dtype::parse(&header.dtype))?;
    Ok(Summary { shape, element: dtype.kind, is_sparse: true })
}

pub fn read<T: Element>(reader: &mut dyn Read, rank: usize, name: Option<&str>) -> Result<Contents<T>, Error> {
    let archive = Archive::read(reader)?;
    let Some(group) = Group::find(&archive, name) else { return dense(&archive, name, |array| npy::read(array, rank)) };
    let (_, shape) = group.array::<usize>("shape", 1)?;
    let format = format(&group, &shape)?;
    check_rank(&shape, rank).map_err(|message| wrong(0, message))?;
    let fill = if group.has("fill_value") { group.array("fill_value", 0)?.1[0] } else { T::absent() };
    if let (b"dia", &[rows, columns]) = (&format[..], &shape[..]) {
        let values = Values::Listed(diagonals::read(&group, [rows, columns])?.into());
        return Ok(Contents { shape, values, duplicates: Duplicates::default(), fill });
    }
    let batch = match (&format[..], &shape[..]) {
        (b"coo", _) => listed(&group, &shape),
        (b"gcxs", _) => generalised(&group, &shape),
        (b"csr", &[size]) => compressed(&group, [1, size], Compression::Csr),
        (b"csr", &[rows, columns]) => compressed(&group, [rows, columns], Compression::Csr),
        (b"csc", &[rows, columns]) => compressed(&group, [rows, columns], Compression::Csc),
        (b"bsr", &[rows, columns]) => compressed(&group, [rows, columns], Compression::Bsr),
        _ => Err(wrong(0, format!("SciPy has no format {} of the shape {shape:?}", quoted(&format)))),
    }?;
    Ok(Contents { shape, values: Values::Listed(vec![batch]), duplicates: Duplicates::default(), fill })
}

/// Where no sparse matrix has the name, one array may.
fn dense<X>(
    archive: &Archive,
    name: Option<&str>,
    read: impl FnOnce(&mut dyn Read) -> Result<X, Error>,
) -> Result<X, Error> {
    match name {
        Some(name) if archive.has(name) => archive.with_bytes(name, read),
        _ => Err(group::not_found(archive, name)),
    }
}

/// Without an array `format`, as from `numpy.savez` and older versions of pydata/sparse, the other arrays tell.
fn format(group: &Group<'_>, shape: &[usize]) -> Result<Vec<u8>, Error> {
    let format: &[u8] = match *shape {
        _ if group.has("format") => return group.archive.word(&group.name("format")),
        _ if group.has("compressed_axes") => b"gcxs",
        _ if group.has("coords") || group.has("row") => b"coo",
        [rows, columns] if rows != columns => {
            let positions = group.archive.open(&group.name("indptr"), |header, _| Ok(header.shape))?;
            if positions == [columns.saturating_add(1)] { b"csc" } else { b"csr" }
        }
        // A square matrix looks the same by rows and by columns. Graph data sets all go by rows.
        _ if !group.prefix.is_empty() => b"csr",
        _ => {
            let message = "the file has no array `format`, so it may hold rows or columns; save it with \
                           `scipy.sparse.save_npz`, or give `numpy.savez` also `format=\"csr\"`";
            return Err(wrong(0, message.into()));
        }
    };
    Ok(format.into())
}

pub(super) fn check_length(name: &str, found: usize, wanted: usize, why: &str) -> Result<(), Error> {
    match found == wanted {
        true => Ok(()),
        false => Err(wrong(0, format!("`{name}` has {found} items, but must have {wanted}: {why}"))),
    }
}

/// Checks that there are `count` of them, each below `size`.
fn check_indices(name: &str, indices: &[usize], count: usize, size: usize) -> Result<(), Error> {
    check_length(name, indices.len(), count, "as many as `data`")?;
    match indices.iter().position(|&index| index >= size) {
        Some(at) => Err(wrong(0, format!("`{name}[{at}]` is {}, but must be below {size}", indices[at]))),
        None => Ok(()),
    }
}

fn listed<T: Element>(group: &Group<'_>, shape: &[usize]) -> Result<Batch<T>, Error> {
    let (_, values) = group.array::<T>("data", 1)?;
    let axes = if group.has("coords") || shape.len() != 2 {
        let (sizes, all) = group.array::<usize>("coords", 2)?;
        check_length("coords", sizes[0], shape.len(), "one row for each dimension")?;
        let row = |axis: usize| memory::collect(all[axis * sizes[1]..][..sizes[1]].iter().copied());
        (0..sizes[0]).map(|axis| Ok((format!("coords[{axis}]"), row(axis)?))).collect::<Result<_, Error>>()?
    } else {
        vec![("row".into(), group.array("row", 1)?.1), ("col".into(), group.array("col", 1)?.1)]
    };
    axes.iter().zip(shape).try_for_each(|((name, indices), &size)| check_indices(name, indices, values.len(), size))?;
    let mut batch = Batch::new(shape, values.len())?;
    let mut at = shape.to_vec();
    for (entry, value) in values.into_iter().enumerate() {
        at.iter_mut().zip(&axes).for_each(|(index, (_, indices))| *index = indices[entry]);
        batch.push(&at, value)?;
    }
    Ok(batch)
}

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    Csr,
    Csc,
    Bsr,
}

/// The arrays `indptr` and `indices`.
struct Segments {
    positions: Vec<usize>,
    indices: Vec<usize>,
}

impl Segments {
    /// Checks that there are `count` indices, each below `size`.
    fn read(group: &Group<'_>, segments: usize, size: usize, count: usize) -> Result<Self, Error> {
        let positions = group.array::<usize>("indptr", 1)?.1;
        let indices = group.array::<usize>("indices", 1)?.1;
        check_length("indptr", positions.len(), segments.saturating_add(1), "one more than the segments")?;
        check_indices("indices", &indices, count, size)?;
        // SciPy, too, passes over what follows the last segment.
        if positions[0] != 0 || !positions.is_sorted() || positions[segments] > count {
            return Err(wrong(0, format!("`indptr` must start at 0, never decrease, and end by the {count} indices")));
        }
        Ok(Self { positions, indices })
    }
}

/// The GCXS of pydata/sparse is CSR whose row numbers the `compressed_axes` together, and whose column the others.
fn generalised<T: Element>(group: &Group<'_>, shape: &[usize]) -> Result<Batch<T>, Error> {
    let (_, values) = group.array::<T>("data", 1)?;
    let mut batch = Batch::new(shape, values.len())?;
    // A vector has no axis to compress, and what is saved in their place differs between versions.
    if let &[size] = shape {
        let (_, indices) = group.array("indices", 1)?;
        check_indices("indices", &indices, values.len(), size)?;
        indices.into_iter().zip(values).try_for_each(|(index, value)| batch.push(&[index], value))?;
        return Ok(batch);
    }
    let (_, outer) = group.array::<usize>("compressed_axes", 1)?;
    let inner = Vec::from_iter((0..shape.len()).filter(|axis| !outer.contains(axis)));
    if outer.len() + inner.len() != shape.len() {
        return Err(wrong(0, format!("`compressed_axes` must be different axes of the shape {shape:?}")));
    }
    let volume = |axes: &[usize]| axes.iter().fold(1_usize, |volume, &axis| volume.saturating_mul(shape[axis]));
    let Segments { positions, indices } = Segments::read(group, volume(&outer), volume(&inner), values.len())?;
    let mut at = shape.to_vec();
    for (segment, ends) in positions.windows(2).enumerate() {
        for entry in ends[0]..ends[1] {
            for (axes, mut number) in [(&outer, segment), (&inner, indices[entry])] {
                for &axis in axes.iter().rev() {
                    at[axis] = number % shape[axis];
                    number /= shape[axis];
                }
            }
            batch.push(&at, values[entry])?;
        }
    }
    Ok(batch)
}

/// CSR and CSC are read as blocks of one element.
fn compressed<T: Element>(group: &Group<'_>, shape: [usize; 2], compression: Compression) -> Result<Batch<T>, Error> {
    let outer = usize::from(compression == Compression::Csc);
    let has_blocks = compression == Compression::Bsr;
    let (sizes, values) = group.array::<T>("data", if has_blocks { 3 } else { 1 })?;
    let count = sizes[0];
    let block = if has_blocks { [sizes[1], sizes[2]] } else { [1; 2] };
    if (0..2).any(|axis| shape[axis].checked_rem(block[axis]) != Some(0)) {
        return Err(wrong(0, format!("blocks of {block:?} do not divide the shape {shape:?}")));
    }
    let segments = shape[outer] / block[outer];
    let size = shape[1 - outer] / block[1 - outer];
    let Segments { positions, indices } = Segments::read(group, segments, size, count)?;
    let mut batch = Batch::new(&shape, values.len())?;
    let mut values = values.into_iter();
    for (segment, ends) in positions.windows(2).enumerate() {
        for &index in &indices[ends[0]..ends[1]] {
            let [top, left] = if outer == 0 { [segment * block[0], index * block[1]] } else { [index, segment] };
            for row in top..top + block[0] {
                (left..left + block[1])
                    .zip(&mut values)
                    .try_for_each(|(column, value)| batch.push(&[row, column], value))?;
            }
        }
    }
    Ok(batch)
}

/// As CSR, CSC, BSR or DIA where the tensor is that, and otherwise as COO. A vector is saved as CSR of one dimension, since
/// SciPy before 1.17 loads COO only as a matrix.
pub fn write<T: Element>(sink: &mut Sink<'_>, sparse: &Listing<'_, T>) -> io::Result<()> {
    let Listing { shape, count, .. } = sparse;
    let mut archive = ArchiveWriter::new(sink);
    let is_narrow = shape.iter().chain([count]).all(|&size| i32::try_from(size).is_ok());
    let index = if is_narrow { Dtype::of::<i32>() } else { Dtype::of::<i64>() };
    let mut add_indices = |name: &str, shape: &[usize], indices: &mut dyn Iterator<Item = usize>| {
        archive.add(name, &mut |sink| npy::write_as(sink, index, shape, &mut *indices))
    };
    let along = |axis: usize| sparse.entries().map(move |(at, _)| at[axis]);
    let mut add_segments = |outer: usize, block: [usize; 2]| {
        let area = block[0] * block[1];
        let segments = shape[outer] / block[outer];
        let blocks = |axis: usize| along(axis).step_by(area).map(move |index| index / block[axis]);
        let mut owners = blocks(outer).peekable();
        let mut position = 0;
        let mut positions = (0..=segments).map(|segment| {
            position += std::iter::from_fn(|| owners.next_if(|&owner| owner < segment)).count();
            position
        });
        add_indices("indptr", &[segments + 1], &mut positions)?;
        add_indices("indices", &[count / area], &mut blocks(1 - outer))
    };
    let mut diagonals = None;
    let (format, data_shape) = match sparse.order {
        Order::Diagonals => {
            let Diagonals { offsets, width, .. } = diagonals.insert(Diagonals::of(sparse).map_err(io::Error::other)?);
            archive
                .add("offsets", &mut |sink| npy::write_as(sink, index, &[offsets.len()], offsets.iter().copied()))?;
            ("dia", vec![offsets.len(), *width])
        }
        Order::Compressed(outer) => add_segments(outer, [1; 2]).map(|()| (["csr", "csc"][outer], vec![*count]))?,
        Order::Blocks([rows, columns]) => {
            add_segments(0, [rows, columns]).map(|()| ("bsr", vec![count / (rows * columns), rows, columns]))?
        }
        Order::Other if shape.len() == 1 => {
            add_indices("indptr", &[2], &mut [0, *count].into_iter())?;
            add_indices("indices", &[*count], &mut along(0))?;
            ("csr", vec![*count])
        }
        Order::Other => {
            match shape.len() {
                2 => add_indices("row", &[*count], &mut along(0))
                    .and_then(|()| add_indices("col", &[*count], &mut along(1))),
                rank => add_indices("coords", &[rank, *count], &mut (0..rank).flat_map(along)),
            }?;
            ("coo", vec![*count])
        }
    };
    // `scipy.sparse` has no 16-bit floats.
    let exact = Dtype::of::<T>();
    let dtype = if (exact.kind, exact.size) == (ElementKind::Real, 2) { Dtype::of::<f32>() } else { exact };
    archive.add("data", &mut |sink| match &diagonals {
        Some(diagonals) => diagonals.write_data(sink, dtype),
        None => npy::write_as(sink, dtype, &data_shape, sparse.entries().map(|(_, value)| value)),
    })?;
    archive.add("shape", &mut |sink| npy::write_as(sink, Dtype::of::<i64>(), &[shape.len()], shape.iter().copied()))?;
    archive
        .add("format", &mut |sink| header::write(sink, "|S3", &[]).and_then(|()| sink.write_all(format.as_bytes())))?;
    archive.add("_is_array", &mut |sink| npy::write(sink, &[], [true].into_iter()))?;
    archive.finish()
}
