//! What the invocations of a workgroup do together. Subgroups may be of any size, which the driver knows when it compiles.

use super::{Builder, GROUP, Meeting, Phase, Shared, Stage, declare, id, load, store, when};
use crate::expr::{Op, Type};
use crate::loops::{Array, Block, Stmt, Value};

/// One step of a reduction: merges the second list of variables into the first.
pub(super) type Merge<'a> = &'a dyn Fn(&[Value], &[Value]) -> Block;

pub(super) fn add(totals: &[Value], parts: &[Value]) -> Block {
    totals.iter().zip(parts).map(|(total, part)| Stmt::Set(total.clone(), total.clone() + part.clone())).collect()
}

/// An array for each variable of a reduction.
#[derive(Clone)]
pub(super) struct Columns(pub Vec<Array>);

impl Columns {
    pub fn write(&self, at: &Value, values: &[Value]) -> Block {
        self.0.iter().zip(values).map(|(&array, value)| store(array, at.clone(), value.clone())).collect()
    }

    pub fn read(&self, at: &Value, into: &[Value]) -> Block {
        self.0.iter().zip(into).map(|(&array, it)| declare(it, load(array, it.ty, at.clone()))).collect()
    }
}

impl Phase {
    pub(super) fn number(&self) -> Value {
        Value::var(self.item, Type::Usize)
    }

    pub(super) fn group(&self) -> Value {
        self.number() / GROUP
    }

    /// The number of an invocation in its group.
    pub(super) fn place(&self) -> Value {
        self.number() % GROUP
    }

    pub(super) fn is_last_of_group(&self) -> Value {
        self.place().compare(Op::Eq, &(GROUP - 1).into())
    }

    /// The last stage.
    pub(super) fn block(&mut self) -> &mut Block {
        if self.stages.is_empty() {
            self.meet(Meeting::None);
        }
        &mut self.stages.last_mut().expect("there is one now").block
    }

    pub(super) fn then(&mut self, stmt: Stmt) {
        self.block().push(stmt);
    }

    /// Starts a stage.
    pub(super) fn meet(&mut self, meeting: Meeting) {
        self.stages.push(Stage { meeting, block: Block::new() });
    }
}

impl Builder {
    /// Variables of the same types.
    pub(super) fn like(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|value| self.var(value.ty)).collect()
    }

    pub(super) fn columns(&mut self, like: &[Value], count: &Value) -> Columns {
        Columns(like.iter().map(|value| self.reserved(value.ty, count.clone())).collect())
    }

    /// Arrays that each group has to itself.
    pub(super) fn shared(&mut self, phase: &mut Phase, like: &[Value], length: usize) -> Columns {
        let arrays = Vec::from_iter(like.iter().map(|value| self.array(value.ty)));
        phase.shared.extend(arrays.iter().map(|&array| Shared { array, length }));
        Columns(arrays)
    }

    /// Reduces into each invocation's `totals` those of the ones before it: by Hillis and Steele's doubling in a subgroup,
    /// and then from the ends of the earlier subgroups. `joins` says whether the invocation at some distance belongs with
    /// this one. It has one barrier, after which all that the group wrote before can be read.
    pub(super) fn scan_group(
        &mut self,
        phase: &mut Phase,
        totals: &[Value],
        joins: &dyn Fn(Value) -> Value,
        merge: Merge<'_>,
    ) {
        let size = Value::var(*phase.subgroup.get_or_insert_with(|| id(&self.var(Type::Usize))), Type::Usize);
        let place = phase.place();
        let lane = place.clone() & (size.clone() - 1);
        let parts = self.like(totals);
        for distance in (0..GROUP.ilog2()).map(|round| 1 << round) {
            phase.meet(Meeting::Shuffle { distance, from: totals.to_vec(), into: parts.clone() });
            let exists = Value::from(distance).compare(Op::Le, &lane);
            phase.then(when(exists, vec![when(joins(distance.into()), merge(totals, &parts))]));
        }
        let ends = self.shared(phase, totals, GROUP);
        phase.then(when((lane.clone() + 1).compare(Op::Eq, &size), ends.write(&place, totals)));
        phase.meet(Meeting::Barrier);
        let earlier = self.strided(lane + 1..place.clone() + 1, size, |_, distance| {
            let take = [ends.read(&(place.clone() - distance.clone()), &parts), merge(totals, &parts)].concat();
            vec![when(joins(distance.clone()), take)]
        });
        phase.block().extend(earlier);
    }

    /// Gives every invocation the reduction of the whole group's `totals`.
    pub(super) fn reduce_group(&mut self, phase: &mut Phase, totals: &[Value], merge: Merge<'_>) {
        self.scan_group(phase, totals, &|_| true.into(), merge);
        let whole = self.shared(phase, totals, 1);
        phase.then(when(phase.is_last_of_group(), whole.write(&0.into(), totals)));
        phase.meet(Meeting::Barrier);
        phase.block().extend(whole.read(&0.into(), totals));
    }

    /// Variables that hold the sums of `terms` up to and including each invocation's.
    pub(super) fn sum_group(&mut self, phase: &mut Phase, terms: &[Value]) -> Vec<Value> {
        let sums = self.like(terms);
        phase.work.extend(sums.iter().zip(terms).map(|(sum, term)| declare(sum, term.clone())));
        self.scan_group(phase, &sums, &|_| true.into(), &add);
        sums
    }
}
