//! A `Vec` of elements or indices whose type is a run-time value, an [`Item`].
//!
//! Code that only moves indices and values about works on these, so it is compiled once, with this crate, and not
//! again for each kernel in a user's.
//!
//! A buffer always holds valid values of its type. Each is checked as it is written, so a typed view needs to
//! compare nothing but the item. Misuse of a safe method panics.

mod indices;
mod item;
mod raw;
mod shared;
#[cfg(test)]
mod tests;
mod typed;

use crate::error::Outcome;
use crate::memory;
pub(crate) use indices::IndexBuffer;
pub(crate) use item::{Buffered, Item};
#[cfg(feature = "mpi")]
pub(crate) use raw::assert_built_in;
#[cfg(any(feature = "mpi", feature = "vulkan"))]
pub(crate) use raw::bytes_of;
#[cfg(any(test, feature = "llvm", feature = "mpi", feature = "vulkan"))]
pub(crate) use raw::from_bytes;
pub(crate) use raw::{Raw, Single};
pub(crate) use shared::SharedBuffer;
use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};
pub(crate) use typed::Typed;

/// `start` is allocated as a `Vec` of `capacity` items would be, and the first `len` are valid values of `item`.
///
/// Code from the LLVM back end reads the first three fields, and writes `len`.
#[repr(C)]
pub(crate) struct Buffer {
    start: NonNull<u8>,
    len: usize,
    capacity: usize,
    item: Item,
}

#[cfg(feature = "llvm")]
const _: () = {
    use {sparse_core::llvm::abi, std::mem::offset_of};
    assert!(offset_of!(Buffer, start) == abi::BUFFER_START && offset_of!(Buffer, len) == abi::BUFFER_LEN);
    assert!(offset_of!(Buffer, capacity) == abi::BUFFER_CAPACITY);
};

// SAFETY: a buffer owns its items, whose types are all `Send` and `Sync`.
unsafe impl Send for Buffer {}
// SAFETY: nothing is written through `&Buffer` but by `start`, whose callers rule out races.
unsafe impl Sync for Buffer {}

impl Buffer {
    #[inline]
    pub fn new(item: Item) -> Self {
        let start = NonNull::new(ptr::without_provenance_mut(item.align())).expect("an alignment is not zero");
        Self { start, len: 0, capacity: 0, item }
    }

