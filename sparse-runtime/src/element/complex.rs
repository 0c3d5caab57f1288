//! Gives complex numbers the operators of [`Scalar`].

use super::extremes;
use super::scalar::{Scalar, functions, operators};
use num_complex::Complex;
use num_traits::Float;

/// Whether each part is zero, or within a factor of `2^exponent` of one. No product of two then leaves the range, and
/// the formulas of `num_complex` are right.
#[inline(always)]
fn are_moderate<T: Float, const N: usize>(parts: [T; N], exponent: i32) -> bool {
    let limit = (T::one() + T::one()).powi(exponent);
    parts
        .into_iter()
        .fold(true, |all, part| all & (part.is_zero() | ((limit.recip() <= part.abs()) & (part.abs() <= limit))))
}

macro_rules! parts {
    ($($name:ident($z:ident) = $part:expr;)*) => {$(
        #[inline(always)]
        fn $name<To: Scalar>($z: Self) -> To {
            Scalar::op_cast($part)
        }
    )*};
}

macro_rules! complex {
    ($($t:ident within $limit:literal;)*) => {$(
        impl Scalar for Complex<$t> {
            type Accumulator = Self;
            type Double = Complex<f64>;
            const IS_COMPLEX: bool = true;
            const IS_DOUBLE: bool = $t::IS_DOUBLE;

            functions! {
                op_sqrt(z) = match are_moderate([z.re, z.im], $limit) || !z.is_finite() {
                    true => z.sqrt(),
                    false => Self::op_from_double(extremes::sqrt(Self::op_to_double(z))),
                };
                op_exp(z) = z.exp();
                op_sin(z) = z.sin();
                op_tanh(z) = z.tanh();
                op_exp_m1(z) = {
                    let half_sine = (z.im / 2.0).sin();
                    let re = z.re.exp_m1() * z.im.cos() - 2.0 * half_sine * half_sine;
                    Complex::new(re, if z.im == 0.0 { z.im } else { z.re.exp() * z.im.sin() })
                };
                op_ln_1p(z) = match z.norm_sqr() >= 0.25 {
                    true => (z + 1.0).ln(),
                    false => Complex::new((z.re * (2.0 + z.re) + z.im * z.im).ln_1p() / 2.0, z.im.atan2(1.0 + z.re)),
                };
            }
            parts! {
                op_re(z) = z.re;
                op_im(z) = z.im;
                op_norm(z) = z.norm();
            }
            operators! {
                op_widen(z: Self) -> Self = z;
                op_narrow(z: Self) -> Self = z;
                op_to_double(z: Self) -> Complex<f64> = Complex::new(z.re.into(), z.im.into());
                op_from_double(z: Complex<f64>) -> Self = Complex::new(z.re as $t, z.im as $t);
                cast_i64(x: i64) -> Self = Complex::from(x as $t);
                cast_i128(x: i128) -> Self = Complex::from(x as $t);
                cast_u128(x: u128) -> Self = Complex::from(x as $t);
                adds_nothing() -> Self = Complex::new(-0.0, -0.0);
                cast_u64(x: u64) -> Self = Complex::from(x as $t);
                cast_f64(x: f64) -> Self = Complex::from(x as $t);
                op_add(z: Self, w: Self) -> Self = z + w;
                op_sub(z: Self, w: Self) -> Self = z - w;
                op_mul(z: Self, w: Self) -> Self = z * w;
                op_div(z: Self, w: Self) -> Self = match are_moderate([z.re, z.im, w.re, w.im], $limit) {
                    true => z / w,
                    false => Self::op_from_double(extremes::quotient(Self::op_to_double(z), Self::op_to_double(w))),
                };
                op_neg(z: Self) -> Self = -z;
                op_conj(z: Self) -> Self = z.conj();
            }
        }
    )*};
}

complex! {
    f32 within 60;
    f64 within 500;
}
