//! The types that a rank's block can have, and how the rows of each move to other ranks when the split changes.

use super::Split;
use super::entries::route;
use super::failure::Failure;
use super::key::Key;
use super::messages::Swap;
use crate::error::Outcome;
use crate::{Element, Error, Filled, IndexType, Levels, Tensor, memory};
use ndarray::{Array, Dim, Dimension, RemoveAxis};
use std::borrow::Cow;

/// What can be split along its first dimension: any [`Tensor`], [`Filled`], `Vec<T>` or `ArrayN<T>`.
/// This trait is sealed.
pub trait Rows: Movable {}

/// What a [`Plan`](super::Plan) can exchange: `Vec<T>` or `ArrayN<T>`. This trait is sealed.
pub trait DenseRows: Rows + Flat {}

pub trait Movable: Sized {
    /// Whether it is a [`Tensor`] of two or more dimensions.
    const IS_SPARSE_MATRIX: bool = false;
    fn rows(&self) -> usize;
    /// All else about it, which has to be the same on every rank.
    fn label(&self) -> String;
    /// The ranks have agreed on the label, and on both splits.
    fn moved(&self, _: Key, from: &Split, to: &Split) -> Result<Self, Error>;
}

pub trait Flat: Sized {
    type Element: Element;
    /// The elements in a row.
    fn width(&self) -> usize;
    /// Row after row.
    fn elements(&self) -> Outcome<Cow<'_, [Self::Element]>>;
    fn with_rows(&self, rows: usize, elements: Vec<Self::Element>) -> Outcome<Self>;
}

impl<T: Element, L: Levels, I: IndexType> Rows for Tensor<T, L, I> {}
impl<T: Element, L: Levels, I: IndexType> Movable for Tensor<T, L, I> {
    const IS_SPARSE_MATRIX: bool = L::UNBLOCKED.len() > 1;

    fn rows(&self) -> usize {
        self.shape.as_ref()[0]
    }

    fn label(&self) -> String {
        format!("sparse {} in rows of {:?}", T::LABEL, &self.shape.as_ref()[1..])
    }

    fn moved(&self, _: Key, from: &Split, to: &Split) -> Result<Self, Error> {
        move_sparse(self, T::ABSENT, from, to)
    }
}

impl<T: Element, L: Levels, I: IndexType> Rows for Filled<Tensor<T, L, I>> {}
impl<T: Element, L: Levels, I: IndexType> Movable for Filled<Tensor<T, L, I>> {
    const IS_SPARSE_MATRIX: bool = Tensor::<T, L, I>::IS_SPARSE_MATRIX;

    fn rows(&self) -> usize {
        self.stored.rows()
    }

    fn label(&self) -> String {
        format!("{} with the fill {:?}", self.stored.label(), self.fill)
    }

    fn moved(&self, _: Key, from: &Split, to: &Split) -> Result<Self, Error> {
        Ok(Self::new(move_sparse(&self.stored, self.fill, from, to)?, self.fill))
    }
}

impl<T: Element> Rows for Vec<T> {}
impl<T: Element> DenseRows for Vec<T> {}
impl<T: Element> Movable for Vec<T> {
    fn rows(&self) -> usize {
        self.len()
    }

    fn label(&self) -> String {
        format!("Vec<{}>", T::LABEL)
    }

    fn moved(&self, _: Key, from: &Split, to: &Split) -> Result<Self, Error> {
        move_dense(self, from, to)
    }
}

impl<T: Element> Flat for Vec<T> {
    type Element = T;

    fn width(&self) -> usize {
        1
    }

    fn elements(&self) -> Outcome<Cow<'_, [T]>> {
        Ok(self.into())
    }

    fn with_rows(&self, _: usize, elements: Self) -> Outcome<Self> {
        Ok(elements)
    }
}

impl<T: Element, const N: usize> Rows for Array<T, Dim<[usize; N]>> where Dim<[usize; N]>: RemoveAxis {}
impl<T: Element, const N: usize> DenseRows for Array<T, Dim<[usize; N]>> where Dim<[usize; N]>: RemoveAxis {}
impl<T: Element, const N: usize> Movable for Array<T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: RemoveAxis,
{
    fn rows(&self) -> usize {
        self.shape()[0]
    }

    fn label(&self) -> String {
        format!("dense {} in rows of {:?}", T::LABEL, &self.shape()[1..])
    }

    fn moved(&self, _: Key, from: &Split, to: &Split) -> Result<Self, Error> {
        move_dense(self, from, to)
    }
}

impl<T: Element, const N: usize> Flat for Array<T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: RemoveAxis,
{
    type Element = T;

    fn width(&self) -> usize {
        self.shape()[1..].iter().product()
    }

    fn elements(&self) -> Outcome<Cow<'_, [T]>> {
        match self.as_slice() {
            Some(rows) => Ok(rows.into()),
            None => memory::collect(self.iter().copied()).map(Cow::Owned),
        }
    }

    fn with_rows(&self, rows: usize, elements: Vec<T>) -> Outcome<Self> {
        let mut shape = self.raw_dim();
        shape[0] = rows;
        memory::volume(Dimension::slice(&shape))?;
        Ok(Self::from_shape_vec(shape, elements).expect("there is an element for each place"))
    }
}

fn move_sparse<T: Element, L: Levels, I: IndexType>(
    block: &Tensor<T, L, I>,
    fill: T,
    from: &Split,
    to: &Split,
) -> Result<Tensor<T, L, I>, Error> {
    let first = from.local_rows().start;
    let entries = block.iter().map(|(mut at, value)| {
        at.as_mut()[0] += first;
        (at, value)
    });
    route(to, block.shape, entries, fill, crate::tensor::summed)
}

fn move_dense<X: Flat>(block: &X, from: &Split, to: &Split) -> Result<X, Error> {
    let ranks = &from.ranks;
    let width = block.width();
    let old = from.local_rows();
    let new = to.local_rows();
    let room = memory::filled(new.len().saturating_mul(width), X::Element::default());
    let buffers = room.and_then(|room| Ok((block.elements()?, room)));
    let (held, mut moved) = ranks.agree("room", buffers.map_err(Failure::from))?;
    // Both splits are in order, so each rank's part follows the one before.
    let shared = |rows: &std::ops::Range<usize>, other: std::ops::Range<usize>| {
        ..rows.end.min(other.end).saturating_sub(rows.start.max(other.start)) * width
    };
    let mut unsent = &held[..];
    let mut unfilled = &mut moved[..];
    let mut swap = Swap { sends: Vec::new(), receives: Vec::new() };
    for rank in 0..ranks.count() {
        swap.sends.extend(unsent.split_off(shared(&old, to.rows_of(rank))).map(|part| (rank, part)));
        swap.receives.extend(unfilled.split_off_mut(shared(&new, from.rows_of(rank))).map(|part| (rank, part)));
    }
    ranks.swap(swap);
    ranks.agree("rows", block.with_rows(new.len(), moved).map_err(Failure::from))
}
