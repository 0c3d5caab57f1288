//! The kernel while it gains the tensors, scalars and terms that its tasks need.

use super::steps::{Distribution, Share, Step};
use crate::Compiled;
use crate::diagnostic::{Result, too_complex};
use crate::expr::Type;
use crate::format::{Container, Format, LevelKind};
use crate::ids::{IndexId, ScalarId, Table, TensorId, TermId};
use crate::kernel::{Assignee, Head, Index, Kernel, Place, Returned, Role, Scalar, Statement, Tensor};
use crate::sparsity::Survey;
use crate::syntax::{Assigned, Body, Term, TermKind, Terms};
use proc_macro2::Span;
use quote::ToTokens;
use std::collections::HashMap;

pub struct Draft<'a> {
    pub kernel: Kernel,
    pub terms: Terms,
    pub name: &'a syn::Ident,
    /// Runs over the ranks' partial results.
    pub rank: IndexId,
    /// The kernel as it was written, whose shapes are checked on entry.
    entry: Kernel,
    /// What those checks give besides.
    measures: Vec<(Measure, ScalarId)>,
    /// Each dimension of a copy, as one of its source.
    origins: HashMap<(TensorId, usize), (TensorId, usize)>,
    shares: Vec<Share>,
}

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Extent(IndexId),
    Size(TensorId, usize),
}

impl<'a> Draft<'a> {
    pub fn new(mut kernel: Kernel, terms: Terms, name: &'a syn::Ident) -> Result<Self> {
        if !kernel.has_room_for(1) {
            return Err(too_complex(name));
        }
        let entry = kernel.clone();
        let rank = kernel.indices.add(Index::new("rank".to_owned(), name.span()));
        Ok(Self { kernel, terms, name, rank, entry, measures: Vec::new(), origins: HashMap::new(), shares: Vec::new() })
    }

    pub fn check_budget(&self) -> Result<()> {
        self.kernel.exprs.budget.spend(self.terms.terms.count());
        self.kernel.exprs.budget.check().map_err(|_| too_complex(self.name))
    }

