//! The file formats, and the extension that names each.

use super::compression::Compression;
use super::text::boeing;
use crate::Error;
use std::fmt;
use std::path::Path;

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Matrix Market, `.mtx` or `.mm`: sparse or dense, of rank 1 or 2.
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
    /// Matrix Market with bzip2, `.mtx.bz2`.
    MtxBz2,
    /// FROSTT with bzip2, `.tns.bz2`.
    TnsBz2,
    /// Matrix Market with the banner `tensor`, `.ttx`: sparse, of any rank.
    Ttx,
    /// That with gzip, `.ttx.gz`.
    TtxGz,
    /// That with bzip2, `.ttx.bz2`.
    TtxBz2,
    /// Rutherford-Boeing or Harwell-Boeing, `.rb`, `.hb` or a type such as `.rua`. It is only read.
    Rb,
    /// That with gzip, `.rb.gz`.
    RbGz,
    /// That with bzip2, `.rb.bz2`.
    RbBz2,
    /// An archive with a matrix that is named as its folder is, `.tar`. It is only read.
    Tar,
    /// That with gzip, as SuiteSparse has it, `.tar.gz` or `.tgz`.
    TarGz,
    /// That with bzip2, `.tar.bz2`.
    TarBz2,
}

/// What a file holds once it is expanded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Mtx,
    Ttx,
    Tns,
    Rb,
    Tar,
    Npz,
    Npy,
}

/// A [`Format`] in its two parts.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Encoding {
    pub layout: Layout,
    pub compression: Option<Compression>,
}

const FORMATS: [(Format, Layout, Option<Compression>); 17] = [
    (Format::Mtx, Layout::Mtx, None),
    (Format::MtxGz, Layout::Mtx, Some(Compression::Gzip)),
    (Format::MtxBz2, Layout::Mtx, Some(Compression::Bzip2)),
    (Format::Ttx, Layout::Ttx, None),
    (Format::TtxGz, Layout::Ttx, Some(Compression::Gzip)),
    (Format::TtxBz2, Layout::Ttx, Some(Compression::Bzip2)),
    (Format::Tns, Layout::Tns, None),
    (Format::TnsGz, Layout::Tns, Some(Compression::Gzip)),
    (Format::TnsBz2, Layout::Tns, Some(Compression::Bzip2)),
    (Format::Rb, Layout::Rb, None),
    (Format::RbGz, Layout::Rb, Some(Compression::Gzip)),
    (Format::RbBz2, Layout::Rb, Some(Compression::Bzip2)),
    (Format::Tar, Layout::Tar, None),
    (Format::TarGz, Layout::Tar, Some(Compression::Gzip)),
    (Format::TarBz2, Layout::Tar, Some(Compression::Bzip2)),
    (Format::Npz, Layout::Npz, None),
    (Format::Npy, Layout::Npy, None),
];

/// Messages call a layout by the first of its extensions.
const EXTENSIONS: [(&str, Layout); 9] = [
    ("mtx", Layout::Mtx),
    ("mm", Layout::Mtx),
    ("ttx", Layout::Ttx),
    ("tns", Layout::Tns),
    ("rb", Layout::Rb),
    ("hb", Layout::Rb),
    ("tar", Layout::Tar),
    ("npz", Layout::Npz),
    ("npy", Layout::Npy),
];

impl Format {
    /// The format that a file's extension names, in any letter case.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if it names none.
    pub fn of(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let (name, compression) = without_compression(path);
        let layout = name.rsplit_once('.').and_then(|(_, extension)| {
            let known = EXTENSIONS.iter().find(|row| row.0 == extension).map(|row| row.1);
            known.or(boeing::is_type(extension.as_bytes()).then_some(Layout::Rb))
        });
        FORMATS.iter().find(|row| Some(row.1) == layout && row.2 == compression).map(|row| row.0).ok_or_else(|| {
            let known = EXTENSIONS.map(|(extension, _)| extension).join(" .");
            let message = format!(
                "the name must end in one of .{known}, or in a Harwell-Boeing type such as .rua; all but NumPy's may \
                 be compressed, as in .mtx.gz or .mtx.bz2; for an edge list, use `io::read_edges`"
            );
            Error::Unsupported { message }.in_file(path)
        })
    }

    pub(super) fn encoding(self) -> Encoding {
        let &(_, layout, compression) = FORMATS.iter().find(|row| row.0 == self).expect("each format is listed");
        Encoding { layout, compression }
    }
}

/// The name that the file has once it is expanded, in lower case, and the compression that its own name shows.
pub(super) fn without_compression(path: &Path) -> (String, Option<Compression>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    if let Some(stem) = name.strip_suffix(".tgz") {
        return (format!("{stem}.tar"), Some(Compression::Gzip));
    }
    let split =
        |compression: Compression| Some((name.strip_suffix(compression.extension())?.into(), Some(compression)));
    Compression::ALL.into_iter().find_map(split).unwrap_or((name, None))
}

/// As its usual extension.
impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (extension, _) = EXTENSIONS.iter().find(|row| row.1 == self.layout).expect("each layout has an extension");
        write!(f, "`.{extension}{}`", self.compression.map_or("", Compression::extension))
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
