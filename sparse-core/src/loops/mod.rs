//! The loop IR: pure values under structured statements, which any back end can translate.
//!
//! It speaks of arrays, positions, chunks and vectors. Levels, iterators and lattices are gone, though an effect that
//! allocates or finishes a tensor leaves the back end to look its format up. No access is checked: lowering keeps each
//! one in bounds, and the interpreter is the second opinion on that.

mod effect;
pub mod interpreter;
mod parallel;
mod passes;
mod print;
pub(crate) mod sums;
mod uses;
mod value;
mod vector;
mod verify;
mod walk;

use crate::expr::{Op, Type};
use crate::ids::{CallId, FailureId, ItemsId, LabelId, Table, TensorId, VarId};
pub use effect::{Allocation, Effect, Failure, FailureKind, Finished};
pub use parallel::{Combining, GridLoop, Partial, Region, Sums, Weight, Work};
pub(crate) use passes::optimise;
#[cfg(feature = "spirv")]
pub(crate) use passes::tidy::prune;
use std::ops::Range;
pub use uses::Uses;
pub use value::{Query, Value, ValueKind};
pub use vector::{Instruction, ItemOp, LaneInput, Lanewise, Map, PADDING, ScalarOp, Vector, WordOp, WriteOp};
pub use verify::verify;
pub use walk::{each_stmt, each_value};

pub type Block = Vec<Stmt>;

pub struct Program {
    pub vars: Table<VarId, Var>,
    pub body: Block,
    pub failures: Table<FailureId, Failure>,
    /// The fresh calls that the loops may make twice at the same indices. Both must give the first result.
    pub memoised: Vec<CallId>,
    /// The element type of each vector of items.
    pub items: Table<ItemsId, Type>,
}

impl Program {
    /// How many values it has, counting each operand.
    pub fn size(&self) -> usize {
        let mut size = 0;
        each_value(&mut self.body.clone(), &mut |_| size += 1);
        size
    }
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
        range: Range<Value>,
        body: Block,
        shape: Shape,
    },
    While(Value, Block),
    If(Value, Block, Block),
    /// A block that [`Stmt::Leave`] jumps to the end of.
    Escape(LabelId, Block),
    Leave(LabelId),
    Do(Effect),
    /// A block that pushes at most `room` entries onto the last level of a tensor that is being built.
    Append {
        tensor: TensorId,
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
    Grid(Box<GridLoop>),
    /// A block that may use vectors. It does some of the work of the statements after it, and leaves the variables so
    /// that they do the rest. So a back end with no suitable vectors skips it.
    Simd(Block),
    Vector(Box<Instruction>),
}

/// What a pass or a back end may assume about a `For`. Either may ignore it.
#[derive(Clone, PartialEq)]
pub enum Shape {
    Plain,
    /// No step reads what another writes, and neighbouring steps touch neighbouring memory.
    Independent,
    /// The steps add to `running` in any order. `streams` are read at the loop's variable. A step is
    /// safe to run at any value of the variable before its range.
    Sum {
        running: VarId,
        streams: Vec<Array>,
        /// Whether the grouping of the terms must not depend on the loops around this one.
        is_fixed: bool,
    },
    /// The steps read `streams` at the loop's variable, and each combines a term into its own slot of `target`. Apart
    /// from what it reads and writes there, a step is safe to run at any value of the variable before its range.
    Scatter {
        target: TensorId,
        streams: Vec<Array>,
    },
    /// The steps only compute, and keep the least or the greatest of their terms in `running`. Any may run again.
    Extreme {
        running: VarId,
        op: Op,
        is_dense: bool,
    },
    /// As for `Sum`, where the last statement of a step is a loop over the `width` slots of a block.
    Blocks {
        running: VarId,
        width: usize,
    },
    /// The steps of a `for`, each at one value of its counter. That runs through the range backwards if it `is_reversed`.
    Recurrence {
        is_reversed: bool,
    },
    /// Each step sets its own lane of this array, so the loop should become vector instructions.
    Vector(VarId),
}

impl Stmt {
    pub fn counted(var: VarId, range: Range<Value>, body: Block) -> Self {
        Self::For { var, range, body, shape: Shape::Plain }
    }
}

impl Array {
    pub fn values(tensor: TensorId) -> Self {
        Self { tensor, part: Part::Values }
    }
}

pub struct Search {
    pub block: Block,
    /// The variable that `block` leaves its answer in.
    pub found: Value,
}

/// Finds the first number in the range that passes a test which all later ones pass, or else the range's end.
pub fn bisect(
    vars: &mut Table<VarId, Var>,
    name: &str,
    range: Range<Value>,
    test: impl FnOnce(&Value) -> Value,
) -> Search {
    let [low_var, high_var, middle_var] =
        [name, "high", "middle"].map(|name| vars.add(Var { name: name.to_owned(), ty: Type::Usize }));
    let [low, high, middle] = [low_var, high_var, middle_var].map(|var| Value::var(var, Type::Usize));
    let halve = vec![
        Stmt::Let(middle_var, low.clone() + (high.clone() - low.clone()) / 2),
        Stmt::If(
            test(&middle),
            vec![Stmt::Set(high.clone(), middle.clone())],
            vec![Stmt::Set(low.clone(), middle + 1)],
        ),
    ];
    let block =
        vec![Stmt::Let(low_var, range.start), Stmt::Let(high_var, range.end), Stmt::While(low.below(&high), halve)];
    Search { block, found: low }
}

#[cfg(test)]
mod tests;
