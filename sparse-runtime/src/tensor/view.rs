//! CSR and CSC matrices that borrow their arrays. A view is checked when it is made, so kernels can trust it as they do
//! a tensor.

use super::check::{self, Repeats, malformed};
use super::parts::LINES;
use super::{Compressed, Dense, Tensor};
use crate::error::{Outcome, or_panic};
use crate::{Element, Error, IndexType, memory};
use std::fmt;

/// A borrowed matrix whose dimension `OUTER` is dense and whose dimension `INNER` is compressed.
/// Kernels take it by value, spelled as [`CsrView`] or [`CscView`].
///
/// ```
/// use sparse_runtime::prelude::*;
///
/// // The last two rows of a larger matrix, with no copy.
/// let positions = [0, 1, 2, 4];
/// let coordinates = [0, 2, 0, 1];
/// let values = [9.0, 5.0, 7.0, 8.0];
/// let rows = CsrView::<f64>::new([2, 3], &positions[1..], &coordinates, &values)?;
/// assert_eq!(rows.to_tensor().to_dense(), array![[0.0, 0.0, 5.0], [7.0, 8.0, 0.0]]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T, const OUTER: usize, const INNER: usize, I = u32> {
    pub(crate) shape: [usize; 2],
    pub(crate) positions: &'a [I],
    /// Only those that `positions` spans, so the first is at `positions[0]`.
    pub(crate) coordinates: &'a [I],
    pub(crate) values: &'a [T],
}

/// Compressed sparse rows, borrowed.
pub type CsrView<'a, T, I = u32> = View<'a, T, 0, 1, I>;
/// Compressed sparse columns, borrowed.
pub type CscView<'a, T, I = u32> = View<'a, T, 1, 0, I>;

impl<'a, T: Element, const OUTER: usize, const INNER: usize, I: IndexType> View<'a, T, OUTER, INNER, I> {
    /// Checks the buffers, and borrows them. The positions may start above 0 and end early: what
    /// lies outside them is never read.
    ///
    /// # Errors
    /// [`Error::Malformed`] names the array, the position and the rule broken. Unlike
    /// [`Tensor::from_parts`], this cannot sort, so it refuses coordinates that are out of order.
    /// [`Error::TooLarge`] if the index type cannot hold the inner dimension.
    pub fn new(shape: [usize; 2], positions: &'a [I], coordinates: &'a [I], values: &'a [T]) -> Result<Self, Error> {
        Self::of_tail(shape, positions, coordinates, values, 0)
    }

    /// The coordinates and values lack their first `skipped` items, which lie before `positions[0]`.
    pub(crate) fn of_tail(
        shape: [usize; 2],
        positions: &'a [I],
        coordinates: &'a [I],
        values: &'a [T],
        skipped: usize,
    ) -> Result<Self, Error> {
        super::Layout::of::<(Dense<OUTER>, Compressed<INNER>)>(shape).check(I::LIMIT)?;
        let checked = || {
            let segments = shape[OUTER];
            let count = coordinates.len();
            let span = check::rising(&positions, segments, LINES[OUTER])?;
            let start = span.start - skipped;
            let end = span.end - skipped;
            check::length("values", values.len(), Some(count), "one for each coordinate")?;
            if end > count {
                return Err(format!(
                    "`positions[{segments}]` is {}, but must be at most the {count} coordinates",
                    span.end
                ));
            }
            check::inside(&coordinates, start..end, shape[INNER], LINES[INNER])?;
            for ends in positions.windows(2) {
                let segment = ends[0].widen_index() - skipped..ends[1].widen_index() - skipped;
                check::sorted(&coordinates, segment, Repeats::Refused)?;
            }
            Ok(Self { shape, positions, coordinates: &coordinates[start..end], values: &values[start..end] })
        };
        checked().map_err(malformed)
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The number of stored entries, explicit zeros included.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The stored values, in storage order.
    pub fn values(&self) -> &'a [T] {
        self.values
    }

