//! Indices and the body that uses them go in, and an order for their loops comes out, chosen from the outside in.
//!
//! The next loop is the one that costs least asymptotically. An index that shares a sparse operand
//! with an outer loop visits only that operand's few entries there, even if that takes a reordered
//! copy, while any other starts afresh for each outer step. After that come fewer copies, sparse
//! levels early, and unit strides innermost. Ties keep the order written.

use crate::expr::{Fold, Subscript};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet};
use crate::kernel::Kernel;

/// Orders `indices` inside the loops `outer`. Those of `sequence` keep their relative order.
pub fn choose(
    kernel: &Kernel,
    outer: &[IndexId],
    indices: &[IndexId],
    sequence: &[IndexId],
    body: &[ExprId],
) -> Vec<IndexId> {
    let (sparse, dense): (Vec<_>, Vec<_>) =
        kernel.exprs.accesses_under(body).into_iter().partition(|&id| kernel.exprs.access(id).is_sparse());
    let (mut bound, mut left, mut order) = (IndexSet::of(outer), indices.to_vec(), Vec::new());
    while !left.is_empty() {
        let cost = |&index: &IndexId| {
            let users =
                Vec::from_iter(sparse.iter().copied().filter(|&id| kernel.exprs.access(id).indices().has(index)));
            let is_connected = users.iter().any(|&id| kernel.exprs.access(id).indices().meets(bound));
            let copies = users.iter().filter(|&&id| is_early(kernel, id, index, bound)).count();
            let innermost = dense
                .iter()
                .chain(&users)
                .filter(|&&id| kernel.level_subscripts(id)[1..].last().is_some_and(|last| last.indices().has(index)))
                .count();
            // Of an output's index and a filter's, the inner one steps through the entries.
            let is_long = !bound.is_empty()
                && kernel.output_indices.contains(&index)
                && users.iter().any(|&id| opens_window(kernel, id, index, bound));
            (!is_connected, copies, users.is_empty(), is_long, innermost)
        };
        let due = sequence.iter().find(|index| left.contains(index));
        let allowed = left.iter().copied().filter(|index| !sequence.contains(index) || due == Some(index));
        let next = allowed.min_by_key(cost).expect("the first of a sequence is always allowed");
        left.retain(|&index| index != next);
        bound = bound.with(next.into());
        order.push(next);
    }
    order
}

/// Orders a fold's own indices together with those that it is `spread` over.
pub fn for_fold(kernel: &Kernel, outer: &[IndexId], spread: &[IndexId], fold: &Fold, also: &[ExprId]) -> Vec<IndexId> {
    let sequence = if fold.combine.is_ordered() { &fold.indices[..] } else { &[] };
    choose(kernel, outer, &[spread, &fold.indices].concat(), sequence, &[&[fold.guard, fold.term], also].concat())
}

/// Whether `index` shares a subscript of the access with another that is not bound.
fn opens_window(kernel: &Kernel, access: AccessId, index: IndexId, bound: IndexSet) -> bool {
    let mut each = kernel.exprs.access(access).subscripts.iter().map(Subscript::indices);
    each.any(|indices| indices.has(index) && !bound.with(index.into()).covers(indices))
}

/// Whether a loop over `index` would have to iterate a level before its parent is known.
pub fn is_early(kernel: &Kernel, access: AccessId, index: IndexId, bound: IndexSet) -> bool {
    let mut above = kernel
        .level_subscripts(access)
        .into_iter()
        .map(|subscript| subscript.indices())
        .take_while(|own| !own.has(index));
    !kernel.is_diagonal(access) && kernel.iterates(access, index) && above.any(|parent| !bound.covers(parent))
}

/// Whether these loops start on one subscript while another is half bound. No order of levels suits that.
pub fn is_torn(kernel: &Kernel, access: AccessId, loops: &[IndexId]) -> bool {
    let own = kernel.exprs.access(access);
    own.is_sparse()
        && (0..loops.len()).any(|depth| {
            let (index, bound) = (loops[depth], IndexSet::of(&loops[..depth]));
            let is_open = |other: IndexSet| other.meets(bound) && !bound.covers(other) && !other.has(index);
            own.indices().has(index) && own.subscripts.iter().map(Subscript::indices).any(is_open)
        })
}

/// The order of dimensions in which these loops can read the access, unless its own does as well.
pub fn reordering(kernel: &Kernel, access: AccessId, loops: &[IndexId]) -> Option<Vec<usize>> {
    let stored = Vec::from_iter(kernel.format_of(access).levels.iter().map(|level| level.dimension));
    let mut dimensions = stored.clone();
    dimensions.sort_by_key(|&dimension| {
        let has = |&index: &IndexId| kernel.exprs.access(access).subscripts[dimension].indices().has(index);
        (loops.iter().rposition(has), loops.iter().position(has))
    });
    let conflicts = (0..loops.len()).any(|depth| is_early(kernel, access, loops[depth], IndexSet::of(&loops[..depth])));
    (conflicts && dimensions != stored).then_some(dimensions)
}
