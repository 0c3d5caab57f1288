//! Reads at computed subscripts.
//!
//! A dense tensor is checked where it is read. A sparse one cannot be, since the loops go only where it has entries. Its
//! access finds nothing outside the shape, and a check before the statement fails if the text would have read there.

use super::presence::{Analysis, Entry};
use crate::diagnostic::{Result, at, error};
use crate::expr::{Arena, Kinds, Node, Op, Subscript, Type};
use crate::ids::{ExprId, IndexId, TensorId, TermId};
use crate::kernel::{Kernel, Place};
use crate::syntax::{Gathered, TermKind};
use std::collections::HashMap;

/// Something without which a subscript may fail.
pub struct Need {
    /// The gather.
    term: TermId,
    condition: ExprId,
    /// True, unless it fails as the subscript does.
    attempt: ExprId,
}

impl Analysis<'_> {
    pub(super) fn gathered(&mut self, term: TermId, place: &Gathered) -> Result<Entry> {
        let at = Vec::from_iter(place.at.iter().map(|&subscript| self.entries[subscript].value));
        if !self.kernel.tensors[place.tensor].format.is_sparse() {
            return Ok(self.dense(place.tensor, &at));
        }
        let mut subscripts = Vec::new();
        for (dimension, affine) in place.affine.iter().enumerate() {
            if let Some(affine) =
                affine.clone().filter(|affine| !affine.is_shift() || !self.kernel.has_variable(affine))
            {
                subscripts.push(affine);
                continue;
            }
            let mut conditions = Vec::new();
            let total = total(self.kernel, at[dimension], &mut conditions);
            self.check_is_simple(total, place, dimension)?;
            let arena = &mut self.kernel.exprs;
            subscripts.push(arena.subscript(total));
            if place.is_tested {
                continue;
            }
            let size = arena.add(Node::Size(place.tensor, dimension), Type::Usize);
            conditions.push(arena.apply(Op::Lt, &[total, size]));
            let mut alone = vec![arena.zero(Type::Usize); at.len()];
            alone[dimension] = at[dimension];
            let attempt = arena.add(Node::Within(place.tensor, alone), Type::Bool);
            self.needs.extend(conditions.into_iter().map(|condition| Need { term, condition, attempt }));
        }
        Ok(self.stored(&Place { tensor: place.tensor, subscripts, is_padded: true }))
    }

    fn dense(&mut self, tensor: TensorId, at: &[ExprId]) -> Entry {
        let gather = |kernel: &mut Kernel, tensor: TensorId, at| {
            kernel.exprs.add(Node::Gather(tensor, at), kernel.tensors[tensor].element)
        };
        let value = gather(self.kernel, tensor, at.to_vec());
        let present = match self.held(tensor) {
            Some(held) => held.at(self.kernel, value, |kernel, flags, dimensions| {
                gather(kernel, flags, dimensions.iter().map(|&dimension| at[dimension]).collect())
            }),
            None => self.kernel.exprs.truth(true),
        };
        Entry { value, present, stored: present }
    }

    fn check_is_simple(&self, subscript: ExprId, place: &Gathered, dimension: usize) -> Result<()> {
        let arena = &self.kernel.exprs;
        let facts = arena.facts(subscript);
        if !facts.effects && !facts.loops && arena.sparse_accesses_under(&[subscript]).is_empty() {
            return Ok(());
        }
        let name = &self.kernel.tensors[place.tensor].name;
        let message = format!(
            "`{name}` is sparse, so its subscripts cannot call, reduce, read a sparse tensor or divide signed numbers"
        );
        let indices = self.kernel.names(&Vec::from_iter(facts.free.iter()));
        let help = match facts.free.is_empty() {
            true => "compute this first, in a `let` before the statement".to_owned(),
            false => format!("compute these first, in a dense tensor: `let at: Vec<usize> = |{indices}| ..;`"),
        };
        Err(error(at(self.terms.terms[place.at[dimension]].span), message, help))
    }

    /// False, unless it fails where the text reads a sparse tensor out of bounds.
    pub(super) fn subscript_check(&mut self) -> Option<ExprId> {
        if self.needs.is_empty() {
            return None;
        }
        let demands = self.demands();
        let arena = &mut self.kernel.exprs;
        let each = Vec::from_iter(self.needs.iter().map(|need| check(arena, need, demands[&need.term])));
        Some(arena.or_all(each))
    }

    /// The condition on which each term is evaluated.
    fn demands(&mut self) -> HashMap<TermId, ExprId> {
        let arena = &mut self.kernel.exprs;
        let value = |term: TermId| self.entries[term].value;
        let always = arena.truth(true);
        let some = self.assigned.body.some;
        let wanted = some.map_or(always, value);
        let roots = self.assigned.roots();
        let mut demands =
            HashMap::from_iter(roots.iter().map(|&root| (root, if Some(root) == some { always } else { wanted })));
        for id in self.terms.under(roots, |_| true).into_iter().rev() {
            let term = &self.terms.terms[id];
            let is_lazy = term.ty == Type::Bool;
            for (place, child) in term.kind.children().into_iter().enumerate() {
                let condition = match (&term.kind, place) {
                    (&TermKind::If([condition, ..]), 1) => value(condition),
                    (&TermKind::If([condition, ..]), 2) => arena.not(value(condition)),
                    (TermKind::Apply(Op::And, sides), 1) if is_lazy => value(sides[0]),
                    (TermKind::Apply(Op::Or, sides), 1) if is_lazy => arena.not(value(sides[0])),
                    (TermKind::Reduce(reduction), 1) => reduction.body.some.map_or(always, value),
                    _ => always,
                };
                let here = arena.and(demands[&id], condition);
                demands.entry(child).and_modify(|elsewhere| *elsewhere = arena.or(*elsewhere, here)).or_insert(here);
            }
        }
        demands
    }
}

