//! Changes to single entries, and to all of them by a closure.

use super::draft::Draft;
use super::source::{Source, Sparse};
use crate::error::{Outcome, or_panic};
use crate::prelude::*;
use crate::tensor::{Findings, LevelArrays, Walk, check_count, check_entry};
use crate::{Levels, Subscript, memory};
use std::sync::Arc;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// Applies a function to each stored value, in storage order. The gaps stay gaps, and the result shares this pattern.
    ///
    /// # Panics
    /// If memory cannot hold the values.
    #[track_caller]
    pub fn map<U: Element>(&self, mut function: impl FnMut(T) -> U) -> Tensor<U, L, I> {
        if self.layout().is_packed() {
            return self.with_values(or_panic(memory::collect(self.values.iter().map(|&value| function(value)))));
        }
        let mut values = or_panic(memory::filled(self.values.len(), U::absent()));
        let mut walk = Walk::new(self.layout(), &self.pattern);
        while let Some(position) = walk.advance() {
            values[position] = function(self.values[position]);
        }
        self.with_values(values)
    }

    /// The entry at a place, to change it. `None` if nothing is stored there or the place is out of range.
    pub fn get_mut(&mut self, at: impl Subscript<L::Shape>) -> Option<&mut T> {
        let position = self.layout().locate(&self.pattern, at.into_point().as_ref())?;
        Some(&mut self.values[position])
    }

    /// Stores a value, and gives the one that was there.
    ///
    /// A new entry moves all those after it, except in a bitmap. To add many, use [`from_entries`](Self::from_entries) and `+=`.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] for a place outside the shape, and [`Error::TooLarge`] if the index type or memory cannot hold
    /// another entry. [`Error::Malformed`] if its group in a `Structured` level is full. The tensor is then as it was.
    pub fn insert(&mut self, at: impl Subscript<L::Shape>, value: T) -> Result<Option<T>, Error> {
        let at = at.into_point();
        check_entry(at, self.shape)?;
        if let Some(position) = self.layout().locate(&self.pattern, at.as_ref()) {
            return Ok(Some(std::mem::replace(&mut self.values[position], value)));
        }
        if const { Source::<T, L, I>::IS_DIRECT } {
            self.splice(at, Some(value))?;
        } else if self.layout().inserts() {
            self.put(at.as_ref(), value);
        } else {
            let with = |keeps_zeros: bool| {
                let others = self.iter().filter(move |entry| keeps_zeros || entry.1 != T::absent());
                let rebuilt = Self::from_entries(self.shape, others.chain([(at, value)]))?;
                Ok::<_, Error>(rebuilt.source().get(at).is_some().then_some(rebuilt))
            };
            // A full group gives up all its zeros, and the new entry may be one.
            let message = || format!("the group of {at:?} has no room for another entry");
            *self = match with(true)? {
                Some(rebuilt) => rebuilt,
                None => with(false)?.ok_or_else(|| Error::Malformed { message: message() })?,
            };
        }
        Ok(None)
    }

    /// Takes an entry out, which moves all those after it. A slot that the format has to store becomes zero instead.
    ///
    /// # Panics
    /// If the pattern has to be copied, and memory cannot hold that.
    #[track_caller]
    pub fn remove(&mut self, at: impl Subscript<L::Shape>) -> Option<T> {
        let at = at.into_point();
        let old = self.source().get(at)?;
        if const { Source::<T, L, I>::IS_DIRECT } {
            or_panic(self.splice(at, None));
        } else {
            self.retain(|other, _| other != at);
        }
        Some(old)
    }

    /// Keeps only the entries that pass a test, which sees each once, in storage order. A block that keeps some of its slots
    /// has zeros in the others.
    ///
    /// # Panics
    /// If memory cannot hold what is kept beside the old entries. Any panic leaves the tensor as it was.
    #[track_caller]
    pub fn retain(&mut self, mut keep: impl FnMut(L::Shape, T) -> bool) {
        *self = or_panic(match const { Source::<T, L, I>::IS_DIRECT } {
            true => self.source().filtered(keep),
            false => Self::from_entries(self.shape, self.iter().filter(|&(at, x)| keep(at, x))).map_err(Box::new),
        });
    }

    /// Gives a direct format an entry at a gap inside its shape, or with `None` takes one that it has.
    fn splice(&mut self, at: L::Shape, value: Option<T>) -> Outcome {
        let [line, coordinate] = Source::<T, L, I>::split(at, Source::<T, L, I>::OUTER, 0);
        let lines = self.source().direct();
        let segment = lines.segment(line);
        let position = segment.start + lines.coordinates[segment].partition_point(|it| it.widen_index() < coordinate);
        let room = self.count + usize::from(value.is_some());
        check_count(room, I::LIMIT)?;
        memory::grow(&mut self.values, room)?;
        let pattern = Arc::make_mut(&mut self.pattern);
        pattern[0].findings = Findings::default();
        let LevelArrays { positions, coordinates: buffer, .. } = &mut pattern[L::LEVELS.len() - 1];
        buffer.grow(room)?;

        // Nothing from here on fails, so the arrays are never seen half changed.
        let mut coordinates = buffer.take().into_vec::<I>();
        let step = if let Some(value) = value {
            coordinates.insert(position, I::narrow_index(coordinate));
            self.values.insert(position, value);
            1
        } else {
            coordinates.remove(position);
            self.values.remove(position);
            -1
        };
        *buffer = crate::buffer::IndexBuffer::from_vec(coordinates);
        for end in &mut positions.view_mut::<I>()[line + 1..] {
            *end = I::narrow_index(end.widen_index().wrapping_add_signed(step));
        }
        self.count = self.values.len();
        Ok(())
    }
}

impl<T: Element, L: Levels, I: IndexType> Source<'_, T, L, I> {
    /// For a direct format. A kernel would make its calls in any order, on any thread.
    fn filtered(&self, mut keep: impl FnMut(L::Shape, T) -> bool) -> Outcome<Tensor<T, L, I>> {
        let lines = self.direct();
        let mut draft = Draft::new(self.shape, lines.nnz())?;
        let coordinate_room = draft.coordinates.spare_capacity_mut();
        let value_room = draft.values.spare_capacity_mut();
        let mut kept = 0;
        for line in 0..lines.shape[0] {
            let (old_coordinates, old_values) = lines.row(line);
            // Every entry is written, and only some are counted, so no branch depends on the test.
            for (&coordinate, &value) in old_coordinates.iter().zip(old_values) {
                coordinate_room[kept].write(coordinate);
                value_room[kept].write(value);
                kept += usize::from(keep(Self::place([line, coordinate.widen_index()]), value));
            }
            draft.positions.push(I::narrow_index(kept));
        }
        // SAFETY: the first `kept` items of both have been written. Each line has some of its old entries, in their order.
        unsafe {
            draft.coordinates.set_len(kept);
            draft.values.set_len(kept);
            Ok(draft.finish())
        }
    }
}
