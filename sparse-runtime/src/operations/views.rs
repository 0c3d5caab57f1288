//! The operations of a tensor, for a view. A result owns its arrays.

use super::products::Dot;
use super::source::{Owned, Sparse};
use crate::error::or_panic;
use crate::prelude::*;
use crate::{Levels, View, memory};
use std::ops::Range;

impl<'a, T: Element, I: IndexType> CsrView<'a, T, I> {
    /// As [`Tensor::row`].
    #[track_caller]
    #[inline]
    pub fn row(&self, row: usize) -> (&'a [I], &'a [T]) {
        self.line(row, "row")
    }
}

impl<'a, T: Element, I: IndexType> CscView<'a, T, I> {
    /// As [`Tensor::column`].
    #[track_caller]
    #[inline]
    pub fn column(&self, column: usize) -> (&'a [I], &'a [T]) {
        self.line(column, "column")
    }
}

impl<'a, T: Element, const OUTER: usize, const INNER: usize, I: IndexType> View<'a, T, OUTER, INNER, I> {
    /// The transpose, at no cost: `a.view().transpose().dot(&x)` multiplies by it and leaves `a` as it is.
    #[must_use]
    pub fn transpose(self) -> View<'a, T, INNER, OUTER, I> {
        let Self { shape: [rows, columns], positions, coordinates, values } = self;
        View { shape: [columns, rows], positions, coordinates, values }
    }

    /// As [`Tensor::map`], with a copy of the pattern.
    #[track_caller]
    pub fn map<U: Element>(&self, function: impl FnMut(T) -> U) -> Tensor<U, (Dense<OUTER>, Compressed<INNER>), I> {
        self.with_values(or_panic(memory::collect(self.values.iter().copied().map(function))))
    }

    /// As [`Tensor::diagonal`].
    #[track_caller]
    pub fn diagonal(&self) -> Vec<T> {
        or_panic(self.source().diagonal())
    }

    /// As [`Tensor::triu`].
    #[track_caller]
    pub fn triu(&self, offset: isize) -> Owned<Self> {
        or_panic(self.source().triu(offset))
    }

    /// As [`Tensor::tril`].
    #[track_caller]
    pub fn tril(&self, offset: isize) -> Owned<Self> {
        or_panic(self.source().tril(offset))
    }

    /// As [`Tensor::slice`].
    pub fn slice(&self, ranges: [Range<usize>; 2]) -> Result<Owned<Self>, Error> {
        self.source().slice(&ranges)
    }

    /// As [`Tensor::select`].
    pub fn select(&self, axis: usize, indices: &[usize]) -> Result<Owned<Self>, Error> {
        self.source().select(axis, indices)
    }

    /// As [`Tensor::reshape`].
    pub fn reshape<M: Levels, J: IndexType>(&self, shape: M::Shape) -> Result<Tensor<T, M, J>, Error> {
        self.source().reshape(shape)
    }

    #[track_caller]
    #[inline]
    fn line(&self, line: usize, noun: &str) -> (&'a [I], &'a [T]) {
        assert!(line < self.shape[OUTER], "a matrix of shape {:?} has no {noun} {line}", self.shape);
        let segment = self.segment(line);
        (&self.coordinates[segment.clone()], &self.values[segment])
    }
}

impl<T: Number, const OUTER: usize, const INNER: usize, I: IndexType> View<'_, T, OUTER, INNER, I> {
    /// As [`Tensor::dot`].
    #[track_caller]
    pub fn dot<B: Dot<Self> + ?Sized>(&self, other: &B) -> B::Output {
        or_panic(other.after(self))
    }

    /// As [`Tensor::solve_lower`].
    pub fn solve_lower(&self, b: &[T]) -> Result<Vec<T>, Error> {
        self.source().solve::<true>(b)
    }

    /// As [`Tensor::solve_upper`].
    pub fn solve_upper(&self, b: &[T]) -> Result<Vec<T>, Error> {
        self.source().solve::<false>(b)
    }

    /// As [`Tensor::sum`].
    pub fn sum(&self) -> T {
        self.source().sum()
    }

    /// As [`Tensor::sum_axis`].
    #[track_caller]
    pub fn sum_axis(&self, axis: usize) -> Vec<T> {
        or_panic(self.source().sum_axis(axis))
    }

    /// As [`Tensor::kron`].
    pub fn kron(
        &self,
        other: impl Sparse<Element = T, Levels: Levels<Shape = [usize; 2]>>,
    ) -> Result<Owned<Self>, Error> {
        self.source().kron(other.source())
    }
}
