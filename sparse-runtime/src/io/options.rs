//! What a reader must be told, because a file does not say it.

use super::format::Layout;
use super::{Format, Readable, Summary, contents, from_path, summary};
use crate::Error;
use std::io::Read;
use std::path::Path;

/// Reads a file that counts from 0, or one of several matrices in a file.
///
/// ```
/// use sparse_runtime::{io, prelude::*};
///
/// let a: Csr<f64> = io::Options::new().zero_based().read_from("0 2 1.5\n".as_bytes(), io::Format::Tns)?;
/// assert_eq!((a.shape(), a.get([0, 2])), ([1, 3], Some(1.5)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Options {
    is_zero_based: bool,
    pub(super) name: Option<String>,
}

impl Options {
    /// What [`read`](super::read) uses.
    pub fn new() -> Self {
        Self::default()
    }

    /// Indices start at 0. In NumPy's files they always do, and in text they otherwise start at 1.
    pub fn zero_based(self) -> Self {
        Self { is_zero_based: true, ..self }
    }

    /// Chooses one matrix of several.
    ///
    /// In an `.npz`, `"adj"` chooses the arrays `adj_data`, `adj_shape` and so on, or `adj.data` and so on, or else the
    /// dense array `adj`. In a tar archive, it chooses a file by its name, with or without the extension.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Like [`read`](super::read).
    ///
    /// # Errors
    /// As for that, and [`Error::Unsupported`] if a name is given for a format that holds one matrix.
    pub fn read<R: Readable>(&self, path: impl AsRef<Path>) -> Result<R, Error> {
        from_path(path.as_ref(), |file, format| self.read_from(file, format))
    }

    /// Like [`read_from`](super::read_from).
    ///
    /// # Errors
    /// As for [`read`](Self::read), with an empty path.
    pub fn read_from<R: Readable>(&self, mut reader: impl Read, format: Format) -> Result<R, Error> {
        self.check(format)?;
        R::from_contents(contents(&mut reader, format, R::RANK, self)?)
    }

    /// Like [`inspect`](super::inspect).
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn inspect(&self, path: impl AsRef<Path>) -> Result<Summary, Error> {
        from_path(path.as_ref(), |file, format| self.inspect_from(file, format))
    }

    /// Like [`inspect_from`](super::inspect_from).
    ///
    /// # Errors
    /// As for [`read`](Self::read), with an empty path.
    pub fn inspect_from(&self, mut reader: impl Read, format: Format) -> Result<Summary, Error> {
        self.check(format)?;
        summary(&mut reader, format, self)
    }

    /// The first index in a text file.
    pub(super) fn first(&self) -> usize {
        usize::from(!self.is_zero_based)
    }

    pub(super) fn check(&self, format: Format) -> Result<(), Error> {
        match &self.name {
            Some(name) if !matches!(format.encoding().layout, Layout::Npz | Layout::Tar) => Err(Error::Unsupported {
                message: format!("{} holds one matrix, so it has none named {name:?}", format.encoding()),
            }),
            _ => Ok(()),
        }
    }
}

/// Ends a message about a file that holds these. It shows the first few.
pub(super) fn how_to_choose(names: &[String]) -> String {
    let shown = Vec::from_iter(names.iter().take(NAMES_SHOWN).map(|name| super::quoted(name.as_bytes()))).join(", ");
    let more = if names.len() > NAMES_SHOWN { " and more" } else { "" };
    format!("{shown}{more}; choose one with `io::Options::new().named(..).read(path)`")
}

pub(super) const NAMES_SHOWN: usize = 12;

/// Ends a message about an index of 0.
pub(super) const HOW_TO_COUNT_FROM_ZERO: &str =
    "if the file counts from 0, read it with `io::Options::new().zero_based().read(path)`";
