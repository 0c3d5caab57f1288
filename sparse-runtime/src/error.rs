//! The one error type. Every failure in the crate is reported as an [`Error`], or as a panic with its message.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a constructor, a kernel or a reader failed. `Display` gives a sentence that names the cause.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The shapes of a kernel's operands do not fit each other.
    #[non_exhaustive]
    Shape {
        /// The operands and their shapes.
        message: String,
    },
    /// A sparse result would be non-zero where its sparse operands store nothing.
    #[non_exhaustive]
    Densifies {
        /// The kernel's name.
        kernel: String,
        /// One place at which it is. A kernel on a GPU names none, and leaves this empty.
        place: Vec<usize>,
    },
    /// An integer was divided by zero, or a triangular solve met a zero on the diagonal.
    #[non_exhaustive]
    DivisionByZero {
        /// The name of the kernel or the solve.
        kernel: String,
        /// For a solve, the first row that has such a zero.
        row: Option<usize>,
    },
    /// An entry or an index lies outside its tensor.
    #[non_exhaustive]
    OutOfBounds {
        /// The index and the shape.
        message: String,
    },
    /// A size or a count is more than the index type or memory can hold, or a sum of duplicates more than
    /// their integer type can.
    #[non_exhaustive]
    TooLarge {
        /// What did not fit, and where.
        message: String,
    },
    /// Buffers do not describe a tensor.
    #[non_exhaustive]
    Malformed {
        /// The array, the position in it and the rule broken.
        message: String,
    },
    /// A file's contents are wrong.
    #[non_exhaustive]
    Parse {
        /// The file. It is empty if the bytes came from a reader.
        path: PathBuf,
        /// The line, counted from 1, or 0 in a binary file.
        line: usize,
        /// What is wrong there.
        message: String,
    },
    /// A file could not be opened, read or written.
    #[non_exhaustive]
    Io {
        /// The file. It is empty for a reader or a writer.
        path: PathBuf,
        /// What the operating system reported.
        source: io::Error,
    },
    /// A kernel's text has a mistake, or is past a limit.
    #[non_exhaustive]
    Compile {
        /// The line, counted from 1.
        line: usize,
        /// The character in that line, counted from 1.
        column: usize,
        /// What is wrong there, and how to mend it.
        message: String,
    },
    /// A kernel that was compiled at run time is called with other types than it has.
    #[non_exhaustive]
    Type {
        /// The parameter or the result, and both types.
        message: String,
    },
    /// There is no GPU, it has been lost, or a kernel's tensors are on different ones.
    #[non_exhaustive]
    Device {
        /// What happened, and what to do.
        message: String,
    },
    /// An MPI rank has stopped or panicked, or has failed in a way that no other variant carries between ranks.
    #[non_exhaustive]
    Rank {
        /// Its number.
        rank: usize,
        /// What it did.
        message: String,
    },
    /// The request is well formed, but cannot be served.
    #[non_exhaustive]
    Unsupported {
        /// What was asked, and what would work.
        message: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shape { message }
            | Self::OutOfBounds { message }
            | Self::TooLarge { message }
            | Self::Malformed { message }
            | Self::Type { message }
            | Self::Device { message }
            | Self::Unsupported { message } => f.write_str(message),
            Self::Densifies { kernel, place } => {
                let example = if place.is_empty() { String::new() } else { format!(", as at {place:?}") };
                write!(
                    f,
                    "`{kernel}` is not zero where its sparse operands store nothing{example}, so its sparse result would \
                     fill up; compute only stored entries with `.get(..)?`, return `Filled<..>` or a dense array, or add \
                     `allow_dense`"
                )
            }
            Self::DivisionByZero { kernel, row: None } => write!(f, "`{kernel}` divides an integer by zero"),
            Self::DivisionByZero { kernel, row: Some(row) } => {
                write!(f, "`{kernel}` divides by zero: the diagonal has a zero or a gap in row {row}")
            }
            Self::Parse { path, line: 0, message } => write!(f, "{}{message}", named(path, ": ")),
            Self::Parse { path, line, message } => write!(f, "{}line {line}: {message}", named(path, ", ")),
            Self::Compile { line, column, message } => write!(f, "line {line}, column {column}: {message}"),
            Self::Rank { rank, message } => write!(f, "rank {rank} {message}"),
            Self::Io { path, source } => write!(f, "{}{source}", named(path, ": ")),
        }
    }
}

fn named(path: &Path, then: &str) -> String {
    if path.as_os_str().is_empty() { String::new() } else { format!("{}{then}", path.display()) }
}

impl Error {
    /// Names the file that was being read or written.
    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        match &mut self {
            Self::Parse { path, .. } | Self::Io { path, .. } => *path = file.to_owned(),
            Self::TooLarge { message } | Self::Unsupported { message } => message.insert_str(0, &named(file, ": ")),
            _ => {}
        }
        self
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io { source, .. } => Some(source),
            _ => None,
        }
    }
}

/// An [`Error`] behind one pointer, so that results stay in registers inside loops.
pub type Outcome<T = ()> = Result<T, Box<Error>>;

impl From<Box<Error>> for Error {
    fn from(error: Box<Error>) -> Self {
        *error
    }
}

/// How a function that does not return `Result` fails.
#[inline]
#[track_caller]
pub fn or_panic<R>(outcome: Outcome<R>) -> R {
    match outcome {
        Ok(result) => result,
        Err(error) => panic!("{error}"),
    }
}

#[cold]
pub(crate) fn too_large(message: fmt::Arguments<'_>) -> Box<Error> {
    Box::new(Error::TooLarge { message: message.to_string() })
}
