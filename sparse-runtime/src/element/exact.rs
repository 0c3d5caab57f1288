//! Any element's value, without its type: the form in which files give and take values.

use super::Scalar;

#[derive(Clone, Copy)]
pub enum Exact {
    Integer(i128),
    /// A real number has an imaginary part of zero.
    Float(f64, f64),
}

impl Exact {
    #[inline(always)]
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Integer(x) => Self::Integer(x.saturating_neg()),
            Self::Float(re, im) => Self::Float(-re, -im),
        }
    }

    #[inline(always)]
    pub(crate) fn conjugated(self) -> Self {
        match self {
            Self::Integer(_) => self,
            Self::Float(re, im) => Self::Float(re, -im),
        }
    }

    /// Integers stay exact, and floats may be rounded but not overflow.
    #[inline(always)]
    pub(crate) fn fit<T: Scalar>(self) -> Result<T, String> {
        let fitted = match self {
            Self::Integer(x) => T::from_file_integer(x),
            Self::Float(re, im) => T::from_file(re, im),
        };
        fitted.ok_or_else(|| self.misfit(T::LABEL))
    }

    #[cold]
    fn misfit(self, label: &str) -> String {
        let value = match self {
            Self::Integer(x) => x.to_string(),
            Self::Float(re, 0.0) => format!("{re:?}"),
            Self::Float(re, im) => format!("{re:?}{im:+?}i"),
        };
        cannot_hold(label, &value)
    }
}

pub(crate) fn cannot_hold(label: &str, value: &str) -> String {
    format!("`{label}` cannot hold {value}; read the file as another element type")
}
