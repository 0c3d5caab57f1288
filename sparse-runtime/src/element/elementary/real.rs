//! What the formulas need to know of `f32` and `f64`, so that each is written once for both.

use num_traits::Float;
use std::f64::consts::{FRAC_PI_2, LN_2};

/// What [`LN_2`] is short of `ln 2`.
const LN_2_ROUNDING: f64 = 2.319_046_813_846_299_6e-17;
/// What [`FRAC_PI_2`] is short of a right angle, in two parts.
const RIGHT_ANGLE_ROUNDING: [f64; 2] = [6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];

pub trait Binary: Float {
    /// `ln 2` in two parts. The first ends in zeros, so that its product with any exponent is exact.
    const LN_2: [Self; 2];
    /// A right angle in three parts, each as near as can be to what those before it leave.
    const RIGHT_ANGLE: [Self; 3];
    /// Adding this rounds a number to a whole one, which is then in the last bits of the sum.
    const ROUNDER: Self;
    const IS_SINGLE: bool;

    fn of(x: f64) -> Self;
    fn double(self) -> f64;
    /// Two to the power of the whole number that is in the last bits of a sum with [`ROUNDER`](Self::ROUNDER).
    fn power_of_two(rounded: Self) -> Self;
    /// Whether that whole number has this bit.
    fn has_bit(rounded: Self, bit: u32) -> bool;
    /// A positive normal number, as a significand between the roots of a half and of two, and an exponent.
    fn split(self) -> Split<Self>;

    /// The first or the second, by the precision.
    #[inline(always)]
    fn pick<X>(single: X, double: X) -> X {
        if Self::IS_SINGLE { single } else { double }
    }
}

pub struct Split<T> {
    pub significand: T,
    pub exponent: T,
}

macro_rules! binary {
    ($($t:ident $bits:ident, $spare:literal;)*) => {$(
        impl Binary for $t {
            const LN_2: [$t; 2] = {
                let high = $t::from_bits((LN_2 as $t).to_bits() >> $spare << $spare);
                [high, ((LN_2 - high as f64) + LN_2_ROUNDING) as $t]
            };
            const RIGHT_ANGLE: [$t; 3] = {
                let [second, third] = RIGHT_ANGLE_ROUNDING;
                let high = FRAC_PI_2 as $t;
                let left = FRAC_PI_2 - high as f64;
                let middle = (left + second) as $t;
                [high, middle, (left - middle as f64 + second + third) as $t]
            };
            const ROUNDER: $t = (3_u64 << ($t::MANTISSA_DIGITS - 2)) as $t;
            const IS_SINGLE: bool = size_of::<$t>() == 4;

            #[inline(always)]
            fn of(x: f64) -> $t {
                x as $t
            }

            #[inline(always)]
            fn double(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn power_of_two(rounded: $t) -> $t {
                $t::from_bits((rounded.to_bits() << ($t::MANTISSA_DIGITS - 1)).wrapping_add($t::to_bits(1.0)))
            }

            #[inline(always)]
            fn has_bit(rounded: $t, bit: u32) -> bool {
                rounded.to_bits() >> bit & 1 == 1
            }

            #[inline(always)]
            fn split(self) -> Split<$t> {
                const FRACTION_BITS: u32 = $t::MANTISSA_DIGITS - 1;
                const LEAST: $bits = std::$t::consts::FRAC_1_SQRT_2.to_bits();
                let shifted = self.to_bits().wrapping_add($t::to_bits(1.0) - LEAST);
                let biased = $t::from_bits(Self::ROUNDER.to_bits() | (shifted >> FRACTION_BITS));
                Split {
                    significand: $t::from_bits((shifted & ((1 << FRACTION_BITS) - 1)) + LEAST),
                    exponent: biased - (Self::ROUNDER + ($t::MAX_EXP - 1) as $t),
                }
            }
        }
    )*};
}

binary! {
    f32 u32, 8;
    f64 u64, 16;
}

/// A sum that has not been rounded. The second part is far the smaller.
#[derive(Clone, Copy)]
pub struct Pair<T> {
    pub high: T,
    pub low: T,
}

impl<T: Binary> Pair<T> {
    /// `larger` is zero, or no smaller in size than the other.
    #[inline(always)]
    pub fn of_ordered_sum(larger: T, smaller: T) -> Self {
        let high = larger + smaller;
        Self { high, low: (larger - high) + smaller }
    }

    #[inline(always)]
    pub fn of_sum(x: T, y: T) -> Self {
        let high = x + y;
        let from_y = high - x;
        Self { high, low: (x - (high - from_y)) + (y - from_y) }
    }

    #[inline(always)]
    pub fn of_product(x: T, y: T) -> Self {
        let high = x * y;
        Self { high, low: x.mul_add(y, -high) }
    }
}

/// The polynomial with these coefficients, from the constant on. Its even and odd terms do not wait for each other.
#[inline(always)]
pub fn polynomial<T: Binary>(x: T, coefficients: &[f64]) -> T {
    let square = x * x;
    let last = coefficients.len() - 1;
    let mut halves = [T::of(coefficients[last]), T::of(coefficients[last - 1])];
    for step in 2..coefficients.len() {
        halves[step % 2] = halves[step % 2].mul_add(square, T::of(coefficients[last - step]));
    }
    halves[1 - last % 2].mul_add(x, halves[last % 2])
}

/// The coefficients `sign^n / (first + n step)!` of a Taylor series.
pub const fn over_factorials<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let mut factorial = 1.0;
    let mut factor = 1;
    let mut n = 0;
    while n < N {
        while factor < first + n * step {
            factor += 1;
            factorial *= factor as f64;
        }
        coefficients[n] = if n % 2 == 1 { sign } else { 1.0 } / factorial;
        n += 1;
    }
    coefficients
}
