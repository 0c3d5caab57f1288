//! The instructions for each operator. They give Rust's answer wherever Vulkan leaves it open.

use super::casts::is_half;
use super::complex;
use super::subnormals;
use super::term::Term;
use crate::expr::{Kinds, Op, Signature, Type};
use rspirv::spirv::GlslStd450Op;

pub fn apply<'m>(op: Op, result: Type, operands: &[Term<'m>]) -> Term<'m> {
    let x = operands[0];
    let y = operands[operands.len() - 1];
    match op {
        Op::Cast | Op::Widen | Op::Narrow => x.cast(result),
        _ if x.ty.is(Kinds::COMPLEX) => complex::apply(op, x, y),
        Op::ToBits if is_half(x.ty) => x.half_bits(x.ty).cast(result),
        _ if is_half(x.ty) => {
            let wide = Vec::from_iter(operands.iter().map(|x| if is_half(x.ty) { x.cast(Type::F32) } else { *x }));
            let is_test = matches!(op.law().signature, Signature::Test(_));
            apply(op, if is_test { result } else { Type::F32 }, &wide).cast(result)
        }
        _ if let Some(exact) = subnormals::compare(op, x, y) => exact,
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Eq => x.eq(y),
        Op::Ne => x.ne(y),
        Op::Lt => x.lt(y),
        Op::Le => x.le(y),
        Op::Gt => x.gt(y),
        Op::Ge => x.ge(y),
        Op::Min => x.min(y),
        Op::Max => x.max(y),
        _ if x.ty.is(Kinds::FLOAT) => of_floats(op, x, y),
        _ => of_integers(op, x, y),
    }
}

fn of_integers<'m>(op: Op, x: Term<'m>, y: Term<'m>) -> Term<'m> {
    let is_signed = x.ty.is(Kinds::SIGNED);
    match op {
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not => !x,
        Op::Neg => x.like(0) - x,
        Op::Shl => x << (y & i64::from(x.ty.bits() - 1)),
        Op::Shr => x >> (y & i64::from(x.ty.bits() - 1)),
        Op::Abs if is_signed => x.module.call(GlslStd450Op::SAbs, &[x]),
        Op::Abs => x,
        Op::Signum if is_signed => x.min(1).max(-1),
        Op::Signum => x.min(1),
        Op::Div if is_signed => (x / y.unless(y.eq(0) | y.eq(-1), 1)).unless(y.eq(-1), x.like(0) - x),
        Op::Div => x / y.max(1),
        // Vulkan leaves the remainders of negative numbers undefined.
        Op::Rem => x - of_integers(Op::Div, x, y) * y,
        _ => unreachable!("integers have no `{op:?}`"),
    }
}

fn of_floats<'m>(op: Op, x: Term<'m>, y: Term<'m>) -> Term<'m> {
    match op {
        Op::Uno => x.is_nan() | y.is_nan(),
        Op::Ord => !(x.is_nan() | y.is_nan()),
        Op::IsNan => x.is_nan(),
        Op::IsFinite => x.is_finite(),
        Op::ToBits => x.bits(),
        Op::Join => x.join(y),
        Op::Div => x / y,
        Op::Rem => x.remainder(y),
        Op::Neg => x.negated(),
        Op::Abs => x.abs(),
        Op::Signum => x.signum(),
        Op::Floor => x.floor(),
        Op::Ceil => x.negated().floor().negated(),
        Op::Trunc => x.abs().floor().with_sign_of(x),
        Op::Round => x.round(),
        Op::Sqrt => x.sqrt(),
        Op::Powi => x.powi(y),
        Op::Powf => x.powf(y),
        Op::Exp => x.exp(),
        Op::ExpM1 => x.exp_m1(),
        Op::Ln => x.ln(),
        Op::Ln1p => x.ln_1p(),
        Op::Sin => x.sin(),
        Op::Cos => x.cos(),
        Op::Tan => x.tan(),
        Op::Tanh => x.tanh(),
        _ => unreachable!("floats have no `{op:?}`"),
    }
}
