//! Tensors and arrays in files: Matrix Market, FROSTT, Harwell-Boeing, SuiteSparse's archives, edge lists, SciPy's
//! `.npz` and NumPy's `.npy`.
//!
//! ```
//! use sparse_runtime::{io, prelude::*};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("a.mtx.gz");
//! let a = Csr::<i32>::from_dense(&array![[0, 7], [-1, 0]]);
//! io::write(&path, &a)?;
//!
//! assert_eq!(io::inspect(&path)?.element, io::ElementKind::Integer);
//! let b: Csc<f64> = io::read(&path)?;
//! assert_eq!(b.get([0, 1]), Some(7.0));
//! # Ok::<(), Error>(())
//! ```
//!
//! # Limits
//! A line may have 1 MiB, and comments and blank lines may run for 16 MiB. Compressed data may expand to
//! 200 times its size, plus 64 MiB for `.gz` and `.bz2` or 256 MiB for `.npz`, and 16 MiB of zeros may pad a `.gz` or a
//! `.bz2`. A header's counts reserve no memory.

mod compression;
mod contents;
mod expansion;
mod format;
mod numpy;
mod options;
mod readable;
mod replace;
mod signature;
mod sync;
#[cfg(feature = "tar")]
mod tar;
mod text;
mod writable;

use crate::{Element, Error};
use contents::Contents;
pub use format::{ElementKind, Format, Summary};
use format::{Encoding, Layout};
pub use options::Options;
pub use readable::Readable;
use replace::replace;
use signature::Expected;
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use text::matrix_market::Dialect;
use text::{Lines, boeing, frostt, matrix_market};
pub(crate) use writable::Source;
pub use writable::Writable;
#[cfg(feature = "mpi")]
pub(crate) use {
    contents::{Batch, Duplicates},
    text::parts::{Part, Tally},
    writable::Elements,
};

/// Reads a tensor, a [`Filled`](crate::Filled), a `Vec` or an array, in the [`Format`] that the extension names.
///
/// Symmetric files are mirrored, explicit zeros are kept and duplicates are summed. Integers are read as any
/// element type that holds them exactly, and floats are rounded to the nearest of the type. A matrix with one row or
/// one column can be read as a vector. Large text files use the current rayon pool. [`Options`] reads files that count
/// from 0, and chooses among the matrices of one file.
///
/// # Errors
/// [`Error::Io`] if the file cannot be read, [`Error::Parse`] with the line and the cause if its
/// contents are wrong, are in another format or do not fit the type, and [`Error::Unsupported`] for another extension.
/// [`Error::TooLarge`] if the index type or memory cannot hold the tensor, duplicates overflow an integer type, or the
/// data expands past the [limits](self#limits).
pub fn read<R: Readable>(path: impl AsRef<Path>) -> Result<R, Error> {
    Options::new().read(path)
}

/// Like [`read`], from any source of bytes, which is read to its end.
///
/// ```
/// use sparse_runtime::{io, prelude::*};
///
/// let a: Csf3<f64> = io::read_from("1 1 2 0.5\n2 3 1 -4\n".as_bytes(), io::Format::Tns)?;
/// assert_eq!((a.shape(), a.get([1, 2, 0])), ([2, 3, 2], Some(-4.0)));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`read`], with an empty path.
pub fn read_from<R: Readable>(reader: impl Read, format: Format) -> Result<R, Error> {
    Options::new().read_from(reader, format)
}

/// Reads an edge list as a square matrix, up to the highest vertex. `first` is the number of the first vertex.
///
/// Each line has a source, a target and perhaps a weight, which is otherwise 1. Spaces, tabs, commas or semicolons part
/// them. Comments and a header row are passed over, and the weights of duplicate edges are summed. The name may be any,
/// and ends in `.gz` or `.bz2` if the file is compressed.
///
/// # Errors
/// As for [`read`], and [`Error::Unsupported`] if the type is not a matrix.
#[cfg(feature = "csv")]
pub fn read_edges<R: Readable>(path: impl AsRef<Path>, first: usize) -> Result<R, Error> {
    let path = path.as_ref();
    let (_, compression) = format::without_compression(path);
    let read = File::open(path).map_err(failed).and_then(|mut file| edges(&mut file, compression, first));
    read.map_err(|error| error.in_file(path))
}

