//! The statements of the loop IR that write, allocate, fail or finish.

use super::Array;
use crate::ids::{FailureId, TensorId};

/// A statement with no block. Each says what its operands are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Offset, value, and perhaps a condition. If that is false, nothing is written.
    Store(Array),
    /// Offset, count. Any offset is harmless.
    Prefetch(Array),
    /// Whether the kernel fails, and then the integers in the failure's message. In a loop, only the first may vary.
    Check(FailureId),
    /// The size of each dimension, and then what the kind needs.
    Allocate(TensorId, Allocation),
    /// Parent position. Starts a segment of this level of the output.
    Open(usize),
    /// Coordinate. Keeps it in this level of the output, now that something lies beneath it.
    Keep(usize),
    /// Position, value. Sets a slot of the output's dense last level.
    Put,
    /// Coordinate, value, whether to keep them. Only inside [`Append`](super::Stmt::Append).
    Push,
    /// Coordinates, value. Adds an entry to a workspace, where no other goes.
    Insert(TensorId),
    /// Empties a workspace into a sorted tensor, which lasts until it is next used.
    Drain(TensorId),
    /// Ends the kernel. A `Filled` result's fill is the last operand.
    Finish(Finish),
}

/// An error that a kernel can give.
#[derive(Clone, PartialEq)]
pub struct Failure {
    /// The name of a variant of the runtime's `Error`.
    pub variant: &'static str,
    /// Its text, where a number goes between each two.
    pub pieces: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allocation {
    /// A dense result, every slot of which will be stored.
    Dense,
    /// One value for each of this tensor's, all of which will be stored.
    Like(TensorId),
    /// Fill, a guess at the entries. A sparse output. A target keeps its own entries until this is finished.
    Builder,
    /// Identity. A dense temporary.
    Accumulators { flagged: bool },
    /// Identity, and the entries handled, which is what a dense array may cost.
    Workspace,
    /// Fill. A workspace or a sparse output that only takes [`Effect::Insert`]. Once it is sorted by
    /// its first `unsorted` levels, without moving equal entries past each other, it is in order.
    ///
    /// With `terms`, a place may be inserted many times. [`Effect::Drain`] then leaves the values to be
    /// stored, and gives that vector a segment for each: the values that were inserted there, in order.
    List { unsorted: usize, terms: Option<TensorId> },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    /// Value.
    Scalar,
    /// The output has been stored.
    Stored,
    /// Condition. If it is false, the result has no entries instead.
    Like(TensorId),
    Built,
}
