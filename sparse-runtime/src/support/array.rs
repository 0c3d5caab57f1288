//! The view through which a kernel reads and writes one of a tensor's arrays. Only debug builds check bounds.

use crate::buffer::Buffer;
use crate::memory::{LINE, prefetch};
use crate::{Element, IndexType};
use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// A pointer and a length, with no lifetime: a kernel holds the borrow that it came from.
#[repr(C)]
pub struct Array<X> {
    pub(super) start: *mut X,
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
    pub(crate) fn start(self) -> *mut X {
        self.start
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
        debug_assert!(at < self.len || self.len == usize::MAX);
        // SAFETY: as the caller promises.
        unsafe { *offset(self.start, at) }
    }

    /// # Safety
    /// The array is still mutably borrowed, and the item at `at` exists and is this thread's alone.
    #[inline(always)]
    pub unsafe fn store(self, at: usize, value: X) {
        debug_assert!(at < self.len || self.len == usize::MAX);
        // SAFETY: as the caller promises. `X` has no destructor to run on what was there.
        unsafe { *offset(self.start, at) = value }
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

    /// Asks for the cache lines of `count` items, up to a few. `at` may lie outside the array.
    #[inline(always)]
    pub fn prefetch(self, at: usize, count: usize) {
        const MOST_LINES: usize = 8;
        let start = self.start.wrapping_add(at).cast::<i8>();
        // A run seldom starts on a line, so it reaches into one more.
        let span = count.wrapping_sub(1).min(MOST_LINES * LINE / size_of::<X>().max(1)) * size_of::<X>();
        for line in 0..MOST_LINES {
            if line * LINE >= span {
                break;
            }
            prefetch(start.wrapping_add(line * LINE));
        }
        prefetch(start.wrapping_add(span));
    }
}

/// The address of an item, where `at` wraps around if it is negative. In a debug build `pointer::offset` makes a call to check
/// its arguments, which takes longer than all the rest of a loop's step.
///
/// # Safety
/// The item is in the same allocation.
#[inline(always)]
pub(super) unsafe fn offset<X>(start: *mut X, at: usize) -> *mut X {
    #[cfg(debug_assertions)]
    #[allow(clippy::ptr_offset_with_cast, reason = "`wrapping_add` is one more call in a debug build")]
    return start.wrapping_offset(at as isize);
    #[cfg(not(debug_assertions))]
    // SAFETY: as the caller promises.
    unsafe {
        start.offset(at as isize)
    }
}

/// The address of enough zero bits, well enough aligned, for any built-in element or index.
#[inline(always)]
fn zero<X>() -> *const X {
    assert!(size_of::<X>() <= size_of::<u128>() && align_of::<X>() <= align_of::<u128>());
    std::ptr::from_ref(&0_u128).cast()
}

impl<T: Element> Array<T> {
    /// The value at `at` if `present`, and otherwise zero.
    ///
    /// # Safety
    /// As for [`load`](Self::load), if `present`.
    #[inline(always)]
    pub unsafe fn load_if(self, at: usize, present: bool) -> T {
        // SAFETY: as the caller promises, and all bits zero is a value of a built-in type.
        unsafe { if T::IS_OWN { self.load_or(at, present, &T::absent()) } else { self.load_or(at, present, zero()) } }
    }
}

impl<I: IndexType> Array<I> {
    /// # Safety
    /// The array stays borrowed, and unchanged, for `'a`.
    pub(super) unsafe fn as_slice<'a>(self) -> &'a [I] {
        // Compiled code describes an array that is not there with a null pointer.
        if self.len == 0 {
            return &[];
        }
        // SAFETY: an array of indices comes from a slice or a buffer, so all `len` of them are initialised.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    /// # Safety
    /// As for [`load`](Self::load).
    #[inline(always)]
    pub unsafe fn index(self, at: usize) -> usize {
        debug_assert!(at < self.len);
        // SAFETY: as the caller promises.
        unsafe { *offset(self.start, at) }.widen_index()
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
}
