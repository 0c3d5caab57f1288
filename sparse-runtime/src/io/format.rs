//! The file formats, and the extension that names each.

use crate::Error;
use std::path::Path;

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Matrix Market, `.mtx`: sparse or dense, of rank 1 or 2.
    Mtx,
    /// Matrix Market with gzip, `.mtx.gz`.
    MtxGz,
    /// FROSTT, `.tns`: sparse, of any rank, and not complex.
    Tns,
    /// FROSTT with gzip, `.tns.gz`.
    TnsGz,
    /// What `scipy.sparse.save_npz` writes, `.npz`: sparse, of any rank.
    Npz,
    /// What `numpy.save` writes, `.npy`: dense, of any rank.
    Npy,
}

const EXTENSIONS: [(&str, Format); 6] = [
    (".mtx", Format::Mtx),
    (".mtx.gz", Format::MtxGz),
    (".tns", Format::Tns),
    (".tns.gz", Format::TnsGz),
    (".npz", Format::Npz),
    (".npy", Format::Npy),
];

impl Format {
    /// The format that a file's extension names, in any letter case.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if it names none.
    pub fn of(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        EXTENSIONS.iter().find(|(extension, _)| name.ends_with(extension)).map(|&(_, format)| format).ok_or_else(|| {
            let known = EXTENSIONS.map(|(extension, _)| extension).join(" ");
            let advice = if name.ends_with(".tar.gz") { "; unpack the archive first" } else { "" };
            Error::Unsupported { message: format!("the name must end in one of: {known}{advice}") }.in_file(path)
        })
    }

    pub(super) fn extension(self) -> &'static str {
        EXTENSIONS.iter().find(|row| row.1 == self).expect("each format has an extension").0
    }

    pub(super) fn is_gzipped(self) -> bool {
        matches!(self, Self::MtxGz | Self::TnsGz)
    }
}

/// What a file's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementKind {
    /// There are none, only places. Each reads as 1, or `true`.
    Pattern,
    /// `true` and `false`, which also read as 1 and 0.
    Bool,
    /// Whole numbers, for `i64` or any type that holds them.
    Integer,
    /// Whole numbers that are not negative, for `u64` or any type that holds them.
    Unsigned,
    /// Floats.
    Real,
    /// Complex numbers.
    Complex,
}

/// What [`inspect`](super::inspect) finds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The size of each dimension.
    pub shape: Vec<usize>,
    /// What the values are.
    pub element: ElementKind,
    /// Whether the file lists some entries, and not every element.
    pub is_sparse: bool,
}
