//! Parts of a tensor: lines, diagonals, triangles and ranges.

use super::lines::Lines;
use super::source::{Source, Sparse};
use crate::error::{Outcome, or_panic};
use crate::prelude::*;
use crate::{Levels, memory};
use std::ops::Range;

/// A kernel shifts a subscript only within a dimension that is shorter than this.
const SHIFTABLE: u64 = 1 << 61;

#[sparse_kernel(extent(i = length))]
fn diagonal<T: Element, I: IndexType>(a: CsrView<T, I>, length: usize) -> Result<Vec<T>, Error> {
    |i| a[[i, i]]
}

/// The upper part starts at the diagonal that is `right - left` columns to the right of the main one.
#[sparse_kernel]
fn triangle<T: Element, I: IndexType>(
    a: CsrView<T, I>,
    left: usize,
    right: usize,
    is_upper: bool,
) -> Result<Csr<T, I>, Error> {
    |i, j| a.get([i, j]).filter(|_| (j >= (i + right).max(left) - left) == is_upper)
}

#[sparse_kernel(extent(j = length))]
fn window<T: Element, I: IndexType>(a: CsrView<T, I>, start: usize, length: usize) -> Result<Csr<T, I>, Error> {
    |i, j| a.get([i, j + start])
}

impl<T: Element, I: IndexType> Csr<T, I> {
    /// The columns and the values of a row's entries.
    ///
    /// # Panics
    /// If there is no such row.
    #[track_caller]
    pub fn row(&self, row: usize) -> (&[I], &[T]) {
        self.view().row(row)
    }
}

impl<T: Element, I: IndexType> Csc<T, I> {
    /// The rows and the values of a column's entries.
    ///
    /// # Panics
    /// If there is no such column.
    #[track_caller]
    pub fn column(&self, column: usize) -> (&[I], &[T]) {
        self.view().column(column)
    }
}

impl<T: Element, L: Levels<Shape = [usize; 2]>, I: IndexType> Tensor<T, L, I> {
    /// The values at `[i, i]`, with zeros where nothing is stored.
    ///
    /// # Panics
    /// If memory cannot hold them.
    #[track_caller]
    pub fn diagonal(&self) -> Vec<T> {
        or_panic(self.source().diagonal())
    }

    /// The entries on and above a diagonal, which is `offset` columns to the right of the main one.
    ///
    /// # Panics
    /// If memory cannot hold them.
    #[track_caller]
    #[must_use]
    pub fn triu(&self, offset: isize) -> Self {
        or_panic(self.source().triu(offset))
    }

    /// The entries on and below that diagonal.
    ///
    /// # Panics
    /// If memory cannot hold them.
    #[track_caller]
    #[must_use]
    pub fn tril(&self, offset: isize) -> Self {
        or_panic(self.source().tril(offset))
    }
}

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// A copy of what lies in a range of each axis: `a.slice([0..2, 1..5])`.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] if a range runs backwards or leaves the shape, and [`Error::TooLarge`] if memory cannot hold the
    /// result.
    pub fn slice<const N: usize>(&self, ranges: [Range<usize>; N]) -> Result<Self, Error>
    where
        L: Levels<Shape = [usize; N]>,
    {
        self.source().slice(&ranges)
    }
}

impl<T: Element, L: Levels<Shape = [usize; 2]>, I: IndexType> Source<'_, T, L, I> {
    pub(super) fn diagonal(&self) -> Outcome<Vec<T>> {
        let length = self.shape[0].min(self.shape[1]);
        if const { Self::IS_DIRECT } {
            return Ok(diagonal(self.direct(), length)?);
        }
        memory::collect((0..length).map(|i| self.get([i, i]).unwrap_or(T::absent())))
    }

    pub(super) fn triu(&self, offset: isize) -> Outcome<Tensor<T, L, I>> {
        self.triangle(offset as i128, true)
    }

    pub(super) fn tril(&self, offset: isize) -> Outcome<Tensor<T, L, I>> {
        self.triangle(offset as i128 + 1, false)
    }

    /// The entries whose column less their row is at least `least` if it `is_upper`, and otherwise the rest.
    fn triangle(&self, least: i128, is_upper: bool) -> Outcome<Tensor<T, L, I>> {
        if const { !Self::IS_DIRECT } {
            let inside = self.entries().filter(|&([i, j], _)| (j as i128 - i as i128 >= least) == is_upper);
            return Ok(Tensor::from_entries(self.shape, inside)?);
        }
        let (least, is_upper) = if Self::OUTER == 0 { (least, is_upper) } else { (1 - least, !is_upper) };
        let [left, right] = [-least, least].map(|shift| shift.max(0) as usize);
        Lines::from(triangle(self.direct(), left, right, is_upper)?).into_tensor()
    }
}

impl<T: Element, L: Levels, I: IndexType> Source<'_, T, L, I> {
    pub(super) fn slice(&self, ranges: &[Range<usize>]) -> Result<Tensor<T, L, I>, Error> {
        let mut start = self.shape;
        let mut shape = self.shape;
        for (axis, range) in ranges.iter().enumerate() {
            if range.start > range.end || range.end > self.size(axis)? {
                let message = format!("{range:?} is not a range of axis {axis} of the shape {:?}", self.shape);
                return Err(Error::OutOfBounds { message });
            }
            start.as_mut()[axis] = range.start;
            shape.as_mut()[axis] = range.len();
        }
        if const { Self::IS_DIRECT } {
            let [line, coordinate] = Self::split(start, Self::OUTER, 0);
            let [lines, length] = Self::lines_shape(shape);
            let rows = self.direct().of_lines(line..line + lines);
            let is_whole = length == rows.shape[1];
            if is_whole || (rows.shape[1] as u64) < SHIFTABLE {
                let part = if is_whole { rows.try_to_tensor()? } else { window(rows, coordinate, length)? };
                return Ok(Lines::from(part).into_tensor()?);
            }
        }
        let moved = self.entries().filter_map(|(mut at, value)| {
            for (index, range) in at.as_mut().iter_mut().zip(ranges) {
                *index = range.contains(index).then(|| *index - range.start)?;
            }
            Some((at, value))
        });
        Tensor::from_entries(shape, moved)
    }
}
