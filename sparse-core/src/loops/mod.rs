//! The loop IR: pure values under structured statements.
//!
//! It knows arrays, positions and chunks, but not formats or lattices, so a back end needs to know
//! nothing else. No access is checked: lowering keeps each one in bounds, and the interpreter is
//! the second opinion on that.

pub mod interpreter;
mod lower;
mod passes;
mod print;
mod uses;
mod value;
mod verify;

use crate::expr::Type;
use crate::ids::{AccessId, FailureId, IndexId, LabelId, Table, TensorId, VarId};
use crate::kernel::Kernel;
use crate::merger::{Lattice, Support};
use crate::plan::Plan;
#[cfg(feature = "spirv")]
pub(crate) use passes::tidy::prune;
pub use uses::Uses;
pub use value::{Query, Value, ValueKind};
pub use verify::verify;

pub type Block = Vec<Stmt>;

pub struct Program {
    pub vars: Table<VarId, Var>,
    pub body: Block,
    pub failures: Table<FailureId, Failure>,
    /// The lattices that the loops came from.
    pub lattices: Vec<Lattice>,
    pub iterations: Vec<Iteration>,
}

/// How a loop finds its coordinates in one level, for `explain`.
#[derive(Clone, Copy, PartialEq)]
pub struct Iteration {
    pub index: IndexId,
    pub access: AccessId,
    pub level: usize,
    pub is_window: bool,
}

#[derive(Clone)]
pub struct Var {
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub tensor: TensorId,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Positions(usize),
    Coordinates(usize),
    Values,
    /// Which slots of a dense temporary have had a term.
    Flags,
}

#[derive(Clone)]
pub enum Stmt {
    Let(VarId, Value),
    /// Declares an array of this many lanes, each with this value.
    Lanes(VarId, usize, Value),
    /// Assigns to a variable or to one of its lanes.
    Set(Value, Value),
    For {
        var: VarId,
        range: [Value; 2],
        body: Block,
        shape: Shape,
    },
    While(Value, Block),
    If(Value, Block, Block),
    /// A block that [`Stmt::Leave`] jumps to the end of.
    Escape(LabelId, Block),
    Leave(LabelId),
    Do(Effect, Vec<Value>),
    /// A block that pushes at most `room` entries onto the output's last level.
    Append {
        level: usize,
        room: Value,
        body: Block,
    },
    /// A block in which `slot` is the running value of a workspace at some coordinates.
    Update {
        tensor: TensorId,
        at: Vec<Value>,
        slot: VarId,
        body: Block,
    },
    Region(Box<Region>),
    Window(Box<Window>),
    Spread(Box<Spread>),
}

/// What a pass or a back end may assume about a `For`. Either may ignore it.
#[derive(Clone, PartialEq)]
pub enum Shape {
    Plain,
    /// No step reads what another writes, and neighbouring steps touch neighbouring memory.
    Independent,
    /// The steps add to `running` in any order. `streams` are read at the loop's variable. A step is
    /// harmless at any value of the variable before its range.
    Sum {
        running: VarId,
        streams: Vec<Array>,
    },
    /// The steps read `streams` at the loop's variable, and each folds a term into its own slot of `target`. Apart
    /// from what it reads and writes there, a step is harmless at any value of the variable before its range.
    Scatter {
        target: TensorId,
        streams: Vec<Array>,
    },
    /// As for `Sum`, where the last statement of a step is a loop over the `width` slots of a block.
    Blocks {
        running: VarId,
        width: usize,
    },
    /// Each step sets its own lane of this array, so the loop should become vector instructions.
    Vector(VarId),
}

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
    /// Coordinate, value, whether to keep them. Only inside [`Stmt::Append`].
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
    /// Fill, a guess at the entries. A sparse output, which may take a target's buffers if `recycles`.
    Builder { recycles: bool },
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
    Built {
        recycles: bool,
    },
}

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

/// Merges segments several coordinates at a time, inside a [`Stmt::Append`].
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

