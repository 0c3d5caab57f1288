//! From one tensor to another, or to a dense array.

use super::{Csc, Csr, Levels, Tensor};
use crate::error::{Outcome, or_panic};
use crate::{Element, Error, IndexType, memory};
use ndarray::{Array, Dimension};

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// The tensor as a dense array, with zeros where nothing is stored.
    ///
    /// # Panics
    /// If memory cannot hold the array.
    #[track_caller]
    pub fn to_dense(&self) -> Array<T, L::Dim> {
        self.to_dense_over(T::absent())
    }

    #[track_caller]
    pub(super) fn to_dense_over(&self, fill: T) -> Array<T, L::Dim> {
        or_panic(self.try_to_dense(fill))
    }

    pub(crate) fn try_to_dense(&self, fill: T) -> Outcome<Array<T, L::Dim>> {
        let shape = self.shape.as_ref();
        let mut slots = memory::filled(memory::volume(shape)?, fill)?;
        for (at, value) in self {
            let offset = at.as_ref().iter().zip(shape).fold(0, |row, (k, size)| row * size + k);
            slots[offset] = value;
        }
        let mut dim = L::Dim::zeros(shape.len());
        dim.slice_mut().copy_from_slice(shape);
        Ok(Array::from_shape_vec(dim, slots).expect("there is one slot for each element"))
    }

    /// The same entries in another format or index type: `let c: Csc<f64> = a.convert();`.
    ///
    /// # Panics
    /// Where [`try_convert`](Self::try_convert) fails.
    #[track_caller]
    pub fn convert<M: Levels<Shape = L::Shape>, J: IndexType>(&self) -> Tensor<T, M, J> {
        or_panic(self.try_convert().map_err(Box::new))
    }

    /// The same entries, explicit zeros included, in another format or index type.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if the new index type or memory cannot hold the tensor, and [`Error::Malformed`] if it has more
    /// entries in a group than a [`Structured`](crate::Structured) level stores.
    pub fn try_convert<M: Levels<Shape = L::Shape>, J: IndexType>(&self) -> Result<Tensor<T, M, J>, Error> {
        self.try_convert_over(T::absent())
    }

    /// The slots that the new format adds, in blocks and dense levels, hold `fill`.
    pub(super) fn try_convert_over<M: Levels<Shape = L::Shape>, J: IndexType>(
        &self,
        fill: T,
    ) -> Result<Tensor<T, M, J>, Error> {
        super::transpose::flipped(self)?.map_or_else(|| Tensor::assemble(self.shape, self, fill, super::summed), Ok)
    }
}

impl<T: Element, I: IndexType> Csr<T, I> {
    /// The transpose, in the same buffers: the rows of a matrix are the columns of its transpose.
    pub fn transpose(self) -> Csc<T, I> {
        let [rows, columns] = self.shape;
        self.relabelled([columns, rows])
    }
}

impl<T: Element, I: IndexType> Csc<T, I> {
    /// The transpose, in the same buffers: the columns of a matrix are the rows of its transpose.
    pub fn transpose(self) -> Csr<T, I> {
        let [rows, columns] = self.shape;
        self.relabelled([columns, rows])
    }
}
