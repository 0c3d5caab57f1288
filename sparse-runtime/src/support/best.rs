//! Keeps the largest of the entries that it is offered, for `top`.
//!
//! An entry is held only if it beats the *floor*: the worst that would be kept of those seen at the last cull. So most
//! entries of a long row cost one comparison, and the rest cost a constant each.

use super::{Array, Operand, Outcome};
use crate::{Element, memory};
use std::cmp::Ordering;

/// Up to this many are kept in order. More are culled whenever twice as many are held.
const MOST_IN_ORDER: usize = 32;

#[derive(Clone, Copy)]
struct Entry<T> {
    coordinate: usize,
    value: T,
}

impl<T: Element> Entry<T> {
    #[inline(always)]
    fn beats(&self, other: &Self) -> bool {
        T::op_oge(self.value, other.value) && (T::op_ogt(self.value, other.value) || self.coordinate < other.coordinate)
    }

    /// Neither is NaN.
    fn rank(&self, other: &Self) -> Ordering {
        other.beats(self).cmp(&self.beats(other))
    }
}

pub struct Best<T> {
    extent: usize,
    count: usize,
    held: Vec<Entry<T>>,
    floor: Entry<T>,
    /// The vector that it was last drained into.
    positions: [usize; 2],
    coordinates: Vec<usize>,
    values: Vec<T>,
}

impl<T: Element> Best<T> {
    pub fn new([extent]: [usize; 1], count: usize) -> Self {
        let floor = Self::lowest_floor(count);
        Self { extent, count, held: Vec::new(), floor, positions: [0; 2], coordinates: Vec::new(), values: Vec::new() }
    }

    fn lowest_floor(count: usize) -> Entry<T> {
        match count {
            0 => Entry { coordinate: 0, value: T::op_highest() },
            _ => Entry { coordinate: usize::MAX, value: T::op_lowest() },
        }
    }

    /// No smaller value can be kept until it is next drained.
    #[cfg(feature = "llvm")]
    pub(crate) fn floor(&self) -> T {
        self.floor.value
    }

    /// No coordinate is offered twice between two drains.
    #[inline(always)]
    pub fn insert(&mut self, [coordinate]: [usize; 1], value: T) -> Outcome {
        let entry = Entry { coordinate, value };
        if entry.beats(&self.floor) { self.hold(entry) } else { Ok(()) }
    }

    #[inline(never)]
    fn hold(&mut self, entry: Entry<T>) -> Outcome {
        if self.count <= MOST_IN_ORDER {
            return self.hold_in_order(entry);
        }
        memory::push(&mut self.held, entry)?;
        if self.held.len() >= self.count.saturating_mul(2) {
            self.cull();
        }
        Ok(())
    }

    /// The best come first, so the floor rises with each entry.
    fn hold_in_order(&mut self, entry: Entry<T>) -> Outcome {
        if self.held.len() < self.count {
            memory::push(&mut self.held, entry)?;
        }
        let mut place = self.held.len() - 1;
        while place > 0 && entry.beats(&self.held[place - 1]) {
            self.held[place] = self.held[place - 1];
            place -= 1;
        }
        self.held[place] = entry;
        if self.held.len() == self.count {
            self.floor = self.held[self.count - 1];
        }
        Ok(())
    }

    fn cull(&mut self) {
        if self.held.len() > self.count {
            self.floor = *self.held.select_nth_unstable_by(self.count - 1, Entry::rank).1;
            self.held.truncate(self.count);
        }
    }

    /// Empties it into a sparse vector, which lasts until it is next used or moved.
    pub fn drain(&mut self) -> Outcome<Operand<T, usize, 1>> {
        self.cull();
        self.floor = Self::lowest_floor(self.count);
        self.held.sort_unstable_by_key(|entry| entry.coordinate);
        self.positions = [0, self.held.len()];
        self.coordinates.clear();
        self.values.clear();
        for Entry { coordinate, value } in self.held.drain(..) {
            memory::push(&mut self.coordinates, coordinate)?;
            memory::push(&mut self.values, value)?;
        }
        let operand = Operand::strided([self.extent], [0], Array::of(&self.values));
        Ok(Operand { positions: [Array::of(&self.positions)], coordinates: [Array::of(&self.coordinates)], ..operand })
    }
}
