//! The vector instructions of the loop IR that touch memory or elements. The rest are methods of [`Simd`].
//!
//! The compiler writes its merges in terms of these. A kernel's body runs on plain arrays of lanes, which the
//! optimiser turns into vectors.

mod items;
mod output;

use super::{Array, simd::Simd};
use crate::IndexType;
use crate::memory::{LINE, prefetch};
pub use items::Items;
pub(super) use items::pin;
use std::mem::transmute_copy;

/// Bytes ahead that each load and write asks memory for.
const AHEAD: usize = 1024;

#[inline(always)]
pub fn lanes<S: Simd>(_: S) -> usize {
    S::LANES
}

/// Each is cut to the width of a lane.
///
/// # Safety
/// The array is still borrowed, and has a coordinate for each lane from `at` on.
#[inline(always)]
pub unsafe fn load_coordinates<S: Simd, I: IndexType>(simd: S, coordinates: Array<I>, at: usize) -> S::Vector {
    // SAFETY: the caller vouches for a coordinate for each lane.
    unsafe {
        let start = coordinates.run(at, S::LANES);
        ask_ahead(start, S::LANES);
        simd.load(start)
    }
}

#[inline(always)]
pub fn words<S: Simd>(_: S, vector: S::Vector) -> S::Each<u32> {
    // SAFETY: a vector is an integer for each lane.
    unsafe { transmute_copy(&vector) }
}

/// One bit for each lane whose integer, all ones or all zeros, is set.
///
/// # Safety
/// `M` is `i32` or `i64`.
#[inline(always)]
pub unsafe fn bits<S: Simd, M: Copy>(simd: S, lanes: S::Each<M>) -> u32 {
    // SAFETY: the array is one vector or two, as its size says.
    unsafe {
        if size_of::<M>() == 4 { simd.bits(transmute_copy(&lanes)) } else { simd.bits_of_pairs(transmute_copy(&lanes)) }
    }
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
