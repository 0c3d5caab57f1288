//! The loop IR: pure values under structured statements. A plan goes in, and a [`Program`] for any back end comes out.
//!
//! It knows arrays, positions and chunks, but not formats or lattices, so a back end needs to know
//! nothing else. No access is checked: lowering keeps each one in bounds, and the interpreter is
//! the second opinion on that.

mod effect;
pub mod interpreter;
mod lower;
mod parallel;
mod passes;
mod print;
mod sums;
mod uses;
mod value;
mod verify;
mod walk;
mod window;

use crate::expr::Type;
use crate::ids::{AccessId, CallId, FailureId, IndexId, LabelId, Table, TensorId, VarId};
use crate::kernel::Kernel;
use crate::merger::Lattice;
use crate::plan::Plan;
pub use effect::{Allocation, Effect, Failure, Finish};
pub use parallel::{Gather, Region, Spread, Work};
#[cfg(feature = "spirv")]
pub(crate) use passes::tidy::prune;
pub use uses::Uses;
pub use value::{Query, Value, ValueKind};
pub use verify::verify;
pub use walk::{each_stmt, each_value};
pub use window::{Lead, Segment, Side, Window};

pub type Block = Vec<Stmt>;

pub struct Program {
    pub vars: Table<VarId, Var>,
    pub body: Block,
    pub failures: Table<FailureId, Failure>,
    /// The fresh calls that the loops may make twice at the same indices. Both must give the first result.
    pub memoised: Vec<CallId>,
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
        /// Whether the grouping of the terms must not depend on the loops around this one.
        is_fixed: bool,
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

pub fn lower(kernel: &mut Kernel, plan: &Plan) -> Program {
    let mut program = lower::lower(kernel, plan);
    passes::run(&mut program);
    program
}

impl Stmt {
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
