//! A condition on indices, as a level with no arrays. Its positions are its coordinates, and its segment is the range
//! that whoever opens it has worked out: `i..i + 1` for `j == i`.

use crate::{Arrays, Index, Level, Origin, Properties};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Interval;

impl Level for Interval {
    const PROPERTIES: Properties = Properties { is_compact: false, ..Properties::UNLISTED };

    #[inline]
    fn segment<A: Arrays>(self, _: &A, parent: Range<A::Index>) -> Range<A::Index> {
        parent
    }

    #[inline]
    fn coordinate_at<A: Arrays>(self, _: &A, _: Origin<A::Index>, position: A::Index) -> A::Index {
        position
    }

    #[inline]
    fn seek<A: Arrays>(self, _: &A, _: Origin<A::Index>, within: Range<A::Index>, target: A::Index) -> A::Index {
        within.start.greatest(target).least(within.end)
    }
}
