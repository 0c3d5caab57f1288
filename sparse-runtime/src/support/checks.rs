//! The checks that a kernel makes on entry, and the failures that it can report.

use super::Outcome;
use crate::Error;

/// An operand's name and shape, and one of its dimensions.
type Dimension<'a> = (&'a str, &'a [usize], usize);

/// Two dimensions with the same index must have the same size.
#[inline]
pub fn agree(kernel: &str, index: &str, first: Dimension<'_>, second: Dimension<'_>) -> Outcome {
    #[cold]
    fn error(kernel: &str, index: &str, both: [Dimension<'_>; 2]) -> Box<Error> {
        let [first, second] = both.map(describe);
        Box::new(Error::Shape { message: format!("in `{kernel}`, `{index}` runs over {first} and {second}") })
    }
    if first.1[first.2] == second.1[second.2] { Ok(()) } else { Err(error(kernel, index, [first, second])) }
}

/// A range set by `extent` must stay inside a dimension, and cover all of a target's.
#[inline]
pub fn within(kernel: &str, index: &str, extent: usize, of: Dimension<'_>, whole: bool) -> Outcome {
    let size = of.1[of.2];
    if extent == size || (extent < size && !whole) {
        return Ok(());
    }
    let message = format!("in `{kernel}`, `{index}` has extent {extent} but runs over {}", describe(of));
    Err(Box::new(Error::Shape { message }))
}

fn describe((name, shape, dimension): Dimension<'_>) -> String {
    format!("{} (dimension {dimension} of `{name}`, whose shape is {shape:?})", shape[dimension])
}

#[inline(always)]
pub fn densifies(kernel: &str) -> Outcome {
    Err(failure(kernel, |kernel| Error::Densifies { kernel }))
}

#[inline(always)]
pub fn division_by_zero(kernel: &str) -> Outcome {
    Err(failure(kernel, |kernel| Error::DivisionByZero { kernel }))
}

#[cold]
fn failure(kernel: &str, error: fn(String) -> Error) -> Box<Error> {
    Box::new(error(kernel.to_owned()))
}

/// Gives a kernel's loops a function of their own to fail from.
#[inline(always)]
pub fn attempt<R>(loops: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
    loops()
}
