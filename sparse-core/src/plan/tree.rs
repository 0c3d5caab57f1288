//! The steps of a plan. They follow the concrete index notation of Kjolstad and others' "Tensor Algebra Compilation
//! with Workspaces".

use super::merger::{LevelIterator, Merge, SimdMerge};
use crate::expr::{Guarded, Monoid};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, ReductionId, ScalarId, TensorId};
use crate::kernel::{Bound, Counter};
use crate::sparsity::Reason;

pub enum Step {
    Sequence(Vec<Step>),
    /// A statement of the kernel. Nothing that it computes is kept for the next, but the variable that it `defines`.
    Action {
        /// They are checked first.
        bounds: Vec<Bound>,
        defines: Option<ScalarId>,
        body: Box<Step>,
    },
    If {
        condition: ScalarId,
        then: Box<Step>,
        otherwise: Box<Step>,
    },
    For(Box<For>),
    Forall(Box<Forall>),
    ForEntries(Box<ForEntries>),
    /// Lets `consumer` read these temporaries, each of which may read those before it.
    ///
    /// It stands inside just the loops that they depend on. A producer runs when its temporary is first needed, so a
    /// mask or a branch that needs none spares the work.
    Where {
        temporaries: Vec<Temporary>,
        consumer: Box<Step>,
    },
    /// Runs `few` if no slot of the output can get more than [`MOST_SINGLE_TERMS`](super::MOST_SINGLE_TERMS) terms.
    Choose {
        terms: TermBound,
        few: Box<Step>,
        many: Box<Step>,
    },
    /// One of two ways to the same values, by a condition on the operands.
    Branch {
        when: ExprId,
        reason: Reason,
        then: Box<Step>,
        otherwise: Box<Step>,
    },
    Assign(Assign),
    /// Builds the tensor of `access` from the matrix `source`, whose levels are in the other order, by counting.
    Transpose {
        access: AccessId,
        source: TensorId,
    },
    /// Gives the terms that `producer` lists to the slots of a dense tensor, where steps cannot share a slot.
    SortedScatter {
        scatter: SortedScatter,
        producer: Box<Step>,
    },
    /// Fails if this holds, as a sparse result over these indices would fill up.
    CheckSparsity {
        fills_up: ExprId,
        indices: IndexSet,
    },
    /// Runs the producer of a temporary now.
    Fill(AccessId),
    /// Has `table` say where each entry on the diagonal of the matrix `source` is. That is kept with its pattern.
    FindDiagonal {
        table: TensorId,
        source: TensorId,
    },
    /// Allocates a tensor unless it is written in place, has `producer` write it, and finishes it.
    Output {
        output: Output,
        producer: Box<Step>,
    },
    /// Lets the steps after it read a tensor that has been made or rebuilt.
    Reopen(TensorId),
    /// Notes that the pattern of a target follows from this key.
    Remember {
        tensor: TensorId,
        key: Vec<ExprId>,
    },
    Set(ScalarId, ExprId),
    /// Ends the kernel with its results.
    Return,
}

/// A `for`, whose steps run in order.
pub struct For {
    pub counter: Counter,
    pub leader: Option<Leader>,
    /// Whether its steps are small, so that it is one pass on one thread. Otherwise each statement has passes of its own.
    pub is_one_pass: bool,
    pub body: Step,
}

/// A sparse tensor without whose entries the steps of a `for` do nothing.
#[derive(Clone)]
pub struct Leader {
    /// Over the fibre of it that they look along, with `index` for the loop's variable. That may be in a copy.
    pub iterator: LevelIterator,
    pub index: IndexId,
    /// The same with that variable, unless it is in a copy.
    pub place: Option<AccessId>,
    /// What the steps that are passed over would have checked.
    pub bounds: Vec<Bound>,
    /// The subscripts that pick the fibre. They may leave the shape.
    pub padding: Vec<Bound>,
}

/// A loop over one index.
pub struct Forall {
    pub index: IndexId,
    /// The coordinates that it has to visit, and the iterators that find them.
    pub merge: Merge,
    pub traversal: Traversal,
    pub parallelism: Parallelism,
    /// The segment of a sparse output that its coordinates go into.
    pub segment: Option<OutputSegment>,
    pub prefetches: Vec<Prefetch>,
    /// For any coordinate that it visits.
    pub body: Step,
}

