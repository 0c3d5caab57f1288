//! Releases each array of a temporary or a local tensor after its last use, so that later steps can have its memory.

use super::{Step, outlives_call};
use crate::kernel::Kernel;
use crate::loops::{Array, Effect, Query, Stmt, Value, ValueKind, each_stmt, each_value};
use std::collections::HashSet;

pub(super) fn release(kernel: &Kernel, steps: &mut Vec<Step>) {
    release_last(steps, &|array| outlives_call(kernel, array.tensor), &mut HashSet::new());
}

/// Walks backwards, so the first use that it meets of an array is the last to run. `later` has those already met.
fn release_last(steps: &mut Vec<Step>, lasts: &dyn Fn(Array) -> bool, later: &mut HashSet<Array>) {
    for mut step in std::mem::take(steps).into_iter().rev() {
        // In a loop, an earlier step may come later.
        if let Step::If(_, then, otherwise) = &mut step {
            release_last(otherwise, lasts, later);
            release_last(then, lasts, later);
        }
        let ended = used(&mut step).into_iter().filter(|&array| later.insert(array) && !lasts(array));
        let ended = Vec::from_iter(ended.map(Step::Release));
        steps.extend(ended.into_iter().filter(|_| !matches!(step, Step::Return(_))));
        steps.push(step);
    }
    steps.reverse();
}

/// The arrays whose items are read or written, each once.
pub(super) fn accessed(block: &mut [Stmt]) -> Vec<Array> {
    let mut arrays = Vec::new();
    each_stmt(block, &mut |stmt| {
        arrays.extend(if let Stmt::Do(Effect::Store { array, .. }) = stmt { Some(*array) } else { None })
    });
    each_value(block, &mut |value| {
        if let ValueKind::Load(array) | ValueKind::Seek { array, .. } = value.kind {
            arrays.push(array);
        }
    });
    let mut seen = HashSet::new();
    arrays.retain(|&array| seen.insert(array));
    arrays
}

fn used(step: &mut Step) -> Vec<Array> {
    let (mut arrays, values, mut block): (_, Vec<Value>, _) = match &*step {
        Step::Host(stmt) => (Vec::new(), Vec::new(), vec![stmt.clone()]),
        Step::Run(phase) => (Vec::new(), vec![phase.count.clone(), phase.is_narrow.clone()], phase.all()),
        Step::If(value, ..) | Step::While(value, _) | Step::Fits(_, value) => {
            (Vec::new(), vec![value.clone()], Vec::new())
        }
        Step::Admit(_, values) | Step::Describe { later: values, .. } | Step::Return(values) => {
            (Vec::new(), values.clone(), Vec::new())
        }
        Step::Repack(_, arrays, fill) => (arrays.clone(), vec![fill.clone()], Vec::new()),
        Step::Kept { array, patterns, numbers, .. } => {
            ([&[*array], &patterns[..]].concat(), numbers.clone(), Vec::new())
        }
        Step::Share { from, to } => (vec![*from, *to], Vec::new(), Vec::new()),
        Step::Reserve(array, count) => (vec![*array], vec![count.clone()], Vec::new()),
        Step::Zero(array) | Step::Scan(array) => (vec![*array], Vec::new(), Vec::new()),
        Step::Locate { offsets, total, firsts } => (vec![*offsets, *firsts], vec![total.clone()], Vec::new()),
        Step::Sort { keys, order } => {
            let (arrays, sizes): (Vec<_>, _) = keys.iter().cloned().unzip();
            ([arrays, vec![*order]].concat(), sizes, Vec::new())
        }
        Step::Check | Step::Release(_) => Default::default(),
    };
    block.extend(values.into_iter().map(|value| Stmt::While(value, Vec::new())));
    arrays.extend(accessed(&mut block));
    each_value(&mut block, &mut |value| {
        if let ValueKind::Ask(Query::Count(array)) = value.kind {
            arrays.push(array);
        }
    });
    if let Step::Run(phase) = step {
        arrays.retain(|array| !phase.is_shared(*array));
    }
    arrays.extend(step.inner().into_iter().flatten().flat_map(used));
    arrays
}
