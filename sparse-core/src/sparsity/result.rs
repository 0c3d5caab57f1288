//! Decides where the output is written, from the body's value and conditions.
//!
//! A body such as `a[i] + 1.0` is not zero where `a` stores nothing, so it would fill a sparse output. That value
//! becomes the fill of a `Filled` result. For a plain sparse one it is a compile error if it is a constant, and is
//! checked on entry if it is not.

use super::absent::{self, Split, narrowed};
use super::presence::{Analysis, Entry};
use super::{Outcome, witnesses};
use crate::diagnostic::{Error, Result, at, error};
use crate::expr::{Access, Guarded, Kinds, Node, Op, Type};
use crate::format::Container;
use crate::ids::{AccessId, ExprId, IndexSet, TermId};
use crate::kernel::{Assignee, Returned};
use crate::syntax::Body;
use std::collections::HashSet;

impl Analysis<'_> {
    pub(super) fn outcome(&mut self) -> Result<Outcome> {
        let entry = self.entries[self.assigned.body.value];
        let always = self.kernel.exprs.truth(true);
        let mut outcome = Outcome::of(Guarded { guard: always, value: entry.value });
        outcome.top = self.assigned.top.map(|count| self.entries[count].value);
        match &self.head.assignee {
            // In this form it shows which entries it needs.
            Assignee::Variable(_) if self.kernel.exprs.ty(entry.value) == Type::Bool => {
                outcome.body.value = entry.stored
            }
            Assignee::Variable(_) => {}
            Assignee::Scatter(place, op) => outcome.body = self.scatter(place, *op)?,
            Assignee::Place(place) => match &self.kernel.tensors[place.tensor].format {
                // Only the gradient of a `Filled` operand is such an `Option`.
                format if format.container == Container::Filled && self.assigned.body.some.is_some() => {
                    if format.is_sparse() {
                        self.sparse(&mut outcome)?;
                    }
                    outcome.fill = Some(self.kernel.exprs.zero(self.kernel.exprs.ty(entry.value)));
                }
                format if format.container == Container::Filled && format.is_sparse() => self.filled(&mut outcome)?,
                format if format.container == Container::Filled => outcome.fill = Some(self.fill(entry.value)?.absent),
                format if format.is_sparse() && self.head.is_in_place(self.kernel) => {
                    outcome.body.guard = self.in_place(place)?
                }
                format if format.is_sparse() => {
                    self.sparse(&mut outcome)?;
                    self.patch(place, &mut outcome);
                }
                _ if self.assigned.body.some.is_some() => outcome.body.value = self.as_stored(self.assigned.body).value,
                _ => outcome.body.guard = self.changes(place).unwrap_or(always),
            },
        }
        outcome.body = witnesses::simplified(self.kernel, outcome.body);
        let checks = self.subscript_check().into_iter().chain(outcome.check);
        outcome.check = checks.reduce(|first, second| self.kernel.exprs.or(first, second));
        Ok(outcome)
    }

    fn indices(&self) -> IndexSet {
        IndexSet::of(&self.head.indices)
    }

    /// Where a sparse result with this body has an entry.
    pub(super) fn where_stored(&mut self, body: Body) -> ExprId {
        let Entry { value, stored, .. } = self.entries[body.value];
        let stored = body.some.map_or(stored, |some| self.entries[some].value);
        let may_be_false = body.some.is_none() && self.kernel.exprs.ty(value).is_hidden() && self.may_be_bool(value);
        let arena = &mut self.kernel.exprs;
        let is_kept = if self.kernel.options.drop_zeros {
            arena.is_nonzero(value)
        } else if may_be_false {
            let is_false = arena.apply(Op::IsFalse, &[value]);
            arena.not(is_false)
        } else {
            return stored;
        };
        arena.and(stored, is_kept)
    }

    /// What the body is where its sparse operands store nothing.
    ///
    /// One that lacks an index of another is broadcast along that, and so is not taken as absent: `a[[i, j]] + u[i]`
    /// fills the rows that `u` has. An index that no sparse operand has only makes each entry a fibre, as `h` does in
    /// `a.get([i, j]).map(|_| s[h])`. And `i == r` picks one row of a matrix, which does not fill it up.
    fn split(&mut self, subject: ExprId) -> Split {
        let indices = self.indices();
        let arena = &mut self.kernel.exprs;
        let operands = arena.sparse_accesses_under(&[subject]).into_iter().map(|access| arena.access(access));
        let stored = operands.filter(|access| access.condition.is_none()).map(Access::indices);
        let reached = stored.fold(IndexSet::EMPTY, IndexSet::with).within(indices);
        let further = indices.without(reached).pick(&self.head.indices);
        let whole = absent::across(arena, subject, indices);
        if arena.is_zero(whole.absent) && !further.is_empty() {
            return whole;
        }
        if !reached.is_empty() && !further.is_empty() {
            self.note(format!(
                "no operand is sparse along {}, so the result takes whole fibres",
                self.kernel.names(&further)
            ));
        }
        let arena = &mut self.kernel.exprs;
        let split = absent::across(arena, subject, if reached.is_empty() { indices } else { reached });

        let is_equation = |access: &AccessId| {
            arena.access(*access).condition.is_some_and(|it| matches!(arena.node(it.holds), Node::Apply(Op::Eq, _)))
        };
        let equations = Vec::from_iter(
            arena.accesses_under(&[split.absent]).into_iter().filter(is_equation).map(|id| arena.access(id).clone()),
        );
        if equations.is_empty() || self.head.indices.len() > 2 {
            return split;
        }
        let rest = absent::along_some(arena, split.absent, indices, &|access| equations.contains(access));
        Split { absent: rest.absent, differs: arena.or(split.differs, rest.differs) }
    }

    /// Sets the guard of a sparse output, by what the body is where no operand stores anything:
    ///
    /// - zero, as in `a[i] * 2.0`: only stored entries are visited;
    /// - something that reads a dense operand as large as the output, as in `a[i] + x[i]`: the whole space is walked;
    /// - another constant, as in `a[i] + 1.0`: a compile error;
    /// - known only at run time, as in `a[i] + s`: it is checked on entry to be zero.
    ///
    /// `allow_dense` lets the last two fill the output.
    fn sparse(&mut self, outcome: &mut Outcome) -> Result<()> {
        let body = self.assigned.body;
        let indices = self.indices();
        let value = outcome.body.value;
        let subject = body.some.map_or(value, |some| self.entries[some].value);
        let mut stored = self.where_stored(body);
        if self.head.tensor().is_some_and(|output| self.kernel.tensors[output].format.is_pattern) {
            // It could not hold a `Some(false)`.
            stored = self.kernel.exprs.and(stored, value);
        }
        let Split { absent, differs } = self.split(subject);
        let arena = &mut self.kernel.exprs;
        let is_full = |&id: &_| !arena.access(id).is_sparse() && arena.access(id).indices().covers(indices);
        let has_operands =
            arena.sparse_accesses_under(&[subject, value]).iter().any(|&id| arena.access(id).condition.is_none());
        let is_large = !has_operands || arena.accesses_under(&[absent]).iter().any(is_full);
        let (guard, note) = if arena.is_zero(absent) {
            (narrowed(arena, stored, differs, indices), "so only stored entries are visited")
        } else if is_large {
            (stored, "so the whole space is walked")
        } else if self.kernel.options.allow_dense {
            let split = absent::along(arena, subject, indices);
            let fills = arena.is_nonzero(split.absent);
            let reached = if arena.facts(fills).effects { arena.truth(true) } else { arena.or(split.differs, fills) };
            (arena.and(reached, stored), "which `allow_dense` lets fill the result")
        } else if self.is_constant(absent) {
            return Err(self.fills_up(body.some.unwrap_or(body.value), absent));
        } else {
            self.checks_gaps = true;
            outcome.check = Some(self.fills_a_gap(Split { absent, differs }));
            (self.kernel.exprs.and(differs, stored), "which is checked on entry to be zero")
        };
        outcome.body.guard = guard;
        let what = if body.some.is_some() { "whether the body is `Some`" } else { "the body" };
        self.notes.push(format!("where nothing is stored, {what} is `{}`, {note}", self.kernel.show(absent)));
        Ok(())
    }

    fn filled(&mut self, outcome: &mut Outcome) -> Result<()> {
        let value = outcome.body.value;
        let stored = self.entries[self.assigned.body.value].stored;
        let Split { absent: fill, differs } = self.fill(value)?;
        let may_be_bool = self.may_be_bool(value);
        let arena = &mut self.kernel.exprs;
        let is_news = arena.apply(Op::Ne, &[value, fill]);
        let zero = arena.zero(arena.ty(value));
        let kept = if self.kernel.options.drop_zeros || arena.ty(value) == Type::Bool {
            is_news
        } else {
            // What a plain result would leave out must be kept, unless the fill is zero too.
            let has_fill = arena.is_nonzero(fill);
            let kept = arena.or(has_fill, stored);
            let is_bool = if may_be_bool { arena.apply(Op::IsFalse, &[zero]) } else { arena.truth(false) };
            arena.choose(is_bool, is_news, kept)
        };
        outcome.body.guard = arena.and(differs, kept);
        outcome.fill = Some(fill);
        let note = format!("where nothing is stored, the body is `{}`, which becomes the fill", self.kernel.show(fill));
        self.notes.push(note);
        Ok(())
    }

    fn fill(&mut self, value: ExprId) -> Result<Split> {
        let split = self.split(value);
        let varies = self.kernel.exprs.free(split.absent).pick(&self.head.indices);
        if varies.is_empty() {
            return Ok(split);
        }
        let gap = self.kernel.show(split.absent);
        let varies = self.kernel.names(&varies);
        Err(error(
            at(self.terms.terms[self.assigned.body.value].span),
            format!(
                "a `Filled` result has one fill, but where nothing is stored this is `{gap}`, which varies with `{varies}`"
            ),
            "return a dense array, or a plain sparse tensor",
        ))
    }

    /// A hidden type could be `bool`, unless the value comes from arithmetic.
    fn may_be_bool(&self, value: ExprId) -> bool {
        let arena = &self.kernel.exprs;
        let mut branches = vec![value];
        let mut seen = HashSet::new();
        while let Some(e) = branches.pop() {
            match arena.node(e) {
                _ if !seen.insert(e) => {}
                _ if !arena.ty(e).may_be(Kinds::BOOL) => return false,
                Node::If([_, then, otherwise]) => branches.extend([then, otherwise]),
                Node::Apply(Op::Cast, _) => {}
                Node::Apply(op, _) if *op == Op::Narrow || !Type::Bool.is(op.law().accepts) => return false,
                _ => {}
            }
        }
        true
    }

    /// Whether literals and concrete types alone decide it. An integer `0 / 0` has no value, but counts.
    fn is_constant(&self, e: ExprId) -> bool {
        let arena = &self.kernel.exprs;
        let is_literal =
            |e| !arena.ty(e).is_hidden() && matches!(arena.node(e), Node::Const(_) | Node::Apply(..) | Node::If(_));
        arena.nodes_under(&[e], &|_| true).into_iter().all(is_literal)
    }

    /// Blames the innermost operator that turns absent operands into something else.
    fn fills_up(&mut self, mut culprit: TermId, absent: ExprId) -> Error {
        let indices = self.indices();
        while let Some(inner) = self.terms.terms[culprit].kind.operands().into_iter().find(|&operand| {
            let split = absent::across(&mut self.kernel.exprs, self.entries[operand].value, indices);
            !self.kernel.exprs.is_zero(split.absent) && !self.kernel.exprs.is_zero(split.differs)
        }) {
            culprit = inner;
        }
        let gap = if self.assigned.body.some.is_some() { "Some(..)".to_owned() } else { self.kernel.show(absent) };
        let output = &self.kernel.tensors[self.head.tensor().expect("it is sparse")];
        let is_returned =
            self.head.tensor().is_some_and(|tensor| self.kernel.results.contains(&Returned::Tensor(tensor)));
        let help = match output.is_target() || self.assigned.body.some.is_some() {
            false if !is_returned => {
                "give it a dense type such as `Array2<f64>`, or compute only stored entries with `.get(..)?`"
            }
            true => "compute only stored entries with `.get(..)?`, use a dense array, or add `allow_dense`",
            false => "return `Filled<..>` or a dense array, or compute only stored entries with `.get(..)?`",
        };
        let message = format!("where nothing is stored the body is `{gap}`, so a sparse result would fill up");
        error(at(self.terms.terms[culprit].span), message, help)
    }
}
