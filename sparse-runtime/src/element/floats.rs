//! Gives floats the operators of [`Scalar`]. The 16-bit types compute in `f32` and round each result.

use super::elementary::{Elementary, Routined, Routines};
use super::scalar::{Scalar, functions, operators, ordering};
use half::{bf16, f16};
use std::convert::identity;

macro_rules! methods {
    ($wide:ident: $($name:ident $method:ident)*) => {
        functions! { $($name(x) = Self::op_narrow($wide::$method(Self::op_widen(x)));)* }
    };
}

macro_rules! floats {
    ($($t:ident in $wide:ident by $widen:path, $narrow:path, $cast:ident $(, $routines:ident)?;)*) => {$(
        impl Scalar for $t {
            type Accumulator = $wide;
            type Double = f64;
            const IS_DOUBLE: bool = size_of::<$t>() == 8;

            #[inline(always)]
            fn op_cast<To: Scalar>(x: Self) -> To {
                To::$cast($widen(x))
            }

            #[inline(always)]
            fn op_to_bits<To: Scalar>(x: Self) -> To {
                Scalar::op_cast(x.to_bits())
            }

            ordering!();
            methods! { $wide:
                op_abs abs op_signum signum op_ceil ceil op_floor floor op_round round op_trunc trunc
                op_sqrt sqrt op_exp exp op_exp_m1 exp_m1 op_ln ln op_ln_1p ln_1p
                op_sin sin op_cos cos op_tan tan op_tanh tanh
            }
            operators! {
                adds_nothing() -> Self = $t::from_bits(1 << (8 * size_of::<$t>() - 1));
                op_widen(x: Self) -> $wide = $widen(x);
                op_narrow(x: $wide) -> Self = $narrow(x);
                op_to_double(x: Self) -> f64 = x.into();
                op_from_double(x: f64) -> Self = Self::cast_f64(x);
                cast_i64(x: i64) -> Self = $narrow(x as $wide);
                cast_u64(x: u64) -> Self = $narrow(x as $wide);
                cast_i128(x: i128) -> Self = $narrow(x as $wide);
                cast_u128(x: u128) -> Self = $narrow(x as $wide);
                cast_f32(x: f32) -> Self = $narrow(x as $wide);
                cast_f64(x: f64) -> Self = $narrow(x as $wide);
                op_lowest() -> Self = $t::NEG_INFINITY;
                op_highest() -> Self = $t::INFINITY;
                op_add(x: Self, y: Self) -> Self = x + y;
                fused_add(running: Self, x: Self, y: Self) -> Self = $narrow($widen(x).mul_add($widen(y), $widen(running)));
                $(elementary(function: Elementary) -> Option<Routines<Self>> = Some(Self::$routines(function));)?
                op_sub(x: Self, y: Self) -> Self = x - y;
                op_mul(x: Self, y: Self) -> Self = x * y;
                op_div(x: Self, y: Self) -> Self = x / y;
                op_rem(x: Self, y: Self) -> Self = x % y;
                op_neg(x: Self) -> Self = -x;
                op_conj(x: Self) -> Self = x;
                op_min(x: Self, y: Self) -> Self = $narrow($widen(x).min($widen(y)));
                op_max(x: Self, y: Self) -> Self = $narrow($widen(x).max($widen(y)));
                op_powi(x: Self, n: i32) -> Self = $narrow($widen(x).powi(n));
                op_powf(x: Self, y: Self) -> Self = $narrow($widen(x).powf($widen(y)));
                op_is_finite(x: Self) -> bool = x.is_finite();
            }
        }
    )*};
}

floats! {
    f16 in f32 by f16::to_f32, f16::from_f32, cast_f32;
    bf16 in f32 by bf16::to_f32, bf16::from_f32, cast_f32;
    f32 in f32 by identity, identity, cast_f32, routines;
    f64 in f64 by identity, identity, cast_f64, routines;
}
