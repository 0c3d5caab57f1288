//! Gives the elements that are no numbers of ours their arithmetic: `()`, and the user's own.
//!
//! [`Scalar`] has only what every such type can do. A kernel calls the rest on the type itself (`support/operators.rs`).

use super::scalar::{Scalar, operators};
use std::fmt::Debug;

/// Makes a type of your own an [`Element`](crate::Element), in one line: `impl OwnElement for Dual {}`.
///
/// Its zero is what gaps read as, and is taken to be the identity of `+` and to annihilate `*`. Sums are regrouped and
/// reordered. Products are regrouped and distributed, but their factors keep their order. A type that breaks these laws
/// gets results that depend on the plan, and nothing worse.
///
/// ```
/// use sparse_runtime::{num_traits::Zero, prelude::*};
///
/// /// The length of a path: alternatives take the shorter, and steps add up.
/// #[derive(Clone, Copy, Debug, PartialEq)]
/// struct Length(f32);
/// # impl std::ops::Add for Length {
/// #     type Output = Self;
/// #     fn add(self, other: Self) -> Self { Self(self.0.min(other.0)) }
/// # }
/// # impl std::ops::Mul for Length {
/// #     type Output = Self;
/// #     fn mul(self, other: Self) -> Self { Self(self.0 + other.0) }
/// # }
/// # impl Zero for Length {
/// #     fn zero() -> Self { Self(f32::INFINITY) }
/// #     fn is_zero(&self) -> bool { self.0 == f32::INFINITY }
/// # }
/// // After `Add`, `Mul` and `Zero`:
/// impl OwnElement for Length {}
///
/// #[sparse_kernel]
/// fn two_steps(a: &Csr<Length>) -> Csr<Length> {
///     |i, j| sum(|k| a[[i, k]] * a[[k, j]])
/// }
///
/// let a = Csr::from_entries([3, 3], [([0, 1], Length(2.0)), ([1, 2], Length(3.0))])?;
/// assert_eq!(two_steps(&a).get([0, 2]), Some(Length(5.0)));
/// # Ok::<(), Error>(())
/// ```
pub trait OwnElement: Copy + Send + Sync + PartialEq + Debug + num_traits::Zero + 'static {}

macro_rules! unconverted {
    () => {
        type Accumulator = Self;
        type Double = Self;
        operators! {
            op_widen(x: Self) -> Self = x;
            op_narrow(x: Self) -> Self = x;
            op_to_double(x: Self) -> Self = x;
            op_from_double(x: Self) -> Self = x;
            op_difference(_x: Self, _y: Self) -> Self = <Self as super::Storable>::absent();
        }
    };
}

macro_rules! own {
    ($($name:ident($($argument:ident: $t:ty),*);)*) => {$(
        #[inline(always)]
        fn $name($($argument: $t,)* own: impl FnOnce($($t),*) -> Self) -> Self {
            own($($argument),*)
        }
    )*};
}

#[diagnostic::do_not_recommend]
impl<T: OwnElement> Scalar for T {
    unconverted!();
    own! {
        sub_or_own(x: Self, y: Self); mul_or_own(x: Self, y: Self); neg_or_own(x: Self);
        div_or_own(x: Self, y: Self); rem_or_own(x: Self, y: Self);
    }
    operators! {
        op_add(x: Self, y: Self) -> Self = x + y;
        fused_add(_running: Self, _x: Self, _y: Self) -> Self = unreachable!("a kernel multiplies such elements itself");
    }
}

impl Scalar for () {
    /// So that the numbers in a file may be as large as any.
    const IS_DOUBLE: bool = true;
    unconverted!();
    operators! {
        op_add(_x: Self, _y: Self) -> Self = ();
    }
}
