//! Plans a `for`. What its steps would each search for is found once, before it: the rows of an operand that is stored by
//! columns, and the entries on a diagonal.

use super::reductions::{Placer, Repetition};
use super::{Ordered, Producers, Recurrence, leaders};
use crate::budget::Bounded;
use crate::expr::{Access, Node};
use crate::format::Container;
use crate::ids::{ExprId, TensorId};
use crate::kernel::{Counter, Head, Kernel, Statement};
use crate::sparsity::Outcome;
use std::collections::BTreeSet;

pub fn place(placer: &mut Placer<'_>, counter: Counter, body: &[Statement<Outcome>]) -> Bounded<Ordered> {
    if placer.repetition.is_some() {
        return Ok(Ordered::For(recurrence(placer, counter, body)?.into()));
    }
    let (then, assumed) = outermost(placer, counter, body, true)?;
    let when = placer.kernel.exprs.and_all(assumed);
    if placer.kernel.exprs.is_true(when) {
        return Ok(then);
    }
    Ok(Ordered::Either { when, then: then.into(), otherwise: outermost(placer, counter, body, false)?.0.into() })
}

/// Also gives the conditions on which its copies are affordable, if it `may_assume` any.
fn outermost(
    placer: &mut Placer<'_>,
    counter: Counter,
    body: &[Statement<Outcome>],
    may_assume: bool,
) -> Bounded<(Ordered, Vec<ExprId>)> {
    let written = body.iter().flat_map(Statement::written).collect();
    placer.repetition = Some(Repetition { written, assumed: may_assume.then(Vec::new) });
    let inner = recurrence(placer, counter, body)?;
    let assumed = placer.repetition.take().and_then(|repetition| repetition.assumed).unwrap_or_default();
    let whole =
        Recurrence { copies: placer.temporaries.take_copies(), diagonals: diagonals(placer.kernel, body), ..inner };
    Ok((Ordered::For(whole.into()), assumed))
}

fn recurrence(placer: &mut Placer<'_>, counter: Counter, body: &[Statement<Outcome>]) -> Bounded<Recurrence> {
    let is_inside_one = placer.is_in_one_pass;
    let mut actions = body.iter().flat_map(Statement::actions);
    placer.is_in_one_pass = !actions.any(|(head, outcome)| takes_a_pass(placer.kernel, head, outcome));
    let is_one_pass = placer.is_in_one_pass && !is_inside_one;
    let leader = leaders::find(placer, counter, body);
    let body = super::each(placer, body)?;
    placer.is_in_one_pass = is_inside_one;
    Ok(Recurrence { counter, is_one_pass, leader, copies: Producers::new(), diagonals: Vec::new(), body })
}

/// Whether an action in a loop goes over whole tensors, as `|i| y[i] = sum(|j| a[[i, j]] * x[j])` does, and not over the row that
/// a variable picks.
pub fn takes_a_pass(kernel: &Kernel, head: &Head, outcome: &Outcome) -> bool {
    let arena = &kernel.exprs;
    let accesses = arena.accesses_under(&outcome.body.roots()).into_iter().map(|id| arena.access(id));
    let walked = Vec::from_iter(accesses.filter(|access| access.condition.is_none() && !access.indices().is_empty()));
    let is_whole = |access: &&Access| !access.subscripts.iter().any(|subscript| kernel.has_variable(subscript));
    let is_whole_matrix = |access: &&Access| is_whole(access) && access.is_sparse() && access.subscripts.len() > 1;
    let writes_row = !head.indices.is_empty()
        && head.place().is_some_and(|it| it.subscripts.iter().any(|it| kernel.has_variable(it)));
    match walked.iter().all(is_whole) {
        true if !writes_row => !walked.is_empty() || !head.indices.is_empty(),
        _ => walked.iter().any(is_whole_matrix) && walked.iter().filter(|access| access.is_sparse()).all(is_whole),
    }
}

/// Whether it is a local tensor of these statements, which is not there before them.
pub fn is_made_in(kernel: &Kernel, body: &[Statement<Outcome>], tensor: TensorId) -> bool {
    !kernel.tensors[tensor].is_target() && body.iter().any(|statement| statement.written().contains(&tensor))
}

/// The matrices that the steps read as in `a[[i, i]]`, and whose patterns outlast them.
fn diagonals(kernel: &Kernel, body: &[Statement<Outcome>]) -> Vec<TensorId> {
    let arena = &kernel.exprs;
    let roots = Vec::from_iter(body.iter().flat_map(Statement::actions).flat_map(|(_, outcome)| outcome.roots()));
    let tensors = arena.all_nodes(&roots).into_iter().filter_map(|e| {
        let (Node::Read(id) | Node::Has(id)) = *arena.node(e) else { return None };
        let id = arena.pattern_of(id);
        let tensor = kernel.tensor_of(id);
        let suits = arena.access(id).is_on_diagonal()
            && tensor.format.is_sparse()
            && tensor.format.container != Container::View;
        (suits && tensor.is_named()).then_some(arena.access(id).tensor).filter(|&it| !is_made_in(kernel, body, it))
    });
    Vec::from_iter(BTreeSet::from_iter(tensors))
}
