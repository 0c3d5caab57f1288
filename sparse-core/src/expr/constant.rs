//! Values that the compiler knows. Given a type, each converts to it as `as` would.

use super::{Kinds, Type};
use half::{bf16, f16};
use num_complex::Complex64;
use std::{fmt, hash};

/// A value in the widest type of its kind. [`Constant::to`] makes it one that a type holds.
#[derive(Clone, Copy, Debug)]
pub enum Constant {
    Bool(bool),
    Int(i128),
    Float(f64),
    Complex(Complex64),
}

impl Constant {
    pub fn zero(ty: Type) -> Self {
        Self::Int(0).to(ty)
    }

    /// Either zero, or `false`.
    pub fn is_zero(self) -> bool {
        self.complex() == Complex64::ZERO
    }

    /// Floats are truncated.
    pub fn int(self) -> i128 {
        match self {
            Self::Bool(x) => x.into(),
            Self::Int(x) => x,
            _ => self.float() as i128,
        }
    }

    pub fn float(self) -> f64 {
        self.complex().re
    }

    pub fn complex(self) -> Complex64 {
        match self {
            Self::Bool(_) | Self::Int(_) => (self.int() as f64).into(),
            Self::Float(x) => x.into(),
            Self::Complex(z) => z,
        }
    }

    /// Converts as `as` does. For a hidden type, a whole number is kept as an integer.
    pub fn to(self, ty: Type) -> Self {
        let single = match self {
            Self::Int(x) => x as f32,
            _ => self.float() as f32,
        };
        match ty {
            Type::Hidden(_) | Type::Wide(_) | Type::Double(_) => {
                let whole = Self::Int(self.int()).float().to_bits() == self.float().to_bits();
                if whole && self.int().unsigned_abs() <= u64::MAX.into() { Self::Int(self.int()) } else { self }
            }
            Type::I128 => Self::Int(self.int()),
            Type::Bool => Self::Bool(!self.is_zero()),
            Type::F16 => Self::Float(f16::from_f32(single).to_f64()),
            Type::Bf16 => Self::Float(bf16::from_f32(single).to_f64()),
            Type::F32 => Self::Float(single.into()),
            Type::F64 => Self::Float(self.float()),
            Type::Complex32 => Self::Complex(Complex64::new(single.into(), (self.complex().im as f32).into())),
            Type::Complex64 => Self::Complex(self.complex()),
            _ => {
                let (lowest, highest) = ty.range();
                Self::Int(match self {
                    Self::Float(_) => self.int().clamp(lowest, highest),
                    _ => self.int().wrapping_sub(lowest).rem_euclid(highest - lowest + 1) + lowest,
                })
            }
        }
    }

    /// The least or the greatest value of an ordered type.
    pub fn extreme(ty: Type, greatest: bool) -> Self {
        match (ty.is(Kinds::FLOAT), greatest) {
            (true, true) => Self::Float(f64::INFINITY),
            (true, false) => Self::Float(f64::NEG_INFINITY),
            (false, true) => Self::Int(ty.range().1).to(ty),
            (false, false) => Self::Int(ty.range().0).to(ty),
        }
    }

    /// The bits of a float of type `ty`.
    pub fn raw(self, ty: Type) -> u64 {
        match ty {
            Type::F16 => f16::from_f64(self.float()).to_bits().into(),
            Type::Bf16 => bf16::from_f64(self.float()).to_bits().into(),
            Type::F32 => (self.float() as f32).to_bits().into(),
            _ => self.float().to_bits(),
        }
    }

    fn key(self) -> (std::mem::Discriminant<Self>, i128, u64, u64) {
        let z = self.complex();
        (std::mem::discriminant(&self), self.int(), z.re.to_bits(), z.im.to_bits())
    }
}

/// By bits, so that NaN equals itself and the two zeros differ.
impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}
impl Eq for Constant {}

impl hash::Hash for Constant {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(x) => write!(f, "{x}"),
            Self::Int(x) => write!(f, "{x}"),
            Self::Float(x) => write!(f, "{x:?}"),
            Self::Complex(z) => write!(f, "({z})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_are_those_of_as() {
        assert_eq!(Constant::Int(305).to(Type::I8), Constant::Int(49));
        assert_eq!(Constant::Int(-4).to(Type::U32), Constant::Int(4_294_967_292));
        assert_eq!(Constant::Float(-4.4).to(Type::U8), Constant::Int(0));
        assert_eq!(Constant::Float(1e30).to(Type::I16), Constant::Int(32_767));
        assert_eq!(Constant::Float(f64::NAN).to(Type::I32), Constant::Int(0));
        assert_eq!(Constant::Float(1e-9).to(Type::F16), Constant::Float(0.0));
        assert_eq!(Constant::Int(16_777_217).to(Type::F32), Constant::Float(16_777_216.0));
    }
}
