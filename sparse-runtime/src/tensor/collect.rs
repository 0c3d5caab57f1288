//! Builds CSR or CSC from entries that come once. While they come in order they go straight into its arrays.

use super::duplicates::Merge;
use super::{Layout, Levels, Tensor, check_entry, point};
use crate::error::Outcome;
use crate::{Element, Error, IndexType, memory};

struct Collector<T, I> {
    /// The start of each segment up to that of the last entry, while they are in order.
    positions: Vec<I>,
    /// The segment of each entry, once one has not been in order.
    segments: Vec<usize>,
    coordinates: Vec<I>,
    values: Vec<T>,
}

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// [`Self::assemble`], where the dimension `outer` is dense and the other compressed.
    pub(super) fn collect(
        shape: L::Shape,
        outer: usize,
        entries: impl Iterator<Item = (L::Shape, T)>,
        merge: impl Merge<T>,
    ) -> Result<Self, Error> {
        Layout::of::<L>(shape).check(I::LIMIT)?;
        let mut collector = Collector::new(shape.as_ref()[outer], entries.size_hint().0)?;
        entries.into_iter().try_for_each(|(at, value)| {
            check_entry(at, shape)?;
            collector.push(at.as_ref()[outer], I::narrow_index(at.as_ref()[1 - outer]), value)
        })?;
        Self::finish(shape, outer, collector, merge)
    }

    fn finish(shape: L::Shape, outer: usize, collector: Collector<T, I>, merge: impl Merge<T>) -> Result<Self, Error> {
        let Collector { mut positions, segments, mut coordinates, mut values } = collector;
        if segments.is_empty() {
            positions.resize(shape.as_ref()[outer] + 1, I::narrow_index(values.len()));
            memory::trim(&mut coordinates);
            memory::trim(&mut values);
            // SAFETY: each entry was inside the shape and after the one before, and `I` holds their count.
            return Ok(unsafe { Self::from_valid_parts(shape, positions, coordinates, values) });
        }
        drop(positions);
        let entries = segments.iter().zip(&coordinates).zip(&values).map(|((&segment, coordinate), &value)| {
            let mut at: L::Shape = point(&[coordinate.widen_index(); 2]);
            at.as_mut()[outer] = segment;
            (at, value)
        });
        Self::assemble_counted(shape, values.len(), entries, T::absent(), merge)
    }
}

impl<T: Element, I: IndexType> Collector<T, I> {
    fn new(segments: usize, expected: usize) -> Outcome<Self> {
        let mut new = Self { positions: Vec::new(), segments: Vec::new(), coordinates: Vec::new(), values: Vec::new() };
        memory::reserve(&mut new.positions, segments + 1)?;
        memory::reserve(&mut new.coordinates, expected)?;
        memory::reserve(&mut new.values, expected)?;
        Ok(new)
    }

    #[inline(always)]
    fn push(&mut self, segment: usize, coordinate: I, value: T) -> Outcome {
        let count = self.values.len();
        let opened = self.positions.len();
        // Duplicates may yet bring a larger count within the limit.
        let may_follow = self.segments.is_empty() && count < I::LIMIT;
        if may_follow && segment >= opened {
            self.positions.resize(segment + 1, I::narrow_index(count));
        } else if !may_follow || segment + 1 < opened || self.coordinates[count - 1] >= coordinate {
            if self.segments.is_empty() {
                self.list_segments()?;
            }
            memory::push(&mut self.segments, segment)?;
        }
        memory::push(&mut self.coordinates, coordinate)?;
        memory::push(&mut self.values, value)
    }

    #[cold]
    fn list_segments(&mut self) -> Outcome {
        memory::reserve(&mut self.segments, self.coordinates.capacity())?;
        let ends = self.positions[1..].iter().map(|end| end.widen_index()).chain([self.values.len()]);
        ends.enumerate().for_each(|(segment, end)| self.segments.resize(end, segment));
        Ok(())
    }
}
