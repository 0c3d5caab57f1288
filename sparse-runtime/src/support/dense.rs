//! Results that a kernel writes by position: dense ones, and those that share an operand's pattern. Their slots start
//! uninitialised, and become the result without a copy.

use super::operand::strides;
use super::{Array, Builder, Operand, Outcome};
use crate::buffer::Buffer;
use crate::tensor::{Layout, Storage};
use crate::{Element, IndexType, Levels, Tensor, memory};
use ndarray::{Dim, Dimension, IntoDimension};
use std::sync::Arc;

/// Uninitialised values. Dropping them, after a failure or a panic, reads none.
pub struct Slots<T, const N: usize> {
    shape: [usize; N],
    strides: [usize; N],
    count: usize,
    values: Vec<T>,
    /// The values before the first slot. Only a workspace has any.
    skipped: usize,
    flags: Vec<bool>,
}

impl<T: Element, const N: usize> Slots<T, N> {
    /// A dense block whose dimensions are nested in `order`.
    pub fn dense(shape: [usize; N], order: [usize; N]) -> Outcome<Self> {
        let mut slots = Self::counted(shape, memory::volume(&shape)?)?;
        slots.strides = strides(shape, order.into_iter());
        Ok(slots)
    }

    /// The slots of a format that has blocks and no sparse level, all zero.
    pub fn blocked<L: Levels<Shape = [usize; N]>>(shape: [usize; N]) -> Outcome<Self> {
        Ok(Self::counted(shape, Layout::of::<L>(shape).dense_slots()?)?.zeroed())
    }

    /// One slot for each of an operand's `count` entries.
    pub fn counted(shape: [usize; N], count: usize) -> Outcome<Self> {
        let mut values = Vec::new();
        memory::reserve(&mut values, count)?;
        Ok(Self { shape, strides: [0; N], count, values, skipped: 0, flags: Vec::new() })
    }

    /// Sets every slot to zero, for a pattern with slots that no loop reaches.
    pub fn zeroed(mut self) -> Self {
        self.values.resize(self.count, T::absent());
        self
    }

    /// A row-major workspace in which every slot holds `identity`, with a clear flag if `flagged`.
    ///
    /// It starts on a cache line, so that its rows touch fewer of those. It cannot become a result.
    pub fn workspace(shape: [usize; N], identity: T, flagged: bool) -> Outcome<Self> {
        let count = memory::volume(&shape)?;
        let spare = memory::LINE / size_of::<T>().max(1);
        let values = memory::filled(count + spare, identity)?;
        let skipped = Some(values.as_ptr().align_offset(memory::LINE)).filter(|&it| it <= spare).unwrap_or(0);
        let flags = memory::filled(if flagged { count } else { 0 }, false)?;
        Ok(Self { shape, strides: strides(shape, 0..N), count, values, skipped, flags })
    }

    #[inline]
    pub fn operand(&mut self) -> Operand<T, usize, N> {
        let values = Array::new(self.values.as_mut_ptr().wrapping_add(self.skipped), self.count);
        let mut operand = Operand::strided(self.shape, self.strides, values);
        operand.flags = Array::new(self.flags.as_mut_ptr(), self.flags.len());
        operand
    }

    /// # Safety
    /// Every slot has been written.
    pub unsafe fn into_vec(mut self) -> Vec<T> {
        // SAFETY: `counted` reserved this many, and the caller initialised them.
        unsafe { self.values.set_len(self.count) };
        self.values
    }

    /// # Safety
    /// Every slot has been written.
    pub unsafe fn into_array(self) -> ndarray::Array<T, Dim<[usize; N]>>
    where
        Dim<[usize; N]>: Dimension,
        [usize; N]: IntoDimension<Dim = Dim<[usize; N]>>,
    {
        let shape = self.shape.into_dimension();
        // SAFETY: as the caller promises.
        let values = unsafe { self.into_vec() };
        ndarray::Array::from_shape_vec(shape, values).expect("there is one slot for each element")
    }

    /// # Safety
    /// Every slot has been written, and they came from [`dense`](Self::dense) or [`blocked`](Self::blocked).
    /// `L` has no sparse level, and is the format given there.
    pub unsafe fn into_tensor<L, I>(self) -> Tensor<T, L, I>
    where
        L: Levels<Shape = [usize; N]>,
        I: IndexType,
    {
        let shape = self.shape;
        let mut storage = Storage::of::<T, I>();
        // SAFETY: as the caller promises. Dense levels need no arrays.
        unsafe {
            storage.values = Buffer::from_vec(self.into_vec());
            Tensor::from_storage(shape, storage)
        }
    }

    /// A tensor that shares the pattern of `model` if `written`, and otherwise has no entries.
    ///
    /// # Safety
    /// If `written`, every slot has been, and there is one for each entry of `model`. `L` has the
    /// same kinds of level as `M`, and with this shape the same sizes.
    pub unsafe fn into_pattern_of<L, U, M, I>(self, model: &Tensor<U, M, I>, written: bool) -> Outcome<Tensor<T, L, I>>
    where
        L: Levels<Shape = [usize; N]>,
        M: Levels,
        I: IndexType,
    {
        if !written {
            // SAFETY: nothing has been built.
            return unsafe { Builder::<T, I>::new::<L>(self.shape, T::absent(), 0)?.finish(self.shape) };
        }
        let shape = self.shape;
        // SAFETY: as the caller promises.
        let values = unsafe { self.into_vec() };
        Ok(Tensor { shape, pattern: Arc::clone(&model.pattern), values, count: model.count, index: model.index })
    }
}
