//! Sparse results, built by appending entries in storage order.

use super::{Outcome, Split};
use crate::error::too_large;
use crate::tensor::{Kind, Layout, Storage};
use crate::{Element, IndexType, Levels, Tensor, memory};
use std::sync::Arc;

/// Slots past a reservation that a [`Writer`] may overwrite with whole vectors.
pub(super) const SPARE: usize = 16;

pub struct Builder<T, I> {
    pub(super) layout: Layout,
    pub(super) storage: Storage<T, I>,
    /// What dense slots hold unless they are set.
    pub(super) fill: T,
    /// The coordinate of a dense first level that has position 0.
    pub(super) origin: usize,
}

/// Appends to the last level without checks. It lives in registers.
pub struct Writer<T, I> {
    pub(super) coordinates: *mut I,
    pub(super) values: *mut T,
    pub(super) len: usize,
    /// Where the reservation ends, for debug builds to check.
    pub(super) end: usize,
}

impl<T: Element, I: IndexType> Writer<T, I> {
    /// Writes an entry whether or not it is to be kept, so that keeping it is not a branch.
    ///
    /// # Safety
    /// The builder has not been used since it gave this writer, and no more entries are kept than
    /// were reserved.
    #[inline(always)]
    pub unsafe fn push(&mut self, coordinate: usize, value: T, keep: bool) {
        debug_assert!(self.len + usize::from(keep) <= self.end);
        // SAFETY: `reserve` left room for every entry kept, and `SPARE` more.
        unsafe {
            self.coordinates.add(self.len).write(I::narrow_index(coordinate));
            self.values.add(self.len).write(value);
        }
        self.len += usize::from(keep);
    }
}

impl<T: Element, I: IndexType> Builder<T, I> {
    pub fn new<L: Levels>(shape: L::Shape, fill: T) -> Outcome<Self> {
        let layout = Layout::new::<L, I>(shape)?;
        Ok(Self { layout, storage: Storage::new(), fill, origin: 0 })
    }

    /// Makes room for the positions that are certain, and for `entries` if memory allows.
    pub fn expect(&mut self, entries: usize) -> Outcome {
        let dense = self.layout.levels.iter().take_while(|level| level.kind == Kind::Dense).count();
        let segments = memory::volume(&self.layout.sizes[..dense])?;
        memory::reserve(&mut self.storage.levels[dense].positions, segments + 1)?;
        self.expect_more(entries);
        Ok(())
    }

    /// This is only an estimate, so having no room for it is no failure.
    pub(super) fn expect_more(&mut self, entries: usize) {
        let last = self.layout.levels.len() - 1;
        if self.layout.levels[last].kind == Kind::Compressed && entries > 0 {
            let _ = self.make_room(last, entries.min(I::LIMIT));
        }
    }

    pub fn split(&self) -> Split {
        if self.storage.values.capacity() == 0 { Split::Paced } else { Split::Freely }
    }

    #[inline(always)]
    pub fn origin(&self) -> usize {
        self.origin
    }

    /// How many coordinates a level has, which is the position of its next one.
    #[inline(always)]
    pub fn count(&self, level: usize) -> usize {
        self.storage.levels[level].coordinates.len()
    }

    /// How many values there are so far.
    #[inline(always)]
    pub fn stored(&self) -> usize {
        self.storage.values.len()
    }

    /// Starts the segment of `level` that lies beneath `parent`.
    #[inline(always)]
    pub fn open(&mut self, level: usize, parent: usize) -> Outcome {
        // Every chunk opens the first level's one segment.
        if level == 0 && !self.storage.levels[0].positions.is_empty() {
            return Ok(());
        }
        self.storage.levels[level].open(parent)
    }

    /// Keeps a coordinate of a level other than the last, once something is stored beneath it.
    #[inline]
    pub fn keep(&mut self, level: usize, coordinate: usize) -> Outcome {
        memory::push(&mut self.storage.levels[level].coordinates, I::narrow_index(coordinate))
    }

    /// Sets a slot of a dense last level. Slots are set in increasing order.
    #[inline]
    pub fn set(&mut self, position: usize, value: T) -> Outcome {
        memory::resize(&mut self.storage.values, position, self.fill)?;
        memory::push(&mut self.storage.values, value)
    }