/// The same value wherever the `conditions` that this adds hold. A gather or a division in it cannot fail.
fn total(kernel: &mut Kernel, e: ExprId, conditions: &mut Vec<ExprId>) -> ExprId {
    if !kernel.exprs.facts(e).effects || kernel.exprs.facts(e).loops || kernel.exprs.budget.is_exhausted() {
        return e;
    }
    let mut children =
        Vec::from_iter(kernel.exprs.children(e).into_iter().map(|child| total(kernel, child, conditions)));
    let arena = &mut kernel.exprs;
    match *arena.node(e) {
        Node::Gather(tensor, _) => {
            let subscripts: Vec<Subscript> = children.iter().map(|&child| arena.subscript(child)).collect();
            if children
                .iter()
                .any(|&child| arena.facts(child).effects || !arena.sparse_accesses_under(&[child]).is_empty())
            {
                return e;
            }
            let access = kernel.access(&Place { tensor, subscripts, is_padded: true });
            conditions.push(kernel.exprs.has(access));
            return kernel.exprs.read(access);
        }
        Node::Within(tensor, _) if children.iter().all(|&child| !arena.facts(child).effects) => {
            for (dimension, &child) in children.iter().enumerate() {
                let size = arena.add(Node::Size(tensor, dimension), Type::Usize);
                conditions.push(arena.apply(Op::Lt, &[child, size]));
            }
            return arena.truth(true);
        }
        Node::Apply(op, _) if arena.may_divide_by_zero(op, &children) && arena.ty(e).is(Kinds::UNSIGNED) => {
            let one = arena.int(1, arena.ty(e));
            conditions.push(arena.is_nonzero(children[1]));
            children[1] = arena.apply(Op::Max, &[children[1], one]);
        }
        _ => {}
    }
    arena.with_children(e, &children)
}

/// The loops that look for a failure run only if the condition is false somewhere, which takes less to find out.
fn check(arena: &mut Arena, need: &Need, demand: ExprId) -> ExprId {
    let is_unmet = arena.not(need.condition);
    let fails = arena.not(need.attempt);
    let mut failure = arena.and_all([is_unmet, demand, fails]);
    let mut is_ever_unmet = is_unmet;
    if let Some((index, worst)) = worst_case(arena, need.condition) {
        let extent = arena.extent(index);
        let is_reached = arena.is_nonzero(extent);
        let is_only_use = arena.accesses_under(&[failure]).is_empty() && !arena.free(demand).has(index);
        let mut at_worst = |e: ExprId| {
            let there = arena.rewrite(e, &mut |arena, e| (*arena.node(e) == Node::Index(index)).then_some(worst));
            arena.and(is_reached, there)
        };
        is_ever_unmet = at_worst(is_unmet);
        failure = if is_only_use { at_worst(failure) } else { failure };
    }
    let [is_ever_unmet, ever_fails] =
        [is_ever_unmet, failure].map(|holds| match Vec::from_iter(arena.free(holds).iter()) {
            indices if indices.is_empty() => holds,
            indices => arena.any(&indices, holds, true),
        });
    arena.and(is_ever_unmet, ever_fails)
}

/// For `i / m < size` or `i % m < size`, the value of `i` at which the left side is greatest.
fn worst_case(arena: &mut Arena, condition: ExprId) -> Option<(IndexId, ExprId)> {
    let Node::Apply(Op::Lt, sides) = arena.node(condition) else { return None };
    let Node::Apply(op @ (Op::Div | Op::Rem), ref operands) = *arena.node(sides[0]) else { return None };
    let divisor = operands[1];
    let Node::Index(index) = *arena.node(operands[0]) else { return None };
    if !arena.free(divisor).is_empty() {
        return None;
    }
    let extent = arena.extent(index);
    let past = if op == Op::Div { extent } else { arena.apply(Op::Min, &[extent, divisor]) };
    let one = arena.int(1, Type::Usize);
    Some((index, arena.apply(Op::Sub, &[past, one])))
}
