//! The operators of the kernel language, as functions that generated code calls by name.
//!
//! Every function is total: integers wrap, shifts mask, and a zero divisor gives zero, since the
//! kernel tests for it first. None takes `self`, so none competes with a user's methods.

use super::elementary::{Elementary, Routines};

/// Stops the build of any kernel that calls this. The condition names `Self`, or the optimiser would
/// evaluate it for the default itself.
macro_rules! missing {
    ($message:expr) => {{
        const { assert!(size_of::<Self>() == usize::MAX, $message) };
        unreachable!()
    }};
}

/// Declares operators that only some types have. The macro checks the types that it can see; for a
/// generic type, this default turns a missing operator into an error when the kernel is built.
macro_rules! partial {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $name($(_: $argument),*) -> $result {
            missing!(concat!("this element type has no `", stringify!($name), "`"))
        }
    )*};
}

macro_rules! casts {
    ($($name:ident $from:ty),*) => {$(
        fn $name(_: $from) -> Self {
            missing!("nothing can be cast to this element type, and of its literals it has only 0, and 1 with `num_traits::One`")
        }
    )*};
}

/// Declares operators for generic code. For a type of the user's, only the kernel can name the operator, so it passes that too.
macro_rules! or_own {
    ($($name:ident $operator:ident($($argument:ident: $t:ty),*);)*) => {$(
        #[inline(always)]
        fn $name($($argument: $t,)* _own: impl FnOnce($($t),*) -> Self) -> Self {
            Self::$operator($($argument),*)
        }
    )*};
}