/// Several loops as one, over the values of an operand. The body needs neither its levels nor its coordinates, as in
/// `|i, j| a[[i, j]].abs()`.
pub struct ForEntries {
    pub operand: AccessId,
    pub indices: Vec<IndexId>,
    pub parallelism: Parallelism,
    pub body: Step,
}

/// How a loop gets from one coordinate to the next.
pub enum Traversal {
    /// It counts through the whole range.
    Count,
    /// It counts through the positions of its one iterator.
    Scan,
    /// So too, a block at a time.
    ScanBlocks,
    /// It needs every coordinate, and counts through each gap between the entries with a simpler body.
    BetweenEntries { gap: Step },
    /// It runs a loop for each point of its lattice, fullest first, while all the iterators of that point last.
    Points { cases: Vec<Case>, simd: Option<SimdMerge> },
    /// It counts through one of two segments, and looks each coordinate up in the marks of the other. Where sizes are
    /// against that, it goes by points.
    Probe { probe: Probe, cases: Vec<Case>, simd: Option<SimdMerge> },
    /// One loop takes the least coordinate that can be in its support, and gallops every iterator to that.
    Gallop { simd: Option<SimdMerge> },
    /// Step `t` finds the `t`th coordinate by bisection, with no help from the step before.
    MergePath,
}

/// The segment of an intersection that the loop around it does not change, and the arrays that it is marked in. Each
/// thread has its own, with a slot for each coordinate.
pub struct Probe {
    /// The number of its iterator.
    pub marked: usize,
    /// The indices that say which segment it is.
    pub chosen_by: IndexSet,
    /// Bytes that say where it has entries. If its values are `bool`s, they hold those too.
    pub marks: TensorId,
    /// Any other values, if the body reads them.
    pub values: Option<TensorId>,
    /// The index of the outermost loop, if that counts through its whole range. Its steps help to pay for the arrays.
    pub counted: Option<IndexId>,
}

/// A point of a lattice, as a loop of its own.
pub struct Case {
    /// The numbers of the iterators that have not run out.
    pub iterators: Vec<usize>,
    pub body: Step,
}

pub enum Parallelism {
    Sequential,
    /// An outermost loop on threads.
    Chunks(Chunks),
    /// Every step has an invocation of a grid. Each gives a part of the scalar that it `reduces` into, if it does.
    AllAtOnce {
        reduces: Option<ReductionId>,
    },
}

pub struct Chunks {
    pub sharing: Sharing,
    /// `None` if the loop cannot be split.
    pub workload: Option<Workload>,
    /// Whether it stays in one chunk, on the calling thread.
    pub is_serial: bool,
    /// `None` if it cannot share a pass with another loop.
    pub rows: Option<Rows>,
}

