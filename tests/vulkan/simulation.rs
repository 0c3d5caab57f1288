//! Interprets a schedule, with subgroups of any size. It checks every access, and counts the bytes that each dispatch touches.

use sparse_core::Compiled;
use sparse_core::expr::{Constant, Op, Type};
use sparse_core::ids::{TensorId, VarId};
use sparse_core::kernel::Backend;
use sparse_core::loops::{Array, Effect, Part, Query, Stmt, Value, ValueKind};
use sparse_core::spirv::schedule::{GROUP, Meeting, Phase, Schedule, Step};
use sparse_runtime::prelude::Csr;
use std::collections::{HashMap, HashSet};

/// An item is `None` until it is written.
type Arrays = HashMap<Array, Vec<Option<Constant>>>;
type Vars = HashMap<VarId, Constant>;

pub struct Simulation {
    compiled: Compiled,
    schedule: Schedule,
    memory: Memory,
}

#[derive(Default)]
struct Memory {
    subgroup: usize,
    item_types: HashMap<Array, Type>,
    arrays: Arrays,
    shared: Arrays,
    shapes: HashMap<TensorId, Vec<usize>>,
    host: Vars,
    /// The items that this dispatch has read, and those that it has written.
    touched: HashSet<(Array, usize, bool)>,
    bytes: usize,
}

fn count(number: usize) -> Constant {
    Constant::Int(number as i128)
}

impl Simulation {
    pub fn new(source: &str, subgroup: usize) -> Self {
        let compiled = sparse_core::text::unchecked(source, Backend::Spirv).unwrap();
        let schedule = compiled.schedule().unwrap();
        let memory = Memory { subgroup, item_types: schedule.items.clone(), ..Memory::default() };
        Self { compiled, schedule, memory }
    }

    fn tensor(&self, name: &str) -> TensorId {
        self.compiled.kernel().tensors.iter().find(|(_, tensor)| tensor.name == name).unwrap().0
    }

    fn give(&mut self, name: &str, part: Part, items: impl Iterator<Item = Constant>) {
        self.memory.arrays.insert(Array { tensor: self.tensor(name), part }, items.map(Some).collect());
    }

    pub fn give_dense(&mut self, name: &str, shape: &[usize], values: &[f32]) {
        self.memory.shapes.insert(self.tensor(name), shape.to_vec());
        self.give(name, Part::Values, values.iter().map(|&value| Constant::Float(value.into())));
    }

    pub fn give_csr(&mut self, name: &str, a: &Csr<f32>) {
        self.give_dense(name, &a.shape(), a.values());
        self.give(name, Part::Positions(1), a.positions(1).iter().map(|&at| count(at as usize)));
        self.give(name, Part::Coordinates(1), a.coordinates(1).iter().map(|&at| count(at as usize)));
    }

    /// Gives the bytes that a call moves once it knows the pattern. An item counts once for each dispatch that reads it, and
    /// once for each that writes it.
    pub fn call(&mut self) -> usize {
        self.memory.steps(&self.schedule.steps);
        std::mem::take(&mut self.memory.bytes)
    }

    pub fn result(&self, part: Part) -> Vec<f64> {
        let items = &self.memory.arrays[&Array { tensor: self.tensor("result"), part }];
        items.iter().map(|item| item.expect("a result is written whole").to(Type::F64).float()).collect()
    }
}

