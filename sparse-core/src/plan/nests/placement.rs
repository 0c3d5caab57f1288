//! The rules that say where a reduction is computed.
//!
//! An *inner reduction* runs inside the loops of the indices that it depends on, and gives one value at a time. A
//! *scattered* one has its own loops outside some of those, and sends each term to its slot of a workspace, which the
//! outer loops then read like an operand.

use super::density::needs_an_entry;
use crate::expr::{Access, Arena, Guarded, Node, Op, Presence, Reduction, Type};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, ReductionId};
use crate::kernel::Kernel;
use crate::plan::order;
use crate::tuning::MOST_FILTER_NODES;

pub enum Placement {
    /// With the reason, if there is an obstacle and it is inner all the same.
    Inner(Option<Excuse>),
    Scattered(Obstacle),
}

/// Why a reduction should not be an inner one.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    /// A loop that it does not depend on would repeat it. In `|i, j| a[[i, j]] / sum(|k| b[[j, k]])`, each row of `a`
    /// would sum the rows of `b` again.
    Repeated,
    /// Its outer indices come from different sparse operands. In `|i, j| sum(|k| a[[i, k]] * b[[k, j]])`, nothing
    /// says which pairs of `i` and `j` have a term, so all would be tried. Scattering gives Gustavson's order.
    Join,
    /// An operand stores an outer index beneath one of the reduction's, as `a` in CSR does in
    /// `|j| sum(|i| a[[i, j]])`. Scattering reads it as it is stored, with no copy.
    AgainstOrder,
}

/// Why an obstacle is put up with.
#[derive(Clone, Copy)]
pub enum Excuse {
    /// Only the entries of a mask want it. `m[[i, j]] * sum(|k| a[[i, k]] * b[[k, j]])` takes one dot product for each
    /// entry of `m`, where scattering would compute the whole product.
    Masked,
    /// It stands in a branch, and may fail or call. In `if x[j] > 0 { sum(|k| b[[k, j]] / x[j]) } else { 0 }`,
    /// scattering would divide by the zeros that the branch avoids.
    Lazy,
    /// It has a term for every value of some outer index, which no operand is as long as. A workspace would then hold
    /// all of that range, where the outer loops may visit little of it.
    Wide,
}

/// `loops` end with an index that the reduction depends on. `around` has the bodies of the nests that contain it.
pub fn place(kernel: &mut Kernel, id: ReductionId, loops: &[IndexId], around: &[Guarded]) -> Placement {
    let Some(obstacle) = obstacle(kernel, id, loops) else { return Placement::Inner(None) };
    let reduction = kernel.exprs.reduction(id);
    let is_lazy = reduction.conditional && reduction.body().roots().iter().any(|&e| kernel.exprs.facts(e).effects);
    let outer = kernel.exprs.outer_indices(id);
    if kernel.exprs.joins(id, outer, |_| true) && is_masked(&mut kernel.exprs, id, around) {
        Placement::Inner(Some(Excuse::Masked))
    } else if is_lazy {
        Placement::Inner(Some(Excuse::Lazy))
    } else if !is_narrow(kernel, id, outer) {
        Placement::Inner(Some(Excuse::Wide))
    } else if obstacle == Obstacle::AgainstOrder && keeps_order(kernel, id, loops) {
        Placement::Inner(None)
    } else {
        Placement::Scattered(obstacle)
    }
}

pub fn obstacle(kernel: &Kernel, id: ReductionId, loops: &[IndexId]) -> Option<Obstacle> {
    let bound = IndexSet::of(loops);
    let needs_copy = |access: AccessId| loops.iter().any(|&index| order::needs_copy(kernel, access, index, bound));
    if !kernel.exprs.outer_indices(id).covers(bound) {
        Some(Obstacle::Repeated)
    } else if kernel.exprs.joins(id, bound, Access::is_sparse) {
        Some(Obstacle::Join)
    } else {
        operands(&kernel.exprs, id).into_iter().any(needs_copy).then_some(Obstacle::AgainstOrder)
    }
}

