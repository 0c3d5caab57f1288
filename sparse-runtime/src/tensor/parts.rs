//! Tensors from and to the buffers of their levels.

use super::check::{self, in_level, malformed};
use super::{Compressed, Dense, Layout, LevelArrays, Levels, Storage, Tensor};
use crate::buffer::{Buffer, Item};
use crate::{Element, Error, IndexType};
use std::sync::Arc;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// Builds a tensor from the positions and coordinates of each level, empty where it has none.
    ///
    /// The buffers are checked and kept. Only if a coordinate has nothing beneath it is the tensor
    /// rebuilt, without that coordinate.
    ///
    /// ```
    /// use sparse_runtime::prelude::*;
    ///
    /// let levels = [(vec![0, 2], vec![0, 1]), (vec![], vec![2, 0])];
    /// let a = Coo::<f64>::from_levels([2, 3], levels, vec![5.0, 7.0])?;
    /// assert_eq!(a.to_dense(), array![[0.0, 0.0, 5.0], [7.0, 0.0, 0.0]]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Malformed`] names the level, the array, the position and the rule broken.
    /// [`Error::TooLarge`] if the index type cannot hold a sparse level's coordinates.
    pub fn from_levels<const N: usize>(
        shape: L::Shape,
        levels: [(Vec<I>, Vec<I>); N],
        values: Vec<T>,
    ) -> Result<Self, Error> {
        const { assert!(N == L::LEVELS.len(), "give one pair of buffers for each level") };
        let layout = Layout::of::<L>(shape);
        let mut storage = Storage::of::<T, I>();
        layout.check(I::LIMIT)?;
        for (k, (level, (positions, coordinates))) in L::LEVELS.iter().zip(levels).enumerate() {
            let unused = |array, found| {
                check::length(array, found, Some(0), "this kind of level has none").map_err(|fault| in_level(k, fault))
            };
            if !level.is_sparse() || level.properties().is_branchless {
                unused("positions", positions.len())?;
            }
            if level.is_sparse() {
                storage.levels[level.arrays] = LevelArrays::of(positions, coordinates);
            } else {
                unused("coordinates", coordinates.len())?;
            }
        }
        storage.values = Buffer::from_vec(values);
        let Checked { tensor, has_empty_fibres } = Self::check_storage(shape, storage)?;
        if has_empty_fibres { tensor.try_convert() } else { Ok(tensor) }
    }

    /// The shape, the buffers of each level and the values, as [`from_levels`](Self::from_levels) takes them.
    ///
    /// Nothing is copied, unless another tensor shares this one's pattern.
    #[allow(clippy::type_complexity)]
    pub fn into_levels<const N: usize>(self) -> (L::Shape, [(Vec<I>, Vec<I>); N], Vec<T>) {
        const { assert!(N == L::LEVELS.len(), "there is one pair of buffers for each level") };
        let mut pattern = Arc::unwrap_or_clone(self.pattern);
        let levels = std::array::from_fn(|k| match L::LEVELS[k] {
            level if level.is_sparse() => {
                let LevelArrays { positions, coordinates, .. } = &mut pattern[level.arrays];
                (positions.take().into_vec(), coordinates.take().into_vec())
            }
            _ => Default::default(),
        });
        (self.shape, levels, self.values)
    }

    /// Makes a tensor of a storage that keeps the rules.
    ///
    /// # Panics
    /// If the storage does not hold `T` and `I`.
    pub(crate) fn check_storage(shape: L::Shape, storage: Storage) -> Result<Checked<Self>, Error> {
        assert!(storage.has_index(Item::of::<I>()));
        let has_empty_fibres = check::levels(&Layout::of::<L>(shape), &storage.levels, storage.values.len())?;
        // SAFETY: the index type and every rule have just been checked.
        Ok(Checked { tensor: unsafe { Self::from_storage(shape, storage) }, has_empty_fibres })
    }
}

pub(crate) struct Checked<X> {
    pub tensor: X,
    /// Whether some stored coordinate has no entry beneath it.
    has_empty_fibres: bool,
}

/// What each dimension of a matrix counts.
pub(super) const LINES: [&str; 2] = ["rows", "columns"];

impl<T: Element, I: IndexType, const OUTER: usize, const INNER: usize> Tensor<T, (Dense<OUTER>, Compressed<INNER>), I> {
    /// Builds a [`Csr`](crate::Csr) or [`Csc`](crate::Csc) matrix from its buffers, which SciPy
    /// calls `indptr`, `indices` and `data`.
    ///
    /// The buffers are checked and kept. Only if some row (or column) is out of order or repeats a
    /// coordinate are the entries sorted and summed into new ones.
    ///
    /// # Errors
    /// [`Error::Malformed`] names the array, the position and the rule broken.
    /// [`Error::TooLarge`] if the index type cannot hold the inner dimension, or an integer type the total
    /// of some duplicates.
    pub fn from_parts(
        shape: [usize; 2],
        positions: Vec<I>,
        coordinates: Vec<I>,
        values: Vec<T>,
    ) -> Result<Self, Error> {
        let count = coordinates.len();
        Layout::of::<(Dense<OUTER>, Compressed<INNER>)>(shape).check(I::LIMIT)?;
        check::length("values", values.len(), Some(count), "one for each coordinate")
            .and_then(|()| check::covering(&&positions[..], shape[OUTER], LINES[OUTER], count))
            .and_then(|()| check::inside(&&coordinates[..], 0..count, shape[INNER], LINES[INNER]))
            .map_err(malformed)?;

        let segment = |outer: usize| positions[outer].widen_index()..positions[outer + 1].widen_index();
        if (0..shape[OUTER]).all(|outer| coordinates[segment(outer)].is_sorted_by(|x, y| x < y)) {
            // SAFETY: every rule has just been checked.
            return Ok(unsafe { Self::from_valid_parts(shape, positions, coordinates, values) });
        }
        let slots = (0..shape[OUTER]).flat_map(|outer| segment(outer).map(move |position| (outer, position)));
        let entries = slots.map(|(outer, position)| {
            let mut at = [outer; 2];
            at[INNER] = coordinates[position].widen_index();
            (at, values[position])
        });
        Self::assemble_counted(shape, count, entries, T::absent(), super::summed)
    }

    /// The shape, positions, coordinates and values, as [`from_parts`](Self::from_parts) takes them.
    ///
    /// Nothing is copied, unless another tensor shares this one's pattern.
    pub fn into_parts(self) -> ([usize; 2], Vec<I>, Vec<I>, Vec<T>) {
        let [_, LevelArrays { positions, coordinates, .. }, ..] = Arc::unwrap_or_clone(self.pattern);
        (self.shape, positions.into_vec(), coordinates.into_vec(), self.values)
    }
}

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// # Safety
    /// `L` is a compressed level, alone or beneath a dense one, and the buffers keep the rules for those.
    pub(crate) unsafe fn from_valid_parts(
        shape: L::Shape,
        positions: Vec<I>,
        coordinates: Vec<I>,
        values: Vec<T>,
    ) -> Self {
        let mut storage = Storage::of::<T, I>();
        storage.levels[L::LEVELS.len() - 1] = LevelArrays::of(positions, coordinates);
        storage.values = Buffer::from_vec(values);
        // SAFETY: as the caller promises.
        unsafe { Self::from_storage(shape, storage) }
    }
}
