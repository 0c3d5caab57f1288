//! Any element's value, without its type: the form in which files give and take values.

use super::Filed;

#[derive(Clone, Copy)]
pub enum Exact {
    Integer(i128),
    /// A whole number that is too large for that.
    Large(u128),
    /// A real number has an imaginary part of zero.
    Float(f64, f64),
}

impl Exact {
    #[inline(always)]
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Integer(x) => x.checked_neg().map_or(Self::Large(x.unsigned_abs()), Self::Integer),
            Self::Large(x) => 0_i128.checked_sub_unsigned(x).map_or(Self::Float(-(x as f64), 0.0), Self::Integer),
            Self::Float(re, im) => Self::Float(-re, -im),
        }
    }

    pub(crate) fn is_zero(self) -> bool {
        matches!(self, Self::Integer(0) | Self::Float(0.0, 0.0))
    }

    #[inline(always)]
    pub(crate) fn conjugated(self) -> Self {
        match self {
            Self::Integer(_) | Self::Large(_) => self,
            Self::Float(re, im) => Self::Float(re, -im),
        }
    }

    /// Integers stay exact, and floats may be rounded but not overflow.
    #[inline(always)]
    pub(crate) fn fit<T: Filed>(self) -> Result<T, String> {
        let fitted = match self {
            Self::Integer(x) => T::from_file_integer(x),
            Self::Large(x) => T::from_file_large(x),
            Self::Float(re, im) => T::from_file(re, im),
        };
        fitted.ok_or_else(|| self.misfit(T::LABEL))
    }

    #[cold]
    fn misfit(self, label: &str) -> String {
        let value = match self {
            Self::Integer(x) => x.to_string(),
            Self::Large(x) => x.to_string(),
            Self::Float(re, 0.0) => format!("{re:?}"),
            Self::Float(re, im) => format!("{re:?}{im:+?}i"),
        };
        cannot_hold(label, &value)
    }
}

pub(crate) fn cannot_hold(label: &str, value: &str) -> String {
    format!("`{label}` cannot hold {value}; read the file as another element type")
}
