//! Triangular solves.

use super::source::{Source, Sparse};
use crate::prelude::*;
use crate::{Levels, memory};

// Each starts with the right-hand side in `x`. A zero on the diagonal sets `is_singular[0]`, or for integers fails.

#[sparse_kernel]
fn forward_by_rows<T: Number, I: IndexType>(
    x: &mut [T],
    is_singular: &mut [bool],
    a: CsrView<T, I>,
) -> Result<(), Error> {
    for i in 0..x.len() {
        let pivot = a[[i, i]];
        x[i] = (x[i] - sum(|j| if j < i { a[[i, j]] * x[j] } else { 0 })) / pivot;
        if pivot == 0 {
            is_singular[0] = true;
        }
    }
}

#[sparse_kernel]
fn backward_by_rows<T: Number, I: IndexType>(
    x: &mut [T],
    is_singular: &mut [bool],
    a: CsrView<T, I>,
) -> Result<(), Error> {
    for i in (0..x.len()).rev() {
        let pivot = a[[i, i]];
        x[i] = (x[i] - sum(|j| if j > i { a[[i, j]] * x[j] } else { 0 })) / pivot;
        if pivot == 0 {
            is_singular[0] = true;
        }
    }
}

#[sparse_kernel]
fn forward_by_columns<T: Number, I: IndexType>(
    x: &mut [T],
    is_singular: &mut [bool],
    a: CsrView<T, I>,
) -> Result<(), Error> {
    for j in 0..x.len() {
        let pivot = a[[j, j]];
        let known = x[j] / pivot;
        x[j] = known;
        |i| x[i] -= if i > j { a[[j, i]] * known } else { 0 };
        if pivot == 0 {
            is_singular[0] = true;
        }
    }
}

#[sparse_kernel]
fn backward_by_columns<T: Number, I: IndexType>(
    x: &mut [T],
    is_singular: &mut [bool],
    a: CsrView<T, I>,
) -> Result<(), Error> {
    for j in (0..x.len()).rev() {
        let pivot = a[[j, j]];
        let known = x[j] / pivot;
        x[j] = known;
        |i| x[i] -= if i < j { a[[j, i]] * known } else { 0 };
        if pivot == 0 {
            is_singular[0] = true;
        }
    }
}

impl<T: Number, L: Levels<Shape = [usize; 2]>, I: IndexType> Tensor<T, L, I> {
    /// The `x` for which the lower triangle of this matrix, with its diagonal, times `x` is `b`. Entries above the diagonal
    /// are ignored.
    ///
    /// # Errors
    /// [`Error::Shape`] unless the matrix is square and as long as `b`, and [`Error::DivisionByZero`] if its diagonal has a
    /// zero or a gap.
    pub fn solve_lower(&self, b: &[T]) -> Result<Vec<T>, Error> {
        self.source().solve::<true>(b)
    }

    /// The same for the upper triangle.
    ///
    /// # Errors
    /// As for [`solve_lower`](Self::solve_lower).
    pub fn solve_upper(&self, b: &[T]) -> Result<Vec<T>, Error> {
        self.source().solve::<false>(b)
    }
}

impl<T: Number, L: Levels<Shape = [usize; 2]>, I: IndexType> Source<'_, T, L, I> {
    pub(super) fn solve<const IS_LOWER: bool>(&self, b: &[T]) -> Result<Vec<T>, Error> {
        let name = if IS_LOWER { "solve_lower" } else { "solve_upper" };
        if self.shape != [b.len(); 2] {
            let message = format!(
                "`{name}` needs a square matrix and a value for each row, but has the shape {:?} and {} values",
                self.shape,
                b.len()
            );
            return Err(Error::Shape { message });
        }
        let lines = self.lines()?.all()?;
        let solve = const {
            match (Self::OUTER, IS_LOWER) {
                (0, true) => forward_by_rows,
                (0, false) => backward_by_rows,
                (_, true) => forward_by_columns,
                (_, false) => backward_by_columns,
            }
        };
        let mut x = memory::copied(b)?;
        let mut is_singular = [false];
        match solve(&mut x, &mut is_singular, lines.view()) {
            Ok(()) if !is_singular[0] => Ok(x),
            Ok(()) | Err(Error::DivisionByZero { .. }) => {
                let row = self.diagonal()?.iter().position(T::is_zero);
                Err(Error::DivisionByZero { kernel: name.to_owned(), row })
            }
            Err(error) => Err(error),
        }
    }
}