/// Writes `#[inline(always)]` operators, one to a line.
macro_rules! operators {
    ($($name:ident($($argument:ident: $t:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($argument: $t),*) -> $result {
            $body
        }
    )*};
}
pub(super) use operators;

/// Like [`operators`], for those of one operand that are also found by their names.
macro_rules! functions {
    ($($name:ident($x:ident) = $body:expr;)*) => {
        $crate::element::scalar::operators! { $($name($x: Self) -> Self = $body;)* }

        fn function_named(name: &str) -> Option<fn(Self) -> Self> {
            $(if stringify!($name).strip_prefix("op_") == Some(name) {
                return Some(Self::$name);
            })*
            None
        }
    };
}
pub(super) use functions;

/// The operators that follow from `PartialOrd`.
macro_rules! ordering {
    () => {
        $crate::element::scalar::operators! {
            op_olt(x: Self, y: Self) -> bool = PartialOrd::lt(&x, &y);
            op_ole(x: Self, y: Self) -> bool = x <= y;
        }
    };
}
pub(super) use ordering;

/// A sealed part of [`Element`](crate::Element).
#[allow(missing_docs)]
pub trait Scalar: super::Storable {
    /// The type in which reductions accumulate.
    type Accumulator: crate::Element;
    /// The same kind of number in double precision, in which long sums are scattered.
    type Double: crate::Element;
    /// The whole numbers that a literal of this type may be, as far as an `i128` holds them. `None` for floats and complex numbers.
    const INTEGERS: Option<(i128, i128)> = None;
    const IS_BOOL: bool = false;
    const IS_COMPLEX: bool = false;
    /// Whether it is `f64`, or two of them.
    const IS_DOUBLE: bool = false;

    /// A wrapping sum, or `|` for `bool`.
    fn op_add(x: Self, y: Self) -> Self;
    fn op_widen(x: Self) -> Self::Accumulator;
    fn op_narrow(x: Self::Accumulator) -> Self;
    fn op_to_double(x: Self) -> Self::Double;
    fn op_from_double(x: Self::Double) -> Self;

    /// The zero whose addition changes nothing, not even the sign of another zero.
    #[inline(always)]
    fn adds_nothing() -> Self {
        Self::absent()
    }

    /// `x - y`, where that finds what a sum has lost to rounding. It is zero for a type that is no number.
    #[inline(always)]
    fn op_difference(x: Self, y: Self) -> Self {
        Self::op_sub(x, y)
    }

    casts!(cast_i64 i64, cast_u64 u64, cast_i128 i128, cast_u128 u128, cast_f64 f64);
    #[inline(always)]
    fn cast_f32(x: f32) -> Self {
        Self::cast_f64(f64::from(x))
    }
    fn op_cast<To: Scalar>(_: Self) -> To {
        missing!("only a real number or a `bool` can be cast")
    }

    /// `running + x * y`, rounded once if the type has an instruction for that.
    #[inline(always)]
    fn fused_add(running: Self, x: Self, y: Self) -> Self {
        Self::op_add(running, Self::op_mul(x, y))
    }

    /// A faster way to such as `op_exp`, if the type has one.
    #[inline(always)]
    fn elementary(_function: Elementary) -> Option<Routines<Self>> {
        None
    }

    /// A function such as `exp`, for the LLVM back end to call where it has no instruction.
    fn function_named(_name: &str) -> Option<fn(Self) -> Self> {
        None
    }

    or_own! {
        sub_or_own op_sub(x: Self, y: Self); mul_or_own op_mul(x: Self, y: Self); neg_or_own op_neg(x: Self);
        div_or_own op_div(x: Self, y: Self); rem_or_own op_rem(x: Self, y: Self);
    }

    partial! {
        op_sub(Self, Self) -> Self; op_mul(Self, Self) -> Self; op_neg(Self) -> Self;
        op_div(Self, Self) -> Self; op_rem(Self, Self) -> Self;
        op_and(Self, Self) -> Self; op_or(Self, Self) -> Self; op_xor(Self, Self) -> Self;
        op_not(Self) -> Self; op_shl(Self, u32) -> Self; op_shr(Self, u32) -> Self;
        op_olt(Self, Self) -> bool; op_ole(Self, Self) -> bool;
        op_abs(Self) -> Self; op_signum(Self) -> Self;
        op_min(Self, Self) -> Self; op_max(Self, Self) -> Self;
        op_ceil(Self) -> Self; op_floor(Self) -> Self; op_round(Self) -> Self; op_trunc(Self) -> Self;
        op_sqrt(Self) -> Self; op_exp(Self) -> Self; op_exp_m1(Self) -> Self;
        op_ln(Self) -> Self; op_ln_1p(Self) -> Self;
        op_sin(Self) -> Self; op_cos(Self) -> Self; op_tan(Self) -> Self; op_tanh(Self) -> Self;
        op_powi(Self, i32) -> Self; op_powf(Self, Self) -> Self;
        op_is_finite(Self) -> bool; op_conj(Self) -> Self;
    }

    fn op_lowest() -> Self {
        missing!(
            "`max`, `min` and `top` need an ordered number; `reduce` can find the extreme of an element of your own"
        )
    }
    fn op_highest() -> Self {
        Self::op_lowest()
    }
    fn op_to_bits<To: Scalar>(_: Self) -> To {
        missing!("only floats have `to_bits`")
    }
    fn op_re<To: Scalar>(_: Self) -> To {
        missing!("only complex numbers have `re`")
    }
    fn op_im<To: Scalar>(_: Self) -> To {
        missing!("only complex numbers have `im`")
    }
    fn op_norm<To: Scalar>(_: Self) -> To {
        missing!("only complex numbers have `norm`")
    }

    operators! {
        op_oeq(x: Self, y: Self) -> bool = x == y;
        op_une(x: Self, y: Self) -> bool = x != y;
        op_ogt(x: Self, y: Self) -> bool = Self::op_olt(y, x);
        op_oge(x: Self, y: Self) -> bool = Self::op_ole(y, x);
        op_one(x: Self, y: Self) -> bool = Self::op_olt(x, y) | Self::op_olt(y, x);
        op_ueq(x: Self, y: Self) -> bool = !Self::op_one(x, y);
        op_ult(x: Self, y: Self) -> bool = !Self::op_oge(x, y);
        op_ule(x: Self, y: Self) -> bool = !Self::op_ogt(x, y);
        op_ugt(x: Self, y: Self) -> bool = !Self::op_ole(x, y);
        op_uge(x: Self, y: Self) -> bool = !Self::op_olt(x, y);
        op_uno(x: Self, y: Self) -> bool = Self::op_is_nan(x) | Self::op_is_nan(y);
        op_ord(x: Self, y: Self) -> bool = !Self::op_uno(x, y);
        op_is_nan(x: Self) -> bool = Self::op_une(x, x);
        op_is_zero_divisor(x: Self) -> bool = Self::INTEGERS.is_some() && x == Self::absent();
        op_is_false(x: Self) -> bool = Self::IS_BOOL && x == Self::absent();
    }
}