    /// Asks `sparsity` about a body at these indices. `None` if it has a mistake, or is too much work.
    pub fn survey<R>(&mut self, indices: &[IndexId], body: Body, ask: impl FnOnce(&mut Survey<'_>) -> R) -> Option<R> {
        let variable = Assignee::Variable(self.scalar("survey", Type::Bool));
        let head = Head { assignee: variable, indices: indices.to_vec(), bounds: Vec::new(), is_in_loop: false };
        Survey::of(&self.kernel, &self.terms, &head, &Assigned::of(body), ask)
    }

    pub fn read(&mut self, tensor: TensorId, indices: &[IndexId], span: Span) -> TermId {
        self.terms.add(TermKind::Read(Place::whole(tensor, indices)), self.kernel.tensors[tensor].element, span)
    }

    /// What `get` gives.
    pub fn get(&mut self, tensor: TensorId, indices: &[IndexId], span: Span) -> Body {
        let place = Place::whole(tensor, indices);
        let some = Some(self.terms.add(TermKind::Has(place.clone()), Type::Bool, span));
        Body { value: self.terms.add(TermKind::Stored(place), self.kernel.tensors[tensor].element, span), some }
    }

    pub fn value_of(&mut self, scalar: ScalarId, span: Span) -> TermId {
        self.terms.add(TermKind::Scalar(scalar), self.kernel.scalars[scalar].ty, span)
    }

    pub fn fresh_call(&self, roots: Vec<TermId>) -> Option<TermId> {
        self.terms.fresh_call(&self.kernel, roots)
    }

    /// One that the steps give a value. No two have one name, since sums are taken to be the same by their spelling.
    pub fn scalar(&mut self, name: &str, ty: Type) -> ScalarId {
        let source = quote::format_ident!("{name}{}", self.kernel.scalars.count()).into_token_stream();
        self.kernel.scalars.add(Scalar { source, is_variable: false, ty, after: 0 })
    }

    pub fn variable(&mut self, name: &str, ty: Type) -> ScalarId {
        let id = self.scalar(name, ty);
        self.kernel.scalars[id].is_variable = true;
        id
    }

    /// A plain one over these indices, which a task makes.
    pub fn tensor(&mut self, name: &str, format: Format, indices: &[IndexId], element: Type) -> TensorId {
        let blank = Tensor::new(name.to_owned(), Role::Result, format, element);
        self.kernel.tensors.add(Tensor { indices: indices.to_vec(), ..blank })
    }

    pub fn distributed(&mut self, name: &str, format: Format, indices: &[IndexId], element: Type) -> TensorId {
        let id = self.tensor(name, format, indices, element);
        self.kernel.tensors[id].is_distributed = true;
        id
    }

    /// A name that no other tensor has.
    pub fn fresh_name(&self, stem: &str) -> String {
        format!("{stem}{}", self.kernel.tensors.count())
    }

    /// `tensor` has the `dimensions` of `source`, in that order.
    pub fn copy(&mut self, source: TensorId, tensor: Tensor, dimensions: impl Iterator<Item = usize>) -> TensorId {
        let copy = self.kernel.tensors.add(tensor);
        self.origins.extend(dimensions.enumerate().map(|(new, old)| ((copy, new), (source, old))));
        copy
    }

    pub fn extent(&mut self, index: IndexId) -> ScalarId {
        self.measure(Measure::Extent(self.entry.representative(index)))
    }

    /// That of the whole tensor. Dimensions that the kernel is known to check against each other have the same scalar.
    pub fn size(&mut self, tensor: TensorId, dimension: usize) -> ScalarId {
        if let Some(&(source, dimension)) = self.origins.get(&(tensor, dimension)) {
            return self.size(source, dimension);
        }
        let spans = |index: &Index| {
            index.writes == Some((tensor, dimension))
                || !index.has_own_range() && index.dimensions.contains(&(tensor, dimension))
        };
        let made = self.kernel.tensors[tensor].indices.get(dimension).copied();
        match made.or_else(|| self.entry.indices.iter().find(|(_, index)| spans(index)).map(|(id, _)| id)) {
            Some(index) => self.extent(index),
            None => self.measure(Measure::Size(tensor, dimension)),
        }
    }

    fn measure(&mut self, measure: Measure) -> ScalarId {
        if let Some(&(_, known)) = self.measures.iter().find(|(other, _)| *other == measure) {
            return known;
        }
        let scalar = self.scalar("size", Type::Usize);
        self.measures.push((measure, scalar));
        scalar
    }

    pub fn share(&mut self, owner: IndexId) -> Share {
        let rows = self.extent(owner);
        self.shares.iter().copied().find(|share| share.rows == rows).unwrap_or_else(|| {
            let share =
                Share { rows, first: self.scalar("first", Type::Usize), count: self.scalar("own", Type::Usize) };
            self.shares.push(share);
            share
        })
    }

    pub fn finish(mut self, steps: Vec<Step>, notes: Vec<String>) -> Result<Compiled> {
        let rows = self.kernel.results.clone().into_iter().map(|result| match result {
            Returned::Tensor(tensor) if self.kernel.tensors[tensor].is_distributed => Some(self.size(tensor, 0)),
            _ => None,
        });
        let rows = rows.collect();
        let Self { kernel, name, mut entry, measures, .. } = self;
        let mut terms = Terms { terms: Table::default(), statements: Vec::new() };
        entry.results.clear();
        for &(measure, scalar) in &measures {
            let kind = match measure {
                Measure::Extent(index) => TermKind::Extent(index),
                Measure::Size(tensor, dimension) => TermKind::Size(tensor, dimension),
            };
            let value = terms.terms.add(Term { kind, ty: Type::Usize, span: name.span() });
            let variable = entry.scalars.add(Scalar { is_variable: true, ..kernel.scalars[scalar].clone() });
            let head = Head {
                assignee: Assignee::Variable(variable),
                indices: Vec::new(),
                bounds: Vec::new(),
                is_in_loop: false,
            };
            terms.statements.push(Statement::Action(head, Assigned::of(Body::plain(value))));
            entry.results.push(Returned::Variable(variable));
        }
        entry.returns_tuple = true;
        entry.warnings = kernel.warnings.clone();
        let measures = measures.into_iter().map(|(_, scalar)| scalar).collect();
        let distribution = Some(Box::new(Distribution { kernel, measures, rows, steps }));
        Ok(Compiled { distribution, ..Compiled::of_terms(entry, &terms, notes, name)? })
    }
}

pub fn dense(rank: usize) -> Format {
    Format::uniform(Container::Array, LevelKind::Dense, rank)
}

pub fn compressed(rank: usize) -> Format {
    Format::uniform(Container::Tensor, LevelKind::Compressed, rank)
}

/// With a slot for each row if that `is_affordable`, as in CSR.
pub fn by_rows(kernel: &Kernel, indices: &[IndexId], is_affordable: bool) -> Format {
    let mut format = Format { index_type: kernel.index_type_along(indices), ..compressed(indices.len()) };
    if is_affordable && indices.len() > 1 {
        format.levels[0].kind = LevelKind::Dense;
    }
    format
}
