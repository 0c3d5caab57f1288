//! A `Vec` of plain items whose type is known only by its size and alignment.
//!
//! Whatever just moves indices and values about works on these. It is then compiled once, with this
//! crate, and not again for each kernel in a user's.

use crate::error::Outcome;
use crate::memory;
use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

/// The first `len` items are initialised, with no padding.
#[repr(C)]
pub(crate) struct Buffer {
    start: NonNull<u8>,
    len: usize,
    capacity: usize,
    item: Layout,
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

/// An element or an index: it has no padding, and is not empty. Other crates cannot name this trait.
pub trait Plain: bytemuck::NoUninit {}

impl Buffer {
    #[inline]
    pub fn new(item: Layout) -> Self {
        let start = NonNull::new(ptr::without_provenance_mut(item.align())).expect("an alignment is not zero");
        Self { start, len: 0, capacity: 0, item }
    }

    #[inline]
    pub fn from_vec<X: Plain>(items: Vec<X>) -> Self {
        let mut items = ManuallyDrop::new(items);
        let start = NonNull::new(items.as_mut_ptr().cast()).expect("a vector is not null");
        Self { start, len: items.len(), capacity: items.capacity(), item: Layout::new::<X>() }
    }

    /// # Safety
    /// The items are values of `X`.
    #[inline]
    pub unsafe fn into_vec<X: Plain>(self) -> Vec<X> {
        debug_assert_eq!(self.item, Layout::new::<X>());
        let buffer = ManuallyDrop::new(self);
        // SAFETY: it was allocated as a vector of `X` would be, and holds `len` of them.
        unsafe { Vec::from_raw_parts(buffer.start().cast(), buffer.len, buffer.capacity) }
    }

    /// # Safety
    /// The items are values of `X`.
    #[inline]
    pub unsafe fn as_slice<X: Plain>(&self) -> &[X] {
        debug_assert_eq!(self.item, Layout::new::<X>());
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.len) }
    }

    /// Leaves an empty buffer for the same items.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.item))
    }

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

    pub fn item(&self) -> Layout {
        self.item
    }

    /// # Safety
    /// That many items have been written, within the capacity.
    #[inline(always)]
    pub unsafe fn set_len(&mut self, len: usize) {
        debug_assert!(len <= self.capacity);
        self.len = len;
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these items are initialised, with no padding.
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

    /// Appends whole items.
    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8], count: usize) -> Outcome {
        assert_eq!(bytes.len(), count * self.item.size());
        self.grow(self.len + count)?;
        // SAFETY: there is room for them, and `bytes` cannot overlap what is mutably borrowed.
        unsafe { copy_bytes(bytes, self.start().add(self.len * self.item.size())) };
        self.len += count;
        Ok(())
    }

    /// Lengthens or shortens it to `len`, padding with `item`.
    #[inline(always)]
    pub fn resize(&mut self, len: usize, item: &[u8]) -> Outcome {
        self.grow(len)?;
        self.len = self.len.min(len);
        let first = self.len;
        (first..len.min(first + 8)).try_for_each(|_| self.extend(item, 1))?;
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

    /// In a buffer of indices.
    #[inline]
    pub fn index(&self, at: usize) -> usize {
        assert!(at < self.len);
        // SAFETY: the item exists, and is as large as the integer that is read.
        unsafe {
            match self.item.size() {
                2 => self.start().cast::<u16>().add(at).read_unaligned().into(),
                4 => self.start().cast::<u32>().add(at).read_unaligned() as usize,
                8 => self.start().cast::<u64>().add(at).read_unaligned().try_into().unwrap_or(usize::MAX),
                _ => unreachable!("no index type has this size"),
            }
        }
    }

    /// Like [`resize`](Self::resize), in a buffer of indices. An index too large for it is cut.
    #[inline]
    pub fn resize_indices(&mut self, len: usize, index: usize) -> Outcome {
        match self.item.size() {
            2 => self.resize(len, &(index as u16).to_ne_bytes()),
            4 => self.resize(len, &(index as u32).to_ne_bytes()),
            _ => self.resize(len, &(index as u64).to_ne_bytes()),
        }
    }

    #[inline(always)]
    pub fn push_index(&mut self, index: usize) -> Outcome {
        match self.item.size() {
            2 => self.extend(&(index as u16).to_ne_bytes(), 1),
            4 => self.extend(&(index as u32).to_ne_bytes(), 1),
            _ => self.extend(&(index as u64).to_ne_bytes(), 1),
        }
    }

    /// The largest index that it can hold.
    pub fn index_limit(&self) -> usize {
        usize::MAX >> usize::BITS.saturating_sub(8 * self.item.size() as u32)
    }
}

/// Spares the commonest sizes a call.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
#[inline(always)]
pub(crate) unsafe fn copy_bytes(from: &[u8], to: *mut u8) {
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
        crate::error::or_panic(copy.reserve(self.len).and_then(|()| copy.extend(self.bytes(), self.len)));
        copy
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

macro_rules! plain {
    ($($t:ty),*) => { $(impl Plain for $t {})* };
}
plain!(bool, i8, i16, i32, i64, u8, u16, u32, u64, usize, half::f16, half::bf16, f32, f64);
plain!(num_complex::Complex<f32>, num_complex::Complex<f64>);
