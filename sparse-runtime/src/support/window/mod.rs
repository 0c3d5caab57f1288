//! Merges a vector of each operand's coordinates at a time. Segments go in, and the lanes that match come out.
//!
//! A step opens a [`Window`] on each segment. Every coordinate up to the smallest of their limits
//! is inside the windows, so those lanes can be matched, computed and stored without looking
//! further, and the count of them is all that the next step waits for. The kernel's body runs on
//! plain arrays of values, which the optimiser turns into vectors.

mod output;
mod values;

use super::{Array, simd::Simd};
use crate::memory::prefetch;
use crate::{Element, IndexType};
pub use output::Values;
use std::mem::transmute_copy;
pub(super) use values::pin;
use values::{Words, each_word};
pub use values::{bits, load};

/// Bytes ahead that each step asks memory for.
const AHEAD: usize = 1024;
const LINE: usize = 64;
/// What lanes past a segment's end compare as.
const PAST_END: u32 = i32::MAX as u32;

/// The bits of a lane's number, among those of two windows.
#[inline(always)]
fn tag_bits<S: Simd>() -> u32 {
    S::LANES.trailing_zeros() + 1
}

/// Whether coordinates below `extent` fit a lane, with room for a lane's number if `tagged`.
#[inline(always)]
pub fn holds<S: Simd>(_: S, extent: usize, tagged: bool) -> bool {
    extent < if tagged { 1 << (u32::BITS - tag_bits::<S>()) } else { PAST_END as usize }
}

/// Whether a window at `at` lies inside the array.
#[inline(always)]
pub fn fits<S: Simd, I: IndexType>(_: S, coordinates: Array<I>, at: usize) -> bool {
    at + S::LANES <= coordinates.count()
}

#[inline(always)]
pub fn filled<S: Simd, X: Copy>(simd: S, item: X) -> S::Each<X> {
    simd.filled(item)
}

/// Asks for as many lines as `count` items fill, some way after `items`.
#[inline(always)]
fn ask_ahead<X>(items: *const X, count: usize) {
    let mut offset = 0;
    while offset < count * size_of::<X>() {
        prefetch(items.cast::<i8>().wrapping_add(AHEAD + offset));
        offset += LINE;
    }
}

#[derive(Clone, Copy)]
pub struct Window<S: Simd> {
    simd: S,
    /// Even lanes past the segment hold coordinates inside the shape.
    stored: S::Vector,
    padded: S::Vector,
    /// Every coordinate of the segment up to this one is in the window.
    pub limit: u32,
    /// How many lanes are inside the segment.
    inside: usize,
}

impl<S: Simd> Window<S> {
    /// # Safety
    /// [`holds`] and [`fits`] agree, and `at <= end`.
    #[inline(always)]
    pub unsafe fn open<I: IndexType>(simd: S, coordinates: Array<I>, at: usize, end: usize) -> Self {
        let (left, inside) = (end - at, S::LANES.min(end - at));
        // SAFETY: the caller vouches for a coordinate for each lane.
        unsafe {
            let start = coordinates.run(at, S::LANES);
            ask_ahead(start, S::LANES);
            let (stored, last) = (simd.load(start), coordinates.index(at + S::LANES - 1) as u32);
            let limit = super::select(left > S::LANES, last, PAST_END - 1);
            Self { simd, stored, padded: simd.pad(stored, inside), limit, inside }
        }
    }

    /// The lanes whose coordinates are at most `limit`, which are the first ones, and their number.
    #[inline(always)]
    pub fn up_to(self, limit: u32) -> (u32, usize) {
        let lanes = self.simd.bits(self.simd.above(self.simd.splat(limit + 1), self.padded));
        (lanes, lanes.count_ones() as usize)
    }

    /// The lanes that are inside the segment, and their number.
    #[inline(always)]
    pub fn all(self) -> (u32, usize) {
        ((1 << self.inside) - 1, self.inside)
    }

    #[inline(always)]
    pub fn coordinates(self) -> S::Each<u32> {
        // SAFETY: a vector is an integer for each lane.
        unsafe { transmute_copy(&self.stored) }
    }

    /// Looks each of this window's coordinates up in `other`.
    #[inline(always)]
    pub fn find_in(self, other: Self) -> Found<S> {
        let [rank, equal] = self.simd.find(self.padded, other.padded);
        Found { simd: self.simd, rank, equal }
    }

    /// The least coordinates of two windows, each once. Since each has the least of its segment, no other is less.
    #[inline(always)]
    pub fn merged(self, other: Self) -> Self {
        let simd = self.simd;
        let falling = simd.compress_padded(other.padded, !other.find_in(self).lanes(), true);
        let padded = simd.sort_bitonic(simd.min(self.padded, falling));
        let is_inside = simd.above(simd.splat(PAST_END), padded);
        let inside = simd.bits(is_inside).count_ones() as usize;
        Self { simd, stored: simd.and(padded, is_inside), padded, limit: PAST_END - 1, inside }
    }

    /// How many lanes are among those of a window that this one was merged into.
    #[inline(always)]
    pub fn count_within(self, merged: Self) -> usize {
        let simd = self.simd;
        let last = simd.min(simd.permute(merged.padded, simd.splat(S::LANES as u32 - 1)), simd.splat(PAST_END - 1));
        S::LANES - simd.bits(simd.above(self.padded, last)).count_ones() as usize
    }

    /// Each coordinate above the number of its lane, counted from `first`.
    #[inline(always)]
    fn tagged(self, first: usize) -> S::Vector {
        let (simd, first) = (self.simd, first as u32);
        let tags = simd.add(simd.numbers(), simd.splat(first));
        simd.hide(simd.add(simd.shift_left(self.stored, simd.splat(tag_bits::<S>())), tags))
    }
}

/// For each lane of one window, the lane of another that has its coordinate, if one does.
#[derive(Clone, Copy)]
pub struct Found<S: Simd> {
    simd: S,
    rank: S::Vector,
    equal: S::Vector,
}

impl<S: Simd> Found<S> {
    /// The lanes that found a match.
    #[inline(always)]
    pub fn lanes(self) -> u32 {
        self.simd.bits(self.equal)
    }

    /// For each lane, all ones if it found a match and zero if not.
    #[inline(always)]
    pub fn flags(self) -> S::Each<i32> {
        // SAFETY: a vector is an integer for each lane.
        unsafe { transmute_copy(&self.equal) }
    }

    /// The lanes of the other window that were matched.
    #[inline(always)]
    pub fn partners(self) -> u32 {
        let simd = self.simd;
        simd.union(simd.and(simd.shift_left(simd.splat(1), self.rank), self.equal))
    }

    /// Moves the other window's values, which came from `_array`, to the lanes that they match. Other lanes get zero.
    #[inline(always)]
    pub fn align<T: Element>(self, _array: Array<T>, mut values: S::Each<T>) -> S::Each<T> {
        let (simd, Words(words)) = (self.simd, Words::of::<T>(self.simd, values));
        let moved: Words<S> = each_word!(|word| simd.and(simd.permute(words[word], self.rank), self.equal));
        // SAFETY: each lane holds one of the values, or zero, which is a value of every element.
        unsafe { moved.store(simd, (&raw mut values).cast::<T>()) };
        values
    }
}
