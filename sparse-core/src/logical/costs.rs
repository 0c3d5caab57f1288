//! What a plan costs: in symbols when it is compiled, and in terms once its operands are known.
//!
//! A macro knows no sizes. So a [`Profile`] says only which loops each step runs, which sparse tensors filter them, and
//! how fast that can grow. Where profiles do not decide, an estimate on entry does.

use super::products::{Contraction, Part};
use crate::expr::{Arena, Node, Op};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, TensorId};
use crate::kernel::Kernel;
use crate::plan::order;
use std::collections::BTreeSet;

pub struct Costs<'a> {
    pub kernel: &'a Kernel,
    /// The sparse operands outside the reduction, without whose entries it is not wanted.
    pub masks: &'a [AccessId],
    /// The indices that may be as long as an operand has entries. The others are widths, as of a dense factor.
    pub long: IndexSet,
}

#[derive(Clone, PartialEq)]
pub struct Profile {
    /// With `N` entries in each sparse operand, it has at most about `N^degree` terms.
    pub degree: usize,
    pub steps: Vec<Step>,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub loops: IndexSet,
    degree: usize,
    /// It has terms only where these tensors lead.
    filters: BTreeSet<TensorId>,
}

impl Profile {
    /// Whether it costs no more than the other, whatever the sizes: each of its steps runs some of the loops of one of
    /// the other's, with no fewer tensors to filter them.
    pub fn is_no_worse_than(&self, other: &Self) -> bool {
        let is_within =
            |step: &Step, wider: &Step| wider.loops.covers(step.loops) && step.filters.is_superset(&wider.filters);
        // Beside a join, one pass over the operands is nothing.
        let counts = |step: &&Step| self.degree <= 1 || step.degree > 1;
        self.degree <= other.degree
            && self.steps.iter().filter(counts).all(|step| other.steps.iter().any(|wider| is_within(step, wider)))
    }

    /// The most loops that a step has.
    pub fn widest(&self) -> usize {
        self.steps.iter().map(|step| step.loops.iter().count()).max().unwrap_or(0)
    }

    pub fn tensors(&self) -> Vec<BTreeSet<TensorId>> {
        self.steps.iter().map(|step| step.filters.clone()).collect()
    }
}

/// The accesses of which a part wants at least one, if it is no more than that and each has all its indices.
pub fn filter(arena: &Arena, part: &Part) -> Option<Vec<AccessId>> {
    let Part::Condition(condition) = *part else { return None };
    let access = |e: ExprId| match *arena.node(e) {
        Node::Has(id) if arena.access(id).is_sparse() && arena.free(e) == arena.free(condition) => Some(id),
        _ => None,
    };
    arena.parts(Op::Or, condition).into_iter().map(access).collect()
}

/// The conditions of one step that want an entry of a sparse operand.
pub fn filters(arena: &Arena, step: &Contraction, masks: &[AccessId]) -> Vec<Vec<AccessId>> {
    let masks = masks.iter().filter(|&&mask| step.loops(arena).covers(arena.access(mask).indices()));
    step.parts.iter().filter_map(|part| filter(arena, part)).chain(masks.map(|&mask| vec![mask])).collect()
}

/// The index of the innermost loop over these filters, if that only scans one segment, and no operand needs a copy. A
/// count of such terms only adds up the lengths of the segments.
pub fn counted_by_segments(kernel: &Kernel, loops: IndexSet, filters: &[Vec<AccessId>]) -> Option<IndexId> {
    let accesses = filters.concat();
    let order = order::for_accesses(kernel, &[], &Vec::from_iter(loops.iter()), &[], &accesses);
    let last = *order.last()?;
    let scanned = accesses.iter().filter(|&&access| kernel.exprs.access(access).indices().has(last));
    (scanned.count() == 1 && accesses.iter().all(|&access| order::reordering(kernel, access, &order).is_none()))
        .then_some(last)
}

