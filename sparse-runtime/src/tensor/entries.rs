//! Iteration over a tensor's stored entries.

use super::{Kind, Levels, Tensor};
use crate::{Element, IndexType};
use std::iter::FusedIterator;

/// The iterator of [`Tensor::iter`].
#[derive(Clone)]
pub struct Entries<'a, T, L: Levels, I> {
    tensor: &'a Tensor<T, L, I>,
    next: usize,
    /// For each compressed level, the segment that held the previous entry.
    segments: L::Shape,
}

impl<'a, T, L: Levels, I> Entries<'a, T, L, I> {
    pub(super) fn new(tensor: &'a Tensor<T, L, I>) -> Self {
        Self { tensor, next: 0, segments: L::Shape::default() }
    }
}

impl<T: Element, L: Levels, I: IndexType> Iterator for Entries<'_, T, L, I> {
    type Item = (L::Shape, T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let value = *self.tensor.values.get(self.next)?;
        let (mut at, mut position) = (L::Shape::default(), self.next);
        for (k, level) in L::LEVELS.iter().enumerate().rev() {
            (at.as_mut()[level.dimension], position) = match level.kind {
                Kind::Dense if k == 0 => (position, 0),
                Kind::Dense => {
                    let size = self.tensor.shape.as_ref()[level.dimension];
                    (position % size, position / size)
                }
                Kind::Compressed => {
                    let (arrays, segment) = (&self.tensor.pattern[k], &mut self.segments.as_mut()[k]);
                    while arrays.positions[*segment + 1].widen_index() <= position {
                        *segment += 1;
                    }
                    (arrays.coordinates[position].widen_index(), *segment)
                }
            };
        }
        self.next += 1;
        Some((at, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.tensor.values.len() - self.next;
        (left, Some(left))
    }
}

impl<T: Element, L: Levels, I: IndexType> ExactSizeIterator for Entries<'_, T, L, I> {}
impl<T: Element, L: Levels, I: IndexType> FusedIterator for Entries<'_, T, L, I> {}

impl<'a, T: Element, L: Levels, I: IndexType> IntoIterator for &'a Tensor<T, L, I> {
    type Item = (L::Shape, T);
    type IntoIter = Entries<'a, T, L, I>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
