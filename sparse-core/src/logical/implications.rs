//! Drops the parts of a guard that its other parts imply.
//!
//! `a[[i, j]] && any(|k| b[[j, k]])` is stored where it is present and true. So its guard asks both whether some `k` has
//! an entry, and whether some `k` has a true one. Only the second is a factor of the product.

use crate::expr::{Arena, Node, Op};
use crate::ids::{ExprId, IndexSet};
use std::collections::BTreeSet;

/// That some values of the `bound` indices make all these conditions hold.
#[derive(Default)]
struct Witness {
    bound: IndexSet,
    conditions: BTreeSet<ExprId>,
}

/// The parts of a guard, without the reductions that have a term wherever another one has.
pub fn essential(arena: &Arena, guard: ExprId) -> Vec<ExprId> {
    let mut parts = arena.parts(Op::And, guard);
    let is_reduction = |e: ExprId| matches!(arena.node(e), Node::NonEmpty(_));
    if parts.iter().filter(|&&part| is_reduction(part)).count() < 2 {
        return parts;
    }
    let mut witnesses = Vec::from_iter(parts.iter().map(|&part| witness(arena, part)));
    for place in (0..parts.len()).rev() {
        let weak = &witnesses[place];
        let implies =
            |strong: &Witness| strong.bound.covers(weak.bound) && strong.conditions.is_superset(&weak.conditions);
        let is_implied = witnesses.iter().enumerate().any(|(other, strong)| other != place && implies(strong));
        if is_implied && is_reduction(parts[place]) && !arena.facts(parts[place]).effects {
            parts.remove(place);
            witnesses.remove(place);
        }
    }
    parts
}

fn witness(arena: &Arena, condition: ExprId) -> Witness {
    let opaque = || Witness { bound: IndexSet::EMPTY, conditions: [condition].into() };
    let &Node::NonEmpty(id) = arena.node(condition) else { return opaque() };
    if arena.budget.is_exhausted() {
        return opaque();
    }
    let reduction = arena.reduction(id);
    let mut whole = Witness { bound: IndexSet::of(&reduction.indices), ..Witness::default() };
    for part in essential(arena, reduction.guard) {
        let inner = witness(arena, part);
        // Two reductions over one index may need different values of it.
        if inner.bound.meets(whole.bound) {
            return opaque();
        }
        whole.bound = whole.bound.with(inner.bound);
        whole.conditions.extend(inner.conditions);
    }
    whole
}
