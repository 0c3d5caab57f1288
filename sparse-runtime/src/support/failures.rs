//! How generated code fails: a message that the compiler wrote goes in, and an [`Error`] comes out.

use super::Outcome;
use crate::Error;

/// The error of this variant, whose text is `pieces` with a number between each two.
#[inline(always)]
pub fn fail(variant: &str, pieces: &[&str], numbers: &[i128]) -> Outcome {
    Err(failure(variant, pieces, numbers))
}

#[cold]
fn failure(variant: &str, pieces: &[&str], numbers: &[i128]) -> Box<Error> {
    let later = numbers.iter().zip(&pieces[1..]).map(|(number, piece)| format!("{number}{piece}"));
    let text = pieces[0].to_owned() + &String::from_iter(later);
    Box::new(Error::named(variant, text).expect("the compiler names only variants that hold one text"))
}

/// Gives a kernel's loops a function of their own to fail from.
#[inline(always)]
pub fn attempt<R>(loops: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
    loops()
}
