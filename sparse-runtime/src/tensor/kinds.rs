//! What sets each kind of level apart: where its segments lie, how its coordinates are read, and how it is written.
//!
//! The rest of the crate asks here. The compiler has the same table, in its `format.rs`.

use super::{Layout, LevelArrays, Pattern, Storage};
use crate::error::Outcome;
use std::ops::Range;

/// A level type, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Dense,
    Block,
    Compressed,
    NonUnique,
    Loose,
    Singleton,
}

/// How a level finds the children of a position `p` in the level above.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bounds {
    /// `p * size..(p + 1) * size`
    Computed,
    /// `positions[p]..positions[p + 1]`
    Adjacent,
    /// `positions[2 * p]..positions[2 * p + 1]`, so there may be gaps.
    Paired,
    /// `p` itself.
    Inherited,
}

impl Kind {
    #[inline]
    pub(crate) fn bounds(self) -> Bounds {
        match self {
            Self::Dense | Self::Block => Bounds::Computed,
            Self::Compressed | Self::NonUnique => Bounds::Adjacent,
            Self::Loose => Bounds::Paired,
            Self::Singleton => Bounds::Inherited,
        }
    }
}

impl Layout {
    /// The positions of a level that lie beneath one position of its parent.
    #[inline]
    pub fn segment(&self, pattern: &Pattern, level: usize, parent: usize) -> Range<usize> {
        let own = self.levels[level];
        let between = |at: usize| pattern[own.arrays].positions.index(at)..pattern[own.arrays].positions.index(at + 1);
        match own.kind.bounds() {
            Bounds::Computed => parent * self.size(level)..(parent + 1) * self.size(level),
            Bounds::Adjacent => between(parent),
            Bounds::Paired => between(2 * parent),
            Bounds::Inherited => parent..parent + 1,
        }
    }

    /// The coordinate at a position of the segment that begins at `start`.
    #[inline]
    pub fn stored_coordinate(&self, pattern: &Pattern, level: usize, start: usize, position: usize) -> usize {
        let own = self.levels[level];
        if own.is_sparse() { pattern[own.arrays].coordinates.index(position) } else { position - start }
    }
}

impl Storage {
    /// Constructors and kernels write every sparse level as a compressed one. This gives each its own kind.
    pub fn respell(&mut self, layout: &Layout) -> Outcome {
        for (k, level) in layout.levels.iter().enumerate() {
            match level.kind {
                Kind::Dense | Kind::Block | Kind::Compressed | Kind::NonUnique => {}
                Kind::Loose => self.loosen(level.arrays)?,
                Kind::Singleton => {
                    let list = layout.levels[..k].iter().rfind(|level| level.kind == Kind::NonUnique);
                    self.absorb(list.expect("the format has been checked").arrays, level.arrays)?;
                }
            }
        }
        Ok(())
    }

    fn loosen(&mut self, level: usize) -> Outcome {
        let positions = &mut self.levels[level].positions;
        let tight = positions.take();
        positions.reserve(2 * (tight.len() - 1))?;
        (1..2 * tight.len() - 1).try_for_each(|half| positions.push_index(tight.index(half / 2)))
    }

    /// Makes the level `last` part of the coordinate list that starts at `first`, by repeating each
    /// coordinate above it once for each of its children.
    fn absorb(&mut self, first: usize, last: usize) -> Outcome {
        let children = self.levels[last].positions.take();
        let (count, positions) = (children.index(children.len() - 1), &mut self.levels[first].positions);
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
