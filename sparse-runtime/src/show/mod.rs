//! Tensors for people to look at: `Display`, and pictures of patterns.

mod grid;
mod pattern;

use crate::element::Exact;
use crate::tensor::{Listed, Listing, spelling};
use crate::{Compressed, Dense, Element, Filled, IndexType, Levels, Tensor, View};
pub(crate) use pattern::svg;
use std::fmt;

/// How many entries are listed where there is neither a grid nor a picture.
const LISTED: usize = 10;

/// The shape, type and entry count, and then a grid if the tensor is small, a picture of the pattern if it is a
/// large matrix, or else its first entries.
///
/// Floats have six significant digits, unless a precision is given, as in `{:.2}`. `{:?}` gives every entry exactly.
///
/// ```
/// use sparse_runtime::prelude::*;
///
/// let a = Csr::<f64>::from_dense(&array![[1.5, 0.0, -2.0], [0.0, 10.0, 0.0]]);
/// assert_eq!(a.to_string(), "\
/// 2 x 3 Csr<f64> with 3 entries
///   1.5     ·  -2.0
///     ·  10.0     ·");
/// ```
impl<T: Element, L: Levels, I: IndexType> fmt::Display for Tensor<T, L, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(f, &self.listing(), &spelling::tensor(T::LABEL, L::LEVELS, I::INDEX_LABEL), None)
    }
}

/// As for [`Tensor`].
impl<T: Element, const OUTER: usize, const INNER: usize, I: IndexType> fmt::Display for View<'_, T, OUTER, INNER, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let levels = <(Dense<OUTER>, Compressed<INNER>)>::LEVELS;
        show(f, &self.listing(), &spelling::view(T::LABEL, levels, I::INDEX_LABEL), None)
    }
}

/// As for [`Tensor`], with the fill in the first line.
impl<T: Element, L: Levels, I: IndexType> fmt::Display for Filled<Tensor<T, L, I>> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("Filled<{}>", spelling::tensor(T::LABEL, L::LEVELS, I::INDEX_LABEL));
        show(f, &self.stored.listing(), &name, Some(self.fill))
    }
}

fn show<T: Element>(f: &mut fmt::Formatter<'_>, listing: &Listing<'_, T>, name: &str, fill: Option<T>) -> fmt::Result {
    let Listing { shape, count, .. } = listing;
    let precision = f.precision();
    write!(f, "{} {name} with {}", sizes(shape), entries(*count))?;
    fill.map_or(Ok(()), |fill| write!(f, ", and {} elsewhere", element(fill, precision)))?;
    let spelled = listing.entries().map(|(at, value)| (at, element(value, precision)));
    let lines = match shape[..] {
        _ if shape.contains(&0) => Vec::new(),
        _ if grid::holds(shape) => grid::lines(shape, spelled),
        [rows, columns] => pattern::shaded([rows, columns], listing.entries().map(|(at, _)| [at[0], at[1]])),
        _ => {
            let first = spelled.take(LISTED).map(|(at, value)| format!("{:?}  {value}", &at[..shape.len()]));
            first.chain((*count > LISTED).then(|| format!("and {} more", count - LISTED))).collect()
        }
    };
    lines.iter().try_for_each(|line| write!(f, "\n  {line}"))
}

fn sizes(shape: &[usize]) -> String {
    match shape {
        [length] => format!("{length}-element"),
        _ => Vec::from_iter(shape.iter().map(usize::to_string)).join(" x "),
    }
}

fn entries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}

fn element<T: Element>(value: T, precision: Option<usize>) -> String {
    let float = |x: f64| match precision {
        Some(digits) => format!("{x:.digits$}"),
        None => format!("{:?}", format!("{x:.5e}").parse().unwrap_or(x)),
    };
    match T::exact(value) {
        None | Some(Exact::Integer(_) | Exact::Large(_)) => format!("{value:?}"),
        Some(Exact::Float(re, im)) if T::IS_COMPLEX => {
            format!("{}{}{}i", float(re), if im.is_sign_negative() { '-' } else { '+' }, float(im.abs()))
        }
        Some(Exact::Float(x, _)) => float(x),
    }
}