    /// Room for `count` more entries in the last level, which is `level`.
    #[inline(always)]
    pub fn reserve(&mut self, level: usize, count: usize) -> Outcome<Writer<T, I>> {
        let len = self.storage.values.len();
        let coordinates = &self.storage.levels[level].coordinates;
        let room = coordinates.capacity().min(self.storage.values.capacity()) - len;
        if count.saturating_add(SPARE) > room {
            self.make_room(level, count)?;
        }
        let coordinates = self.storage.levels[level].coordinates.as_mut_ptr();
        Ok(Writer { coordinates, values: self.storage.values.as_mut_ptr(), len, end: len + count })
    }

    #[cold]
    fn make_room(&mut self, level: usize, count: usize) -> Outcome {
        let len = self.storage.values.len();
        Storage::<T, I>::check_count(len)?;
        let needed = len.saturating_add(count).saturating_add(SPARE);
        // Growing may hold the old buffers and the new at once.
        if !memory::fits(needed.saturating_add(len).saturating_mul(size_of::<T>() + size_of::<I>())) {
            return Err(too_large(format_args!("there is not enough memory for {needed} entries")));
        }
        memory::grow(&mut self.storage.levels[level].coordinates, needed)?;
        memory::grow(&mut self.storage.values, needed)
    }

    /// # Safety
    /// `writer` came from the latest call on this builder, which was `reserve(level, ..)`.
    #[inline(always)]
    pub unsafe fn commit(&mut self, level: usize, writer: Writer<T, I>) {
        // SAFETY: the writer initialised both arrays up to its length, within their capacity.
        unsafe {
            self.storage.levels[level].coordinates.set_len(writer.len);
            self.storage.values.set_len(writer.len);
        }
    }

    /// # Safety
    /// `L` and `shape` are those given to [`new`](Self::new). Segments were opened in order, and
    /// each one's coordinates increase strictly and are within the shape.
    pub unsafe fn finish<L: Levels>(mut self, shape: L::Shape) -> Outcome<Tensor<T, L, I>> {
        self.storage.close(&self.layout, self.fill)?;
        self.storage.shrink_to_fit();
        Ok(Tensor::from_storage(shape, self.storage))
    }

    /// Replaces `target`, in its own buffers if they are large enough.
    ///
    /// # Safety
    /// As for [`finish`](Self::finish), with the shape of `target`.
    pub unsafe fn replace<L: Levels>(self, target: &mut Tensor<T, L, I>) -> Outcome {
        fn refill<X: Copy>(old: &mut Vec<X>, new: Vec<X>) {
            if new.len() <= old.capacity() {
                old.clear();
                old.extend_from_slice(&new);
            } else {
                *old = new;
            }
        }
        // SAFETY: as the caller promises.
        let new = unsafe { self.finish::<L>(target.shape) }?;
        refill(&mut target.values, new.values);
        match Arc::get_mut(&mut target.pattern) {
            Some(levels) => {
                for (old, new) in levels.iter_mut().zip(Arc::unwrap_or_clone(new.pattern)) {
                    refill(&mut old.positions, new.positions);
                    refill(&mut old.coordinates, new.coordinates);
                }
            }
            None => target.pattern = new.pattern,
        }
        Ok(())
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
    /// The result is dropped, not leaked: until then `target` is not a valid tensor.
    pub unsafe fn new(target: &'a mut Tensor<T, L, I>) -> Outcome<Self> {
        let layout = Layout::new::<L, I>(target.shape)?;
        let levels = match Arc::get_mut(&mut target.pattern) {
            Some(levels) => std::mem::take(levels),
            None => Storage::<T, I>::new().levels,
        };
        let mut storage = Storage { levels, values: std::mem::take(&mut target.values) };
        storage.clear();
        let builder = Builder { layout, storage, fill: T::ABSENT, origin: 0 };
        Ok(Self { target, builder, finished: false })
    }

    /// # Safety
    /// As for [`Builder::finish`].
    pub unsafe fn finish(mut self) -> Outcome {
        self.builder.storage.close(&self.builder.layout, T::ABSENT)?;
        self.finished = true;
        Ok(())
    }
}

impl<T: Element, L: Levels, I: IndexType> Drop for Recycled<'_, T, L, I> {
    fn drop(&mut self) {
        let storage = &mut self.builder.storage;
        if !self.finished {
            storage.clear();
            if storage.close(&self.builder.layout, T::ABSENT).is_err() {
                // Not even the positions of an empty tensor fit, and an invalid one must not escape.
                std::process::abort();
            }
        }
        self.target.values = std::mem::take(&mut storage.values);
        let levels = std::mem::take(&mut storage.levels);
        match Arc::get_mut(&mut self.target.pattern) {
            Some(pattern) => *pattern = levels,
            None => self.target.pattern = Arc::new(levels),
        }
    }
}
