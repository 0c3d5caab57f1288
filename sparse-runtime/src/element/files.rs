//! How an element's values come from files and go to them, and how the duplicates of an entry add up.

use super::{Exact, Scalar};
use crate::OwnElement;
use half::{bf16, f16};
use num_complex::Complex;

/// A sealed part of [`Element`](crate::Element).
#[allow(missing_docs)]
pub trait Filed: Scalar {
    /// The value with these parts, if the type holds it: exactly for integers and `bool`, and without overflow for floats.
    fn from_file(re: f64, im: f64) -> Option<Self>;
    /// This whole number, if the type holds it exactly.
    fn from_file_integer(x: i128) -> Option<Self>;
    fn to_file(x: Self) -> Exact;

    /// The same for one that no `i128` holds.
    #[inline(always)]
    fn from_file_large(_: u128) -> Option<Self> {
        None
    }

    /// [`Self::to_file`] for code that also serves the types which no file holds.
    #[inline(always)]
    fn exact(x: Self) -> Option<Exact> {
        Some(Self::to_file(x))
    }

    /// Calls `then` for a float or a complex number. For a type that is no number, that is not even compiled.
    fn if_inexact<X, R>(input: X, then: impl FnOnce(X) -> R, otherwise: impl FnOnce(X) -> R) -> R {
        if Self::INTEGERS.is_none() { then(input) } else { otherwise(input) }
    }

    /// The sum of duplicates, or `None` if an integer type cannot hold it.
    fn total(first: Self, others: impl Iterator<Item = Self>) -> Option<Self> {
        Some(others.fold(first, Self::op_add))
    }
}

macro_rules! integers {
    ($($t:ident)*) => {$(
        impl Filed for $t {
            #[inline(always)]
            fn from_file(re: f64, im: f64) -> Option<Self> {
                from_whole_float(re, im)
            }

            #[inline(always)]
            fn from_file_integer(x: i128) -> Option<Self> {
                x.try_into().ok()
            }

            #[inline(always)]
            fn from_file_large(x: u128) -> Option<Self> {
                x.try_into().ok()
            }

            #[inline(always)]
            #[allow(irrefutable_let_patterns, clippy::unnecessary_fallible_conversions)]
            fn to_file(x: Self) -> Exact {
                i128::try_from(x).map_or(Exact::Large(x as u128), Exact::Integer)
            }

            /// Only the total has to fit, whatever the order of its terms, so the sum may wrap and come back.
            #[allow(unused_comparisons)]
            fn total(first: Self, others: impl Iterator<Item = Self>) -> Option<Self> {
                let (sum, wraps) = others.fold((first, 0_i64), |(sum, wraps), term| match sum.overflowing_add(term) {
                    (sum, true) => (sum, wraps + if term < 0 { -1 } else { 1 }),
                    (sum, false) => (sum, wraps),
                });
                (wraps == 0).then_some(sum)
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

#[inline(always)]
fn from_whole_float<T: Filed>(re: f64, im: f64) -> Option<T> {
    match re {
        _ if im != 0.0 || re.fract() != 0.0 => None,
        _ if (i128::MIN as f64..i128::MAX as f64).contains(&re) => T::from_file_integer(re as i128),
        _ => (0.0..u128::MAX as f64).contains(&re).then(|| T::from_file_large(re as u128))?,
    }
}

impl Filed for bool {
    #[inline(always)]
    fn from_file(re: f64, im: f64) -> Option<Self> {
        from_whole_float(re, im)
    }

    #[inline(always)]
    fn from_file_integer(x: i128) -> Option<Self> {
        matches!(x, 0 | 1).then_some(x == 1)
    }

    #[inline(always)]
    fn to_file(x: Self) -> Exact {
        Exact::Integer(x.into())
    }
}

macro_rules! floats {
    ($($t:ident in $wide:ident),*) => {$(
        impl Filed for $t {
            #[inline(always)]
            fn from_file(re: f64, im: f64) -> Option<Self> {
                let x = Self::cast_f64(re);
                (im == 0.0 && x.is_finite() == re.is_finite()).then_some(x)
            }

            #[inline(always)]
            fn from_file_integer(whole: i128) -> Option<Self> {
                // Casts of 128 bits are calls, and most numbers are small.
                if let Ok(small) = i32::try_from(whole) {
                    let x = Self::op_narrow(small as $wide);
                    return (Self::op_widen(x) as i64 == i64::from(small)).then_some(x);
                }
                let x = Self::op_narrow(whole as $wide);
                (Self::op_widen(x) as i128 == whole && whole != i128::MAX).then_some(x)
            }

            #[inline(always)]
            fn to_file(x: Self) -> Exact {
                Exact::Float(x.into(), 0.0)
            }

            /// They are added in order as `f64`s, so a long run of narrow ones does not stall.
            fn total(first: Self, others: impl Iterator<Item = Self>) -> Option<Self> {
                Some(Self::op_from_double(others.map(Self::op_to_double).fold(first.into(), |sum, term| sum + term)))
            }
        }
    )*};
}

floats!(f16 in f32, bf16 in f32, f32 in f32, f64 in f64);

macro_rules! complex {
    ($($t:ident)*) => {$(
        impl Filed for Complex<$t> {
            fn from_file(re: f64, im: f64) -> Option<Self> {
                Some(Complex::new($t::from_file(re, 0.0)?, $t::from_file(im, 0.0)?))
            }

            fn from_file_integer(x: i128) -> Option<Self> {
                $t::from_file_integer(x).map(Complex::from)
            }

            #[inline(always)]
            fn to_file(z: Self) -> Exact {
                Exact::Float(z.re.into(), z.im.into())
            }

            fn total(first: Self, others: impl Iterator<Item = Self>) -> Option<Self> {
                let sum = others.map(Self::op_to_double).fold(Self::op_to_double(first), |sum, term| sum + term);
                Some(Self::op_from_double(sum))
            }
        }
    )*};
}

complex!(f32 f64);

/// Any value says that there is an entry, and an entry is written as a one.
impl Filed for () {
    fn from_file(_: f64, _: f64) -> Option<Self> {
        Some(())
    }

    fn from_file_integer(_: i128) -> Option<Self> {
        Some(())
    }

    fn from_file_large(_: u128) -> Option<Self> {
        Some(())
    }

    fn to_file((): Self) -> Exact {
        Exact::Integer(1)
    }

    fn if_inexact<X, R>(input: X, _: impl FnOnce(X) -> R, otherwise: impl FnOnce(X) -> R) -> R {
        otherwise(input)
    }
}

/// Stops the build of whatever calls it.
fn no_format<T: OwnElement>() -> ! {
    const {
        assert!(size_of::<T>() == usize::MAX, "no file holds an element of your own; `map` it to numbers, or from them")
    };
    unreachable!()
}

#[diagnostic::do_not_recommend]
impl<T: OwnElement> Filed for T {
    fn from_file(_: f64, _: f64) -> Option<Self> {
        no_format::<T>()
    }

    fn from_file_integer(_: i128) -> Option<Self> {
        no_format::<T>()
    }

    fn to_file(_: Self) -> Exact {
        no_format::<T>()
    }

    fn exact(_: Self) -> Option<Exact> {
        None
    }

    fn if_inexact<X, R>(input: X, _: impl FnOnce(X) -> R, otherwise: impl FnOnce(X) -> R) -> R {
        otherwise(input)
    }
}
