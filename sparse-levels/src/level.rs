//! What every level has to say about itself.

use std::ops::{Add, Div, Mul, Range, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties {
    /// Every segment has every coordinate, so [`Level::locate`] finds one without a search.
    pub is_full: bool,
    /// No segment lists a coordinate twice, unless a branchless level follows.
    pub is_unique: bool,
    /// Its positions are numbered from zero and each is in a segment, so reading past the end of a segment finds
    /// other entries.
    pub is_compact: bool,
    /// It has one position for each of its parent's, with the same number.
    pub is_branchless: bool,
}

impl Properties {
    /// Those of a compressed level, from which the others say how they differ.
    pub(crate) const USUAL: Self = Self { is_full: false, is_unique: true, is_compact: true, is_branchless: false };
}

/// A position or a coordinate: a number, or an expression for one.
pub trait Index:
    Clone + From<usize> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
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
}

/// One level of one tensor.
pub trait Arrays {
    type Index: Index;

    /// How many coordinates the level can have.
    fn size(&self) -> Self::Index;
    /// An item of the array `positions`, which says where segments start and end.
    fn boundary(&self, at: Self::Index) -> Self::Index;
    /// An item of the array `coordinates`.
    fn coordinate(&self, at: Self::Index) -> Self::Index;
    /// The first item of `coordinates` in a sorted range that is at least `target`, or else the range's end.
    fn search(&self, within: Range<Self::Index>, target: Self::Index) -> Self::Index;
}

/// What a level can do. The provided methods suit one that lists a coordinate for each position.
pub trait Level {
    const PROPERTIES: Properties;

    /// The positions beneath one coordinate of the level above. `parent` is the run of positions that have that
    /// coordinate there, which is just one unless this level is branchless.
    fn segment<A: Arrays>(arrays: &A, parent: Range<A::Index>) -> Range<A::Index>;

    /// The coordinate at a position of the segment that begins at `start`.
    #[inline]
    fn coordinate_at<A: Arrays>(arrays: &A, _start: A::Index, position: A::Index) -> A::Index {
        arrays.coordinate(position)
    }

    /// The position of a coordinate, if the level is full.
    #[inline]
    fn locate<A: Arrays>(_arrays: &A, _parent: A::Index, _coordinate: A::Index) -> Option<A::Index> {
        None
    }

    /// The first position `within` part of the segment that begins at `start` whose coordinate is at least `target`,
    /// or else the end of that part.
    #[inline]
    fn seek<A: Arrays>(arrays: &A, _start: A::Index, within: Range<A::Index>, target: A::Index) -> A::Index {
        arrays.search(within, target)
    }

    /// How long `positions` is when this many segments have been appended.
    #[inline]
    fn boundary_count<I: Index>(_segments: I) -> I {
        0.into()
    }

    /// When segments are appended back to back, how many come before the position that this item of `positions` holds.
    #[inline]
    fn segments_before<I: Index>(boundary: I) -> I {
        boundary
    }
}
