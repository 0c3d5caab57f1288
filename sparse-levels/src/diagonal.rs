//! The condition `i == j`, as a level with no arrays. Beneath position `i` of a dense level it has just the
//! coordinate `i`, if its own dimension reaches that far. Its positions are its coordinates.

use crate::{Arrays, Index, Level, Properties};
use std::ops::Range;

pub struct Diagonal;

impl Level for Diagonal {
    const PROPERTIES: Properties = Properties { is_compact: false, is_symmetric: true, ..Properties::USUAL };

    #[inline]
    fn segment<A: Arrays>(arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        parent.start.clone().least(arrays.size())..(parent.start + 1.into()).least(arrays.size())
    }

    #[inline]
    fn coordinate_at<A: Arrays>(_: &A, _: A::Index, position: A::Index) -> A::Index {
        position
    }

    #[inline]
    fn seek<A: Arrays>(_: &A, _: A::Index, within: Range<A::Index>, target: A::Index) -> A::Index {
        within.start.greatest(target).least(within.end)
    }
}
