//! Foresees the size of a result that has no useful bound, such as a product, from its first chunks.
//!
//! Growing in doublings copies the result about once more. Chunks have equal work, so if the first
//! few stretches of them give about equally many entries, room for all is made in one step.

use super::{Chunks, Split};

/// The work is seen as this many stretches, of which the first few are the sample.
pub(super) const STRETCHES: usize = 64;
const SAMPLE: usize = 4;

pub(super) struct Forecast {
    /// The chunks in all, or none if no forecast is wanted.
    chunks: usize,
    seen: usize,
    /// The entries before the present stretch, and the fewest and the most that one has added.
    entries: usize,
    least: usize,
    most: usize,
}

impl Forecast {
    pub fn new(chunks: &Chunks, split: Split) -> Self {
        let chunks = if matches!(split, Split::Paced | Split::Blocks(_)) { chunks.count() } else { 0 };
        Self { chunks, seen: 0, entries: 0, least: usize::MAX, most: 0 }
    }

    /// Takes the entries so far, after each chunk in order. Once at most, gives how many will follow.
    pub fn after(&mut self, entries: usize) -> Option<usize> {
        self.seen += 1;
        let stretch = self.chunks.div_ceil(STRETCHES);
        let left = self.chunks.checked_sub(self.seen)?;
        if self.seen.is_multiple_of(stretch) {
            let added = entries - std::mem::replace(&mut self.entries, entries);
            self.least = self.least.min(added);
            self.most = self.most.max(added);
        }
        let is_due = self.seen == SAMPLE * stretch && self.most - self.least <= self.most / 4;
        is_due.then(|| (self.most + self.most / 8) * left / stretch)
    }
}
