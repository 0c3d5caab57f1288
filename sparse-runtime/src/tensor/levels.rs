//! Storage formats as types: a tuple of levels, each naming the dimension that it stores.

use std::{fmt::Debug, hash::Hash};

pub(crate) const MAX_RANK: usize = 6;

/// How a level finds the children of a position in the level above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Position `p` has the children `p * size..(p + 1) * size`.
    Dense,
    /// Position `p` has the children `positions[p]..positions[p + 1]`.
    Compressed,
}

/// A level type as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Description {
    pub(crate) kind: Kind,
    pub(crate) dimension: usize,
}

/// A level that stores every coordinate of dimension `D`.
#[derive(Clone, Copy, Debug)]
pub struct Dense<const D: usize>;

/// A level that stores positions, and the sorted, unique coordinates of dimension `D` in use.
#[derive(Clone, Copy, Debug)]
pub struct Compressed<const D: usize>;

/// One level of a format. This trait is sealed.
pub trait Level: Described + Send + Sync + 'static {}

pub trait Described {
    const DESCRIPTION: Description;
}

impl<const D: usize> Level for Dense<D> {}
impl<const D: usize> Described for Dense<D> {
    const DESCRIPTION: Description = Description { kind: Kind::Dense, dimension: D };
}

impl<const D: usize> Level for Compressed<D> {}
impl<const D: usize> Described for Compressed<D> {
    const DESCRIPTION: Description = Description { kind: Kind::Compressed, dimension: D };
}

/// A format: a tuple of one to six [`Level`]s, outermost first, that stores each dimension once.
/// This trait is sealed.
pub trait Levels: Listed + Send + Sync + 'static {
    /// `[usize; N]`, where `N` is the rank.
    type Shape: Point;
    /// The `ndarray` dimension of the same rank.
    type Dim: ndarray::Dimension;
}

pub trait Listed {
    const LEVELS: &'static [Description];
}

/// `[usize; N]`.
pub trait Point: Copy + Debug + Default + Ord + Hash + AsRef<[usize]> + AsMut<[usize]> + Send + Sync + 'static {}

const fn checked(levels: &'static [Description]) -> &'static [Description] {
    let (mut level, mut seen) = (0, [false; MAX_RANK]);
    while level < levels.len() {
        let dimension = levels[level].dimension;
        assert!(
            dimension < levels.len() && !seen[dimension],
            "a format must store each of its dimensions once, numbered from 0"
        );
        seen[dimension] = true;
        level += 1;
    }
    levels
}

macro_rules! tuples {
    ($($rank:literal: $($level:ident)*;)*) => {$(
        impl Point for [usize; $rank] {}

        impl<$($level: Level),*> Levels for ($($level,)*) {
            type Shape = [usize; $rank];
            type Dim = ndarray::Dim<[usize; $rank]>;
        }

        impl<$($level: Level),*> Listed for ($($level,)*) {
            const LEVELS: &'static [Description] = checked(&[$($level::DESCRIPTION),*]);
        }
    )*};
}

tuples! { 1: A; 2: A B; 3: A B C; 4: A B C D; 5: A B C D E; 6: A B C D E F; }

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

/// Reorders a point from dimensions to levels.
#[inline]
pub(crate) fn in_level_order<L: Levels>(point: L::Shape) -> L::Shape {
    let mut ordered = point;
    for (slot, level) in ordered.as_mut().iter_mut().zip(L::LEVELS) {
        *slot = point.as_ref()[level.dimension];
    }
    ordered
}
