//! Loops whose steps all run at once, so that none takes its positions from the one before.

mod candidates;
mod lists;
mod merge_path;
mod steps;

use super::builder::ScopeKind;
use super::cursors::Cursor;
use super::expressions::Expressions;
use super::loops::Loop;
use super::writers::Writers;
use crate::ids::{IndexSet, ReductionId};
use crate::loops::Value;
use crate::plan::{ForEntries, Traversal};
pub use lists::Lists;
use steps::all_at_once;

/// If the loop `reduces`, each step does so into a part of its own.
pub fn write(active: &Loop<'_>, reduces: Option<ReductionId>, body: &dyn Fn()) {
    let Loop { values, writers, .. } = *active;
    match active.plan.traversal {
        Traversal::Count => {
            all_at_once(values, writers, reduces, active.index_name(), active.range.clone(), |coordinate| {
                merge_path::arrive(active, coordinate, vec![None; active.iters.len()], body);
            })
        }
        Traversal::Scan => {
            let iter = &active.iters[0];
            let positions = iter.position.clone()..iter.end.clone();
            all_at_once(values, writers, reduces, &iter.named("at"), positions, |position| {
                active.at_entry(&iter.at(position), body);
            });
        }
        _ => {
            let lists = candidates::of(active, &active.plan.merge.support);
            all_at_once(values, writers, reduces, "step", 0.into()..candidates::count(&lists), |step| {
                merge_path::take_candidate(active, &lists, step, body);
            });
        }
    }
}

pub fn over_entries(
    values: Expressions<'_>,
    writers: &Writers<'_>,
    plan: &ForEntries,
    reduces: Option<ReductionId>,
    body: impl FnOnce(),
) {
    let Expressions { kernel, code, cursors, .. } = values;
    let name = format!("{}_at", kernel.tensor_of(plan.operand).name);
    let positions = 0.into()..Value::entries(kernel.exprs.access(plan.operand).tensor);
    code.inline(ScopeKind::varying(IndexSet::of(&plan.indices)), || {
        all_at_once(values, writers, reduces, &name, positions, |position| {
            cursors.set(plan.operand, plan.indices.len() - 1, Cursor::at(position));
            body();
        });
    });
}
