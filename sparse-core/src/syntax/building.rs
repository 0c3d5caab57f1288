//! Adds terms, for the stages that write statements of their own. Each takes its span from its first operand.

use super::{Body, ReduceKind, ReduceTerm, Term, TermKind, Terms};
use crate::expr::{Constant, Op, Type};
use crate::ids::{IndexId, TermId};
use proc_macro2::Span;

impl Terms {
    pub fn add(&mut self, kind: TermKind, ty: Type, span: Span) -> TermId {
        self.terms.add(Term { kind, ty, span })
    }

    pub fn kind(&self, term: TermId) -> &TermKind {
        &self.terms[term].kind
    }

    pub fn ty(&self, term: TermId) -> Type {
        self.terms[term].ty
    }

    pub fn span(&self, term: TermId) -> Span {
        self.terms[term].span
    }

    /// One with the type and the span of `model`.
    pub fn like(&mut self, model: TermId, kind: TermKind) -> TermId {
        self.add(kind, self.ty(model), self.span(model))
    }

    /// A `bool` about a term, such as [`TermKind::IsStored`].
    pub fn ask(&mut self, question: fn(TermId) -> TermKind, term: TermId) -> TermId {
        self.add(question(term), Type::Bool, self.span(term))
    }

    pub fn apply(&mut self, op: Op, operands: &[TermId], ty: Type) -> TermId {
        self.add(TermKind::Apply(op, operands.to_vec()), ty, self.span(operands[0]))
    }

    pub fn test(&mut self, op: Op, operands: &[TermId]) -> TermId {
        self.apply(op, operands, Type::Bool)
    }

    /// `op` is a conversion, such as `Widen`.
    pub fn converted(&mut self, op: Op, term: TermId, ty: Type) -> TermId {
        if self.ty(term) == ty { term } else { self.apply(op, &[term], ty) }
    }

    pub fn zero_like(&mut self, term: TermId) -> TermId {
        self.like(term, TermKind::Literal(Constant::Int(0)))
    }

    pub fn truth(&mut self, value: bool, span: Span) -> TermId {
        self.add(TermKind::Literal(Constant::Bool(value)), Type::Bool, span)
    }

    pub fn is_nonzero(&mut self, term: TermId) -> TermId {
        let zero = self.zero_like(term);
        self.test(Op::Ne, &[term, zero])
    }

    /// It has the type of its terms, unless it gives a count or a place.
    pub fn reduce(&mut self, kind: ReduceKind, indices: &[IndexId], body: Body) -> TermId {
        let ty =
            if matches!(kind, ReduceKind::Count | ReduceKind::Place(_)) { Type::Usize } else { self.ty(body.value) };
        let reduction = ReduceTerm {
            kind,
            indices: indices.to_vec(),
            body,
            conditional: false,
            family: None,
            ignores_extent: false,
            is_adjoint: false,
        };
        self.add(TermKind::Reduce(reduction), ty, self.span(body.value))
    }
}

impl Body {
    pub fn plain(value: TermId) -> Self {
        Self { value, some: None }
    }
}
