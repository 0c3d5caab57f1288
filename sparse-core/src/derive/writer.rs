//! Adds the statements of a gradient.
//!
//! An adjoint is written with the indices of the kernel's own text, so one index may be both free in it and bound by a
//! reduction inside it. Each statement is therefore copied, and every closure in the copy gets indices of its own.

use crate::expr::{Algebra, Constant, Op, Type};
use crate::format::Format;
use crate::ids::{IndexId, IndexSet, ScalarId, Table, TensorId, TermId};
use crate::kernel::{Assignee, Head, Index, Kernel, Place, Role, Scalar, Tensor};
use crate::syntax::{Assigned, Body, Carried, ReduceKind, ReduceTerm, TermKind, Terms};
use proc_macro2::Span;
use quote::ToTokens;
use std::cell::RefCell;
use std::collections::HashMap;

pub struct Writer<'a> {
    pub kernel: &'a mut Kernel,
    pub terms: &'a mut Terms,
    pub statements: Vec<(Head, Assigned)>,
    /// Whether it has run out of indices, so that what it has written since is wrong.
    pub is_full: bool,
    /// The indices of each term, as far as they have been asked for.
    free: Table<TermId, IndexSet>,
}

/// What each index is called in a copy.
type Names = Vec<(IndexId, IndexId)>;

#[derive(Clone, Copy, PartialEq)]
enum Binders {
    Kept,
    Fresh,
}

impl<'a> Writer<'a> {
    pub fn new(kernel: &'a mut Kernel, terms: &'a mut Terms) -> Self {
        Self { kernel, terms, statements: Vec::new(), is_full: false, free: Table::default() }
    }

    pub fn free(&mut self, term: TermId) -> IndexSet {
        for id in self.terms.terms.ids().skip(self.free.count()) {
            self.kernel.exprs.budget.spend(64);
            let indices = self.terms.kind(id).free(|child| self.free[child]);
            self.free.add(indices);
        }
        self.free[term]
    }

    pub fn zero(&mut self, ty: Type, span: Span) -> TermId {
        self.terms.add(TermKind::Literal(Constant::Int(0)), ty, span)
    }

    /// It is absent where the condition is false.
    pub fn only(&mut self, term: TermId, condition: TermId) -> TermId {
        only(self.terms, term, condition)
    }

    pub fn total(&mut self, terms: impl IntoIterator<Item = TermId>) -> Option<TermId> {
        terms.into_iter().reduce(|total, term| self.terms.apply(Op::Add, &[total, term], self.terms.ty(total)))
    }

    /// Sums an adjoint.
    pub fn sum_over(&mut self, indices: IndexSet, term: TermId) -> TermId {
        let indices = Vec::from_iter(indices.iter());
        if indices.is_empty() {
            return term;
        }
        let sum = self.terms.reduce(ReduceKind::Op(Op::Add), &indices, Body::plain(term));
        if let TermKind::Reduce(reduction) = &mut self.terms.terms[sum].kind {
            reduction.is_adjoint = true;
        }
        sum
    }

    /// Lets each sum that a [total](Self::total) adds up be present even over an empty range. A tensor of that total can
    /// then be seen to have the pattern of their terms.
    pub fn ignore_extents(&mut self, total: TermId) {
        for part in self.terms.under(vec![total], |kind| matches!(kind, TermKind::Apply(Op::Add, _))) {
            if let TermKind::Reduce(sum @ ReduceTerm { kind: ReduceKind::Op(Op::Add), .. }) =
                &mut self.terms.terms[part].kind
            {
                sum.ignores_extent = true;
            }
        }
    }

    pub fn read(&mut self, tensor: TensorId, indices: &[IndexId], span: Span) -> TermId {
        self.terms.add(TermKind::Read(Place::whole(tensor, indices)), self.kernel.tensors[tensor].element, span)
    }

    pub fn has(&mut self, tensor: TensorId, indices: &[IndexId], span: Span) -> TermId {
        self.terms.add(TermKind::Has(Place::whole(tensor, indices)), Type::Bool, span)
    }

    /// A local tensor that no statement makes yet.
    pub fn local(&mut self, stem: &str, format: Format, element: Type) -> TensorId {
        let name = format!("{stem}{}", self.kernel.tensors.count());
        self.kernel.tensors.add(Tensor::new(name, Role::Result, format, element))
    }

    /// Computes a term with no indices here and now.
    pub fn variable(&mut self, stem: &str, term: TermId) -> TermId {
        let source = quote::format_ident!("{stem}{}", self.kernel.scalars.count()).into_token_stream();
        let variable = self.kernel.scalars.add(Scalar { source, is_variable: true, ty: self.terms.ty(term), after: 0 });
        self.assign(variable, term);
        self.terms.like(term, TermKind::Scalar(variable))
    }

    pub fn assign(&mut self, variable: ScalarId, term: TermId) {
        self.push(Assignee::Variable(variable), Vec::new(), Assigned::of(Body::plain(term)));
    }

    pub fn make(&mut self, tensor: TensorId, indices: &[IndexId], body: Body) {
        let names = self.twins(indices);
        let place = self.written(tensor, Vec::from_iter(names.iter().map(|name| name.1)));
        self.push(Assignee::Place(place), names, Assigned::of(body));
    }

    /// Makes a tensor with the shape of `model` by adding up the term over `indices`. Each subscript is one of those, or a term.
    pub fn scatter(&mut self, tensor: TensorId, model: TensorId, indices: IndexSet, slots: &[Slot], term: TermId) {
        let names = self.twins(&Vec::from_iter(indices.iter()));
        let mut at = Vec::new();
        let each = slots.iter().enumerate().map(|(dimension, slot)| match *slot {
            Slot::Index(index) => renamed(&names, index),
            Slot::Computed(subscript) => {
                at.push(subscript);
                self.along(model, dimension, self.terms.span(subscript))
            }
        });
        let own = each.collect();
        let place = self.written(tensor, own);
        self.push(Assignee::Scatter(place, Op::Add), names, Assigned { at, ..Assigned::of(Body::plain(term)) });
    }

