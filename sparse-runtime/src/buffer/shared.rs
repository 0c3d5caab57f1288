//! A buffer that several threads fill at once, each with pieces that no other writes, in any order.

use super::Buffer;
use crate::IndexType;
use crate::error::Outcome;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// Copying a piece takes the read lock, and growing takes the write lock. The pieces lie in spare capacity until
/// [`finish`](Self::finish).
pub(crate) struct SharedBuffer(RwLock<Buffer>);

impl SharedBuffer {
    pub fn new(buffer: Buffer) -> Self {
        Self(RwLock::new(buffer))
    }

    fn read(&self) -> RwLockReadGuard<'_, Buffer> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Buffer> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reserve(&self, capacity: usize) -> Outcome {
        self.write().reserve(capacity)
    }

    /// Copies the first `count` items of `piece` to `at`, adding `shift` to each. Only indices can be shifted.
    ///
    /// # Safety
    /// No call on another thread writes to any of `at..at + count`.
    pub unsafe fn place(&self, at: usize, piece: &Buffer, count: usize, shift: usize) -> Outcome {
        let end = at.saturating_add(count);
        if self.read().capacity < end {
            self.write().grow(end)?;
        }
        let whole = self.read();
        assert!(piece.item == whole.item && count <= piece.len && (shift == 0 || piece.item.is_index()));
        let size = piece.item.size();
        // SAFETY: `piece` has `count` items of the same type, as just checked. The range is within the capacity,
        // the read lock keeps it in place, and the caller makes it this thread's alone.
        unsafe {
            let from = piece.start();
            let to = whole.start().add(at * size);
            match (shift, size) {
                (0, _) => to.copy_from_nonoverlapping(from, count * size),
                (_, 2) => copy_shifted::<u16>(from, to, count, shift),
                (_, 4) => copy_shifted::<u32>(from, to, count, shift),
                _ => copy_shifted::<u64>(from, to, count, shift),
            }
        }
        Ok(())
    }

    /// # Safety
    /// The pieces that were placed cover `0..len`.
    pub unsafe fn finish(self, len: usize) -> Buffer {
        let mut buffer = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: `place` wrote each of these items within the capacity, and growing keeps items past the length.
        unsafe { buffer.set_len(len) };
        buffer
    }
}

/// # Safety
/// `count` items as large as `I` can be read at `from` and written at `to`.
unsafe fn copy_shifted<I: IndexType>(from: *const u8, to: *mut u8, count: usize, shift: usize) {
    for k in 0..count {
        // SAFETY: `k` is below `count`, and any bits are an index.
        unsafe {
            let index = from.cast::<I>().add(k).read_unaligned().widen_index();
            to.cast::<I>().add(k).write_unaligned(I::narrow_index(index + shift));
        }
    }
}
