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
        let moved = self.entries().map(|(at, value)| {
            let offset =
                at.as_ref().iter().zip(old.as_ref()).fold(0, |row, (&k, &size)| row * size as u128 + k as u128);
            (place::<M>(offset, shape), value)
        });
        Tensor::from_entries(shape, moved)
    }
}

fn volume(shape: &[usize]) -> Result<u128, Error> {
    let product = shape.iter().try_fold(1_u128, |all, &size| all.checked_mul(size as u128));
    let message = || format!("the shape {shape:?} has 2^128 or more elements, which cannot be numbered");
    product.or(shape.contains(&0).then_some(0)).ok_or_else(|| Error::TooLarge { message: message() })
}

#[inline]
fn place<M: Levels>(mut offset: u128, shape: M::Shape) -> M::Shape {
    let mut at = shape;
    for index in at.as_mut()[1..].iter_mut().rev() {
        let size = *index as u64;
        // A division of 128 bits is a call.
        let quotient =
            u64::try_from(offset).map_or_else(|_| offset / u128::from(size), |small| u128::from(small / size));
        *index = (offset - quotient * u128::from(size)) as usize;
        offset = quotient;
    }
    at.as_mut()[0] = offset as usize;
    at
}
