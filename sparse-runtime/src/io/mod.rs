//! Tensors and arrays in files: Matrix Market, FROSTT, SciPy's `.npz` and NumPy's `.npy`.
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
//! 200 times its size, plus 64 MiB for `.gz` or 256 MiB for `.npz`, and 16 MiB of zeros may pad a `.gz`.
//! A header's counts reserve no memory.

mod contents;
mod expansion;
mod format;
mod gzip;
mod numpy;
mod readable;
mod replace;
mod signature;
mod sync;
mod text;
mod writable;

use crate::{Element, Error};
use contents::Contents;
#[cfg(feature = "mpi")]
use contents::Duplicates;
pub use format::{ElementKind, Format, Summary};
pub use readable::Readable;
use replace::replace;
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use writable::Source;
pub use writable::Writable;

/// Reads a tensor, a [`Filled`](crate::Filled), a `Vec` or an array, in the [`Format`] that the extension names.
///
/// Symmetric files are mirrored, explicit zeros are kept and duplicates are summed. Integers are read as any
/// element type that holds them exactly, and floats are rounded to the nearest of the type. A matrix with one row or
/// one column can be read as a vector. Large text files use the current rayon pool.
///
/// # Errors
/// [`Error::Io`] if the file cannot be read, [`Error::Parse`] with the line and the cause if its
/// contents are wrong, are in another format or do not fit the type, and [`Error::Unsupported`] for another extension.
/// [`Error::TooLarge`] if the index type or memory cannot hold the tensor, duplicates overflow an integer type, or the
/// data expands past the [limits](self#limits).
pub fn read<R: Readable>(path: impl AsRef<Path>) -> Result<R, Error> {
    from_path(path.as_ref(), read_from)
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
pub fn read_from<R: Readable>(mut reader: impl Read, format: Format) -> Result<R, Error> {
    R::from_contents(contents(&mut reader, format, R::RANK)?)
}

/// A file's shape and kind of element, for choosing the type to [`read`] it as.
///
/// Only headers are checked. A `.tns` file has none that says both, so it is read through.
///
/// # Errors
/// As for [`read`].
pub fn inspect(path: impl AsRef<Path>) -> Result<Summary, Error> {
    from_path(path.as_ref(), inspect_from)
}

/// Like [`inspect`], from any source of bytes, of which it may consume any amount.
///
/// # Errors
/// As for [`read`], with an empty path.
pub fn inspect_from(mut reader: impl Read, format: Format) -> Result<Summary, Error> {
    summary(&mut reader, format)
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
    let path = path.as_ref();
    let format = Format::of(path)?;
    replace(path, &|file| write_to(file, format, value))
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

/// Gives `each` the entries of a matrix, in the file's order, and holds only a few at a time.
#[cfg(feature = "mpi")]
pub(crate) fn stream<T: Element>(
    path: &Path,
    each: &mut dyn FnMut([usize; 2], T) -> crate::error::Outcome,
) -> Result<([usize; 2], Duplicates), Error> {
    let keep = &mut |batch: contents::Batch<T>| batch.entries().try_for_each(|(at, value)| each(at, value));
    let (shape, duplicates) = from_path(path, |mut file, format| {
        let reader = &mut signature::checked(&mut file, format)?;
        match format {
            Format::Mtx | Format::MtxGz => text::matrix_market::stream(text::Lines::new(reader, format)?, 2, keep),
            Format::Tns | Format::TnsGz => text::frostt::stream(text::Lines::new(reader, format)?, Some(2), keep),
            Format::Npz | Format::Npy => Err(Error::Unsupported {
                message: "NumPy's files cannot be read in parts; save it as `.mtx.gz`".into(),
            }),
        }
    })?;
    Ok(([shape[0], shape[1]], duplicates))
}

fn from_path<X>(path: &Path, read: impl FnOnce(File, Format) -> Result<X, Error>) -> Result<X, Error> {
    let file = File::open(path).map_err(|source| failed(source).in_file(path))?;
    let format = Format::of(path)?;
    read(file, format).map_err(|error| error.in_file(path))
}

fn contents<T: Element>(reader: &mut dyn Read, format: Format, rank: usize) -> Result<Contents<T>, Error> {
    let reader = &mut signature::checked(reader, format)?;
    match format {
        Format::Mtx | Format::MtxGz => text::matrix_market::read(text::Lines::new(reader, format)?, rank),
        Format::Tns | Format::TnsGz => text::frostt::read(text::Lines::new(reader, format)?, rank),
        Format::Npz => numpy::npz::read(reader, rank),
        Format::Npy => numpy::npy::read(reader, rank),
    }
}

fn summary(reader: &mut dyn Read, format: Format) -> Result<Summary, Error> {
    let reader = &mut signature::checked(reader, format)?;
    match format {
        Format::Mtx | Format::MtxGz => text::matrix_market::inspect(text::Lines::new(reader, format)?),
        Format::Tns | Format::TnsGz => text::frostt::inspect(text::Lines::new(reader, format)?),
        Format::Npz => numpy::npz::inspect(reader),
        Format::Npy => numpy::npy::inspect(reader),
    }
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
    source.check(format)?;
    let plain = |writer: &mut dyn Write| {
        buffered(writer, |sink| match (format, source) {
            (Format::Npy, Source::Dense(array)) => numpy::npy::write(sink, array.shape(), array.iter().copied()),
            (Format::Npz, Source::Sparse(sparse)) => numpy::npz::write(sink, sparse),
            (Format::Tns | Format::TnsGz, Source::Sparse(sparse)) => text::frostt::write(sink, sparse),
            _ => text::matrix_market::write(sink, source),
        })
    };
    let written = match format.is_gzipped() {
        true => gzip::write(writer, &plain),
        false => plain(writer),
    };
    written.and_then(|()| writer.flush()).map_err(failed)
}

/// An error in a file's contents. `line` is 0 for a binary file.
fn wrong(line: usize, message: String) -> Error {
    Error::Parse { path: PathBuf::new(), line, message }
}

fn failed(source: std::io::Error) -> Error {
    match source.kind() {
        // `read_to_end` reports this when its buffer cannot grow.
        std::io::ErrorKind::OutOfMemory => {
            Error::TooLarge { message: "there is not enough memory for the file".into() }
        }
        _ => Error::Io { path: PathBuf::new(), source },
    }
}

/// The start of a piece of a file, safe to print.
fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 40;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
    format!("`{}{}`", text.escape_debug(), if bytes.len() > SHOWN { "..." } else { "" })
}
