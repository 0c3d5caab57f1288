//! From nested grid loops to a list of steps for the host, among which are flat phases for the device.
//!
//! This is the flattening of nested data parallelism, after Blelloch. All the steps that a loop takes,
//! over all the steps of the loops around it, become the *items* of one *space*, and each item gets an
//! invocation. So work is balanced however skewed the rows are, neighbouring invocations read
//! neighbouring entries, and no invocation loops for long. What is outside every loop is left to the host.
//!
//! That serves any nest, but the host has to learn the size of each space. So the commonest nests have schedules of their own,
//! in `tiles` and `passes`.

mod assembly;
mod failures;
mod groups;
mod host;
pub mod library;
mod lifetimes;
mod lists;
mod narrow;
mod passes;
mod phase;
mod print;
mod reducer;
mod reductions;
mod saving;
mod spaces;
mod tensors;
mod tiles;

use crate::expr::{Op, Type};
use crate::ids::{FailureId, Id, Table, TensorId, VarId};
use crate::kernel::{Kernel, Returned};
use crate::loops::{Array, Block, Effect, Part, Program, Stmt, Value, Var, each_stmt, each_value};
pub use phase::{Meeting, Phase, Shared, Stage};
use std::collections::HashMap;
use std::ops::Range;

/// The invocations of a workgroup: as many as every device allows.
pub const GROUP: usize = 128;

pub struct Schedule {
    pub steps: Vec<Step>,
    /// The type in which each array holds its items. Loads and stores convert.
    pub items: HashMap<Array, Type>,
}

/// Its values are the host's. A load among them waits for the device.
pub enum Step {
    Host(Stmt),
    If(Value, Vec<Step>, Vec<Step>),
    While(Value, Vec<Step>),
    /// Fails unless the type of a result or a local tensor can have this shape.
    Admit(TensorId, Vec<Value>),
    /// Fails unless the index type of one that has been admitted can count this far.
    Fits(TensorId, Value),
    /// Has the host lay out the levels of one that was built with compressed ones. It has the arrays, and the fill.
    Repack(TensorId, Vec<Array>, Value),
    /// Gives the array this many items, none of them written.
    Reserve(Array, Value),
    Zero(Array),
    Release(Array),
    /// Gives an array's items a second name. They last until both are released.
    Share {
        from: Array,
        to: Array,
    },
    /// Says what it means if a later phase reports this number. `later` has the numbers of the message after the first.
    Describe {
        number: usize,
        failure: FailureId,
        later: Vec<Value>,
    },
    Run(Phase),
    /// Runs the steps, which make the array, unless it has been kept from an earlier call with these patterns and numbers.
    Kept {
        array: Array,
        patterns: Vec<Array>,
        numbers: Vec<Value>,
        steps: Vec<Step>,
    },
    /// Replaces each item by the sum of those before it. The last need not have been written.
    Scan(Array),
    /// Given scanned counts and their total, writes which count holds the first item of each group.
    /// One more entry follows those, for the last count.
    Locate {
        offsets: Array,
        total: Value,
        firsts: Array,
    },
    /// Writes the order of the keys' items to the low halves of `order`. Each key has a bound. It is stable.
    Sort {
        keys: Vec<(Array, Value)>,
        order: Array,
    },
    /// Fails if a phase has. It waits only if one that may fail has run since the last wait.
    Check,
    /// Ends the kernel. It has a value for each result: a scalar itself, and for a tensor its fill.
    Return(Vec<Value>),
}

impl Schedule {
    pub fn new(kernel: &Kernel, program: &Program) -> Self {
        let mut builder = Builder {
            vars: program.vars.clone(),
            arrays: kernel.tensors.count(),
            only_counts: narrow::only_counts(kernel),
            sparse_sizes: narrow::sparse_sizes(kernel),
            ..Builder::default()
        };
        for (id, tensor) in kernel.tensors.iter() {
            let index = tensor.format.index().expect("every index type has been checked");
            let element = if outlives_call(kernel, id) { tensor.element } else { in_scratch(tensor.element) };
            let levels = index_parts(tensor.format.rank()).map(|part| (part, index));
            let parts = levels.chain([(Part::Values, element), (Part::Flags, Type::U32)]);
            builder.items.extend(parts.map(|(part, ty)| (Array { tensor: id, part }, ty)));
        }
        let (mut builder, spaces) = spaces::flatten(kernel, builder, program.body.clone());
        let mut steps = std::mem::take(&mut builder.steps);
        saving::save(kernel, &mut builder, &spaces, &mut steps);
        lifetimes::release(kernel, &mut steps);
        Self { steps, items: builder.items }
    }

    pub fn phases(&mut self) -> Vec<&mut Phase> {
        phases(&mut self.steps)
    }
}

fn phases(steps: &mut [Step]) -> Vec<&mut Phase> {
    let each = steps.iter_mut().flat_map(|step| match step {
        Step::Run(phase) => vec![phase],
        other => other.inner().into_iter().flat_map(|inner| phases(inner)).collect(),
    });
    each.collect()
}

impl Step {
    fn inner(&mut self) -> Vec<&mut Vec<Self>> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::While(_, body) | Self::Kept { steps: body, .. } => vec![body],
            _ => Vec::new(),
        }
    }
}