    /// The entry at `[i, j]`. `None` if nothing is stored there or the place is out of range.
    pub fn get(&self, at: [usize; 2]) -> Option<T> {
        let segment = (at[OUTER] < self.shape[OUTER]).then(|| self.segment(at[OUTER]))?;
        let found =
            self.coordinates[segment.clone()].binary_search_by_key(&at[INNER], |coordinate| coordinate.widen_index());
        Some(self.values[segment.start + found.ok()?])
    }

    /// The stored entries as `([i, j], value)`, in storage order.
    pub fn iter(&self) -> impl Iterator<Item = ([usize; 2], T)> + use<'a, T, OUTER, INNER, I> {
        let view = *self;
        (0..view.shape[OUTER]).flat_map(move |outer| {
            view.segment(outer).map(move |position| {
                let mut at = [outer; 2];
                at[INNER] = view.coordinates[position].widen_index();
                (at, view.values[position])
            })
        })
    }

    /// A copy that owns its buffers.
    ///
    /// # Panics
    /// If memory cannot hold it.
    #[track_caller]
    pub fn to_tensor(&self) -> Tensor<T, (Dense<OUTER>, Compressed<INNER>), I> {
        or_panic(self.try_to_tensor())
    }

    pub(crate) fn try_to_tensor(&self) -> Outcome<Tensor<T, (Dense<OUTER>, Compressed<INNER>), I>> {
        self.to_tensor_with(memory::copied(self.values)?)
    }

    /// A copy of its pattern, with a new value for each old one.
    pub(crate) fn to_tensor_with<U: Element>(
        self,
        values: Vec<U>,
    ) -> Outcome<Tensor<U, (Dense<OUTER>, Compressed<INNER>), I>> {
        assert_eq!(values.len(), self.values.len());
        let base = self.base();
        let positions =
            memory::collect(self.positions.iter().map(|position| I::narrow_index(position.widen_index() - base)))?;
        let coordinates = memory::copied(self.coordinates)?;
        // SAFETY: a view keeps the rules of a tensor, but for the start of its positions, which has been moved to 0.
        Ok(unsafe { Tensor::from_valid_parts(self.shape, positions, coordinates, values) })
    }

    /// Some of its rows, or for CSC of its columns.
    pub(crate) fn of_lines(mut self, lines: std::ops::Range<usize>) -> Self {
        let [start, end] = [lines.start, lines.end].map(|line| self.positions[line].widen_index() - self.base());
        self.shape[OUTER] = lines.len();
        let positions = &self.positions[lines.start..=lines.end];
        Self { positions, coordinates: &self.coordinates[start..end], values: &self.values[start..end], ..self }
    }

    /// The matrix as a dense array, with zeros where nothing is stored.
    ///
    /// # Panics
    /// If memory cannot hold the array.
    #[track_caller]
    pub fn to_dense(&self) -> ndarray::Array2<T> {
        self.to_tensor().to_dense()
    }

    pub(crate) fn base(&self) -> usize {
        self.positions[0].widen_index()
    }

    #[inline]
    pub(crate) fn segment(&self, outer: usize) -> std::ops::Range<usize> {
        self.positions[outer].widen_index() - self.base()..self.positions[outer + 1].widen_index() - self.base()
    }
}

impl<T: Element, I: IndexType, const OUTER: usize, const INNER: usize> Tensor<T, (Dense<OUTER>, Compressed<INNER>), I> {
    /// Borrows the matrix, at no cost.
    pub fn view(&self) -> View<'_, T, OUTER, INNER, I> {
        View { shape: self.shape, positions: self.positions(1), coordinates: self.coordinates(1), values: &self.values }
    }
}

impl<T: Element, const OUTER: usize, const INNER: usize, I: IndexType> fmt::Debug for View<'_, T, OUTER, INNER, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View{:?} ", self.shape)?;
        f.debug_map().entries(self.iter()).finish()
    }
}