/// What a loop has to have in common with another, for the two to take turns with blocks of their steps.
#[derive(Clone)]
pub struct Rows {
    pub range: RowRange,
    /// Each tensor that a step touches only where this dimension has the step's own coordinate.
    pub local: Vec<(TensorId, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RowRange {
    /// That of this index, which stands for all that have it.
    Extent(IndexId),
    /// The positions of this tensor's values.
    Entries(TensorId),
}

/// How chunks share what they write.
#[derive(Clone, Copy)]
pub enum Sharing {
    /// They write different places, or there is only one.
    Disjoint,
    /// Each builds a part of this tensor, and the parts are joined in order.
    Parts(TensorId),
    /// Each thread adds to its own copy of this dense tensor, and the copies are added up.
    Copies(AccessId),
    /// Each reduces its own terms, and the partial results are combined in order.
    Partials(ReductionId),
    /// The one chunk reduces them all.
    Whole(ReductionId),
}

/// What a loop is split by, so that its chunks have equal work.
pub enum Workload {
    /// Every step costs the same.
    Uniform,
    Nest {
        loops: Vec<IndexId>,
        /// Those that the nest reads, and that outlast its steps.
        operands: Vec<AccessId>,
        /// Whether it stores every slot of a dense output, however few entries lead there.
        stores_all: bool,
    },
}

#[derive(Clone, Copy)]
pub struct OutputSegment {
    pub tensor: TensorId,
    pub level: usize,
    /// Whether the segment starts with this loop, and whether its steps are the level's coordinates. They differ where an
    /// index has a loop for each of its parts.
    pub opens: bool,
    pub steps: bool,
    /// Whether room for all the loop's entries is made before it, so that a step appends with no check.
    pub is_reserved: bool,
}

/// A row of a matrix that a loop asks memory for before it needs it.
#[derive(Clone, Copy)]
pub enum Prefetch {
    /// The dense row that a later coordinate of the loop leads to.
    DenseRow(AccessId),
    SparseRow(AccessId),
    /// The dense row after the present one, or soon after.
    NextRow(AccessId),
}

/// Sends the value to its destination, where the guard holds.
#[derive(Clone, Copy)]
pub struct Assign {
    pub destination: Destination,
    pub body: Guarded,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// Combines it into a scalar temporary.
    Scalar(ReductionId),
    /// Sets the value of `tensor` that has the position of `at`, which is in that tensor or one with the same pattern.
    Store { tensor: TensorId, at: AccessId },
    /// Makes it the next entry of a sparse tensor.
    Append(AccessId),
    /// Combines it into a slot of a dense tensor.
    Scatter(DenseTarget),
    /// Combines it into a workspace.
    Accumulate { access: AccessId, monoid: Monoid },
    /// Combines it into the entry of a sparse target. If there is none, it goes to the workspace `misses`, or nowhere.
    Update { access: AccessId, monoid: Monoid, misses: Option<AccessId> },
    /// Adds an entry to a workspace or a list.
    Insert { tensor: TensorId, key: Key },
}

#[derive(Clone, Copy, PartialEq)]
pub struct DenseTarget {
    pub access: AccessId,
    pub monoid: Monoid,
    /// Whether each slot has a flag, to say that it has had a term.
    pub is_flagged: bool,
}

/// Where an entry is inserted.
#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    /// At the subscripts of this access.
    Coordinates(AccessId),
    /// At its offset in a dense tensor.
    Offset(AccessId),
    /// In a tensor with no dimensions.
    None,
}

pub struct Temporary {
    pub storage: Storage,
    pub producer: Step,
}

#[derive(Clone, Copy)]
pub enum Storage {
    /// A variable, which the nodes `Reduce` and `NonEmpty` of this reduction read. A sum that `is_compensated` also
    /// keeps what its additions round away.
    Scalar { reduction: ReductionId, is_compensated: bool },
    /// The same for a reduction whose order is fixed, where steps run at once. Its terms are listed first.
    ListedScalar { reduction: ReductionId, tensor: TensorId, terms: TensorId },
    /// Over the slots of a dense tensor.
    Dense(DenseTarget),
    /// A dense tensor, each slot of which is stored before it is read.
    Table(AccessId),
    /// A sparse tensor that is built once and in order, as an output is.
    Built(AccessId),
    /// A sparse tensor that takes entries in any order. Without a monoid, no place gets two. Unless it `is_sorted`, it is
    /// also read in any order.
    Workspace { access: AccessId, monoid: Option<Monoid>, is_sorted: bool },
    /// A sparse vector that keeps only the `count` largest of its entries.
    Best { access: AccessId, count: ExprId },
    /// A workspace where steps run at once. They list their entries, and the first `unsorted` levels are then sorted.
    List { access: AccessId, unsorted: usize, terms: Option<Terms> },
}

/// Where a list keeps the terms that meet in each place, and how they are then combined.
#[derive(Clone, Copy)]
pub struct Terms {
    pub tensor: TensorId,
    pub monoid: Monoid,
}

#[derive(Clone, Copy)]
pub struct SortedScatter {
    pub target: DenseTarget,
    /// Lists the slots that get a term.
    pub reached: TensorId,
    pub terms: TensorId,
}

#[derive(Clone)]
pub enum TermBound {
    Counted {
        /// A slot gets at most one term for each value of these.
        reduced: Vec<IndexId>,
        /// It also gets at most one for each entry of this operand that has its coordinate in the last level.
        operand: Option<TensorId>,
    },
    /// Any number are few if the generic elements of this tensor turn out to be as wide as a workspace's would.
    ByType(TensorId),
}

pub struct Output {
    /// The tensor, at the closure's indices.
    pub access: AccessId,
    pub storage: OutputStorage,
    /// For a `Filled` result.
    pub fill: Option<ExprId>,
    /// Whether what is appended is then inserted into a target.
    pub is_patch: bool,
}

pub enum OutputStorage {
    /// A target whose values are written where they are. The reads of single places of it come `first`.
    InPlace {
        first: Vec<ExprId>,
    },
    Dense,
    /// It shares the pattern of `model` if `condition` holds, and otherwise has no entries.
    Like {
        model: AccessId,
        condition: ExprId,
    },
    /// Its entries come in order.
    Appended {
        most_entries: Option<EntryBound>,
    },
    /// They are listed, and the first `unsorted` levels are then sorted.
    Listed {
        unsorted: usize,
    },
}

/// A bound on the entries of an output, from the sizes of its operands.
pub enum EntryBound {
    EntriesOf(AccessId),
    Extent(IndexId),
    Least(Box<EntryBound>, Box<EntryBound>),
    Total(Box<EntryBound>, Box<EntryBound>),
}

macro_rules! parts {
    ($step:ident, $iter:ident $(, $mutable:tt)?) => {
        match $step {
            Self::Forall(forall) => vec![&$($mutable)? forall.body],
            Self::ForEntries(entries) => vec![&$($mutable)? entries.body],
            Self::For(recurrence) => vec![&$($mutable)? recurrence.body],
            Self::Sequence(steps) => steps.$iter().collect(),
            Self::Where { temporaries, consumer } => {
                let producers = temporaries.$iter().map(|temporary| &$($mutable)? temporary.producer);
                producers.chain([&$($mutable)? **consumer]).collect()
            }
            Self::Choose { few, many, .. } => vec![few, many],
            Self::Branch { then, otherwise, .. } | Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::Action { body, .. } => vec![body],
            Self::SortedScatter { producer, .. } | Self::Output { producer, .. } => vec![producer],
            Self::Assign(_)
            | Self::Transpose { .. }
            | Self::CheckSparsity { .. }
            | Self::Fill(_)
            | Self::FindDiagonal { .. }
            | Self::Reopen(_)
            | Self::Remember { .. }
            | Self::Set(..)
            | Self::Return => Vec::new(),
        }
    };
}

impl Step {
    /// What it comes to, if it has no loop but those of its temporaries.
    pub fn assignment(&self) -> Option<&Assign> {
        match self {
            Self::Assign(assign) => Some(assign),
            Self::Where { consumer, .. } => consumer.assignment(),
            _ => None,
        }
    }

