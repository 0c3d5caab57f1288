//! One coordinate beside each of its parent's, as the columns of a coordinate list are. If the rows are
//! `[0, 3, 3, 3]`, the segment of row 3 is `1..4`.

use crate::{Arrays, Level, Properties};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Singleton;

impl Level for Singleton {
    const PROPERTIES: Properties = Properties { is_branchless: true, lists_segments: false, ..Properties::USUAL };

    #[inline]
    fn segment<A: Arrays>(self, _: &A, parent: Range<A::Index>) -> Range<A::Index> {
        parent
    }
}
