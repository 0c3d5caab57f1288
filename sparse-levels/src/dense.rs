//! Every coordinate, and no arrays. With a size of 3, the segment beneath position 2 is `6..9`.

use crate::{Arrays, Index, Level, Origin, Properties};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Dense;

impl Level for Dense {
    const PROPERTIES: Properties = Properties { is_full: true, is_located: true, ..Properties::UNLISTED };

    #[inline]
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        parent.start.clone() * arrays.size()..(parent.start + 1.into()) * arrays.size()
    }

    #[inline]
    fn origin<A: Arrays>(self, arrays: &A, parent: A::Index) -> Origin<A::Index> {
        Origin { position: parent * arrays.size(), ..Origin::zero() }
    }

    #[inline]
    fn coordinate_at<A: Arrays>(self, _: &A, origin: Origin<A::Index>, position: A::Index) -> A::Index {
        position - origin.position
    }

    #[inline]
    fn locate<A: Arrays>(self, arrays: &A, parent: A::Index, coordinate: A::Index) -> Option<A::Index> {
        Some(parent * arrays.size() + coordinate)
    }

    #[inline]
    fn seek<A: Arrays>(
        self,
        arrays: &A,
        origin: Origin<A::Index>,
        within: Range<A::Index>,
        target: A::Index,
    ) -> A::Index {
        (origin.position + target.least(arrays.size())).greatest(within.start).least(within.end)
    }
}
