//! Sorts the entries of one segment after another by their coordinates. Equal ones keep their order.

use crate::error::Outcome;
use crate::support::accumulator::SLACK;
use crate::support::{Overrides, Tuning, keys};
use crate::{Element, IndexType, memory};

/// A sorting network takes more steps than a comparison sort, which vectors no longer make up for past this length.
const LONGEST_NETWORK: usize = 1 << 14;

pub(crate) struct Sorter<T, I> {
    tuning: Tuning,
    /// The bits that a coordinate leaves of a key, for the entry's old position.
    spare_bits: u32,
    keys: Vec<u32>,
    values: Vec<T>,
    /// For a segment whose keys would not fit.
    entries: Vec<(I, I, T)>,
}

impl<T: Element, I: IndexType> Sorter<T, I> {
    /// For coordinates below `size`.
    pub fn new(size: usize) -> Self {
        let spare_bits = u32::try_from(size).map_or(0, |size| size.max(1).leading_zeros());
        // Until it is optimised, each vector instruction is a call.
        let tuning = Tuning::detect(Overrides { general: cfg!(debug_assertions), ..Overrides::current() });
        Self { tuning, spare_bits, keys: Vec::new(), values: Vec::new(), entries: Vec::new() }
    }

    /// `I` holds their count.
    pub fn sort(&mut self, coordinates: &mut [I], values: &mut [T]) -> Outcome {
        let bits = self.spare_bits;
        if bits == 0 || values.len() > LONGEST_NETWORK.min(1 << bits) {
            return self.sort_entries(coordinates, values);
        }
        self.keys.clear();
        memory::grow(&mut self.keys, values.len() + SLACK)?;
        self.keys
            .extend((0..).zip(&*coordinates).map(|(at, coordinate)| (coordinate.widen_index() as u32) << bits | at));
        self.keys.extend([0; SLACK]);
        keys::sort(self.tuning, &mut self.keys);
        self.values.clear();
        memory::grow(&mut self.values, values.len())?;
        self.values.extend_from_slice(values);
        for ((coordinate, value), key) in coordinates.iter_mut().zip(values).zip(&self.keys) {
            *coordinate = I::narrow_index((key >> bits) as usize);
            *value = self.values[(key & ((1 << bits) - 1)) as usize];
        }
        Ok(())
    }

    fn sort_entries(&mut self, coordinates: &mut [I], values: &mut [T]) -> Outcome {
        memory::reserve(&mut self.entries, values.len())?;
        self.entries.extend((0..values.len()).map(|at| (coordinates[at], I::narrow_index(at), values[at])));
        // The stable sort aborts if it cannot allocate. Here the old position breaks ties, in the same comparison.
        self.entries.sort_unstable_by_key(|&(coordinate, at, _)| {
            (coordinate.widen_index() as u128) << 64 | at.widen_index() as u128
        });
        for (at, (coordinate, _, value)) in self.entries.drain(..).enumerate() {
            coordinates[at] = coordinate;
            values[at] = value;
        }
        Ok(())
    }
}
