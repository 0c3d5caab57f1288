//! A compressed level that lists a coordinate once for each entry beneath it, as the rows of a coordinate list do.

use crate::compressed::Compressed;
use crate::{Arrays, Index, Level, Properties};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct NonUnique;

impl Level for NonUnique {
    const PROPERTIES: Properties = Properties { is_unique: false, ..Properties::USUAL };

    #[inline]
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        Compressed.segment(arrays, parent)
    }

    #[inline]
    fn boundary_count<I: Index>(self, segments: I) -> I {
        Compressed.boundary_count(segments)
    }
}