    fn written(&mut self, tensor: TensorId, indices: Vec<IndexId>) -> Place {
        for (dimension, &index) in indices.iter().enumerate() {
            self.kernel.indices[index].writes = Some((tensor, dimension));
        }
        let place = Place::whole(tensor, &indices);
        self.kernel.tensors[tensor].indices = indices;
        place
    }

    fn push(&mut self, assignee: Assignee, names: Names, mut assigned: Assigned) {
        let mut copies = HashMap::new();
        assigned.body = assigned.body.map(&mut |term| self.copy(term, &names, Binders::Fresh, &mut copies));
        assigned.at.iter_mut().for_each(|term| *term = self.copy(*term, &names, Binders::Fresh, &mut copies));
        let bounds = self.terms.late_bounds(self.kernel, assigned.roots());
        let indices = names.into_iter().map(|(_, twin)| twin).collect();
        self.statements.push((Head { assignee, indices, bounds, is_in_loop: false }, assigned));
    }

    /// A new index over one dimension of a tensor.
    pub fn along(&mut self, tensor: TensorId, dimension: usize, span: Span) -> IndexId {
        let name = format!("{}{dimension}", self.kernel.tensors[tensor].name);
        let index = Index { dimensions: vec![(tensor, dimension)], ..Index::new(name, span) };
        self.is_full |= !self.kernel.has_room_for(1);
        if self.is_full {
            self.kernel.indices.ids().next().expect("it is full")
        } else {
            self.kernel.indices.add(index)
        }
    }

    fn twins(&mut self, indices: &[IndexId]) -> Names {
        self.is_full |= !self.kernel.has_room_for(indices.len());
        indices.iter().map(|&index| (index, if self.is_full { index } else { self.kernel.twin(index) })).collect()
    }

    /// With each of `from` replaced by that of `to`, wherever it is free.
    pub fn renamed(&mut self, term: TermId, from: &[IndexId], to: &[IndexId]) -> TermId {
        let names = Vec::from_iter(from.iter().copied().zip(to.iter().copied()));
        self.copy(term, &names, Binders::Kept, &mut HashMap::new())
    }

    fn copy(
        &mut self,
        term: TermId,
        names: &Names,
        binders: Binders,
        copies: &mut HashMap<(TermId, Names), TermId>,
    ) -> TermId {
        let free = self.free(term);
        let mut names = names.clone();
        names.retain(|&(index, _)| free.has(index));
        if let Some(&known) = copies.get(&(term, names.clone())) {
            return known;
        }
        if self.kernel.exprs.budget.is_exhausted() {
            self.is_full = true;
            return term;
        }
        let mut inner = names.clone();
        let mut kind = self.terms.kind(term).clone();
        if let (TermKind::Reduce(reduction), Binders::Fresh) = (&mut kind, binders) {
            inner.extend(self.twins(&reduction.indices));
            reduction.indices.iter_mut().for_each(|index| *index = renamed(&inner, *index));
        }
        let mut kind = kind.map(&mut |child| self.copy(child, &inner, binders, copies));
        kind.rename(|index| renamed(&names, index));
        let copy = self.terms.like(term, kind);
        *copies.entry((term, names)).or_insert(copy)
    }
}

/// One subscript of a scatter.
#[derive(Clone, Copy)]
pub enum Slot {
    Index(IndexId),
    Computed(TermId),
}

fn renamed(names: &Names, index: IndexId) -> IndexId {
    names.iter().find(|name| name.0 == index).map_or(index, |name| name.1)
}

fn only(terms: &mut Terms, term: TermId, condition: TermId) -> TermId {
    let is_present = terms.ask(TermKind::IsStored, term);
    let some = Some(terms.test(Op::And, &[condition, is_present]));
    terms.like(term, TermKind::Entry(Body { value: term, some }))
}

impl Algebra for RefCell<&mut Terms> {
    fn ty(&self, term: TermId) -> Type {
        self.borrow().ty(term)
    }

    fn apply(&self, op: Op, operands: &[TermId], ty: Type) -> TermId {
        self.borrow_mut().apply(op, operands, ty)
    }

    fn whole_number(&self, number: i128, like: TermId) -> TermId {
        self.borrow_mut().like(like, TermKind::Literal(Constant::Int(number)))
    }

    fn quotient(&self, dividend: TermId, divisor: TermId) -> TermId {
        let terms = &mut **self.borrow_mut();
        let always = terms.truth(true, terms.span(divisor));
        let dense =
            Carried { value: divisor, present: always, stored: always, reads_sparse: false, has_true_gaps: true };
        let divisor = terms.like(divisor, TermKind::Carried(dense));
        terms.apply(Op::Div, &[dividend, divisor], terms.ty(dividend))
    }

    fn choose(&self, condition: TermId, then: TermId, otherwise: TermId) -> TermId {
        let terms = &mut **self.borrow_mut();
        // Whichever is chosen, it is absent where the second is.
        let value = terms.like(otherwise, TermKind::If([condition, then, otherwise]));
        let [present, stored] = [TermKind::IsStored, TermKind::IsKept].map(|question| terms.ask(question, otherwise));
        terms.like(
            value,
            TermKind::Carried(Carried { value, present, stored, reads_sparse: false, has_true_gaps: true }),
        )
    }

    fn only(&self, term: TermId, condition: TermId) -> TermId {
        only(&mut self.borrow_mut(), term, condition)
    }
}
