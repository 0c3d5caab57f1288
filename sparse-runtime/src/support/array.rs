//! An unchecked view of one of a tensor's arrays. Debug builds do check.

use crate::buffer::Buffer;
use crate::{Element, IndexType};
use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// A pointer and a length, with no lifetime: a kernel holds the borrow that it came from.
#[repr(C)]
pub struct Array<X> {
    start: *mut X,
    /// `usize::MAX` for a strided array, whose offsets may be negative.
    len: usize,
}

impl<X> Clone for Array<X> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<X> Copy for Array<X> {}

// SAFETY: every access is an `unsafe fn`, whose caller rules out data races.
unsafe impl<X: Send + Sync> Send for Array<X> {}
// SAFETY: as for `Send`.
unsafe impl<X: Send + Sync> Sync for Array<X> {}

impl<X: Copy> Array<X> {
    pub(crate) const EMPTY: Self = Self { start: NonNull::dangling().as_ptr(), len: 0 };

    #[inline(always)]
    pub(crate) fn new(start: *mut X, len: usize) -> Self {
        Self { start, len }
    }

    #[inline(always)]
    pub(super) fn of(slice: &[X]) -> Self {
        Self::new(slice.as_ptr().cast_mut(), slice.len())
    }

    #[inline(always)]
    pub(crate) fn in_buffer(buffer: &Buffer) -> Self {
        Self::new(buffer.start().cast(), buffer.len())
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.len
    }

    /// The address of `count` items.
    ///
    /// # Safety
    /// The array is still borrowed, and they are inside it.
    #[inline(always)]
    pub(super) unsafe fn run(self, at: usize, count: usize) -> *mut X {
        debug_assert!(self.len == usize::MAX || (at < self.len && count <= self.len - at));
        // SAFETY: the caller keeps `at` inside the allocation.
        unsafe { self.start.offset(at.cast_signed()) }
    }

    /// # Safety
    /// The array is still borrowed, and the item at `at` exists, is initialised and is not being
    /// written by another thread.
    #[inline(always)]
    pub unsafe fn load(self, at: usize) -> X {
        // SAFETY: as the caller promises.
        unsafe { *self.run(at, 1) }
    }

    /// # Safety
    /// The array is still mutably borrowed, and the item at `at` exists and is this thread's alone.
    #[inline(always)]
    pub unsafe fn store(self, at: usize, value: X) {
        // SAFETY: as the caller promises.
        unsafe { self.run(at, 1).write(value) }
    }

    /// Stores only if `wanted`, with no branch to mispredict.
    ///
    /// # Safety
    /// As for [`store`](Self::store), if `wanted`.
    #[inline(always)]
    pub unsafe fn store_if(self, at: usize, value: X, wanted: bool) {
        debug_assert!(!wanted || at < self.len || self.len == usize::MAX);
        let mut unwanted = MaybeUninit::uninit();
        let address = select_unpredictable(wanted, self.start.wrapping_add(at), unwanted.as_mut_ptr());
        // SAFETY: the caller vouches for the item, and the other address is of a variable. The write is
        // volatile only so that the optimiser does not drop that one, and branch after all.
        unsafe { address.write_volatile(value) }
    }

    /// Chooses between addresses, not values, so that there is no branch to mispredict.
    ///
    /// # Safety
    /// As for [`load`](Self::load), if `present`. `otherwise` can be read.
    #[inline(always)]
    unsafe fn load_or(self, at: usize, present: bool, otherwise: *const X) -> X {
        debug_assert!(!present || at < self.len || self.len == usize::MAX);
        let item = self.start.wrapping_add(at).cast_const();
        // SAFETY: the caller vouches for whichever address is chosen.
        unsafe { *select_unpredictable(present, item, otherwise) }
    }

    /// Asks for the cache lines of `count` items, up to a few. Any `at` is harmless.
    #[inline(always)]
    pub fn prefetch(self, at: usize, count: usize) {
        const LINE: usize = 64;
        const MOST_LINES: usize = 8;
        let start = self.start.wrapping_add(at).cast::<i8>();
        // A run seldom starts on a line, so it reaches into one more.
        let span = count.wrapping_sub(1).min(MOST_LINES * LINE / size_of::<X>()) * size_of::<X>();
        for line in 0..MOST_LINES {
            if line * LINE >= span {
                break;
            }
            prefetch(start.wrapping_add(line * LINE));
        }
        prefetch(start.wrapping_add(span));
    }
}

