//! Storage formats: which level holds each dimension, and in what container. `sparse_levels` describes the levels.

use crate::expr::Type;
use proc_macro2::TokenStream;
pub use sparse_levels::Kind as LevelKind;
use sparse_levels::Properties;

pub const MAX_RANK: usize = 6;

#[derive(Clone)]
pub struct Format {
    pub container: Container,
    /// One for each dimension, outermost first. Blocks are not among them.
    pub levels: Vec<Level>,
    /// In storage order.
    pub blocks: Vec<Block>,
    /// The type of positions and coordinates, as the user spelled it.
    pub index_type: TokenStream,
    /// Whether its element is `()`. The compiler takes that for a `bool` which is `true` wherever it is stored.
    pub is_pattern: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Tensor,
    Filled,
    /// Borrowed buffers, whose positions may start above zero.
    View,
    Slice,
    Vec,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub kind: LevelKind,
    pub dimension: usize,
}

/// Dense slots for the remainders of one level's coordinates. That level holds the quotients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub level: usize,
    pub size: usize,
    /// The level that it is stored beneath.
    pub after: usize,
}

impl Level {
    pub fn properties(self) -> Properties {
        self.kind.properties()
    }

    /// Whether it has gaps, so that loops enter it from its parent.
    pub fn is_iterated(self) -> bool {
        !self.properties().is_full
    }
}

impl Format {
    /// A format of `rank` levels of one kind, in the order of the dimensions.
    pub fn uniform(container: Container, kind: LevelKind, rank: usize) -> Self {
        let levels = (0..rank).map(|dimension| Level { kind, dimension }).collect();
        Self { container, levels, blocks: Vec::new(), index_type: quote::quote!(usize), is_pattern: false }
    }

    pub fn rank(&self) -> usize {
        self.levels.len()
    }

    /// The index type, if it is spelled by its own name.
    pub fn index(&self) -> Option<Type> {
        Type::named(&self.index_type.to_string())
            .filter(|ty| matches!(ty, Type::U16 | Type::U32 | Type::U64 | Type::Usize))
    }

    pub fn is_sparse(&self) -> bool {
        self.levels.iter().any(|level| level.is_iterated())
    }

    /// Whether every position holds an entry, so that reading outside a segment finds coordinates
    /// that are within the shape.
    pub fn is_packed(&self) -> bool {
        self.blocks.is_empty() && self.levels.iter().all(|level| level.properties().is_packed())
    }

    /// Whether it may store zeros beside the entries that it is given.
    pub fn is_padded(&self) -> bool {
        !self.blocks.is_empty() || self.levels.iter().any(|level| level.properties().is_padded)
    }

    /// Whether it stores just the entries that it is given.
    pub fn is_exact(&self) -> bool {
        self.levels.last().is_some_and(|last| last.is_iterated()) && !self.is_padded()
    }

    /// Whether it is sparse, and takes a new entry in constant time.
    pub fn inserts(&self) -> bool {
        self.is_exact()
            && self.levels.iter().all(|level| level.properties().is_located)
            && self.levels.iter().filter(|level| level.is_iterated()).count() == 1
    }

    /// Whether it is built with compressed levels in place of some of its own.
    pub fn is_repacked(&self) -> bool {
        self.levels.iter().any(|level| level.properties().is_repacked)
    }

    /// Whether some of a tensor's rows store the same entries by themselves as they do in the whole.
    pub fn splits_by_rows(&self) -> bool {
        let Some(rows) = self.levels.iter().position(|level| level.dimension == 0) else { return false };
        let is_padded = !self.levels[rows].is_iterated() && self.levels[..rows].iter().any(|level| level.is_iterated());
        // So does a row in a level that pads, or above one whose coordinates depend on its number.
        let depends = |(number, level): (usize, &Level)| {
            level.properties().is_relative || (number <= rows && level.properties().is_padded)
        };
        !is_padded && self.block(rows) == 1 && !self.levels.iter().enumerate().any(depends)
    }

    /// Whether the two could share their arrays, whatever dimensions those stand for.
    pub fn is_stored_as(&self, other: &Self) -> bool {
        self.levels.iter().map(|level| level.kind).eq(other.levels.iter().map(|level| level.kind))
            && self.blocks == other.blocks
            && self.index_type.to_string() == other.index_type.to_string()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.is_stored_as(other)
            && self.levels == other.levels
            && self.container == other.container
            && self.is_pattern == other.is_pattern
    }

    /// Whether counting can swap the two levels of a matrix in this format, to give one in that.
    pub fn transposes_into(&self, other: &Self) -> bool {
        let lists_entries = |level: &Level| matches!(level.kind, LevelKind::Compressed | LevelKind::Singleton);
        self.is_packed()
            && matches!(&self.levels[..], [_, second] if lists_entries(second))
            && other.levels.iter().map(|level| level.kind).eq([LevelKind::Dense, LevelKind::Compressed])
    }

    /// The size of a level's blocks, or 1.
    pub fn block(&self, level: usize) -> usize {
        self.blocks.iter().find(|block| block.level == level).map_or(1, |block| block.size)
    }

    pub fn blocks_after(&self, level: usize) -> Vec<Block> {
        self.blocks.iter().copied().filter(|block| block.after == level).collect()
    }

    /// Whether a level lists a coordinate once for each entry of the next, in a run.
    pub fn repeats(&self, level: usize) -> bool {
        self.levels.get(level + 1).is_some_and(|next| next.properties().is_branchless)
    }

    pub fn is_dense_in(&self, dimension: usize) -> bool {
        self.levels.iter().any(|level| level.dimension == dimension && !level.is_iterated())
    }

    /// Reorders from dimensions to levels.
    pub fn in_level_order<X: Clone>(&self, by_dimension: &[X]) -> Vec<X> {
        self.levels.iter().map(|level| by_dimension[level.dimension].clone()).collect()
    }
}
