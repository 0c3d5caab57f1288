//! Builds a tensor from entries in any order.

use super::levels::in_level_order;
use super::{Kind, Layout, Levels, Storage, Tensor};
use crate::error::Outcome;
use crate::{Element, Error, IndexType, memory};
use ndarray::{ArrayRef, Dimension, IntoDimension};

/// A counting sort is used while its counters are at most this many times the entries.
const COUNTERS_PER_ENTRY: usize = 4;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// Builds a tensor from `([i, j, ..], value)` pairs in any order.
    ///
    /// Duplicates are summed in the order given (integers wrap, `bool`s are or-ed), and explicit
    /// zeros are kept.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] for an entry outside `shape`, and [`Error::TooLarge`] if the index
    /// type or memory cannot hold the tensor.
    pub fn from_entries(shape: L::Shape, entries: impl IntoIterator<Item = (L::Shape, T)>) -> Result<Self, Error> {
        Self::assemble(shape, entries.into_iter().collect(), |_, x, y| Ok(T::op_add(x, y)))
    }

    /// Stores the elements of an array, of any strides, that are not zero.
    ///
    /// # Panics
    /// If the index type or memory cannot hold the tensor.
    #[track_caller]
    pub fn from_dense(array: &ArrayRef<T, L::Dim>) -> Self {
        let point = |indices: &[usize]| {
            let mut point = L::Shape::default();
            point.as_mut().copy_from_slice(indices);
            point
        };
        let stored = array.indexed_iter().filter(|(_, value)| **value != T::ABSENT);
        let entries = stored.map(|(at, &value)| (point(at.into_dimension().slice()), value));
        match Self::from_entries(point(array.shape()), entries) {
            Ok(tensor) => tensor,
            Err(error) => panic!("{error}"),
        }
    }

    /// `combine` is given the place of a duplicate, in level order, and its two values.
    pub(crate) fn assemble(
        shape: L::Shape,
        mut entries: Vec<(L::Shape, T)>,
        combine: impl Fn(L::Shape, T, T) -> Result<T, Error>,
    ) -> Result<Self, Error> {
        let layout = Layout::new::<L, I>(shape)?;
        for (at, _) in &mut entries {
            if at.as_ref().iter().zip(shape.as_ref()).any(|(index, size)| index >= size) {
                let message = format!("the entry at {at:?} lies outside the shape {shape:?}");
                return Err(Error::OutOfBounds { message });
            }
            *at = in_level_order::<L>(*at);
        }
        sort_entries(&mut entries, layout.sizes[0])?;

        let mut storage = Storage::<T, I>::new();
        memory::reserve(&mut storage.values, entries.len())?;
        // The position, at each level, of the previous entry.
        let (mut positions, mut previous) = (L::Shape::default(), None::<L::Shape>);
        for (at, value) in entries {
            let shared = previous
                .map_or(0, |previous| previous.as_ref().iter().zip(at.as_ref()).take_while(|(x, y)| x == y).count());
            let positions = positions.as_mut();
            for level in shared..L::LEVELS.len() {
                let parent = if level == 0 { 0 } else { positions[level - 1] };
                let (coordinate, arrays) = (at.as_ref()[level], &mut storage.levels[level]);
                positions[level] = match L::LEVELS[level].kind {
                    Kind::Dense => layout.below(parent, level)? + coordinate,
                    Kind::Compressed => {
                        if arrays.positions.len() <= parent {
                            arrays.open(parent)?;
                        }
                        memory::push(&mut arrays.coordinates, I::narrow_index(coordinate))?;
                        arrays.coordinates.len() - 1
                    }
                };
            }
            let slot = positions[L::LEVELS.len() - 1];
            if shared == L::LEVELS.len() {
                storage.values[slot] = combine(at, storage.values[slot], value)?;
            } else {
                memory::resize(&mut storage.values, slot, T::ABSENT)?;
                memory::push(&mut storage.values, value)?;
            }
            previous = Some(at);
        }
        storage.close(&layout, T::ABSENT)?;
        storage.shrink_to_fit();
        Ok(Self::from_storage(shape, storage))
    }
}

/// Sorts entries by their keys, stably. The first part of each key is below `outer_size`.
///
/// A transposition, whose entries are in order but for that part, takes linear time.
pub(crate) fn sort_entries<K, T>(entries: &mut Vec<(K, T)>, outer_size: usize) -> Outcome
where
    K: Copy + Ord + AsRef<[usize]>,
    T: Copy,
{
    if entries.is_sorted_by(|x, y| x.0 <= y.0) {
        return Ok(());
    }
    if outer_size / COUNTERS_PER_ENTRY > entries.len() {
        entries.sort_by_key(|entry| entry.0);
        return Ok(());
    }
    let mut next = memory::filled(outer_size + 1, 0_usize)?;
    for (key, _) in entries.iter() {
        next[key.as_ref()[0] + 1] += 1;
    }
    for outer in 0..outer_size {
        next[outer + 1] += next[outer];
    }
    let mut sorted = memory::filled(entries.len(), entries[0])?;
    for entry in entries.iter() {
        let slot = &mut next[entry.0.as_ref()[0]];
        sorted[*slot] = *entry;
        *slot += 1;
    }
    for bucket in sorted.chunk_by_mut(|x, y| x.0.as_ref()[0] == y.0.as_ref()[0]) {
        bucket.sort_by_key(|entry| entry.0);
    }
    *entries = sorted;
    Ok(())
}
