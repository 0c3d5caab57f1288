//! The loops of the loop IR whose steps run side by side: regions on threads, and grid loops on a device.

use super::{Block, Value};
use crate::ids::{TensorId, VarId};
use crate::plan::Rows;
use std::ops::Range;

/// An outermost loop, split into chunks that may run on any threads.
#[derive(Clone)]
pub struct Region {
    /// The bounds of the chunk, which `body` covers.
    pub range: Range<VarId>,
    pub extent: Value,
    /// `None` keeps it in one chunk, on the calling thread.
    pub work: Option<Work>,
    pub combining: Combining,
    /// Runs once on each thread, before its chunks.
    pub setup: Block,
    pub body: Block,
    /// What it takes to share a pass with another region. Fusion uses it up, so no back end sees it.
    pub rows: Option<(Rows, Work)>,
    /// If its body is several loops that take turns with blocks of the chunk, the variable that says how long those are.
    /// Any length but zero would do.
    pub block_rows: Option<VarId>,
}

/// The coordinates below `c` cost `scale * (c * per_coordinate + the entries beneath them)`.
#[derive(Clone)]
pub struct Work {
    pub weights: Vec<Weight>,
    pub per_coordinate: Value,
    pub scale: Value,
}

/// A tensor whose entries count as work.
#[derive(Clone, Copy, PartialEq)]
pub struct Weight {
    pub tensor: TensorId,
    /// How many coordinates of its first level one of the loop's stands for.
    pub stride: usize,
}

/// How the chunks of a region come together. Whatever else they write, they write at different places.
#[derive(Clone, Default)]
pub struct Combining {
    /// Each builds a part of this tensor. There are then no `sums`.
    pub appends: Option<TensorId>,
    pub sums: Vec<Sums>,
    /// Each leaves these variables. In chunk order, `merge` then runs with their values.
    pub left: Vec<VarId>,
    pub merge: Block,
}

/// A dense tensor, any of whose `slots` any chunk may add to.
#[derive(Clone)]
pub struct Sums {
    pub tensor: TensorId,
    pub slots: Value,
}

/// A loop whose steps share nothing, so that all may run at once.
#[derive(Clone)]
pub struct GridLoop {
    pub var: VarId,
    pub range: Range<Value>,
    pub body: Block,
    pub partials: Vec<Partial>,
    /// Combines the parts into the totals, after each step. It is associative and commutative.
    pub merge: Block,
    /// Whether the only total is a flag, which no later step can change once it is true.
    pub stops: bool,
}

/// A variable from outside a grid loop, and the part of it that each step declares.
#[derive(Clone)]
pub struct Partial {
    pub total: Value,
    pub part: Value,
}
