//! The operators of an element type that only rustc knows.
//!
//! Generated code writes `witness.operand(x) * witness.operand(y)`, and so for every method. For a type of the user's,
//! `operand` is an inherent method that gives the value itself, so the operator is the type's own. For any other, rustc
//! passes over that and finds [`AsBuiltIn`], whose wrapper has the operators of [`Scalar`](super::Scalar): integers wrap, and a generic
//! type needs no bound for each.

use super::Witness;

use crate::{Element, OwnElement};
use std::cmp::Ordering;
use std::ops;

impl<T: OwnElement> Witness<T> {
    #[inline(always)]
    pub fn operand(self, value: T) -> T {
        value
    }

    /// What `.re` and `.im` are fields of.
    #[inline(always)]
    pub fn parts(self, value: T) -> T {
        value
    }
}

impl<T: OwnElement + num_traits::One> Witness<T> {
    #[inline(always)]
    pub fn one(self) -> T {
        T::one()
    }
}

pub trait AsBuiltIn<T: Element>: Sized {
    #[inline(always)]
    fn operand(self, value: T) -> BuiltIn<T> {
        BuiltIn(value)
    }

    #[inline(always)]
    fn parts<Part: Element>(self, value: T) -> num_complex::Complex<Part> {
        num_complex::Complex::new(T::op_re(value), T::op_im(value))
    }

    #[inline(always)]
    fn one(self) -> T {
        Witness::INFERRED.whole::<1>()
    }
}

impl<T: Element> AsBuiltIn<T> for Witness<T> {}

#[derive(Clone, Copy, PartialEq)]
pub struct BuiltIn<T>(T);

macro_rules! binary {
    ($($name:ident $method:ident $function:ident,)*) => {$(
        impl<T: Element> ops::$name for BuiltIn<T> {
            type Output = T;

            #[inline(always)]
            fn $method(self, other: Self) -> T {
                T::$function(self.0, other.0)
            }
        }
    )*};
}

binary!(Sub sub op_sub, Mul mul op_mul, Div div op_div, Rem rem op_rem,);
binary!(BitAnd bitand op_and, BitOr bitor op_or, BitXor bitxor op_xor,);

macro_rules! others {
    ($($name:ident $(<$count:ty>)? $method:ident $function:ident,)*) => {$(
        impl<T: Element> ops::$name $(<$count>)? for BuiltIn<T> {
            type Output = T;

            #[inline(always)]
            fn $method(self $(, count: $count)?) -> T {
                T::$function(self.0 $(, count as $count)?)
            }
        }
    )*};
}

others!(Neg neg op_neg, Not not op_not, Shl<u32> shl op_shl, Shr<u32> shr op_shr,);

macro_rules! methods {
    ($visibility:vis $receiver:ty: $($method:ident $function:ident ($($other:ident: $t:ty)?) -> $result:ty;)*) => {$(
        #[inline(always)]
        $visibility fn $method(self: $receiver $(, $other: $t)?) -> $result {
            T::$function(self.0 $(, $other.0)?)
        }
    )*};
}

impl<T: Element> PartialOrd for BuiltIn<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let orders =
            [(self.lt(other), Ordering::Less), (self.gt(other), Ordering::Greater), (self == other, Ordering::Equal)];
        orders.into_iter().find_map(|(holds, order)| holds.then_some(order))
    }

    methods! { &Self:
        lt op_olt(other: &Self) -> bool; le op_ole(other: &Self) -> bool;
        gt op_ogt(other: &Self) -> bool; ge op_oge(other: &Self) -> bool;
    }
}

#[allow(clippy::wrong_self_convention, reason = "they are called as the same methods of a float are")]
impl<T: Element> BuiltIn<T> {
    methods! { pub Self:
        abs op_abs() -> T; signum op_signum() -> T; conj op_conj() -> T; sqrt op_sqrt() -> T;
        ceil op_ceil() -> T; floor op_floor() -> T; round op_round() -> T; trunc op_trunc() -> T;
        exp op_exp() -> T; exp_m1 op_exp_m1() -> T; ln op_ln() -> T; ln_1p op_ln_1p() -> T;
        sin op_sin() -> T; cos op_cos() -> T; tan op_tan() -> T; tanh op_tanh() -> T;
        min op_min(other: Self) -> T; max op_max(other: Self) -> T; powf op_powf(other: Self) -> T;
        is_nan op_is_nan() -> bool; is_finite op_is_finite() -> bool;
    }

    #[inline(always)]
    pub fn powi(self, power: i32) -> T {
        T::op_powi(self.0, power)
    }

    #[inline(always)]
    pub fn norm<Part: Element>(self) -> Part {
        T::op_norm(self.0)
    }

    #[inline(always)]
    pub fn to_bits<Bits: Element>(self) -> Bits {
        T::op_to_bits(self.0)
    }
}
