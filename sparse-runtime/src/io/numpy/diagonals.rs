//! SciPy's format `dia`. `data[d, j]` is the value in column `j` of the diagonal with the offset `offsets[d]`.

use super::dtype::Dtype;
use super::group::Group;
use super::header;
use super::npz::check_length;
use crate::error::Outcome;
use crate::io::Sink;
use crate::io::contents::Batch;
use crate::tensor::Listing;
use crate::{Element, Error, memory};
use std::collections::BTreeSet;
use std::io::{self, Write};

/// The format cannot tell a zero from a gap, so its zeros come apart, as padding. SciPy's `tocsr` drops them too.
pub(super) fn read<T: Element>(group: &Group<'_>, shape: [usize; 2]) -> Result<[Batch<T>; 2], Error> {
    let (sizes, values) = group.array::<T>("data", 2)?;
    let (_, offsets) = group.array::<i64>("offsets", 1)?;
    check_length("offsets", offsets.len(), sizes[0], "one for each row of `data`")?;
    // The values of a pattern do not tell.
    let zeros = || group.archive.array_as(&group.name("data"), 2, |value| Ok(value.is_zero()));
    let are_zero = if T::IS_PATTERN { zeros()?.1 } else { Vec::new() };
    let mut entries = Batch::new(&shape, 0)?;
    let mut padding = Batch::new(&shape, 0)?;
    padding.is_padding = true;
    for (diagonal, offset) in offsets.into_iter().enumerate() {
        for column in 0..sizes[1].min(shape[1]) {
            let place = diagonal * sizes[1] + column;
            let is_zero = if T::IS_PATTERN { are_zero[place] } else { values[place] == T::absent() };
            let batch = if is_zero { &mut padding } else { &mut entries };
            let row = usize::try_from(column as i128 - i128::from(offset)).ok().filter(|&row| row < shape[0]);
            row.map_or(Ok(()), |row| batch.push(&[row, column], values[place]))?;
        }
    }
    Ok([entries, padding])
}

/// The arrays of a matrix that stores whole diagonals.
pub(super) struct Diagonals<T> {
    pub offsets: Vec<i64>,
    /// That of `data`, which may leave out the last columns.
    pub width: usize,
    /// Places outside the matrix have no value.
    data: Vec<Option<T>>,
}

impl<T: Element> Diagonals<T> {
    /// Its sizes are below 2^63.
    pub fn of(sparse: &Listing<'_, T>) -> Outcome<Self> {
        let offset = |at: &[usize]| at[1] as i64 - at[0] as i64;
        let offsets = Vec::from_iter(BTreeSet::from_iter(sparse.entries().map(|(at, _)| offset(&at))));
        let width = sparse.entries().map(|(at, _)| at[1] + 1).max().unwrap_or(0);
        let mut data = memory::filled(memory::volume(&[offsets.len(), width])?, None)?;
        for (at, value) in sparse.entries() {
            data[offsets.partition_point(|&other| other < offset(&at)) * width + at[1]] = Some(value);
        }
        Ok(Self { offsets, width, data })
    }

    pub fn write_data(&self, sink: &mut Sink<'_>, dtype: Dtype) -> io::Result<()> {
        header::write(sink, &dtype.name(), &[self.offsets.len(), self.width])?;
        let bytes = |value: &Option<T>| value.map_or([0; 16], |value| dtype.encode(T::to_file(value)));
        self.data.iter().try_for_each(|value| sink.write_all(&bytes(value)[..dtype.size]))
    }
}
