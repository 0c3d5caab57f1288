//! The types that tensors hold. What each can do is in three sealed traits: `storage`, `scalar` for arithmetic, and `files`.

mod complex;
pub mod elementary;
mod exact;
mod extremes;
mod files;
mod floats;
mod integers;
mod own;
mod scalar;
mod storage;

pub use exact::Exact;
pub(crate) use exact::cannot_hold;
pub use files::Filed;
use half::{bf16, f16};
use num_complex::Complex;
pub use own::OwnElement;
pub use scalar::Scalar;
use std::fmt::Debug;
pub use storage::Storable;

/// What a tensor can hold: `bool`, any [`Number`], `()` for a pattern with no values, or an [`OwnElement`]. This trait is sealed.
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, Debug, Default, PartialEq)]
/// struct Own;
/// impl sparse_runtime::Element for Own {}
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element type",
    label = "a tensor cannot hold this",
    note = "for a type of your own, add the line `impl OwnElement for {Self} {{}}`"
)]
pub trait Element: Filed + Debug + PartialEq {}

#[diagnostic::do_not_recommend]
impl<T: OwnElement> Element for T {}

/// An integer, a float or a complex number. This trait is sealed.
///
/// A kernel over `T: Number` may also order, cast or take the `abs` of `T`. Calling such a kernel
/// with a complex type is then a compile error.
pub trait Number: Element + Default + num_traits::Num {}

/// A float: `f16`, `bf16`, `f32` or `f64`. This trait is sealed.
pub trait Real: Number + num_traits::Float {}

macro_rules! implement {
    ($name:ident: $($t:ty),*) => { $(impl $name for $t {})* };
}

implement!(Element: (), bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
implement!(Element: f16, bf16, f32, f64, Complex<f32>, Complex<f64>);
implement!(Number: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
implement!(Number: f16, bf16, f32, f64, Complex<f32>, Complex<f64>);
implement!(Real: f16, bf16, f32, f64);