fn declared(block: &mut [Stmt]) -> Vec<VarId> {
    let mut vars = Vec::new();
    each_stmt(block, &mut |stmt| {
        if let Stmt::Let(var, _) | Stmt::For { var, .. } = stmt {
            vars.push(*var);
        }
    });
    vars
}

fn mentions(block: &mut [Stmt]) -> Vec<VarId> {
    let mut vars = Vec::new();
    each_value(block, &mut |value| vars.extend(value.variable()));
    vars
}

fn assigned(block: &mut [Stmt]) -> Vec<VarId> {
    let mut vars = Vec::new();
    each_stmt(block, &mut |stmt| vars.extend(if let Stmt::Set(place, _) = stmt { place.variable() } else { None }));
    vars
}

/// Whether it is a parameter or a result. It may also be a number that the schedule made up for scratch.
fn outlives_call(kernel: &Kernel, tensor: TensorId) -> bool {
    kernel.parameters().any(|(id, _)| id == tensor) || kernel.results.contains(&Returned::Tensor(tensor))
}

/// The arrays that hold the pattern of a tensor.
fn index_parts(rank: usize) -> impl Iterator<Item = Part> {
    (0..rank).flat_map(|level| [Part::Positions(level), Part::Coordinates(level)])
}

/// Bytes need a capability that a kernel with no such tensor should not ask for.
fn in_scratch(ty: Type) -> Type {
    if ty == Type::Bool { Type::U32 } else { ty }
}

/// A count that stops at the largest, which every step refuses.
fn product(x: Value, y: Value) -> Value {
    let overflows = match (x.known(), y.known()) {
        (Some(one), _) | (_, Some(one)) if one.int() <= 1 => false.into(),
        _ => (Value::past() / y.clone().max(1.into())).below(&x),
    };
    overflows.select(Value::past(), x * y)
}

/// The count divided by `size`, and rounded up.
fn pieces(count: Value, size: impl Into<Value>) -> Value {
    let size = size.into();
    count.clone() / size.clone() + (count % size).compare(Op::Ne, &0.into()).as_count()
}

fn offset(array: Array, at: Value) -> Value {
    load(array, Type::Usize, at)
}

fn load(array: Array, ty: Type, at: Value) -> Value {
    Value::load(array, ty, at, true.into())
}

fn store(array: Array, at: Value, value: Value) -> Stmt {
    Stmt::Do(Effect::store(array, at, value))
}

fn when(condition: Value, then: Block) -> Stmt {
    Stmt::If(condition, then, Vec::new())
}

fn declare(variable: &Value, start: Value) -> Stmt {
    Stmt::Let(id(variable), start)
}

fn id(variable: &Value) -> VarId {
    variable.variable().expect("it is a variable")
}

/// Hands out variables and arrays, and collects steps.
#[derive(Default)]
struct Builder {
    vars: Table<VarId, Var>,
    arrays: usize,
    items: HashMap<Array, Type>,
    steps: Vec<Step>,
    /// As in [`narrow::only_counts`].
    only_counts: bool,
    sparse_sizes: Vec<Value>,
}

impl Builder {
    fn var(&mut self, ty: Type) -> Value {
        Value::var(self.vars.add(Var { name: String::new(), ty }), ty)
    }

    fn array(&mut self, ty: Type) -> Array {
        let array = Array { tensor: TensorId::new(self.arrays), part: Part::Values };
        self.arrays += 1;
        self.items.insert(array, in_scratch(ty));
        array
    }

    fn reserved(&mut self, ty: Type, count: Value) -> Array {
        let array = self.array(ty);
        self.steps.push(Step::Reserve(array, count));
        array
    }

    /// A variable that `block` declares.
    fn named(&mut self, block: &mut Block, start: Value) -> Value {
        let variable = self.var(start.ty);
        block.push(declare(&variable, start));
        variable
    }

    /// A loop of one invocation, over every `stride`th number of the range.
    fn strided(&mut self, range: Range<Value>, stride: Value, body: impl FnOnce(&mut Self, &Value) -> Block) -> Block {
        let mut block = Block::new();
        let at = self.named(&mut block, range.start);
        let mut step = body(self, &at);
        step.push(Stmt::Set(at.clone(), at.clone() + stride));
        block.push(Stmt::While(at.below(&range.end), step));
        block
    }

    /// A variable of the host's.
    fn on_host(&mut self, start: Value) -> Value {
        let variable = self.var(start.ty);
        self.steps.push(Step::Host(declare(&variable, start)));
        variable
    }

    /// Scans `count` items, and gives their total.
    fn scan(&mut self, array: Array, count: Value) -> Value {
        self.steps.push(Step::Scan(array));
        self.on_host(offset(array, count))
    }

    /// A phase of a space of its own.
    fn run(&mut self, purpose: &'static str, count: Value, work: impl FnOnce(&mut Self, &Value) -> Block) {
        let item = self.var(Type::Usize);
        let phase = Phase::new(purpose, &item, count, work(self, &item));
        self.steps.push(Step::Run(phase));
    }
}
