//! What has to be exact for subnormal numbers, which a device may take for zeros unless it can be asked to keep them.

use super::term::Term;
use crate::expr::{Kinds, Op, Type};
use rspirv::spirv;

/// A comparison of floats, or their least or greatest. `None` for anything else.
pub fn compare<'m>(op: Op, x: Term<'m>, y: Term<'m>) -> Option<Term<'m>> {
    use spirv::Op::*;
    /// The opcode, the same comparison of signed integers, and what it gives for a NaN.
    fn opcodes(op: Op) -> Option<(spirv::Op, spirv::Op, bool)> {
        Some(match op {
            Op::Eq => (FOrdEqual, IEqual, false),
            Op::One => (FOrdNotEqual, INotEqual, false),
            Op::Lt => (FOrdLessThan, SLessThan, false),
            Op::Le => (FOrdLessThanEqual, SLessThanEqual, false),
            Op::Gt => (FOrdGreaterThan, SGreaterThan, false),
            Op::Ge => (FOrdGreaterThanEqual, SGreaterThanEqual, false),
            Op::Ueq => (FUnordEqual, IEqual, true),
            Op::Ne => (FUnordNotEqual, INotEqual, true),
            Op::Ult => (FUnordLessThan, SLessThan, true),
            Op::Ule => (FUnordLessThanEqual, SLessThanEqual, true),
            Op::Ugt => (FUnordGreaterThan, SGreaterThan, true),
            Op::Uge => (FUnordGreaterThanEqual, SGreaterThanEqual, true),
            _ => return None,
        })
    }
    if !x.ty.is(Kinds::FLOAT) {
        return None;
    }
    if let Op::Min | Op::Max = op {
        let is_better = compare(if op == Op::Min { Op::Lt } else { Op::Gt }, y, x)?;
        return Some((is_better | x.is_nan()).select(y.bits(), x.bits()).with_bits_as(x.ty));
    }
    let (of_floats, of_integers, is_unordered) = opcodes(op)?;
    let by_rank = x.rank().test(of_integers, y.rank());
    let has_nan = x.is_nan() | y.is_nan();
    let by_bits = if is_unordered { by_rank | has_nan } else { by_rank & !has_nan };
    Some(x.module.keeps_subnormals().select(x.test(of_floats, y), by_bits))
}

impl Term<'_> {
    /// A signed integer that orders as the float does. Both zeros have the same.
    fn rank(self) -> Self {
        let size = self.abs().bits();
        size.unless(self.is_negative(), size.like(0) - size)
    }

    pub fn is_subnormal(self) -> Self {
        let least_normal = if self.ty == Type::F64 { 1 << 52 } else { 1 << 23 };
        (self.abs().bits() - 1).lt(least_normal - 1)
    }

    /// An `f32` as an `f64`, or the reverse. A subnormal `f32` goes by way of the whole number of its least bits.
    pub fn converted(self, to: Type) -> Self {
        let usual = self.unary(spirv::Op::FConvert, to);
        let unit = f64::from(f32::from_bits(1));
        if to == Type::F64 {
            return usual.unless(
                self.is_subnormal(),
                (self.abs().bits().cast(to) * unit).with_sign_of(self.signum().unary(spirv::Op::FConvert, to)),
            );
        }
        // Beside 2^52, the last bit of an `f64` is worth one.
        let units = (self.abs() * unit.recip() + 2_f64.powi(52)).bits().cast(Type::U32);
        let sign = (self.bits() >> 32).cast(Type::U32) & 0x8000_0000;
        self.abs().lt(f64::from(f32::MIN_POSITIVE)).select(units | sign, usual.bits()).with_bits_as(to)
    }
}
