//! Foresees the size of a result that has no useful bound, such as a product, from its first chunks.
//!
//! Growing in doublings copies the result about once more. Chunks have equal work, so if the first
//! ones give about equally many entries, room for all is made in one step. If they do not, it is not.

use super::{Chunks, Split};

pub(super) struct Forecast {
    chunks: usize,
    /// How many chunks to watch, and how many have been.
    sample: usize,
    seen: usize,
    entries: usize,
    least: usize,
    most: usize,
}

impl Forecast {
    pub fn new(chunks: &Chunks, split: Split) -> Self {
        let sample = if matches!(split, Split::Paced) { (chunks.count() / 16).max(4) } else { 0 };
        Self { chunks: chunks.count(), sample, seen: 0, entries: 0, least: usize::MAX, most: 0 }
    }

    /// Takes the entries so far, after each chunk in order. Once at most, gives how many will follow.
    pub fn after(&mut self, entries: usize) -> Option<usize> {
        let added = entries - std::mem::replace(&mut self.entries, entries);
        (self.seen, self.least, self.most) = (self.seen + 1, self.least.min(added), self.most.max(added));
        let is_steady = self.most - self.least <= self.most / 4;
        (self.seen == self.sample && is_steady).then(|| (self.most + self.most / 16) * (self.chunks - self.seen))
    }
}
