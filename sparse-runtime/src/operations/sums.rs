//! Sums of all the entries, and along an axis.

use super::source::{Arrays, Source, Sparse};
use crate::error::{Outcome, or_panic};
use crate::prelude::*;
use crate::{Levels, memory};

#[sparse_kernel]
fn total<T: Number>(x: &[T]) -> T {
    sum(|i| x[i])
}

#[sparse_kernel]
fn row_sums<T: Number, I: IndexType>(a: CsrView<T, I>) -> Result<Vec<T>, Error> {
    |i| sum(|j| a[[i, j]])
}

#[sparse_kernel]
fn column_sums<T: Number, I: IndexType>(a: CsrView<T, I>) -> Result<Vec<T>, Error> {
    |j| sum(|i| a[[i, j]])
}

impl<T: Number, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// The sum of the entries. As in a kernel, integers wrap.
    pub fn sum(&self) -> T {
        self.source().sum()
    }
}

impl<T: Number, L: Levels<Shape = [usize; 2]>, I: IndexType> Tensor<T, L, I> {
    /// Sums that axis away: 0 gives the sum of each column, and 1 that of each row.
    ///
    /// # Panics
    /// If there is no such axis, or memory cannot hold the sums.
    #[track_caller]
    pub fn sum_axis(&self, axis: usize) -> Vec<T> {
        or_panic(self.source().sum_axis(axis))
    }
}

impl<T: Number, L: Levels, I: IndexType> Source<'_, T, L, I> {
    pub(super) fn sum(&self) -> T {
        match self.arrays {
            Arrays::Other(tensor) if !tensor.layout().is_packed() => {
                total(&or_panic(memory::collect(tensor.iter().map(|(_, value)| value))))
            }
            _ => total(self.values()),
        }
    }

    pub(super) fn sum_axis(&self, axis: usize) -> Outcome<Vec<T>> {
        self.size(axis)?;
        let lines = self.lines()?;
        Ok(if axis == Self::OUTER { column_sums(lines.view())? } else { row_sums(lines.all()?.view())? })
    }
}
