//! Lets generated code make literals and integers of types that only rustc knows, such as that of an opaque call.

use crate::Element;
use std::marker::PhantomData;

/// Stands for a type, so that generated code can make values of one that only rustc knows, such
/// as the result of an opaque call.
pub struct Witness<T>(pub(super) PhantomData<T>);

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

    /// If rustc has found fault with the witness, it then finds no more with `value`.
    #[inline(always)]
    pub fn touch<X>(self, value: X) -> X {
        value
    }

    #[inline(always)]
    pub fn is_built_in(self) -> bool {
        !T::IS_OWN
    }

    /// Stops the build if it is the user's own.
    #[inline(always)]
    pub fn of_built_in(self) -> Self {
        const { assert!(!T::IS_OWN, "an element of your own can be neither distributed nor used with `llvm`") }
        self
    }

    /// Stops the build unless it is a real float.
    #[inline(always)]
    pub fn of_float(self) -> Self {
        const {
            assert!(
                T::INTEGERS.is_none() && !T::IS_COMPLEX && !T::IS_OWN && !T::IS_PATTERN,
                "a gradient passes only through real floats"
            )
        }
        self
    }

    /// Whether its values can be moved about as the lanes of a vector.
    #[inline(always)]
    pub fn fits_lanes(self) -> bool {
        !T::IS_OWN && !T::IS_PATTERN
    }

    #[inline(always)]
    pub fn accumulator(self) -> Witness<T::Accumulator> {
        Witness::INFERRED
    }

    #[inline(always)]
    pub fn double(self) -> Witness<T::Double> {
        Witness::INFERRED
    }

    #[inline(always)]
    pub fn zero(self) -> T {
        T::absent()
    }

    /// A literal that is a whole number.
    #[inline(always)]
    pub fn whole<const VALUE: i128>(self) -> T {
        const {
            if let Some((lowest, highest)) = T::INTEGERS {
                assert!(lowest <= VALUE && VALUE <= highest, "a kernel's literal is out of range");
            }
        }
        T::cast_i128(VALUE)
    }

    /// A literal that no integer type holds.
    #[inline(always)]
    pub fn fraction(self, value: f64) -> T {
        const { assert!(T::INTEGERS.is_none(), "a kernel's literal is not an integer") }
        T::cast_f64(value)
    }
}

/// An integer that can be added to a subscript.
#[diagnostic::on_unimplemented(message = "a subscript cannot hold a `{Self}`", label = "this must be an integer")]
pub trait Shift {
    fn exact(self) -> i128;
}

macro_rules! shifts {
    ($($t:ty)*) => {$(
        impl Shift for $t {
            #[inline]
            fn exact(self) -> i128 {
                self as i128
            }
        }
    )*};
}

shifts!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);
