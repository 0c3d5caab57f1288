//! The table of levels. Each row gives a public type, and the rest of the crate asks here where a level's segments
//! lie, how its coordinates are read, and how it is written.

use super::levels::{Described, Description, Level, Rank};
use super::{Layout, LevelArrays, Pattern, Storage};
use crate::error::Outcome;
use std::ops::Range;

macro_rules! levels {
    ($($(#[$doc:meta])* $kind:ident: $bounds:ident,)*) => {
        /// A level type, by its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { Block, $($kind),* }

        impl Kind {
            #[inline]
            pub(crate) fn bounds(self) -> Bounds {
                match self { Self::Block => Bounds::Computed, $(Self::$kind => Bounds::$bounds),* }
            }

            #[cfg(feature = "llvm")]
            pub(crate) fn named(name: &str) -> Option<Self> {
                [$((stringify!($kind), Self::$kind)),*].into_iter().find(|row| row.0 == name).map(|row| row.1)
            }
        }

        /// The crate and its prelude export all of these.
        pub mod level_types {
            pub use super::Block;
            $(
                $(#[$doc])*
                #[derive(Clone, Copy, Debug)]
                pub struct $kind<const D: usize>;
            )*
        }

        $(
            impl<const D: usize> Level for level_types::$kind<D> {}
            impl<const D: usize> Described for level_types::$kind<D> {
                const DESCRIPTION: Description = Description { kind: Kind::$kind, dimension: D, block: 1, arrays: 0 };
                type Over<Rest: Rank> = Rest::Next;
            }
        )*
    };
}

// The compiler has the same table, in its `format.rs`.
levels! {
    /// A level that stores every coordinate of dimension `D`.
    Dense: Computed,
    /// A level that stores positions, and the sorted, unique coordinates of dimension `D` in use.
    Compressed: Adjacent,
    /// Like [`Compressed`], but its positions hold a start and an end for each segment, so gaps may
    /// lie between segments.
    Loose: Paired,
    /// The first level of a coordinate list: positions, and the coordinate of every entry in
    /// dimension `D`. [`Singleton`] levels follow it.
    NonUnique: Adjacent,
    /// A later level of a coordinate list: the coordinate of every entry in dimension `D`.
    Singleton: Inherited,
}

/// A level that stores `d % N` densely, for each coordinate `d` of dimension `D`. An earlier level
/// stores `d / N`.
#[derive(Clone, Copy, Debug)]
pub struct Block<const D: usize, const N: usize>;

impl<const D: usize, const N: usize> Level for Block<D, N> {}
impl<const D: usize, const N: usize> Described for Block<D, N> {
    const DESCRIPTION: Description = Description { kind: Kind::Block, dimension: D, block: N, arrays: 0 };
    type Over<Rest: Rank> = Rest;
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
