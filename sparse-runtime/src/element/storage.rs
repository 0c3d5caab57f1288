//! What a tensor needs of an element to hold it.

use crate::OwnElement;
use crate::buffer::Buffered;
use half::{bf16, f16};
use num_complex::Complex;

/// A sealed part of [`Element`](crate::Element).
#[allow(missing_docs)]
pub trait Storable: Buffered {
    /// The name of a built-in type. All bits zero is the zero of each of those.
    const LABEL: &'static str;
    const IS_OWN: bool = false;
    /// Whether it is `()`, so that an entry says only that it is there.
    const IS_PATTERN: bool = false;

    /// What a gap reads as.
    fn absent() -> Self;

    /// Its name, for messages.
    fn label() -> &'static str {
        Self::LABEL
    }
}

macro_rules! storable {
    ($zero:expr => $($t:ty),*) => {$(
        impl Storable for $t {
            const LABEL: &'static str = stringify!($t);

            #[inline(always)]
            fn absent() -> Self {
                $zero
            }
        }
    )*};
}

storable!(false => bool);
storable!(0 => i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
storable!(Self::from_bits(0) => f16, bf16, f32, f64);
storable!(Complex { re: 0.0, im: 0.0 } => Complex<f32>, Complex<f64>);

impl Storable for () {
    const LABEL: &'static str = "()";
    const IS_PATTERN: bool = true;

    #[inline(always)]
    fn absent() {}
}

#[diagnostic::do_not_recommend]
impl<T: OwnElement> Storable for T {
    const LABEL: &'static str = "an element of your own";
    const IS_OWN: bool = true;

    #[inline(always)]
    fn absent() -> Self {
        T::zero()
    }

    fn label() -> &'static str {
        std::any::type_name::<T>()
    }
}