/// Whether the reduction's loops would come last even if it were scattered, which then gains nothing.
fn keeps_order(kernel: &Kernel, id: ReductionId, loops: &[IndexId]) -> bool {
    let (outer, slots) = loops.split_at(loops_outside(kernel, id, loops));
    order::for_reduction(kernel, outer, slots, kernel.exprs.reduction(id), &[]).starts_with(slots)
}

/// The reduction, without the terms of the slots that its reader's guard rules out by a comparison or two. In
/// `|j| !seen[j] && any(|i| q[i] && a[[i, j]])`, only new vertices then reach the workspace.
pub fn filtered(arena: &mut Arena, id: ReductionId, guard: ExprId) -> ReductionId {
    let outer = arena.outer_indices(id);
    let is_plain = |e: ExprId| match *arena.node(e) {
        Node::Read(access) => arena.access(access).presence == Presence::Always,
        Node::Apply(op, _) => arena.ty(e) == Type::Bool || matches!(op, Op::Add | Op::Sub),
        ref other => matches!(other, Node::Const(_) | Node::Scalar(_) | Node::Index(_)),
    };
    let is_filter = |&part: &ExprId| {
        let nodes = arena.nodes_under(&[part], &|_| true);
        !arena.free(part).is_empty()
            && outer.covers(arena.free(part))
            && nodes.len() <= MOST_FILTER_NODES
            && nodes.into_iter().all(is_plain)
    };
    let filters = Vec::from_iter(arena.parts(Op::And, guard).into_iter().filter(is_filter));
    let reduction = arena.reduction(id).clone();
    let guard = arena.and_all([reduction.guard].into_iter().chain(filters));
    arena.add_reduction(Reduction { guard, ..reduction })
}

/// How many of `loops` stay outside a scattered reduction. The more do, the less its workspace holds at a time: with
/// `i` outside, that of a matrix product is one row.
pub fn loops_outside(kernel: &Kernel, id: ReductionId, loops: &[IndexId]) -> usize {
    let arena = &kernel.exprs;
    let may_stay = |&depth: &usize| {
        let outer = &loops[..depth];
        arena.outer_indices(id).covers(IndexSet::of(outer))
            && !arena.joins(id, IndexSet::of(outer), Access::is_sparse)
            && !operands(arena, id).into_iter().any(|access| order::interleaves_subscripts(kernel, access, outer))
    };
    (1..loops.len()).take_while(may_stay).last().unwrap_or(0)
}

fn operands(arena: &Arena, id: ReductionId) -> Vec<AccessId> {
    arena.accesses_under(&arena.reduction(id).body().roots())
}

/// Whether the reduction is wanted only where some sparse operand with all of its outer indices is stored.
fn is_masked(arena: &mut Arena, id: ReductionId, around: &[Guarded]) -> bool {
    let outer = arena.outer_indices(id);
    let contains = |arena: &Arena, body: Guarded| {
        let is_this = |e| matches!(*arena.node(e), Node::Reduce(other) | Node::NonEmpty(other) if other == id);
        arena.nodes_under(&body.roots(), &|_| true).into_iter().any(is_this)
    };
    around.iter().any(|&body| {
        let unmasked =
            body.map(|e| arena.without(e, &|_, access| access.is_sparse() && access.indices().covers(outer)));
        contains(arena, body) && (arena.is_zero(unmasked.guard) || !contains(arena, unmasked))
    })
}

/// Whether loops over `indices` inside the reduction would follow stored entries, or else a dense operand.
fn is_narrow(kernel: &mut Kernel, id: ReductionId, indices: IndexSet) -> bool {
    let guard = kernel.exprs.reduction(id).guard;
    indices.iter().all(|index| needs_an_entry(kernel, guard, index) || kernel.has_dense_range(index))
}
