//! Runs the loop IR with every access checked, and counts its steps.
//!
//! It defines what each statement means, and is the second opinion on lowering: where a back end would read out of
//! bounds, overrun its room or build an invalid tensor, this panics. It splits every parallel region into chunks and blocks, and takes the
//! tuned paths, however small the input.

mod fragment;
mod layouts;
mod memory;
mod store;
mod vectors;

use super::{
    Array, Block, Combining, Effect, FailureKind, Instruction, Map, Part, Program, Query, Region, Stmt, Value,
    ValueKind,
};
use crate::diagnostic::spelled;
use crate::expr::{Constant, Op, Type};
use crate::ids::{LabelId, VarId};
use crate::kernel::Kernel;
use memory::Memory;
use std::collections::HashMap;
use std::ops::Range;
pub use store::Entry;
use vectors::Vectors;

/// An operand, a target or a result. A scalar has rank 0, and is its fill.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub shape: Vec<usize>,
    pub entries: Vec<Entry>,
    pub fill: Constant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// It took more steps than the host allows.
    TooSlow,
    Failure(FailureKind),
}

/// The user's side of a kernel, and the machine that it runs on.
pub struct Host<'a> {
    /// A parameter or a scalar, by its spelling.
    pub input: &'a dyn Fn(&str) -> Data,
    pub call: &'a dyn Fn(&str, &[Constant]) -> Constant,
    pub most_steps: usize,
    /// How many a vector has, or zero for no vectors.
    pub lanes: usize,
}

pub struct Run {
    /// The targets, and then the results.
    pub outputs: Vec<Data>,
    /// One for each statement that ran, and one for each slot of a dense array that was allocated.
    pub steps: usize,
}

/// The kernel must have no hidden types.
pub fn run(kernel: &Kernel, program: &Program, host: &Host<'_>) -> Result<Run, Fault> {
    let mut machine = Machine {
        kernel,
        program,
        host,
        vars: HashMap::new(),
        memory: Memory::new(kernel, host.input),
        vectors: Vectors::new(host.lanes),
        steps: 0,
    };
    match machine.block(&program.body) {
        Err(Exit::Return(scalars)) => Ok(Run { outputs: machine.memory.outputs(scalars), steps: machine.steps }),
        Err(Exit::Fault(fault)) => Err(fault),
        Ok(()) | Err(Exit::Leave(_)) => unreachable!("a verified program finishes"),
    }
}

enum Exit {
    Leave(LabelId),
    Return(Vec<Constant>),
    Fault(Fault),
}

struct Machine<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    host: &'a Host<'a>,
    /// A variable with lanes has a value for each.
    vars: HashMap<VarId, Vec<Constant>>,
    memory: Memory<'a>,
    vectors: Vectors,
    steps: usize,
}

fn count(number: usize) -> Constant {
    Constant::Int(number as i128)
}

fn number(value: Constant) -> usize {
    value.int() as usize
}

