//! The tasks that compute a reduction somewhere else than where it stands, and combine its partial results.

use super::draft::{Draft, by_rows, compressed, dense};
use super::hoisting::{Hoisted, Hoister};
use super::routes::{Route, as_body, combining};
use super::tasks::{Gives, Task};
use crate::expr::{Op, Type};
use crate::format::{Container, Format};
use crate::ids::{IndexId, TermId};
use crate::kernel::{Assignee, Place};
use crate::syntax::{Assigned, Body, ReduceKind, ReduceTerm, TermKind};

pub fn compute(hoister: &mut Hoister<'_, '_>, id: TermId, reduction: &ReduceTerm, route: Route) -> Hoisted {
    let ty = hoister.draft.terms.ty(id);
    let span = hoister.draft.terms.span(id);
    let (indices, is_sparse, in_parts) = match route {
        Route::Scalar { owner } => return Hoisted::Value(scalar(hoister, id, reduction, owner)),
        Route::Tensor { indices, is_sparse, in_parts } => (indices, is_sparse, in_parts),
    };
    let draft = &mut *hoister.draft;
    let computed = if in_parts.is_some() { widened(draft, id, reduction) } else { id };
    let element = draft.terms.ty(computed);
    let body = if is_sparse { as_body(draft, computed, reduction) } else { Body::plain(computed) };
    let name = draft.fresh_name("t");

    let stacked = [&indices[..], &[draft.rank]].concat();
    let (format, dimensions) = match (is_sparse, in_parts) {
        (false, _) => (dense(indices.len()), &indices),
        (true, None) => (by_rows(&draft.kernel, &indices, draft.kernel.is_paid_for(indices[0])), &indices),
        (true, Some(_)) => (compressed(stacked.len()), &stacked),
    };
    let into = draft.distributed(&name, format, dimensions, element);
    let (written, gives) = match in_parts {
        None => (into, Gives::All),
        Some(_) => {
            let format = if is_sparse { compressed(indices.len()) } else { dense(indices.len()) };
            let partial = draft.tensor(&format!("{name}_partial"), format, &indices, element);
            (partial, Gives::Tensor { into, op: combining(reduction.kind).filter(|_| !is_sparse) })
        }
    };
    let head = hoister.head(Assignee::Place(Place::whole(written, &indices)), &indices);
    hoister.add(Task::new(head, Assigned::of(body), in_parts.or(Some(indices[0])), gives), true);

    let draft = &mut *hoister.draft;
    let read = match reduction.body.some {
        Some(_) if is_sparse => draft.get(into, dimensions, span),
        _ => Body { value: draft.read(into, dimensions, span), some: None },
    };
    let whole = if is_sparse && in_parts.is_some() {
        let total = draft.terms.reduce(of_partials(reduction.kind), &[draft.rank], read);
        as_body(draft, total, reduction)
    } else {
        read
    };
    let value = draft.terms.converted(Op::Narrow, whole.value, ty);
    if is_sparse { Hoisted::Sparse(Body { value, ..whole }) } else { Hoisted::Value(value) }
}

/// How the results of a reduction over parts of its terms are reduced in turn.
fn of_partials(kind: ReduceKind) -> ReduceKind {
    if let ReduceKind::Count = kind { ReduceKind::Op(Op::Add) } else { kind }
}

/// A sum or a product in the type that it accumulates in, so that only the total is rounded to a narrow one.
fn widened(draft: &mut Draft<'_>, id: TermId, reduction: &ReduceTerm) -> TermId {
    let wide = draft.terms.ty(id).accumulator();
    if wide == draft.terms.ty(id) || !matches!(reduction.kind, ReduceKind::Op(Op::Add | Op::Mul)) {
        return id;
    }
    let body = Body { value: draft.terms.converted(Op::Widen, reduction.body.value, wide), ..reduction.body };
    draft.terms.add(TermKind::Reduce(ReduceTerm { body, ..reduction.clone() }), wide, draft.terms.span(id))
}

fn scalar(hoister: &mut Hoister<'_, '_>, id: TermId, reduction: &ReduceTerm, owner: IndexId) -> TermId {
    let ty = hoister.draft.terms.ty(id);
    let span = hoister.draft.terms.span(id);
    let total = if let ReduceKind::Place(op) = reduction.kind {
        place(hoister, id, reduction, op, owner)
    } else {
        let wide = widened(hoister.draft, id, reduction);
        let value = each_ranks(hoister, wide, owner);
        let draft = &mut *hoister.draft;
        let total = draft.terms.reduce(of_partials(reduction.kind), &[draft.rank], Body::plain(value));
        draft.terms.converted(Op::Narrow, total, ty)
    };
    let variable = hoister.draft.variable("total", ty);
    let head = hoister.head(Assignee::Variable(variable), &[]);
    hoister.add(Task::new(head, Assigned::of(Body::plain(total)), None, Gives::All), false);
    hoister.draft.value_of(variable, span)
}

/// Has each rank reduce its own share, and gives a read of their results.
fn each_ranks(hoister: &mut Hoister<'_, '_>, reduction: TermId, owner: IndexId) -> TermId {
    let draft = &mut *hoister.draft;
    let ty = draft.terms.ty(reduction);
    let rank = draft.rank;
    let list = Format { container: Container::Vec, ..dense(1) };
    let partials = draft.tensor(&draft.fresh_name("partials"), list, &[rank], ty);
    let variable = draft.variable("partial", ty);
    let read = draft.read(partials, &[rank], draft.terms.span(reduction));
    let head = hoister.head(Assignee::Variable(variable), &[]);
    let assigned = Assigned::of(Body::plain(reduction));
    hoister.add(Task::new(head, assigned, Some(owner), Gives::Scalar(partials)), true);
    read
}

/// `argmin` or `argmax`: the first of the ranks' places that has the best of their values. A rank may have no candidate.
fn place(hoister: &mut Hoister<'_, '_>, id: TermId, reduction: &ReduceTerm, op: Op, owner: IndexId) -> TermId {
    let draft = &mut *hoister.draft;
    let Body { value, some } = reduction.body;
    let extreme = draft.terms.reduce(ReduceKind::Op(op), &reduction.indices, reduction.body);
    let is_number = draft.terms.test(Op::Eq, &[value, value]);
    let has_number = draft.terms.reduce(ReduceKind::Any, &reduction.indices, Body { value: is_number, some });
    let [place, extreme, has_number] = [id, extreme, has_number].map(|part| each_ranks(hoister, part, owner));

    let draft = &mut *hoister.draft;
    let ranks = [draft.rank];
    let best = draft.terms.reduce(ReduceKind::Op(op), &ranks, Body { value: extreme, some: Some(has_number) });
    let span = draft.terms.span(id);
    let variable = draft.variable("best", draft.terms.ty(best));
    let head = hoister.head(Assignee::Variable(variable), &[]);
    hoister.add(Task::new(head, Assigned::of(Body::plain(best)), None, Gives::All), false);

    let draft = &mut *hoister.draft;
    let best = draft.value_of(variable, span);
    let is_best = draft.terms.test(Op::Eq, &[extreme, best]);
    let wins = draft.terms.test(Op::And, &[has_number, is_best]);
    let first = draft.terms.reduce(ReduceKind::Op(Op::Min), &ranks, Body { value: place, some: Some(wins) });
    let is_found = draft.terms.add(TermKind::NonEmpty(first), Type::Bool, span);
    let zero = draft.terms.zero_like(first);
    draft.terms.add(TermKind::If([is_found, first, zero]), Type::Usize, span)
}
