//! Finds the sparse outputs that can have an operand's index arrays.

use super::Outcome;
use crate::format::Container;
use crate::ids::{AccessId, ExprId};
use crate::kernel::{Assignee, Head, Kernel, Role};

/// If a guard holds exactly where `model` has an entry, or else nowhere, the condition on which it does.
///
/// So it is for `a[[i, j]] * x[j]`. The condition has to be the same for every entry, as in
/// `if scale > 0.0 { a[[i, j]] } else { 0.0 }`.
pub fn follows(kernel: &mut Kernel, guard: ExprId, model: AccessId) -> Option<ExprId> {
    let can_lend = kernel.format_of(model).container != Container::View && kernel.tensor_of(model).is_named();
    let arena = &mut kernel.exprs;
    let elsewhere = arena.without(guard, &|id, _| id == model);
    let there = arena.given(guard, &[model]);
    let condition = arena.settled(there);
    let facts = arena.facts(condition);
    (can_lend && arena.is_zero(elsewhere) && facts.free.is_empty() && !facts.effects && !facts.loops)
        .then_some(condition)
}

/// The operand that is stored as `output` is and that its guard [`follows`], with the condition.
pub fn shared(kernel: &mut Kernel, output: AccessId, guard: ExprId) -> Option<(AccessId, ExprId)> {
    let loops = kernel.indices_by_level(output);
    kernel.exprs.sparse_accesses_under(&[guard]).into_iter().find_map(|model| {
        let is_stored_alike =
            kernel.level_indices(model)? == loops && kernel.format_of(output).is_stored_as(kernel.format_of(model));
        Some((model, follows(kernel, guard, model).filter(|_| is_stored_alike)?))
    })
}

/// Notes that a tensor which the kernel makes is sure to share a pattern. Later statements then find their way through
/// both at once, and merge nothing.
pub(super) fn link(kernel: &mut Kernel, head: &Head, outcome: &mut Outcome) {
    let Assignee::Place(place) = &head.assignee else { return };
    let tensor = &kernel.tensors[place.tensor];
    if tensor.role != Role::Result || !tensor.format.is_sparse() || !outcome.rivals.is_empty() || outcome.top.is_some()
    {
        return;
    }
    let output = kernel.access(place);
    let Some((model, condition)) = shared(kernel, output, outcome.body.guard) else { return };
    // A later statement may give a target another pattern.
    if kernel.exprs.is_true(condition) && !kernel.tensor_of(model).is_target() {
        kernel.tensors[place.tensor].pattern = Some(kernel.exprs.access(model).tensor);
        outcome.body.guard = kernel.exprs.has(model);
    }
}
