//! What every writer takes: a value, with its format and index type forgotten.

use super::format::Layout;
use crate::element::Exact;
use crate::tensor::Listing;
use crate::{Element, Error, IndexType, Levels, Tensor, View, show};
use ndarray::{ArrayBase, ArrayView, ArrayView1, Data, Dimension};

/// What [`write`](super::write()) takes: any [`Tensor`] or [`View`], a slice, a `Vec`, or an array of any strides.
/// This trait is sealed.
pub trait Writable: ToSource {}

pub trait ToSource {
    type Element: Element;
    fn source(&self) -> Source<'_, Self::Element>;
}

pub enum Source<'a, T> {
    Dense(Elements<'a, T>),
    Sparse(Listing<'a, T>),
}

type Values<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

/// The elements of an array.
pub struct Elements<'a, T> {
    pub(crate) shape: Vec<usize>,
    values: Box<dyn Fn(bool) -> Values<'a, T> + 'a>,
}

impl<'a, T: Element> Elements<'a, T> {
    pub(crate) fn new<V: Iterator<Item = T> + 'a>(shape: Vec<usize>, values: impl Fn(bool) -> V + 'a) -> Self {
        Self { shape, values: Box::new(move |by_columns| Box::new(values(by_columns))) }
    }

    fn of<D: Dimension + 'a>(array: ArrayView<'a, T, D>) -> Self {
        Self::new(array.shape().to_vec(), move |by_columns| {
            if by_columns { array.clone().reversed_axes() } else { array.clone() }.into_iter().copied()
        })
    }

    /// The last index runs fastest, or by columns the first.
    pub(crate) fn values(&self, by_columns: bool) -> Values<'a, T> {
        (self.values)(by_columns)
    }
}

impl<T: Element> Source<'_, T> {
    pub(crate) fn shape(&self) -> &[usize] {
        match self {
            Self::Dense(dense) => &dense.shape,
            Self::Sparse(sparse) => &sparse.shape,
        }
    }

    pub(super) fn svg(&self) -> Result<String, Error> {
        let &[rows, columns] = self.shape() else {
            let message = format!("only a matrix has a picture, and the shape is {:?}", self.shape());
            return Err(Error::Unsupported { message });
        };
        Ok(match self {
            Self::Sparse(sparse) => show::svg([rows, columns], sparse.entries().map(|(at, _)| [at[0], at[1]])),
            Self::Dense(dense) => {
                let stored = dense.values(false).enumerate().filter(|(_, value)| *value != T::absent());
                show::svg([rows, columns], stored.map(|(number, _)| [number / columns, number % columns]))
            }
        })
    }

    /// A value that the integer of 64 bits with the same sign cannot hold.
    fn too_wide(&self) -> Option<T> {
        let (least, _) = T::INTEGERS.filter(|_| size_of::<T>() > 8)?;
        let held = if least == 0 { 0..=u64::MAX.into() } else { i128::from(i64::MIN)..=i64::MAX.into() };
        let is_too_wide = |&value: &T| !matches!(T::to_file(value), Exact::Integer(x) if held.contains(&x));
        match self {
            Self::Dense(dense) => dense.values(false).find(is_too_wide),
            Self::Sparse(sparse) => sparse.entries().map(|(_, value)| value).find(is_too_wide),
        }
    }

    /// Whether the format can hold the value.
    pub(super) fn check(&self, layout: Layout) -> Result<(), Error> {
        let rank = self.shape().len();
        let is_dense = matches!(self, Self::Dense(_));
        let message = match layout {
            Layout::Mtx if !matches!(rank, 1 | 2) => {
                let others = if is_dense { "`.npy`" } else { "`.ttx`, `.tns` or `.npz`" };
                format!("Matrix Market cannot hold a value of rank {rank}; use {others}")
            }
            Layout::Tns | Layout::Ttx | Layout::Npz if is_dense => {
                "`.tns`, `.ttx` and `.npz` are for sparse tensors; use `.npy` or `.mtx` for an array".into()
            }
            Layout::Tns if T::IS_COMPLEX => "FROSTT has no complex numbers; use `.npz`".into(),
            Layout::Npz if self.shape().iter().any(|&size| i64::try_from(size).is_err()) => {
                "SciPy's sizes are below 2^63; use `.mtx` or `.tns`".into()
            }
            Layout::Npy if !is_dense => "`.npy` is for dense arrays; use `.npz`, or write `to_dense()`".into(),
            Layout::Npy | Layout::Npz if let Some(value) = self.too_wide() => {
                format!("NumPy's integers have 64 bits, which cannot hold {value:?}; use `.mtx` or `.tns`")
            }
            Layout::Rb | Layout::Tar => "Boeing files and tar archives are only read; use `.mtx` or `.mtx.gz`".into(),
            _ => return Ok(()),
        };
        Err(Error::Unsupported { message })
    }
}

impl<T: Element, L: Levels, I: IndexType> Writable for Tensor<T, L, I> {}
impl<T: Element, L: Levels, I: IndexType> ToSource for Tensor<T, L, I> {
    type Element = T;

    fn source(&self) -> Source<'_, T> {
        Source::Sparse(self.listing())
    }
}

impl<T: Element, const OUTER: usize, const INNER: usize, I: IndexType> Writable for View<'_, T, OUTER, INNER, I> {}
impl<T: Element, const OUTER: usize, const INNER: usize, I: IndexType> ToSource for View<'_, T, OUTER, INNER, I> {
    type Element = T;

    fn source(&self) -> Source<'_, T> {
        Source::Sparse(self.listing())
    }
}

impl<T: Element, S: Data<Elem = T>, D: Dimension> Writable for ArrayBase<S, D> {}
impl<T: Element, S: Data<Elem = T>, D: Dimension> ToSource for ArrayBase<S, D> {
    type Element = T;

    fn source(&self) -> Source<'_, T> {
        Source::Dense(Elements::of(self.view()))
    }
}

impl<T: Element> Writable for [T] {}
impl<T: Element> ToSource for [T] {
    type Element = T;

    fn source(&self) -> Source<'_, T> {
        Source::Dense(Elements::of(ArrayView1::from(self)))
    }
}

impl<T: Element> Writable for Vec<T> {}
impl<T: Element> ToSource for Vec<T> {
    type Element = T;

    fn source(&self) -> Source<'_, T> {
        self[..].source()
    }
}
