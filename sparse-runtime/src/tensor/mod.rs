//! The tensor type and what can be asked of it.
//!
//! Kernels read tensors without bounds checks, so every constructor establishes these rules and
//! no safe method can break them:
//!
//! 1. A compressed level, and the first of a coordinate list, has one more position than its parent
//!    level has slots. They start at 0, never decrease, and end at the number of coordinates. A
//!    loose level has two for each slot, and its segments lie among its coordinates and do not overlap.
//! 2. Within a segment, coordinates increase strictly and are below the level's size. In a
//!    coordinate list that holds for whole rows of the list, and its levels are equally long.
//! 3. A level that is repacked keeps the rules that its own file in `sparse-levels` checks, in place of those two.
//! 4. There is one value for each slot of the last level.

mod assemble;
mod check;
mod collect;
mod convert;
pub(crate) mod counting;
mod duplicates;
mod entries;
mod filled;
pub(crate) mod findings;
mod insertion;
mod layout;
pub(crate) mod level_types;
mod levels;
mod listing;
mod parts;
mod repack;
mod scatter;
mod sorter;
pub(crate) mod spelling;
mod storage;
mod transpose;
mod view;

use crate::buffer::IndexBuffer;
use crate::{Element, IndexType};
pub(crate) use assemble::Assembly;
pub(crate) use assemble::check_entry;
#[cfg(feature = "mpi")]
pub(crate) use duplicates::Merge;
pub(crate) use duplicates::summed;
pub use entries::Entries;
pub(crate) use entries::Walk;
pub use filled::Filled;
pub(crate) use findings::Findings;
pub(crate) use layout::{Layout, first_where};
use level_types::*;
#[cfg(feature = "mpi")]
pub(crate) use levels::Point;
pub(crate) use levels::{Description, Listed, MAX_RANK, point};
pub use levels::{Level, Levels, Subscript};
pub(crate) use listing::{Listing, Order, Place, has_diagonals};
pub(crate) use sorter::Sorter;
pub(crate) use sparse_levels::Kind;
use std::{fmt, marker::PhantomData, sync::Arc};
pub(crate) use storage::{LevelArrays, Pattern, Storage, check_count};
pub(crate) use transpose::flip;
pub use view::{CscView, CsrView, View};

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
    pub(crate) pattern: Arc<Pattern>,
    pub(crate) values: Vec<T>,
    /// Fewer than the values if there are gaps, or blocks that overhang the shape.
    pub(crate) count: usize,
    /// The type of the pattern's items.
    pub(crate) index: PhantomData<I>,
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
/// A matrix as a sorted list of coordinates.
pub type Coo<T, I = u32> = Tensor<T, (NonUnique<0>, Singleton<1>), I>;
/// A tensor of rank 3 as a sorted list of coordinates.
pub type Coo3<T, I = u32> = Tensor<T, (NonUnique<0>, Singleton<1>, Singleton<2>), I>;
/// Compressed sparse rows of dense `R` x `C` blocks.
pub type Bsr<T, const R: usize, const C: usize, I = u32> =
    Tensor<T, (Dense<0>, Compressed<1>, Block<0, R>, Block<1, C>), I>;
