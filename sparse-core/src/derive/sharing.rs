//! Gives a local tensor to each value and adjoint that costs a loop or a library call, so that it is computed once however
//! many gradients need it. `locals` later puts back those that only one does.
//!
//! That must never take rows times columns. So such a tensor has at most one long index, or else the entries of a tensor that
//! the kernel has anyway. Anything else stays a formula, which the planner can bracket in another way.

use super::writer::Writer;
use crate::expr::{Absent, Constant, Op, Type};
use crate::format::{Container, Format, LevelKind, MAX_RANK};
use crate::ids::{IndexId, IndexSet, TensorId, TermId};
use crate::kernel::{Assignee, Head, Place};
use crate::syntax::{Assigned, Body, Carried, ReduceKind, TermKind};
use std::collections::HashMap;

/// That for one statement of the kernel.
pub struct Sharing {
    /// What the gradient has for each of its terms.
    values: HashMap<TermId, TermId>,
    /// The indices of each dense tensor that it reads or makes.
    dense: Vec<IndexSet>,
}

impl Sharing {
    pub fn new(writer: &mut Writer<'_>, head: &Head, assigned: &Assigned) -> Self {
        let terms = writer.terms.under(assigned.roots(), |_| true);
        let places = terms.iter().filter_map(|&term| writer.terms.kind(term).place()).chain(head.place());
        let is_dense = |place: &&Place| {
            let tensor = &writer.kernel.tensors[place.tensor];
            !tensor.format.is_sparse() && !tensor.is_open
        };
        let dense = places.filter(is_dense).map(wholes).collect();
        let mut sharing = Self { values: HashMap::new(), dense };
        let root = assigned.body.value;
        let span = writer.terms.span(root);
        // A local tensor holds its own formula's value already.
        let own = match head.assignee {
            Assignee::Variable(variable) => Some(TermKind::Scalar(variable)),
            _ => {
                head.place().filter(|place| writer.kernel.tensors[place.tensor].is_open).cloned().map(TermKind::Stored)
            }
        };
        let is_whole =
            writer.free(root) == IndexSet::of(&head.indices) && matches!(writer.terms.kind(root), TermKind::Apply(..));
        if let Some(own) = own.filter(|_| is_whole) {
            sharing.values.insert(root, writer.terms.add(own, writer.terms.ty(root), span));
        }
        sharing
    }

    /// A term of the kernel, for a derivative to use.
    pub fn value(&mut self, writer: &mut Writer<'_>, term: TermId) -> TermId {
        for id in writer.terms.under(vec![term], |_| true) {
            if !self.values.contains_key(&id) {
                let value = self.new_value(writer, id);
                self.values.insert(id, value);
            }
        }
        self.values[&term]
    }

    /// The same term, over the values of its operands.
    pub fn operands_of(&mut self, writer: &mut Writer<'_>, term: TermId) -> TermId {
        let kind = writer.terms.kind(term).clone().map(&mut |child| self.value(writer, child));
        writer.terms.like(term, kind)
    }

    /// Those of its operands are known.
    fn new_value(&mut self, writer: &mut Writer<'_>, id: TermId) -> TermId {
        let kind = writer.terms.kind(id).map(&mut |child| self.values[&child]);
        if let TermKind::NonEmpty(reduction) = kind
            && let TermKind::Carried(Carried { value, .. }) = *writer.terms.kind(reduction)
        {
            let TermKind::Entry(Body { some: Some(some), .. }) = *writer.terms.kind(value) else {
                unreachable!("it is named so")
            };
            return some;
        }
        let own = writer.terms.like(id, kind.clone());
        let free = writer.free(id);
        let TermKind::Reduce(reduction) = kind else { return own };
        // Ahead of its branch, it could fail or call where the kernel does not.
        if !self.is_small(writer, free) || reduction.conditional && writer.terms.have_effects(vec![own]) {
            return own;
        }
        if reduction.body.some.is_none() {
            return name(writer, "t", free, Body::plain(own)).value;
        }
        let some = Some(writer.terms.ask(TermKind::NonEmpty, own));
        let named = name(writer, "t", free, Body { value: own, some });
        let value = writer.terms.like(own, TermKind::Entry(named));
        let always = writer.terms.truth(true, writer.terms.span(own));
        let carried = Carried { value, present: always, stored: always, reads_sparse: false, has_true_gaps: true };
        writer.terms.like(own, TermKind::Carried(carried))
    }

    /// The adjoint, where a body that may be an `Option` is `Some`.
    pub fn where_some(&mut self, writer: &mut Writer<'_>, body: Body, adjoint: TermId) -> TermId {
        let Some(some) = body.some else { return adjoint };
        let some = self.value(writer, some);
        writer.only(adjoint, some)
    }

