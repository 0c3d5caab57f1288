//! Brackets a sum of products so that the part which lies in other ranks' rows is a sum of its own.
//!
//! With the owner `i`, `sum(|j, k| a[[i, j]] * b[[j, k]] * x[k])` would need rows of `b` and all of `x`. As
//! `sum(|j| a[[i, j]] * sum(|k| b[[j, k]] * x[k]))`, the owners of `j` compute the inner sum, and only its values travel.

use super::draft::Draft;
use super::sites::Reads;
use crate::expr::Op;
use crate::ids::{IndexId, IndexSet, Table, TermId};
use crate::locals::Copies;
use crate::syntax::{Assigned, Body, ReduceKind, ReduceTerm, TermKind};
use std::collections::HashMap;

pub fn bracket(draft: &mut Draft<'_>, assigned: &mut Assigned, owner: IndexId) {
    let free = draft.terms.free_indices();
    let all = draft.terms.under(assigned.roots(), |_| true);
    let bracketed: HashMap<_, _> =
        all.into_iter().filter_map(|id| Some((id, of_sum(draft, &free, id, owner)?))).collect();
    Copies::new(&mut draft.terms, assigned.roots(), |_, id, _| bracketed.get(&id).cloned()).apply(assigned);
}

fn of_sum(draft: &mut Draft<'_>, free: &Table<TermId, IndexSet>, id: TermId, owner: IndexId) -> Option<TermKind> {
    let TermKind::Reduce(sum @ ReduceTerm { kind: ReduceKind::Op(Op::Add), family: None, .. }) =
        draft.terms.kind(id).clone()
    else {
        return None;
    };
    if sum.body.some.is_some() || draft.kernel.options.strict || draft.terms.have_effects(vec![id]) {
        return None;
    }
    let factors = factors(draft, sum.body.value)?;
    let with_owner = factors.iter().map(|&factor| free[factor]).filter(|indices| indices.has(owner));
    let inner = IndexSet::of(&sum.indices).without(with_owner.fold(owner.into(), IndexSet::with));
    let (far, near): (Vec<_>, Vec<_>) = factors.into_iter().partition(|&factor| free[factor].meets(inner));
    let reads = Reads::under(draft, far.clone());
    let has_sparse_matrix = reads.matrices.iter().any(|site| site.format(&draft.kernel).is_sparse());
    let outer = IndexSet::of(&sum.indices).without(inner).pick(&sum.indices);
    if !has_sparse_matrix || outer.is_empty() {
        return None;
    }
    let body = Body { value: product(draft, far)?, some: None };
    let inner = ReduceTerm { indices: inner.pick(&sum.indices), body, ..sum.clone() };
    let inner = draft.terms.add(TermKind::Reduce(inner), draft.terms.ty(id), draft.terms.span(id));
    let value = product(draft, [near, vec![inner]].concat())?;
    Some(TermKind::Reduce(ReduceTerm { indices: outer, body: Body::plain(value), ..sum }))
}

/// `None` if sharing makes them too many.
fn factors(draft: &Draft<'_>, product: TermId) -> Option<Vec<TermId>> {
    let mut factors = Vec::new();
    let mut left = vec![product];
    while let Some(term) = left.pop() {
        match draft.terms.kind(term) {
            _ if factors.len() + left.len() > IndexSet::CAPACITY => return None,
            TermKind::Apply(Op::Mul, sides)
                if sides.iter().all(|&side| draft.terms.ty(side) == draft.terms.ty(product)) =>
            {
                left.extend(sides.iter().rev());
            }
            _ => factors.push(term),
        }
    }
    Some(factors)
}

fn product(draft: &mut Draft<'_>, factors: Vec<TermId>) -> Option<TermId> {
    factors
        .into_iter()
        .reduce(|product, factor| draft.terms.apply(Op::Mul, &[product, factor], draft.terms.ty(product)))
}
