//! Runs the loop IR with every access checked. A program and its operands' entries go in, and the result's entries come
//! out.
//!
//! It is the second opinion on lowering: where a back end would read out of bounds, overrun its
//! room or build an invalid tensor, this panics. It splits every parallel region, takes the tuned
//! paths and runs a few steps of every window, however small the input.

mod effects;
mod fragment;
mod store;

use super::{Array, Block, Gather, Lead, Part, Program, Query, Region, Stmt, Value, ValueKind, Window};
use crate::diagnostic::spelled;
use crate::expr::{Constant, Op, Type};
use crate::format::Container;
use crate::ids::{LabelId, TensorId, VarId};
use crate::kernel::Kernel;
use fragment::Fragment;
use std::collections::{BTreeMap, HashMap};
pub use store::Entry;
use store::Store;

/// An operand, a target or a result. A scalar has rank 0, and is its fill.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub shape: Vec<usize>,
    pub entries: Vec<Entry>,
    pub fill: Constant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The host's budget ran out.
    TooSlow,
    /// A check failed, with this variant of the runtime's `Error`.
    Failure(&'static str),
}

/// The user's side of a kernel.
pub struct Host<'a> {
    /// A parameter or a scalar, by its spelling.
    pub input: &'a dyn Fn(&str) -> Data,
    pub call: &'a dyn Fn(&str, &[Constant]) -> Constant,
    /// The most statements to run.
    pub budget: usize,
}

/// The kernel must have no hidden types.
pub fn run(kernel: &Kernel, program: &Program, host: &Host<'_>) -> Result<Data, Fault> {
    let mut machine = Machine {
        kernel,
        program,
        host,
        vars: HashMap::new(),
        stores: HashMap::new(),
        workspaces: HashMap::new(),
        lists: HashMap::new(),
        building: None,
        origin: 0,
        budget: host.budget,
    };
    for (id, tensor) in kernel.parameters() {
        let Data { shape, entries, fill } = (host.input)(&tensor.name);
        let gap = if tensor.format.container == Container::Filled { fill } else { Constant::zero(tensor.element) };
        machine.stores.insert(id, Store::of(&tensor.format, &shape, gap, entries));
    }
    match machine.block(&program.body) {
        Err(Exit::Finish(result)) => result,
        _ => unreachable!("a verified program finishes"),
    }
}

enum Exit {
    Leave(LabelId),
    Finish(Result<Data, Fault>),
}

/// The sparse output, while it is built.
struct Building {
    /// The present chunk's part, and the entries of those before it.
    fragment: Fragment,
    entries: Vec<Entry>,
    /// The level that is being pushed to, and how many more entries it may keep.
    room: (usize, usize),
}

struct Workspace {
    shape: Vec<usize>,
    identity: Constant,
    slots: BTreeMap<Vec<usize>, Constant>,
}

struct List {
    shape: Vec<usize>,
    fill: Constant,
    unsorted: usize,
    terms: Option<TensorId>,
    entries: Vec<Entry>,
}

struct Machine<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    host: &'a Host<'a>,
    vars: HashMap<VarId, Vec<Constant>>,
    stores: HashMap<TensorId, Store>,
    workspaces: HashMap<TensorId, Workspace>,
    lists: HashMap<TensorId, List>,
    building: Option<Building>,
    /// Where the present chunk starts.
    origin: usize,
    budget: usize,
}

fn count(number: usize) -> Constant {
    Constant::Int(number as i128)
}

