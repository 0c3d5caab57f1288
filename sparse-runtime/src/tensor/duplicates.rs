//! Sums the entries that share a place.
//!
//! A run of duplicates is summed whole, in a wider type, and narrowed once. So only an integer's total has to fit,
//! whatever the order of its terms, and a long run of narrow floats does not stall.

use crate::element::Exact;
use crate::{Element, Error};

/// Takes a place that has duplicates and their [`total`], and gives the value to store there or the reason not to.
pub(crate) trait Merge<T>: Fn(&[usize], Option<T>) -> Result<T, Error> {}
impl<T, F: Fn(&[usize], Option<T>) -> Result<T, Error>> Merge<T> for F {}

/// `None` if an integer type cannot hold it. Floats are added in order, as `f64`s, and `bool`s are or-ed.
pub(super) fn total<T: Element>(first: T, others: impl Iterator<Item = T>) -> Option<T> {
    if T::IS_BOOL {
        return Some(others.fold(first, T::op_add));
    }
    match others.map(T::to_file).fold(T::to_file(first), add) {
        Exact::Integer(sum) => T::from_file_integer(sum),
        Exact::Float(re, _) if !T::IS_COMPLEX => Some(T::cast_f64(re)),
        Exact::Float(re, im) if T::IS_DOUBLE => T::from_file(re, im),
        // Rounded here, since `from_file` refuses a part that would overflow to an infinity.
        Exact::Float(re, im) => T::from_file((re as f32).into(), (im as f32).into()),
    }
}

#[inline(always)]
fn add(sum: Exact, term: Exact) -> Exact {
    match (sum, term) {
        // It would take 2^63 terms to overflow.
        (Exact::Integer(x), Exact::Integer(y)) => Exact::Integer(x + y),
        (Exact::Float(re, im), Exact::Float(x, y)) => Exact::Float(re + x, im + y),
        _ => unreachable!("the terms have one type"),
    }
}

/// The usual [`Merge`]: the total, if it fits.
pub(crate) fn summed<T: Element>(at: &[usize], total: Option<T>) -> Result<T, Error> {
    total.ok_or_else(|| Error::TooLarge {
        message: format!("the duplicates at {at:?} overflow `{}`; use a wider element type", T::LABEL),
    })
}
