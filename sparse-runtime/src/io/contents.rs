//! What every reader gives: a file's values, before they take a format.

use super::wrong;
use crate::buffer::{IndexBuffer, Item};
use crate::error::Outcome;
use crate::tensor::{MAX_RANK, summed};
use crate::{Element, Error, memory};
use std::ops::Range;

pub struct Contents<T> {
    pub(super) shape: Vec<usize>,
    pub(super) values: Values<T>,
    pub(super) duplicates: Duplicates,
    /// The value of the places that are not listed.
    pub(super) fill: T,
}

pub(super) enum Values<T> {
    /// Every element.
    Dense { values: Vec<T>, is_column_major: bool },
    /// Entries inside the shape, in any order.
    Listed(Vec<Batch<T>>),
}

/// Takes each batch of a file, in order.
pub(super) type Keep<'a, T> = &'a mut dyn FnMut(Batch<T>) -> Outcome;

/// What a file's duplicates mean.
#[derive(Clone, Copy, Default)]
pub(crate) struct Duplicates {
    /// Whether a file that was mirrored listed both triangles.
    pub is_doubled: bool,
    /// The last line of a text file, or 0.
    pub last_line: usize,
    /// What the file calls its first index.
    pub first: usize,
}

impl Duplicates {
    /// The value to store for some duplicates. Errors name places as the file does.
    pub fn merge<T: Element>(self, at: &[usize], total: Option<T>) -> Result<T, Error> {
        let mut place = [0; MAX_RANK];
        let place = &mut place[..at.len()];
        place.iter_mut().zip(at).for_each(|(named, index)| *named = index + self.first);
        if self.is_doubled && at.first() != at.last() {
            let message = format!(
                "the file declares a symmetry, but lists both triangles, so the entry at {place:?} would count twice; \
                 list one triangle, or declare it general"
            );
            return Err(wrong(self.last_line, message));
        }
        summed(place, total)
    }
}

/// A run of a file's entries, in its order.
pub(crate) struct Batch<T> {
    rank: usize,
    /// `rank` indices for each value.
    indices: IndexBuffer,
    pub values: Vec<T>,
    /// Whether they are zeros that only fill diagonals, so that no other format should store them.
    pub is_padding: bool,
}

impl<T: Element> Batch<T> {
    pub fn new(sizes: &[usize], expected: usize) -> Outcome<Self> {
        let is_narrow = sizes.iter().all(|&size| u32::try_from(size).is_ok());
        let indices = IndexBuffer::new(if is_narrow { Item::of::<u32>() } else { Item::of::<u64>() });
        let mut batch = Self { rank: sizes.len(), indices, values: Vec::new(), is_padding: false };
        batch.indices.reserve(expected.saturating_mul(sizes.len()))?;
        memory::reserve(&mut batch.values, expected)?;
        Ok(batch)
    }

    /// The place lies inside the sizes that the batch was made for.
    #[inline(always)]
    pub fn push(&mut self, at: &[usize], value: T) -> Outcome {
        debug_assert_eq!(at.len(), self.rank);
        at.iter().try_for_each(|&index| self.indices.push_index(index))?;
        memory::push(&mut self.values, value)
    }

    pub fn shrink_to_fit(&mut self) {
        self.indices.trim();
        memory::trim(&mut self.values);
    }

    /// The indices of the first entry, then those of the second, and so on.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        (0..self.indices.len()).map(|at| self.indices.index(at))
    }

    #[cfg(feature = "mpi")]
    pub fn bytes(&self) -> [&[u8]; 2] {
        [self.indices.bytes(), crate::buffer::bytes_of(&self.values)]
    }

    /// The entries, with places of rank 1 or 2 made to fit the other of those ranks.
    #[inline]
    pub fn entries<P: Default + AsMut<[usize]>>(&self) -> impl Iterator<Item = (P, T)> + Clone {
        self.between(0..self.values.len())
    }

    #[inline]
    pub fn between<P: Default + AsMut<[usize]>>(&self, entries: Range<usize>) -> impl Iterator<Item = (P, T)> + Clone {
        entries.clone().zip(&self.values[entries]).map(
            #[inline(always)]
            |(entry, &value)| {
                let mut at = P::default();
                let index = |axis: usize| self.indices.index(entry * self.rank + axis);
                match at.as_mut() {
                    // A matrix that is read as a vector has one row or one column, so one index is zero.
                    [only] if self.rank == 2 => *only = index(0) + index(1),
                    [row, _] if self.rank == 1 => *row = index(0),
                    all => all.iter_mut().enumerate().for_each(|(axis, coordinate)| *coordinate = index(axis)),
                }
                (at, value)
            },
        )
    }
}

/// Whether a file of this shape can be read with this rank.
pub(super) fn check_rank(shape: &[usize], rank: usize) -> Result<(), String> {
    if shape.len() == rank || (rank == 1 && matches!(shape, [1, _] | [_, 1])) {
        return Ok(());
    }
    Err(format!("the file has the shape {shape:?}, so it cannot be read as a type of rank {rank}"))
}
