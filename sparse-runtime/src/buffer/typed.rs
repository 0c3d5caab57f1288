//! Access to a buffer's items as their own type. Each way in compares the buffer's tag once, in constant time.

use super::{Buffer, Buffered, Item};
use crate::error::Outcome;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;
use std::slice;

/// Out of line, so that a check adds little to the code of each kernel.
#[cold]
#[inline(never)]
fn wrong_type(held: Item) -> ! {
    panic!("a buffer of {held:?} was used as another type")
}

/// Those that take a type panic unless the buffer holds it.
impl Buffer {
    #[inline(always)]
    fn assert_holds<X: Buffered>(&self) {
        if self.item != Item::of::<X>() {
            wrong_type(self.item);
        }
    }

    #[inline]
    pub fn from_vec<X: Buffered>(items: Vec<X>) -> Self {
        let mut items = ManuallyDrop::new(items);
        let start = NonNull::new(items.as_mut_ptr().cast()).expect("a vector is not null");
        Self { start, len: items.len(), capacity: items.capacity(), item: Item::of::<X>() }
    }

    #[inline]
    pub fn into_vec<X: Buffered>(self) -> Vec<X> {
        self.assert_holds::<X>();
        let buffer = ManuallyDrop::new(self);
        // SAFETY: the items are `X`, as just checked, and a buffer is allocated as a vector of its items would be.
        unsafe { Vec::from_raw_parts(buffer.start().cast(), buffer.len, buffer.capacity) }
    }

    #[inline]
    pub fn view<X: Buffered>(&self) -> &[X] {
        self.assert_holds::<X>();
        // SAFETY: the items are `X`, as just checked, and a buffer's first `len` items are valid.
        unsafe { slice::from_raw_parts(self.start().cast(), self.len) }
    }

    #[inline]
    pub fn view_mut<X: Buffered>(&mut self) -> &mut [X] {
        self.assert_holds::<X>();
        // SAFETY: as for `view`, and the buffer is mutably borrowed.
        unsafe { slice::from_raw_parts_mut(self.start().cast(), self.len) }
    }

    #[inline(always)]
    pub fn typed<X: Buffered>(&mut self) -> Typed<'_, X> {
        self.assert_holds::<X>();
        Typed { buffer: self, item: PhantomData }
    }

    /// Like [`typed`](Self::typed), for the loops of a kernel. Only debug builds check.
    ///
    /// # Safety
    /// The buffer holds `X`.
    #[inline(always)]
    pub unsafe fn typed_unchecked<X: Buffered>(&mut self) -> Typed<'_, X> {
        debug_assert!(self.item == Item::of::<X>());
        Typed { buffer: self, item: PhantomData }
    }
}

/// Appends to a buffer that is known to hold `X`.
pub(crate) struct Typed<'a, X> {
    buffer: &'a mut Buffer,
    item: PhantomData<&'a mut X>,
}

impl<X: Buffered> Typed<'_, X> {
    /// The room after the items.
    #[inline(always)]
    pub fn spare_capacity_mut(&mut self) -> &mut [MaybeUninit<X>] {
        let Buffer { start, len, capacity, .. } = *self.buffer;
        // SAFETY: the buffer holds `X`, is mutably borrowed, and has allocated `capacity` items, at least `len`.
        unsafe { slice::from_raw_parts_mut(start.as_ptr().cast::<MaybeUninit<X>>().add(len), capacity - len) }
    }

    #[inline(always)]
    pub fn push(&mut self, item: X) -> Outcome {
        let len = self.buffer.len;
        self.buffer.grow(len + 1)?;
        // SAFETY: the buffer holds `X`, and `grow` has made room for one more.
        unsafe { self.buffer.start().cast::<X>().add(len).write(item) };
        self.buffer.len = len + 1;
        Ok(())
    }

    /// Appends `item` unless the buffer is full, and says whether it did.
    #[inline(always)]
    pub fn push_within_capacity(&mut self, item: X) -> bool {
        let len = self.buffer.len;
        let Some(slot) = self.spare_capacity_mut().first_mut() else { return false };
        slot.write(item);
        self.buffer.len = len + 1;
        true
    }

    /// Appends copies of `item` until the last one is at `last`, and says whether it did. It always writes `RUN`
    /// copies, so that their number is not a branch, and declines unless 1 to `RUN` are needed and `RUN` fit.
    #[inline(always)]
    pub fn pad_through<const RUN: usize>(&mut self, last: usize, item: X) -> bool {
        if last.wrapping_sub(self.buffer.len) >= RUN {
            return false;
        }
        let Some(run) = self.spare_capacity_mut().first_chunk_mut() else { return false };
        *run = [MaybeUninit::new(item); RUN];
        self.buffer.len = last + 1;
        true
    }
}