    /// The adjoint of a statement's value, given all that has reached what it assigns to.
    pub fn of_statement(&mut self, writer: &mut Writer<'_>, head: &Head, assigned: &Assigned, total: TermId) -> TermId {
        let indices = IndexSet::of(&head.indices);
        let tensor = head.tensor().map(|id| (id, &writer.kernel.tensors[id]));
        match tensor {
            // Unless the kernel reads it, only its upstream gradient has reached it, and it need not be made.
            Some((_, tensor)) if !tensor.is_open && writer.terms.kind(total).place().is_some() => {
                self.where_some(writer, assigned.body, total)
            }
            Some((id, tensor)) => {
                let stem = format!("d_{}_", tensor.name.replace(' ', "_"));
                let is_exact =
                    (tensor.is_open || tensor.format.is_exact()) && tensor.format.container != Container::Filled;
                if !is_exact {
                    let adjoint = self.where_some(writer, assigned.body, total);
                    return self.of_term(writer, assigned.body.value, adjoint);
                }
                if head.indices.len() > 1 && long(writer, indices) == indices {
                    writer.ignore_extents(total);
                }
                let is_stored = writer.has(id, &head.indices, writer.terms.span(total));
                let adjoint = writer.only(total, is_stored);
                name(writer, &stem, indices, Body::plain(adjoint)).value
            }
            None => self.of_term(writer, assigned.body.value, total),
        }
    }

    /// The adjoint of a term that has operands to pass it to.
    pub fn of_term(&mut self, writer: &mut Writer<'_>, term: TermId, adjoint: TermId) -> TermId {
        let terms = &*writer.terms;
        let is_dear = |kind: &TermKind| match kind {
            TermKind::Apply(op, _) => op.law().is_transcendental,
            other => matches!(other, TermKind::Reduce(_)),
        };
        // The terms of a reduction would each compute it again.
        let is_repeated = matches!(terms.kind(term), TermKind::Reduce(_)) && !terms.kind(adjoint).children().is_empty();
        if !is_repeated && !terms.under(vec![adjoint], |_| true).into_iter().any(|id| is_dear(terms.kind(id))) {
            return adjoint;
        }
        let free = writer.free(adjoint);
        if self.is_small(writer, free) || mask(writer, adjoint, free).is_some() {
            return name(writer, "d", free, Body::plain(adjoint)).value;
        }
        // Where the term is absent, no parameter can change it.
        let Some(place) = mask(writer, term, free) else { return adjoint };
        let is_stored = writer.terms.add(TermKind::Has(place), Type::Bool, writer.terms.span(term));
        let adjoint = writer.only(adjoint, is_stored);
        let free = writer.free(adjoint);
        name(writer, "d", free, Body::plain(adjoint)).value
    }

    /// A new reduction over `indices`, which is needed only where the adjoint is present.
    pub fn where_wanted(
        &mut self,
        writer: &mut Writer<'_>,
        term: TermId,
        adjoint: TermId,
        indices: IndexSet,
    ) -> TermId {
        let is_wanted = writer.terms.ask(TermKind::IsStored, adjoint);
        let zero = writer.terms.zero_like(term);
        let value = writer.terms.like(term, TermKind::If([is_wanted, term, zero]));
        if let TermKind::Reduce(reduction) = &mut writer.terms.terms[term].kind {
            reduction.conditional = true;
        }
        let listed = Vec::from_iter(indices.iter());
        if listed.is_empty() {
            return writer.variable("t", value);
        }
        // An index that equals a dense operand costs one step, and not its whole range.
        if self.is_small(writer, indices) && listed.iter().all(|&index| writer.kernel.is_paid_for(index)) {
            let format = Format::uniform(Container::Array, LevelKind::Dense, listed.len());
            let tensor = writer.local("t", format, writer.terms.ty(term));
            writer.make(tensor, &listed, Body::plain(value));
            return writer.read(tensor, &listed, writer.terms.span(term));
        }
        if mask(writer, adjoint, indices).is_none() {
            return term;
        }
        let named = name(writer, "t", indices, Body { value: term, some: Some(is_wanted) }).value;
        let always = writer.terms.truth(true, writer.terms.span(term));
        let carried =
            Carried { value: named, present: always, stored: always, reads_sparse: false, has_true_gaps: true };
        writer.terms.like(term, TermKind::Carried(carried))
    }

    /// Whether a dense tensor over the indices would be no larger than a few of the kernel's own.
    fn is_small(&self, writer: &Writer<'_>, indices: IndexSet) -> bool {
        let count = indices.iter().count();
        count <= MAX_RANK
            && (long(writer, indices).iter().count() <= 1 || self.dense.iter().any(|dense| dense.covers(indices)))
    }
}

fn wholes(place: &Place) -> IndexSet {
    IndexSet::of(&Vec::from_iter(place.subscripts.iter().filter_map(|subscript| subscript.whole())))
}

