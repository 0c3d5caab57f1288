//! CSR and CSC matrices from and to their three buffers.

use super::{Compressed, Dense, Layout, LevelArrays, Storage, Tensor};
use crate::{Element, Error, IndexType};
use std::sync::Arc;

impl<T: Element, I: IndexType, const OUTER: usize, const INNER: usize> Tensor<T, (Dense<OUTER>, Compressed<INNER>), I> {
    /// Builds a [`Csr`](crate::Csr) or [`Csc`](crate::Csc) matrix from its buffers, which SciPy
    /// calls `indptr`, `indices` and `data`.
    ///
    /// The buffers are checked and kept. Only if some row (or column) is out of order or repeats a
    /// coordinate are the entries sorted and summed into new ones.
    ///
    /// # Errors
    /// [`Error::Malformed`] names the array, the position and the rule broken.
    /// [`Error::TooLarge`] if the index type cannot hold the inner dimension.
    pub fn from_parts(
        shape: [usize; 2],
        positions: Vec<I>,
        coordinates: Vec<I>,
        values: Vec<T>,
    ) -> Result<Self, Error> {
        let layout = Layout::new::<(Dense<OUTER>, Compressed<INNER>), I>(shape)?;
        let arrays = LevelArrays { positions, coordinates };
        let names = [["row", "column"][OUTER], ["row", "column"][INNER]];
        check(&arrays, values.len(), &layout, names).map_err(|message| Error::Malformed { message })?;

        let stored = |outer| &arrays.coordinates[arrays.segment(outer)];
        if (0..shape[OUTER]).all(|outer| stored(outer).is_sorted_by(|x, y| x < y)) {
            let mut storage = Storage { values, ..Storage::new() };
            storage.levels[1] = arrays;
            return Ok(Self::from_storage(shape, storage));
        }
        let slots = (0..shape[OUTER]).flat_map(|outer| arrays.segment(outer).map(move |p| (outer, p)));
        let entries = slots.map(|(outer, position)| {
            let mut at = [outer; 2];
            at[INNER] = arrays.coordinates[position].widen_index();
            (at, values[position])
        });
        Self::from_entries(shape, entries)
    }

    /// The shape, positions, coordinates and values, as [`from_parts`](Self::from_parts) takes them.
    ///
    /// Nothing is copied, unless another tensor shares this one's pattern.
    pub fn into_parts(self) -> ([usize; 2], Vec<I>, Vec<I>, Vec<T>) {
        let arrays = std::mem::take(&mut Arc::unwrap_or_clone(self.pattern)[1]);
        (self.shape, arrays.positions, arrays.coordinates, self.values)
    }
}

/// Everything but the order of the coordinates.
fn check<I: IndexType>(
    LevelArrays { positions, coordinates }: &LevelArrays<I>,
    values: usize,
    layout: &Layout,
    [outer, inner]: [&str; 2],
) -> Result<(), String> {
    let [segments, size, ..] = layout.sizes;
    let (found, count) = (positions.len(), coordinates.len());
    if found.checked_sub(1) != Some(segments) {
        return Err(format!("`positions` has {found} items, but must have one more than the {segments} {outer}s"));
    }
    if values != count {
        return Err(format!("`values` has {values} items, but `coordinates` has {count}"));
    }
    if positions[0].widen_index() != 0 {
        return Err(format!("`positions[0]` is {:?}, but must be 0", positions[0]));
    }
    if let Some(k) = (1..found).find(|&k| positions[k] < positions[k - 1]) {
        let (before, after) = (positions[k - 1], positions[k]);
        return Err(format!("`positions[{k}]` is {after:?} after {before:?}, but positions must not decrease"));
    }
    if positions[segments].widen_index() != count {
        let last = positions[segments];
        return Err(format!("`positions[{segments}]` is {last:?}, but must be the number of coordinates, {count}"));
    }
    match coordinates.iter().position(|coordinate| coordinate.widen_index() >= size) {
        Some(k) => Err(format!("`coordinates[{k}]` is {:?}, but must be below the {size} {inner}s", coordinates[k])),
        None => Ok(()),
    }
}
