//! Chooses the order of loops, from the outside in.
//!
//! A sparse level can be entered only from its parent, so `a[[i, j]]` in CSR wants `i` outside `j`. Any order is still
//! possible, with a reordered copy. The next loop is the one with the least cost, and ties keep the order written.

use crate::expr::{Op, Reduction, Subscript};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet};
use crate::kernel::Kernel;

/// Compared field by field, so each outweighs all that follow.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    link: Link,
    /// The operands that would have to be copied, as `b` would for `j` before `k` in `a[[i, k]] * b[[k, j]]`.
    copies: usize,
    /// The operands that a nested reduction would have to scatter, as `a` for `l` in `sum(|k| x[k] * a[[k, l]])`. That
    /// reads them as they are stored, and so beats a copy.
    scatters: usize,
    /// No sparse operand has it. Sparse levels go early, so that dense loops run only beneath entries.
    is_dense: bool,
    /// It would slide a window along the output's long range. In `image[[i + p, j + q]]`, `q` goes outside `j`, so
    /// that the inner loop steps through the entries of a row.
    slides_along_output: bool,
    /// The operands whose last level it is. Those have unit strides, which belong innermost.
    last_levels: usize,
}

/// How the outer loops narrow the coordinates that a loop visits.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    /// It shares a sparse operand with one of them. Inside `i`, the `k` of `a[[i, k]] * b[[k, j]]` visits one row of `a`.
    Operand,
    /// It shares a nested reduction with one. Inside `i`, the `l` of `sum(|k| r[[i, k]] * a[[k, l]]) * p[[l, j]]` visits
    /// one row of that sum, which a workspace holds.
    Reduction,
    /// It starts afresh for each outer step, as `j` would in both of those.
    None,
}

/// Orders `indices` inside the loops `outer`. Those of `sequence` keep their relative order.
pub fn choose(
    kernel: &Kernel,
    outer: &[IndexId],
    indices: &[IndexId],
    sequence: &[IndexId],
    body: &[ExprId],
) -> Vec<IndexId> {
    for_accesses(kernel, outer, indices, sequence, &kernel.exprs.accesses_under(body))
}

/// The same, for a body that has these accesses.
pub fn for_accesses(
    kernel: &Kernel,
    outer: &[IndexId],
    indices: &[IndexId],
    sequence: &[IndexId],
    accesses: &[AccessId],
) -> Vec<IndexId> {
    let mut bound = IndexSet::of(outer);
    let used = accesses.iter().fold(IndexSet::EMPTY, |all, &id| all.with(kernel.exprs.access(id).indices()));
    let nested = used.without(bound).without(IndexSet::of(indices));
    let mut left = indices.to_vec();
    let mut order = Vec::new();
    while !left.is_empty() {
        let due = sequence.iter().find(|index| left.contains(index));
        let allowed = left.iter().copied().filter(|index| !sequence.contains(index) || due == Some(index));
        // An index that has been split follows from its parts.
        let is_whole =
            |index: IndexId| left.iter().any(|&other| kernel.indices[other].part.is_some_and(|it| it.whole == index));
        let next =
            allowed.filter(|&index| !is_whole(index)).min_by_key(|&index| cost(kernel, accesses, index, bound, nested));
        let next = next.expect("the first of a sequence is always allowed");
        left.retain(|&index| index != next);
        bound = bound.with(next.into());
        order.push(next);
    }
    order
}

/// `nested` has the indices of the reductions inside the body.
fn cost(kernel: &Kernel, accesses: &[AccessId], index: IndexId, bound: IndexSet, nested: IndexSet) -> Cost {
    let indices = |access: AccessId| kernel.exprs.access(access).indices();
    let is_sparse = |access: AccessId| kernel.exprs.access(access).is_sparse();
    let users = Vec::from_iter(accesses.iter().copied().filter(|&id| is_sparse(id) && indices(id).has(index)));
    let is_last = |&&access: &&AccessId| {
        kernel.level_subscripts(access)[1..].last().is_some_and(|last| last.indices().has(index))
    };
    let against_order = |bound| users.iter().filter(|&&access| needs_copy(kernel, access, index, bound)).count();
    let copies = against_order(bound.with(nested));
    let sparse = Vec::from_iter(accesses.iter().copied().filter(|&id| is_sparse(id)).map(indices));
    Cost {
        link: link(&sparse, index, bound, nested),
        copies,
        scatters: against_order(bound) - copies,
        is_dense: users.is_empty(),
        slides_along_output: !bound.is_empty()
            && kernel.indices[index].writes.is_some()
            && users.iter().any(|&access| slides(kernel, access, index, bound)),
        last_levels: accesses.iter().filter(is_last).count(),
    }
}

/// `operands` has the indices of each sparse operand.
fn link(operands: &[IndexSet], index: IndexId, bound: IndexSet, nested: IndexSet) -> Link {
    if linked(operands, index, IndexSet::EMPTY).meets(bound) {
        Link::Operand
    } else if linked(operands, index, nested).meets(bound) {
        Link::Reduction
    } else {
        Link::None
    }
}

/// The indices that share one of the `operands` with `index`, or a chain of them that is joined by indices of `through`.
pub fn linked(operands: &[IndexSet], index: IndexId, through: IndexSet) -> IndexSet {
    let neighbours =
        |of: IndexSet| operands.iter().copied().filter(|operand| operand.meets(of)).fold(of, IndexSet::with);
    let mut reached = IndexSet::from(index);
    while !reached.covers(neighbours(reached).within(through)) {
        reached = reached.with(neighbours(reached).within(through));
    }
    neighbours(reached)
}