impl Memory {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Host(stmt) => {
                    let mut vars = self.host.clone();
                    self.run(std::slice::from_ref(stmt), &mut vars);
                    self.host = vars;
                }
                Step::If(condition, then, otherwise) => {
                    let holds = self.on_host(condition) != 0;
                    self.steps(if holds { then } else { otherwise });
                }
                Step::Admit(tensor, shape) => {
                    let shape = shape.iter().map(|size| self.on_host(size)).collect();
                    self.shapes.insert(*tensor, shape);
                }
                Step::Reserve(array, length) => {
                    let length = self.on_host(length);
                    self.arrays.insert(*array, vec![None; length]);
                }
                Step::Zero(array) => {
                    for at in 0..self.arrays[array].len() {
                        self.store(*array, at, Constant::zero(self.item_types[array]));
                    }
                }
                Step::Release(array) => drop(self.arrays.remove(array)),
                Step::Share { from, to } => drop(self.arrays.insert(*to, self.arrays[from].clone())),
                Step::Kept { steps, .. } => {
                    let before = self.bytes;
                    self.steps(steps);
                    self.bytes = before;
                }
                Step::Run(phase) => {
                    let items = self.on_host(&phase.count);
                    (0..items).step_by(GROUP).for_each(|first| self.group(phase, first, items));
                }
                Step::Fits(..) | Step::Describe { .. } | Step::Check | Step::Return(_) => {}
                _ => panic!("only the steps of tiles and passes are simulated"),
            }
            let sizes = self.touched.drain().map(|(array, ..)| self.item_types[&array].size());
            self.bytes += sizes.sum::<usize>();
        }
    }

    fn group(&mut self, phase: &Phase, first: usize, items: usize) {
        self.shared = phase.shared.iter().map(|shared| (shared.array, vec![None; shared.length])).collect();
        let mut invocations = Vec::new();
        for item in first..first + GROUP {
            let mut vars = Vars::from([(phase.item, count(item))]);
            vars.extend(phase.subgroup.map(|size| (size, count(self.subgroup))));
            if item < items {
                self.run(&phase.work, &mut vars);
            }
            invocations.push(vars);
        }
        for stage in &phase.stages {
            if let Meeting::Shuffle { distance, from, into } = &stage.meeting {
                // From the last, so that none reads what has been replaced.
                for place in (0..GROUP).rev() {
                    let source = (place % self.subgroup >= *distance).then(|| place - distance);
                    for (from, into) in from.iter().zip(into) {
                        let anything = Constant::Int(77).to(into.ty);
                        let value = source.map_or(anything, |source| self.value(from, &invocations[source]));
                        invocations[place].insert(into.variable().unwrap(), value);
                    }
                }
            }
            invocations.iter_mut().for_each(|vars| self.run(&stage.block, vars));
        }
    }

    fn run(&mut self, block: &[Stmt], vars: &mut Vars) {
        for stmt in block {
            match stmt {
                Stmt::Let(var, value) => drop(vars.insert(*var, self.value(value, vars))),
                Stmt::Set(place, value) => drop(vars.insert(place.variable().unwrap(), self.value(value, vars))),
                Stmt::If(condition, then, otherwise) => {
                    let holds = self.number(condition, vars) != 0;
                    self.run(if holds { then } else { otherwise }, vars);
                }
                Stmt::While(condition, body) => {
                    while self.number(condition, vars) != 0 {
                        self.run(body, vars);
                    }
                }
                Stmt::Do(Effect::Store { array, at, value, .. }) => {
                    let at = self.number(at, vars);
                    let value = self.value(value, vars);
                    self.store(*array, at, value);
                }
                Stmt::Do(Effect::Check { fails, .. }) => assert_eq!(self.number(fails, vars), 0),
                _ => panic!("only the statements of tiles and passes are simulated"),
            }
        }
    }

    fn item(&mut self, array: Array, at: usize, writes: bool) -> &mut Option<Constant> {
        self.touched.extend((!self.shared.contains_key(&array)).then_some((array, at, writes)));
        &mut self.shared.get_mut(&array).or(self.arrays.get_mut(&array)).unwrap()[at]
    }

    fn store(&mut self, array: Array, at: usize, value: Constant) {
        *self.item(array, at, true) = Some(value);
    }

    fn on_host(&mut self, value: &Value) -> usize {
        self.number(value, &Vars::new())
    }

    fn number(&mut self, value: &Value, vars: &Vars) -> usize {
        self.value(value, vars).to(Type::Usize).int() as usize
    }

    fn value(&mut self, value: &Value, vars: &Vars) -> Constant {
        let operands = Vec::from_iter(value.operands.iter().map(|operand| self.value(operand, vars)));
        let zero = Constant::zero(value.ty);
        match value.kind {
            ValueKind::Const(constant) => constant,
            ValueKind::Var(var) => *vars.get(&var).or(self.host.get(&var)).unwrap_or(&zero),
            ValueKind::Load(_) if operands.get(1).is_some_and(|when| when.is_zero()) => zero,
            ValueKind::Load(array) => {
                self.item(array, operands[0].int() as usize, false).expect("it has been written").to(value.ty)
            }
            ValueKind::Apply(op) => op.evaluate(&operands, value.operands[0].ty, value.ty).unwrap(),
            ValueKind::Accumulate => Op::Add.evaluate(&operands, value.ty, value.ty).unwrap(),
            ValueKind::Select => operands[if operands[0].is_zero() { 2 } else { 1 }],
            ValueKind::Seldom => operands[0],
            ValueKind::Ask(Query::Size(tensor, dimension)) => count(self.shapes[&tensor][dimension]),
            ValueKind::Ask(Query::Stride(tensor, dimension)) => {
                count(self.shapes[&tensor][dimension + 1..].iter().product())
            }
            ValueKind::Ask(Query::Count(array)) => count(self.arrays.get(&array).map_or(0, Vec::len)),
            _ => panic!("only the values of tiles and passes are simulated"),
        }
    }
}
