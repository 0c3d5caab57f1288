//! Element types. Given one, this says its name, kind and width, and the type that it accumulates in.

use crate::ids::HiddenId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
    F16,
    Bf16,
    F32,
    F64,
    Complex32,
    Complex64,
    /// Only for subscripts, on entry.
    I128,
    /// A generic parameter, or whatever an opaque call returns: only rustc knows it.
    Hidden(Hidden),
    /// The type in which a hidden type accumulates.
    Wide(Hidden),
    /// That type in double precision.
    Double(Hidden),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hidden {
    pub id: HiddenId,
    /// Whether it may be a type of the user's, which has few laws.
    pub may_be_own: bool,
}

/// A set of kinds of element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u8);

impl Kinds {
    pub const BOOL: Self = Self(1);
    pub const SIGNED: Self = Self(2);
    pub const UNSIGNED: Self = Self(4);
    pub const FLOAT: Self = Self(8);
    pub const COMPLEX: Self = Self(16);
    pub const INTEGER: Self = Self::SIGNED.or(Self::UNSIGNED);
    pub const BITS: Self = Self::INTEGER.or(Self::BOOL);
    pub const REAL: Self = Self::INTEGER.or(Self::FLOAT);
    pub const ORDERED: Self = Self::REAL.or(Self::BOOL);
    pub const INEXACT: Self = Self::FLOAT.or(Self::COMPLEX);
    pub const NUMBER: Self = Self::REAL.or(Self::COMPLEX);
    pub const ANY: Self = Self::NUMBER.or(Self::BOOL);

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Option<Self> {
        Some(Self(self.0 & other.0)).filter(|both| both.0 != 0)
    }
}

const NAMED: [(Type, &str); 17] = [
    (Type::Bool, "bool"),
    (Type::I8, "i8"),
    (Type::I16, "i16"),
    (Type::I32, "i32"),
    (Type::I64, "i64"),
    (Type::Isize, "isize"),
    (Type::U8, "u8"),
    (Type::U16, "u16"),
    (Type::U32, "u32"),
    (Type::U64, "u64"),
    (Type::Usize, "usize"),
    (Type::F16, "f16"),
    (Type::Bf16, "bf16"),
    (Type::F32, "f32"),
    (Type::F64, "f64"),
    (Type::Complex32, "Complex<f32>"),
    (Type::Complex64, "Complex<f64>"),
];

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        NAMED.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        NAMED.iter().find(|row| row.0 == self).map_or(if self == Self::I128 { "i128" } else { "_" }, |row| row.1)
    }

    fn kinds(self) -> Kinds {
        match self {
            Self::Bool => Kinds::BOOL,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize | Self::I128 => Kinds::SIGNED,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 | Self::Usize => Kinds::UNSIGNED,
            Self::F16 | Self::Bf16 | Self::F32 | Self::F64 => Kinds::FLOAT,
            Self::Complex32 | Self::Complex64 => Kinds::COMPLEX,
            Self::Hidden(_) | Self::Wide(_) | Self::Double(_) => Kinds::ANY,
        }
    }

    pub fn is_hidden(self) -> bool {
        matches!(self, Self::Hidden(_) | Self::Wide(_) | Self::Double(_))
    }

    pub fn may_be_own(self) -> bool {
        matches!(self.element(), Self::Hidden(Hidden { may_be_own: true, .. }))
    }

    /// For the accumulator of a hidden type, that type.
    pub fn element(self) -> Self {
        if let Self::Wide(hidden) | Self::Double(hidden) = self { Self::Hidden(hidden) } else { self }
    }

    /// Whether the type could be one of these kinds. A hidden type could be any.
    pub fn may_be(self, kinds: Kinds) -> bool {
        self.kinds().and(kinds).is_some()
    }

    pub fn is(self, kinds: Kinds) -> bool {
        !self.is_hidden() && self.may_be(kinds)
    }

    /// The width of a type that is not hidden or complex.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            _ => 64,
        }
    }

    /// The bytes of a type that is not hidden.
    pub fn size(self) -> usize {
        self.part().map_or(self.bits().div_ceil(8) as usize, |part| 2 * part.size())
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        let count = 1_i128 << self.bits();
        if self.is(Kinds::SIGNED) { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// The type of a complex number's parts.
    pub fn part(self) -> Option<Self> {
        match self {
            Self::Complex32 => Some(Self::F32),
            Self::Complex64 => Some(Self::F64),
            _ => None,
        }
    }

    /// For `f32` or `f64`: products of numbers between this and its inverse are normal, and so are sums of two.
    pub fn safe_factor(self) -> f64 {
        2_f64.powi(if self == Self::F32 { 60 } else { 500 })
    }

    /// The type that `to_bits` gives.
    pub fn raw(self) -> Option<Self> {
        let unsigned = [Self::U16, Self::U32, Self::U64].into_iter().find(|ty| ty.bits() == self.bits());
        unsigned.filter(|_| self.is(Kinds::FLOAT))
    }

    /// The type in which reductions of this one accumulate.
    pub fn accumulator(self) -> Self {
        match self {
            Self::F16 | Self::Bf16 => Self::F32,
            Self::Hidden(hidden) => Self::Wide(hidden),
            other => other,
        }
    }

    /// An accumulator's type in double precision.
    pub fn double(self) -> Self {
        match self {
            Self::F32 => Self::F64,
            Self::Complex32 => Self::Complex64,
            Self::Wide(hidden) => Self::Double(hidden),
            other => other,
        }
    }
}
