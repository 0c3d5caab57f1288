//! What a level with a layout of its own is given, to make that from a compressed level's and to check it.

use crate::Arrays;
use std::ops::Range;

/// A compressed level, and the arrays of the level that takes its place.
pub trait Packer {
    type Fault;

    /// How many coordinates the level can have.
    fn size(&self) -> usize;
    fn segment_count(&self) -> usize;
    /// The old positions of a segment, and the coordinate at one.
    fn segment(&self, parent: usize) -> Range<usize>;
    fn coordinate(&self, position: usize) -> usize;
    /// Whether all that lies beneath an old position is what padding would put there.
    fn is_blank(&self, position: usize) -> bool;

    /// Says how many positions the new level has, before any is placed.
    fn allocate(&mut self, positions: usize) -> Result<(), Self::Fault>;
    /// Moves what lies beneath an old position to a new one. Both have to rise from call to call.
    fn place(&mut self, old: usize, new: usize) -> Result<(), Self::Fault>;
    /// Appends to the new `positions`, and to the new `coordinates`.
    fn push_boundary(&mut self, item: usize) -> Result<(), Self::Fault>;
    fn push_coordinate(&mut self, item: usize) -> Result<(), Self::Fault>;
    /// The fault for entries that break a rule of the level.
    fn refusal(&self, rule: String) -> Self::Fault;
}

/// A level whose arrays come from outside, and so may be anything.
pub trait Stored: Arrays<Index = usize> {
    /// The length of `positions`.
    fn boundary_count(&self) -> usize;
}

/// Checks the length of an array. `wanted` is `None` if it is too large to count.
pub fn length(array: &str, found: usize, wanted: Option<usize>, why: &str) -> Result<(), String> {
    match wanted {
        Some(wanted) if wanted == found => Ok(()),
        Some(wanted) => Err(format!("`{array}` has {found} items, but must have {wanted}: {why}")),
        None => Err(format!("`{array}` has {found} items, but must have more than memory holds: {why}")),
    }
}

/// The positions of a level that has `width` in each segment.
pub(crate) fn evenly(segments: usize, width: usize) -> Result<usize, String> {
    segments.checked_mul(width).ok_or_else(|| "it has more slots than memory holds".to_owned())
}

/// Checks that these items of `coordinates` increase, and lie in a range.
pub(crate) fn rising(stored: &impl Stored, items: Range<usize>, mut within: Range<usize>) -> Result<(), String> {
    for at in items {
        let item = stored.coordinate(at);
        if !within.contains(&item) {
            return Err(format!("`coordinates[{at}]` is {item}, but must be in {within:?}, above any before it there"));
        }
        within.start = item + 1;
    }
    Ok(())
}
