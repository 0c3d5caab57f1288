//! Finds the sparse tensor that can lead a `for`.
//!
//! In `for k in 0..i { if let Some(entry) = a.get([i, k]) { .. } }`, a step does nothing unless `a` has an entry. The loop then
//! goes through the entries of that row, and not through its range.

use super::recurrences::is_made_in;
use super::reductions::Placer;
use crate::expr::{Access, Identity, Node, Subscript, Type};
use crate::ids::{AccessId, ExprId, ScalarId};
use crate::kernel::{Assignee, Bound, Counter, Head, Kernel, Statement};
use crate::plan::{Leader, LevelIterator};
use crate::sparsity::Outcome;
use std::collections::HashMap;

pub fn find(placer: &mut Placer<'_>, counter: Counter, body: &[Statement<Outcome>]) -> Option<Leader> {
    let actions = Vec::from_iter(body.iter().flat_map(Statement::actions));
    let roots = Vec::from_iter(actions.iter().flat_map(|(_, outcome)| outcome.body.roots()));
    let changing = changing(body);
    let is_fixed = |subscript: &Subscript| {
        subscript.is_shift()
            && subscript.shift.scalars.iter().all(|it| it.0 != counter.variable && !changing.contains(&it.0))
    };
    placer.kernel.exprs.sparse_accesses_under(&roots).into_iter().find_map(|place| {
        let access = placer.kernel.exprs.access(place).clone();
        if placer.kernel.scalars[counter.variable].ty != Type::Usize || is_made_in(placer.kernel, body, access.tensor) {
            return None;
        }
        let dimension = access.subscripts.iter().position(|subscript| subscript.scalar() == Some(counter.variable))?;
        let others = access.subscripts.iter().enumerate().filter(|&(other, _)| other != dimension);
        let padded = |(dimension, subscript): (usize, &Subscript)| {
            is_fixed(subscript).then(|| Bound {
                tensor: access.tensor,
                dimension,
                subscript: subscript.clone(),
                is_padded: true,
            })
        };
        let padding = others.map(padded).collect::<Option<_>>()?;

        let mut step =
            AbsentStep { kernel: placer.kernel, absent: &access, variables: HashMap::new(), bounds: Vec::new() };
        step.does_nothing(body).then_some(())?;
        let bounds = step.bounds;
        if bounds.iter().flat_map(|bound| &bound.subscript.shift.scalars).any(|it| changing.contains(&it.0)) {
            return None;
        }

        let index = placer.temporaries.spanning(placer.kernel, access.tensor)[dimension];
        let mut subscripts = access.subscripts.clone();
        subscripts[dimension] = index.into();
        let own = placer.kernel.exprs.add_access(Access { subscripts, is_padded: true, pattern: None, ..access });
        let fibre = placer.reordered(own, &[index]).unwrap_or(own);
        let is_last = placer.kernel.first_level(fibre, index) == Some(placer.kernel.format_of(fibre).rank() - 1);
        if !is_last || placer.kernel.format_of(fibre).levels.last()?.properties().is_located {
            return None;
        }
        let name = placer.kernel.show_access(place);
        placer.note(format!("a step does nothing unless {name} is stored, so its loop follows those entries"));
        let iterator = LevelIterator::along_fibre(placer.kernel, fibre);
        Some(Leader { iterator, index, place: (fibre == own).then_some(place), bounds, padding })
    })
}

/// The variables that the statements define.
fn changing(statements: &[Statement<Outcome>]) -> Vec<ScalarId> {
    let each = statements.iter().flat_map(|statement| match statement {
        Statement::Action(Head { assignee: Assignee::Variable(variable), .. }, _) => vec![*variable],
        Statement::Action(..) => Vec::new(),
        Statement::If { then, otherwise, .. } => [changing(then), changing(otherwise)].concat(),
        Statement::For(counter, body) => [vec![counter.variable], changing(body)].concat(),
    });
    each.collect()
}

/// Follows a step of the loop in which one place has no entry.
struct AbsentStep<'a> {
    kernel: &'a mut Kernel,
    absent: &'a Access,
    /// Those whose values are then known.
    variables: HashMap<ScalarId, ExprId>,
    /// What it checks.
    bounds: Vec<Bound>,
}

impl AbsentStep<'_> {
    fn does_nothing(&mut self, statements: &[Statement<Outcome>]) -> bool {
        statements.iter().all(|statement| match statement {
            Statement::Action(head, outcome) => self.is_idle(head, outcome),
            Statement::If { condition, then, otherwise } => match self.variables.get(condition) {
                Some(&known) => self.does_nothing(if self.kernel.exprs.is_zero(known) { otherwise } else { then }),
                None => self.does_and_checks_nothing(then) && self.does_and_checks_nothing(otherwise),
            },
            Statement::For(_, body) => self.does_and_checks_nothing(body),
        })
    }

    /// The ends of the range do not tell whether a check in a branch or an inner loop is made.
    fn does_and_checks_nothing(&mut self, statements: &[Statement<Outcome>]) -> bool {
        let before = self.bounds.len();
        self.does_nothing(statements) && self.bounds.len() == before
    }

    fn is_idle(&mut self, head: &Head, outcome: &Outcome) -> bool {
        let body = outcome.body.map(|e| self.simplified(e));
        self.bounds.extend(head.bounds.iter().filter(|bound| !bound.is_padded).cloned());
        let own = head.place().map(|place| self.kernel.access(place));
        let arena = &self.kernel.exprs;
        if outcome.check.is_some() {
            return false;
        }
        match head.assignee {
            _ if arena.is_zero(body.guard) => true,
            _ if arena.have_effects(&body.roots()) => false,
            Assignee::Variable(variable) => {
                self.variables.extend(arena.known(body.value).map(|_| (variable, body.value)));
                true
            }
            Assignee::Place(_) => own.is_some_and(|own| self.is_unchanged(own, body.value)),
            Assignee::Scatter(..) => false,
        }
    }

    /// Whether the value is that of the place, perhaps with zero added.
    fn is_unchanged(&self, place: AccessId, value: ExprId) -> bool {
        let arena = &self.kernel.exprs;
        match arena.node(value) {
            Node::Apply(op, sides) if op.law().identity != Identity::None && arena.is_zero(sides[1]) => {
                self.is_unchanged(place, sides[0])
            }
            other => *other == Node::Read(place),
        }
    }

    fn simplified(&mut self, e: ExprId) -> ExprId {
        let arena = &mut self.kernel.exprs;
        let e = arena.without(e, &|_, access| {
            access.tensor == self.absent.tensor && access.subscripts == self.absent.subscripts
        });
        arena.rewrite(e, &mut |arena, e| {
            if let Node::Scalar(variable) = arena.node(e) { self.variables.get(variable).copied() } else { None }
        })
    }
}
