//! From and to the matrices of `nalgebra-sparse`, which own their buffers, and whose indices are always `usize`.

use crate::error::Outcome;
use crate::{Csc, CscView, Csr, CsrView, Element, Error, IndexType, Levels, Tensor, memory};
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix, SparseFormatError};
use std::alloc::Layout;

fn refused(cause: SparseFormatError) -> Error {
    Error::Unsupported { message: format!("nalgebra-sparse cannot hold this matrix: {cause}") }
}

fn widened<I: IndexType>(indices: Vec<I>) -> Outcome<Vec<usize>> {
    let wide = indices.into_iter().map(I::widen_index);
    // `collect` keeps the buffer where the layouts agree.
    if Layout::new::<I>() == Layout::new::<usize>() { Ok(wide.collect()) } else { memory::collect(wide) }
}

macro_rules! copies {
    ($($matrix:ident)*) => {$(
        /// Copies a matrix to any format and index type, and sums duplicates.
        impl<T: Element, L: Levels<Shape = [usize; 2]>, I: IndexType> TryFrom<&$matrix<T>> for Tensor<T, L, I> {
            type Error = Error;

            fn try_from(matrix: &$matrix<T>) -> Result<Self, Error> {
                let entries = matrix.triplet_iter().map(|(i, j, &x)| ([i, j], x));
                Self::from_entries([matrix.nrows(), matrix.ncols()], entries)
            }
        }
    )*};
}

copies!(CsrMatrix CscMatrix CooMatrix);

macro_rules! conversions {
    ($tensor:ident $view:ident: $matrix:ident $buffers:ident $build:ident) => {
        /// Borrows a matrix.
        impl<'a, T: Element> TryFrom<&'a $matrix<T>> for $view<'a, T, usize> {
            type Error = Error;

            fn try_from(matrix: &'a $matrix<T>) -> Result<Self, Error> {
                let (positions, coordinates, values) = matrix.$buffers();
                Self::new([matrix.nrows(), matrix.ncols()], positions, coordinates, values)
            }
        }

        /// Keeps the buffers.
        impl<T: Element> TryFrom<$matrix<T>> for $tensor<T, usize> {
            type Error = Error;

            fn try_from(matrix: $matrix<T>) -> Result<Self, Error> {
                let shape = [matrix.nrows(), matrix.ncols()];
                let (positions, coordinates, values) = matrix.disassemble();
                Self::from_parts(shape, positions, coordinates, values)
            }
        }

        /// Hands over the buffers, and widens narrower indices.
        impl<T: Element, I: IndexType> TryFrom<$tensor<T, I>> for $matrix<T> {
            type Error = Error;

            fn try_from(matrix: $tensor<T, I>) -> Result<Self, Error> {
                let ([rows, columns], positions, coordinates, values) = matrix.into_parts();
                Self::$build(rows, columns, widened(positions)?, widened(coordinates)?, values).map_err(refused)
            }
        }
    };
}

conversions!(Csr CsrView: CsrMatrix csr_data try_from_csr_data);
conversions!(Csc CscView: CscMatrix csc_data try_from_csc_data);

/// Copies a matrix of any format.
impl<T: Element, L: Levels<Shape = [usize; 2]>, I: IndexType> TryFrom<&Tensor<T, L, I>> for CooMatrix<T> {
    type Error = Error;

    fn try_from(matrix: &Tensor<T, L, I>) -> Result<Self, Error> {
        let [rows, columns] = matrix.shape;
        let along = |axis: usize| memory::collect(matrix.iter().map(|(at, _)| at[axis]));
        let values = memory::collect(matrix.iter().map(|(_, value)| value))?;
        Self::try_from_triplets(rows, columns, along(0)?, along(1)?, values).map_err(refused)
    }
}
