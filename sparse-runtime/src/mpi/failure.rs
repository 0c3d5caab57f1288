//! An [`Error`] encoded as text, so that it can be kept, cloned and sent to other ranks.

use crate::Error;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The variant, a number, a name and a message, with a NUL after each but the last.
#[derive(Clone, Debug)]
pub struct Failure(pub(super) String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (variant, number, name, message) = match &error {
            Error::Shape { message } => ("shape", 0, String::new(), message.clone()),
            Error::OutOfBounds { message } => ("bounds", 0, String::new(), message.clone()),
            Error::TooLarge { message } => ("large", 0, String::new(), message.clone()),
            Error::Malformed { message } => ("malformed", 0, String::new(), message.clone()),
            Error::Unsupported { message } => ("unsupported", 0, String::new(), message.clone()),
            Error::Densifies { kernel, place } => {
                ("densifies", 0, kernel.clone(), Vec::from_iter(place.iter().map(usize::to_string)).join(" "))
            }
            Error::DivisionByZero { kernel, row } => {
                ("division", 0, kernel.clone(), String::from_iter(row.map(|row| row.to_string())))
            }
            Error::Parse { path, line, message } => ("parse", *line, path.display().to_string(), message.clone()),
            Error::Io { path, source } => {
                ("io", source.raw_os_error().unwrap_or(0) as usize, path.display().to_string(), source.to_string())
            }
            Error::Rank { message, .. } => ("rank", 0, String::new(), message.clone()),
            other => ("rank", 0, String::new(), format!("failed: {other}")),
        };
        Self(format!("{variant}\0{number}\0{name}\0{message}"))
    }
}

impl From<Box<Error>> for Failure {
    fn from(error: Box<Error>) -> Self {
        Self::from(*error)
    }
}

impl Failure {
    /// Runs a user's code, whose panic is a failure too.
    pub(super) fn catching<X>(work: impl FnOnce() -> Result<X, Error>) -> Result<X, Self> {
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::Rank { rank: 0, message: format!("panicked: {}", text.unwrap_or("with no message")) })
        });
        Ok(outcome?)
    }

    /// The error that every rank gets, if this happened on `rank`.
    pub(super) fn on(&self, rank: usize) -> Error {
        let mut fields = self.0.splitn(4, '\0').map(str::to_owned);
        let mut next = || fields.next().unwrap_or_default();
        let variant = next();
        let number = next().parse().unwrap_or(0);
        let name = next();
        let cause = next();
        let message = format!("{cause} (on rank {rank})");
        match variant.as_str() {
            "shape" => Error::Shape { message },
            "bounds" => Error::OutOfBounds { message },
            "large" => Error::TooLarge { message },
            "malformed" => Error::Malformed { message },
            "unsupported" => Error::Unsupported { message },
            "densifies" => Error::Densifies { kernel: name, place: cause.split(' ').flat_map(str::parse).collect() },
            "division" => Error::DivisionByZero { kernel: name, row: cause.parse().ok() },
            "parse" => Error::Parse { path: name.into(), line: number, message },
            "io" if number == 0 => Error::Io { path: name.into(), source: io::Error::other(message) },
            "io" => {
                let kind = io::Error::from_raw_os_error(number as i32).kind();
                Error::Io { path: name.into(), source: io::Error::new(kind, message) }
            }
            _ => Error::Rank { rank, message: cause },
        }
    }
}
