//! What every level has to say about itself.

use crate::{Packer, Stored};
use std::ops::{Add, Div, Mul, Range, Rem, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties {
    /// Every segment has every coordinate.
    pub is_full: bool,
    /// [`Level::locate`] finds a coordinate without a search, so no loop has to iterate it.
    pub is_located: bool,
    /// No segment lists a coordinate twice, unless a branchless level follows.
    pub is_unique: bool,
    /// Its positions are numbered from zero, and each stands for a coordinate that is stored.
    pub is_compact: bool,
    /// It has one position for each of its parent's, with the same number.
    pub is_branchless: bool,
    /// The array `coordinates` has the coordinate of each position.
    pub lists_coordinates: bool,
    /// The array `positions` says where each segment lies.
    pub lists_segments: bool,
    /// It is built as a compressed level, and [`Level::pack`] then lays it out.
    pub is_repacked: bool,
    /// It may store more coordinates than it was given. Only dense levels may then follow it.
    pub is_padded: bool,
    /// Its coordinates depend on its parent's, so that has to be a dense first level.
    pub is_relative: bool,
    /// The coordinates of a segment rise so evenly that a processor foresees which rows they lead to.
    pub is_regular: bool,
}

impl Properties {
    /// Those of a compressed level, from which the others say how they differ.
    pub(crate) const USUAL: Self = Self {
        is_full: false,
        is_located: false,
        is_unique: true,
        is_compact: true,
        is_branchless: false,
        lists_coordinates: true,
        lists_segments: true,
        is_repacked: false,
        is_padded: false,
        is_relative: false,
        is_regular: false,
    };

    /// Those of a level that works out its segments and its coordinates.
    pub(crate) const UNLISTED: Self = Self { lists_coordinates: false, lists_segments: false, ..Self::USUAL };

    /// Whether every position holds an entry, whose coordinate can be had without knowing its segment.
    pub const fn is_packed(self) -> bool {
        self.is_compact && (self.is_full || self.lists_coordinates)
    }
}

/// A position or a coordinate: a number, or an expression for one.
pub trait Index:
    Clone
    + From<usize>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
{
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
    /// Its bit with this number, counting from the lowest: 0 or 1.
    fn bit(self, number: Self) -> Self;

    /// By how much it exceeds the other, or else 0.
    #[inline]
    fn excess(self, other: Self) -> Self {
        self.greatest(other.clone()) - other
    }
}

impl Index for usize {
    #[inline]
    fn least(self, other: Self) -> Self {
        self.min(other)
    }

    #[inline]
    fn greatest(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline]
    fn bit(self, number: Self) -> Self {
        self >> number & 1
    }
}

/// One level of one tensor.
pub trait Arrays {
    type Index: Index;

    /// How many coordinates the level can have.
    fn size(&self) -> Self::Index;
    /// An item of the array `positions`, which in most levels says where segments start and end.
    fn boundary(&self, at: Self::Index) -> Self::Index;
    /// An item of the array `coordinates`.
    fn coordinate(&self, at: Self::Index) -> Self::Index;
    /// The length of that array.
    fn coordinate_count(&self) -> Self::Index;
    /// The first item of `coordinates` in a sorted range that is at least `target`, or else the range's end.
    fn search(&self, within: Range<Self::Index>, target: Self::Index) -> Self::Index;
}

/// What the coordinates of one segment are worked out from. It is found once, so that a loop need not load it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin<I> {
    /// Positions count from this.
    pub position: I,
    /// Coordinates count from this, less `bias`. That keeps every number above zero.
    pub coordinate: I,
    pub bias: I,
}

impl<I: Index> Origin<I> {
    /// For a level that needs none.
    #[inline]
    pub fn zero() -> Self {
        Self { position: 0.into(), coordinate: 0.into(), bias: 0.into() }
    }
}

/// What a level can do. The provided methods suit one that lists a coordinate for each position.
pub trait Level: Copy {
    const PROPERTIES: Properties;

    /// The positions beneath one coordinate of the level above. `parent` is the run of positions that have that
    /// coordinate there, which is just one unless this level is branchless.
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index>;

    /// That of the segment beneath a position.
    #[inline]
    fn origin<A: Arrays>(self, _arrays: &A, _parent: A::Index) -> Origin<A::Index> {
        Origin::zero()
    }

    /// The coordinate at a position of a segment.
    #[inline]
    fn coordinate_at<A: Arrays>(self, arrays: &A, _origin: Origin<A::Index>, position: A::Index) -> A::Index {
        arrays.coordinate(position)
    }

    /// The position that a coordinate has or would have, if the level is located.
    #[inline]
    fn locate<A: Arrays>(self, _arrays: &A, _parent: A::Index, _coordinate: A::Index) -> Option<A::Index> {
        None
    }

    /// 1 if a position of a segment is in use, and otherwise 0. Only a located level can have any that are not.
    #[inline]
    fn holds<A: Arrays>(self, _arrays: &A, _position: A::Index) -> A::Index {
        1.into()
    }

    /// What puts such a position in use: the place of an item of `coordinates`, and the bits to set there.
    #[inline]
    fn mark(self, _position: usize) -> Option<(usize, usize)> {
        None
    }

    /// The first position `within` part of a segment whose coordinate is at least `target`, or else the end of that part.
    #[inline]
    fn seek<A: Arrays>(
        self,
        arrays: &A,
        _origin: Origin<A::Index>,
        within: Range<A::Index>,
        target: A::Index,
    ) -> A::Index {
        arrays.search(within, target)
    }

    /// How long `positions` is when this many segments have been appended.
    #[inline]
    fn boundary_count<I: Index>(self, _segments: I) -> I {
        0.into()
    }

    /// When segments are appended back to back, how many come before the position that this item of `positions` holds.
    #[inline]
    fn segments_before<I: Index>(self, boundary: I) -> I {
        boundary
    }

    /// Lays out the segments of a compressed level as its own, if it is repacked.
    fn pack<P: Packer>(self, _packer: &mut P) -> Result<(), P::Fault> {
        unreachable!("it is built by appending")
    }

    /// For such a level, checks that every segment lies inside the arrays, and has rising coordinates below the size.
    /// Kernels rely on that for their safety. Gives how many positions there are, or else the rule that is broken.
    fn check(self, _stored: &impl Stored, _segments: usize) -> Result<usize, String> {
        unreachable!("its properties give its rules")
    }
}
