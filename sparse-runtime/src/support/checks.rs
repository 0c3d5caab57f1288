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

/// Subscripts are computed in `i64`, which is safe while they and their dimensions stay below this.
const LARGEST_SUBSCRIPT: i128 = 1 << 61;

/// A subscript that takes the values `low..=high` must stay inside its dimension, unless it is `padded`.
pub fn reach(kernel: &str, subscript: &str, [low, high]: [i128; 2], of: Dimension<'_>, padded: bool) -> Outcome {
    let size = of.1[of.2] as i128;
    let message = || format!("in `{kernel}`, `{subscript}` runs from {low} to {high} over {}", describe(of));
    if !padded && (low < 0 || high >= size) {
        return Err(Box::new(Error::Shape { message: message() + "; to pad instead, read it with `get`" }));
    }
    if size.max(high - low) >= LARGEST_SUBSCRIPT {
        return Err(Box::new(Error::TooLarge { message: message() + ", but such a subscript needs sizes below 2^61" }));
    }
    Ok(())
}

/// A computed subscript must be inside its dimension.
#[inline(always)]
pub fn gather<const N: usize>(kernel: &str, at: usize, name: &str, shape: [usize; N], dimension: usize) -> Outcome {
    if at < shape[dimension] { Ok(()) } else { Err(outside(kernel, at, (name, &{ shape }, dimension))) }
}

#[cold]
pub fn outside(kernel: &str, at: usize, of: Dimension<'_>) -> Box<Error> {
    // One that is too large for `isize` was negative.
    let message = format!("in `{kernel}`, the subscript {} lies outside {}", at.cast_signed(), describe(of));
    Box::new(Error::OutOfBounds { message })
}

/// An integer that can be added to a subscript.
#[diagnostic::on_unimplemented(message = "a subscript cannot hold a `{Self}`", label = "this must be an integer")]
pub trait Shift {
    fn exact(self) -> i128;
}

macro_rules! shifts {
    ($($t:ty)*) => {$(
        impl Shift for $t {
            #[inline]
            fn exact(self) -> i128 {
                self as i128
            }
        }
    )*};
}

shifts!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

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
