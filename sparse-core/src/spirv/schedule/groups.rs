//! Prefix scans within one workgroup, added to a phase as stages with barriers between them. They go through shared
//! memory, and so assume nothing about subgroups.

use super::{Builder, GROUP, Phase, declare, id, store, when};
use crate::expr::{Op, Type};
use crate::loops::{Block, Stmt, Value};

/// One step of a reduction: merges the second list of variables into the first.
pub(super) type Merge<'a> = &'a dyn Fn(&[Value], &[Value]) -> Block;

pub(super) fn add(totals: &[Value], parts: &[Value]) -> Block {
    totals.iter().zip(parts).map(|(total, part)| Stmt::Set(total.clone(), total.clone() + part.clone())).collect()
}

impl Phase {
    pub(super) fn new(item: &Value, count: Value, work: Block) -> Self {
        Self { item: id(item), count, work, stages: Vec::new(), shared: Vec::new(), is_count_pass: false }
    }

    fn number(&self) -> Value {
        Value::var(self.item, Type::Usize)
    }

    pub(super) fn group(&self) -> Value {
        self.number() / GROUP
    }

    fn place(&self) -> Value {
        self.number() % GROUP
    }

    pub(super) fn is_last_of_group(&self) -> Value {
        self.place().compare(Op::Eq, &(GROUP - 1).into())
    }

    /// Adds to the last stage.
    pub(super) fn then(&mut self, stmt: Stmt) {
        if self.stages.is_empty() {
            self.stages.push(Vec::new());
        }
        self.stages.last_mut().expect("there is one now").push(stmt);
    }
}

impl Builder {
    /// Reduces into each invocation's `totals` those of the ones before it, by Hillis and Steele's doubling.
    /// `joins` says whether the invocation at some distance belongs with this one.
    pub(super) fn scan_group(
        &mut self,
        phase: &mut Phase,
        totals: &[Value],
        joins: &dyn Fn(usize) -> Value,
        merge: Merge<'_>,
    ) {
        let shared = Vec::from_iter(totals.iter().map(|total| self.array(total.ty)));
        let parts = Vec::from_iter(totals.iter().map(|total| self.var(total.ty)));
        for round in 0..GROUP.ilog2() as usize {
            // The rounds take turns with the halves of an array, which saves a second barrier.
            let distance = 1 << round;
            let slot = phase.place() + round % 2 * GROUP;
            shared.iter().zip(totals).for_each(|(&array, total)| phase.then(store(array, slot.clone(), total.clone())));
            let read =
                |(&array, part)| declare(part, Value::load(array, part.ty, slot.clone() - distance, true.into()));
            let step = shared.iter().zip(&parts).map(read).chain(merge(totals, &parts)).collect();
            let exists = Value::from(distance).compare(Op::Le, &phase.place());
            phase.stages.push(vec![when(exists, vec![when(joins(distance), step)])]);
        }
        phase.shared.extend(shared);
    }

    /// Variables that hold the sums of `terms` up to and including each invocation's.
    pub(super) fn sum_group(&mut self, phase: &mut Phase, terms: &[Value]) -> Vec<Value> {
        let sums = Vec::from_iter(terms.iter().map(|term| self.var(term.ty)));
        phase.work.extend(sums.iter().zip(terms).map(|(sum, term)| declare(sum, term.clone())));
        self.scan_group(phase, &sums, &|_| true.into(), &add);
        sums
    }
}