/// A vector with a bit and a slot for every coordinate.
pub type BitmapVec<T, I = u32> = Tensor<T, (Bitmap<0>,), I>;
/// One run of columns in each row.
pub type Banded<T, I = u32> = Tensor<T, (Dense<0>, Band<1>), I>;
/// Whole diagonals.
pub type Dia<T, I = u32> = Tensor<T, (Dense<0>, Diagonals<1>), I>;
/// Two of every four columns in each row.
pub type TwoOfFour<T, I = u32> = Tensor<T, (Dense<0>, Structured<1, 2, 4>), I>;
/// Compressed sparse fibres of rank 3.
pub type Csf3<T, I = u32> = Tensor<T, (Compressed<0>, Compressed<1>, Compressed<2>), I>;
/// Compressed sparse fibres of rank 4.
pub type Csf4<T, I = u32> = Tensor<T, (Compressed<0>, Compressed<1>, Compressed<2>, Compressed<3>), I>;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// The size of each dimension.
    pub fn shape(&self) -> L::Shape {
        self.shape
    }

    /// The number of stored entries, explicit zeros included. Every place in a stored block, run, diagonal or group counts.
    pub fn nnz(&self) -> usize {
        self.count
    }

    /// The stored values, in storage order. The gaps of a loose level or a bitmap are among them, and so are the
    /// slots of blocks and diagonals that overhang the shape. Nothing else reads those.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The stored values, to change in place.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Where each segment of a level starts, and then where the last ends; for a loose level, the start
    /// and the end of each. Empty for a level that has none. `docs/formats.md` has the layout of each kind.
    ///
    /// # Panics
    /// If the format has no such level.
    #[track_caller]
    pub fn positions(&self, level: usize) -> &[I] {
        self.indices(level, |arrays| &arrays.positions)
    }

    /// The coordinates that a level stores. Empty for a dense level.
    ///
    /// # Panics
    /// If the format has no such level.
    #[track_caller]
    pub fn coordinates(&self, level: usize) -> &[I] {
        self.indices(level, |arrays| &arrays.coordinates)
    }

    /// The entry at `[i, j, ..]`, or at `i` for rank 1. `None` if nothing is stored there or the
    /// place is out of range.
    pub fn get(&self, at: impl Subscript<L::Shape>) -> Option<T> {
        Some(self.values[self.layout().locate(&self.pattern, at.into_point().as_ref())?])
    }

    /// The stored entries as `([i, j, ..], value)`, in storage order.
    pub fn iter(&self) -> Entries<'_, T, L, I> {
        self.into_iter()
    }

    #[track_caller]
    #[inline]
    fn indices(&self, level: usize, pick: impl Fn(&LevelArrays) -> &IndexBuffer) -> &[I] {
        let level = L::LEVELS[level];
        if level.is_sparse() { pick(&self.pattern[level.arrays]).view() } else { &[] }
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout {
        Layout::of::<L>(self.shape)
    }

    /// # Safety
    /// The storage's indices are `I`, and it keeps the rules above for `L` and this shape.
    #[inline]
    pub(crate) unsafe fn from_storage(shape: L::Shape, mut storage: Storage) -> Self {
        let count = storage.count(&Layout::of::<L>(shape));
        let values = storage.values.take().into_vec();
        Self { shape, pattern: storage.into_pattern(), values, count, index: PhantomData }
    }

    /// The same arrays, under levels of the same kinds and sizes.
    fn relabelled<M: Levels>(self, shape: M::Shape) -> Tensor<T, M, I> {
        Tensor { shape, pattern: self.pattern, values: self.values, count: self.count, index: PhantomData }
    }
}

impl<T: Clone, L: Levels, I> Clone for Tensor<T, L, I> {
    fn clone(&self) -> Self {
        Self { pattern: Arc::clone(&self.pattern), values: self.values.clone(), ..*self }
    }
}

/// Compares the shapes and the stored entries, so an explicit zero differs from a gap.
impl<T: Element, L: Levels, I: IndexType> PartialEq for Tensor<T, L, I> {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape
            && match self.layout().is_packed() {
                true => self.pattern == other.pattern && self.values == other.values,
                false => {
                    self.count == other.count
                        && self.iter().all(|(at, value)| {
                            other
                                .layout()
                                .locate(&other.pattern, at.as_ref())
                                .is_some_and(|position| other.values[position] == value)
                        })
                }
            }
    }
}

impl<T: Element, L: Levels, I: IndexType> fmt::Debug for Tensor<T, L, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor{:?} ", self.shape)?;
        f.debug_map().entries(self.iter()).finish()
    }
}
