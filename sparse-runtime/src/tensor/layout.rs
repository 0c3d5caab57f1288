//! A format with a shape. Given a place, it says where that lies in each level, and how large the levels are.

use super::{Description, LevelArrays, Levels, MAX_RANK, Pattern};
use crate::error::{Outcome, too_large};
use crate::memory;
use sparse_levels::{Arrays, Origin, Stored};
use std::ops::Range;

/// One level of a tensor, as the table of levels reads it.
struct StoredLevel<'a> {
    arrays: &'a LevelArrays,
    layout: &'a Layout,
    level: usize,
}

impl Arrays for StoredLevel<'_> {
    type Index = usize;

    #[inline]
    fn size(&self) -> usize {
        self.layout.size(self.level)
    }

    #[inline]
    fn boundary(&self, at: usize) -> usize {
        self.arrays.positions.index(at)
    }

    #[inline]
    fn coordinate(&self, at: usize) -> usize {
        self.arrays.coordinates.index(at)
    }

    #[inline]
    fn coordinate_count(&self) -> usize {
        self.arrays.coordinates.len()
    }

    #[inline]
    fn search(&self, within: Range<usize>, target: usize) -> usize {
        first_where(within, |at| self.coordinate(at) >= target)
    }
}

impl Stored for StoredLevel<'_> {
    fn boundary_count(&self) -> usize {
        self.arrays.positions.len()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub levels: &'static [Description],
    /// Dimensions past the rank have size 1.
    pub shape: [usize; MAX_RANK],
}

impl Layout {
    #[inline]
    pub fn of<L: Levels>(shape: L::Shape) -> Self {
        Self::new(L::LEVELS, shape.as_ref())
    }

    #[inline]
    pub fn new(levels: &'static [Description], sizes: &[usize]) -> Self {
        let mut shape = [1; MAX_RANK];
        shape[..sizes.len()].copy_from_slice(sizes);
        Self { levels, shape }
    }

    /// Whether each value is an entry, and the arrays follow from the entries alone.
    pub fn is_packed(&self) -> bool {
        self.levels.iter().all(|level| !level.is_block && level.properties().is_packed())
    }

    /// How many coordinates a level can have.
    #[inline]
    pub fn size(&self, level: usize) -> usize {
        match self.levels[level] {
            Description { is_block: true, block, .. } => block,
            Description { dimension, block: 1, .. } => self.shape[dimension],
            Description { dimension, block, .. } => self.shape[dimension].div_ceil(block),
        }
    }

    /// The coordinate that a place has in a level.
    #[inline]
    pub fn coordinate(&self, level: usize, at: &[usize]) -> usize {
        match self.levels[level] {
            Description { is_block: true, dimension, block, .. } => at[dimension] % block,
            Description { dimension, block: 1, .. } => at[dimension],
            Description { dimension, block, .. } => at[dimension] / block,
        }
    }

    /// The slots of a dense level, given those of its parent.
    pub fn below(&self, slots: usize, level: usize) -> Outcome<usize> {
        memory::volume(&[slots, self.size(level)])
    }

    /// The slots of a format that has no sparse level.
    pub fn dense_slots(&self) -> Outcome<usize> {
        self.check(usize::MAX)?;
        Ok((0..self.levels.len()).map(|level| self.size(level)).product())
    }

    /// Fails if indices up to `limit` cannot hold a sparse level's coordinates, or memory a run of
    /// dense levels.
    pub fn check(&self, limit: usize) -> Outcome {
        let mut run = 1;
        for (k, level) in self.levels.iter().enumerate() {
            run = if level.is_sparse() { 1 } else { memory::volume(&[run, self.size(k).max(1)])? };
            if level.is_sparse() && self.size(k).saturating_sub(1) > limit {
                let dimension = level.dimension;
                let size = self.shape[level.dimension];
                let bits = limit.count_ones();
                return Err(too_large(format_args!(
                    "dimension {dimension} has size {size}, too large for coordinates of type `u{bits}`; \
                     use a wider index type"
                )));
            }
        }
        Ok(())
    }

    /// The position of the value at a place, if one is stored there.
    pub fn locate(&self, pattern: &Pattern, at: &[usize]) -> Option<usize> {
        if at.iter().zip(self.shape).any(|(&index, size)| index >= size) {
            return None;
        }
        let mut run = 0..1;
        for level in 0..self.levels.len() {
            run = Some(self.run(pattern, level, run, self.coordinate(level, at))).filter(|run| !run.is_empty())?;
        }
        Some(run.start)
    }

    /// The positions of a level that have a coordinate, beneath a run of its parent's. Only a coordinate list can have
    /// several.
    #[inline]
    pub fn run(&self, pattern: &Pattern, level: usize, parent: Range<usize>, coordinate: usize) -> Range<usize> {
        let kind = self.levels[level].kind;
        let stored = self.stored(pattern, level);
        if let Some(position) = kind.locate(&stored, parent.start, coordinate) {
            return position..position + kind.holds(&stored, position);
        }
        let origin = kind.origin(&stored, parent.start);
        let segment = kind.segment(&stored, parent);
        let seek = |target: usize| kind.seek(&stored, origin, segment.clone(), target);
        seek(coordinate)..seek(coordinate + 1)
    }

    /// The positions of a level that lie beneath one position of its parent.
    #[inline]
    pub fn segment(&self, pattern: &Pattern, level: usize, parent: usize) -> Range<usize> {
        self.segment_of_run(pattern, level, parent..parent + 1)
    }

    /// The positions that lie beneath all those of its parent which have one coordinate.
    #[inline]
    pub fn segment_of_run(&self, pattern: &Pattern, level: usize, run: Range<usize>) -> Range<usize> {
        self.levels[level].kind.segment(&self.stored(pattern, level), run)
    }

    /// That of the segment beneath a position.
    #[inline]
    pub fn origin(&self, pattern: &Pattern, level: usize, parent: usize) -> Origin<usize> {
        self.levels[level].kind.origin(&self.stored(pattern, level), parent)
    }

    /// The coordinate at a position of a segment.
    #[inline]
    pub fn stored_coordinate(&self, pattern: &Pattern, level: usize, origin: Origin<usize>, position: usize) -> usize {
        self.levels[level].kind.coordinate_at(&self.stored(pattern, level), origin, position)
    }

    /// In a level that is located, the position that a coordinate has or would have.
    #[inline]
    pub fn slot(&self, pattern: &Pattern, level: usize, parent: usize, coordinate: usize) -> Option<usize> {
        self.levels[level].kind.locate(&self.stored(pattern, level), parent, coordinate)
    }

    /// Whether a position of a segment is in use.
    #[inline]
    pub fn holds(&self, pattern: &Pattern, level: usize, position: usize) -> bool {
        self.levels[level].kind.holds(&self.stored(pattern, level), position) == 1
    }

    /// Checks a level that is repacked by its own rules, and gives how many positions it has.
    pub fn check_level(&self, pattern: &Pattern, level: usize, segments: usize) -> Result<usize, String> {
        self.levels[level].kind.check(&self.stored(pattern, level), segments)
    }

    #[inline]
    fn stored<'a>(&'a self, pattern: &'a Pattern, level: usize) -> StoredLevel<'a> {
        StoredLevel { arrays: &pattern[self.levels[level].arrays], layout: self, level }
    }
}

/// The first number in the range that passes a test which all later ones pass, or else its end.
pub(crate) fn first_where(Range { mut start, mut end }: Range<usize>, test: impl Fn(usize) -> bool) -> usize {
    while start < end {
        let middle = start + (end - start) / 2;
        if test(middle) { end = middle } else { start = middle + 1 }
    }
    start
}
