//! What a statement reads and writes, which says whether it may change places with another.

use crate::ids::{TensorId, VarId};
use crate::kernel::Kernel;
use crate::loops::{
    Allocation, Array, Effect, Finished, Instruction, Part, Query, Stmt, ValueKind, each_stmt, each_value,
};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Var(VarId),
    /// Its shape and its pattern, and where its arrays are.
    Tensor(TensorId),
    Values(TensorId),
}

#[derive(Clone, Default)]
pub struct Footprint {
    pub reads: BTreeSet<Name>,
    pub writes: BTreeSet<Name>,
    pub may_fail: bool,
    pub calls: bool,
    pub changes_a_target: bool,
}

impl Footprint {
    pub fn of(kernel: &Kernel, stmt: &mut Stmt) -> Self {
        let mut footprint = Self::default();
        let block = std::slice::from_mut(stmt);
        each_value(block, &mut |value| footprint.note_value(value.kind));
        each_stmt(block, &mut |stmt| footprint.note_stmt(stmt));
        footprint.changes_a_target =
            footprint.writes.iter().filter_map(Name::tensor).any(|it| kernel.tensors[it].is_target());
        footprint
    }

    pub fn absorb(&mut self, other: &Self) {
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
        self.may_fail |= other.may_fail;
        self.calls |= other.calls;
        self.changes_a_target |= other.changes_a_target;
    }

    pub fn uses(&self, tensor: TensorId) -> bool {
        self.reads.contains(&Name::Tensor(tensor)) || self.writes.contains(&Name::Tensor(tensor))
    }

    /// What one of the two writes, and the other reads or writes.
    pub fn clashes<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Name> {
        let written = self.writes.iter().filter(|name| other.reads.contains(name) || other.writes.contains(name));
        written.chain(other.writes.intersection(&self.reads)).copied()
    }

    /// Whether the caller could tell in which order the two ran, by a failure or a call.
    pub fn is_seen_beside(&self, other: &Self) -> bool {
        let fails_beside = |x: &Self, y: &Self| x.may_fail && (y.may_fail || y.calls || y.changes_a_target);
        fails_beside(self, other) || fails_beside(other, self) || (self.calls && other.calls)
    }

    /// Whether a `later` statement has to stay after this one. Any may rely on a check to keep it in bounds.
    pub fn precedes(&self, later: &Self) -> bool {
        self.may_fail || self.is_seen_beside(later) || self.clashes(later).next().is_some()
    }

    fn read(&mut self, array: Array) {
        self.reads.insert(Name::Tensor(array.tensor));
        self.reads.extend(matches!(array.part, Part::Values | Part::Flags).then_some(Name::Values(array.tensor)));
    }

    fn make(&mut self, tensor: TensorId) {
        self.writes.extend([Name::Tensor(tensor), Name::Values(tensor)]);
    }

    fn note_value(&mut self, kind: ValueKind) {
        match kind {
            ValueKind::Var(var) | ValueKind::Lane(var) => self.reads.extend([Name::Var(var)]),
            ValueKind::Load(array) | ValueKind::Seek { array, .. } => self.read(array),
            ValueKind::Call(_) => self.calls = true,
            ValueKind::Recalls(tensor)
            | ValueKind::Ask(
                Query::Size(tensor, _)
                | Query::Stride(tensor, _)
                | Query::Fill(tensor)
                | Query::Base(tensor)
                | Query::Count(Array { tensor, .. })
                | Query::Crowding(tensor)
                | Query::IsStencil(tensor)
                | Query::IsWide(tensor)
                | Query::Identity(tensor)
                | Query::Appended(tensor, _)
                | Query::Origin(tensor)
                | Query::Stored(tensor),
            ) => self.reads.extend([Name::Tensor(tensor)]),
            _ => {}
        }
    }

    fn note_stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(var, _) | Stmt::Lanes(var, ..) => self.writes.extend([Name::Var(*var)]),
            Stmt::Set(place, _) => self.writes.extend(place.variable().map(Name::Var)),
            Stmt::Append { tensor, .. } | Stmt::Update { tensor, .. } => self.make(*tensor),
            Stmt::Do(effect) => self.note_effect(effect),
            Stmt::Vector(instruction) => {
                Instruction::loaded(instruction).into_iter().for_each(|array| self.read(array))
            }
            Stmt::Region(region) => {
                let weights =
                    region.work.iter().chain(region.rows.as_ref().map(|rows| &rows.1)).flat_map(|work| &work.weights);
                self.reads.extend(weights.map(|weight| Name::Tensor(weight.tensor)));
                region.combining.appends.into_iter().for_each(|tensor| self.make(tensor));
                for sums in &region.combining.sums {
                    self.reads.insert(Name::Tensor(sums.tensor));
                    self.writes.insert(Name::Values(sums.tensor));
                }
            }
            _ => {}
        }
    }

    fn note_effect(&mut self, effect: &Effect) {
        match *effect {
            Effect::Check { .. } => self.may_fail = true,
            Effect::Store { array, .. } => {
                self.reads.insert(Name::Tensor(array.tensor));
                self.writes.insert(Name::Values(array.tensor));
            }
            Effect::Prefetch { array, .. } => self.reads.extend([Name::Tensor(array.tensor)]),
            Effect::Allocate { tensor, allocation: Allocation::Like(model), .. }
            | Effect::Finish { tensor, source: Finished::Like { model, .. }, .. }
            | Effect::FindDiagonal { table: tensor, source: model } => {
                self.reads.insert(Name::Tensor(model));
                self.make(tensor);
            }
            Effect::Transpose { tensor, source, .. } => {
                self.read(Array::values(source));
                self.make(tensor);
            }
            Effect::Allocate { tensor, .. }
            | Effect::Open { tensor, .. }
            | Effect::Keep { tensor, .. }
            | Effect::Put { tensor, .. }
            | Effect::Push { tensor, .. }
            | Effect::Insert { tensor, .. }
            | Effect::Finish { tensor, .. }
            | Effect::Remember { tensor, .. }
            | Effect::Drain(tensor)
            | Effect::Seal(tensor)
            | Effect::Reopen(tensor)
            | Effect::Free(tensor) => self.make(tensor),
            Effect::Return(_) | Effect::Batch { .. } => {}
        }
    }
}

impl Name {
    pub fn tensor(&self) -> Option<TensorId> {
        match *self {
            Self::Var(_) => None,
            Self::Tensor(tensor) | Self::Values(tensor) => Some(tensor),
        }
    }
}
