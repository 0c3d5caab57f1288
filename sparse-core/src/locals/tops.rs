//! Gives each `top` a local tensor, which holds the entries that it keeps and is then read with `get`.
//!
//! On threads, the statement that makes the tensor picks them as they come. Where steps run at once, none can know what
//! the others have picked. All the entries are then stored, and each counts those that come before it.

use super::copier::{Copies, renamed};
use crate::budget::{Bounded, Exhausted};
use crate::expr::{Op, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{IndexId, IndexSet, TensorId, TermId};
use crate::kernel::{Head, Kernel, Place, Role, Statement, Tensor};
use crate::strategy::Strategy;
use crate::syntax::{Assigned, Body, ReduceKind, ReduceTerm, Term, TermKind, Terms, Top};
use proc_macro2::Span;
use std::collections::HashMap;

pub fn name(kernel: &mut Kernel, terms: &mut Terms, strategy: Strategy) -> Bounded<()> {
    let statements = std::mem::take(&mut terms.statements);
    terms.statements = Statement::flat_map(statements, &mut |head, mut assigned| {
        let mut namer = Namer { kernel, strategy, head: head.clone(), before: Vec::new() };
        let mut places = HashMap::<TermId, Place>::new();
        let originals =
            HashMap::<_, _>::from_iter(terms.under(assigned.roots(), |_| true).into_iter().filter_map(|id| {
                if let TermKind::IsStored(top) = terms.terms[id].kind { Some((id, top)) } else { None }
            }));
        let mut has_room = true;
        let copies = Copies::new(terms, assigned.roots(), |terms, id, kind| match kind {
            TermKind::Top(top) => {
                let place = namer.local(terms, top, terms.terms[id].span);
                has_room &= place.is_some();
                Some(TermKind::Stored(places.entry(id).insert_entry(place?).get().clone()))
            }
            TermKind::IsStored(_) => places.get(&originals[&id]).cloned().map(TermKind::Has),
            _ => None,
        });
        copies.apply(&mut assigned);
        namer.before.push(Statement::Action(head, assigned));
        if has_room { Ok(namer.before) } else { Err(Exhausted) }
    })?;
    Ok(())
}

struct Namer<'a> {
    kernel: &'a mut Kernel,
    strategy: Strategy,
    /// That of the statement which has the `top`s.
    head: Head,
    /// The statements that make the tensors.
    before: Vec<Statement<Assigned>>,
}

impl Namer<'_> {
    /// The place that stands for it. `None` if the kernel has too many indices.
    fn local(&mut self, terms: &mut Terms, top: &Top, span: Span) -> Option<Place> {
        let free = terms.free_indices();
        let others = top.body.parts().into_iter().map(|part| free[part]).fold(IndexSet::EMPTY, IndexSet::with);
        let indices = Vec::from_iter(others.without(top.along.into()).iter().chain([top.along]));
        let tensor = if self.strategy.steps_in_turn {
            self.make(terms, &indices, Assigned { top: Some(top.count), ..Assigned::of(top.body) })?
        } else {
            let all = self.make(terms, &indices, Assigned::of(top.body))?;
            let body = self.ranked(terms, Place::whole(all, &indices), top, span)?;
            self.make(terms, &indices, Assigned::of(body))?
        };
        Some(Place::whole(tensor, &indices))
    }

    fn twin(&mut self, index: IndexId) -> Option<IndexId> {
        self.kernel.has_room_for(1).then(|| self.kernel.twin(index))
    }

    fn make(&mut self, terms: &mut Terms, indices: &[IndexId], assigned: Assigned) -> Option<TensorId> {
        let own = indices.iter().map(|&index| self.twin(index)).collect::<Option<Vec<_>>>()?;
        let format = Format::uniform(Container::Tensor, LevelKind::Compressed, indices.len());
        let name = format!("top{}", self.kernel.tensors.count());
        let blank = Tensor::new(name, Role::Result, format, terms.terms[assigned.body.value].ty);
        let tensor = self.kernel.tensors.add(Tensor { indices: own.clone(), is_open: true, ..blank });
        for (dimension, &index) in own.iter().enumerate() {
            self.kernel.indices[index].writes = Some((tensor, dimension));
        }
        let body = renamed(terms, assigned.body, indices, &own);
        // It runs first, and reads at the subscripts that the statement has to check.
        let head = Head { bounds: self.head.bounds.clone(), ..self.head.making(tensor, &own) };
        self.before.push(Statement::Action(head, Assigned { body, ..assigned }));
        Some(tensor)
    }

    /// The entry at a place, if it is a number and fewer than the count come before it.
    fn ranked(&mut self, terms: &mut Terms, place: Place, top: &Top, span: Span) -> Option<Body> {
        let other = self.twin(top.along)?;
        let mut beside = place.clone();
        *beside.subscripts.last_mut()? = other.into();
        let element = self.kernel.tensors[place.tensor].element;
        let mut term = |kind: TermKind, ty: Type| terms.terms.add(Term { kind, ty, span });
        let [value, rival] = [&place, &beside].map(|place| term(TermKind::Stored(place.clone()), element));
        let [has, has_rival] = [place, beside].map(|place| term(TermKind::Has(place), Type::Bool));
        let [here, there] = [top.along, other].map(|index| term(TermKind::Index(index), Type::Usize));
        let mut test = |op: Op, x: TermId, y: TermId| term(TermKind::Apply(op, vec![x, y]), Type::Bool);
        let [is_greater, is_equal, is_earlier] =
            [test(Op::Gt, rival, value), test(Op::Eq, rival, value), test(Op::Lt, there, here)];
        let wins_tie = test(Op::And, is_equal, is_earlier);
        let wins = test(Op::Or, is_greater, wins_tie);
        let is_number = test(Op::Eq, value, value);
        let is_candidate = test(Op::And, has, is_number);
        let body = Body { value: wins, some: Some(has_rival) };
        let before = ReduceTerm {
            kind: ReduceKind::Count,
            indices: vec![other],
            body,
            conditional: false,
            family: None,
            ignores_extent: false,
            is_adjoint: false,
        };
        let before = term(TermKind::Reduce(before), Type::Usize);
        let is_kept = term(TermKind::Apply(Op::Lt, vec![before, top.count]), Type::Bool);
        Some(Body { value, some: Some(term(TermKind::Apply(Op::And, vec![is_candidate, is_kept]), Type::Bool)) })
    }
}
