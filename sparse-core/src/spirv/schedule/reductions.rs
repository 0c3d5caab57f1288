//! Turns a grid loop that reduces into the phases of a segmented reduction, whose order depends only on the input.
//!
//! Each group scans its items' parts. The last item of a parent writes what it has to the parent's result.
//! If a parent goes on into the next group, the group leaves a *carry* instead, and the carries are reduced
//! in the same way, in rounds, until one group takes them all.

use super::groups::{Columns, Merge};
use super::reducer::Reducer;
use super::spaces::{Flattener, Link, is_wide};
use super::{GROUP, Phase, Step, declare, offset, pieces, store, when};
use crate::expr::{Op, Type};
use crate::ids::VarId;
use crate::loops::{Array, Block, GridLoop, Stmt, Value};
use std::ops::Range;

/// The most steps that an invocation of an innermost loop takes, before its group has to work together.
const STEPS: usize = 8;
const STEPS_IN_ORDER: usize = 1024;
/// More than the rounds that any count of carries takes.
const ROUNDS: usize = 10;

struct Carries {
    /// The parent that each belongs to, plus one. A group that has none leaves zero.
    owners: Array,
    values: Columns,
}

/// Where an item stands among the items of its parent.
struct Segment {
    parent: Value,
    /// Whether it is the parent's last item.
    ends: Value,
    /// Whether the next item has the same parent. For an invocation with no item, neither holds.
    goes_on: Value,
}

impl Carries {
    /// Ends a phase whose totals have been scanned. `deliver` runs where a parent `ends`.
    fn leave(
        &self,
        phase: &mut Phase,
        at: Value,
        Segment { parent, ends, goes_on }: Segment,
        totals: &[Value],
        deliver: Block,
    ) {
        phase.then(when(ends, deliver));
        let owner = store(self.owners, at.clone(), goes_on.select(parent + 1, 0.into()));
        phase.then(when(phase.is_last_of_group(), [vec![owner], self.values.write(&at, totals)].concat()));
    }
}

