//! Elementary functions with no branch, call or table, so that a loop over one becomes vector instructions.
//!
//! Each reduces its argument to a short range, and there takes a Taylor series up to the last term that counts. It gives
//! NaN for an argument that it does not cover.

use super::real::{Binary, Pair, Split, over_factorials, polynomial};
use std::f64::consts::{FRAC_2_PI, LOG2_E};

/// `(e^r - 1 - r) / r²`
const EXPONENTIAL: [f64; 12] = over_factorials(2, 1, 1.0);
/// `(r - sin r) / r³` and `(cos r - 1 + r² / 2) / r⁴`, in `r²`
const SINE: [f64; 8] = over_factorials(3, 2, -1.0);
const COSINE: [f64; 7] = over_factorials(4, 2, -1.0);
/// `(2 atanh s - 2 s) / s³`, in `s²`
const AREA_TANGENT: [f64; 12] = {
    let mut coefficients = [0.0; 12];
    let mut n = 0;
    while n < coefficients.len() {
        coefficients[n] = 2.0 / (2 * n + 3) as f64;
        n += 1;
    }
    coefficients
};

#[inline(always)]
fn only_if<T: Binary>(is_covered: bool, value: T) -> T {
    if is_covered { value } else { T::nan() }
}

/// Below this in size, the exponential of a number is normal.
#[inline(always)]
fn widest_exponent<T: Binary>() -> T {
    T::of(T::pick(87.0, 708.0))
}

/// An exponential, as `scale * (1 + linear + rest)`. The first two are exact.
struct Exponential<T> {
    scale: T,
    linear: T,
    rest: T,
}

impl<T: Binary> Exponential<T> {
    #[inline(always)]
    fn of(x: Pair<T>) -> Self {
        let rounded = x.high.mul_add(T::of(LOG2_E), T::ROUNDER);
        let doublings = rounded - T::ROUNDER;
        let linear = doublings.mul_add(-T::LN_2[0], x.high);
        let correction = doublings.mul_add(-T::LN_2[1], x.low);
        let r = linear + correction;
        let rest = (r * r).mul_add(polynomial(r, &EXPONENTIAL[..T::pick(6, 12)]), correction);
        Self { scale: T::power_of_two(rounded), linear, rest }
    }

    #[inline(always)]
    fn value(self) -> T {
        let first = Pair::of_ordered_sum(T::one(), self.linear);
        self.scale * (first.high + (first.low + self.rest))
    }

    #[inline(always)]
    fn less_one(self) -> Pair<T> {
        Pair::of_ordered_sum(self.scale.mul_add(self.linear, self.scale - T::one()), self.scale * self.rest)
    }
}

#[inline(always)]
fn exactly<T: Binary>(high: T) -> Pair<T> {
    Pair { high, low: T::zero() }
}

#[inline(always)]
pub fn exp<T: Binary>(x: T) -> T {
    // A softmax has many of these, such as the infinities of a mask.
    let vanishes = x < T::of(T::pick(-104.0, -746.0));
    let power = only_if(x.abs() < widest_exponent(), Exponential::of(exactly(x)).value());
    if vanishes { T::zero() } else { power }
}

#[inline(always)]
pub fn exp_m1<T: Binary>(x: T) -> T {
    let least = T::of(-40.0);
    let bounded = if x < least { least } else { x };
    only_if(x < widest_exponent(), Exponential::of(exactly(bounded)).less_one().high.copysign(x))
}

/// `t / (t + 2)` for `t = e^2x - 1`, with one step of Newton's method for what the quotient rounds away.
#[inline(always)]
pub fn tanh<T: Binary>(x: T) -> T {
    let flat_from = T::of(20.0);
    let size = if x.abs() > flat_from { flat_from } else { x.abs() };
    let above = Exponential::of(exactly(size + size)).less_one();
    let below = Pair::of_sum(above.high, T::of(2.0));
    let inverse = below.high.recip();
    let guess = above.high * inverse;
    let left = guess.mul_add(-below.high, above.high) + guess.mul_add(-(below.low + above.low), above.low);
    left.mul_add(inverse, guess).copysign(x)
}

#[inline(always)]
fn is_positive_and_normal<T: Binary>(x: T) -> bool {
    (x >= T::min_positive_value()) & (x < T::infinity())
}

