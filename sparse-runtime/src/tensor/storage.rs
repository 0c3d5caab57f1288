//! A tensor's arrays while a constructor or a kernel writes them. Segments are opened in order, and the arrays keep a
//! tensor's rules only once they are closed and converted.
//!
//! Until [`Storage::convert_levels`], every sparse level is written as a compressed one.

use super::levels::MAX_RANK;
use super::{Description, Findings, Layout, Walk};
use crate::buffer::{Buffer, IndexBuffer, Item, Raw};
use crate::error::{Outcome, too_large};
use crate::{Element, IndexType};
use std::sync::Arc;

#[derive(Clone, PartialEq)]
#[repr(C)]
pub(crate) struct LevelArrays {
    pub positions: IndexBuffer,
    pub coordinates: IndexBuffer,
    pub findings: Findings,
}

/// The arrays of each level that is not a block. Those past the rank stay empty.
pub(crate) type Pattern = [LevelArrays; MAX_RANK];

impl LevelArrays {
    #[inline]
    pub fn new(index: Item) -> Self {
        Self { positions: IndexBuffer::new(index), coordinates: IndexBuffer::new(index), findings: Findings::default() }
    }

    pub fn of<I: IndexType>(positions: Vec<I>, coordinates: Vec<I>) -> Self {
        let [positions, coordinates] = [positions, coordinates].map(IndexBuffer::from_vec);
        Self { positions, coordinates, findings: Findings::default() }
    }

    /// Starts the segment of `parent`. Those skipped are empty, and any later ones, which were
    /// opened for a coordinate that was then not kept, are forgotten.
    pub fn open(&mut self, parent: usize) -> Outcome {
        self.positions.resize_indices(parent, self.coordinates.len())?;
        self.positions.push_index(self.coordinates.len())
    }

    pub fn buffers(&mut self) -> [&mut Buffer; 2] {
        [&mut self.positions, &mut self.coordinates]
    }
}

#[repr(C)]
pub(crate) struct Storage {
    pub values: Buffer,
    pub levels: Pattern,
}

impl Storage {
    #[inline]
    pub fn of<T: Element, I: IndexType>() -> Self {
        Self::new(Item::of::<T>(), Item::of::<I>())
    }

    #[inline]
    pub fn new(element: Item, index: Item) -> Self {
        Self { levels: std::array::from_fn(|_| LevelArrays::new(index)), values: Buffer::new(element) }
    }

    /// An empty storage for the same types.
    pub fn fresh(&self) -> Self {
        Self::new(self.values.item(), self.index())
    }

    pub fn index(&self) -> Item {
        self.levels[0].positions.item()
    }

    /// Whether every array of positions or coordinates holds this type.
    pub fn has_index(&self, index: Item) -> bool {
        self.levels.iter().all(|level| level.positions.item() == index && level.coordinates.item() == index)
    }

    pub fn index_limit(&self) -> usize {
        self.levels[0].positions.index_limit()
    }

    pub fn buffers(&mut self) -> impl Iterator<Item = &mut Buffer> {
        self.levels.iter_mut().flat_map(LevelArrays::buffers).chain([&mut self.values])
    }

    /// How many entries a finished storage holds.
    pub fn count(&self, layout: &Layout) -> usize {
        if layout.is_packed() || self.values.len() == 0 {
            self.values.len()
        } else {
            Walk::new(*layout, &self.levels).count()
        }
    }

    #[inline]
    pub fn into_pattern(self) -> Arc<Pattern> {
        Arc::new(self.levels)
    }

    pub fn clear(&mut self) {
        self.buffers().for_each(Buffer::clear);
    }

    /// Ends every level: segments never opened are empty, and dense slots never set hold `fill`.
    pub fn close(&mut self, layout: &Layout, fill: Raw<'_>) -> Outcome {
        let mut slots = 1;
        for (k, level) in layout.levels.iter().enumerate() {
            if !level.is_sparse() {
                slots = layout.below(slots, k)?;
                continue;
            }
            let arrays = &mut self.levels[level.arrays];
            check_count(arrays.coordinates.len(), arrays.positions.index_limit())?;
            arrays.positions.reserve(slots + 1)?;
            arrays.open(slots)?;
            slots = arrays.coordinates.len();
        }
        self.values.resize(slots, fill)
    }

    /// Gives a closed storage indices of another type.
    pub fn convert_indices(&mut self, layout: &Layout, index: Item) -> Outcome {
        let limit = IndexBuffer::new(index).index_limit();
        layout.check(limit)?;
        for LevelArrays { positions, coordinates, .. } in &mut self.levels {
            check_count(coordinates.len(), limit)?;
            for array in [positions, coordinates] {
                let old = std::mem::replace(array, IndexBuffer::new(index));
                array.reserve(old.len())?;
                (0..old.len()).try_for_each(|at| array.push_index(old.index(at)))?;
            }
        }
        Ok(())
    }

    /// Turns each sparse level from a compressed one into its own kind. Any that pads does so with `fill`.
    pub fn convert_levels(&mut self, layout: &Layout, fill: Raw<'_>) -> Outcome {
        let is_repacked = |k: &usize| layout.levels[*k].properties().is_repacked;
        (0..layout.levels.len()).filter(is_repacked).try_for_each(|k| self.repack(layout, k, fill))?;
        for (k, &level) in layout.levels.iter().enumerate().filter(|(k, _)| !is_repacked(k)) {
            if level.properties().is_branchless {
                let first = layout.levels[..k].iter().rfind(|above| !above.properties().is_branchless);
                self.join_list(first.expect("the format has been checked").arrays, level.arrays)?;
            } else if !level.properties().is_compact {
                self.rewrite_boundaries(level)?;
            }
        }
        Ok(())
    }

    fn rewrite_boundaries(&mut self, level: Description) -> Outcome {
        let positions = &mut self.levels[level.arrays].positions;
        let starts = positions.take();
        let count = level.kind.boundary_count(starts.len() - 1);
        positions.reserve(count)?;
        (0..count).try_for_each(|boundary| positions.push_index(starts.index(level.kind.segments_before(boundary))))
    }

    /// Makes the level `last` part of the coordinate list that starts at `first`, by repeating each
    /// coordinate above it once for each of its children.
    fn join_list(&mut self, first: usize, last: usize) -> Outcome {
        let children = self.levels[last].positions.take();
        let count = children.index(children.len() - 1);
        let positions = &mut self.levels[first].positions;
        let parents = positions.take();
        (0..parents.len()).try_for_each(|at| positions.push_index(children.index(parents.index(at))))?;
        for LevelArrays { coordinates, .. } in &mut self.levels[first..last] {
            let single = coordinates.take();
            coordinates.reserve(count)?;
            (0..single.len())
                .try_for_each(|at| coordinates.resize_indices(children.index(at + 1), single.index(at)))?;
        }
        Ok(())
    }
}

pub(crate) fn check_count(count: usize, limit: usize) -> Outcome {
    if count <= limit {
        return Ok(());
    }
    let bits = limit.count_ones();
    Err(too_large(format_args!(
        "{count} or more entries are too many for positions of type `u{bits}`; use a wider index type"
    )))
}
