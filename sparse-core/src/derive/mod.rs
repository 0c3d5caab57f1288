//! Turns the statements of a kernel into those of its gradient, in reverse mode.
//!
//! The *adjoint* of a term is the gradient with respect to it, as a formula over that term's own indices. Adjoints go from
//! each result down to the reads, statement by statement from the last. One is absent wherever its term has no say, as in a
//! branch that is not taken, so it cancels any NaN there, and the later stages skip those places.
//!
//! | Part | Does |
//! | --- | --- |
//! | `signature` | writes the second function, whose body is the kernel's own |
//! | `activity` | finds the terms that depend on the named parameters |
//! | `adjoints`, `reductions` | pass an adjoint from a term to its operands |
//! | `reads` | add up what reaches a tensor, by scatters where its subscripts are computed |
//! | `sharing` | gives a local tensor to what several statements need, if that is no larger than the kernel's own |
//! | `writer` | adds the new statements, each with indices of its own |

mod activity;
mod adjoints;
mod reads;
mod reductions;
mod sharing;
mod signature;
mod writer;

use crate::diagnostic::{Result, at, error, too_complex};

use crate::kernel::{Assignee, Head, Index, Kernel, Place, Returned, Statement};
use crate::syntax::{Assigned, Backward, Parameter, Seed, TermKind, Terms};
use activity::Activity;
use adjoints::Adjoints;
pub use signature::{Functions, functions};
use std::collections::HashSet;
use writer::Writer;

/// The kernel's results are its gradients already, and `terms` has the statements that give those of `backward`.
pub(crate) fn derive(kernel: &mut Kernel, terms: &mut Terms, backward: &Backward, name: &syn::Ident) -> Result<()> {
    let forward = Vec::from_iter(std::mem::take(&mut terms.statements).into_iter().map(|statement| match statement {
        Statement::Action(head, assigned) => (head, assigned),
        _ => unreachable!("only a kernel with a target has others"),
    }));
    let activity = Activity::new(kernel, terms, backward, &forward)?;
    let mut adjoints = Adjoints::new(Writer::new(kernel, terms), &activity);
    for &Seed { result, upstream } in &backward.seeds {
        seed(&mut adjoints, result, upstream, name);
    }
    for (head, assigned) in forward.iter().rev() {
        adjoints.statement(head, assigned)?;
        if !adjoints.writer.kernel.has_room_for(0) || adjoints.writer.kernel.exprs.budget.is_exhausted() {
            return Err(too_complex(name));
        }
    }
    for (parameter, result) in backward.named.iter().zip(adjoints.writer.kernel.results.clone()) {
        gradient(&mut adjoints, parameter, result);
    }
    let Writer { statements, is_full, .. } = adjoints.writer;
    if is_full || !kernel.has_room_for(0) {
        return Err(too_complex(name));
    }
    let needed = needed(kernel, terms, [forward, statements].concat());
    check_calls(kernel, terms, &needed)?;
    terms.statements = needed.into_iter().map(|(head, assigned)| Statement::Action(head, assigned)).collect();
    Ok(())
}

fn seed(adjoints: &mut Adjoints<'_>, result: Returned, upstream: Parameter, name: &syn::Ident) {
    let Writer { kernel, terms, .. } = &mut adjoints.writer;
    match (result, upstream) {
        (Returned::Tensor(result), Parameter::Tensor(upstream)) => {
            let indices = kernel.tensors[result].indices.clone();
            for (dimension, &index) in indices.iter().enumerate() {
                // All that this index does is to have the two shapes checked against each other.
                let Index { name, span, .. } = kernel.indices[index].clone();
                kernel.indices.add(Index {
                    dimensions: vec![(result, dimension), (upstream, dimension)],
                    ..Index::new(name, span)
                });
            }
            let read = TermKind::Read(Place::whole(upstream, &indices));
            let adjoint = terms.add(read, kernel.tensors[upstream].element, name.span());
            adjoints.reach_tensor(result, indices, adjoint);
        }
        (Returned::Variable(result), Parameter::Scalar(upstream)) => {
            let adjoint = terms.add(TermKind::Scalar(upstream), kernel.scalars[upstream].ty, name.span());
            adjoints.reach_scalar(result, adjoint);
        }
        _ => unreachable!("each result has the type of its gradient"),
    }
}

/// Adds the statement that gives one result.
fn gradient(adjoints: &mut Adjoints<'_>, (name, parameter): &(syn::Ident, Parameter), result: Returned) {
    match (*parameter, result) {
        (Parameter::Tensor(operand), Returned::Tensor(result)) => {
            let kernel = &mut *adjoints.writer.kernel;
            let indices = Vec::from_iter((0..kernel.tensors[operand].format.rank()).map(|dimension| {
                let index = Index::new(format!("{name}{dimension}"), name.span());
                kernel.indices.add(Index { dimensions: vec![(operand, dimension)], ..index })
            }));
            let total = adjoints.of_tensor(operand, &indices);
            let body = reads::as_gradient(&mut adjoints.writer, operand, &indices, total, name.span());
            adjoints.writer.make(result, &indices, body);
        }
        (Parameter::Scalar(scalar), Returned::Variable(result)) => {
            let ty = adjoints.writer.kernel.scalars[result].ty;
            let total = adjoints.of_scalar(scalar).unwrap_or_else(|| adjoints.writer.zero(ty, name.span()));
            adjoints.writer.assign(result, total);
        }
        _ => unreachable!("each gradient has the type of its parameter"),
    }
}

/// Without the statements that no gradient depends on, such as those of the kernel's own results.
fn needed(kernel: &Kernel, terms: &Terms, mut statements: Vec<(Head, Assigned)>) -> Vec<(Head, Assigned)> {
    let mut live = HashSet::<Returned>::from_iter(kernel.results.iter().copied());
    statements.reverse();
    statements.retain(|(head, assigned)| {
        let own = match &head.assignee {
            &Assignee::Variable(variable) => Returned::Variable(variable),
            Assignee::Place(place) | Assignee::Scatter(place, _) => Returned::Tensor(place.tensor),
        };
        if live.contains(&own) {
            let (tensors, scalars) = terms.reads(assigned.roots());
            live.extend(tensors.into_iter().map(Returned::Tensor).chain(scalars.into_iter().map(Returned::Variable)));
        }
        live.contains(&own)
    });
    statements.reverse();
    statements
}

fn check_calls(kernel: &Kernel, terms: &Terms, statements: &[(Head, Assigned)]) -> Result<()> {
    let roots = statements.iter().flat_map(|(_, assigned)| assigned.roots()).collect();
    match terms.fresh_call(kernel, roots) {
        Some(call) => Err(error(
            at(terms.span(call)),
            "this call is made afresh each time, so the gradient would see other values than the kernel did",
            "pass its values as a parameter, such as a mask; or if it is a constant, name it in a `let` before the closure",
        )),
        None => Ok(()),
    }
}
