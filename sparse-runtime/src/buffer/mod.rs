//! A `Vec` of elements or indices whose type is a run-time value, an [`Item`].
//!
//! Code that only moves indices and values about works on these, so it is compiled once, with this crate, and not
//! again for each kernel in a user's.
//!
//! A buffer always holds valid values of its type. Bytes are checked as they are written, which matters only for
//! `bool`, so a typed view needs to compare nothing but the tag. Misuse of a safe method panics.

mod indices;
mod item;
mod shared;
#[cfg(test)]
mod tests;
mod typed;

use crate::error::Outcome;
use crate::memory;
pub(crate) use indices::IndexBuffer;
pub(crate) use item::{Item, Plain, from_bytes};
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

// SAFETY: a buffer owns its items, which are plain numbers.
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

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the first `len` items are initialised, and `Plain` types have no padding.
        unsafe { std::slice::from_raw_parts(self.start(), self.len * self.item.size()) }
    }

    #[inline]
    pub fn bytes_at(&self, at: usize) -> &[u8] {
        &self.bytes()[at * self.item.size()..][..self.item.size()]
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
        let (Some(old), Some(new)) = (self.allocation(self.capacity), self.allocation(capacity)) else { return false };
        // SAFETY: `new` is not empty, and `start` was allocated as `old` unless that is.
        let moved =
            unsafe { if old.size() == 0 { alloc::alloc(new) } else { alloc::realloc(self.start(), old, new.size()) } };
        NonNull::new(moved).map(|start| (self.start, self.capacity) = (start, capacity)).is_some()
    }

    /// Appends one item.
    ///
    /// # Panics
    /// If `bytes` are not a value of the item type.
    #[inline(always)]
    pub fn push_bytes(&mut self, bytes: &[u8]) -> Outcome {
        assert!(self.item.is_value(bytes));
        // SAFETY: they are one valid item, as just checked.
        unsafe { self.extend_unchecked(bytes, 1) }
    }

    /// # Panics
    /// If `bytes` are not a whole number of values of the item type.
    #[cfg(any(test, feature = "vulkan"))]
    pub fn extend_from_bytes(&mut self, bytes: &[u8]) -> Outcome {
        assert!(self.item.are_values(bytes));
        // SAFETY: they are that many valid items, as just checked.
        unsafe { self.extend_unchecked(bytes, bytes.len() / self.item.size()) }
    }

    /// # Panics
    /// If `other` holds another type.
    #[inline]
    pub fn extend_from(&mut self, other: &Self) -> Outcome {
        assert!(self.item == other.item);
        // SAFETY: the items of `other` are valid, and of the same type, as just checked.
        unsafe { self.extend_unchecked(other.bytes(), other.len) }
    }

    /// # Safety
    /// `bytes` are exactly `count` values of the item type.
    #[inline(always)]
    unsafe fn extend_unchecked(&mut self, bytes: &[u8], count: usize) -> Outcome {
        self.grow(self.len + count)?;
        // SAFETY: `grow` has made room for them, and `bytes` cannot overlap what is mutably borrowed.
        unsafe { copy_to(bytes, self.start().add(self.len * self.item.size())) };
        self.len += count;
        Ok(())
    }

    /// Lengthens or shortens it to `len`, padding with `item` as [`push_bytes`](Self::push_bytes) would.
    #[inline(always)]
    pub fn resize(&mut self, len: usize, item: &[u8]) -> Outcome {
        self.grow(len)?;
        self.len = self.len.min(len);
        let first = self.len;
        (first..len.min(first + 8)).try_for_each(|_| self.push_bytes(item))?;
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

/// Copies `from` to the start of `to`, with no call for the commonest sizes of an item.
#[inline(always)]
pub(crate) fn copy_bytes(from: &[u8], to: &mut [u8]) {
    // SAFETY: the slicing checks the length, and a mutable borrow overlaps no other.
    unsafe { copy_to(from, to[..from.len()].as_mut_ptr()) }
}

/// # Safety
/// `from.len()` bytes can be written at `to`, and do not overlap `from`.
#[inline(always)]
pub(crate) unsafe fn copy_to(from: &[u8], to: *mut u8) {
    // SAFETY: as the caller promises.
    unsafe {
        match from.len() {
            4 => ptr::copy_nonoverlapping(from.as_ptr(), to, 4),
            8 => ptr::copy_nonoverlapping(from.as_ptr(), to, 8),
            len => ptr::copy_nonoverlapping(from.as_ptr(), to, len),
        }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if self.capacity > 0 {
            // SAFETY: `start` was allocated like this, so the layout is valid. No item is empty.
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

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}
