//! A tensor whose absent entries have a fill value that need not be zero.

use super::{Levels, Tensor};
use crate::error::or_panic;
use crate::{Element, Error, IndexType};
use ndarray::Array;

/// A tensor that reads as a fill value, not as zero, where it stores nothing.
///
/// It keeps results such as `a <= b` or `a + 1.0` sparse.
///
/// ```
/// use sparse_runtime::prelude::*;
///
/// let x = Filled::new(SparseVec::<i32>::from_entries([3], [([1], 7)])?, -1);
/// assert_eq!(x.to_dense(), array![-1, 7, -1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Filled<S: Holds> {
    pub(crate) stored: S,
    pub(crate) fill: S::Element,
}

/// Names a tensor's element type.
pub trait Holds {
    type Element: Element;
}

impl<T: Element, L: Levels, I> Holds for Tensor<T, L, I> {
    type Element = T;
}

impl<T: Element, L: Levels, I: IndexType> Filled<Tensor<T, L, I>> {
    /// `stored`, with `fill` in its gaps.
    pub fn new(stored: Tensor<T, L, I>, fill: T) -> Self {
        Self { stored, fill }
    }

    /// The value of every place that is not stored.
    pub fn fill(&self) -> T {
        self.fill
    }

    /// The stored entries. On their own they read as zero in the gaps, and their conversions pad with zero: to keep
    /// the fill, use [`convert`](Self::convert).
    pub fn stored(&self) -> &Tensor<T, L, I> {
        &self.stored
    }

    /// The size of each dimension.
    pub fn shape(&self) -> L::Shape {
        self.stored.shape
    }

    /// The tensor as a dense array, with the fill where nothing is stored.
    ///
    /// # Panics
    /// If memory cannot hold the array.
    #[track_caller]
    pub fn to_dense(&self) -> Array<T, L::Dim> {
        self.stored.to_dense_over(self.fill)
    }

    /// The same tensor in another format or index type.
    ///
    /// ```
    /// use sparse_runtime::prelude::*;
    ///
    /// let a = Filled::new(Csr::<i32>::from_entries([2, 2], [([0, 1], 7)])?, -1);
    /// let blocks: Filled<Bsr<i32, 2, 2>> = a.convert();
    /// assert_eq!(blocks.stored().values(), [-1, 7, -1, -1]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Panics
    /// Where [`try_convert`](Self::try_convert) fails.
    #[track_caller]
    pub fn convert<M: Levels<Shape = L::Shape>, J: IndexType>(&self) -> Filled<Tensor<T, M, J>> {
        or_panic(self.try_convert().map_err(Box::new))
    }

    /// The same tensor in another format or index type. Blocks and dense levels are padded with the fill.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if the new index type or memory cannot hold the tensor.
    pub fn try_convert<M: Levels<Shape = L::Shape>, J: IndexType>(&self) -> Result<Filled<Tensor<T, M, J>>, Error> {
        Ok(Filled::new(self.stored.try_convert_over(self.fill)?, self.fill))
    }
}
