//! Turns the adjoint of a read into a part of that of its tensor.
//!
//! For `a[[j, i]]` that is the adjoint itself, with its indices named anew. Any other subscripts may reach one place many
//! times, or some never, so the adjoint is scattered into a local tensor.

use super::sharing::Sharing;
use super::writer::{Slot, Writer};
use crate::expr::{Constant, Op, Stride, Subscript, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{IndexId, TensorId, TermId};
use crate::kernel::Role;
use crate::syntax::{Body, Gathered, TermKind, Terms};
use proc_macro2::Span;

/// Gives the index that stands for each dimension too.
pub fn to_tensor(
    writer: &mut Writer<'_>,
    sharing: &mut Sharing,
    read: TermId,
    adjoint: TermId,
) -> (Vec<IndexId>, TermId) {
    let span = writer.terms.span(read);
    let own = sharing.operands_of(writer, read);
    let (tensor, affine, at, is_there) = match writer.terms.kind(own).clone() {
        TermKind::Read(place) | TermKind::Stored(place) => {
            (place.tensor, Vec::from_iter(place.subscripts.iter().cloned().map(Some)), Vec::new(), TermKind::Has(place))
        }
        TermKind::Gather(place @ Gathered { tensor, .. }) => {
            (tensor, place.affine.clone(), place.at.clone(), TermKind::HasAt(place))
        }
        _ => unreachable!("it reads a float"),
    };
    let mut wholes = Vec::new();
    let slots = Vec::from_iter(affine.iter().enumerate().map(|(dimension, subscript)| {
        let whole = subscript.as_ref().and_then(|it| writer.kernel.spanning(it)).filter(|it| !wholes.contains(it));
        wholes.extend(whole);
        match (whole, subscript) {
            (Some(index), _) => Slot::Index(index),
            (None, Some(subscript)) if at.is_empty() => Slot::Computed(value_of(writer, subscript, span)),
            _ => Slot::Computed(at[dimension]),
        }
    }));
    if wholes.len() == slots.len() {
        return (wholes, adjoint);
    }

    if writer.free(read).is_empty() {
        return at_one_place(writer, tensor, &slots, adjoint);
    }

    // Only what is stored has a gradient, and a padded read may be outside the shape.
    let is_there = writer.terms.add(is_there, Type::Bool, span);
    let is_present = writer.terms.ask(TermKind::IsStored, adjoint);
    let some = if at.is_empty() { [is_there, is_present] } else { [is_present, is_there] };
    let some = Some(writer.terms.test(Op::And, &some));
    // A 16-bit sum would stall.
    let ty = writer.terms.ty(adjoint);
    let wide = writer.terms.converted(Op::Widen, adjoint, ty.accumulator());
    let term = writer.terms.like(wide, TermKind::Entry(Body { value: wide, some }));

    let model = &writer.kernel.tensors[tensor];
    // A local tensor may be sparse over a range that no array could have.
    let is_paid_for =
        model.indices.iter().filter(|&&index| !writer.kernel.is_paid_for(index)).count() == 0 && slots.len() == 1;
    let is_dense = !model.format.is_sparse() && (!model.is_open || is_paid_for);
    let (container, kind) =
        if is_dense { (Container::Array, LevelKind::Dense) } else { (Container::Tensor, LevelKind::Compressed) };
    let is_local = model.role == Role::Result;
    let stem = format!("d_{}_", model.name);
    let scattered = writer.local(&stem, Format::uniform(container, kind, slots.len()), ty.accumulator());
    let indices = writer.free(read);
    writer.scatter(scattered, tensor, indices, &slots, term);
    let indices = writer.kernel.tensors[scattered].indices.clone();
    let total = writer.read(scattered, &indices, span);
    let total = writer.terms.converted(Op::Narrow, total, ty);
    if !is_local || !is_dense {
        return (indices, total);
    }
    // A place that nothing has read passes nothing on, not even a zero that its derivative could make a NaN of.
    let is_reached = writer.terms.is_nonzero(total);
    (indices, writer.only(total, is_reached))
}

/// For a read with no indices: the adjoint, where each index equals its subscript.
fn at_one_place(writer: &mut Writer<'_>, tensor: TensorId, slots: &[Slot], adjoint: TermId) -> (Vec<IndexId>, TermId) {
    let mut adjoint = adjoint;
    let indices = slots.iter().enumerate().map(|(dimension, slot)| {
        let &Slot::Computed(subscript) = slot else { unreachable!("it has no index") };
        let index = writer.along(tensor, dimension, writer.terms.span(subscript));
        let here = writer.terms.add(TermKind::Index(index), Type::Usize, writer.terms.span(subscript));
        let is_there = writer.terms.test(Op::Eq, &[here, subscript]);
        adjoint = writer.only(adjoint, is_there);
        index
    });
    (indices.collect(), adjoint)
}

/// It wraps, and so is right wherever the subscript is inside its dimension.
fn value_of(writer: &mut Writer<'_>, subscript: &Subscript, span: Span) -> TermId {
    let Writer { kernel, terms, .. } = writer;
    let number = |terms: &mut Terms, number: i128| {
        terms.add(TermKind::Literal(Constant::Int(number).to(Type::Usize)), Type::Usize, span)
    };
    let scalar = |terms: &mut Terms, scalar| {
        let value = terms.add(TermKind::Scalar(scalar), kernel.scalars[scalar].ty, span);
        terms.converted(Op::Cast, value, Type::Usize)
    };
    let mut parts = Vec::from_iter(subscript.shift.scalars.iter().map(|&(id, factor)| (scalar(terms, id), factor)));
    for &(index, factor) in &subscript.terms {
        let mut value = terms.add(TermKind::Index(index), Type::Usize, span);
        if let Some(Stride::Scalar(stride)) = subscript.stride(index) {
            let stride = scalar(terms, stride);
            value = terms.apply(Op::Mul, &[value, stride], Type::Usize);
        }
        parts.push((value, factor));
    }
    let constant = number(terms, subscript.shift.constant);
    parts.into_iter().fold(constant, |total, (value, factor)| {
        let factor = number(terms, factor);
        let part = terms.apply(Op::Mul, &[value, factor], Type::Usize);
        terms.apply(Op::Add, &[total, part], Type::Usize)
    })
}

/// The body of an operand's gradient, which has just that operand's entries. `total` is all that has reached it.
pub fn as_gradient(
    writer: &mut Writer<'_>,
    operand: TensorId,
    indices: &[IndexId],
    total: Option<TermId>,
    span: Span,
) -> Body {
    let value = total.unwrap_or_else(|| writer.zero(writer.kernel.tensors[operand].element, span));
    let format = &writer.kernel.tensors[operand].format;
    let may_have_gaps = format.is_sparse() || format.container == Container::Filled;
    Body { value, some: may_have_gaps.then(|| writer.has(operand, indices, span)) }
}