    /// Leaves an empty buffer for the same items.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.item))
    }

    /// For kernels, which read and write without checks. Whatever is written must be a value of the item type.
    #[inline(always)]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline(always)]
    pub fn item(&self) -> Item {
        self.item
    }

    /// # Safety
    /// The first `len` items lie within the capacity, and have been written as values of the item type.
    #[inline(always)]
    pub unsafe fn set_len(&mut self, len: usize) {
        debug_assert!(len <= self.capacity);
        self.len = len;
    }

    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// # Panics
    /// If it holds a type of the user's.
    pub fn bytes(&self) -> &[u8] {
        assert!(!self.item.is_own());
        // SAFETY: the first `len` items are initialised, and a built-in type has no padding.
        unsafe { std::slice::from_raw_parts(self.start(), self.len * self.item.size()) }
    }

    #[inline(always)]
    pub fn at(&self, at: usize) -> Raw<'_> {
        assert!(at < self.len);
        // SAFETY: the first `len` items are valid, and stay so while the buffer is borrowed.
        unsafe { Raw::at(self.start().add(at * self.item.size()), self.item) }
    }

    /// As many items of `()`, in place of these.
    pub fn into_units(self) -> Self {
        Self::from_vec(vec![(); self.len])
    }

    /// Makes the capacity at least `capacity`, without rounding up. Items past `len` are kept too.
    pub fn reserve(&mut self, capacity: usize) -> Outcome {
        if capacity > self.capacity {
            let bytes = capacity.saturating_mul(self.item.size());
            if !memory::fits(bytes) || !self.reallocate(capacity) {
                return Err(memory::exhausted(capacity, self.item.size()));
            }
            memory::advise_huge_pages(self.start(), bytes);
        }
        Ok(())
    }

    /// Makes the capacity at least `needed`, in steps that keep repeated growth linear.
    #[inline]
    pub fn grow(&mut self, needed: usize) -> Outcome {
        if needed <= self.capacity { Ok(()) } else { self.reserve(memory::next_capacity(self.capacity, needed)) }
    }

    /// Gives back the room that it does not use, unless that is too little to be worth the time.
    #[inline]
    pub fn trim(&mut self) {
        const NEGLIGIBLE: usize = 1024;
        match self.len {
            len if (self.capacity - len) * self.item.size() <= NEGLIGIBLE => {}
            0 => drop(self.take()),
            len => _ = self.reallocate(len),
        }
    }

    fn allocation(&self, capacity: usize) -> Option<Layout> {
        Layout::from_size_align(capacity.checked_mul(self.item.size())?, self.item.align()).ok()
    }

    /// `capacity` is above zero, and at least `len`. On failure nothing changes.
    fn reallocate(&mut self, capacity: usize) -> bool {
        if self.item.size() == 0 {
            self.capacity = capacity;
            return true;
        }
        let (Some(old), Some(new)) = (self.allocation(self.capacity), self.allocation(capacity)) else { return false };
        // SAFETY: `new` is not empty, and `start` was allocated as `old` unless that is.
        let moved =
            unsafe { if old.size() == 0 { alloc::alloc(new) } else { alloc::realloc(self.start(), old, new.size()) } };
        NonNull::new(moved).map(|start| (self.start, self.capacity) = (start, capacity)).is_some()
    }

    /// Appends one item.
    ///
    /// # Panics
    /// If it is of another type.
    #[inline(always)]
    pub fn push(&mut self, value: Raw<'_>) -> Outcome {
        assert!(value.item() == self.item);
        self.grow(self.len + 1)?;
        // SAFETY: it has the item type, `grow` has made room, and it cannot overlap what is mutably borrowed.
        unsafe { value.copy_to(self.start().add(self.len * self.item.size())) };
        self.len += 1;
        Ok(())
    }

    /// # Panics
    /// If `bytes` are not a whole number of values of the item type.
    #[cfg(any(test, feature = "vulkan"))]
    pub fn extend_from_bytes(&mut self, bytes: &[u8]) -> Outcome {
        assert!(self.item.are_values(bytes));
        // SAFETY: they are that many valid items, as just checked.
        unsafe { self.extend_unchecked(bytes.as_ptr(), bytes.len() / self.item.size().max(1)) }
    }

    /// # Panics
    /// If `other` holds another type.
    #[inline]
    pub fn extend_from(&mut self, other: &Self) -> Outcome {
        assert!(self.item == other.item);
        // SAFETY: the items of `other` are valid, and of the same type, as just checked.
        unsafe { self.extend_unchecked(other.start(), other.len) }
    }

    /// # Safety
    /// `from` has `count` values of the item type, outside this buffer.
    #[inline(always)]
    unsafe fn extend_unchecked(&mut self, from: *const u8, count: usize) -> Outcome {
        self.grow(self.len + count)?;
        let size = self.item.size();
        // SAFETY: as the caller promises, and `grow` has made room for them.
        unsafe { ptr::copy_nonoverlapping(from, self.start().add(self.len * size), count * size) };
        self.len += count;
        Ok(())
    }

    /// Lengthens or shortens it to `len`, padding with `item` as [`push`](Self::push) would.
    #[inline(always)]
    pub fn resize(&mut self, len: usize, item: Raw<'_>) -> Outcome {
        self.grow(len)?;
        self.len = self.len.min(len);
        let first = self.len;
        (first..len.min(first + 8)).try_for_each(|_| self.push(item))?;
        if self.len < len {
            self.repeat(first, len);
        }
        Ok(())
    }

    /// Doubles the items from `first` on until there are `len` in all, which is within the capacity.
    fn repeat(&mut self, first: usize, len: usize) {
        assert!(first < self.len && len <= self.capacity);
        while self.len < len {
            let count = (self.len - first).min(len - self.len);
            let size = self.item.size();
            // SAFETY: the items copied lie before `self.len`, and the copies from there up to the capacity.
            unsafe {
                ptr::copy_nonoverlapping(
                    self.start().add(first * size),
                    self.start().add(self.len * size),
                    count * size,
                )
            };
            self.len += count;
        }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if self.capacity > 0 && self.item.size() > 0 {
            // SAFETY: `start` was allocated like this, so the layout is valid.
            unsafe {
                let size = self.capacity * self.item.size();
                alloc::dealloc(self.start(), Layout::from_size_align_unchecked(size, self.item.align()));
            }
        }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.item);
        crate::error::or_panic(copy.reserve(self.len).and_then(|()| copy.extend_from(self)));
        copy
    }
}