/// `ln x + small`. With `f` for the significand less one, its logarithm is `2 atanh(f / (2 + f))`. That series is rearranged
/// to start with `f`, which is exact.
#[inline(always)]
fn logarithm<T: Binary>(x: T, small: T) -> T {
    let Split { significand, exponent } = x.split();
    let f = significand - T::one();
    let s = f / (T::of(2.0) + f);
    let half_square = T::of(0.5) * f * f;
    let series = (s * s).mul_add(polynomial(s * s, &AREA_TANGENT[..T::pick(4, 10)]), half_square);
    let least = s.mul_add(series, exponent.mul_add(T::LN_2[1], small));
    let first = Pair::of_ordered_sum(exponent * T::LN_2[0], f);
    only_if(is_positive_and_normal(x), first.high + (first.low - (half_square - least)))
}

#[inline(always)]
pub fn ln<T: Binary>(x: T) -> T {
    logarithm(x, T::zero())
}

#[inline(always)]
pub fn ln_1p<T: Binary>(x: T) -> T {
    let sum = Pair::of_sum(T::one(), x);
    logarithm(sum.high, sum.low / sum.high).copysign(x)
}

/// The sine of `x` and so many right angles more, which are none or one.
#[inline(always)]
fn turned_sine<T: Binary>(x: T, right_angles: f64) -> T {
    let rounded = x.mul_add(T::of(FRAC_2_PI), T::ROUNDER);
    let turns = rounded - T::ROUNDER;
    let [high, middle, low] = T::RIGHT_ANGLE;
    let near = turns.mul_add(-high, x);
    let lacking = Pair::of_product(turns, -middle);
    let Pair { high: r, low: lost } = Pair::of_sum(near, lacking.high);
    let lost = lost + turns.mul_add(-low, lacking.low);

    let square = r * r;
    let half_square = T::of(0.5) * square;
    let sine = r + (r * square).mul_add(-polynomial(square, &SINE[..T::pick(4, 8)]), half_square.mul_add(-lost, lost));
    let quartic = (square * square).mul_add(polynomial(square, &COSINE[..T::pick(4, 7)]), -r * lost);
    let cosine = T::one() + (quartic - half_square);
    let quadrant = rounded + T::of(right_angles);
    let size = if T::has_bit(quadrant, 0) { cosine } else { sine };
    only_if(x.abs() < T::of(T::pick(8e3, 1e8)), if T::has_bit(quadrant, 1) { -size } else { size })
}

#[inline(always)]
pub fn sin<T: Binary>(x: T) -> T {
    // The sum of the series would lose the sign of a zero.
    if x == T::zero() { x } else { turned_sine(x, 0.0) }
}

#[inline(always)]
pub fn cos<T: Binary>(x: T) -> T {
    turned_sine(x, 1.0)
}

/// `e^(y ln x)`. The exponential multiplies the relative error of its argument by up to 708, so that has a second part.
#[inline(always)]
fn double_powf(x: f64, y: f64) -> f64 {
    let Split { significand, exponent } = x.split();
    let f = significand - 1.0;
    let below = Pair::of_ordered_sum(2.0, f);
    let inverse = below.high.recip();
    let s = f * inverse;
    let s_low = s.mul_add(-below.low, s.mul_add(-below.high, f)) * inverse;

    let square = Pair::of_product(s, s);
    let cube = Pair::of_product(square.high, s);
    let cube_low = square.low.mul_add(s, cube.low);
    let cubic = Pair::of_product(cube.high, AREA_TANGENT[0]);
    let two_thirds_low = AREA_TANGENT[0].mul_add(-3.0, 2.0) / 3.0;
    let later = square.high.mul_add(polynomial(square.high, &AREA_TANGENT[1..]), two_thirds_low);
    // The derivative of `2 atanh s` is `2 / (1 - s²)`.
    let from_s_low = 2.0 * s_low * square.high.mul_add(square.high + 1.0, 1.0);
    let rest = cube.high.mul_add(later, cube_low.mul_add(AREA_TANGENT[0], cubic.low) + from_s_low);

    let of_significand = Pair::of_ordered_sum(2.0 * s, cubic.high);
    let whole = Pair::of_ordered_sum(exponent * f64::LN_2[0], of_significand.high);
    let low = exponent.mul_add(f64::LN_2[1], rest) + (of_significand.low + whole.low);
    let product = Pair::of_product(y, whole.high);
    let argument = Pair::of_ordered_sum(product.high, y.mul_add(low, product.low));
    let is_covered = is_positive_and_normal(x) & (argument.high.abs() < widest_exponent());
    only_if(is_covered, Exponential::of(argument).value())
}

#[inline(always)]
pub fn powf<T: Binary>(x: T, y: T) -> T {
    // For singles, doubles have the digits to spare.
    T::of(if T::IS_SINGLE { exp(y.double() * ln(x.double())) } else { double_powf(x.double(), y.double()) })
}
