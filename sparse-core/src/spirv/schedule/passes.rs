//! Outermost loops with no loop inside. Neighbours that touch only their own elements share a *pass*, which is one dispatch.
//!
//! Each group of a pass leaves its part of a reduction. Every group of the next pass adds those up for itself, and computes the
//! scalars that follow from them. So a step of a solver goes from a dot product to an update without the host.

use super::groups::Columns;
use super::phase::has_checks;
use super::reducer::Reducer;
use super::{Builder, GROUP, Phase, Step, id, load, mentions, pieces, store, when};
use crate::expr::{Op, Type};
use crate::ids::VarId;
use crate::loops::{Array, Block, Effect, GridLoop, Stmt, Value, ValueKind, each_stmt, each_value};
use std::collections::BTreeMap;

/// An invocation takes this many steps, until there are as many groups as fill a device.
const FEW_STEPS: usize = 4;
const ENOUGH_GROUPS: usize = 1 << 10;
/// More terms in a row would cost a sum of `f32`s its accuracy.
const MOST_STEPS: usize = 1 << 10;
/// The reductions of a pass may have so many bytes, which keeps their scans in the shared memory that every device has.
const MOST_TOTALS: usize = 40;
/// All the tensors of a pass are in memory at once, so a long chain of local ones is cut after so many.
const MOST_NEW_TENSORS: usize = 2;

/// The loops that are yet to be dispatched, and the scalars that the host does not know.
#[derive(Default)]
pub(super) struct Passes {
    open: Vec<GridLoop>,
    /// How many have been allocated for those.
    new_tensors: usize,
    /// What the last pass has left of its reductions.
    unreduced: Option<Unreduced>,
    /// Assignments that nothing has run. They follow those reductions.
    deferred: Block,
    /// The variables that the device has computed, each with an array that holds it.
    held: BTreeMap<VarId, Held>,
}

struct Unreduced {
    reducer: Reducer,
    parts: Columns,
    groups: Value,
}

#[derive(Clone, Copy)]
struct Held {
    array: Array,
    ty: Type,
}

impl Passes {
    fn reducer(&self) -> Reducer {
        let mut all = Reducer::default();
        self.open.iter().for_each(|grid| all.extend(Reducer::of(grid)));
        all
    }

    fn open_code(&self) -> Block {
        self.open.iter().map(|grid| Stmt::Grid(grid.clone().into())).collect()
    }

    /// The variables that have a value which nothing has computed yet.
    fn awaited(&self) -> Vec<Value> {
        let mut awaited = Vec::from_iter(self.unreduced.iter().flat_map(|it| it.reducer.totals.clone()));
        for stmt in &self.deferred {
            match stmt {
                Stmt::Set(place, _) if !awaited.contains(place) => awaited.push(place.clone()),
                _ => {}
            }
        }
        awaited
    }

    /// Whether the host lacks the value of this variable.
    pub fn hides(&self, var: VarId) -> bool {
        self.held.contains_key(&var) || [self.reducer().totals, self.awaited()].concat().iter().any(|it| id(it) == var)
    }

    /// Whether something that has yet to run reads this variable.
    pub fn awaits_with(&self, var: VarId) -> bool {
        let reducing = self.unreduced.as_ref().map(|it| it.reducer.code()).unwrap_or_default();
        mentions(&mut [self.open_code(), reducing, self.deferred.clone()].concat()).contains(&var)
    }

    /// The types that the device is reducing, or has.
    pub fn types(&self) -> Vec<Type> {
        let totals = [self.reducer().totals, self.awaited()].concat();
        totals.iter().map(|total| total.ty).chain(self.held.values().map(|held| held.ty)).collect()
    }

    pub fn add(&mut self, out: &mut Builder, grid: GridLoop) {
        if !self.can_take(&grid) {
            self.flush(out);
        }
        self.open.push(grid);
    }

    /// Comes before a tensor is allocated.
    pub fn make_room(&mut self, out: &mut Builder) {
        if self.new_tensors == MOST_NEW_TENSORS {
            self.flush(out);
        }
        self.new_tensors += 1;
    }

    /// A failure has to be seen before a later loop writes, so a loop with checks ends its pass.
    fn can_take(&self, grid: &GridLoop) -> bool {
        let reducer = self.reducer();
        let mut new = [Stmt::Grid(grid.clone().into())];
        let needs_a_total = mentions(&mut new).iter().any(|&var| reducer.totals.iter().any(|total| id(total) == var));
        let loops = Vec::from_iter(self.open.iter().chain([grid]));
        let written = Vec::from_iter(loops.iter().flat_map(|grid| stored(&grid.body)));
        !needs_a_total
            && !has_checks(&mut self.open_code())
            && reducer.size() + Reducer::of(grid).size() <= MOST_TOTALS
            && loops.iter().all(|grid| touches_only_its_own(grid, &written))
    }

    /// Leaves an assignment to whichever needs its value first: the next pass, or the host.
    pub fn defer(&mut self, out: &mut Builder, place: Value, value: Value) {
        self.flush(out);
        self.deferred.push(Stmt::Set(place, value));
    }

