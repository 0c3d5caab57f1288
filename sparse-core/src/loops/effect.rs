//! The statements of the loop IR that write, allocate, fail or finish.
//!
//! Their operands are [`Value`]s. A back end [maps](Effect::map) those to its own form, and keeps the field names.

use super::{Array, Value};
use crate::expr::Op;
use crate::ids::{FailureId, TensorId};

#[derive(Clone, Debug, PartialEq)]
pub enum Effect<V = Value> {
    /// Writes nothing if there is a condition `when` and it is false.
    Store {
        array: Array,
        at: V,
        value: V,
        when: Option<V>,
    },
    /// Any offset is safe.
    Prefetch {
        array: Array,
        at: V,
        count: V,
    },
    /// Applies an [elementary function](crate::expr::Op::is_elementary) to the first `count` lanes of the variables that are its
    /// `arguments`. The results replace those of the first, whose other lanes may then hold any number.
    Batch {
        op: Op,
        arguments: Vec<V>,
        count: V,
    },
    /// `numbers` go into the failure's message. In a loop, only the first of them may vary.
    Check {
        failure: FailureId,
        fails: V,
        numbers: Vec<V>,
    },
    Allocate {
        tensor: TensorId,
        shape: Vec<V>,
        allocation: Allocation<V>,
    },
    /// Starts the segment beneath the position `parent`, in a tensor that is being built.
    Open {
        tensor: TensorId,
        level: usize,
        parent: V,
    },
    /// Appends a coordinate to a level above the last, now that something lies beneath it.
    Keep {
        tensor: TensorId,
        level: usize,
        coordinate: V,
    },
    /// Sets a slot of a dense last level.
    Put {
        tensor: TensorId,
        position: V,
        value: V,
    },
    /// Appends an entry to a sparse last level if `keep` holds. Only inside [`Append`](super::Stmt::Append).
    Push {
        tensor: TensorId,
        coordinate: V,
        value: V,
        keep: V,
    },
    /// Adds an entry to a list, or to a workspace at a place where no other goes.
    Insert {
        tensor: TensorId,
        at: Vec<V>,
        value: V,
    },
    /// Empties a workspace or a list into a sorted tensor, which lasts until that is next used.
    Drain(TensorId),
    /// Gives a new builder, of a dense level and a sparse one, every entry of a matrix with its two levels swapped. That
    /// has a sparse second level, and is packed.
    Transpose {
        tensor: TensorId,
        source: TensorId,
        /// If not, none is loaded. Each entry is then `true`, or for another type zero.
        has_values: bool,
    },
    /// Ends the building of a temporary, which can then be read.
    Seal(TensorId),
    /// Ends the making of a result or a local tensor, which is then kept for [`Effect::Return`], or gives a sparse target
    /// what was built for it. Only a `Filled` result has a `fill`.
    Finish {
        tensor: TensorId,
        source: Finished<V>,
        fill: Option<V>,
    },
    /// Lets the rest of its block read a tensor that has been finished, and write to it if it is a target.
    Reopen(TensorId),
    /// Nothing uses this temporary or local tensor again. A back end may ignore that.
    Free(TensorId),
    /// Makes `table` a vector of the positions of the values on the diagonal of a named sparse matrix, with `usize::MAX` for
    /// those that are absent. It may be shorter than the diagonal, and is empty where it would take too much room.
    FindDiagonal {
        table: TensorId,
        source: TensorId,
    },
    /// Notes with the pattern of a sparse target what it follows from, for [`Recalls`](super::ValueKind::Recalls).
    Remember {
        tensor: TensorId,
        key: Vec<V>,
    },
    /// Ends the kernel. These are the results that are scalars, in order. The others have been finished.
    Return(Vec<V>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Allocation<V = Value> {
    /// A dense result or temporary, every slot of which will be stored.
    Dense,
    /// One value for each of this tensor's, all of which will be stored.
    Like(TensorId),
    /// Room for only so many values, which are counted from zero and stored before they are read. It has no other arrays.
    Window(V),
    /// A sparse vector that takes [`Effect::Insert`], and keeps only so many entries: the largest, and of equal ones those
    /// with the lowest coordinates. It keeps no NaN.
    Best(V),
    /// A sparse output or temporary, with a guess at its `entries`. Its dense slots hold `fill` unless they are put. A target keeps
    /// its own entries until this is finished.
    Builder { fill: V, entries: V },
    /// A dense temporary that starts at `identity`, perhaps with a flag for each slot.
    Accumulators { identity: V, is_flagged: bool },
    /// A sparse temporary. It may use a dense array as long as `affordable`. Unless it `is_sorted`, it is a vector that may
    /// be drained in any order. If it `is_set`, every term makes its slot `true`.
    Workspace { identity: V, affordable: V, is_sorted: bool, is_set: bool },
    /// A temporary or a sparse output that only takes [`Effect::Insert`]. Once it is sorted by its first `unsorted`
    /// levels, without moving equal entries past each other, it is in order.
    ///
    /// With `terms`, a place may be inserted many times. [`Effect::Drain`] then leaves the values to be
    /// stored, and gives that vector a segment for each: the values that were inserted there, in order.
    List { fill: V, unsorted: usize, terms: Option<TensorId> },
}

/// Where a finished tensor comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Finished<V = Value> {
    /// Its values have been stored in place.
    Stored,
    /// So too, and it shares the pattern of `model`. Unless it `is_written`, it has no entries instead.
    Like { model: TensorId, is_written: V },
    /// Its builder has all its entries.
    Built,
    /// Its builder has the entries that a target gains or changes. Its format [inserts](crate::format::Format::inserts).
    Inserted,
}

/// An error that a kernel can give.
#[derive(Clone, PartialEq)]
pub struct Failure {
    pub kind: FailureKind,
    /// Its text, where a number goes between each two.
    pub pieces: Vec<String>,
}

/// Each is the variant of the runtime's `Error` with the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Shape,
    OutOfBounds,
    TooLarge,
    Densifies,
    DivisionByZero,
}