impl Machine<'_> {
    fn bind(&mut self, var: VarId, value: Constant) {
        self.vars.insert(var, vec![value]);
    }

    fn take_steps(&mut self, steps: usize) -> Result<(), Exit> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > self.host.most_steps { Err(Exit::Fault(Fault::TooSlow)) } else { Ok(()) }
    }

    fn block(&mut self, block: &Block) -> Result<(), Exit> {
        self.take_steps(block.len().max(1))?;
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), Exit> {
        match stmt {
            Stmt::Let(var, value) => self.bind(*var, self.value(value)),
            Stmt::Lanes(var, lanes, value) => drop(self.vars.insert(*var, vec![self.value(value); *lanes])),
            Stmt::Set(place, value) => {
                let lane = place.operands.first().map_or(0, |lane| self.number(lane));
                let value = self.value(value);
                place.variable().and_then(|var| self.vars.get_mut(&var)).expect("it was declared")[lane] = value;
            }
            Stmt::For { var, range, body, .. } => {
                for step in self.range(range) {
                    self.bind(*var, count(step));
                    self.block(body)?;
                }
            }
            Stmt::While(condition, body) => {
                while self.holds(condition) {
                    self.block(body)?;
                }
            }
            Stmt::If(condition, then, otherwise) => self.block(if self.holds(condition) { then } else { otherwise })?,
            Stmt::Escape(label, body) => match self.block(body) {
                Err(Exit::Leave(left)) if left == *label => {}
                other => other?,
            },
            Stmt::Leave(label) => return Err(Exit::Leave(*label)),
            Stmt::Do(Effect::Batch { op, arguments, count }) => self.batch(*op, arguments, self.number(count)),
            Stmt::Do(effect) => self.effect(effect.map(|operand| self.value(operand)))?,
            Stmt::Append { tensor, level, room, body } => {
                let room = self.number(room);
                self.memory.builder(*tensor).reserve(*level, room);
                self.block(body)?;
            }
            Stmt::Update { tensor, at, slot, body } => {
                let at = Vec::from_iter(at.iter().map(|coordinate| self.number(coordinate)));
                let running = *self.memory.slot(*tensor, at.clone());
                self.bind(*slot, running);
                self.block(body)?;
                *self.memory.slot(*tensor, at) = self.vars[slot][0];
            }
            Stmt::Grid(grid) => {
                for step in self.range(&grid.range) {
                    self.bind(grid.var, count(step));
                    self.block(&grid.body)?;
                    self.block(&grid.merge)?;
                }
            }
            Stmt::Region(region) => self.region(region)?,
            Stmt::Simd(body) if self.host.lanes > 0 => self.block(body)?,
            Stmt::Simd(_) => {}
            Stmt::Vector(instruction) => self.instruction(instruction)?,
        }
        Ok(())
    }

    fn effect(&mut self, effect: Effect<Constant>) -> Result<(), Exit> {
        self.take_steps(self.memory.slots_written(&effect))?;
        match effect {
            Effect::Check { fails, .. } if fails.is_zero() => Ok(()),
            Effect::Check { failure, .. } => Err(Exit::Fault(Fault::Failure(self.program.failures[failure].kind))),
            Effect::Return(scalars) => Err(Exit::Return(scalars)),
            other => {
                self.memory.apply(other);
                Ok(())
            }
        }
    }

    fn batch(&mut self, op: Op, arguments: &[Value], count: usize) {
        let ty = arguments[0].ty;
        let arrays = Vec::from_iter(arguments.iter().filter_map(Value::variable));
        let mut results = vec![Constant::Float(f64::NAN); self.vars[&arrays[0]].len()];
        for (lane, result) in results[..count].iter_mut().enumerate() {
            let operands = Vec::from_iter(arrays.iter().map(|array| self.vars[array][lane]));
            *result = op.evaluate(&operands, ty, ty).expect("it is total");
        }
        self.vars.insert(arrays[0], results);
    }

    fn region(&mut self, region: &Region) -> Result<(), Exit> {
        let extent = self.number(&region.extent);
        let cuts = if region.work.is_some() { vec![0, extent / 3, extent] } else { vec![0, extent] };
        region
            .block_rows
            .into_iter()
            .for_each(|rows| self.bind(rows, count(self.number(&Value::var(rows, Type::Usize)).min(extent / 4 + 1))));
        self.block(&region.setup)?;
        for chunk in cuts.windows(2).map(|cuts| cuts[0]..cuts[1]) {
            self.bind(region.range.start, count(chunk.start));
            self.bind(region.range.end, count(chunk.end));
            self.block(&region.body)?;
            let Combining { appends, merge, .. } = &region.combining;
            merge.iter().try_for_each(|stmt| self.stmt(stmt))?;
            appends.iter().for_each(|&tensor| self.memory.builder(tensor).end_chunk(chunk.end));
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<(), Exit> {
        if let Instruction::Map(map) = instruction {
            return self.map(map);
        }
        let scalar = instruction.clone().values_mut().first().map(|value| self.value(value));
        if let Some(answer) = self.vectors.run(instruction, scalar, self.program, &mut self.memory) {
            self.bind(instruction.declared()[0], answer);
        }
        Ok(())
    }

    fn map(&mut self, map: &Map) -> Result<(), Exit> {
        let mut results = Vec::new();
        let mut kept = 0;
        for lane in 0..self.host.lanes {
            for input in &map.inputs {
                self.bind(input.var, self.vectors.lane(input.vector, lane));
            }
            self.block(&map.body)?;
            results.push(self.value(&map.value));
            kept |= usize::from(self.holds(&map.keep)) << lane;
        }
        self.vectors.define(map.results, results);
        self.bind(map.kept, count(kept));
        Ok(())
    }

    fn range(&self, range: &Range<Value>) -> Range<usize> {
        self.number(&range.start)..self.number(&range.end)
    }

    fn number(&self, value: &Value) -> usize {
        number(self.value(value))
    }

    fn holds(&self, value: &Value) -> bool {
        !self.value(value).is_zero()
    }

    fn value(&self, value: &Value) -> Constant {
        let operands = Vec::from_iter(value.operands.iter().map(|operand| self.value(operand)));
        let operand = |at: usize| number(operands[at]);
        match value.kind {
            ValueKind::Const(constant) => constant,
            ValueKind::Var(var) => self.vars[&var][0],
            ValueKind::Lane(var) => self.vars[&var][operand(0)],
            ValueKind::Scalar(scalar) => {
                (self.host.input)(&spelled(&self.kernel.scalars[scalar].source)).fill.to(value.ty)
            }
            ValueKind::Ask(query) => self.ask(query),
            ValueKind::Load(_) if operands.get(1).is_some_and(|when| when.is_zero()) => Constant::zero(value.ty),
            ValueKind::Load(array) => self.memory.load(array, operand(0)),
            ValueKind::Seek { array: Array { tensor, part }, repeats } => {
                let Part::Coordinates(level) = part else { unreachable!("only coordinates are sorted") };
                let segment = &self.memory.store(tensor).coordinates[level][operand(0)..operand(1)];
                assert!(segment.is_sorted_by(|x, y| x < y || (repeats && x == y)), "a seek spans segments");
                count(operand(0) + segment.partition_point(|&coordinate| coordinate < operand(2)))
            }
            ValueKind::Apply(op) => {
                op.evaluate(&operands, value.operands[0].ty, value.ty).expect("an operator has no value here")
            }
            ValueKind::Recalls(tensor) => Constant::Bool(self.memory.recalls(tensor, &operands)),
            ValueKind::Seldom => operands[0],
            ValueKind::Accumulate => Op::Add.evaluate(&operands, value.ty, value.ty).expect("an addition cannot fail"),
            ValueKind::Skipping if operand(1) < operand(2) => Constant::zero(value.ty),
            ValueKind::Skipping => operands[0],
            ValueKind::Select => operands[if operands[0].is_zero() { 2 } else { 1 }],
            ValueKind::Call(call) => (self.host.call)(&self.kernel.calls[call].name, &operands).to(value.ty),
        }
    }

    fn ask(&self, query: Query) -> Constant {
        let store = |tensor| self.memory.store(tensor);
        count(match query {
            Query::Size(tensor, dimension) => store(tensor).shape[dimension],
            Query::Stride(tensor, dimension) => store(tensor).shape[dimension + 1..].iter().product(),
            Query::Fill(tensor) => return store(tensor).fill,
            Query::Count(Array { tensor, part: Part::Coordinates(level) }) => store(tensor).coordinates[level].len(),
            Query::Count(Array { tensor, part: Part::Positions(level) }) => store(tensor).positions[level].len(),
            Query::Count(Array { tensor, .. }) | Query::Crowding(tensor) => store(tensor).values.len(),
            Query::IsStencil(tensor) => {
                let store = store(tensor);
                return Constant::Bool(sparse_levels::is_stencil(&store.positions[1], &store.coordinates[1], |it| it));
            }
            Query::IsWide(_) => unreachable!("no generic kernel is interpreted"),
            Query::Identity(tensor) => self.memory.identity(tensor),
            Query::Base(tensor) => store(tensor).base,
            Query::Appended(tensor, level) => self.memory.built(tensor).chunk.coordinates[level].len(),
            Query::Origin(tensor) => self.memory.built(tensor).origin,
            Query::Stored(tensor) => self.memory.built(tensor).chunk.values.len(),
            Query::Item => 0,
            Query::Lanes => self.host.lanes,
            Query::Tuned => return Constant::Int(1).to(Type::Bool),
        })
    }
}