/// The address of enough zero bits, well enough aligned, for any element or index.
#[inline(always)]
fn zero<X>() -> *const X {
    const { assert!(size_of::<X>() <= size_of::<u128>() && align_of::<X>() <= align_of::<u128>()) };
    std::ptr::from_ref(&0_u128).cast()
}

#[inline(always)]
pub(crate) fn prefetch(_address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
}

impl<T: Element> Array<T> {
    /// The value at `at` if `present`, and otherwise zero.
    ///
    /// # Safety
    /// As for [`load`](Self::load), if `present`.
    #[inline(always)]
    pub unsafe fn load_if(self, at: usize, present: bool) -> T {
        // SAFETY: as the caller promises, and all bits zero is a value of this sealed type.
        unsafe { self.load_or(at, present, zero()) }
    }
}

impl<I: IndexType> Array<I> {
    /// # Safety
    /// As for [`load`](Self::load).
    #[inline(always)]
    pub unsafe fn index(self, at: usize) -> usize {
        // SAFETY: as the caller promises.
        unsafe { self.load(at) }.widen_index()
    }

    /// The index at `at` if `present`, and otherwise zero.
    ///
    /// # Safety
    /// As for [`load`](Self::load), if `present`.
    #[inline(always)]
    pub unsafe fn index_if(self, at: usize, present: bool) -> usize {
        // SAFETY: as the caller promises, and all bits zero is a value of this sealed type.
        unsafe { self.load_or(at, present, zero()) }.widen_index()
    }

    /// The first position in `from..to` whose coordinate is at least `target`, or else `to`.
    ///
    /// # Safety
    /// The array is still borrowed, and `from..to` is part of one segment.
    #[inline(always)]
    pub unsafe fn seek(self, from: usize, to: usize, target: usize) -> usize {
        // SAFETY: `from` is tested first, and the caller keeps `from..to` inside the array.
        unsafe {
            if from >= to || self.index(from) >= target {
                return from;
            }
            from + gallop(std::slice::from_raw_parts(self.run(from, to - from), to - from), target)
        }
    }

    /// Like [`seek`](Self::seek), in a level of a coordinate list, where coordinates repeat.
    ///
    /// # Safety
    /// As for `seek`.
    #[inline(always)]
    pub unsafe fn seek_run(self, from: usize, to: usize, target: usize) -> usize {
        /// Counting this many at once takes a few vector instructions, and no branch that is hard to predict.
        const STEP: usize = 32;
        // SAFETY: the caller keeps `from..to` inside the array.
        let coordinates = unsafe { std::slice::from_raw_parts(self.start.add(from), to - from) };
        let (Some(next), true) = (coordinates.first_chunk::<STEP>(), target <= I::LIMIT) else {
            return from + gallop_over_runs(coordinates, target);
        };
        self.prefetch(from + 8 * STEP, STEP);
        match next.iter().map(|&coordinate| u32::from(coordinate < I::narrow_index(target))).sum::<u32>() as usize {
            STEP => from + STEP + gallop_over_runs(&coordinates[STEP..], target),
            below => from + below,
        }
    }
}

/// How many of these sorted coordinates are below `target`.
#[inline(never)]
fn gallop_over_runs<I: IndexType>(coordinates: &[I], target: usize) -> usize {
    let below = |coordinate: &I| coordinate.widen_index() < target;
    let (mut passed, mut step) = (0, 4);
    while passed + step < coordinates.len() && below(&coordinates[passed + step]) {
        passed += step;
        step *= 4;
    }
    passed + coordinates[passed..coordinates.len().min(passed + step)].partition_point(below)
}

/// How many of these increasing coordinates are below `target`, given that the first is.
#[inline(never)]
fn gallop<I: IndexType>(coordinates: &[I], target: usize) -> usize {
    let below = |coordinate: &I| coordinate.widen_index() < target;
    // Coordinates are unique, so the answer is at most this, and exactly this in a run with no gap.
    let most = (target - coordinates[0].widen_index()).min(coordinates.len());
    if below(&coordinates[most - 1]) {
        return most;
    }
    gallop_over_runs(&coordinates[..most], target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seek_agrees_with_a_scan() {
        let coordinates = Vec::from_iter((0..40).chain((50..900).step_by(7)).map(|c: u32| c + 2));
        for from in 0..=coordinates.len() {
            for target in 0..910 {
                let skipped = coordinates[from..].iter().take_while(|&&c| (c as usize) < target);
                // SAFETY: the range is inside the vector, which is sorted.
                let found = unsafe { Array::of(&coordinates).seek(from, coordinates.len(), target) };
                assert_eq!(found, from + skipped.count());
            }
        }
    }
}
