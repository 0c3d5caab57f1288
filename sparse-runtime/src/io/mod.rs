//! Reading tensors from files.

mod lines;
mod matrix_market;
mod number;

use crate::{Element, Error, IndexType, Levels, Tensor};
use flate2::read::MultiGzDecoder;
use lines::Lines;
use ndarray::{Array1, Array2};
use std::{fs::File, io::Read, path::Path};

/// Reads a Matrix Market file, `.mtx` or `.mtx.gz`, as a tensor, a `Vec` or an array.
///
/// Symmetric files are mirrored, explicit zeros are kept and duplicates are summed. Integer and
/// pattern files can be read as any element type that holds their values exactly.
///
/// ```no_run
/// use sparse_runtime::prelude::*;
///
/// let a: Csr<f64> = sparse_runtime::io::read("graph.mtx.gz")?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Io`] if the file cannot be read, [`Error::Parse`] with the line and the cause if its
/// contents are wrong or do not fit the element type, [`Error::TooLarge`] if the index type or
/// memory cannot hold the tensor, and [`Error::Unsupported`] for any other extension.
pub fn read<R: Readable>(path: impl AsRef<Path>) -> Result<R, Error> {
    let path = path.as_ref();
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let file = File::open(path).map_err(|source| Error::Io { path: path.to_owned(), source })?;
    let bytes: Box<dyn Read> = if name.ends_with(".mtx") {
        Box::new(file)
    } else if name.ends_with(".mtx.gz") {
        Box::new(MultiGzDecoder::new(file))
    } else {
        let message = format!("{}: the name must end in `.mtx` or `.mtx.gz`", path.display());
        return Err(Error::Unsupported { message });
    };
    R::from_lines(Lines::new(path, bytes)).map_err(|error| match error {
        Error::TooLarge { message } => Error::TooLarge { message: format!("{}: {message}", path.display()) },
        other => other,
    })
}

/// What [`read`] can return: any [`Tensor`], `Vec<T>`, `Array1<T>` or `Array2<T>`.
/// This trait is sealed.
pub trait Readable: sealed::FromLines {}

mod sealed {
    pub trait FromLines: Sized {
        fn from_lines(lines: super::Lines<'_>) -> Result<Self, crate::Error>;
    }
}

impl<T: Element, L: Levels, I: IndexType> Readable for Tensor<T, L, I> {}
impl<T: Element, L: Levels, I: IndexType> sealed::FromLines for Tensor<T, L, I> {
    fn from_lines(lines: Lines<'_>) -> Result<Self, Error> {
        matrix_market::read(lines)
    }
}

impl<T: Element> Readable for Array2<T> {}
impl<T: Element> sealed::FromLines for Array2<T> {
    fn from_lines(lines: Lines<'_>) -> Result<Self, Error> {
        Ok(crate::Dcsr::<T, usize>::from_lines(lines)?.try_to_dense(T::ABSENT)?)
    }
}

impl<T: Element> Readable for Array1<T> {}
impl<T: Element> sealed::FromLines for Array1<T> {
    fn from_lines(lines: Lines<'_>) -> Result<Self, Error> {
        Ok(crate::SparseVec::<T, usize>::from_lines(lines)?.try_to_dense(T::ABSENT)?)
    }
}

impl<T: Element> Readable for Vec<T> {}
impl<T: Element> sealed::FromLines for Vec<T> {
    fn from_lines(lines: Lines<'_>) -> Result<Self, Error> {
        Ok(Array1::from_lines(lines)?.into_raw_vec_and_offset().0)
    }
}