/// Like [`read_edges`], from any source of plain text, which is read to its end.
///
/// ```
/// use sparse_runtime::{io, prelude::*};
///
/// let a: Csr<f64> = io::read_edges_from("from,to,weight\n1,3,0.5\n".as_bytes(), 1)?;
/// assert_eq!((a.shape(), a.get([0, 2])), ([3, 3], Some(0.5)));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`read_edges`], with an empty path.
#[cfg(feature = "csv")]
pub fn read_edges_from<R: Readable>(mut reader: impl Read, first: usize) -> Result<R, Error> {
    edges(&mut reader, None, first)
}

/// A file's shape and kind of element, for choosing the type to [`read`] it as.
///
/// Only headers are checked. A `.tns` file has none that says both, so it is read through, as is an archive.
///
/// # Errors
/// As for [`read`].
pub fn inspect(path: impl AsRef<Path>) -> Result<Summary, Error> {
    Options::new().inspect(path)
}

/// Like [`inspect`], from any source of bytes, of which it may consume any amount.
///
/// # Errors
/// As for [`read`], with an empty path.
pub fn inspect_from(reader: impl Read, format: Format) -> Result<Summary, Error> {
    Options::new().inspect_from(reader, format)
}

/// Writes a tensor, a view, a slice or an array, in the [`Format`] that the extension names.
///
/// [`read`] gives back exactly the same values. An existing file is replaced only once the new one is whole and, if
/// the file system can tell, on disk. So its folder must be writable.
///
/// # Errors
/// [`Error::Io`] if the file cannot be written, and [`Error::Unsupported`] for an unknown extension
/// or a format that cannot hold the value.
pub fn write<W: Writable + ?Sized>(path: impl AsRef<Path>, value: &W) -> Result<(), Error> {
    write_source(path.as_ref(), &value.source())
}

pub(crate) fn write_source<T: Element>(path: &Path, source: &Source<'_, T>) -> Result<(), Error> {
    let format = Format::of(path)?;
    replace(path, &|file| emit(file, format, source))
}

/// Like [`write()`], to any sink of bytes, which is flushed at the end.
///
/// ```
/// use sparse_runtime::{io, prelude::*};
///
/// let mut text = Vec::new();
/// io::write_to(&mut text, io::Format::Mtx, &Csr::<f64>::from_dense(&array![[0.0, 0.5]]))?;
/// assert_eq!(text, b"%%MatrixMarket matrix coordinate real general\n1 2 1\n1 2 0.5\n");
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`write()`], with an empty path.
pub fn write_to<W: Writable + ?Sized>(mut writer: impl Write, format: Format, value: &W) -> Result<(), Error> {
    emit(&mut writer, format, &value.source())
}

/// Saves a picture of where a matrix has its entries, as an SVG file. An array has them where it is not zero.
///
/// A large matrix is scaled to 400 cells a side, and a fuller cell is darker.
///
/// # Errors
/// [`Error::Io`] if the file cannot be written, and [`Error::Unsupported`] if the value is not a matrix.
pub fn write_svg<W: Writable + ?Sized>(path: impl AsRef<Path>, matrix: &W) -> Result<(), Error> {
    replace(path.as_ref(), &|file| file.write_all(matrix.source().svg()?.as_bytes()).map_err(failed))
}

fn from_path<X>(path: &Path, read: impl FnOnce(File, Format) -> Result<X, Error>) -> Result<X, Error> {
    let file = File::open(path).map_err(|source| failed(source).in_file(path))?;
    let format = Format::of(path)?;
    read(file, format).map_err(|error| error.in_file(path))
}

fn contents<T: Element>(
    reader: &mut dyn Read,
    format: Format,
    rank: usize,
    options: &Options,
) -> Result<Contents<T>, Error> {
    let encoding @ Encoding { layout, .. } = format.encoding();
    let expected = Expected::from(encoding);
    let reader = &mut expected.checked(reader)?;
    let first = options.first();
    let name = options.name.as_deref();
    match layout {
        Layout::Mtx | Layout::Ttx => {
            matrix_market::read(Lines::new(reader, &expected)?, rank, Dialect { layout, first })
        }
        Layout::Tns => frostt::read(Lines::new(reader, &expected)?, rank, first),
        Layout::Rb => boeing::read(Lines::new(reader, &expected)?, rank, first),
        #[cfg(feature = "tar")]
        Layout::Tar => tar::read(reader, &expected, name, &|member, format| contents(member, format, rank, options)),
        #[cfg(not(feature = "tar"))]
        Layout::Tar => Err(needs_feature("tar")),
        Layout::Npz => numpy::npz::read(reader, rank, name),
        Layout::Npy => numpy::npy::read(reader, rank),
    }
}

