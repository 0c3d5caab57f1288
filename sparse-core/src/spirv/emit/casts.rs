//! Conversions that agree with Rust's `as`. Those of the 16-bit floats use integers, so no device lacks them.

use super::term::Term;
use crate::expr::{Constant, Kinds, Type};
use rspirv::spirv::Op;

/// What an exponent of `f32` is biased by, beyond one of `f16`.
const REBIAS: i64 = 0x3800_0000;
const INFINITE: i64 = 0x7F80_0000;

pub fn is_half(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::Bf16)
}

impl Term<'_> {
    pub fn cast(self, to: Type) -> Self {
        let is_signed = self.ty.is(Kinds::SIGNED);
        match (self.ty, to.part()) {
            _ if self.ty == to => self,
            (_, Some(part)) => self.cast(part).join(self.module.constant(Constant::Int(0), part)),
            _ if is_half(self.ty) => self.as_type(Type::F32).cast(to),
            _ if is_half(to) => self.cast(Type::F32).half_bits(to).half_with_bits(to),
            (Type::F32 | Type::F64, _) if to == Type::Bool => self.abs().bits().ne(0),
            _ if to == Type::Bool => self.ne(0),
            (Type::Bool, _) => self.select(self.module.constant(Constant::Int(1), to), 0),
            (Type::F32 | Type::F64, _) if to.is(Kinds::FLOAT) => self.converted(to).opaque(),
            (Type::F32 | Type::F64, _) => self.saturated(to),
            _ if to.is(Kinds::FLOAT) => {
                self.unary(if is_signed { Op::ConvertSToF } else { Op::ConvertUToF }, to).opaque()
            }
            _ if self.ty.bits() == to.bits() => self.as_type(to),
            _ => self.unary(if is_signed { Op::SConvert } else { Op::UConvert }, to),
        }
    }

    /// The same float, with its origin hidden. A driver may otherwise join two conversions, and lose the first one's rounding.
    fn opaque(self) -> Self {
        (self.bits() | self.module.constant(Constant::Int(0), self.ty).bits()).with_bits_as(self.ty)
    }

    fn saturated(self, to: Type) -> Self {
        let (lowest, highest) = to.range();
        let is_low = self.le(lowest as f64);
        let is_high = self.ge((highest + 1) as f64);
        let inside = self.unless(is_low | is_high | self.is_nan(), 0.0);
        let whole = inside.unary(if to.is(Kinds::SIGNED) { Op::ConvertFToS } else { Op::ConvertFToU }, to);
        let [lowest, highest] = [lowest, highest].map(|end| self.module.constant(Constant::Int(end), to));
        whole.unless(is_low, lowest).unless(is_high, highest)
    }

    /// Rounds an `f32` to the nearest 16-bit float, with ties to even. The bits are in a `u32`.
    pub fn half_bits(self, ty: Type) -> Self {
        let bits = self.bits();
        let size = self.bits() & 0x7FFF_FFFF;
        let sign = (bits >> 16) & 0x8000;
        let is_nan = size.gt(INFINITE);
        let rounded =
            |bits: Self, dropped: i64| (bits + ((1 << (dropped - 1)) - 1) + ((bits >> dropped) & 1)) >> dropped;
        if ty == Type::Bf16 {
            return rounded(bits, 16).unless(is_nan, (bits >> 16) | 0x40);
        }
        // Beside 0.5, the last bit of an `f32` is worth that of a subnormal `f16`.
        let subnormal = (size.with_bits_as(Type::F32) + 0.5).bits() & 0x7FF;
        let finite = rounded(size - REBIAS, 13).min(0x7C00).unless(size.lt(REBIAS + (1 << 23)), subnormal);
        sign | finite.unless(is_nan, ((size >> 13) & 0x3FF) | 0x7E00)
    }

    /// The 16-bit float whose bits this `u32` holds.
    pub fn half_with_bits(self, ty: Type) -> Self {
        if ty == Type::Bf16 {
            return (self << 16).with_bits_as(ty);
        }
        let size = self & 0x7FFF;
        let subnormal = (size.cast(Type::F32) * 2_f64.powi(-24)).bits();
        let wide =
            ((size << 13) + REBIAS).unless(size.lt(0x400), subnormal).unless(size.ge(0x7C00), (size << 13) | INFINITE);
        (wide | ((self & 0x8000) << 16)).with_bits_as(ty)
    }
}
