//! Checks arrays from outside the crate against a tensor's rules, on which kernels rely to skip bounds checks. The
//! first fault is reported with the array, the position and the rule.

use super::{Layout, Pattern};
use crate::buffer::IndexBuffer;
use crate::{Error, memory};
use sparse_levels::Properties;
pub(super) use sparse_levels::length;
use std::ops::Range;

/// Read-only indices, owned or borrowed.
pub(super) trait Indices {
    fn count(&self) -> usize;
    fn at(&self, position: usize) -> usize;
}

impl Indices for IndexBuffer {
    fn count(&self) -> usize {
        self.len()
    }
    fn at(&self, position: usize) -> usize {
        self.index(position)
    }
}

impl<I: crate::IndexType> Indices for &[I] {
    fn count(&self) -> usize {
        self.len()
    }
    fn at(&self, position: usize) -> usize {
        self[position].widen_index()
    }
}

/// A broken rule, as a sentence.
pub(super) type Verdict<T = ()> = Result<T, String>;

pub(super) fn malformed(message: String) -> Error {
    Error::Malformed { message }
}

/// The positions of a compressed level with this many segments. Gives the range that they span.
pub(super) fn rising(positions: &impl Indices, segments: usize, what: &str) -> Verdict<Range<usize>> {
    length("positions", positions.count(), segments.checked_add(1), &format!("one more than the {segments} {what}"))?;
    match (1..=segments).find(|&k| positions.at(k) < positions.at(k - 1)) {
        Some(k) => {
            let before = positions.at(k - 1);
            let after = positions.at(k);
            Err(format!("`positions[{k}]` is {after} after {before}, but positions must not decrease"))
        }
        None => Ok(positions.at(0)..positions.at(segments)),
    }
}

/// Like [`rising`], for positions that must span all `count` coordinates.
pub(super) fn covering(positions: &impl Indices, segments: usize, what: &str, count: usize) -> Verdict {
    match rising(positions, segments, what)? {
        Range { start: start @ 1.., .. } => Err(format!("`positions[0]` is {start}, but must be 0")),
        Range { end, .. } if end != count => {
            Err(format!("`positions[{segments}]` is {end}, but must be the number of coordinates, {count}"))
        }
        _ => Ok(()),
    }
}

pub(super) fn inside(coordinates: &impl Indices, mut range: Range<usize>, size: usize, what: &str) -> Verdict {
    match range.find(|&k| coordinates.at(k) >= size) {
        Some(k) => Err(format!("`coordinates[{k}]` is {}, but must be below the {size} {what}", coordinates.at(k))),
        None => Ok(()),
    }
}

/// Whether a segment may hold a coordinate more than once. Only the levels of a coordinate list but its last may.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    Allowed,
    Refused,
}

/// Checks the order of the coordinates of one segment.
pub(super) fn sorted(coordinates: &impl Indices, segment: Range<usize>, repeats: Repeats) -> Verdict {
    let may_repeat = repeats == Repeats::Allowed;
    let is_misplaced = |&k: &usize| coordinates.at(k) < coordinates.at(k - 1).saturating_add((!may_repeat).into());
    let Some(k) = segment.skip(1).find(is_misplaced) else { return Ok(()) };
    let before = coordinates.at(k - 1);
    let after = coordinates.at(k);
    let rule = if may_repeat { "not decrease" } else { "increase" };
    Err(format!(
        "`coordinates[{k}]` is {after} after {before}, but within a segment they must {rule}; \
         `from_entries` takes entries in any order"
    ))
}

/// A segment of a loose level that is not empty.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occupied {
    start: usize,
    end: usize,
    /// Where `start` is among the positions.
    at: usize,
}

/// Checks that the segments of a loose level lie among its `count` coordinates and do not overlap. `occupied` is empty,
/// and has room for every segment.
fn disjoint(positions: &IndexBuffer, segments: usize, count: usize, mut occupied: Vec<Occupied>) -> Verdict {
    length("positions", positions.len(), segments.checked_mul(2), "a start and an end for each segment")?;
    for k in (0..positions.len()).step_by(2) {
        let start = positions.index(k);
        let end = positions.index(k + 1);
        if end < start || end > count {
            return Err(format!(
                "`positions[{}]` is {end}, but must be from its start, {start}, up to the {count} coordinates",
                k + 1
            ));
        }
        occupied.extend((start < end).then_some(Occupied { start, end, at: k }));
    }
    occupied.sort_unstable();
    match occupied.windows(2).find(|pair| pair[1].start < pair[0].end) {
        Some(&[Occupied { end, at: other, .. }, Occupied { start, at: k, .. }]) => Err(format!(
            "`positions[{k}]` is {start} and `positions[{}]` is {end}, but segments must not overlap",
            other + 1
        )),
        _ => Ok(()),
    }
}

