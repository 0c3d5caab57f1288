//! Answers questions about one action for `distribution`, which has to keep what this stage would make of it.

use super::locals::Held;
use super::presence::{Analysis, Entry};
use super::{Surroundings, absent};
use crate::expr::{Access, Subscript};
use crate::format::Format;
use crate::ids::{ExprId, IndexId, IndexSet, TensorId, TermId};
use crate::kernel::{Head, Kernel};
use crate::syntax::{Assigned, Body, Terms};
use std::collections::HashMap;

pub struct Survey<'a>(Analysis<'a>);

#[derive(Clone, Copy, Default)]
pub struct Presence {
    pub is_everywhere: bool,
    pub is_stored_if_present: bool,
}

/// What a body is in the gaps of some matrices.
#[derive(Clone, Copy, PartialEq)]
pub enum Gaps {
    /// Absent, or `None`.
    Absent,
    /// A zero that is not stored, and yet may be present.
    LeftOut,
    /// The same in each gap of a row.
    Uniform,
    Varying,
}

impl Gaps {
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Absent | Self::LeftOut)
    }
}

/// How a local tensor with no type would be stored.
pub struct Storage {
    pub format: Format,
    pub flags: Flags,
    pub reads_sparse: bool,
    pub has_true_gaps: bool,
}

/// What says where a dense one has entries.
#[derive(Clone, Copy, PartialEq)]
pub enum Flags {
    None,
    Values,
    Apart,
}

impl Survey<'_> {
    /// The action reads no local tensor that has no type. `None` if it has a mistake, or is too much work.
    pub fn of<R>(
        kernel: &Kernel,
        terms: &Terms,
        head: &Head,
        assigned: &Assigned,
        ask: impl FnOnce(&mut Survey<'_>) -> R,
    ) -> Option<R> {
        let strategy = kernel.options.backend.strategy();
        let surroundings = Surroundings { terms, strategy, repeated: HashMap::new(), locals: HashMap::new() };
        let mut scratch = kernel.clone();
        let answer = Analysis::new(&mut scratch, &surroundings, head, assigned, None).map(|it| ask(&mut Survey(it)));
        kernel.exprs.budget.catch_up_with(&scratch.exprs.budget);
        answer.ok().filter(|_| !kernel.exprs.budget.is_exhausted())
    }

    pub fn presence(&mut self, term: TermId) -> Presence {
        let Entry { present, stored, .. } = self.0.entries[term];
        let settled = self.0.kernel.exprs.settled(present);
        Presence { is_everywhere: self.0.kernel.exprs.is_true(settled), is_stored_if_present: present == stored }
    }

    /// Where none of the `matrices` has an entry at `[row, column]`.
    pub fn gaps(&mut self, body: Body, matrices: &[TensorId], indices @ [_, column]: [IndexId; 2]) -> Gaps {
        let Entry { value, present, stored } = self.0.entries[body.value];
        let some = body.some.map(|some| self.0.entries[some].value);
        let arena = &mut self.0.kernel.exprs;
        let is_taken =
            |access: &Access| matrices.contains(&access.tensor) && access.subscripts == Subscript::all_of(&indices);
        let mut in_gaps = |e: ExprId| absent::along_some(arena, e, column.into(), &is_taken).absent;
        let some = some.map(&mut in_gaps);
        let parts = [value, present, stored].map(in_gaps);
        if some.map_or(parts.iter().all(|&part| arena.is_zero(part)), |some| arena.is_zero(some)) {
            return Gaps::Absent;
        }
        if some.is_none() && arena.is_zero(parts[0]) && arena.is_zero(parts[2]) {
            return Gaps::LeftOut;
        }
        if parts.into_iter().chain(some).any(|part| arena.free(part).has(column)) {
            Gaps::Varying
        } else {
            Gaps::Uniform
        }
    }

    /// Whether a sparse tensor over the action's indices holds all that there is to know of the body.
    pub fn is_sparse(&mut self, body: Body) -> bool {
        let Entry { value, present, stored } = self.0.entries[body.value];
        let subject = body.some.map_or(value, |some| self.0.entries[some].value);
        let arena = &mut self.0.kernel.exprs;
        let absent = absent::across(arena, subject, IndexSet::of(&self.0.head.indices)).absent;
        let is_exact = present == stored || arena.ty(value) == crate::expr::Type::Bool;
        arena.is_zero(absent) && is_exact
    }

    /// Whether the action can fail because its sparse output would fill up.
    pub fn may_fill_up(&mut self) -> bool {
        self.0.outcome().is_ok() && self.0.checks_gaps
    }

    /// That of the tensor which the action makes.
    pub fn storage(&mut self, tensor: TensorId) -> Storage {
        let (local, _) = self.0.store(tensor);
        let flags = match local.held {
            None => Flags::None,
            Some(Held::Value) => Flags::Values,
            Some(_) => Flags::Apart,
        };
        let format = self.0.kernel.tensors[tensor].format.clone();
        Storage { format, flags, reads_sparse: local.reads_sparse, has_true_gaps: local.has_true_gaps }
    }
}
