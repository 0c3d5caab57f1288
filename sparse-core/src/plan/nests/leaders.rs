//! Finds the sparse tensor that can lead a `for`.
//!
//! In `for k in 0..i { if let Some(entry) = a.get([i, k]) { .. } }`, a step does nothing unless `a` has an entry. The loop then
//! goes through the entries of that row, and not through its range.

use super::reductions::Placer;
use crate::expr::{Access, Node, Op, Subscript};
use crate::ids::{AccessId, ExprId, ScalarId};
use crate::kernel::{Assignee, Bound, Counter, Kernel, Statement};
use crate::plan::{Leader, LevelIterator};
use crate::sparsity::Outcome;
use std::collections::HashMap;

pub fn find(placer: &mut Placer<'_>, counter: Counter, body: &[Statement<Outcome>]) -> Option<Leader> {
    let mut finder = Finder { kernel: placer.kernel, variables: HashMap::new(), bounds: Vec::new() };
    let needed = finder.needed_by_all(body)?;
    let Finder { variables, bounds, .. } = finder;
    let is_outside = |scalar: &(ScalarId, i128)| scalar.0 != counter.variable && !variables.contains_key(&scalar.0);
    let is_steady = |bound: &Bound| bound.subscript.shift.scalars.iter().all(|it| !variables.contains_key(&it.0));
    let bounds = Vec::from_iter(bounds.into_iter().filter(|bound| !bound.is_padded));
    if !bounds.iter().all(is_steady) {
        return None;
    }
    needed.into_iter().find_map(|place| {
        let access = placer.kernel.exprs.access(place).clone();
        let dimension = access.subscripts.iter().position(|subscript| subscript.scalar() == Some(counter.variable))?;
        let mut others = access.subscripts.iter().enumerate().filter(|&(other, _)| other != dimension);
        let are_fixed = others.all(|(_, it)| it.is_shift() && it.shift.scalars.iter().all(is_outside));
        if !are_fixed || !access.is_sparse() || access.condition.is_some() {
            return None;
        }
        let index = placer.temporaries.spanning(placer.kernel, access.tensor)[dimension];
        let mut subscripts = access.subscripts.clone();
        subscripts[dimension] = index.into();
        let padded = |(dimension, subscript): (usize, &Subscript)| Bound {
            tensor: access.tensor,
            dimension,
            subscript: subscript.clone(),
            is_padded: true,
        };
        let padding = subscripts.iter().enumerate().filter(|&(other, _)| other != dimension).map(padded).collect();
        let own = placer.kernel.exprs.add_access(Access { subscripts, is_padded: true, ..access });
        let fibre = placer.reordered(own, &[index]).unwrap_or(own);
        let is_last = placer.kernel.first_level(fibre, index) == Some(placer.kernel.format_of(fibre).rank() - 1);
        if !is_last || !placer.kernel.iterates(fibre, index) {
            return None;
        }
        let name = placer.kernel.show_access(place);
        placer.note(format!("a step does nothing unless {name} is stored, so its loop follows those entries"));
        Some(Leader {
            iterator: LevelIterator::along_fibre(placer.kernel, fibre),
            index,
            place: (fibre == own).then_some(place),
            bounds: bounds.clone(),
            padding,
        })
    })
}

struct Finder<'a> {
    kernel: &'a Kernel,
    /// Those that the step has defined so far, with their values.
    variables: HashMap<ScalarId, ExprId>,
    /// Those of the actions that define them.
    bounds: Vec<Bound>,
}

impl Finder<'_> {
    /// The accesses without whose entries none of the statements does anything. `None` if one always may.
    fn needed_by_all(&mut self, statements: &[Statement<Outcome>]) -> Option<Vec<AccessId>> {
        let mut common: Option<Vec<AccessId>> = None;
        for statement in statements {
            match statement {
                Statement::Action(head, outcome) => {
                    let Assignee::Variable(variable) = head.assignee else { return None };
                    if self.kernel.exprs.have_effects(&outcome.roots()) {
                        return None;
                    }
                    self.variables.insert(variable, outcome.body.value);
                    self.bounds.extend(head.bounds.iter().cloned());
                }
                Statement::If { condition, then, otherwise } if otherwise.is_empty() => {
                    let mut needed = self.needed_by(*condition);
                    // A check inside is made only if the condition holds, which the ends of the range do not tell.
                    let before = self.bounds.len();
                    let inside = self.needed_by_all(then).unwrap_or_default();
                    if self.bounds.drain(before..).all(|bound| bound.is_padded) {
                        needed.extend(inside);
                    }
                    needed.retain(|access| common.as_ref().is_none_or(|common| common.contains(access)));
                    common = Some(needed);
                }
                Statement::If { .. } | Statement::For(..) => return None,
            }
        }
        common
    }

    /// The accesses without whose entries a variable is false.
    fn needed_by(&self, variable: ScalarId) -> Vec<AccessId> {
        let arena = &self.kernel.exprs;
        let parts = self.variables.get(&variable).into_iter().flat_map(|&value| arena.parts(Op::And, value));
        let each = parts.flat_map(|part| match *arena.node(part) {
            Node::Has(access) => vec![access],
            Node::Scalar(other) if !arena.budget.is_exhausted() => self.needed_by(other),
            _ => Vec::new(),
        });
        each.collect()
    }
}
