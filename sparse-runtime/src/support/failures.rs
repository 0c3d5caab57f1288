//! How generated code fails, with a message that the compiler wrote.

use super::Outcome;
use crate::Error;

/// The variants of [`Error`] that a kernel can fail with. Each holds one text, but for `Densifies`, whose numbers
/// are a place.
#[derive(Clone, Copy)]
pub enum FailureKind {
    Shape,
    OutOfBounds,
    TooLarge,
    Densifies,
    DivisionByZero,
}

/// The error's text is `pieces`, with a number between each two.
#[inline(always)]
pub fn fail(kind: FailureKind, pieces: &[&str], numbers: &[i128]) -> Outcome {
    Err(failure(kind, pieces, numbers))
}

#[cold]
fn failure(kind: FailureKind, pieces: &[&str], numbers: &[i128]) -> Box<Error> {
    let later = numbers.iter().zip(&pieces[1..]).map(|(number, piece)| format!("{number}{piece}"));
    let text = pieces[0].to_owned() + &String::from_iter(later);
    Box::new(match kind {
        FailureKind::Shape => Error::Shape { message: text },
        FailureKind::OutOfBounds => Error::OutOfBounds { message: text },
        FailureKind::TooLarge => Error::TooLarge { message: text },
        FailureKind::Densifies => {
            Error::Densifies { kernel: pieces[0].to_owned(), place: numbers.iter().map(|&at| at as usize).collect() }
        }
        FailureKind::DivisionByZero => Error::DivisionByZero { kernel: text, row: None },
    })
}

#[cold]
pub fn unsupported<R>(message: &str) -> Outcome<R> {
    Err(Box::new(Error::Unsupported { message: message.to_owned() }))
}

/// Gives a kernel's loops a function of their own to fail from.
#[inline(always)]
pub fn attempt<R>(loops: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
    loops()
}