/// All but those that run along the rows of a dense array, and along no sparse tensor.
fn long(writer: &Writer<'_>, indices: IndexSet) -> IndexSet {
    let is_short = |index: IndexId| {
        let dimensions = &writer.kernel.indices[index].dimensions;
        let tensor = |&(id, _): &(TensorId, usize)| &writer.kernel.tensors[id];
        dimensions.iter().any(|dimension| dimension.1 > 0 && !tensor(dimension).is_open)
            && dimensions.iter().all(|dimension| !tensor(dimension).format.is_sparse())
    };
    IndexSet::of(&Vec::from_iter(indices.iter().filter(|&index| !is_short(index))))
}

/// A place of a sparse or a local tensor that has all the long `indices`, and without which the term is constant.
fn mask(writer: &mut Writer<'_>, term: TermId, indices: IndexSet) -> Option<Place> {
    let long = long(writer, indices);
    let mut needed = HashMap::<TermId, Vec<Place>>::new();
    for id in writer.terms.under(vec![term], |_| true) {
        let kind = writer.terms.kind(id);
        let of = |part: &TermId| needed[part].clone();
        let is_zero = |part: TermId| matches!(writer.terms.kind(part), TermKind::Literal(value) if value.is_zero());
        let places = match kind {
            _ if let Some(place) = kind.place() => {
                let tensor = &writer.kernel.tensors[place.tensor];
                let has_gaps =
                    tensor.is_open || tensor.format.is_sparse() && tensor.format.container != Container::Filled;
                Vec::from_iter((has_gaps && wholes(place).covers(long)).then(|| place.clone()))
            }
            TermKind::Apply(op, operands) => match op.law().absent {
                Absent::Annihilates => operands.iter().flat_map(of).collect(),
                // A sparse divisor takes an absent dividend as a zero.
                Absent::AnnihilatesFromLeft
                    if matches!(
                        writer.terms.kind(operands[1]),
                        TermKind::Carried(_) | TermKind::Scalar(_) | TermKind::Literal(_) | TermKind::Reduce(_)
                    ) =>
                {
                    of(&operands[0])
                }
                _ if keeps_zeros(*op, operands.len()) => {
                    let mut common = of(&operands[0]);
                    common.retain(|place| operands.iter().all(|operand| needed[operand].contains(place)));
                    common
                }
                _ => Vec::new(),
            },
            &TermKind::If([condition, then, otherwise]) if is_zero(otherwise) => {
                [condition, then].iter().flat_map(of).collect()
            }
            TermKind::Entry(_) | TermKind::IsStored(_) => kind.operands().iter().flat_map(of).collect(),
            TermKind::Reduce(reduction) if matches!(reduction.kind, ReduceKind::Op(Op::Add)) => {
                let mut places = Vec::from_iter(reduction.body.parts().iter().flat_map(of));
                places.retain(|place| {
                    place.subscripts.iter().all(|it| !it.indices().meets(IndexSet::of(&reduction.indices)))
                });
                places
            }
            _ => Vec::new(),
        };
        let mut distinct = Vec::new();
        places.into_iter().for_each(|place| distinct.extend((!distinct.contains(&place)).then_some(place)));
        needed.insert(id, distinct);
    }
    needed.remove(&term)?.into_iter().next().filter(|_| indices.iter().count() <= MAX_RANK)
}

fn keeps_zeros(op: Op, operands: usize) -> bool {
    let is_arithmetic = op.law().derivative.is_some() && !matches!(op, Op::Powi | Op::Cast);
    is_arithmetic
        && op.evaluate(&vec![Constant::Float(0.0); operands], Type::F64, Type::F64).is_some_and(Constant::is_zero)
}

/// Computes the body here and now, and gives what reads it.
fn name(writer: &mut Writer<'_>, stem: &str, indices: IndexSet, body: Body) -> Body {
    let span = writer.terms.span(body.value);
    let indices = Vec::from_iter(indices.iter());
    if indices.is_empty() {
        let is_there = body.some.unwrap_or_else(|| writer.terms.ask(TermKind::IsStored, body.value));
        let some = Some(writer.variable(stem, is_there));
        let named = Body { value: writer.variable(stem, body.value), some };
        return if body.some.is_some() {
            named
        } else {
            Body::plain(writer.terms.like(named.value, TermKind::Entry(named)))
        };
    }
    let tensor = writer.local(
        stem,
        Format::uniform(Container::Tensor, LevelKind::Dense, indices.len()),
        writer.terms.ty(body.value),
    );
    writer.kernel.tensors[tensor].is_open = true;
    writer.make(tensor, &indices, body);
    Body { value: writer.read(tensor, &indices, span), some: body.some.map(|_| writer.has(tensor, &indices, span)) }
}