/// The indices of the sparse operands of a plan, and any that no dense operand is as long as.
pub fn long_indices(kernel: &Kernel, plan: &Contraction, masks: &[AccessId]) -> IndexSet {
    let flat = plan.flattened();
    let roots = Vec::from_iter(flat.parts.iter().filter_map(Part::expression));
    let sparse = kernel.exprs.sparse_accesses_under(&roots).into_iter().chain(masks.iter().copied());
    let unpaid = Vec::from_iter(flat.loops(&kernel.exprs).iter().filter(|&index| !kernel.has_dense_range(index)));
    sparse.fold(IndexSet::of(&unpaid), |all, access| all.with(kernel.exprs.access(access).indices()))
}

/// A set of indices whose values go together in at most `N^degree` ways.
#[derive(Clone, Copy)]
struct Relation {
    indices: IndexSet,
    degree: usize,
}

impl Costs<'_> {
    pub fn profile(&self, plan: &Contraction) -> Profile {
        let arena = &self.kernel.exprs;
        let step = |step: &Contraction| {
            let accesses = step.steps().into_iter().flat_map(|inner| filters(arena, inner, self.masks)).flatten();
            let stored = accesses.map(|access| arena.access(access)).filter(|access| access.condition.is_none());
            Step {
                loops: step.loops(arena),
                degree: self.degree(step),
                filters: stored.map(|access| access.tensor).collect(),
            }
        };
        let steps = Vec::from_iter(plan.steps().into_iter().map(step));
        Profile { degree: steps.iter().map(|step| step.degree).max().unwrap_or(0), steps }
    }

    /// Whether each step above a degree reads only operands, and is within that degree but for its last loop.
    pub fn is_countable(&self, plan: &Contraction, degree: usize) -> bool {
        let arena = &self.kernel.exprs;
        plan.steps().into_iter().filter(|step| self.degree(step) > degree).all(|step| {
            let loops = step.loops(arena).within(self.long);
            let filters = filters(arena, step, self.masks);
            let last = counted_by_segments(self.kernel, loops, &filters);
            step.steps().len() == 1
                && last
                    .is_some_and(|last| least_cover(arena, loops.without(last.into()), &self.relations(step)) <= degree)
        })
    }

    /// That of the terms of one step. `a[[i, j]] * x[j]` has 1, and `a[[i, k]] * b[[k, j]]` has 2, for a star.
    pub fn degree(&self, step: &Contraction) -> usize {
        let arena = &self.kernel.exprs;
        least_cover(arena, step.loops(arena).within(self.long), &self.relations(step))
    }

    fn relations(&self, step: &Contraction) -> Vec<Relation> {
        let arena = &self.kernel.exprs;
        let operands = filters(arena, step, self.masks).into_iter();
        let mut relations =
            Vec::from_iter(operands.map(|any| Relation { indices: arena.access(any[0]).indices(), degree: 1 }));
        for part in &step.parts {
            if let Part::Inner(inner) = part {
                relations.push(Relation { indices: part.indices(arena), degree: self.degree(inner) });
            }
        }
        relations
    }
}

/// The least total degree of relations that have all these indices between them. An index alone has degree 1.
fn least_cover(arena: &Arena, indices: IndexSet, relations: &[Relation]) -> usize {
    let Some(first) = indices.iter().next() else { return 0 };
    arena.budget.spend(relations.len());
    let mut choices = Vec::from_iter(relations.iter().copied().filter(|relation| relation.indices.has(first)));
    if arena.budget.is_exhausted() {
        choices.clear();
    }
    if choices.iter().all(|relation| relation.degree > 1) {
        choices.push(Relation { indices: first.into(), degree: 1 });
    }
    let with = |relation: Relation| relation.degree + least_cover(arena, indices.without(relation.indices), relations);
    choices.into_iter().map(with).min().expect("an index can always stand alone")
}
