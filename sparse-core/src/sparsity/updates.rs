//! Decides where a statement changes a target that it does not rebuild: one that is dense, one that has to keep its
//! pattern, or one that terms are scattered into.

use super::Outcome;
use super::absent::{self, narrowed};
use super::presence::{Analysis, Entry};
use crate::diagnostic::{Error, Result, at, error};
use crate::expr::{Guarded, Identity, Kinds, Node, Op};
use crate::ids::{ExprId, IndexSet, TermId};
use crate::kernel::{Assignee, Place};
use crate::syntax::{Body, Gathered, TermKind};
use std::collections::BTreeSet;

impl Analysis<'_> {
    /// Where `y += e` and its like can change a target.
    pub(super) fn changes(&mut self, place: &Place) -> Option<ExprId> {
        let body = self.assigned.body.value;
        let indices = IndexSet::of(&self.head.indices);
        let own = self.kernel.access(place);
        let arena = &mut self.kernel.exprs;
        let Node::Apply(op, operands) = arena.node(self.entries[body].value).clone() else { return None };
        let is_update =
            *arena.node(operands[0]) == Node::Read(own) && op.law().identity != Identity::None && !indices.is_empty();
        let mut written = self.terms.terms[body].kind.operands().into_iter().map(|term| self.entries[term]);
        let change = written.find(|entry| is_update && entry.value == operands[1])?;
        Some(self.led_by_entries(change.stored, change.value))
    }

    /// Has an update visit only what it changes, if the target takes new entries in constant time and loses none.
    pub(super) fn patch(&mut self, place: &Place, outcome: &mut Outcome) {
        let target = &self.kernel.tensors[place.tensor];
        let value = self.entries[self.assigned.body.value].value;
        let may_lose = self.kernel.options.drop_zeros
            || self.assigned.body.some.is_some()
            || matches!(self.kernel.exprs.node(value), Node::Apply(Op::Xor, _)) && target.element.may_be(Kinds::BOOL);
        let is_update = matches!(self.kernel.exprs.node(value), Node::Apply(Op::Add | Op::Sub | Op::Or | Op::Xor, _));
        if target.is_target()
            && target.format.inserts()
            && is_update
            && !may_lose
            && let Some(changes) = self.changes(place)
        {
            outcome.body.guard = self.kernel.exprs.and(changes, outcome.body.guard);
            outcome.is_patch = true;
        }
    }

    /// The guard, in a form that shows the loops which entries `value` needs.
    fn led_by_entries(&mut self, guard: ExprId, value: ExprId) -> ExprId {
        let indices = IndexSet::of(&self.head.indices);
        let arena = &mut self.kernel.exprs;
        let split = absent::along(arena, value, indices);
        if arena.is_zero(split.absent) { narrowed(arena, guard, split.differs, indices) } else { guard }
    }

    /// The guard for a sparse target whose values are written where they are.
    pub(super) fn in_place(&mut self, place: &Place) -> Result<ExprId> {
        if self.kernel.tensors[place.tensor].format.is_pattern {
            return Err(
                self.misuses_pattern(place, "assign to all of it, outside any `for`, or make it a tensor of `bool`s")
            );
        }
        let body = self.assigned.body;
        let stored = body.some.map_or(self.entries[body.value].stored, |some| self.entries[some].value);
        let own = self.kernel.access(place);
        let arena = &mut self.kernel.exprs;
        let elsewhere = arena.without(stored, &|access, _| access == own);
        let there = arena.given(stored, &[own]);
        let there = arena.settled(there);
        let is_known = self.assigned.is_stored && body.some.is_none();
        match (is_known || arena.is_zero(elsewhere), is_known || arena.is_true(there)) {
            (false, _) => return Err(self.changes_pattern(place, "add an entry to")),
            (_, false) => return Err(self.changes_pattern(place, "remove an entry from")),
            _ => {}
        }
        let has = arena.has(own);
        Ok(self.changes(place).map_or(has, |changes| self.kernel.exprs.and(has, changes)))
    }

    fn misuses_pattern(&self, place: &Place, help: &str) -> Error {
        let name = &self.kernel.tensors[place.tensor].name;
        let message = format!("this would change the values of `{name}`, but a pattern has none");
        error(at(self.terms.terms[self.assigned.body.value].span), message, help)
    }

    fn changes_pattern(&mut self, place: &Place, change: &str) -> Error {
        let own = self.kernel.access(place);
        let name = &self.kernel.tensors[place.tensor].name;
        let subscripts = self.kernel.show_access(own).replacen(name, "", 1);
        let subscripts = if place.subscripts.len() == 1 { subscripts.trim_matches(['[', ']']) } else { &subscripts };
        let why = if self.head.is_in_loop { "inside a `for`" } else { "unless all of it is assigned" };
        let help = match self.head.indices.is_empty() {
            true => format!("assign to it only inside `if {name}.get({subscripts}).is_some()`"),
            false => format!(
                "update it with `+=` or `-=`, by a value that is `0` unless `{name}.get({subscripts}).is_some()`"
            ),
        };
        let message = format!("this could {change} `{name}`, but a sparse target keeps its pattern {why}");
        error(at(self.terms.terms[self.assigned.body.value].span), message, help)
    }

    /// The terms whose zeros count, since they are scattered by an operator such as `min` or `*=`.
    pub(super) fn counted_zeros(&self) -> BTreeSet<TermId> {
        match self.head.assignee {
            Assignee::Scatter(_, op) if op.law().identity == Identity::None => {
                self.outside_reductions(self.assigned.body.value)
            }
            _ => BTreeSet::new(),
        }
    }

    /// Without what stands only in a reduction, or in the formula of a local tensor.
    fn outside_reductions(&self, term: TermId) -> BTreeSet<TermId> {
        use TermKind::{Carried, Entry, IsKept, IsStored, Reduce};
        self.terms
            .under(vec![term], |kind| !matches!(kind, Reduce(_) | Entry(_) | IsStored(_) | IsKept(_) | Carried(_)))
    }

    /// Whether the term is absent at places that are no gaps of a sparse operand, but where Rust would compute a zero.
    pub(super) fn leaves_zeros_out(&self, term: TermId) -> bool {
        match &self.terms.terms[term].kind {
            TermKind::Reduce(reduction) => reduction.body.some.is_none(),
            &TermKind::Entry(body) => !self.has_true_gaps(body),
            TermKind::Carried(carried) => !carried.has_true_gaps,
            TermKind::Read(Place { tensor, .. }) | TermKind::Gather(Gathered { tensor, .. }) => {
                self.surroundings.locals.get(tensor).is_some_and(|local| !local.has_true_gaps)
            }
            _ => false,
        }
    }

    /// See [`Local::has_true_gaps`](super::locals::Local::has_true_gaps).
    pub(super) fn has_true_gaps(&self, body: Body) -> bool {
        let Entry { present, stored, .. } = self.entries[body.value];
        let arena = &self.kernel.exprs;
        let asks_reduction = arena.facts(present).loops;
        let is_reduction = |term: TermId| matches!(self.terms.terms[term].kind, TermKind::Reduce(_));
        let (reductions, others): (Vec<_>, Vec<_>) =
            self.outside_reductions(body.value).into_iter().partition(|&term| is_reduction(term));
        let is_exact =
            present == stored && !self.kernel.options.drop_zeros && (reductions.is_empty() || !asks_reduction);
        body.some.is_some() || (is_exact && !others.into_iter().any(|term| self.leaves_zeros_out(term)))
    }

    /// The terms of a scatter, each with its place.
    pub(super) fn scatter(&mut self, place: &Place, op: Op) -> Result<Guarded> {
        let target = &self.kernel.tensors[place.tensor];
        if target.format.is_pattern && op != Op::Or {
            return Err(self.misuses_pattern(place, "add entries with `|=`, or make it a tensor of `bool`s"));
        }
        let may_gain = target.format.is_sparse() && !matches!(op, Op::Mul | Op::And);
        if may_gain && self.head.is_in_loop {
            let message = format!(
                "a scatter could add an entry to `{}`, but a sparse target keeps its pattern inside a `for`",
                target.name
            );
            let span = self.terms.terms[self.assigned.body.value].span;
            return Err(error(at(span), message, "make the loop's variable an index of the closure"));
        }
        let body = self.assigned.body;
        let term = self.entries[body.value];
        // A term that is not stored is zero, which a sum can do without.
        let is_there = if op.law().identity == Identity::None { term.present } else { term.stored };
        let some = body.some.map(|some| self.entries[some].value);
        let guard = self.kernel.exprs.and_all(some.into_iter().chain([is_there]));
        let guard = self.led_by_entries(guard, guard);

        let slots = place.subscripts.iter().filter_map(|subscript| subscript.whole());
        let computed = Vec::from_iter(slots.filter(|index| !self.head.indices.contains(index)));
        if computed.is_empty() {
            return Ok(Guarded { guard, value: term.value });
        }
        let parts = [body.value].into_iter().chain(self.assigned.at.iter().copied());
        let placed = Node::Placed(computed, parts.map(|part| self.entries[part].value).collect());
        let arena = &mut self.kernel.exprs;
        Ok(Guarded { guard, value: arena.add(placed, arena.ty(term.value)) })
    }
}
