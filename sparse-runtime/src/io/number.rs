//! One field of a text file as a number. A field is taken whole or refused.

use crate::Element;

/// A value as a file gives it, before it is fitted to an element type.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i128),
    Complex(f64, f64),
}

impl Number {
    pub fn negated(self) -> Self {
        match self {
            Self::Integer(x) => Self::Integer(x.saturating_neg()),
            Self::Complex(re, im) => Self::Complex(-re, -im),
        }
    }

    pub fn conjugated(self) -> Self {
        match self {
            Self::Integer(_) => self,
            Self::Complex(re, im) => Self::Complex(re, -im),
        }
    }

    pub fn fit<T: Element>(self) -> Result<T, String> {
        let fitted = match self {
            Self::Integer(x) => T::from_file_integer(x),
            Self::Complex(re, im) => T::from_file(re, im),
        };
        fitted.ok_or_else(|| {
            let value = match self {
                Self::Integer(x) => x.to_string(),
                Self::Complex(re, 0.0) => format!("{re:?}"),
                Self::Complex(re, im) => format!("{re:?}{im:+?}i"),
            };
            format!("`{}` cannot hold {value}; read the file as another element type", T::LABEL)
        })
    }
}

/// The start of a field, safe to print.
pub(super) fn quoted(field: &[u8]) -> String {
    const SHOWN: usize = 40;
    let text = String::from_utf8_lossy(&field[..field.len().min(SHOWN)]);
    format!("`{}{}`", text.escape_debug(), if field.len() > SHOWN { "..." } else { "" })
}

pub(super) fn whole<N: std::str::FromStr>(field: &[u8]) -> Option<N> {
    std::str::from_utf8(field).ok()?.parse().ok()
}

/// An integer, which may be written as a float, as in `3.0` or `1e3`.
pub(super) fn integer(field: &[u8]) -> Result<i128, String> {
    let as_float = || <i64 as crate::element::Scalar>::from_file(real(field).ok()?, 0.0);
    whole(field).or_else(|| as_float().map(i128::from)).ok_or_else(|| format!("{} is not an integer", quoted(field)))
}

/// A float, which may have Fortran's `D` for an exponent.
pub(super) fn real(field: &[u8]) -> Result<f64, String> {
    let respelled = || field.iter().map(|&b| if b.eq_ignore_ascii_case(&b'd') { b'e' } else { b });
    match fast_float2::parse(field).or_else(|_| fast_float2::parse(Vec::from_iter(respelled()))) {
        Ok(x) if f64::is_infinite(x) && field.iter().any(u8::is_ascii_digit) => {
            Err(format!("{} is too large for `f64`", quoted(field)))
        }
        Ok(x) => Ok(x),
        Err(_) if field.contains(&b',') => Err(format!(
            "{} is not a number; write decimals with a point, and separate fields with spaces",
            quoted(field)
        )),
        Err(_) => Err(format!("{} is not a number", quoted(field))),
    }
}