fn summary(reader: &mut dyn Read, format: Format, options: &Options) -> Result<Summary, Error> {
    let encoding @ Encoding { layout, .. } = format.encoding();
    let expected = Expected::from(encoding);
    let reader = &mut expected.checked(reader)?;
    let first = options.first();
    let name = options.name.as_deref();
    match layout {
        Layout::Mtx | Layout::Ttx => matrix_market::inspect(Lines::new(reader, &expected)?, Dialect { layout, first }),
        Layout::Tns => frostt::inspect(Lines::new(reader, &expected)?, first),
        Layout::Rb => boeing::inspect(Lines::new(reader, &expected)?),
        #[cfg(feature = "tar")]
        Layout::Tar => tar::read(reader, &expected, name, &|member, format| summary(member, format, options)),
        #[cfg(not(feature = "tar"))]
        Layout::Tar => Err(needs_feature("tar")),
        Layout::Npz => numpy::npz::inspect(reader, name),
        Layout::Npy => numpy::npy::inspect(reader),
    }
}

#[cfg(feature = "csv")]
fn edges<R: Readable>(
    reader: &mut dyn Read,
    compression: Option<compression::Compression>,
    first: usize,
) -> Result<R, Error> {
    if R::RANK != 2 {
        let message = format!("an edge list is a matrix, so it cannot be read as a type of rank {}", R::RANK);
        return Err(Error::Unsupported { message });
    }
    let expected = Expected::edges(compression);
    let reader = &mut expected.checked(reader)?;
    R::from_contents(text::edges::read(Lines::new(reader, &expected)?, first)?)
}

/// Where the writers put their bytes.
type Sink<'a> = BufWriter<&'a mut dyn Write>;

/// Runs `write` on a buffer before `writer`, and empties the buffer.
fn buffered(writer: &mut dyn Write, write: impl FnOnce(&mut Sink<'_>) -> std::io::Result<()>) -> std::io::Result<()> {
    let mut sink = Sink::with_capacity(1 << 16, writer);
    write(&mut sink)?;
    sink.into_inner().map(drop).map_err(|error| error.into_error())
}

fn emit<T: Element>(writer: &mut dyn Write, format: Format, source: &Source<'_, T>) -> Result<(), Error> {
    let Encoding { layout, compression } = format.encoding();
    source.check(layout)?;
    let plain = |writer: &mut dyn Write| {
        buffered(writer, |sink| match (layout, source) {
            (Layout::Npy, Source::Dense(dense)) => numpy::npy::write(sink, &dense.shape, dense.values(false)),
            (Layout::Npz, Source::Sparse(sparse)) => numpy::npz::write(sink, sparse),
            (Layout::Tns, Source::Sparse(sparse)) => frostt::write(sink, sparse),
            (Layout::Ttx, Source::Sparse(sparse)) => matrix_market::write_tensor(sink, sparse),
            _ => matrix_market::write(sink, source),
        })
    };
    let written = match compression {
        Some(compression) => compression::write(writer, compression, &plain),
        None => plain(writer),
    };
    written.and_then(|()| writer.flush()).map_err(failed)
}

/// An error in a file's contents. `line` is 0 for a binary file.
fn wrong(line: usize, message: String) -> Error {
    Error::Parse { path: PathBuf::new(), line, message }
}

#[cfg(not(all(feature = "bzip2", feature = "tar")))]
fn needs_feature(name: &str) -> Error {
    Error::Unsupported { message: format!("this format needs the feature `{name}` of `sparse-runtime`") }
}

/// One of our own errors that had to pass through `Read` or `Write` is unwrapped.
fn failed(source: std::io::Error) -> Error {
    source.downcast().unwrap_or_else(|source| match source.kind() {
        // `read_to_end` reports this when its buffer cannot grow.
        std::io::ErrorKind::OutOfMemory => {
            Error::TooLarge { message: "there is not enough memory for the file".into() }
        }
        _ => Error::Io { path: PathBuf::new(), source },
    })
}

/// The start of a piece of a file, safe to print.
fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 40;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
    format!("`{}{}`", text.escape_debug(), if bytes.len() > SHOWN { "..." } else { "" })
}
