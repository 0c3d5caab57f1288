//! Storage formats as types. A tuple of levels is checked at compile time, and gives its rank and a [`Description`] of
//! each level.

use super::Kind;
use sparse_levels::Properties;
use std::{fmt::Debug, hash::Hash};

pub(crate) const MAX_RANK: usize = 6;

/// Each dimension has one level, and perhaps a block.
pub(crate) const MAX_LEVELS: usize = 2 * MAX_RANK;

/// A level type as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Description {
    pub(crate) kind: Kind,
    /// Whether it holds the remainders of a dimension whose quotients an earlier level holds.
    pub(crate) is_block: bool,
    pub(crate) dimension: usize,
    /// The size of the dimension's blocks, or 1.
    pub(crate) block: usize,
    /// Its place among the levels that are not blocks, which is where a pattern keeps its arrays.
    pub(crate) arrays: usize,
}

impl Description {
    pub(crate) const fn level(kind: Kind, dimension: usize) -> Self {
        Self { kind, is_block: false, dimension, block: 1, arrays: 0 }
    }

    pub(crate) const fn block(dimension: usize, size: usize) -> Self {
        Self { kind: Kind::Dense, is_block: true, dimension, block: size, arrays: 0 }
    }

    /// The level that entries are appended to in its place.
    pub(crate) const fn as_built(self) -> Self {
        Self { kind: self.kind.built_as(), block: 1, ..self }
    }

    #[inline]
    pub(crate) fn properties(self) -> Properties {
        self.kind.properties()
    }

    /// Whether its segments can lack coordinates.
    #[inline]
    pub(crate) fn is_sparse(self) -> bool {
        !self.properties().is_full
    }
}

/// One level of a format. This trait is sealed.
pub trait Level: Described + Send + Sync + 'static {}

pub trait Described {
    const DESCRIPTION: Description;
    /// The rank of a format that starts with this level, given that of the rest.
    type Over<Rest: Rank>: Rank;
}

/// A format: a tuple of [`Level`]s, outermost first, that stores each of one to six dimensions once,
/// apart from its [`Block`](crate::Block). This trait is sealed.
pub trait Levels: Listed + Send + Sync + 'static {
    /// `[usize; N]`, where `N` is the rank.
    type Shape: Point;
    /// The `ndarray` dimension of the same rank.
    type Dim: ndarray::Dimension;
}

pub trait Listed {
    const LEVELS: &'static [Description];
    /// The format that it is built in: without its blocks, and with compressed levels for those that are repacked.
    const UNBLOCKED: &'static [Description];
}

/// Counts levels, in the type system.
pub trait Rank: Point {
    type Next: Rank;
    type Dim: ndarray::Dimension;
}

macro_rules! ranks {
    ($($rank:literal $next:literal,)*) => {$(
        impl Point for [usize; $rank] {}
        impl Rank for [usize; $rank] {
            type Next = [usize; $next];
            type Dim = ndarray::Dim<[usize; $rank]>;
        }
    )*};
}

// `arranged` refuses a seventh dimension.
ranks!(0 1, 1 2, 2 3, 3 4, 4 5, 5 6, 6 6,);

/// `[usize; N]`.
pub trait Point: Copy + Debug + Default + Ord + Hash + AsRef<[usize]> + AsMut<[usize]> + Send + Sync + 'static {}

/// There must be an index for each dimension.
pub(crate) fn point<P: Default + AsMut<[usize]>>(indices: &[usize]) -> P {
    let mut point = P::default();
    point.as_mut().copy_from_slice(indices);
    point
}

/// Checks a format, and fills in what each level needs to know of the others.
const fn arranged<const N: usize>(mut levels: [Description; N]) -> [Description; N] {
    let mut k = 0;
    let mut rank = 0;
    let mut highest = 0;
    let mut owners = [None::<usize>; MAX_RANK];
    let mut kinds = [Kind::Dense; N];
    let mut blocked = [false; MAX_RANK];
    while k < N {
        let Description { kind, is_block, dimension, block, .. } = levels[k];
        assert!(dimension < MAX_RANK, "a format has at most six dimensions, numbered from 0");
        if is_block {
            assert!(block > 0 && !blocked[dimension], "a dimension has at most one block, of at least one slot");
            levels[owners[dimension].expect("a block must come after the level of its dimension")].block = block;
            blocked[dimension] = true;
        } else {
            assert!(owners[dimension].replace(k).is_none(), "a format must store each of its dimensions once");
            levels[k].arrays = rank;
            rank += 1;
            if dimension > highest {
                highest = dimension;
            }
        }
        if let Some(rule) = kind.misfit(kinds.split_at(k).0) {
            panic!("{}", rule);
        }
        kinds[k] = kind;
        k += 1;
    }
    assert!(highest < rank, "a format must number its dimensions from 0, with none left out");
    levels
}

/// Moves the levels that are not blocks to the front, and also gives their number.
const fn unblocked<const N: usize>(levels: [Description; N]) -> ([Description; N], usize) {
    let mut kept = levels;
    let mut k = 0;
    let mut rank = 0;
    while k < N {
        if !levels[k].is_block {
            kept[rank] = levels[k].as_built();
            rank += 1;
        }
        k += 1;
    }
    (kept, rank)
}

macro_rules! rank_of {
    () => { [usize; 0] };
    ($first:ident $($rest:ident)*) => { $first::Over<rank_of!($($rest)*)> };
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Level, $($rest: Level),*> Levels for ($first, $($rest,)*) {
            type Shape = rank_of!($first $($rest)*);
            type Dim = <Self::Shape as Rank>::Dim;
        }

        impl<$first: Level, $($rest: Level),*> Listed for ($first, $($rest,)*) {
            const LEVELS: &'static [Description] = &arranged([$first::DESCRIPTION, $($rest::DESCRIPTION),*]);
            const UNBLOCKED: &'static [Description] = {
                let both = &const { unblocked(arranged([$first::DESCRIPTION, $($rest::DESCRIPTION),*])) };
                both.0.split_at(both.1).0
            };
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

/// The place of one entry: `[usize; N]`, or a bare `usize` for rank 1.
pub trait Subscript<Shape>: IntoPoint<Shape> {}

pub trait IntoPoint<Shape> {
    fn into_point(self) -> Shape;
}

impl<const N: usize> Subscript<[usize; N]> for [usize; N] {}
impl<const N: usize> IntoPoint<[usize; N]> for [usize; N] {
    fn into_point(self) -> Self {
        self
    }
}

impl Subscript<[usize; 1]> for usize {}
impl IntoPoint<[usize; 1]> for usize {
    fn into_point(self) -> [usize; 1] {
        [self]
    }
}
