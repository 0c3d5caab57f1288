//! Takes slices along one axis, in any order.

use super::draft::Draft;
use super::source::{Arrays, Source, Sparse};
use crate::Levels;
use crate::error::Outcome;
use crate::memory::{self, prefetch};
use crate::prelude::*;
use crate::tensor::counting::advance;
use crate::tensor::{Sorter, Walk, point};

/// How many lines ahead to ask for one that has been chosen.
const AHEAD: usize = 8;
/// A table with a slot for each coordinate is affordable while there are at most this many for each entry or index.
const SLOTS_PER_ENTRY: usize = 4;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// The slices at `indices` along `axis`, in that order. An index may be given more than once.
    ///
    /// Along the axis of the first level, as for the rows of a `Csr` or the columns of a `Csc`, this reads only those
    /// slices. Along any other it reads every entry.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] if there is no such axis or index, and [`Error::TooLarge`] if the
    /// index type or memory cannot hold the result.
    pub fn select(&self, axis: usize, indices: &[usize]) -> Result<Self, Error> {
        self.source().select(axis, indices)
    }

    /// The entries of these slices along the first level, each at its new place.
    fn outer_slices(&self, indices: &[usize]) -> impl Iterator<Item = (L::Shape, T)> {
        let axis = L::LEVELS[0].dimension;
        let mut walk = Walk::new(self.layout(), &self.pattern);
        let mut slices = indices.iter().copied().enumerate();
        let mut slice = None;
        std::iter::from_fn(move || {
            loop {
                if let Some((new, old)) = slice
                    && let Some(position) = walk.advance()
                {
                    // A block has the neighbouring slices too.
                    if walk.at[axis] == old {
                        let mut at: L::Shape = point(&walk.at[..L::UNBLOCKED.len()]);
                        at.as_mut()[axis] = new;
                        return Some((at, self.values[position]));
                    }
                } else {
                    let (_, old) = *slice.insert(slices.next()?);
                    walk.restart_beneath(old);
                }
            }
        })
    }
}

