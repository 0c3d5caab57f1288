//! The same entries under another shape.

use super::source::{Source, Sparse};
use crate::Levels;
use crate::prelude::*;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// The tensor with another shape, of any rank and format, whose elements are in the same row-major order:
    /// `let b: Dcsr<f64> = a.reshape([6, 2])?;`.
    ///
    /// # Errors
    /// [`Error::Shape`] unless the shapes have as many elements, and [`Error::TooLarge`] if those are 2^128 or more, or the
    /// index type or memory cannot hold the result.
    pub fn reshape<M: Levels, J: IndexType>(&self, shape: M::Shape) -> Result<Tensor<T, M, J>, Error> {
        self.source().reshape(shape)
    }
}

impl<T: Element, L: Levels, I: IndexType> Source<'_, T, L, I> {
    pub(super) fn reshape<M: Levels, J: IndexType>(&self, shape: M::Shape) -> Result<Tensor<T, M, J>, Error> {
        let old = self.shape;
        let [had, wanted] = [volume(old.as_ref())?, volume(shape.as_ref())?];
        if had != wanted {
            let message =
                format!("the shape {old:?} has {had} elements, so it cannot become {shape:?}, which has {wanted}");
            return Err(Error::Shape { message });
        }
        let mut places = Places::<M>::new(shape);
        let moved = self.entries().map(|(at, value)| {
            let offset =
                at.as_ref().iter().zip(old.as_ref()).fold(0, |row, (&k, &size)| row * size as u128 + k as u128);
            (places.at(offset), value)
        });
        Tensor::from_entries(shape, moved)
    }
}

fn volume(shape: &[usize]) -> Result<u128, Error> {
    let product = shape.iter().try_fold(1_u128, |all, &size| all.checked_mul(size as u128));
    let message = || format!("the shape {shape:?} has 2^128 or more elements, which cannot be numbered");
    product.or(shape.contains(&0).then_some(0)).ok_or_else(|| Error::TooLarge { message: message() })
}

/// Finds the places that have some row-major offsets. One in the same row as the last takes no division.
pub struct Places<L: Levels> {
    shape: L::Shape,
    /// The start of the last row, and its offset.
    row: L::Shape,
    start: u128,
}

impl<L: Levels> Places<L> {
    pub fn new(shape: L::Shape) -> Self {
        Self { shape, row: L::Shape::default(), start: 0 }
    }

    /// The offset is inside the shape.
    #[inline]
    pub fn at(&mut self, offset: u128) -> L::Shape {
        let last = self.shape.as_ref().len() - 1;
        let length = self.shape.as_ref()[last] as u128;
        if offset.wrapping_sub(self.start) >= length {
            let mut rows = offset / length;
            self.start = rows * length;
            for (index, &size) in self.row.as_mut()[..last].iter_mut().zip(&self.shape.as_ref()[..last]).rev() {
                *index = (rows % size as u128) as usize;
                rows /= size as u128;
            }
        }
        let mut at = self.row;
        at.as_mut()[last] = (offset - self.start) as usize;
        at
    }
}
