//! The loops of the loop IR whose steps run side by side: regions on threads, and grid loops on a device.

use super::{Block, Value};
use crate::ids::{TensorId, VarId};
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
}

/// The coordinates below `c` cost `scale * (c * per_coordinate + the entries beneath them)`.
#[derive(Clone)]
pub struct Work {
    pub weights: Vec<Weight>,
    pub per_coordinate: Value,
    pub scale: Value,
}

/// A tensor whose entries count as work.
#[derive(Clone, Copy)]
pub struct Weight {
    pub tensor: TensorId,
    /// How many coordinates of its first level one of the loop's stands for.
    pub stride: usize,
}

/// How the chunks of a region come together.
#[derive(Clone)]
pub enum Combining {
    /// They write different places.
    Nothing,
    /// Each builds a part of this tensor.
    Append(TensorId),
    /// They add to any slots of a dense tensor.
    Sums { tensor: TensorId, slots: Value },
    /// Each leaves some variables. In chunk order, `merge` then runs with their values.
    Partials { left: Vec<VarId>, merge: Block },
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
