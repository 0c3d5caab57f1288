//! From and to the matrices of `faer`, which may have unsorted segments, and gaps between them.

use super::refused;
use crate::{Csc, CscView, Csr, CsrView, Element, Error, IndexType, Levels, Tensor, View};
use faer::Index;
use faer::sparse::{
    SparseColMat, SparseColMatRef, SparseRowMat, SparseRowMatRef, SymbolicSparseColMat, SymbolicSparseColMatRef,
    SymbolicSparseRowMat, SymbolicSparseRowMatRef,
};

/// faer keeps the top bit of an index for itself, and panics if a size needs it.
fn check_sizes<I: IndexType>([rows, columns]: [usize; 2], count: usize) -> Result<(), Error> {
    match rows.max(columns).max(count) {
        size if size > I::LIMIT / 2 => Err(refused("faer", format_args!("{size} is past {}", I::LIMIT / 2))),
        _ => Ok(()),
    }
}

macro_rules! conversions {
    ($tensor:ident $view:ident: $owned:ident $borrowed:ident $pattern:ident $borrowed_pattern:ident) => {
        /// Borrows a matrix. One with unsorted indices or with gaps between its segments has to be copied instead.
        impl<'a, T: Element, I: IndexType + Index> TryFrom<$borrowed<'a, I, T>> for $view<'a, T, I> {
            type Error = Error;

            fn try_from(matrix: $borrowed<'a, I, T>) -> Result<Self, Error> {
                let (rows, columns, positions, lengths, coordinates) = matrix.symbolic().parts();
                let gapless =
                    |lengths: &[I]| lengths.iter().zip(positions.windows(2)).all(|(&n, at)| at[0] + n == at[1]);
                if !lengths.is_none_or(gapless) {
                    let message = "the faer matrix has gaps between its segments; copy it to a tensor".into();
                    return Err(Error::Malformed { message });
                }
                Self::new([rows, columns], positions, coordinates, matrix.val())
            }
        }

        /// Copies a matrix with any index type to any format, and sums duplicates.
        impl<T: Element, J: Index, L: Levels<Shape = [usize; 2]>, I: IndexType> TryFrom<$borrowed<'_, J, T>>
            for Tensor<T, L, I>
        {
            type Error = Error;

            fn try_from(matrix: $borrowed<'_, J, T>) -> Result<Self, Error> {
                Self::from_entries(matrix.shape().into(), matrix.triplet_iter().map(|x| ([x.row, x.col], *x.val)))
            }
        }

        /// Keeps the buffers, or copies a matrix that has gaps or is not sorted.
        impl<T: Element, I: IndexType + Index> TryFrom<$owned<I, T>> for $tensor<T, I> {
            type Error = Error;

            fn try_from(matrix: $owned<I, T>) -> Result<Self, Error> {
                let (.., lengths, coordinates) = matrix.symbolic().parts();
                if lengths.is_some() || matrix.compute_nnz() != coordinates.len() {
                    return Self::try_from(matrix.as_ref());
                }
                let (pattern, values) = matrix.into_parts();
                let (rows, columns, positions, _, coordinates) = pattern.into_parts();
                Self::from_parts([rows, columns], positions, coordinates, values)
            }
        }

        /// Lends the buffers. A view whose positions start above 0 is [`Error::Unsupported`].
        impl<'a, T: Element, I: IndexType + Index> TryFrom<$view<'a, T, I>> for $borrowed<'a, I, T> {
            type Error = Error;

            fn try_from(view: $view<'a, T, I>) -> Result<Self, Error> {
                if view.base() > 0 {
                    let message = "faer cannot borrow a view whose positions start above 0; use `to_tensor`".into();
                    return Err(Error::Unsupported { message });
                }
                let View { shape, positions, coordinates, values } = view;
                check_sizes::<I>(shape, values.len())?;
                Ok(Self::new($borrowed_pattern::new_checked(shape[0], shape[1], positions, None, coordinates), values))
            }
        }

        /// Hands over the buffers.
        impl<T: Element, I: IndexType + Index> TryFrom<$tensor<T, I>> for $owned<I, T> {
            type Error = Error;

            fn try_from(matrix: $tensor<T, I>) -> Result<Self, Error> {
                let (shape, positions, coordinates, values) = matrix.into_parts();
                check_sizes::<I>(shape, values.len())?;
                Ok(Self::new($pattern::new_checked(shape[0], shape[1], positions, None, coordinates), values))
            }
        }
    };
}

conversions!(Csr CsrView: SparseRowMat SparseRowMatRef SymbolicSparseRowMat SymbolicSparseRowMatRef);
conversions!(Csc CscView: SparseColMat SparseColMatRef SymbolicSparseColMat SymbolicSparseColMatRef);
