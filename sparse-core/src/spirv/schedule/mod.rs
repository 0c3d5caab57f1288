//! From nested grid loops to a list of steps for the host, among which are flat phases for the device.
//!
//! This is the flattening of nested data parallelism, after Blelloch. All the steps that a loop takes,
//! over all the steps of the loops around it, become the *items* of one *space*, and each item gets an
//! invocation. So work is balanced however skewed the rows are, neighbouring invocations read
//! neighbouring entries, and no invocation loops for long. What is outside every loop is left to the host.

mod assembly;
mod failures;
mod groups;
mod host;
pub mod library;
mod lifetimes;
mod lists;
mod reductions;
mod saving;
mod spaces;
mod tensors;

use crate::expr::{Op, Type};
use crate::ids::{FailureId, Id, Table, TensorId, VarId};
use crate::kernel::{Kernel, Returned};
use crate::loops::{Array, Block, Effect, Part, Program, Stmt, Value, ValueKind, Var, each_stmt, each_value};
use std::collections::HashMap;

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
    /// Waits, and fails if a phase has.
    Check,
    /// Ends the kernel. It has a value for each result: a scalar itself, and for a tensor its fill.
    Return(Vec<Value>),
}

/// One dispatch. A variable lasts for all of it, and is zero until it is set.
#[derive(Clone)]
pub struct Phase {
    pub item: VarId,
    pub count: Value,
    /// For each item below `count`.
    pub work: Block,
    /// Then for every invocation of each group that has an item, with a barrier between each two.
    pub stages: Vec<Block>,
    /// The arrays that each group has to itself, with two items for each invocation.
    pub shared: Vec<Array>,
    /// Whether the next phase does its work again, and so has to find the variables as this one did.
    pub is_count_pass: bool,
}

impl Schedule {
    pub fn new(kernel: &Kernel, program: &Program) -> Self {
        let mut builder = Builder { vars: program.vars.clone(), arrays: kernel.tensors.count(), ..Builder::default() };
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
            Self::While(_, body) => vec![body],
            _ => Vec::new(),
        }
    }
}

impl Phase {
    fn all(&self) -> Block {
        [&self.work].into_iter().chain(&self.stages).flatten().cloned().collect()
    }

    /// The arrays whose addresses it is given, and then the values that it is given, in order.
    pub fn parameters(&self) -> (Vec<Array>, Vec<Value>) {
        let mut all = self.all();
        let mut inputs = Vec::new();
        let locals = declared(&mut all);
        let mut arrays = lifetimes::accessed(&mut all);
        each_value(&mut all, &mut |value| {
            let is_input = match value.kind {
                ValueKind::Var(var) => var != self.item && !locals.contains(&var),
                kind => matches!(kind, ValueKind::Scalar(_) | ValueKind::Ask(_)),
            };
            if is_input && !inputs.contains(value) {
                inputs.push(value.clone());
            }
        });
        arrays.retain(|array| !self.shared.contains(array));
        arrays.sort_by_key(|array| array.tensor);
        inputs.sort_by_key(Value::variable);
        (arrays, inputs)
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
fn pieces(count: Value, size: usize) -> Value {
    count.clone() / size + (count % size).compare(Op::Ne, &0.into()).as_count()
}

fn offset(array: Array, at: Value) -> Value {
    Value::load(array, Type::Usize, at, true.into())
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

    /// A phase that stands alone.
    fn run(&mut self, count: Value, work: impl FnOnce(&mut Self, &Value) -> Block) {
        let item = self.var(Type::Usize);
        let phase = Phase::new(&item, count, work(self, &item));
        self.steps.push(Step::Run(phase));
    }
}
