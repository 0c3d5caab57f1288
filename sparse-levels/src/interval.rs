//! A condition on indices, as a level with no arrays. Its positions are its coordinates, and its segment is the range
//! that whoever opens it has worked out: `i..i + 1` for `j == i`.

use crate::{Arrays, Index, Level, Properties};
use std::ops::Range;

pub struct Interval;

impl Level for Interval {
    const PROPERTIES: Properties = Properties { is_compact: false, ..Properties::USUAL };

    #[inline]
    fn segment<A: Arrays>(_: &A, parent: Range<A::Index>) -> Range<A::Index> {
        parent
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
