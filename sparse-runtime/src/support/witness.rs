//! Element types that the macro cannot name.

use crate::Element;
use std::marker::PhantomData;

/// Stands for a type, so that generated code can make values of one that only rustc knows, such
/// as the result of an opaque call.
pub struct Witness<T>(PhantomData<T>);

impl<T> Clone for Witness<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Witness<T> {}

impl<T: Element> Witness<T> {
    pub const INFERRED: Self = Self(PhantomData);

    /// Ties the type to that of `value`.
    #[inline(always)]
    pub fn is(self, value: T) -> T {
        value
    }

    #[inline(always)]
    pub fn accumulator(self) -> Witness<T::Accumulator> {
        Witness::INFERRED
    }

    #[inline(always)]
    pub fn zero(self) -> T {
        T::ABSENT
    }

    /// A literal that is a whole number.
    #[inline(always)]
    pub fn whole<const VALUE: i128>(self) -> T {
        const {
            if let Some((lowest, highest)) = T::INTEGERS {
                assert!(lowest <= VALUE && VALUE <= highest, "a kernel's literal is out of range");
            }
        }
        if VALUE < 0 { T::cast_i64(VALUE as i64) } else { T::cast_u64(VALUE as u64) }
    }

    /// A literal that no integer type holds.
    #[inline(always)]
    pub fn fraction(self, value: f64) -> T {
        const { assert!(T::INTEGERS.is_none(), "a kernel's literal is not an integer") }
        T::cast_f64(value)
    }
}
