//! A tensor's arrays while they are being written, in order, by a constructor or a kernel.

use super::levels::{Description, Kind, Levels, MAX_RANK};
use crate::error::{Outcome, too_large};
use crate::{Element, IndexType, memory};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LevelArrays<I> {
    pub positions: Vec<I>,
    pub coordinates: Vec<I>,
}

impl<I> Default for LevelArrays<I> {
    fn default() -> Self {
        Self { positions: Vec::new(), coordinates: Vec::new() }
    }
}

impl<I: IndexType> LevelArrays<I> {
    #[inline]
    pub fn segment(&self, parent: usize) -> Range<usize> {
        self.positions[parent].widen_index()..self.positions[parent + 1].widen_index()
    }

    /// Starts the segment of `parent`. Those skipped are empty, and any later ones, which were
    /// opened for a coordinate that was then not kept, are forgotten.
    #[inline(always)]
    pub fn open(&mut self, parent: usize) -> Outcome {
        let start = I::narrow_index(self.coordinates.len());
        if self.positions.len() != parent {
            memory::resize(&mut self.positions, parent, start)?;
        }
        memory::push(&mut self.positions, start)
    }
}

/// A format with the size of each level.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub levels: &'static [Description],
    pub sizes: [usize; MAX_RANK],
}

impl Layout {
    /// Fails if `I` cannot hold a compressed level's coordinates, or memory a run of dense levels.
    pub fn new<L: Levels, I: IndexType>(shape: L::Shape) -> Outcome<Self> {
        let (mut sizes, mut dense_from) = ([1; MAX_RANK], 0);
        for (k, level) in L::LEVELS.iter().enumerate() {
            sizes[k] = shape.as_ref()[level.dimension];
            if level.kind == Kind::Dense {
                memory::volume(&sizes[dense_from..=k])?;
                continue;
            }
            dense_from = k + 1;
            if sizes[k].saturating_sub(1) > I::LIMIT {
                return Err(too_large(format_args!(
                    "dimension {} has size {}, too large for coordinates of type `{}`; \
                     use a wider index type",
                    level.dimension,
                    sizes[k],
                    I::LABEL
                )));
            }
        }
        Ok(Self { levels: L::LEVELS, sizes })
    }

    /// The slots of the dense level `level`, given those of its parent.
    pub fn below(&self, slots: usize, level: usize) -> Outcome<usize> {
        memory::volume(&[slots, self.sizes[level]])
    }
}

/// The arrays of each level. Those past the rank stay empty.
pub(crate) type Pattern<I> = [LevelArrays<I>; MAX_RANK];

pub(crate) struct Storage<T, I> {
    pub levels: Pattern<I>,
    pub values: Vec<T>,
}

impl<T: Element, I: IndexType> Storage<T, I> {
    pub fn new() -> Self {
        Self { levels: Pattern::default(), values: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.values.clear();
        for level in &mut self.levels {
            level.positions.clear();
            level.coordinates.clear();
        }
    }

    pub fn check_count(count: usize) -> Outcome {
        if count <= I::LIMIT {
            return Ok(());
        }
        Err(too_large(format_args!(
            "{count} or more entries are too many for positions of type `{}`; \
             use a wider index type",
            I::LABEL
        )))
    }

    /// Ends every level: segments never opened are empty, and dense slots never set hold `fill`.
    pub fn close(&mut self, layout: &Layout, fill: T) -> Outcome {
        let mut slots = 1;
        for (k, (level, arrays)) in layout.levels.iter().zip(&mut self.levels).enumerate() {
            slots = match level.kind {
                Kind::Dense => layout.below(slots, k)?,
                Kind::Compressed => {
                    Self::check_count(arrays.coordinates.len())?;
                    memory::reserve(&mut arrays.positions, slots + 1)?;
                    arrays.open(slots)?;
                    arrays.coordinates.len()
                }
            };
        }
        memory::resize(&mut self.values, slots, fill)
    }

    pub fn shrink_to_fit(&mut self) {
        self.values.shrink_to_fit();
        for level in &mut self.levels {
            level.positions.shrink_to_fit();
            level.coordinates.shrink_to_fit();
        }
    }
}
