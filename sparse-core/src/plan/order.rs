//! Orders loops, one at a time from the outside in.
//!
//! The next loop is the one that costs least asymptotically. An index that shares a sparse operand
//! with an outer loop visits only that operand's few entries there, even if that takes a reordered
//! copy, while any other starts afresh for each outer step. After that come fewer copies, sparse
//! levels early, and unit strides innermost. Ties keep the order written.

use crate::expr::Fold;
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
            let innermost =
                dense.iter().chain(&users).filter(|&&id| kernel.level_indices(id)[1..].last() == Some(&index)).count();
            (!is_connected, copies, users.is_empty(), innermost)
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
    let sequence = if fold.combine.ordered { &fold.indices[..] } else { &[] };
    choose(kernel, outer, &[spread, &fold.indices].concat(), sequence, &[&[fold.guard, fold.term], also].concat())
}

/// Whether a loop over `index` would have to iterate a level before its parent is known.
pub fn is_early(kernel: &Kernel, access: AccessId, index: IndexId, bound: IndexSet) -> bool {
    let mut above = kernel.level_indices(access).into_iter().take_while(|&own| own != index);
    !kernel.is_diagonal(access) && kernel.iterates(access, index) && above.any(|parent| !bound.has(parent))
}

/// Whether these loops cannot read the access as it is stored.
pub fn conflicts(kernel: &Kernel, access: AccessId, loops: &[IndexId]) -> bool {
    (0..loops.len()).any(|depth| is_early(kernel, access, loops[depth], IndexSet::of(&loops[..depth])))
}