impl<T: Element, L: Levels, I: IndexType> Source<'_, T, L, I> {
    pub(super) fn select(&self, axis: usize, indices: &[usize]) -> Result<Tensor<T, L, I>, Error> {
        let size = self.size(axis)?;
        if let Some(index) = indices.iter().find(|&&index| index >= size) {
            let message = format!("index {index} lies outside axis {axis} of the shape {:?}", self.shape);
            return Err(Error::OutOfBounds { message });
        }
        let mut shape = self.shape;
        shape.as_mut()[axis] = indices.len();
        let is_outer = axis == Self::OUTER;
        if const { Self::IS_DIRECT } {
            if is_outer && Self::RANK == 2 {
                return Ok(self.chosen_lines(shape, indices)?);
            }
            // A few places of a long vector are sooner searched for.
            if Self::RANK == 1 && indices.len() < self.count() / 16 {
                let found = indices
                    .iter()
                    .enumerate()
                    .filter_map(|(new, &old)| Some((point(&[new]), self.get(point(&[old]))?)));
                return Tensor::from_entries(shape, found);
            }
            if size / SLOTS_PER_ENTRY <= self.count() + indices.len() && indices.len() <= I::LIMIT {
                return Ok(self.chosen_coordinates(shape, indices)?);
            }
        } else if let (Arrays::Other(tensor), true) = (&self.arrays, is_outer) {
            return Tensor::from_entries(shape, tensor.outer_slices(indices));
        }
        Tensor::from_entries(shape, self.inner_slices(axis, indices)?)
    }

    fn chosen_lines(&self, shape: L::Shape, indices: &[usize]) -> Outcome<Tensor<T, L, I>> {
        let lines = self.direct();
        let count = indices.iter().fold(0_usize, |count, &line| count.saturating_add(lines.segment(line).len()));
        let mut draft = Draft::new(shape, count)?;
        for (number, &line) in indices.iter().enumerate() {
            let later = lines.segment(*indices.get(number + AHEAD).unwrap_or(&line));
            for at in [later.start, later.end.saturating_sub(1)] {
                prefetch(lines.coordinates.as_ptr().wrapping_add(at).cast());
                prefetch(lines.values.as_ptr().wrapping_add(at).cast());
            }
            let (coordinates, values) = lines.row(line);
            draft.coordinates.extend_from_slice(coordinates);
            draft.values.extend_from_slice(values);
            draft.end_line();
        }
        // SAFETY: each line is a copy of one that is as long.
        Ok(unsafe { draft.finish() })
    }

    /// `I` holds the number of the indices.
    fn chosen_coordinates(&self, shape: L::Shape, indices: &[usize]) -> Outcome<Tensor<T, L, I>> {
        let lines = self.direct();
        // The first new coordinate that each old one becomes, and after each new one the next that has the same source.
        let none = I::narrow_index(indices.len());
        let mut first = memory::filled(lines.shape[1], none)?;
        let mut next = memory::filled(indices.len() + 1, none)?;
        for (new, &old) in indices.iter().enumerate().rev() {
            next[new] = std::mem::replace(&mut first[old], I::narrow_index(new));
        }
        let sorter = (!indices.is_sorted()).then(|| Sorter::new(indices.len()));
        if next.iter().all(|&new| new == none) {
            return self.renamed(shape, lines.nnz(), sorter, &first, none, |_| none);
        }
        let mut copies = memory::filled(lines.shape[1], I::narrow_index(0))?;
        indices.iter().for_each(|&old| _ = advance(&mut copies[old], 1));
        let copies = lines.coordinates.iter().map(|old| copies[old.widen_index()].widen_index());
        self.renamed(shape, copies.fold(0, usize::saturating_add), sorter, &first, none, |new| next[new.widen_index()])
    }

    /// Gives each entry the coordinate that is `first` for its old one, and each `next` until `none`. Those make at most
    /// `count` entries.
    fn renamed(
        &self,
        shape: L::Shape,
        count: usize,
        mut sorter: Option<Sorter<T, I>>,
        first: &[I],
        none: I,
        next: impl Fn(I) -> I,
    ) -> Outcome<Tensor<T, L, I>> {
        let lines = self.direct();
        let mut draft = Draft::new(shape, count)?;
        memory::reserve(&mut draft.coordinates, count + 1)?;
        memory::reserve(&mut draft.values, count + 1)?;
        for line in 0..lines.shape[0] {
            let start = draft.values.len();
            let (coordinates, values) = lines.row(line);
            let coordinate_room = draft.coordinates.spare_capacity_mut();
            let value_room = draft.values.spare_capacity_mut();
            let mut written = 0;
            for (old, &value) in coordinates.iter().zip(values) {
                // The first copy is written whether or not it is wanted, so that only repeated indices take a branch.
                let mut new = first[old.widen_index()];
                loop {
                    coordinate_room[written].write(new);
                    value_room[written].write(value);
                    written += usize::from(new != none);
                    new = next(new);
                    if new == none {
                        break;
                    }
                }
            }
            // SAFETY: so many more items of both have been written.
            unsafe {
                draft.coordinates.set_len(start + written);
                draft.values.set_len(start + written);
            }
            if let Some(sorter) = sorter.as_mut().filter(|_| written > 1) {
                sorter.sort(&mut draft.coordinates[start..], &mut draft.values[start..])?;
            }
            draft.end_line();
        }
        // SAFETY: a new coordinate is the number of an index, and comes from one old one, so at most once in a line. They
        // rise with the old ones if the indices are sorted, and have otherwise been sorted.
        Ok(unsafe { draft.finish() })
    }

    /// The entries of these slices along any axis, each at its new place.
    fn inner_slices(&self, axis: usize, indices: &[usize]) -> Result<Vec<(L::Shape, T)>, Error> {
        let mut moves = memory::collect(indices.iter().copied().zip(0..indices.len()))?;
        moves.sort_unstable();
        let mut entries = Vec::new();
        for (mut at, value) in self.entries() {
            let old = at.as_ref()[axis];
            let first = moves.partition_point(|&(from, _)| from < old);
            for &(_, new) in moves[first..].iter().take_while(|&&(from, _)| from == old) {
                at.as_mut()[axis] = new;
                memory::push(&mut entries, (at, value))?;
            }
        }
        Ok(entries)
    }
}
