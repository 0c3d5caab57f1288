//! The tensor type and what can be asked of it.
//!
//! Kernels read tensors without bounds checks, so every constructor establishes these rules and
//! no safe method can break them:
//!
//! 1. A compressed level has one more position than its parent level has slots. They start at 0,
//!    never decrease, and end at the number of coordinates.
//! 2. Within a segment, coordinates increase strictly and are below the dimension's size.
//! 3. There is one value for each slot of the last level.

mod assemble;
mod convert;
mod entries;
mod filled;
mod levels;
mod parts;
mod storage;

use crate::{Element, IndexType};
pub(crate) use assemble::sort_entries;
pub use entries::Entries;
pub use filled::Filled;
pub use levels::{Compressed, Dense, Level, Levels, Subscript};
pub(crate) use levels::{Description, Kind, MAX_RANK};
use std::{fmt, sync::Arc};
pub(crate) use storage::{Layout, LevelArrays, Pattern, Storage};

/// A tensor of `T`, stored as the tuple of levels `L`, with positions and coordinates of type `I`.
///
/// ```
/// use sparse_runtime::prelude::*;
///
/// let a = Csr::<f64>::from_entries([2, 3], [([1, 2], 5.0), ([0, 1], -1.0)])?;
/// assert_eq!(a.get([1, 2]), Some(5.0));
/// assert_eq!(a.positions(1), [0, 1, 2]);
/// assert_eq!(a.to_dense(), array![[0.0, -1.0, 0.0], [0.0, 0.0, 5.0]]);
/// # Ok::<(), Error>(())
/// ```
pub struct Tensor<T, L: Levels, I = u32> {
    pub(crate) shape: L::Shape,
    /// Shared with clones, and with results that keep this tensor's pattern.
    pub(crate) pattern: Arc<Pattern<I>>,
    pub(crate) values: Vec<T>,
}

/// A sparse vector.
pub type SparseVec<T, I = u32> = Tensor<T, (Compressed<0>,), I>;
/// Compressed sparse rows.
pub type Csr<T, I = u32> = Tensor<T, (Dense<0>, Compressed<1>), I>;
/// Compressed sparse columns.
pub type Csc<T, I = u32> = Tensor<T, (Dense<1>, Compressed<0>), I>;
/// Compressed sparse rows, without the empty rows.
pub type Dcsr<T, I = u32> = Tensor<T, (Compressed<0>, Compressed<1>), I>;
/// Compressed sparse columns, without the empty columns.
pub type Dcsc<T, I = u32> = Tensor<T, (Compressed<1>, Compressed<0>), I>;
/// Compressed sparse fibres of rank 3.
pub type Csf3<T, I = u32> = Tensor<T, (Compressed<0>, Compressed<1>, Compressed<2>), I>;
/// Compressed sparse fibres of rank 4.
pub type Csf4<T, I = u32> = Tensor<T, (Compressed<0>, Compressed<1>, Compressed<2>, Compressed<3>), I>;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// The size of each dimension.
    pub fn shape(&self) -> L::Shape {
        self.shape
    }

    /// The number of stored entries, explicit zeros included.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The stored values, in storage order.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The stored values, to change in place.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Where each segment of a level starts, and then where the last ends. Empty for a dense level.
    ///
    /// # Panics
    /// If the format has no such level.
    #[track_caller]
    pub fn positions(&self, level: usize) -> &[I] {
        &self.pattern[..L::LEVELS.len()][level].positions
    }

    /// The coordinates that a level stores. Empty for a dense level.
    ///
    /// # Panics
    /// If the format has no such level.
    #[track_caller]
    pub fn coordinates(&self, level: usize) -> &[I] {
        &self.pattern[..L::LEVELS.len()][level].coordinates
    }

    /// The entry at `[i, j, ..]`, or at `i` for rank 1. `None` if nothing is stored there or the
    /// place is out of range.
    pub fn get(&self, at: impl Subscript<L::Shape>) -> Option<T> {
        let at = at.into_point();
        let mut position = 0;
        for (level, arrays) in L::LEVELS.iter().zip(self.pattern.iter()) {
            let size = self.shape.as_ref()[level.dimension];
            let coordinate = Some(at.as_ref()[level.dimension]).filter(|&c| c < size)?;
            position = match level.kind {
                Kind::Dense => position * size + coordinate,
                Kind::Compressed => {
                    let segment = arrays.segment(position);
                    let stored = &arrays.coordinates[segment.clone()];
                    segment.start + stored.binary_search(&I::narrow_index(coordinate)).ok()?
                }
            };
        }
        Some(self.values[position])
    }

    /// The stored entries as `([i, j, ..], value)`, in storage order.
    pub fn iter(&self) -> Entries<'_, T, L, I> {
        Entries::new(self)
    }

    pub(crate) fn from_storage(shape: L::Shape, storage: Storage<T, I>) -> Self {
        Self { shape, pattern: Arc::new(storage.levels), values: storage.values }
    }
}

impl<T: Clone, L: Levels, I> Clone for Tensor<T, L, I> {
    fn clone(&self) -> Self {
        Self { shape: self.shape, pattern: Arc::clone(&self.pattern), values: self.values.clone() }
    }
}

/// Compares the shapes and the stored entries, so an explicit zero differs from a gap.
impl<T: PartialEq, L: Levels, I: PartialEq> PartialEq for Tensor<T, L, I> {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.pattern == other.pattern && self.values == other.values
    }
}

impl<T: Element, L: Levels, I: IndexType> fmt::Debug for Tensor<T, L, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor{:?} ", self.shape)?;
        f.debug_map().entries(self.iter()).finish()
    }
}
