//! The loops of the loop IR whose steps run side by side: regions on threads, and spread loops on a grid.

use super::{Block, Value};
use crate::ids::{TensorId, VarId};

/// An outermost loop, split into chunks that may run on any threads.
#[derive(Clone)]
pub struct Region {
    /// The bounds of the chunk, which `body` covers.
    pub range: [VarId; 2],
    pub extent: Value,
    /// `None` keeps it in one chunk, on the calling thread.
    pub work: Option<Work>,
    pub gather: Gather,
    /// Runs once on each thread, before its chunks.
    pub setup: Block,
    pub body: Block,
}

/// The coordinates below `c` cost `scale * (c * per_coordinate + the entries beneath them)`.
#[derive(Clone)]
pub struct Work {
    /// Each with how many of its coordinates one of the loop's stands for.
    pub tensors: Vec<(TensorId, usize)>,
    pub per_coordinate: Value,
    pub scale: Value,
}

#[derive(Clone)]
pub enum Gather {
    /// Chunks write different places.
    Nothing,
    /// Each chunk builds a part of the output.
    Append,
    /// Chunks add to any slots of this dense tensor, which has this many.
    Sums(TensorId, Value),
    /// Each chunk leaves some variables. In chunk order, `merge` then runs with their values.
    Partials { left: Vec<VarId>, merge: Block },
}

/// A loop whose steps share nothing, so that all may run at once. Only a grid has them.
#[derive(Clone)]
pub struct Spread {
    pub var: VarId,
    pub range: [Value; 2],
    pub body: Block,
    /// Pairs of variables: a total from outside the loop, and the part of it that a step declares.
    pub folds: Vec<[Value; 2]>,
    /// Folds the parts into the totals, after each step. It is associative and commutative.
    pub merge: Block,
    /// Whether the only total is a flag, which no later step can change once it is true.
    pub stops: bool,
}
