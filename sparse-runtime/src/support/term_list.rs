//! What a set of coordinates uses in place of a [`SlotTable`](super::slot_table::SlotTable): a list of its terms.
//!
//! Every value of a set is `true`, so terms need not meet until they are sorted. A term then takes no look into a table, and
//! none of the branches that a table mispredicts.

use super::accumulator::{SLACK, SparseAccumulator};
use super::{Outcome, Tuning, keys};
use crate::buffer::{Buffer, Item, Raw};
use crate::memory;

/// Listing and sorting a term takes about as long as making this many coordinates of an accumulator.
const COORDINATES_PER_TERM: usize = 16;
const LEAST_ROOM: usize = 1 << 8;

pub(super) struct TermList {
    extent: usize,
    tuning: Tuning,
    coordinates: Vec<u32>,
    /// How many more terms may be drained before they have paid for the accumulator.
    terms_left: usize,
    /// The running value of every term.
    value: bool,
}

impl TermList {
    /// `extent` is one that an accumulator can have.
    pub fn new(extent: usize, tuning: Tuning) -> Outcome<Self> {
        let mut coordinates = Vec::new();
        memory::reserve(&mut coordinates, LEAST_ROOM)?;
        Ok(Self { extent, tuning, coordinates, terms_left: extent / COORDINATES_PER_TERM, value: false })
    }

    #[inline(always)]
    pub fn has_paid_for_accumulator(&self) -> bool {
        self.coordinates.len() >= self.terms_left
    }

    #[inline(always)]
    pub fn slot(&mut self, coordinate: usize) -> Outcome<*mut u8> {
        memory::push(&mut self.coordinates, coordinate as u32)?;
        Ok((&raw mut self.value).cast())
    }

    /// Sorts the coordinates and leaves each once. Gives how many there are.
    pub fn settle(&mut self) -> Outcome<usize> {
        let terms = self.coordinates.len();
        self.terms_left = self.terms_left.saturating_sub(terms);
        memory::grow(&mut self.coordinates, terms + SLACK)?;
        self.coordinates.resize(terms + SLACK, 0);
        keys::sort(self.tuning, &mut self.coordinates);
        // `dedup` would branch on each.
        let mut distinct = 0;
        let mut previous = u32::MAX;
        for term in 0..terms {
            let coordinate = self.coordinates[term];
            self.coordinates[distinct] = coordinate;
            distinct += usize::from(std::mem::replace(&mut previous, coordinate) != coordinate);
        }
        self.coordinates.truncate(distinct);
        Ok(distinct)
    }

    /// An accumulator whose first slots have the coordinates, which have been settled.
    pub fn to_accumulator(&self) -> Outcome<SparseAccumulator> {
        let mut accumulator = SparseAccumulator::new(self.extent, Item::of::<bool>(), Raw::of(&false), self.tuning)?;
        accumulator.start_with(self.coordinates.iter().map(|&coordinate| (coordinate as usize, Raw::of(&true))));
        Ok(accumulator)
    }

    /// Moves its entries, in order, into two buffers, in place of what they held.
    pub fn drain(&mut self, to_coordinates: &mut Buffer, to_values: &mut Buffer) -> Outcome {
        let count = self.settle()?;
        to_coordinates.resize(count, Raw::of(&0_usize))?;
        to_values.resize(count, Raw::of(&true))?;
        for (place, coordinate) in to_coordinates.view_mut::<usize>().iter_mut().zip(self.coordinates.drain(..)) {
            *place = coordinate as usize;
        }
        Ok(())
    }
}
