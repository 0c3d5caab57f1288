//! Complex division and square roots of numbers whose parts are so large or so small that their squares leave the range.

use num_complex::Complex64;
use num_traits::Float;
use std::ops::{Add, Mul};

/// `significand * 2^exponent`, where the exponent has no limit that matters.
#[derive(Clone, Copy)]
struct Unbounded {
    significand: f64,
    exponent: i32,
}

impl Unbounded {
    fn of(x: f64) -> Self {
        let (digits, exponent, sign) = x.integer_decode();
        Self { significand: (digits as f64).copysign(sign.into()), exponent: exponent.into() }
    }

    fn in_units_of(self, exponent: i32) -> f64 {
        scaled(self.significand, self.exponent - exponent)
    }

    fn over(self, divisor: Self) -> f64 {
        scaled(self.significand / divisor.significand, self.exponent - divisor.exponent)
    }
}

impl Mul for Unbounded {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self { significand: self.significand * other.significand, exponent: self.exponent + other.exponent }
    }
}

impl Add for Unbounded {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let nonzero = [self, other].into_iter().filter(|term| term.significand != 0.0);
        let exponent = nonzero.map(|term| term.exponent).max().unwrap_or(0);
        Self { significand: self.in_units_of(exponent) + other.in_units_of(exponent), exponent }
    }
}

/// `x * 2^exponent`, in three steps since the power itself may be out of range.
fn scaled(x: f64, exponent: i32) -> f64 {
    let third = exponent.clamp(-2400, 2400) / 3;
    x * 2_f64.powi(exponent % 3) * 2_f64.powi(third) * 2_f64.powi(third) * 2_f64.powi(third)
}

#[cold]
pub fn quotient(z: Complex64, w: Complex64) -> Complex64 {
    if !z.is_finite() || !w.is_finite() {
        return z / w;
    }
    let [a, b, c, d, minus_a] = [z.re, z.im, w.re, w.im, -z.re].map(Unbounded::of);
    let size = c * c + d * d;
    Complex64::new((a * c + b * d).over(size), (b * c + minus_a * d).over(size))
}

/// `z` is finite, and not zero.
#[cold]
pub fn sqrt(z: Complex64) -> Complex64 {
    // A power of four has an exact root.
    let half_shift = if z.re.abs().max(z.im.abs()) > 1.0 { -1 } else { 32 };
    let near = z * 4_f64.powi(half_shift);
    let larger = ((near.re.abs() + near.norm()) / 2.0).sqrt() / 2_f64.powi(half_shift);
    let smaller = z.im.abs() / (2.0 * larger);
    match z.re < 0.0 {
        true => Complex64::new(smaller, larger.copysign(z.im)),
        false => Complex64::new(larger, smaller.copysign(z.im)),
    }
}
