//! Passes adjoints down through one statement after another, and keeps those that reach scalars and tensors.

use super::activity::Activity;
use super::sharing::Sharing;
use super::writer::Writer;
use super::{reads, reductions};
use crate::diagnostic::{Result, at, error};
use crate::expr::{Kinds, Op, Symbol};
use crate::ids::{IndexId, IndexSet, ScalarId, TensorId, TermId};
use crate::kernel::{Assignee, Head};
use crate::syntax::{Assigned, ReduceKind, TermKind};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

pub struct Adjoints<'a> {
    pub writer: Writer<'a>,
    activity: &'a Activity,
    scalars: HashMap<ScalarId, Vec<TermId>>,
    /// Each with the index that stands for each dimension in it.
    tensors: HashMap<TensorId, Vec<(Vec<IndexId>, TermId)>>,
}

/// What a term passes to one of its operands, for each value of `scope`.
pub struct Share {
    pub operand: TermId,
    pub scope: IndexSet,
    pub adjoint: TermId,
}

impl<'a> Adjoints<'a> {
    pub fn new(writer: Writer<'a>, activity: &'a Activity) -> Self {
        Self { writer, activity, scalars: HashMap::new(), tensors: HashMap::new() }
    }

    pub fn reach_scalar(&mut self, scalar: ScalarId, adjoint: TermId) {
        self.scalars.entry(self.activity.standing_for(scalar)).or_default().push(adjoint);
    }

    pub fn reach_tensor(&mut self, tensor: TensorId, indices: Vec<IndexId>, adjoint: TermId) {
        self.tensors.entry(tensor).or_default().push((indices, adjoint));
    }

    /// All that has reached it, if anything has.
    pub fn of_scalar(&mut self, scalar: ScalarId) -> Option<TermId> {
        let parts = self.scalars.remove(&scalar)?;
        self.writer.total(parts)
    }

    pub fn of_tensor(&mut self, tensor: TensorId, indices: &[IndexId]) -> Option<TermId> {
        let parts = self.tensors.remove(&tensor)?;
        let parts = Vec::from_iter(parts.iter().map(|(own, adjoint)| self.writer.renamed(*adjoint, own, indices)));
        self.writer.total(parts)
    }

    /// All the statements after it have been taken already.
    pub fn statement(&mut self, head: &Head, assigned: &Assigned) -> Result<()> {
        let root = assigned.body.value;
        let total = match &head.assignee {
            _ if !self.activity.is_active(root) => None,
            &Assignee::Variable(variable) => self.of_scalar(variable),
            Assignee::Place(place) | Assignee::Scatter(place, _) => self.of_tensor(place.tensor, &head.indices),
        };
        let Some(total) = total else { return Ok(()) };
        let mut sharing = Sharing::new(&mut self.writer, head, assigned);
        let adjoint = sharing.of_statement(&mut self.writer, head, assigned, total);

        // A term comes after its operands, so the last one has all its shares.
        let mut pending = BTreeMap::<TermId, Vec<TermId>>::new();
        let mut shares = vec![Share { operand: root, scope: IndexSet::of(&head.indices), adjoint }];
        loop {
            for Share { operand, scope, adjoint } in shares.into_iter().filter(|it| self.activity.is_active(it.operand))
            {
                let broadcast = scope.without(self.writer.free(operand));
                pending.entry(operand).or_default().push(self.writer.sum_over(broadcast, adjoint));
            }
            let Some((term, parts)) = pending.pop_last().filter(|_| !self.writer.is_full) else { return Ok(()) };
            let total = self.writer.total(parts).expect("it has a share");
            shares = self.pass(&mut sharing, term, total)?;
        }
    }

    fn pass(&mut self, sharing: &mut Sharing, term: TermId, adjoint: TermId) -> Result<Vec<Share>> {
        self.check(term)?;
        let kind = self.writer.terms.kind(term).clone();
        if let TermKind::Scalar(scalar) = kind {
            self.reach_scalar(scalar, adjoint);
            return Ok(Vec::new());
        }
        if let Some(tensor) = kind.tensor() {
            let (indices, adjoint) = reads::to_tensor(&mut self.writer, sharing, term, adjoint);
            self.reach_tensor(tensor, indices, adjoint);
            return Ok(Vec::new());
        }
        let writer = &mut self.writer;
        let adjoint = sharing.of_term(writer, term, adjoint);
        let adjoints = match kind {
            TermKind::Reduce(ref reduction) => {
                return Ok(vec![reductions::share(writer, sharing, term, reduction, adjoint)]);
            }
            TermKind::Apply(op, ref operands) => {
                let values = Vec::from_iter(operands.iter().chain([&term]).map(|&part| sharing.value(writer, part)));
                let algebra = &RefCell::new(&mut *writer.terms);
                let symbols = Vec::from_iter(values.into_iter().map(|term| Symbol { algebra, term }));
                let (&result, operands) = symbols.split_last().expect("it has the result");
                let derivative = op.law().derivative.expect("it is active");
                derivative(Symbol { algebra, term: adjoint }, operands, result).iter().map(|it| it.term).collect()
            }
            TermKind::If([condition, ..]) => {
                let holds = sharing.value(writer, condition);
                let fails = writer.terms.test(Op::Not, &[holds]);
                vec![adjoint, writer.only(adjoint, holds), writer.only(adjoint, fails)]
            }
            TermKind::Entry(body) => vec![sharing.where_some(writer, body, adjoint); body.parts().len()],
            _ => unreachable!("no other term is active"),
        };
        let scope = writer.free(term);
        Ok(kind
            .operands()
            .into_iter()
            .zip(adjoints)
            .map(|(operand, adjoint)| Share { operand, scope, adjoint })
            .collect())
    }

    /// Refuses an active term that has no derivative.
    fn check(&mut self, term: TermId) -> Result<()> {
        let Writer { kernel, terms, .. } = &mut self.writer;
        let ty = terms.ty(term);
        let is_complex = |part: &TermId| terms.ty(*part).is(Kinds::COMPLEX) && self.activity.is_active(*part);
        let (message, help) = match (terms.kind(term), self.activity.hidden_source(term)) {
            (&TermKind::Call(call, _), _) => (
                format!("the gradient would pass through `{}`, but it cannot see into a call", kernel.calls[call].name),
                "write that with the kernel's own operators and methods",
            ),
            (_, Some(parameter)) => (
                format!("plain Rust makes this from `{parameter}`, and the gradient cannot see into that"),
                "compute it with the kernel's own operators and reductions",
            ),
            (kind, _) if kind.operands().iter().chain([&term]).any(is_complex) => {
                ("the gradient would pass through a complex number".to_owned(), "compute with its two parts")
            }
            (TermKind::Reduce(reduction), _) if matches!(reduction.kind, ReduceKind::Custom { .. }) => {
                ("the gradient cannot pass through `reduce`".to_owned(), "use `sum`, `product`, `min` or `max`")
            }
            _ => {
                kernel.floats.extend((ty.is_hidden() && !kernel.floats.contains(&ty)).then_some(ty));
                return Ok(());
            }
        };
        Err(error(at(terms.span(term)), message, help))
    }
}
