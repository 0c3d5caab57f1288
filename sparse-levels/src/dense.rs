//! Every coordinate, and no arrays. With a size of 3, the segment beneath position 2 is `6..9`.

use crate::{Arrays, Index, Level, Properties};
use std::ops::Range;

pub struct Dense;

impl Level for Dense {
    const PROPERTIES: Properties = Properties { is_full: true, ..Properties::USUAL };

    #[inline]
    fn segment<A: Arrays>(arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        parent.start.clone() * arrays.size()..(parent.start + 1.into()) * arrays.size()
    }

    #[inline]
    fn coordinate_at<A: Arrays>(_: &A, start: A::Index, position: A::Index) -> A::Index {
        position - start
    }

    #[inline]
    fn locate<A: Arrays>(arrays: &A, parent: A::Index, coordinate: A::Index) -> Option<A::Index> {
        Some(parent * arrays.size() + coordinate)
    }

    #[inline]
    fn seek<A: Arrays>(arrays: &A, start: A::Index, within: Range<A::Index>, target: A::Index) -> A::Index {
        (start + target.least(arrays.size())).greatest(within.start).least(within.end)
    }
}