/// Checks a whole tensor. Gives whether some coordinate has nothing beneath it.
pub(super) fn levels(layout: &Layout, pattern: &Pattern, values: usize) -> Result<bool, Error> {
    let mut slots = 1;
    for (k, level) in layout.levels.iter().enumerate() {
        let arrays = &pattern[level.arrays];
        let positions = &arrays.positions;
        let count = arrays.coordinates.len();
        let verdict = match level.properties() {
            Properties { is_repacked: true, .. } => {
                slots = layout.check_level(pattern, k, slots).map_err(|fault| in_level(k, fault))?;
                continue;
            }
            Properties { is_full: true, .. } => Ok(()),
            Properties { is_branchless: true, .. } => {
                length("coordinates", count, Some(slots), "as many as the level above")
            }
            Properties { is_compact: true, .. } => covering(positions, slots, "slots above it", count),
            Properties { is_compact: false, .. } => {
                let mut occupied = Vec::new();
                memory::reserve(&mut occupied, positions.len() / 2)?;
                disjoint(positions, slots, count, occupied)
            }
        };
        verdict.map_err(|fault| in_level(k, fault))?;
        slots = if level.is_sparse() { count } else { layout.below(slots, k)? };
    }
    length("values", values, Some(slots), "one for each slot of the last level").map_err(malformed)?;
    let Some(last_sparse) = layout.levels.iter().rposition(|level| level.is_sparse()) else { return Ok(false) };
    // It has all its segments whatever it stores, and a dense level may have very many.
    if slots == 0
        && !layout.levels[..last_sparse].iter().any(|level| level.is_sparse())
        && layout.levels[last_sparse].properties().is_repacked
    {
        return Ok(false);
    }
    let mut checker = Checker { layout, pattern, last_sparse, has_empty_fibres: false };
    checker.beneath(0, 0..1)?;
    Ok(checker.has_empty_fibres || slots == 0)
}

pub(super) fn in_level(level: usize, fault: String) -> Error {
    malformed(format!("in level {level}, {fault}"))
}

/// Only what can be reached is checked: the gaps of a loose level may hold anything.
struct Checker<'a> {
    layout: &'a Layout,
    pattern: &'a Pattern,
    last_sparse: usize,
    has_empty_fibres: bool,
}

impl Checker<'_> {
    /// `parents` all have one coordinate. Gives whether anything is stored beneath them.
    fn beneath(&mut self, k: usize, parents: Range<usize>) -> Result<bool, Error> {
        let level = self.layout.levels[k];
        let segment = self.layout.segment_of_run(self.pattern, k, parents);
        let coordinates = &self.pattern[level.arrays].coordinates;
        let may_repeat = self.layout.levels.get(k + 1).is_some_and(|next| next.properties().is_branchless);
        if level.is_sparse() && !level.properties().is_repacked {
            let what = if level.block == 1 { "places of its dimension" } else { "blocks of its dimension" };
            let repeats = if may_repeat { Repeats::Allowed } else { Repeats::Refused };
            let verdict = inside(coordinates, segment.clone(), self.layout.size(k), what);
            verdict.and_then(|()| sorted(coordinates, segment.clone(), repeats)).map_err(|fault| in_level(k, fault))?;
        }
        if k == self.last_sparse {
            return Ok(segment.into_iter().any(|position| self.layout.holds(self.pattern, k, position)));
        }
        let mut start = segment.start;
        let mut has_any = false;
        while start < segment.end {
            let differs = |&position: &usize| !may_repeat || coordinates.index(position) != coordinates.index(start);
            let end = (start + 1..segment.end).find(differs).unwrap_or(segment.end);
            if self.layout.holds(self.pattern, k, start) {
                let has_entries = self.beneath(k + 1, start..end)?;
                self.has_empty_fibres |= level.is_sparse() && !has_entries;
                has_any |= has_entries;
            }
            start = end;
        }
        Ok(has_any)
    }
}
