//! The statement of the loop IR that merges segments a vector at a time.

use super::{Block, Value};
use crate::ids::{TensorId, VarId};
use crate::merger::Support;

/// Merges segments several coordinates at a time, inside a [`Append`](super::Stmt::Append).
///
/// It stands for the loops that follow it: it does the work of any prefix of the coordinates, and
/// advances the positions past them. So a back end may skip it altogether.
#[derive(Clone)]
pub struct Window {
    pub segments: Vec<Segment>,
    pub extent: Value,
    /// Whether the segments are long enough, and whether there can be more to do.
    pub pays: Value,
    pub proceed: Value,
    pub lead: Lead,
    /// Which segments must have a coordinate of the first side, for it to be kept.
    pub needs: Support<usize>,
    /// What to compute for the coordinates that lead.
    pub sides: Vec<Side>,
}

impl Window {
    /// The segments from this one on are searched for the coordinates that lead.
    pub fn first_looked_up(&self) -> usize {
        usize::from(self.lead != Lead::Merged)
    }

    /// The value of every entry that it keeps, if that is a constant.
    pub fn same_value(&self) -> Option<&Value> {
        let first = &self.sides[0].value;
        (first.known().is_some() && self.sides.iter().all(|side| side.value == *first)).then_some(first)
    }

    /// Whether coordinates have to carry the numbers of their lanes through a sort.
    pub fn is_tagged(&self) -> bool {
        self.lead == Lead::Both && self.same_value().is_none()
    }
}

/// Whose coordinates a [`Window`] computes for. In any other segment, they are looked up.
#[derive(Clone, Copy, PartialEq)]
pub enum Lead {
    /// The first segment's.
    First,
    /// Those, and in a second side the coordinates that only the second segment has.
    Both,
    /// Those of any segment, once they have been merged.
    Merged,
}

#[derive(Clone)]
pub struct Segment {
    pub tensor: TensorId,
    pub level: usize,
    pub position: VarId,
    pub end: Value,
    /// In a side, the segment's value at the coordinate (or zero), and whether it has one.
    pub value: VarId,
    pub has: VarId,
}

/// Safe to evaluate at any coordinate within the extent, with any values.
#[derive(Clone)]
pub struct Side {
    pub coordinate: VarId,
    pub body: Block,
    pub keep: Value,
    pub value: Value,
}
