//! Iterates over the stored entries of a tensor of any format, in storage order.

use super::levels::MAX_LEVELS;
use super::{Layout, Levels, MAX_RANK, Pattern, Tensor};
use crate::{Element, IndexType};
use sparse_levels::Origin;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::Range;

/// Visits the levels depth first, passing over gaps and the overhang of blocks.
#[derive(Clone)]
pub(crate) struct Walk<'a> {
    layout: Layout,
    pattern: &'a Pattern,
    depth: usize,
    /// For each level down to `depth`.
    segments: [Segment; MAX_LEVELS],
    /// For each dimension, where the present block starts.
    blocks: [usize; MAX_RANK],
    /// The place of the present entry.
    pub at: [usize; MAX_RANK],
}

#[derive(Clone)]
struct Segment {
    origin: Origin<usize>,
    /// The positions that have not been visited.
    left: Range<usize>,
}

impl<'a> Walk<'a> {
    pub fn new(layout: Layout, pattern: &'a Pattern) -> Self {
        let top = Segment { origin: layout.origin(pattern, 0, 0), left: layout.segment(pattern, 0, 0) };
        let segments = std::array::from_fn(|_| top.clone());
        Self { layout, pattern, depth: 0, segments, blocks: [0; MAX_RANK], at: [0; MAX_RANK] }
    }

    /// Starts again, and visits only what lies beneath one index of the first level, or beneath the block that has it.
    pub fn restart_beneath(&mut self, index: usize) {
        self.depth = 0;
        self.segments[0].left = self.layout.run(self.pattern, 0, 0..1, index / self.layout.levels[0].block);
    }

    /// Moves to the next entry, and gives the position of its value.
    #[inline]
    pub fn advance(&mut self) -> Option<usize> {
        loop {
            let level = self.layout.levels[self.depth];
            let Segment { origin, left } = &mut self.segments[self.depth];
            let Some(position) = left.find(|&position| self.layout.holds(self.pattern, self.depth, position)) else {
                self.depth = self.depth.checked_sub(1)?;
                continue;
            };
            let coordinate = self.layout.stored_coordinate(self.pattern, self.depth, *origin, position);
            let block = &mut self.blocks[level.dimension];
            let at = &mut self.at[level.dimension];
            if level.is_block {
                *at = block.saturating_add(coordinate);
            } else {
                *block = coordinate * level.block;
                *at = *block;
            }
            if *at >= self.layout.shape[level.dimension] {
                continue;
            }
            if self.depth + 1 == self.layout.levels.len() {
                return Some(position);
            }
            self.depth += 1;
            let origin = self.layout.origin(self.pattern, self.depth, position);
            self.segments[self.depth] =
                Segment { origin, left: self.layout.segment(self.pattern, self.depth, position) };
        }
    }

    pub fn count(mut self) -> usize {
        std::iter::from_fn(|| self.advance()).count()
    }
}

/// The iterator of [`Tensor::iter`].
pub struct Entries<'a, T, L: Levels, I> {
    walk: Walk<'a>,
    values: &'a [T],
    left: usize,
    tensor: PhantomData<&'a Tensor<T, L, I>>,
}

impl<T, L: Levels, I> Clone for Entries<'_, T, L, I> {
    fn clone(&self) -> Self {
        Self { walk: self.walk.clone(), ..*self }
    }
}

impl<T: Element, L: Levels, I: IndexType> Iterator for Entries<'_, T, L, I> {
    type Item = (L::Shape, T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let value = self.values[self.walk.advance()?];
        let mut at = L::Shape::default();
        at.as_mut().iter_mut().zip(self.walk.at).for_each(|(index, walked)| *index = walked);
        Some((at, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T: Element, L: Levels, I: IndexType> ExactSizeIterator for Entries<'_, T, L, I> {}
impl<T: Element, L: Levels, I: IndexType> FusedIterator for Entries<'_, T, L, I> {}

impl<'a, T: Element, L: Levels, I: IndexType> IntoIterator for &'a Tensor<T, L, I> {
    type Item = (L::Shape, T);
    type IntoIter = Entries<'a, T, L, I>;

    fn into_iter(self) -> Self::IntoIter {
        let walk = Walk::new(self.layout(), &self.pattern);
        Entries { walk, values: &self.values, left: self.count, tensor: PhantomData }
    }
}