impl<V> Effect<V> {
    /// The same effect with each operand converted, in the order of the fields.
    pub fn map<'v, W>(&'v self, mut convert: impl FnMut(&'v V) -> W) -> Effect<W> {
        let convert = &mut convert;
        match *self {
            Self::Store { array, ref at, ref value, ref when } => {
                Effect::Store { array, at: convert(at), value: convert(value), when: when.as_ref().map(convert) }
            }
            Self::Prefetch { array, ref at, ref count } => {
                Effect::Prefetch { array, at: convert(at), count: convert(count) }
            }
            Self::Batch { op, ref arguments, ref count } => {
                Effect::Batch { op, arguments: arguments.iter().map(&mut *convert).collect(), count: convert(count) }
            }
            Self::Check { failure, ref fails, ref numbers } => {
                Effect::Check { failure, fails: convert(fails), numbers: numbers.iter().map(convert).collect() }
            }
            Self::Allocate { tensor, ref shape, ref allocation } => {
                let shape = shape.iter().map(&mut *convert).collect();
                Effect::Allocate { tensor, shape, allocation: allocation.map(convert) }
            }
            Self::Open { tensor, level, ref parent } => Effect::Open { tensor, level, parent: convert(parent) },
            Self::Keep { tensor, level, ref coordinate } => {
                Effect::Keep { tensor, level, coordinate: convert(coordinate) }
            }
            Self::Put { tensor, ref position, ref value } => {
                Effect::Put { tensor, position: convert(position), value: convert(value) }
            }
            Self::Push { tensor, ref coordinate, ref value, ref keep } => {
                Effect::Push { tensor, coordinate: convert(coordinate), value: convert(value), keep: convert(keep) }
            }
            Self::Insert { tensor, ref at, ref value } => {
                Effect::Insert { tensor, at: at.iter().map(&mut *convert).collect(), value: convert(value) }
            }
            Self::Drain(tensor) => Effect::Drain(tensor),
            Self::Transpose { tensor, source, has_values } => Effect::Transpose { tensor, source, has_values },
            Self::Seal(tensor) => Effect::Seal(tensor),
            Self::Reopen(tensor) => Effect::Reopen(tensor),
            Self::Free(tensor) => Effect::Free(tensor),
            Self::FindDiagonal { table, source } => Effect::FindDiagonal { table, source },
            Self::Remember { tensor, ref key } => Effect::Remember { tensor, key: key.iter().map(convert).collect() },
            Self::Return(ref values) => Effect::Return(values.iter().map(convert).collect()),
            Self::Finish { tensor, ref source, ref fill } => {
                let source = match *source {
                    Finished::Stored => Finished::Stored,
                    Finished::Like { model, ref is_written } => {
                        Finished::Like { model, is_written: convert(is_written) }
                    }
                    Finished::Built => Finished::Built,
                    Finished::Inserted => Finished::Inserted,
                };
                Effect::Finish { tensor, source, fill: fill.as_ref().map(convert) }
            }
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut V> {
        match self {
            Self::Store { at, value, when, .. } => [at, value].into_iter().chain(when).collect(),
            Self::Prefetch { at, count, .. } => vec![at, count],
            Self::Batch { arguments, count, .. } => arguments.iter_mut().chain([count]).collect(),
            Self::Check { fails, numbers, .. } => [fails].into_iter().chain(numbers).collect(),
            Self::Allocate { shape, allocation, .. } => shape.iter_mut().chain(allocation.operands_mut()).collect(),
            Self::Open { parent: only, .. } | Self::Keep { coordinate: only, .. } => vec![only],
            Self::Return(values) | Self::Remember { key: values, .. } => values.iter_mut().collect(),
            Self::Put { position, value, .. } => vec![position, value],
            Self::Push { coordinate, value, keep, .. } => vec![coordinate, value, keep],
            Self::Insert { at, value, .. } => at.iter_mut().chain([value]).collect(),
            Self::Drain(_) | Self::Transpose { .. } | Self::Seal(_) => Vec::new(),
            Self::Reopen(_) | Self::Free(_) | Self::FindDiagonal { .. } => Vec::new(),
            Self::Finish { source: Finished::Like { is_written, .. }, fill, .. } => {
                [is_written].into_iter().chain(fill).collect()
            }
            Self::Finish { fill, .. } => fill.iter_mut().collect(),
        }
    }
}

impl Effect {
    pub fn store(array: Array, at: Value, value: Value) -> Self {
        Self::Store { array, at, value, when: None }
    }
}

impl<V> Allocation<V> {
    pub fn map<'v, W>(&'v self, convert: &mut impl FnMut(&'v V) -> W) -> Allocation<W> {
        match *self {
            Self::Dense => Allocation::Dense,
            Self::Like(model) => Allocation::Like(model),
            Self::Window(ref count) => Allocation::Window(convert(count)),
            Self::Best(ref count) => Allocation::Best(convert(count)),
            Self::Builder { ref fill, ref entries } => {
                Allocation::Builder { fill: convert(fill), entries: convert(entries) }
            }
            Self::Accumulators { ref identity, is_flagged } => {
                Allocation::Accumulators { identity: convert(identity), is_flagged }
            }
            Self::Workspace { ref identity, ref affordable, is_sorted, is_set } => Allocation::Workspace {
                identity: convert(identity),
                affordable: convert(affordable),
                is_sorted,
                is_set,
            },
            Self::List { ref fill, unsorted, terms } => Allocation::List { fill: convert(fill), unsorted, terms },
        }
    }

    fn operands_mut(&mut self) -> Vec<&mut V> {
        match self {
            Self::Dense | Self::Like(_) => Vec::new(),
            Self::Window(count) | Self::Best(count) => vec![count],
            Self::Builder { fill, entries } => vec![fill, entries],
            Self::Workspace { identity, affordable, .. } => vec![identity, affordable],
            Self::Accumulators { identity: start, .. } | Self::List { fill: start, .. } => vec![start],
        }
    }
}
