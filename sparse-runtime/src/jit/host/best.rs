//! A [`Best`] whose element type is known only at run time.

use super::with_type;
use crate::Element;
use crate::buffer::Raw;
use crate::support::{Best, Operand, Outcome};
use sparse_core::expr::Type;

pub(super) trait AnyBest {
    /// Takes a value, and writes the least value that can still be kept.
    ///
    /// # Safety
    /// `floor` has room for an element.
    unsafe fn offer(&mut self, coordinate: usize, value: Raw<'_>, floor: *mut u8) -> Outcome;

    /// # Safety
    /// `answer` has room for the fields of a vector.
    unsafe fn drain_into(&mut self, answer: *mut u8) -> Outcome;
}

/// The element type is a real number.
pub(super) fn new(element: Type, extent: usize, count: usize) -> Box<dyn AnyBest> {
    with_type!(element, T in [I8 i8, I16 i16, I32 i32, I64 i64, Isize isize, U8 u8, U16 u16, U32 u32, U64 u64, Usize usize,
        F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64] => Box::new(Best::<T>::new([extent], count)))
}

impl<T: Element> AnyBest for Best<T> {
    unsafe fn offer(&mut self, coordinate: usize, value: Raw<'_>, floor: *mut u8) -> Outcome {
        self.insert([coordinate], value.get())?;
        // SAFETY: as the caller promises.
        unsafe { floor.cast::<T>().write_unaligned(self.floor()) };
        Ok(())
    }

    unsafe fn drain_into(&mut self, answer: *mut u8) -> Outcome {
        let drained = self.drain()?;
        // SAFETY: as the caller promises. Fields are laid out as an operand is.
        unsafe { answer.cast::<Operand<T, usize, 1>>().write_unaligned(drained) };
        Ok(())
    }
}
