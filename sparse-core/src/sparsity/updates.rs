//! Decides where a statement changes a target that it does not rebuild: one that is dense, one that has to keep its
//! pattern, or one that terms are scattered into.

use super::absent::{self, narrowed};
use super::presence::Analysis;
use crate::diagnostic::{Error, Result, at, error};
use crate::expr::{Guarded, Identity, Node, Op};
use crate::ids::{ExprId, IndexSet};
use crate::kernel::Place;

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

    /// The guard, in a form that shows the loops which entries `value` needs.
    fn led_by_entries(&mut self, guard: ExprId, value: ExprId) -> ExprId {
        let indices = IndexSet::of(&self.head.indices);
        let arena = &mut self.kernel.exprs;
        let split = absent::along(arena, value, indices);
        if arena.is_zero(split.absent) { narrowed(arena, guard, split.differs, indices) } else { guard }
    }

    /// The guard for a sparse target whose values are written where they are.
    pub(super) fn in_place(&mut self, place: &Place) -> Result<ExprId> {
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

    /// The terms of a scatter, each with its place.
    pub(super) fn scatter(&mut self, place: &Place, op: Op) -> Result<Guarded> {
        let target = &self.kernel.tensors[place.tensor];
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
