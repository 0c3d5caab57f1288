//! Chooses how the output is allocated, and how loops append to a sparse one.

use super::storage::unsorted_levels;
use crate::budget::Bounded;
use crate::expr::{Node, Op};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet};
use crate::kernel::{Kernel, Role};
use crate::plan::nests::{Nest, OutputNests, Sink};
use crate::plan::{Destination, EntryBound, LevelIterator, Merge, Output, OutputSegment, OutputStorage, Source};
use crate::strategy::Strategy;

pub fn output(kernel: &Kernel, written: &OutputNests, fill: Option<ExprId>, strategy: Strategy) -> Bounded<Output> {
    let access = written.access;
    let nest = &written.nests[0];
    let storage = match nest.sink {
        Sink::Append(_) if strategy.steps_in_turn => {
            OutputStorage::Appended { most_entries: most_entries(kernel, nest.body.guard, nest.loops.len())? }
        }
        Sink::Transpose { .. } => OutputStorage::Appended { most_entries: None },
        Sink::Append(_) => OutputStorage::Listed { unsorted: unsorted_levels(kernel, access, &nest.loops) },
        _ if kernel.tensor_of(access).role != Role::Result => {
            OutputStorage::InPlace { first: single_reads(kernel, access, nest) }
        }
        Sink::Pattern { model, condition, .. } => OutputStorage::Like { model, condition },
        _ => OutputStorage::Dense,
    };
    Ok(Output { access, storage, fill, is_patch: written.is_patch })
}

/// The reads of one place of a target, which its loops may then overwrite, as in `|j| a[[i, j]] /= a[[i, i]]`.
fn single_reads(kernel: &Kernel, target: AccessId, nest: &Nest) -> Vec<ExprId> {
    let arena = &kernel.exprs;
    let is_single = |&e: &ExprId| {
        matches!(*arena.node(e), Node::Read(id) if arena.access(id).tensor == arena.access(target).tensor)
            && arena.free(e).is_empty()
    };
    let nodes = if nest.loops.is_empty() { Vec::new() } else { arena.all_nodes(&nest.body.roots()) };
    nodes.into_iter().filter(is_single).collect()
}

/// The operands that an output's allocation reads.
pub fn operands(storage: &OutputStorage) -> Vec<AccessId> {
    fn counted(bound: &EntryBound) -> Vec<AccessId> {
        match bound {
            EntryBound::EntriesOf(access) => vec![*access],
            EntryBound::Extent(_) => Vec::new(),
            EntryBound::Least(first, second) | EntryBound::Total(first, second) => {
                [counted(first), counted(second)].concat()
            }
        }
    }
    match storage {
        OutputStorage::Like { model, .. } => vec![*model],
        OutputStorage::Appended { most_entries: Some(bound) } => counted(bound),
        _ => Vec::new(),
    }
}

/// An intersection has no more entries than its smallest part, and a union no more than all its parts. An operand
/// counts only if it has every index of the output: `a[[i, j]]` does, and `x[j]` does not.
fn most_entries(kernel: &Kernel, guard: ExprId, rank: usize) -> Bounded<Option<EntryBound>> {
    let arena = &kernel.exprs;
    arena.budget.spend(8);
    arena.budget.check()?;
    Ok(match *arena.node(guard) {
        Node::Has(id) => match arena.access(id) {
            access if access.subscripts.len() != rank || !access.is_sparse() => None,
            access if access.condition.is_some() => (rank == 2).then(|| EntryBound::Extent(access.whole()[0])),
            // A local tensor may never be whole.
            _ if kernel.tensor_of(id).is_open => None,
            _ => kernel.level_indices(id).map(|_| EntryBound::EntriesOf(id)),
        },
        Node::Apply(op @ (Op::And | Op::Or), ref parts) => {
            match (most_entries(kernel, parts[0], rank)?, most_entries(kernel, parts[1], rank)?) {
                (Some(first), Some(second)) if op == Op::And => Some(EntryBound::Least(first.into(), second.into())),
                (Some(first), Some(second)) => Some(EntryBound::Total(first.into(), second.into())),
                (first, second) => first.or(second).filter(|_| op == Op::And),
            }
        }
        _ => None,
    })
}

/// The segment that a loop appends to, if its nest builds a sparse output.
pub fn segment(
    kernel: &Kernel,
    merge: &Merge,
    index: IndexId,
    outside: IndexSet,
    destination: Destination,
) -> Option<OutputSegment> {
    let Destination::Append(access) = destination else { return None };
    let levels = kernel.exprs.access(access).indices();
    let whole = kernel.indices[index].part.filter(|_| !levels.has(index)).map_or(index, |part| part.whole);
    let level = kernel.first_level(access, whole)?;
    let opens = kernel.with_parts(&[whole], outside.without(levels)).len() == 1;
    let steps = index == whole;
    // Iterators bound the steps of a loop. Its whole range is a fair bound only if some operand is that large.
    let needs_iterator = !merge.support.holds(|source| matches!(source, Source::Condition(_)));
    let is_thin = merge.bounds.as_ref().is_some_and(|bounds| bounds.is_thin);
    let is_bounded = !merge.iterators.iter().any(LevelIterator::slides)
        && (needs_iterator || is_thin || kernel.has_dense_range(index));
    let is_reserved =
        steps && is_bounded && kernel.iterates(access, index) && level + 1 == kernel.format_of(access).rank();
    Some(OutputSegment { tensor: kernel.exprs.access(access).tensor, level, opens, steps, is_reserved })
}
