//! Passes an adjoint from a reduction to its terms.

use super::adjoints::Share;
use super::sharing::Sharing;
use super::writer::Writer;
use crate::expr::{Constant, Op, Symbol, Type};
use crate::ids::{IndexId, IndexSet, TermId};
use crate::syntax::{Body, ReduceKind, ReduceTerm, TermKind};
use std::cell::RefCell;

pub fn share(
    writer: &mut Writer<'_>,
    sharing: &mut Sharing,
    term: TermId,
    reduction: &ReduceTerm,
    adjoint: TermId,
) -> Share {
    let outside = writer.free(term);
    let body = reduction.body.map(&mut |part| sharing.value(writer, part));
    let passed = match reduction.kind {
        ReduceKind::Op(Op::Add) => adjoint,
        ReduceKind::Op(Op::Mul) => times_the_others(writer, sharing, &reduction.indices, body, adjoint, outside),
        ReduceKind::Op(op) => to_the_chosen(writer, sharing, op, &reduction.indices, body, adjoint, outside),
        _ => unreachable!("no other is active"),
    };
    let adjoint = sharing.where_some(writer, reduction.body, passed);
    Share { operand: reduction.body.value, scope: outside.with(IndexSet::of(&reduction.indices)), adjoint }
}

/// The product of all the other terms is found from that of the ones that are not zero, and the count of those that are.
fn times_the_others(
    writer: &mut Writer<'_>,
    sharing: &mut Sharing,
    indices: &[IndexId],
    body: Body,
    adjoint: TermId,
    outside: IndexSet,
) -> TermId {
    let terms = &mut *writer.terms;
    let zero = terms.zero_like(body.value);
    let one = terms.like(zero, TermKind::Literal(Constant::Int(1)));
    let is_zero = terms.test(Op::Eq, &[body.value, zero]);
    let factor = terms.like(one, TermKind::If([is_zero, one, body.value]));
    let zeros = terms.reduce(ReduceKind::Count, indices, Body { value: is_zero, ..body });
    let rest = terms.reduce(ReduceKind::Op(Op::Mul), indices, Body { value: factor, ..body });
    let [zeros, rest] = [zeros, rest].map(|part| sharing.where_wanted(writer, part, adjoint, outside));

    let algebra = &RefCell::new(&mut *writer.terms);
    let [adjoint, is_zero, zeros, rest, factor] =
        [adjoint, is_zero, zeros, rest, factor].map(|term| Symbol { algebra, term });
    (adjoint.only(zeros.test(Op::Eq, &[is_zero.cast_like(zeros)])) * (rest / factor)).term
}

/// All goes to the first term that equals the extreme. With several indices, each in turn has to be the first that leads to one.
fn to_the_chosen(
    writer: &mut Writer<'_>,
    sharing: &mut Sharing,
    op: Op,
    indices: &[IndexId],
    body: Body,
    adjoint: TermId,
    outside: IndexSet,
) -> TermId {
    let Some((&index, inner)) = indices.split_first() else { return adjoint };
    let terms = &mut *writer.terms;
    let candidate = if inner.is_empty() {
        body
    } else {
        let value = terms.reduce(ReduceKind::Op(op), inner, body);
        Body { value, some: body.some.map(|_| terms.ask(TermKind::NonEmpty, value)) }
    };
    let place = terms.reduce(ReduceKind::Place(op), &[index], candidate);
    let place = sharing.where_wanted(writer, place, adjoint, outside);
    let here = writer.terms.add(TermKind::Index(index), Type::Usize, writer.terms.span(place));
    let is_chosen = writer.terms.test(Op::Eq, &[here, place]);
    let adjoint = writer.only(adjoint, is_chosen);
    to_the_chosen(writer, sharing, op, inner, body, adjoint, outside.with(index.into()))
}
