//! Writes whole vectors after the entries that a [`Writer`] has appended so far.

use super::items::{Words, each_word, pinned};
use super::{Items, ask_ahead};
use crate::support::{Writer, simd::Simd};
use crate::{Element, IndexType};
use std::mem::transmute_copy;

impl<T: Element, I: IndexType> Writer<T, I> {
    /// # Safety
    /// As for [`push`](Self::push), and `skipped` is 0 or 1.
    #[inline(always)]
    pub unsafe fn write_coordinates<S: Simd>(&mut self, simd: S, coordinates: S::Vector, skipped: usize) {
        // SAFETY: `reserve` left two vectors spare after the entries so far.
        unsafe { simd.store(self.coordinates.add(self.len + skipped * S::LANES), coordinates) }
    }

    /// # Safety
    /// As for [`write_coordinates`](Self::write_coordinates).
    #[inline(always)]
    pub unsafe fn write_values<S: Simd>(&mut self, items: Items<S, T>, skipped: usize) {
        // SAFETY: `reserve` left two vectors spare after the entries so far.
        unsafe { self.values.add(self.len + skipped * S::LANES).cast::<S::Each<T>>().write(items.lanes) }
    }

    /// Writes the lanes that `keep` selects, and then anything.
    ///
    /// # Safety
    /// As for [`push`](Self::push).
    #[inline(always)]
    pub unsafe fn write_compressed<S: Simd>(&mut self, Items { simd, lanes }: Items<S, T>, keep: u32) {
        let half = S::LANES / 2;
        let lanes = pinned::<S, T>(simd, lanes);
        // SAFETY: each store ends within a vector of the entries so far, and `reserve` left more spare slots than
        // that. Values of eight bytes are two vectors.
        unsafe {
            let to = self.values.add(self.len);
            if const { size_of::<T>() == 8 } {
                let [low, high]: [S::Vector; 2] = transmute_copy(&lanes);
                let after_low = to.add((keep & ((1 << half) - 1)).count_ones() as usize);
                to.cast::<S::Vector>().write_unaligned(simd.compress_pairs(low, keep));
                after_low.cast::<S::Vector>().write_unaligned(simd.compress_pairs(high, keep >> half));
            } else {
                let Words(words) = Words::of::<T>(simd, lanes);
                let packed: Words<S> = each_word!(|word| simd.compress(words[word], keep));
                packed.store(simd, to);
            }
        }
    }

    /// Asks memory for room some way on, for this many half vectors of entries.
    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, _: S, halves: usize) {
        ask_ahead(self.coordinates.wrapping_add(self.len), halves * S::LANES / 2);
        ask_ahead(self.values.wrapping_add(self.len), halves * S::LANES / 2);
    }

    /// # Safety
    /// That many entries have been written, and no more are kept than were reserved.
    #[inline(always)]
    pub unsafe fn advance(&mut self, count: usize) {
        self.len += count;
        debug_assert!(self.len <= self.end);
    }
}
