//! What becomes of the entries that share a place.

use crate::{Element, Error};

/// Takes a place that has duplicates and their total, and gives the value to store there or the reason not to.
pub(crate) trait Merge<T>: Fn(&[usize], Option<T>) -> Result<T, Error> {}
impl<T, F: Fn(&[usize], Option<T>) -> Result<T, Error>> Merge<T> for F {}

/// The usual [`Merge`]: the total, if it fits.
pub(crate) fn summed<T: Element>(at: &[usize], total: Option<T>) -> Result<T, Error> {
    total.ok_or_else(|| Error::TooLarge {
        message: format!("the duplicates at {at:?} overflow `{}`; use a wider element type", T::label()),
    })
}