pub fn lower(kernel: &mut Kernel, plan: &Plan) -> Program {
    let mut program = lower::lower(kernel, plan);
    passes::run(&mut program);
    program
}

impl Stmt {
    /// The values and the blocks directly inside. What a `Set` assigns to is among the values.
    pub fn parts_mut(&mut self) -> (Vec<&mut Value>, Vec<&mut Block>) {
        match self {
            Self::Let(_, value) | Self::Lanes(_, _, value) => (vec![value], Vec::new()),
            Self::Set(place, value) => (vec![place, value], Vec::new()),
            Self::For { range, body, .. } => (range.iter_mut().collect(), vec![body]),
            Self::While(value, body) | Self::Append { room: value, body, .. } => (vec![value], vec![body]),
            Self::If(condition, then, otherwise) => (vec![condition], vec![then, otherwise]),
            Self::Escape(_, body) => (Vec::new(), vec![body]),
            Self::Leave(_) => (Vec::new(), Vec::new()),
            Self::Do(_, operands) => (operands.iter_mut().collect(), Vec::new()),
            Self::Update { at, body, .. } => (at.iter_mut().collect(), vec![body]),
            Self::Spread(spread) => (spread.range.iter_mut().collect(), vec![&mut spread.body, &mut spread.merge]),
            Self::Region(region) => {
                let (mut values, mut blocks) = (vec![&mut region.extent], vec![&mut region.setup, &mut region.body]);
                values.extend(region.work.iter_mut().flat_map(|work| [&mut work.per_coordinate, &mut work.scale]));
                match &mut region.gather {
                    Gather::Sums(_, slots) => values.push(slots),
                    Gather::Partials { merge, .. } => blocks.push(merge),
                    Gather::Nothing | Gather::Append => {}
                }
                (values, blocks)
            }
            Self::Window(window) => {
                let (mut values, mut blocks) =
                    (vec![&mut window.extent, &mut window.pays, &mut window.proceed], Vec::new());
                values.extend(window.segments.iter_mut().map(|segment| &mut segment.end));
                for side in &mut window.sides {
                    values.extend([&mut side.keep, &mut side.value]);
                    blocks.push(&mut side.body);
                }
                (values, blocks)
            }
        }
    }

    pub fn counted(var: VarId, range: [Value; 2], body: Block) -> Self {
        Self::For { var, range, body, shape: Shape::Plain }
    }
}

/// A search for the first number in the range that passes a test which all later ones pass, and the
/// variable that it is left in. If none does, that is the range's end.
pub fn bisect(
    vars: &mut Table<VarId, Var>,
    name: &str,
    [from, to]: [Value; 2],
    test: impl FnOnce(&Value) -> Value,
) -> (Block, Value) {
    let ids = [name, "high", "middle"].map(|name| vars.add(Var { name: name.to_owned(), ty: Type::Usize }));
    let [low, high, middle] = ids.map(|var| Value::var(var, Type::Usize));
    let halve = vec![
        Stmt::Let(ids[2], low.clone() + (high.clone() - low.clone()) / 2),
        Stmt::If(
            test(&middle),
            vec![Stmt::Set(high.clone(), middle.clone())],
            vec![Stmt::Set(low.clone(), middle + 1)],
        ),
    ];
    (vec![Stmt::Let(ids[0], from), Stmt::Let(ids[1], to), Stmt::While(low.below(&high), halve)], low)
}

/// Calls `visit` on every statement, each before those inside it.
pub fn each_stmt(block: &mut [Stmt], visit: &mut dyn FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.parts_mut().1 {
            each_stmt(inner, visit);
        }
    }
}

/// Calls `visit` on every value, each after its operands.
pub fn each_value(block: &mut [Stmt], visit: &mut dyn FnMut(&mut Value)) {
    each_stmt(block, &mut |stmt| stmt.parts_mut().0.into_iter().for_each(|value| value.each(visit)));
}
