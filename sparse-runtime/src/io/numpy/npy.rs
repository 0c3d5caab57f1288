//! Reads and writes dense arrays in the `.npy` format, which is a header and then every element.

use super::dtype::Dtype;
use super::header::{self, Header, read_up_to};
use crate::element::Exact;
use crate::io::contents::{Contents, Duplicates, Values, check_rank};
use crate::io::{Sink, Summary, wrong};
use crate::{Element, Error, memory};
use std::io::{Read, Write};

/// How many elements are read at a time.
const CHUNK: usize = 1 << 13;

pub fn inspect(reader: &mut dyn Read) -> Result<Summary, Error> {
    let Header { dtype, shape, .. } = Header::read(reader)?;
    Ok(Summary { shape, element: Dtype::parse(&dtype)?.kind, is_sparse: false })
}

pub fn read<T: Element>(reader: &mut dyn Read, rank: usize) -> Result<Contents<T>, Error> {
    let header = Header::read(reader)?;
    check_rank(&header.shape, rank).map_err(|message| wrong(0, message))?;
    let values =
        Values::Dense { values: elements(reader, &header, Exact::fit)?, is_column_major: header.is_column_major };
    Ok(Contents { shape: header.shape, values, duplicates: Duplicates::default(), fill: T::absent() })
}

/// In the file's order. Memory grows with what has been read, whatever the header claims.
pub(super) fn elements<X>(
    reader: &mut dyn Read,
    header: &Header,
    convert: impl Fn(Exact) -> Result<X, String>,
) -> Result<Vec<X>, Error> {
    let dtype = Dtype::parse(&header.dtype)?;
    let count = memory::volume(&header.shape)?;
    let mut values = Vec::new();
    let mut bytes = Vec::new();
    while values.len() < count {
        let wanted = CHUNK.min(count - values.len());
        read_up_to(reader, wanted * dtype.size, &mut bytes)?;
        if bytes.len() < wanted * dtype.size {
            let found = values.len() + bytes.len() / dtype.size;
            return Err(wrong(0, format!("the file ends early: {count} elements declared, {found} found")));
        }
        if values.capacity() - values.len() < wanted {
            let capacity = memory::next_capacity(values.capacity(), values.len() + wanted);
            memory::reserve(&mut values, capacity.min(count))?;
        }
        for element in bytes.chunks_exact(dtype.size) {
            let value = convert(dtype.decode(element));
            values.push(value.map_err(|cause| wrong(0, format!("at element {}, {cause}", values.len())))?);
        }
    }
    read_up_to(reader, 1, &mut bytes)?;
    match bytes.is_empty() {
        true => Ok(values),
        false => Err(wrong(0, format!("more follows the {count} elements declared; save one array to a file"))),
    }
}

pub fn write<T: Element>(sink: &mut Sink<'_>, shape: &[usize], values: impl Iterator<Item = T>) -> std::io::Result<()> {
    write_as(sink, Dtype::of::<T>(), shape, values)
}

pub(super) fn write_as<T: Element>(
    sink: &mut Sink<'_>,
    dtype: Dtype,
    shape: &[usize],
    mut values: impl Iterator<Item = T>,
) -> std::io::Result<()> {
    header::write(sink, &dtype.name(), shape)?;
    values.try_for_each(|value| sink.write_all(&dtype.encode(T::to_file(value))[..dtype.size]))
}
