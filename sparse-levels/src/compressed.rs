//! Segments that lie back to back, as the rows of CSR do. With `positions = [0, 2, 2, 5]` they are `0..2`, `2..2`
//! and `2..5`.

use crate::{Arrays, Index, Level, Properties};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Compressed;

impl Level for Compressed {
    const PROPERTIES: Properties = Properties::USUAL;

    #[inline]
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        arrays.boundary(parent.start.clone())..arrays.boundary(parent.start + 1.into())
    }

    #[inline]
    fn boundary_count<I: Index>(self, segments: I) -> I {
        segments + 1.into()
    }
}
