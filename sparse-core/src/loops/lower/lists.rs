//! Outputs and temporaries for a grid, where steps cannot append, or update a shared slot. A nest goes in, and loops
//! that list its entries come out.
//!
//! They list their entries instead, and the list is sorted afterwards. Terms that meet in a slot then
//! lie side by side, in the order that they were listed in, and are folded like a row.

use super::Body;
use super::Lowerer;
use super::cursors::Cursor;
use super::scopes::Scope;
use super::sinks::Sink;
use crate::expr::{Combine, CombineKind, Op, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{AccessId, FoldId, IndexId, IndexSet, TensorId};
use crate::kernel::{Role, Tensor};
use crate::loops::sums::carry;
use crate::loops::{Allocation, Array, Effect, Part, Query, Stmt, Value};
use crate::plan::{self, Nest};

/// Where in a list a step puts its value.
#[derive(Clone)]
pub enum Place {
    /// One for each dimension.
    Indices(Vec<IndexId>),
    /// The offset of this access to a dense tensor.
    Slot(AccessId),
}

fn load(tensor: TensorId, part: Part, at: Value) -> Value {
    Value::load(Array { tensor, part }, Type::Usize, at, true.into())
}

/// How many of its first keys a list must be sorted by, if these loops wrote it.
fn unsorted(keys: &[IndexId], loops: &[IndexId]) -> usize {
    let follows = |&count: &usize| {
        let rest = loops.iter().filter(|index| !keys[..count].contains(index));
        rest.take(keys.len() - count).eq(&keys[count..])
    };
    (0..keys.len()).find(follows).unwrap_or(keys.len())
}

impl Lowerer<'_> {
    pub(super) fn spread_nest(&mut self, nest: &Nest) {
        let (loops, body) = (&nest.loops[..], [nest.guard, nest.value]);
        match nest.sink {
            plan::Sink::Pattern { .. } => self.spread_walk(loops, body, &nest.sink.into()),
            plan::Sink::Store(_) => self.walk(loops, body, &nest.sink.into(), None),
            plan::Sink::Collect(access, combine) => {
                let (tensor, at) = (self.tensor(access), self.kernel.exprs.access(access).whole());
                self.collect(tensor, at, loops, body, combine);
            }
            plan::Sink::Scatter(access, combine) => self.scatter(access, loops, body, combine),
            plan::Sink::Append | plan::Sink::Return => unreachable!("these are lowered with the output"),
        }
    }

    /// `fill` is what the dense slots of the output hold unless they are listed.
    pub(super) fn list_output(&mut self, output: TensorId, nest: &Nest, fill: Value) {
        let place = Place::Indices(self.kernel.output_indices.clone());
        self.list(output, place, &nest.loops, [nest.guard, nest.value], fill, None);
    }

    /// The value of a fold, and whether it found a term.
    pub(super) fn spread_fold(&mut self, id: FoldId) -> [Value; 2] {
        let fold = self.kernel.exprs.fold(id).clone();
        let (loops, body, combine) = (&fold.indices[..], [fold.guard, fold.term], fold.combine);
        if !combine.is_ordered() {
            let identity = self.value(combine.identity);
            let (running, found) = (self.variable("running", identity), self.variable("found", false.into()));
            let sink =
                Sink::Accumulate { running: running.clone(), found: found.clone(), lost: None, combine, exit: None };
            self.spread_walk(loops, body, &sink);
            return [running, found];
        }
        let ty = self.kernel.exprs.ty(combine.identity);
        let tensor = self.scratch("ordered", 0, ty);
        let terms = self.collect(tensor, Vec::new(), loops, body, Some(combine)).expect("it has been folded");
        let root = self.root(tensor);
        let [from, to] = [0, 1].map(|side| load(terms, Part::Positions(0), root.clone() + side));
        let value = Value::load(Array { tensor, part: Part::Values }, ty, root, true.into());
        [self.name("folded", value), self.name("found", from.below(&to))]
    }

    /// The position above a tensor's first level.
    pub(super) fn root(&self, tensor: TensorId) -> Value {
        self.find(|scope| scope.roots.get(&tensor)).unwrap_or(0.into())
    }

    /// Like `walk`, but over the values alone if the nest needs no more.
    fn spread_walk(&mut self, loops: &[IndexId], body: Body, sink: &Sink) {
        let Some(model) = self.flat(loops, body).filter(|_| self.is_outermost()) else {
            return self.walk(loops, body, sink, None);
        };
        self.fill_temporary(model);
        let (name, range) = (self.tensor_name(model) + "_at", [0.into(), Value::entries(self.tensor(model))]);
        self.inline(IndexSet::of(loops), |lowerer| {
            lowerer.at_once(&name, range, sink, |lowerer, position, sink| {
                let cursors = [(lowerer.key(model, loops.len() - 1), Cursor::new(position, true.into(), true))].into();
                let (block, ()) =
                    lowerer.within(Scope { cursors, ..Scope::default() }, |lowerer| lowerer.point(body, sink));
                lowerer.scope().block.extend(block);
            });
        });
    }

    fn scratch(&mut self, name: &str, rank: usize, element: Type) -> TensorId {
        let name = format!("{name}{}", self.kernel.tensors.count());
        let format = Format::uniform(Container::Tensor, LevelKind::Compressed, rank);
        self.kernel.tensors.add(Tensor { name, role: Role::Temporary, format, element })
    }

    fn list(
        &mut self,
        tensor: TensorId,
        place: Place,
        loops: &[IndexId],
        body: Body,
        fill: Value,
        terms: Option<TensorId>,
    ) {
        let (mut operands, unsorted) = match &place {
            Place::Indices(at) => {
                (self.sizes(at), unsorted(&self.kernel.tensors[tensor].format.in_level_order(at), loops))
            }
            &Place::Slot(access) => (vec![Value::entries(self.tensor(access))], 1),
        };
        operands.push(fill);
        self.effect(Effect::Allocate(tensor, Allocation::List { unsorted, terms }), operands);
        self.walk(loops, body, &Sink::List(tensor, place), None);
        self.effect(Effect::Drain(tensor), Vec::new());
    }

    pub(super) fn insert(&mut self, tensor: TensorId, place: &Place, value: Value) {
        let mut operands = match place {
            Place::Indices(at) => at.iter().map(|&index| self.index(index)).collect(),
            &Place::Slot(access) => vec![self.leaf(access).position],
        };
        operands.push(value);
        self.effect(Effect::Insert(tensor), operands);
    }

    /// Fills a sparse temporary. If it has terms to combine, gives the tensor that holds those.
    fn collect(
        &mut self,
        tensor: TensorId,
        at: Vec<IndexId>,
        loops: &[IndexId],
        body: Body,
        combine: Option<Combine>,
    ) -> Option<TensorId> {
        let (rank, ty) = (at.len(), self.kernel.tensors[tensor].element);
        let terms = combine.map(|_| self.scratch("terms", 1, ty));
        self.list(tensor, Place::Indices(at), loops, body, Value::zero(ty), terms);
        let mut slots = [0.into(), Value::entries(tensor)];
        if !self.is_outermost() {
            let root = self.variable("root", Value::ask(Query::Item));
            self.scope().roots.insert(tensor, root.clone());
            let beneath = |position: Value, level: usize| load(tensor, Part::Positions(level), position);
            slots = [0, 1].map(|side| (0..rank).fold(root.clone() + side, beneath));
        }
        let (combine, terms) = combine.zip(terms)?;
        let identity = self.value(combine.identity);
        self.at_once("slot", slots, &plan::Sink::Return.into(), |lowerer, slot, _| {
            let folded = lowerer.fold_run(terms, &slot, combine, identity);
            lowerer.effect(Effect::Store(Array { tensor, part: Part::Values }), vec![slot, folded]);
        });
        Some(terms)
    }

    fn scatter(&mut self, access: AccessId, loops: &[IndexId], body: Body, combine: Combine) {
        let (tensor, ty) = (self.tensor(access), self.kernel.exprs.access(access).ty);
        let (reached, terms) = (self.scratch("reached", 1, ty), self.scratch("terms", 1, ty));
        self.list(reached, Place::Slot(access), loops, body, Value::zero(ty), Some(terms));
        self.at_once(
            "number",
            [0.into(), Value::entries(reached)],
            &plan::Sink::Return.into(),
            |lowerer, number, _| {
                let slot = lowerer.name("slot", load(reached, Part::Coordinates(0), number.clone()));
                let start = Value::load(Array { tensor, part: Part::Values }, ty, slot.clone(), true.into());
                let folded = lowerer.fold_run(terms, &number, combine, start);
                lowerer.store_slot(access, slot, folded);
            },
        );
    }

    /// Folds the terms that met in one slot of a list.
    fn fold_run(&mut self, terms: TensorId, slot: &Value, combine: Combine, start: Value) -> Value {
        let [from, to] = [0, 1].map(|side| self.name("terms", load(terms, Part::Positions(0), slot.clone() + side)));
        let ty = start.ty;
        let term = |at: &Value| Value::load(Array { tensor: terms, part: Part::Values }, ty, at.clone(), true.into());
        if combine.kind == CombineKind::FirstGap {
            let is_ahead = |at: &Value| term(at).compare(Op::Ne, &(at.clone() - from.clone()));
            return self.first_where("gap", [from.clone(), to], is_ahead) - from;
        }
        let (running, found) = (self.variable("running", start), self.variable("found", false.into()));
        let sink = Sink::Accumulate { running: running.clone(), found, lost: None, combine, exit: None };
        if combine.adds_sequentially() {
            let rest = self.variable("rest", Value::zero(ty));
            let (var, at) = self.new_var("at", Type::Usize);
            let body = carry(&running, term(&at) + rest.clone(), &rest, &mut self.vars);
            self.emit(Stmt::counted(var, [from, to], body));
        } else if combine.is_ordered() {
            let (var, at) = self.new_var("at", Type::Usize);
            let body = self.block(|lowerer| lowerer.send(&sink, term(&at), true.into()));
            self.emit(Stmt::counted(var, [from, to], body));
        } else {
            self.at_once("at", [from, to], &sink, |lowerer, at, sink| lowerer.send(sink, term(&at), true.into()));
        }
        running
    }
}
