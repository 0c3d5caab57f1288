//! A buffer of positions or coordinates, which are read and written as `usize` whatever their width.

use super::{Buffer, Item, Raw};
use crate::IndexType;
use crate::error::Outcome;
use std::ops::{Deref, DerefMut};

/// It lends out its [`Buffer`] for whatever does not depend on the items being indices. No unsafe code relies on
/// that buffer staying one of indices.
#[derive(Clone)]
#[repr(transparent)]
pub(crate) struct IndexBuffer(Buffer);

impl IndexBuffer {
    #[inline]
    pub fn new(index: Item) -> Self {
        debug_assert!(index.is_index());
        Self(Buffer::new(index))
    }

    #[inline]
    pub fn from_vec<I: IndexType>(indices: Vec<I>) -> Self {
        Self(Buffer::from_vec(indices))
    }

    #[inline]
    pub fn into_vec<I: IndexType>(self) -> Vec<I> {
        self.0.into_vec()
    }

    /// Leaves an empty buffer for the same type.
    pub fn take(&mut self) -> Self {
        Self(self.0.take())
    }

    #[inline]
    pub fn index(&self, at: usize) -> usize {
        assert!(at < self.len);
        // SAFETY: the item exists, as just checked, has no padding, and is as large as the integer that is read.
        unsafe {
            match self.item.size() {
                2 => self.start().cast::<u16>().add(at).read_unaligned().into(),
                4 => self.start().cast::<u32>().add(at).read_unaligned() as usize,
                8 => self.start().cast::<u64>().add(at).read_unaligned().try_into().unwrap_or(usize::MAX),
                _ => unreachable!("no index type has this size"),
            }
        }
    }

    /// Lengthens or shortens it to `len`, padding with `index`. An index above the limit is truncated.
    #[inline]
    pub fn resize_indices(&mut self, len: usize, index: usize) -> Outcome {
        match self.item.size() {
            2 => self.0.resize(len, Raw::from_bytes(self.0.item, &(index as u16).to_ne_bytes())),
            4 => self.0.resize(len, Raw::from_bytes(self.0.item, &(index as u32).to_ne_bytes())),
            _ => self.0.resize(len, Raw::from_bytes(self.0.item, &(index as u64).to_ne_bytes())),
        }
    }

    /// An index above the limit is truncated.
    #[inline(always)]
    pub fn push_index(&mut self, index: usize) -> Outcome {
        match self.item.size() {
            2 => self.0.push(Raw::from_bytes(self.0.item, &(index as u16).to_ne_bytes())),
            4 => self.0.push(Raw::from_bytes(self.0.item, &(index as u32).to_ne_bytes())),
            _ => self.0.push(Raw::from_bytes(self.0.item, &(index as u64).to_ne_bytes())),
        }
    }

    /// The largest index that it can hold.
    pub fn index_limit(&self) -> usize {
        usize::MAX >> usize::BITS.saturating_sub(8 * self.item.size() as u32)
    }
}

impl PartialEq for IndexBuffer {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Deref for IndexBuffer {
    type Target = Buffer;

    #[inline(always)]
    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl DerefMut for IndexBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Buffer {
        &mut self.0
    }
}
