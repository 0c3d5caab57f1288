//! Gives integers and `bool` the operators of [`Scalar`].

use super::scalar::{Scalar, operators, ordering};

/// What integers and `bool` have in common.
macro_rules! discrete {
    ($t:ident) => {
        type Accumulator = Self;
        type Double = Self;
        ordering!();
        operators! {
            op_widen(x: Self) -> Self = x;
            op_narrow(x: Self) -> Self = x;
            op_to_double(x: Self) -> Self = x;
            op_from_double(x: Self) -> Self = x;
            op_and(x: Self, y: Self) -> Self = x & y;
            op_or(x: Self, y: Self) -> Self = x | y;
            op_xor(x: Self, y: Self) -> Self = x ^ y;
            op_not(x: Self) -> Self = !x;
            op_min(x: Self, y: Self) -> Self = if y < x { y } else { x };
            op_max(x: Self, y: Self) -> Self = if y < x { x } else { y };
            op_conj(x: Self) -> Self = x;
        }
    };
}

macro_rules! integers {
    ($cast:ident as $wide:ident, $abs:expr, $signum:expr; $($t:ident)*) => {$(
        impl Scalar for $t {
            discrete!($t);
            const INTEGERS: Option<(i128, i128)> = Some(($t::MIN as i128, if ($t::MAX as i128) < 0 { i128::MAX } else { $t::MAX as i128 }));

            #[inline(always)]
            fn op_cast<To: Scalar>(x: Self) -> To {
                To::$cast(x as $wide)
            }

            operators! {
                cast_i64(x: i64) -> Self = x as $t;
                cast_u64(x: u64) -> Self = x as $t;
                cast_i128(x: i128) -> Self = x as $t;
                cast_u128(x: u128) -> Self = x as $t;
                cast_f32(x: f32) -> Self = x as $t;
                cast_f64(x: f64) -> Self = x as $t;
                op_lowest() -> Self = $t::MIN;
                op_highest() -> Self = $t::MAX;
                op_add(x: Self, y: Self) -> Self = x.wrapping_add(y);
                op_sub(x: Self, y: Self) -> Self = x.wrapping_sub(y);
                op_mul(x: Self, y: Self) -> Self = x.wrapping_mul(y);
                op_div(x: Self, y: Self) -> Self = if y == 0 { 0 } else { x.wrapping_div(y) };
                op_rem(x: Self, y: Self) -> Self = if y == 0 { 0 } else { x.wrapping_rem(y) };
                op_neg(x: Self) -> Self = x.wrapping_neg();
                op_shl(x: Self, by: u32) -> Self = x.wrapping_shl(by);
                op_shr(x: Self, by: u32) -> Self = x.wrapping_shr(by);
                op_abs(x: Self) -> Self = $abs(x);
                op_signum(x: Self) -> Self = $signum(x);
            }
        }
    )*};
}

integers!(cast_i64 as i64, Self::wrapping_abs, Self::signum; i8 i16 i32 i64 isize);
integers!(cast_i128 as i128, Self::wrapping_abs, Self::signum; i128);
integers!(cast_u128 as u128, std::convert::identity, |x| Self::from(x != 0); u128);
integers!(cast_u64 as u64, std::convert::identity, |x| Self::from(x != 0); u8 u16 u32 u64 usize);

impl Scalar for bool {
    discrete!(bool);
    const INTEGERS: Option<(i128, i128)> = Some((0, 1));
    const IS_BOOL: bool = true;

    #[inline(always)]
    fn op_cast<To: Scalar>(x: Self) -> To {
        To::cast_u64(u64::from(x))
    }

    operators! {
        cast_i64(x: i64) -> Self = x != 0;
        cast_u64(x: u64) -> Self = x != 0;
        cast_i128(x: i128) -> Self = x != 0;
        cast_u128(x: u128) -> Self = x != 0;
        cast_f64(x: f64) -> Self = x != 0.0;
        op_lowest() -> Self = false;
        op_highest() -> Self = true;
        op_add(x: Self, y: Self) -> Self = x | y;
    }
}
