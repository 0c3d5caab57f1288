//! Drops the tests for a term of a reduction that an entry has passed already.
//!
//! Where `a[i, j]` is stored, `max(|k| a.get([i, k]))` is `Some`, since `k` can be `j`. What is left of the guard then shows
//! that a softmax has the pattern of its operand.

use crate::expr::{Guarded, Node, Op, Reduction};
use crate::ids::{AccessId, IndexId};
use crate::kernel::Kernel;
use std::collections::HashMap;

pub fn simplified(kernel: &mut Kernel, body: Guarded) -> Guarded {
    let arena = &kernel.exprs;
    let parts = arena.parts(Op::And, body.guard).into_iter();
    let stored = Vec::from_iter(parts.filter_map(|e| if let Node::Has(id) = *arena.node(e) { Some(id) } else { None }));
    let mut witnessed = Vec::new();
    for e in arena.nodes_outside_reductions(&[body.guard]) {
        if let Node::NonEmpty(id) = *kernel.exprs.node(e)
            && has_witness(kernel, &kernel.exprs.reduction(id).clone(), &stored)
        {
            witnessed.push(e);
        }
    }
    if witnessed.is_empty() {
        return body;
    }
    body.map(|e| {
        kernel.exprs.rewrite(e, &mut |arena, e| match arena.node(e) {
            _ if witnessed.contains(&e) => Some(arena.truth(true)),
            // One may be computed ahead, where the guard is false too.
            Node::Reduce(_) | Node::NonEmpty(_) => Some(e),
            _ => None,
        })
    })
}

/// Whether the accesses that are `stored` give values to the reduction's indices, at which its guard holds.
fn has_witness(kernel: &mut Kernel, reduction: &Reduction, stored: &[AccessId]) -> bool {
    let guard = kernel.exprs.settled(reduction.guard);
    let arena = &kernel.exprs;
    let mut values = HashMap::<IndexId, IndexId>::new();
    let mut fits = |wanted: AccessId, known: AccessId| {
        let [wanted, known] = [wanted, known].map(|id| arena.access(id));
        let mut trial = values.clone();
        let mut pairs = wanted.subscripts.iter().zip(&known.subscripts);
        let fits = wanted.tensor == known.tensor
            && wanted.is_sparse()
            && wanted.condition.is_none()
            && pairs.all(|(wanted, known)| match kernel.spanning(wanted).filter(|it| reduction.indices.contains(it)) {
                Some(index) => known.whole().is_some_and(|value| *trial.entry(index).or_insert(value) == value),
                None => wanted == known && reduction.indices.iter().all(|&index| !wanted.indices().has(index)),
            });
        if fits {
            values = trial;
        }
        fits
    };
    let holds = arena.parts(Op::And, guard).into_iter().all(|part| match *arena.node(part) {
        Node::Has(wanted) => stored.iter().any(|&known| fits(wanted, known)),
        _ => false,
    });
    holds && values.len() == reduction.indices.len()
}
