//! The counting pass of a counting sort into CSR or CSC, which finds where each segment starts.

use super::{Description, Kind};
use crate::error::Outcome;
use crate::{IndexType, memory};

/// How many entries ahead to ask for the slots that an entry will be written to.
pub(crate) const AHEAD: usize = 24;

/// The dense dimension of CSR or CSC.
pub(crate) const fn outer(levels: &[Description]) -> Option<usize> {
    match levels {
        [outer, inner] if matches!((outer.kind, inner.kind), (Kind::Dense, Kind::Compressed)) => Some(outer.dimension),
        _ => None,
    }
}

/// `keys` gives the segment of each of `count` entries, and `I` holds `count`.
///
/// While scattering, `positions[segment + 1]` is the next free slot, and it ends as the segment's end.
pub(crate) fn cursors<I: IndexType>(
    segments: usize,
    count: usize,
    keys: impl Iterator<Item = usize>,
) -> Outcome<Vec<I>> {
    let mut positions = memory::filled(segments + 2, I::narrow_index(0))?;
    keys.for_each(|key| _ = advance(&mut positions[key + 2], 1));
    for segment in 2..positions.len() {
        let before = positions[segment - 1].widen_index();
        advance(&mut positions[segment], before);
    }
    assert_eq!(positions.pop().map(I::widen_index), Some(count));
    Ok(positions)
}

/// Gives the position as it was.
#[inline(always)]
pub(crate) fn advance<I: IndexType>(position: &mut I, by: usize) -> usize {
    std::mem::replace(position, I::narrow_index(position.widen_index() + by)).widen_index()
}