impl Flattener<'_> {
    /// Opens a space for the loop's steps, reduces their parts for each parent, and merges that result into the
    /// parent's totals. In `|i| sum(|j| a[[i, j]])` the parents are the rows, and an item takes up to [`STEPS`] entries
    /// of one.
    pub fn reduction(&mut self, mut grid: GridLoop, mask: &Value) {
        if grid.stops && self.open.is_empty() {
            return self.reduce_in_rounds(grid);
        }
        let reducer = Reducer::of(&grid);
        let Reducer { totals, parts, .. } = &reducer;
        let merge = |into: &[Value], from: &[Value]| reducer.merge(into, from);
        let Range { start: from, end: to } = grid.range.clone();
        let always = Value::from(true);
        let (item, parents) =
            self.open.last().map_or((0.into(), 1.into()), |outer| (outer.item.clone(), outer.count.clone()));
        let is_innermost = !is_wide(&mut grid.body);
        let length = to.clone() - from.clone();
        let link = self.enter(if is_innermost { pieces(length, STEPS) } else { length }, mask);
        let first = from.clone() + link.lane.clone();
        let lane_totals = if is_innermost {
            self.take_steps(grid.var, first..to.clone(), &link.lanes, grid.body, parts, &merge)
        } else {
            self.add(Stmt::Let(grid.var, first), &always);
            self.block(grid.body, &always);
            parts.clone()
        };
        let results = self.out.columns(totals, &parents);
        self.reduce(&link, &lane_totals, &results, &merge);

        let arrived = Vec::from_iter(totals.iter().map(|total| self.out.var(total.ty)));
        self.add(when(from.below(&to), [results.read(&item, &arrived), merge(totals, &arrived)].concat()), mask);
    }

    /// A loop whose steps cannot be shared out. It takes a few in each phase, since a driver may end a long one.
    pub fn in_order(
        &mut self,
        var: VarId,
        Range { start: from, end: to }: Range<Value>,
        mut body: Block,
        mask: &Value,
    ) {
        let always = Value::from(true);
        let step = Value::var(var, Type::Usize);
        self.add(Stmt::Let(var, from), mask);
        let end = self.variable(to, mask);
        self.flush();
        let unfinished = self.out.reserved(Type::Bool, 1.into());
        let goes_on = self.out.on_host(always.clone());
        body.push(Stmt::Set(step.clone(), step.clone() + 1));
        let round = self.steps(|flattener| {
            flattener.out.steps.push(Step::Zero(unfinished));
            let pause = flattener.variable(end.clone().min(step.clone() + STEPS_IN_ORDER), &always);
            flattener.add(Stmt::While(step.below(&pause), body), &always);
            let phase = Phase { steps: STEPS_IN_ORDER.into(), ..flattener.cut() };
            flattener.out.steps.push(Step::Run(phase));
            flattener.add(when(step.below(&end), vec![store(unfinished, 0.into(), always.clone())]), &always);
            flattener.flush();
            let answer = Value::load(unfinished, Type::Bool, 0.into(), always.clone());
            flattener.out.steps.push(Step::Host(Stmt::Set(goes_on.clone(), answer)));
        });
        self.out.steps.push(Step::While(goes_on, round));
    }

    /// Takes longer and longer stretches of the range, until one has a term.
    fn reduce_in_rounds(&mut self, grid: GridLoop) {
        let Range { start: from, end: to } = grid.range.clone();
        let from = self.out.on_host(from);
        let length = self.out.on_host((GROUP * GROUP).into());
        let is_open = grid.partials.iter().fold(from.below(&to), |all, partial| all & !partial.total.clone());
        let round = self.steps(|flattener| {
            let end = flattener.out.on_host(from.clone() + length.clone().min(to - from.clone()));
            flattener.reduction(GridLoop { range: from.clone()..end.clone(), stops: false, ..grid }, &true.into());
            flattener.add(Stmt::Set(from, end), &true.into());
            flattener.add(Stmt::Set(length.clone(), length * STEPS), &true.into());
        });
        self.out.steps.push(Step::While(is_open, round));
    }

    /// Lanes take turns along the range, so that they read neighbours. Gives the lane's own totals.
    fn take_steps(
        &mut self,
        var: VarId,
        Range { start: first, end: to }: Range<Value>,
        lanes: &Value,
        mut body: Block,
        parts: &[Value],
        merge: Merge<'_>,
    ) -> Vec<Value> {
        let always = Value::from(true);
        let step = Value::var(var, Type::Usize);
        let totals = Vec::from_iter(parts.iter().map(|part| self.variable(Value::zero(part.ty), &always)));
        let is_started = self.variable(false.into(), &always);
        let start = totals.iter().zip(parts).map(|(total, part)| Stmt::Set(total.clone(), part.clone())).collect();
        body.push(Stmt::If(is_started.clone(), merge(&totals, parts), start));
        body.extend([Stmt::Set(is_started, always.clone()), Stmt::Set(step.clone(), step.clone() + lanes.clone())]);
        self.add(Stmt::Let(var, first), &always);
        self.add(Stmt::While(step.below(&to), body), &always);
        totals
    }

    /// Closes the innermost space, and reduces its items' totals into the results of their parents.
    fn reduce(&mut self, link: &Link, totals: &[Value], results: &Columns, merge: Merge<'_>) {
        let always = Value::from(true);
        // An invocation with no item sees these as false and zero, so it joins nothing and leaves nothing.
        let ends = self.variable((link.lane.clone() + 1).compare(Op::Eq, &link.lanes), &always);
        let [goes_on, lane] = [!ends.clone(), link.lane.clone()].map(|value| self.variable(value, &always));
        let mut phase = self.cut();
        let space = self.open.pop().expect("it was open");
        let groups = self.out.on_host(pieces(space.count, GROUP));
        let room = groups.clone() + groups.clone() / (GROUP - 1) + ROUNDS;
        let carries =
            Carries { owners: self.out.reserved(Type::Usize, room.clone()), values: self.out.columns(totals, &room) };
        self.out.scan_group(&mut phase, totals, &|distance| distance.compare(Op::Le, &lane), merge);
        let group = phase.group();
        let deliver = results.write(&link.parent, totals);
        carries.leave(&mut phase, group, Segment { parent: link.parent.clone(), ends, goes_on }, totals, deliver);
        self.out.steps.push(Step::Run(phase));

        // Each round's carries follow those of the round before, in the same arrays.
        let start = self.out.on_host(0.into());
        let phase = self.carry(&carries, start.clone(), groups.clone(), results, totals, merge);
        let advance = [(&start, start.clone() + groups.clone()), (&groups, pieces(groups.clone(), GROUP))];
        let advance = advance.map(|(variable, next)| Step::Host(Stmt::Set(variable.clone(), next)));
        let round = [Step::Run(phase)].into_iter().chain(advance).collect();
        self.out.steps.push(Step::While(Value::from(1).below(&groups), round));
    }

    /// One round over the `count` carries from `start`. Those of one parent are neighbours, so the same segmented scan
    /// reduces them. What crosses a group's end again is left after them, for the next round.
    fn carry(
        &mut self,
        carries: &Carries,
        start: Value,
        count: Value,
        results: &Columns,
        like: &[Value],
        merge: Merge<'_>,
    ) -> Phase {
        let [item, at, owner] = [(); 3].map(|()| self.out.var(Type::Usize));
        let [goes_on, ends] = [(); 2].map(|()| self.out.var(Type::Bool));
        let [totals, earlier] = [(); 2].map(|()| Vec::from_iter(like.iter().map(|value| self.out.var(value.ty))));
        let is_owned = Value::from(0).below(&owner);
        let shares = |other: Value, exists: Value| {
            is_owned.clone() & Value::load(carries.owners, Type::Usize, other, exists).compare(Op::Eq, &owner)
        };
        let mut work = vec![
            declare(&at, start.clone() + item.clone()),
            declare(&owner, offset(carries.owners, at.clone())),
            declare(&goes_on, shares(at.clone() + 1, (item.clone() + 1).below(&count))),
            declare(&ends, is_owned.clone() & !goes_on.clone()),
        ];
        work.extend(carries.values.read(&at, &totals));
        let mut phase = Phase::new("reduces what groups have carried", &item, count.clone(), work);
        self.out.scan_group(&mut phase, &totals, &|distance| shares(at.clone() - distance, is_owned.clone()), merge);
        let parent = owner.clone() - 1;
        let deliver =
            [results.read(&parent, &earlier), merge(&earlier, &totals), results.write(&parent, &earlier)].concat();
        let next = start + count + phase.group();
        carries.leave(&mut phase, next, Segment { parent, ends, goes_on }, &totals, deliver);
        phase
    }
}
