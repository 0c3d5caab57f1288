//! Sparse targets whose pattern changes, which keep their buffers where they can.

use super::builder::Draft;
use super::{Builder, Outcome};
use crate::buffer::Buffer;
use crate::tensor::{Pattern, Storage};
use crate::{Element, IndexType, Levels, Tensor};
use std::marker::PhantomData;
use std::sync::Arc;

impl<T: Element, I: IndexType> Builder<T, I> {
    /// Replaces `target`, in its own buffers if they are large enough.
    ///
    /// # Safety
    /// As for [`finish`](Self::finish), with the shape of `target`.
    #[inline]
    pub unsafe fn replace<L: Levels, J: IndexType>(self, target: &mut Tensor<T, L, J>) -> Outcome {
        let new = self.0.finish(target.layout(), Storage::of::<T, J>())?;
        // SAFETY: the buffers are put back at once, and hold the tensor that the caller vouches for.
        unsafe {
            let mut old = target.take_storage();
            refill(&mut old, new);
            target.put_storage(old);
        }
        Ok(())
    }
}

fn refill(old: &mut Storage, mut new: Storage) {
    for (old, new) in old.buffers().zip(new.buffers()) {
        old.clear();
        if new.len() > old.capacity() || old.extend(new.bytes(), new.len()).is_err() {
            *old = new.take();
        }
    }
}

/// Takes the arrays of a pattern, unless another tensor shares them.
fn swap_pattern(pattern: &mut Arc<Pattern>, other: &mut Pattern) -> bool {
    Arc::get_mut(pattern).map(|own| std::mem::swap(own, other)).is_some()
}

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// # Safety
    /// The tensor is not used again before [`put_storage`](Self::put_storage).
    #[inline]
    unsafe fn take_storage(&mut self) -> Storage {
        let mut storage = Storage::of::<T, I>();
        storage.values = Buffer::from_vec(std::mem::take(&mut self.values));
        swap_pattern(&mut self.pattern, &mut storage.levels);
        storage
    }

    /// # Safety
    /// As for [`from_storage`](Self::from_storage).
    #[inline]
    unsafe fn put_storage(&mut self, mut storage: Storage) {
        self.count = storage.count(&self.layout());
        // SAFETY: as the caller promises.
        self.values = unsafe { storage.values.take().into_vec() };
        if !swap_pattern(&mut self.pattern, &mut storage.levels) {
            self.pattern = storage.into_pattern();
        }
    }
}

/// A builder that has taken the buffers of a target that the kernel does not read. Dropping it
/// gives them back: filled if it was finished, and otherwise as a tensor with no entries.
pub struct Recycled<'a, T: Element, L: Levels, I: IndexType> {
    target: &'a mut Tensor<T, L, I>,
    pub builder: Builder<T, I>,
    finished: bool,
}

impl<'a, T: Element, L: Levels, I: IndexType> Recycled<'a, T, L, I> {
    /// # Safety
    /// `L` has only dense and compressed levels. The result is dropped, not leaked: until then
    /// `target` is not a valid tensor.
    #[inline]
    pub unsafe fn new(target: &'a mut Tensor<T, L, I>) -> Outcome<Self> {
        let mut draft = Draft::new(target.layout(), Storage::of::<T, I>(), &[])?;
        // SAFETY: `drop` puts the buffers back.
        draft.storage = unsafe { target.take_storage() };
        draft.storage.clear();
        Ok(Self { target, builder: Builder(draft, PhantomData), finished: false })
    }

    /// # Safety
    /// As for [`Builder::finish`].
    #[inline]
    pub unsafe fn finish(mut self) -> Outcome {
        self.builder.0.close()?;
        self.finished = true;
        Ok(())
    }
}

impl<T: Element, L: Levels, I: IndexType> Drop for Recycled<'_, T, L, I> {
    fn drop(&mut self) {
        let draft = &mut self.builder.0;
        if !self.finished {
            draft.storage.clear();
            if draft.close().is_err() {
                // Not even the positions of an empty tensor fit, and an invalid one must not escape.
                std::process::abort();
            }
        }
        let fresh = draft.storage.fresh();
        // SAFETY: the storage is closed, and holds a finished result or nothing.
        unsafe { self.target.put_storage(std::mem::replace(&mut draft.storage, fresh)) };
    }
}
