//! The types that a rank's block can have.

use super::key::Key;
use super::transfer::{Reuse, Transfer};
use super::{Split, dense};
use crate::{Element, Error, Filled, IndexType, Levels, Tensor};
use ndarray::{Array, ArrayView1, Dim, Dimension};
use std::ops::Range;

/// What can be split along its first dimension: any [`Tensor`], [`Filled`], `Vec<T>` or `ArrayN<T>`.
/// This trait is sealed.
pub trait Rows: Movable {
    /// `[usize; N]`, where `N` is the rank.
    type Shape: AsMut<[usize]> + Default;
}

pub trait Movable: Clone {
    /// Whether it is a [`Tensor`] of two or more dimensions.
    const IS_SPARSE_MATRIX: bool = false;
    fn sizes(&self) -> Vec<usize>;
    /// All about it that has to be the same on every rank.
    fn label(&self) -> String;
    fn moved(&self, _: Key, how: &Move<'_>) -> Result<Self, Error>;
}

/// Gives each rank a range of rows, which others may get too.
pub struct Move<'a> {
    /// For the first vote. It names the label of the blocks, and tells this move from any other.
    pub(super) call: &'a str,
    pub(super) from: &'a Split,
    /// `None` if every rank gets them all.
    pub(super) to: Option<&'a Split>,
    pub(super) reuse: Reuse,
}

impl Move<'_> {
    pub(super) fn rows_for(&self, rank: usize) -> Range<usize> {
        self.to.map_or(0..self.from.rows(), |to| to.rows_of(rank))
    }
}

impl<T: Element, L: Levels, I: IndexType> Rows for Tensor<T, L, I> {
    type Shape = L::Shape;
}

impl<T: Element, L: Levels, I: IndexType> Movable for Tensor<T, L, I> {
    const IS_SPARSE_MATRIX: bool = L::UNBLOCKED.len() > 1;

    fn sizes(&self) -> Vec<usize> {
        self.shape.as_ref().to_vec()
    }

    fn label(&self) -> String {
        format!("sparse {} in rows of {:?}", T::LABEL, &self.shape.as_ref()[1..])
    }

    fn moved(&self, _: Key, how: &Move<'_>) -> Result<Self, Error> {
        Transfer::of_rows(self, how)?.apply(&how.from.ranks, self, T::absent())
    }
}

impl<T: Element, L: Levels, I: IndexType> Rows for Filled<Tensor<T, L, I>> {
    type Shape = L::Shape;
}

impl<T: Element, L: Levels, I: IndexType> Movable for Filled<Tensor<T, L, I>> {
    const IS_SPARSE_MATRIX: bool = Tensor::<T, L, I>::IS_SPARSE_MATRIX;

    fn sizes(&self) -> Vec<usize> {
        self.stored.sizes()
    }

    fn label(&self) -> String {
        format!("{} with the fill {:?}", self.stored.label(), self.fill)
    }

    fn moved(&self, _: Key, how: &Move<'_>) -> Result<Self, Error> {
        let stored = Transfer::of_rows(&self.stored, how)?.apply(&how.from.ranks, &self.stored, self.fill)?;
        Ok(Self::new(stored, self.fill))
    }
}

impl<T: Element> Rows for Vec<T> {
    type Shape = [usize; 1];
}

impl<T: Element> Movable for Vec<T> {
    fn sizes(&self) -> Vec<usize> {
        vec![self.len()]
    }

    fn label(&self) -> String {
        format!("Vec<{}>", T::LABEL)
    }

    fn moved(&self, _: Key, how: &Move<'_>) -> Result<Self, Error> {
        Ok(dense::moved(&ArrayView1::from(self), how)?.into_raw_vec_and_offset().0)
    }
}

impl<T: Element, const N: usize> Rows for Array<T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: ndarray::RemoveAxis,
    [usize; N]: Default,
{
    type Shape = [usize; N];
}

impl<T: Element, const N: usize> Movable for Array<T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: Dimension,
{
    fn sizes(&self) -> Vec<usize> {
        self.shape().to_vec()
    }

    fn label(&self) -> String {
        format!("dense {} in rows of {:?}", T::LABEL, &self.shape()[1..])
    }

    fn moved(&self, _: Key, how: &Move<'_>) -> Result<Self, Error> {
        dense::moved(self, how)
    }
}
