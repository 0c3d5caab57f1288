//! The types that tensors hold.

mod complex;
mod exact;
mod extremes;
mod floats;
mod integers;
mod logarithm;
mod scalar;

pub use exact::Exact;
pub(crate) use exact::cannot_hold;
use half::{bf16, f16};
use num_complex::Complex;
pub use scalar::Scalar;
use std::fmt::Debug;

/// What a tensor can hold: `bool`, or any [`Number`]. This trait is sealed.
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, Debug, Default, PartialEq)]
/// struct Own;
/// impl sparse_runtime::Element for Own {}
/// ```
pub trait Element: Scalar + Debug + Default + PartialEq {}

/// An integer, a float or a complex number. This trait is sealed.
///
/// A kernel over `T: Number` may also order, cast or take the `abs` of `T`. Calling such a kernel
/// with a complex type is then a compile error.
pub trait Number: Element + num_traits::Num {}

/// A float: `f16`, `bf16`, `f32` or `f64`. This trait is sealed.
pub trait Real: Number + num_traits::Float {}

macro_rules! implement {
    ($name:ident: $($t:ty),*) => { $(impl $name for $t {})* };
}

implement!(Element: bool, i8, i16, i32, i64, u8, u16, u32, u64, usize);
implement!(Element: f16, bf16, f32, f64, Complex<f32>, Complex<f64>);
implement!(Number: i8, i16, i32, i64, u8, u16, u32, u64, usize);
implement!(Number: f16, bf16, f32, f64, Complex<f32>, Complex<f64>);
implement!(Real: f16, bf16, f32, f64);