impl Machine<'_> {
    fn bind(&mut self, var: VarId, value: Constant) {
        self.vars.insert(var, vec![value]);
    }

    fn building(&mut self) -> &mut Building {
        self.building.as_mut().expect("the output has been allocated")
    }

    fn block(&mut self, block: &Block) -> Result<(), Exit> {
        self.budget = self.budget.checked_sub(block.len().max(1)).ok_or(Exit::Finish(Err(Fault::TooSlow)))?;
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), Exit> {
        match stmt {
            Stmt::Let(var, value) => self.bind(*var, self.value(value)),
            Stmt::Lanes(var, lanes, value) => drop(self.vars.insert(*var, vec![self.value(value); *lanes])),
            Stmt::Set(place, value) => {
                let (lane, value) = (place.operands.first().map_or(0, |lane| self.number(lane)), self.value(value));
                place.variable().and_then(|var| self.vars.get_mut(&var)).expect("it was declared")[lane] = value;
            }
            Stmt::For { var, range: [from, to], body, .. } => {
                for step in self.number(from)..self.number(to) {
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
            Stmt::Do(effect, operands) => {
                self.effect(*effect, &Vec::from_iter(operands.iter().map(|x| self.value(x))))?
            }
            Stmt::Append { level, room, body } => {
                self.building().room = (*level, self.number(room));
                self.block(body)?;
            }
            Stmt::Update { tensor, at, slot, body } => {
                let (at, workspace) = (Vec::from_iter(at.iter().map(|x| self.number(x))), &self.workspaces[tensor]);
                self.bind(*slot, *workspace.slots.get(&at).unwrap_or(&workspace.identity));
                self.block(body)?;
                self.workspaces.get_mut(tensor).expect("it was just read").slots.insert(at, self.vars[slot][0]);
            }
            Stmt::Spread(spread) => {
                for step in self.number(&spread.range[0])..self.number(&spread.range[1]) {
                    self.bind(spread.var, count(step));
                    self.block(&spread.body)?;
                    self.block(&spread.merge)?;
                }
            }
            Stmt::Region(region) => self.region(region)?,
            Stmt::Window(window) => self.window(window)?,
        }
        Ok(())
    }

    fn region(&mut self, region: &Region) -> Result<(), Exit> {
        let extent = self.number(&region.extent);
        let cuts = if region.work.is_some() { vec![0, extent / 3, extent] } else { vec![0, extent] };
        self.block(&region.setup)?;
        for chunk in cuts.windows(2) {
            region.range.into_iter().zip(chunk).for_each(|(var, &bound)| self.bind(var, count(bound)));
            self.origin = chunk[0];
            self.block(&region.body)?;
            match &region.gather {
                Gather::Partials { merge, .. } => self.block(merge)?,
                Gather::Append => self.end_chunk(chunk[0], chunk[1]),
                Gather::Nothing | Gather::Sums(..) => {}
            }
        }
        Ok(())
    }

    fn end_chunk(&mut self, from: usize, to: usize) {
        let Building { fragment, entries, .. } = self.building();
        let mut part = std::mem::replace(fragment, Fragment::empty(&fragment.levels, &fragment.shape, fragment.fill));
        let top = part.levels[0];
        let offset = if top.is_iterated() { 0 } else { from };
        part.shape[top.dimension] = to - offset;
        part.close();
        for (mut at, value) in part.entries() {
            at[top.dimension] += offset;
            assert!(at[top.dimension] >= from, "a chunk appends outside its range");
            entries.push((at, value));
        }
    }

    fn window(&mut self, window: &Window) -> Result<(), Exit> {
        const STEPS: usize = 2;
        for _ in 0..STEPS {
            let heads = Vec::from_iter(window.segments.iter().map(|segment| {
                let (position, store) = (self.vars[&segment.position][0].int() as usize, &self.stores[&segment.tensor]);
                (position < self.number(&segment.end)).then(|| (store.coordinates[segment.level][position], position))
            }));
            let Some(&(least, _)) = heads.iter().flatten().min().filter(|_| self.holds(&window.proceed)) else { break };
            let has = Vec::from_iter(heads.iter().map(|head| head.filter(|head| head.0 == least).map(|head| head.1)));
            for (segment, &position) in window.segments.iter().zip(&has) {
                let stored = position.and_then(|position| self.stores[&segment.tensor].values[position]);
                self.bind(segment.value, stored.unwrap_or(Constant::zero(self.kernel.tensors[segment.tensor].element)));
                self.bind(segment.has, Constant::Bool(position.is_some()));
                position.into_iter().for_each(|position| self.bind(segment.position, count(position + 1)));
            }
            let is_needed =
                window.needs.evaluate(&|leaf| leaf.is_none_or(|&at| has[at].is_some()), |x, y| x & y, |x, y| x | y);
            // Every side is computed, as it is in a vector, but only the first that applies counts.
            for (number, side) in window.sides.iter().enumerate() {
                self.bind(side.coordinate, count(least));
                self.block(&side.body)?;
                let leads = window.lead == Lead::Merged || has.iter().position(Option::is_some) == Some(number);
                let applies = leads && is_needed;
                let operands =
                    [count(least), self.value(&side.value), Constant::Bool(self.holds(&side.keep) && applies)];
                self.effect(super::Effect::Push, &operands)?;
            }
        }
        Ok(())
    }

    fn number(&self, value: &Value) -> usize {
        self.value(value).int() as usize
    }

    fn holds(&self, value: &Value) -> bool {
        !self.value(value).is_zero()
    }

    fn value(&self, value: &Value) -> Constant {
        let operands = Vec::from_iter(value.operands.iter().map(|operand| self.value(operand)));
        let number = |at: usize| operands[at].int() as usize;
        match value.kind {
            ValueKind::Const(constant) => constant,
            ValueKind::Var(var) => self.vars[&var][0],
            ValueKind::Lane(var) => self.vars[&var][number(0)],
            ValueKind::Scalar(scalar) => {
                (self.host.input)(&spelled(&self.kernel.scalars[scalar].source)).fill.to(value.ty)
            }
            ValueKind::Ask(query) => self.ask(query),
            ValueKind::Load(_) if operands.get(1).is_some_and(|when| when.is_zero()) => Constant::zero(value.ty),
            ValueKind::Load(Array { tensor, part }) => match (part, &self.stores[&tensor]) {
                (Part::Positions(level), store) => count(store.positions[level][number(0)]),
                (Part::Coordinates(level), store) => count(store.coordinates[level][number(0)]),
                (Part::Values, store) => store.values[number(0)].expect("a slot is read before it is written"),
                (Part::Flags, store) => Constant::Bool(store.flags[number(0)]),
            },
            ValueKind::Seek { array: Array { tensor, part }, repeats } => {
                let Part::Coordinates(level) = part else { unreachable!("only coordinates are sorted") };
                let segment = &self.stores[&tensor].coordinates[level][number(0)..number(1)];
                assert!(segment.is_sorted_by(|x, y| x < y || (repeats && x == y)), "a seek spans segments");
                count(number(0) + segment.partition_point(|&coordinate| coordinate < number(2)))
            }
            ValueKind::Apply(op) => {
                op.evaluate(&operands, value.operands[0].ty, value.ty).expect("an operator has no value here")
            }
            ValueKind::Seldom => operands[0],
            ValueKind::Accumulate => Op::Add.evaluate(&operands, value.ty, value.ty).expect("an addition cannot fail"),
            ValueKind::Skipping if number(1) < number(2) => Constant::zero(value.ty),
            ValueKind::Skipping => operands[0],
            ValueKind::Select => operands[if operands[0].is_zero() { 2 } else { 1 }],
            ValueKind::Call(call) => (self.host.call)(&self.kernel.calls[call].name, &operands).to(value.ty),
        }
    }

    fn ask(&self, query: Query) -> Constant {
        let fragment = || &self.building.as_ref().expect("the output has been allocated").fragment;
        count(match query {
            Query::Size(tensor, dimension) => self.stores[&tensor].shape[dimension],
            Query::Stride(tensor, dimension) => self.stores[&tensor].shape[dimension + 1..].iter().product(),
            Query::Fill(tensor) => return self.stores[&tensor].fill,
            Query::Count(Array { tensor, part: Part::Coordinates(level) }) => {
                self.stores[&tensor].coordinates[level].len()
            }
            Query::Count(Array { tensor, part: Part::Positions(level) }) => self.stores[&tensor].positions[level].len(),
            Query::Count(array) => self.stores[&array.tensor].values.len(),
            Query::Crowding(tensor) => self.stores[&tensor].values.len(),
            Query::Appended(level) => fragment().coordinates[level].len(),
            Query::Base(tensor) => self.stores[&tensor].base,
            Query::Origin => self.origin,
            Query::Item => 0,
            Query::Stored => fragment().values.len(),
            Query::Tuned => return Constant::Int(1).to(Type::Bool),
        })
    }
}