/// Orders a reduction's own indices together with those of the `slots` that it is scattered into.
pub fn for_reduction(
    kernel: &Kernel,
    outer: &[IndexId],
    slots: &[IndexId],
    reduction: &Reduction,
    also: &[ExprId],
) -> Vec<IndexId> {
    let sequence = if reduction.monoid.is_ordered() { &reduction.indices[..] } else { &[] };
    let body = [&reduction.body().roots(), also].concat();
    let late = if sequence.is_empty() { beneath_a_mask(kernel, reduction.guard) } else { IndexSet::EMPTY };
    let (last, first): (Vec<_>, Vec<_>) = slots.iter().chain(&reduction.indices).partition(|&&index| late.has(index));
    let first = choose(kernel, outer, &first, sequence, &body);
    let last = choose(kernel, &[outer, &first].concat(), &last, &[], &body);
    [first, last].concat()
}

/// The indices of a union that have to wait for a mask. In `has m[i, j] && (has a[i, k] || has a[j, k])`, a loop over `k`
/// that came first would leave one over `j` no entries to follow, since an entry of `a[i, k]` serves for every `j`.
fn beneath_a_mask(kernel: &Kernel, guard: ExprId) -> IndexSet {
    let arena = &kernel.exprs;
    let required = arena.required_accesses(guard).into_iter().map(|access| arena.access(access));
    let masked = required.filter(|access| access.is_sparse()).fold(IndexSet::EMPTY, |all, it| all.with(it.indices()));
    let late = |union: ExprId| {
        let all = arena.free(union);
        let common = arena.parts(Op::Or, union).into_iter().fold(all, |common, part| common.within(arena.free(part)));
        let is_late = common != all && masked.covers(all.without(common));
        if is_late { common.without(masked) } else { IndexSet::EMPTY }
    };
    arena.parts(Op::And, guard).into_iter().map(late).fold(IndexSet::EMPTY, IndexSet::with)
}

/// Whether `index` shares a subscript with another that is not bound, as `i` does in `x[i + p]` outside `p`.
fn slides(kernel: &Kernel, access: AccessId, index: IndexId, bound: IndexSet) -> bool {
    let mut each = kernel.exprs.access(access).subscripts.iter().map(Subscript::indices);
    each.any(|indices| indices.has(index) && !bound.with(index.into()).covers(indices))
}

/// Whether a loop over `index` would have to iterate a level before its parent is known, as one over `j` would for
/// `a[[i, j]]` in CSR while `i` is not bound.
fn precedes_parent(kernel: &Kernel, access: AccessId, index: IndexId, bound: IndexSet) -> bool {
    let subscripts = kernel.level_subscripts(access);
    let mut above = subscripts.iter().map(Subscript::indices).take_while(|indices| !indices.has(index));
    kernel.iterates(access, index) && above.any(|parent| !bound.covers(parent))
}

/// Whether a loop over `index` could read the access only through a reordered copy.
pub fn needs_copy(kernel: &Kernel, access: AccessId, index: IndexId, bound: IndexSet) -> bool {
    let Some(condition) = kernel.exprs.access(access).condition else {
        return precedes_parent(kernel, access, index, bound);
    };
    // A condition serves in any order that ends with an index along which it is thin. For `label[i] == c`, that is `c`.
    let later = kernel.exprs.access(access).indices().without(bound.with(index.into()));
    condition.thin_along.has(index) && !later.is_empty() && !later.meets(condition.thin_along)
}

/// Whether these loops bind part of one subscript, and then start on another. Loops over `i, j` do that to
/// `image[[i + p, j + q]]`. No order of levels suits them, since the row is not known when the column is wanted.
pub fn interleaves_subscripts(kernel: &Kernel, access: AccessId, loops: &[IndexId]) -> bool {
    let access = kernel.exprs.access(access);
    let starts_another = |depth: usize| {
        let index = loops[depth];
        let bound = IndexSet::of(&loops[..depth]);
        let is_half_bound = |other: IndexSet| other.meets(bound) && !bound.covers(other) && !other.has(index);
        access.indices().has(index) && access.subscripts.iter().map(Subscript::indices).any(is_half_bound)
    };
    access.is_sparse() && (0..loops.len()).any(starts_another)
}

/// The order of dimensions in which these loops can read the access, unless its own does as well.
pub fn reordering(kernel: &Kernel, access: AccessId, loops: &[IndexId]) -> Option<Vec<usize>> {
    let conflicts = |depth: usize| precedes_parent(kernel, access, loops[depth], IndexSet::of(&loops[..depth]));
    (0..loops.len()).any(conflicts).then(|| in_order_of(kernel, access, loops)).flatten()
}

/// The same inside a `for`. Each step would search every column for `a[[i, j]]` in CSC, where `i` is the loop's variable.
pub fn reordering_for_steps(kernel: &Kernel, access: AccessId, loops: &[IndexId]) -> Option<Vec<usize>> {
    let levels = kernel.format_of(access).levels.iter().zip(kernel.level_subscripts(access));
    let mut beneath_an_index = levels.skip_while(|(_, subscript)| subscript.is_shift());
    let searches = beneath_an_index.any(|(level, subscript)| level.is_iterated() && subscript.is_shift());
    if searches { in_order_of(kernel, access, loops) } else { reordering(kernel, access, loops) }
}

/// `None` if that is the order that it is stored in.
fn in_order_of(kernel: &Kernel, access: AccessId, loops: &[IndexId]) -> Option<Vec<usize>> {
    let stored = Vec::from_iter(kernel.format_of(access).levels.iter().map(|level| level.dimension));
    let mut dimensions = stored.clone();
    dimensions.sort_by_key(|&dimension| {
        let has = |&index: &IndexId| kernel.exprs.access(access).subscripts[dimension].indices().has(index);
        (loops.iter().rposition(has), loops.iter().position(has))
    });
    (dimensions != stored).then_some(dimensions)
}
