//! Finds the intersections that can probe, where they would otherwise merge one segment again and again.
//!
//! In `sum(|i, j, k| a[[i, j]] * a[[i, k]] * a[[j, k]])`, the loop over `k` meets row `i` once for every `j`. That row
//! can be *marked*: copied into arrays as long as the range of `k`. Each entry of row `j` then *probes* those, and no
//! step waits for the one before, as those of a merge do. Whether that pays is left to the sizes at run time.

use super::{Destination, Forall, Iteration, LevelIterator, Probe, Step, Traversal};
use crate::expr::{Node, Type};
use crate::format::LevelKind;
use crate::ids::{IndexId, IndexSet};
use crate::kernel::{Kernel, Role};

/// The loops around a step.
#[derive(Clone, Copy, Default)]
struct Around {
    innermost: Option<IndexId>,
    /// The index of the outermost, if that counts through its whole range.
    counted: Option<IndexId>,
}

/// It changes only loops of [`Traversal::Points`], and so nothing on a grid.
pub fn choose(kernel: &mut Kernel, root: &mut Step) {
    // A kernel with a target is expected to allocate nothing that it can do without.
    if !kernel.parameters().any(|(_, tensor)| matches!(tensor.role, Role::Target(_))) {
        choose_in(kernel, root, Around::default());
    }
}

fn choose_in(kernel: &mut Kernel, step: &mut Step, around: Around) {
    let Step::Forall(forall) = step else {
        return step.parts_mut().into_iter().for_each(|part| choose_in(kernel, part, around));
    };
    if let Some(probe) = probe(kernel, forall, around)
        && let Traversal::Points { cases, simd } = &mut forall.traversal
    {
        forall.traversal = Traversal::Probe { probe, cases: std::mem::take(cases), simd: simd.take() };
    }
    let counted = match around.innermost {
        None => matches!(forall.traversal, Traversal::Count).then_some(forall.index),
        Some(_) => around.counted,
    };
    choose_in(kernel, &mut forall.body, Around { innermost: Some(forall.index), counted });
}

/// `None` unless the loop merges two segments to intersect them, and the loop around it changes just one of those.
fn probe(kernel: &mut Kernel, forall: &Forall, around: Around) -> Option<Probe> {
    let merge = &forall.merge;
    let enclosing = around.innermost?;
    let assign = forall.body.assignment()?;
    let is_intersection = merge.iterators.len() == 2 && merge.requires(0) && merge.requires(1);
    let are_plain =
        merge.iterators.iter().all(|iterator| iterator.is_whole && matches!(iterator.iteration, Iteration::Level));
    // The marks do not say where an entry lies.
    let needs_positions = matches!(assign.destination, Destination::Store { .. });
    if !matches!(forall.traversal, Traversal::Points { .. }) || !is_intersection || !are_plain || needs_positions {
        return None;
    }
    let stays = |number: usize| !chosen_by(kernel, &merge.iterators[number]).has(enclosing);
    let marked = (0..2).find(|&number| stays(number) && !stays(1 - number))?;
    let iterator = &merge.iterators[marked];
    if !can_be_marked(kernel, iterator) {
        return None;
    }

    let arena = &kernel.exprs;
    let is_value = |&e: &_| *arena.node(e) == Node::Read(iterator.access);
    let is_read = arena.nodes_under(&assign.body.roots(), &|_| true).iter().any(is_value);
    let element = arena.access(iterator.access).ty;
    let chosen_by = chosen_by(kernel, iterator);
    let mut array = |name: &str, ty: Type| {
        kernel.add_temporary(format!("{name}{}", kernel.tensors.count()), LevelKind::Dense, 1, ty)
    };
    let marks = array("marks", Type::U8);
    let values = (is_read && element != Type::Bool).then(|| array("marked_values", element));
    Some(Probe { marked, chosen_by, marks, values, counted: around.counted })
}

/// The indices that say which segment an iterator steps through.
fn chosen_by(kernel: &Kernel, iterator: &LevelIterator) -> IndexSet {
    let above = &kernel.level_subscripts(iterator.access)[..iterator.level];
    let context = kernel.exprs.access(iterator.access).context;
    above.iter().fold(context, |indices, subscript| indices.with(subscript.indices()))
}

/// Whether each position of the iterator has one value, and holds the same entry for as long as the kernel runs. Marks
/// are known by their positions, and are cleared by reading those again.
fn can_be_marked(kernel: &Kernel, iterator: &LevelIterator) -> bool {
    let tensor = kernel.tensor_of(iterator.access);
    let lasts = match tensor.role {
        Role::Operand(_) | Role::Result => true,
        Role::Temporary => kernel.exprs.access(iterator.access).context.is_empty(),
        Role::Target(_) | Role::Condition => false,
    };
    // The marks of one segment are cleared when the next has been opened.
    let is_listed = tensor.format.levels[iterator.level].properties().lists_coordinates;
    lasts && is_listed && iterator.level + 1 == tensor.format.rank() && tensor.format.blocks.is_empty()
}
