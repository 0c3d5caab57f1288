//! Chooses loop orders, and what has to be set aside for them to work.
//!
//! A [`Statement`] goes in. In the [`Plan`] that comes out, every sparse operand is read in the
//! order of its levels, and every fold left in an expression can be computed where it stands. Other
//! folds, and operands that were in the wrong order, have become reads of temporaries, each with a
//! [`Nest`] that fills it. No kernel is refused, and no choice costs rows times columns.

mod folds;
pub mod order;
mod scatters;

use crate::expr::{Access, Combine, Presence};
use crate::format::Container;
use crate::ids::{AccessId, ExprId, IndexId, TensorId};
use crate::kernel::{Kernel, Role, Target};
use crate::merger::Statement;
use folds::Planner;
pub use scatters::{MOST_SINGLE_TERMS, Shortcut};
use std::collections::BTreeMap;

pub struct Plan {
    pub densifies: Option<ExprId>,
    pub fill: Option<ExprId>,
    /// The loops that write the output, in order.
    pub nests: Vec<Nest>,
    pub shortcut: Option<Shortcut>,
    /// The loops that fill each temporary. They run when it is first needed in its context.
    pub stages: BTreeMap<TensorId, Nest>,
    pub notes: Vec<String>,
}

/// Sends `value` to `sink`, for each value of `loops` at which `guard` holds.
#[derive(Clone)]
pub struct Nest {
    pub loops: Vec<IndexId>,
    pub guard: ExprId,
    pub value: ExprId,
    pub sink: Sink,
}

#[derive(Clone, Copy)]
pub enum Sink {
    /// The kernel's scalar result.
    Return,
    /// A slot of a dense tensor.
    Store(AccessId),
    /// The next entry of the sparse output.
    Append,
    /// The output has the pattern of `model` if `condition` holds, and otherwise no entries.
    Pattern { model: AccessId, condition: ExprId },
    /// Folds into a slot of a dense tensor.
    Scatter(AccessId, Combine),
    /// Folds into a workspace or, with nothing to combine, adds a new entry to it.
    Collect(AccessId, Option<Combine>),
}

pub fn plan(kernel: &mut Kernel, statement: Statement) -> Plan {
    let mut planner = Planner::new(kernel, statement.notes);
    let [densifies, fill] = [statement.densifies, statement.fill].map(|e| e.map(|e| planner.nest(&[], &[], [e, e])[0]));
    let body = [statement.guard, statement.value];
    let nests = match planner.kernel.output {
        None => vec![planner.planned(Vec::new(), body, Sink::Return)],
        Some(output) if planner.kernel.tensors[output].format.is_sparse() => vec![planner.sparse_output(output, body)],
        Some(output) => planner.dense_output(output, body),
    };
    Plan { densifies, fill, nests, shortcut: planner.shortcut, stages: planner.stages, notes: planner.notes }
}

impl Planner<'_> {
    fn planned(&mut self, loops: Vec<IndexId>, body: [ExprId; 2], sink: Sink) -> Nest {
        let [guard, value] = self.nest(&[], &loops, body);
        Nest { loops, guard, value, sink }
    }

    fn sparse_output(&mut self, output: TensorId, [guard, value]: [ExprId; 2]) -> Nest {
        let loops = self.kernel.tensors[output].format.in_level_order(&self.kernel.output_indices);
        self.notes.push(format!("the loops run over {}, as the output is stored", self.kernel.names(&loops)));
        for model in self.kernel.exprs.sparse_accesses_under(&[guard]) {
            if let Some(condition) = self.keeps_pattern(output, &loops, guard, model) {
                self.notes.push(format!(
                    "the output has the pattern of {}, so only values are written",
                    self.kernel.show_access(model)
                ));
                let has = self.kernel.exprs.has(model);
                return self.planned(loops, [has, value], Sink::Pattern { model, condition });
            }
        }
        self.planned(loops, [guard, value], Sink::Append)
    }

    /// If the output can have the index arrays of `model`, the condition on which it does.
    fn keeps_pattern(&mut self, output: TensorId, loops: &[IndexId], guard: ExprId, model: AccessId) -> Option<ExprId> {
        let kernel = &mut *self.kernel;
        let (own, source) = (&kernel.tensors[output], kernel.exprs.access(model).tensor);
        let (format, other) = (&own.format, kernel.format_of(model));
        let is_target = own.role != Role::Result;
        let alike = kernel.level_indices(model).is_some_and(|indices| indices == loops)
            && format.is_stored_as(other)
            && other.container != Container::View
            && !kernel.is_diagonal(model)
            && (source == output || !is_target);
        let is_certain = is_target || kernel.target() == Target::Grid;
        let arena = &mut kernel.exprs;
        let (elsewhere, there) = (arena.without(guard, &|id, _| id == model), arena.given(guard, &[model]));
        let condition = arena.settled(there);
        let facts = arena.facts(condition);
        let is_simple =
            if is_certain { arena.is_true(condition) } else { facts.free.is_empty() && !facts.effects && !facts.loops };
        (alike && arena.is_zero(elsewhere) && is_simple).then_some(condition)
    }

    fn dense_output(&mut self, output: TensorId, [guard, value]: [ExprId; 2]) -> Vec<Nest> {
        let (indices, ty) = (self.kernel.output_indices.clone(), self.kernel.tensors[output].element);
        let own = Access::plain(output, &indices, Presence::Always, ty);
        let own = self.kernel.exprs.add_access(own);
        let written = self.kernel.exprs.read(own);
        let loops = order::choose(self.kernel, &[], &indices, &[], &[value, written]);
        if let Some(nests) = self.scattered(own, &loops, value) {
            return nests;
        }
        self.notes.push(format!("the loops run over {}, which suits the operands", self.kernel.names(&loops)));
        vec![self.planned(loops, [guard, value], Sink::Store(own))]
    }
}
