//! The arrays of a level that is repacked, as the table of levels writes and reads them.

use crate::format::LevelKind;
use sparse_levels::{Arrays, Packer, Stored};
use std::convert::Infallible;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct LaidOut {
    pub positions: Vec<usize>,
    pub coordinates: Vec<usize>,
    size: usize,
    segments: usize,
    /// How many positions it has.
    count: usize,
}

/// A compressed level.
pub struct Segments<'a> {
    pub size: usize,
    pub positions: &'a [usize],
    pub coordinates: &'a [usize],
    pub is_blank: &'a dyn Fn(usize) -> bool,
}

struct Packing<'a> {
    old: Segments<'a>,
    new: LaidOut,
}

impl LaidOut {
    /// # Panics
    /// If the level cannot hold these segments.
    pub fn of(kind: LevelKind, old: Segments<'_>) -> Self {
        let new = Self { size: old.size, segments: old.positions.len() - 1, ..Self::default() };
        let mut packing = Packing { old, new };
        let Ok(()) = kind.pack(&mut packing);
        assert_eq!(
            kind.check(&packing.new, packing.new.segments),
            Ok(packing.new.count),
            "a level breaks its own rules"
        );
        packing.new
    }

    /// The coordinate at each position after those of the segment before, or `None` where there is no entry.
    pub fn slots(&self, kind: LevelKind, parent: usize) -> Vec<Option<usize>> {
        let segment = |parent: usize| kind.segment(self, parent..parent + 1);
        let own = segment(parent);
        let start = parent.checked_sub(1).map_or(0, |before| segment(before).end);
        let end = if parent + 1 == self.segments { self.count } else { own.end };
        let coordinate = |position: usize| {
            let is_entry = own.contains(&position) && kind.holds(self, position) == 1;
            is_entry.then(|| kind.coordinate_at(self, kind.origin(self, parent), position))
        };
        (start..end).map(coordinate).collect()
    }
}

impl Arrays for LaidOut {
    type Index = usize;

    fn size(&self) -> usize {
        self.size
    }

    fn boundary(&self, at: usize) -> usize {
        self.positions[at]
    }

    fn coordinate(&self, at: usize) -> usize {
        self.coordinates[at]
    }

    fn coordinate_count(&self) -> usize {
        self.coordinates.len()
    }

    fn search(&self, within: Range<usize>, target: usize) -> usize {
        within.start + self.coordinates[within].partition_point(|&coordinate| coordinate < target)
    }
}

impl Stored for LaidOut {
    fn boundary_count(&self) -> usize {
        self.positions.len()
    }
}

impl Packer for Packing<'_> {
    type Fault = Infallible;

    fn size(&self) -> usize {
        self.old.size
    }

    fn segment_count(&self) -> usize {
        self.new.segments
    }

    fn segment(&self, parent: usize) -> Range<usize> {
        self.old.positions[parent]..self.old.positions[parent + 1]
    }

    fn coordinate(&self, position: usize) -> usize {
        self.old.coordinates[position]
    }

    fn is_blank(&self, position: usize) -> bool {
        (self.old.is_blank)(position)
    }

    fn allocate(&mut self, positions: usize) -> Result<(), Infallible> {
        self.new.count = positions;
        Ok(())
    }

    /// The store finds its entries again by their coordinates.
    fn place(&mut self, _: usize, _: usize) -> Result<(), Infallible> {
        Ok(())
    }

    fn push_boundary(&mut self, item: usize) -> Result<(), Infallible> {
        self.new.positions.push(item);
        Ok(())
    }

    fn push_coordinate(&mut self, item: usize) -> Result<(), Infallible> {
        self.new.coordinates.push(item);
        Ok(())
    }

    fn refusal(&self, rule: String) -> Infallible {
        panic!("{rule}")
    }
}
