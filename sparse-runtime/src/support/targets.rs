//! A sparse target whose pattern changes.
//!
//! The new entries are built apart, since any kernel can fail and the target must then be as it was. Once they are whole
//! they are copied into the target's own buffers, where those are large enough. If the pattern turns out to be the same, the
//! target keeps that, with all that is known of it.

use super::builder::UntypedBuilder;
use super::{Builder, Outcome};
use crate::buffer::{Buffer, Item, Raw};
use crate::tensor::{Findings, Layout, Pattern, Storage, Walk};
use crate::{Element, IndexType, Levels, Tensor};
use std::sync::Arc;

/// A tensor, whatever its types.
pub(crate) trait Target: Send + Sync {
    fn layout(&self) -> Layout;

    #[cfg(feature = "llvm")]
    fn pattern(&self) -> &Arc<Pattern>;

    /// How many entries it has.
    #[cfg(feature = "llvm")]
    fn count(&self) -> usize;

    /// They may be written.
    #[cfg(feature = "llvm")]
    fn values(&mut self) -> super::Array<u8>;

    /// Takes the values of a finished storage, if that has its pattern.
    fn take_values_of(&mut self, storage: &mut Storage) -> bool;

    /// Stores a value of its type, if its format [inserts](Layout::inserts).
    fn put(&mut self, at: &[usize], value: Raw<'_>);

    /// An empty storage for its types.
    fn fresh(&self) -> Storage;

    /// # Safety
    /// The tensor is not used again before [`put_storage`](Self::put_storage).
    unsafe fn take_storage(&mut self) -> Storage;

    /// # Safety
    /// As for [`Tensor::from_storage`].
    unsafe fn put_storage(&mut self, storage: Storage);
}

#[cfg(feature = "llvm")]
pub(crate) type AnyTarget = dyn Target + 'static;

impl<T: Element, I: IndexType> Builder<T, I> {
    /// Replaces `target`, in its own buffers if they are large enough.
    ///
    /// # Safety
    /// As for [`finish`](Self::finish), with the shape of `target`. That has its elements, or is a pattern.
    #[inline]
    pub unsafe fn replace<U: Element, L: Levels, J: IndexType>(self, target: &mut Tensor<U, L, J>) -> Outcome {
        // SAFETY: as the caller promises.
        unsafe { self.into_untyped().replace(target) }
    }

    /// Stores its entries in `target`, whose others stay.
    #[inline]
    pub fn insert_into<U: Element, L: Levels>(self, target: &mut Tensor<U, L, I>) -> Outcome {
        self.into_untyped().insert_into(target)
    }
}

impl UntypedBuilder {
    /// # Panics
    /// Unless the target has its shape and its elements, and a format that inserts.
    pub fn insert_into(mut self, target: &mut dyn Target) -> Outcome {
        self.close()?;
        let mut walk = Walk::new(self.layout, &self.storage.levels);
        while let Some(position) = walk.advance() {
            target.put(&walk.at, self.storage.values.at(position));
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Builder::replace`].
    pub unsafe fn replace(mut self, target: &mut dyn Target) -> Outcome {
        self.finish(&target.layout(), target.fresh().index())?;
        if target.fresh().values.item() == Item::of::<()>() {
            self.storage.values = self.storage.values.take().into_units();
        }
        if target.take_values_of(&mut self.storage) {
            return Ok(());
        }
        // SAFETY: the buffers are put back at once, and hold the tensor that the caller vouches for.
        unsafe {
            let mut old = target.take_storage();
            refill(&mut old, self.storage);
            target.put_storage(old);
        }
        Ok(())
    }
}

fn refill(old: &mut Storage, mut new: Storage) {
    for (old, new) in old.buffers().zip(new.buffers()) {
        old.clear();
        if new.len() > old.capacity() || old.extend_from(new).is_err() {
            *old = new.take();
        }
    }
}

/// Takes the arrays of a pattern, unless another tensor shares them.
fn swap_pattern(pattern: &mut Arc<Pattern>, other: &mut Pattern) -> bool {
    Arc::get_mut(pattern).map(|unshared| std::mem::swap(unshared, other)).is_some()
}

impl<T: Element, L: Levels, I: IndexType> Target for Tensor<T, L, I> {
    fn layout(&self) -> Layout {
        Tensor::layout(self)
    }

    #[cfg(feature = "llvm")]
    fn pattern(&self) -> &Arc<Pattern> {
        &self.pattern
    }

    #[cfg(feature = "llvm")]
    fn count(&self) -> usize {
        self.count
    }

    #[cfg(feature = "llvm")]
    fn values(&mut self) -> super::Array<u8> {
        super::Array::new(self.values.as_mut_ptr().cast(), self.values.len())
    }

    fn take_values_of(&mut self, storage: &mut Storage) -> bool {
        let is_same = self.values.len() == storage.values.len() && *self.pattern == storage.levels;
        if is_same {
            self.values.copy_from_slice(&storage.values.take().into_vec());
        }
        is_same
    }

    fn put(&mut self, at: &[usize], value: Raw<'_>) {
        Tensor::put(self, at, if T::IS_PATTERN { T::absent() } else { value.get() });
    }

    fn fresh(&self) -> Storage {
        Storage::of::<T, I>()
    }

    unsafe fn take_storage(&mut self) -> Storage {
        let mut storage = Storage::of::<T, I>();
        storage.values = Buffer::from_vec(std::mem::take(&mut self.values));
        swap_pattern(&mut self.pattern, &mut storage.levels);
        storage.levels[0].findings = Findings::default();
        storage
    }

    unsafe fn put_storage(&mut self, mut storage: Storage) {
        self.count = storage.count(&self.layout());
        self.values = storage.values.take().into_vec();
        if !swap_pattern(&mut self.pattern, &mut storage.levels) {
            self.pattern = storage.into_pattern();
        }
    }
}