    /// Dispatches the open pass.
    pub fn flush(&mut self, out: &mut Builder) {
        self.new_tensors = 0;
        let Some(longest) = self.open.iter().map(|grid| grid.range.end.clone()).reduce(Value::max) else { return };
        let longest = out.on_host(longest);
        let wanted = pieces(longest.clone(), GROUP * FEW_STEPS).min(ENOUGH_GROUPS.into());
        let groups = out.on_host(wanted.max(pieces(longest.clone(), GROUP * MOST_STEPS)).max(1.into()));
        let reducer = self.reducer();
        let own = [self.open_code(), self.deferred.clone()].concat();
        let mut phase = Phase::of_groups("passes over elements", &out.var(Type::Usize), groups.clone(), &own);
        phase.steps = longest.clone() / GROUP / groups.clone() + 1;
        let names = self.catch_up(out, &mut phase);

        let loops = std::mem::take(&mut self.open);
        let mut work = Block::new();
        let totals = reducer.started(out, &mut work);
        work.extend(out.strided(phase.number()..longest, groups.clone() * GROUP, |_, at| {
            let mut steps = Block::new();
            let mut unused = &totals[..];
            for grid in &loops {
                let reducer = Reducer::of(grid);
                let own = unused.split_off(..reducer.totals.len()).expect("each loop has its own");
                let step =
                    [&[Stmt::Let(grid.var, at.clone())], &grid.body[..], &reducer.merge(own, &reducer.parts)].concat();
                steps.extend(if loops.len() == 1 { step } else { vec![when(at.below(&grid.range.end), step)] });
            }
            steps
        }));
        phase.block().extend(renamed(work, &names));
        if !totals.is_empty() {
            let parts = out.columns(&totals, &groups);
            out.scan_group(&mut phase, &totals, &|_| true.into(), &|into, from| {
                renamed(reducer.merge(into, from), &names)
            });
            phase.then(when(phase.is_last_of_group(), parts.write(&phase.group(), &totals)));
            self.unreduced = Some(Unreduced { reducer, parts, groups });
        }
        out.run_alone(phase);
    }

    /// Starts a phase by computing all that is awaited, which its first invocation also stores. Gives the variables in
    /// which it then has the values that the host lacks.
    fn catch_up(&mut self, out: &mut Builder, phase: &mut Phase) -> BTreeMap<VarId, Value> {
        let awaited = self.awaited();
        let mut names = BTreeMap::new();
        for (&var, &Held { array, ty }) in &self.held {
            if self.awaits_with(var) {
                names.insert(var, out.named(phase.block(), load(array, ty, 0.into())));
            }
        }
        for variable in &awaited {
            names.entry(id(variable)).or_insert_with(|| out.named(phase.block(), variable.clone()));
        }
        if let Some(Unreduced { reducer, parts, groups }) = self.unreduced.take() {
            let merge = |into: &[Value], from: &[Value]| renamed(reducer.merge(into, from), &names);
            let mut sum = Block::new();
            let totals = reducer.started(out, &mut sum);
            sum.extend(out.strided(phase.place()..groups, GROUP.into(), |_, group| {
                [parts.read(group, &reducer.parts), merge(&totals, &reducer.parts)].concat()
            }));
            phase.block().extend(renamed(sum, &names));
            out.reduce_group(phase, &totals, &merge);
            phase.block().extend(merge(&reducer.totals, &totals));
        }
        phase.block().extend(renamed(std::mem::take(&mut self.deferred), &names));
        let stores = awaited.iter().map(|variable| {
            let array = out.reserved(variable.ty, 1.into());
            self.held.insert(id(variable), Held { array, ty: variable.ty });
            store(array, 0.into(), names[&id(variable)].clone())
        });
        let stores = Block::from_iter(stores);
        if !stores.is_empty() {
            phase.then(when(phase.number().compare(Op::Eq, &0.into()), stores));
        }
        names
    }

    /// Leaves nothing that is yet to run, and has the host learn these variables.
    pub fn settle(&mut self, out: &mut Builder, wanted: &[VarId]) {
        self.flush(out);
        if self.unreduced.is_some() {
            let mut phase = Phase::of_groups("finishes a reduction", &out.var(Type::Usize), 1.into(), &self.deferred);
            self.catch_up(out, &mut phase);
            out.run_alone(phase);
        }
        let mut deferred = std::mem::take(&mut self.deferred);
        for var in mentions(&mut deferred).iter().chain(wanted) {
            if let Some(Held { array, ty }) = self.held.remove(var) {
                out.steps.push(Step::Host(Stmt::Set(Value::var(*var, ty), load(array, ty, 0.into()))));
            }
        }
        out.steps.extend(deferred.into_iter().map(Step::Host));
    }

    /// So too, at the end of a branch. The host learns all but the variables that end with it.
    pub fn end(mut self, out: &mut Builder, local: &[VarId]) {
        self.settle(out, &[]);
        self.settle(out, &Vec::from_iter(self.held.keys().copied().filter(|var| !local.contains(var))));
    }
}

fn renamed(mut block: Block, names: &BTreeMap<VarId, Value>) -> Block {
    each_value(&mut block, &mut |value| {
        if let Some(name) = value.variable().and_then(|var| names.get(&var)) {
            value.clone_from(name);
        }
    });
    block
}

fn stored(body: &Block) -> Vec<Array> {
    let mut arrays = Vec::new();
    each_stmt(&mut body.clone(), &mut |stmt| {
        arrays.extend(if let Stmt::Do(Effect::Store { array, .. }) = stmt { Some(*array) } else { None });
    });
    arrays
}

/// Whether each step reads and writes these arrays only at its own number.
fn touches_only_its_own(grid: &GridLoop, arrays: &[Array]) -> bool {
    let own = Value::var(grid.var, Type::Usize);
    let mut body = grid.body.clone();
    let mut suits = true;
    each_stmt(&mut body, &mut |stmt| {
        suits &= !matches!(stmt, Stmt::Do(Effect::Store { array, at, .. }) if arrays.contains(array) && *at != own);
    });
    each_value(&mut body, &mut |value| {
        suits &= !matches!(value.kind, ValueKind::Load(array) if arrays.contains(&array) && value.operands[0] != own);
    });
    suits
}
