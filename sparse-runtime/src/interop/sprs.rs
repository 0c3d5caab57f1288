//! From and to the matrix of `sprs`, which knows only at run time whether it holds rows or columns.

use super::refused;
use crate::{Compressed, Dense, Element, Error, IndexType, Levels, SparseVec, Tensor, View, memory};
use sprs::{CsMatBase, CsMatI, CsMatViewI, CsVecBase, CsVecI, SpIndex, TriMatI};
use std::ops::Deref;

/// Borrows a matrix, or a slice of one. One in the other order is [`Error::Type`].
impl<'a, T, I, P, C, V, const OUTER: usize, const INNER: usize> TryFrom<&'a CsMatBase<T, I, P, C, V>>
    for View<'a, T, OUTER, INNER, I>
where
    T: Element,
    I: IndexType + SpIndex,
    P: Deref<Target = [I]>,
    C: Deref<Target = [I]>,
    V: Deref<Target = [T]>,
{
    type Error = Error;

    fn try_from(matrix: &'a CsMatBase<T, I, P, C, V>) -> Result<Self, Error> {
        if matrix.is_csr() != (OUTER == 0) {
            let (found, view) = if matrix.is_csr() { ("CSR", "CsrView") } else { ("CSC", "CscView") };
            let message = format!("the sprs matrix is {found}; borrow it as a `{view}`, or copy it to any tensor");
            return Err(Error::Type { message });
        }
        let positions = matrix.indptr().into_raw_storage();
        let skipped = positions.first().map_or(0, |first| first.widen_index());
        Self::of_tail(matrix.shape().into(), positions, matrix.indices(), matrix.data(), skipped)
    }
}

/// Copies a matrix with any index types to any format.
impl<T, J, K, P, C, V, L, I> TryFrom<&CsMatBase<T, J, P, C, V, K>> for Tensor<T, L, I>
where
    T: Element,
    J: SpIndex,
    K: SpIndex,
    P: Deref<Target = [K]>,
    C: Deref<Target = [J]>,
    V: Deref<Target = [T]>,
    L: Levels<Shape = [usize; 2]>,
    I: IndexType,
{
    type Error = Error;

    fn try_from(matrix: &CsMatBase<T, J, P, C, V, K>) -> Result<Self, Error> {
        Self::from_entries(matrix.shape().into(), matrix.iter().map(|(&x, (i, j))| ([i.index(), j.index()], x)))
    }
}

/// Keeps the buffers, or copies a matrix that is in the other order.
impl<T: Element, I: IndexType + SpIndex, const OUTER: usize, const INNER: usize> TryFrom<CsMatI<T, I>>
    for Tensor<T, (Dense<OUTER>, Compressed<INNER>), I>
{
    type Error = Error;

    fn try_from(matrix: CsMatI<T, I>) -> Result<Self, Error> {
        if matrix.is_csr() != (OUTER == 0) || !matrix.indptr().is_proper() {
            return Self::try_from(&matrix);
        }
        let shape = matrix.shape();
        let (positions, coordinates, values) = matrix.into_raw_storage();
        Self::from_parts(shape.into(), positions, coordinates, values)
    }
}

/// Copies triplets to any format, and sums duplicates.
impl<T: Element, J: SpIndex, L: Levels<Shape = [usize; 2]>, I: IndexType> TryFrom<&TriMatI<T, J>> for Tensor<T, L, I> {
    type Error = Error;

    fn try_from(triplets: &TriMatI<T, J>) -> Result<Self, Error> {
        let entries = triplets.triplet_iter().map(|(&x, (i, j))| ([i.index(), j.index()], x));
        Self::from_entries(triplets.shape().into(), entries)
    }
}

/// Copies a vector.
impl<T: Element, J: SpIndex, C: Deref<Target = [J]>, V: Deref<Target = [T]>, I: IndexType>
    TryFrom<&CsVecBase<C, V, T, J>> for SparseVec<T, I>
{
    type Error = Error;

    fn try_from(vector: &CsVecBase<C, V, T, J>) -> Result<Self, Error> {
        Self::from_entries([vector.dim()], vector.iter().map(|(i, &x)| ([i], x)))
    }
}

/// Copies a vector.
impl<T: Element, I: IndexType + SpIndex> TryFrom<&SparseVec<T, I>> for CsVecI<T, I> {
    type Error = Error;

    fn try_from(vector: &SparseVec<T, I>) -> Result<Self, Error> {
        let coordinates = memory::collect(vector.coordinates(0).iter().copied())?;
        let values = memory::collect(vector.values.iter().copied())?;
        Self::try_new(vector.shape[0], coordinates, values).map_err(|(.., cause)| refused("sprs", cause))
    }
}

/// Lends the buffers.
impl<'a, T: Element, I: IndexType + SpIndex, const OUTER: usize, const INNER: usize>
    TryFrom<View<'a, T, OUTER, INNER, I>> for CsMatViewI<'a, T, I>
{
    type Error = Error;

    fn try_from(View { shape, positions, coordinates, values }: View<'a, T, OUTER, INNER, I>) -> Result<Self, Error> {
        let build = [Self::try_new, Self::try_new_csc][OUTER];
        build(shape.into(), positions, coordinates, values).map_err(|(.., cause)| refused("sprs", cause))
    }
}

/// Hands over the buffers.
impl<T: Element, I: IndexType + SpIndex, const OUTER: usize, const INNER: usize>
    TryFrom<Tensor<T, (Dense<OUTER>, Compressed<INNER>), I>> for CsMatI<T, I>
{
    type Error = Error;

    fn try_from(matrix: Tensor<T, (Dense<OUTER>, Compressed<INNER>), I>) -> Result<Self, Error> {
        let build = [Self::try_new, Self::try_new_csc][OUTER];
        let (shape, positions, coordinates, values) = matrix.into_parts();
        build(shape.into(), positions, coordinates, values).map_err(|(.., cause)| refused("sprs", cause))
    }
}
