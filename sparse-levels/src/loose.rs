//! Segments that each have a start and an end of their own. With `positions = [4, 6, 0, 1]` they are `4..6` and
//! `0..1`, and what lies between them may be anything.

use crate::{Arrays, Index, Level, Properties};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Loose;

impl Level for Loose {
    const PROPERTIES: Properties = Properties { is_compact: false, ..Properties::USUAL };

    #[inline]
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        let pair = parent.start * 2.into();
        arrays.boundary(pair.clone())..arrays.boundary(pair + 1.into())
    }

    #[inline]
    fn boundary_count<I: Index>(self, segments: I) -> I {
        segments * 2.into()
    }

    #[inline]
    fn segments_before<I: Index>(self, boundary: I) -> I {
        (boundary + 1.into()) / 2.into()
    }
}
