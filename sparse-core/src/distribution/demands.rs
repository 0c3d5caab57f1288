//! Finds the terms of which only the value matters, and not whether they are absent.
//!
//! An empty sum is absent, so it cancels a NaN that it multiplies, and a sparse result leaves it out. To keep that, a sum that
//! is sent needs flags beside it, which cost as much again. Most kernels could never show the difference.

use super::draft::Draft;
use crate::expr::{Absent, Identity, Kinds, Op, Type};
use crate::format::Container;
use crate::ids::TermId;
use crate::kernel::{Assignee, Head};
use crate::syntax::{Assigned, ReduceKind, TermKind};
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Demand {
    /// Whether it is present matters only if one of these scalars is unusual. With none, it never does.
    IfUnusual(BTreeSet<Factor>),
    Present,
    /// Also whether it is stored.
    Stored,
}

/// A scalar that a term is multiplied or divided by. It is unusual if that makes something else of a zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Factor {
    scalar: TermId,
    divides: bool,
}

impl Demand {
    pub const NONE: Self = Self::IfUnusual(BTreeSet::new());

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::IfUnusual(first), Self::IfUnusual(second)) => Self::IfUnusual(&first | &second),
            (Self::Stored, _) | (_, Self::Stored) => Self::Stored,
            _ => Self::Present,
        }
    }

    /// The condition on which presence matters, unless it always does.
    pub fn condition(&self, draft: &mut Draft<'_>) -> Option<TermId> {
        let Self::IfUnusual(factors) = self else { return None };
        let mut tests = Vec::new();
        for &Factor { scalar, divides } in factors {
            let difference = draft.terms.apply(Op::Sub, &[scalar, scalar], draft.terms.ty(scalar));
            tests.push(draft.terms.is_nonzero(difference));
            if divides {
                let zero = draft.terms.zero_like(scalar);
                tests.push(draft.terms.test(Op::Eq, &[scalar, zero]));
            }
        }
        tests.into_iter().reduce(|any, test| draft.terms.test(Op::Or, &[any, test]))
    }
}

/// Whether the action stores only some places.
pub fn is_sparse(draft: &Draft<'_>, head: &Head) -> bool {
    head.tensor()
        .map(|tensor| &draft.kernel.tensors[tensor].format)
        .is_some_and(|format| format.is_sparse() || format.container == Container::Filled)
}

pub fn demands(draft: &Draft<'_>, head: &Head, assigned: &Assigned) -> HashMap<TermId, Demand> {
    let mut demands = HashMap::from_iter(assigned.roots().into_iter().map(|root| (root, Demand::NONE)));
    let outermost = match head.assignee {
        _ if is_sparse(draft, head) => Demand::Stored,
        Assignee::Scatter(_, op) if op.law().identity == Identity::None || !assigned.at.is_empty() => Demand::Stored,
        _ => Demand::NONE,
    };
    demands.insert(assigned.body.value, outermost);
    for id in draft.terms.under(assigned.roots(), |_| true).into_iter().rev() {
        let kind = draft.terms.kind(id);
        let inherited = demands[&id].clone();
        for (place, child) in kind.children().into_iter().enumerate() {
            let own = match kind {
                TermKind::Apply(op, operands) => of_operand(draft, *op, operands, place),
                TermKind::IsStored(_) => Demand::Present,
                TermKind::IsKept(_) | TermKind::Entry(_) => Demand::Stored,
                TermKind::Reduce(reduction) => match reduction.kind {
                    ReduceKind::Op(Op::Add) | ReduceKind::Count => Demand::NONE,
                    _ if inherited != Demand::NONE => Demand::Stored,
                    ReduceKind::Op(Op::Mul) => Demand::Present,
                    _ => Demand::NONE,
                },
                _ => Demand::NONE,
            };
            let earlier = demands.remove(&child).unwrap_or(Demand::NONE);
            let passed_on = if follows(draft, kind, place) { inherited.clone() } else { Demand::NONE };
            demands.insert(child, earlier.and(own).and(passed_on));
        }
    }
    demands
}

/// Whether the term can be absent because its child at `place` is.
fn follows(draft: &Draft<'_>, kind: &TermKind, place: usize) -> bool {
    let TermKind::Apply(op, operands) = kind else { return true };
    match absence(draft, *op, operands) {
        Absent::Annihilates => true,
        Absent::AnnihilatesFromLeft => place == 0,
        // `min` may be taken for a product, if the extremes of its operands allow.
        Absent::IsZero => !matches!(op, Op::Add | Op::Sub) || !operands.iter().any(|&term| is_everywhere(draft, term)),
    }
}

fn is_everywhere(draft: &Draft<'_>, term: TermId) -> bool {
    let parts = draft.terms.under(vec![term], |kind| matches!(kind, TermKind::Apply(..)));
    let mut kinds = parts.iter().map(|&part| draft.terms.kind(part));
    // Constants alone could fold to a zero, which is not stored.
    kinds.clone().any(|kind| !matches!(kind, TermKind::Apply(..) | TermKind::Literal(_)))
        && parts.iter().all(|&part| draft.terms.ty(part) != Type::Bool)
        && kinds.all(|kind| match kind {
            TermKind::Read(place) => !place.is_padded && !draft.kernel.tensors[place.tensor].format.is_sparse(),
            TermKind::Literal(value) => !value.is_zero(),
            other => matches!(other, TermKind::Apply(..) | TermKind::Scalar(_) | TermKind::Index(_)),
        })
}

/// A division by a sparse operand takes an absent dividend as a zero.
fn absence(draft: &Draft<'_>, op: Op, operands: &[TermId]) -> Absent {
    let is_sparse = |kind: &TermKind| match kind {
        TermKind::Carried(carried) => carried.reads_sparse,
        _ => {
            kind.is_diagonal(&draft.terms)
                || kind.tensor().is_some_and(|it| draft.kernel.tensors[it].format.is_sparse())
        }
    };
    let is_open = |kind: &TermKind| !matches!(kind, TermKind::Reduce(_) | TermKind::NonEmpty(_) | TermKind::Carried(_));
    let reads_sparse = |term| draft.terms.under(vec![term], is_open).iter().any(|&it| is_sparse(draft.terms.kind(it)));
    if op.law().divides && reads_sparse(operands[1]) { Absent::IsZero } else { op.law().absent }
}

/// What the operator's value makes of it, if the operand at `place` is absent.
fn of_operand(draft: &Draft<'_>, op: Op, operands: &[TermId], place: usize) -> Demand {
    let cancels = match absence(draft, op, operands) {
        Absent::IsZero => false,
        Absent::Annihilates => true,
        Absent::AnnihilatesFromLeft => place == 0,
    };
    let Some(&other) = operands.get(1 - place.min(1)).filter(|_| cancels) else { return Demand::NONE };
    let divides = op.law().divides;
    if !divides && !draft.terms.ty(operands[place]).may_be(Kinds::INEXACT) && !draft.terms.have_effects(vec![other]) {
        return Demand::NONE;
    }
    match draft.terms.terms[other].kind {
        TermKind::Literal(value) if value.complex().is_finite() && !(divides && value.is_zero()) => Demand::NONE,
        TermKind::Scalar(_) if matches!(op, Op::Mul | Op::Div) => {
            Demand::IfUnusual(BTreeSet::from([Factor { scalar: other, divides }]))
        }
        _ => Demand::Present,
    }
}