    /// Whether it is not a loop, or is one whose steps run one after another on one accumulator.
    pub fn is_sequential(&self) -> bool {
        match self {
            Self::Forall(forall) => matches!(forall.parallelism, Parallelism::Sequential),
            Self::ForEntries(entries) => matches!(entries.parallelism, Parallelism::Sequential),
            _ => true,
        }
    }

    /// The steps directly inside it, apart from the simpler bodies of a traversal.
    pub fn parts(&self) -> Vec<&Self> {
        parts!(self, iter)
    }

    pub fn parts_mut(&mut self) -> Vec<&mut Self> {
        parts!(self, iter_mut, mut)
    }

    /// Itself and all the steps inside it, each before those inside it.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.parts().into_iter().flat_map(Self::all)).collect()
    }

    /// Its loops and those of its temporaries, each before those inside it.
    pub fn loops(&self) -> Vec<&Forall> {
        self.all()
            .into_iter()
            .filter_map(|step| if let Self::Forall(forall) = step { Some(&**forall) } else { None })
            .collect()
    }
}

impl Storage {
    /// The reduction that it holds, if it is a scalar.
    pub fn reduction(self) -> Option<ReductionId> {
        match self {
            Self::Scalar { reduction, .. } | Self::ListedScalar { reduction, .. } => Some(reduction),
            Self::Dense(_)
            | Self::Table(_)
            | Self::Built(_)
            | Self::Workspace { .. }
            | Self::Best { .. }
            | Self::List { .. } => None,
        }
    }

    /// The access by which it is written, if it is a tensor.
    pub fn access(self) -> Option<AccessId> {
        match self {
            Self::Scalar { .. } | Self::ListedScalar { .. } => None,
            Self::Dense(DenseTarget { access, .. })
            | Self::Table(access)
            | Self::Built(access)
            | Self::Workspace { access, .. }
            | Self::Best { access, .. }
            | Self::List { access, .. } => Some(access),
        }
    }
}
