//! A loop's segment goes in, and early requests for the rows that its coordinates lead to come out.
//!
//! Those rows are far apart, so the processor cannot guess them, but the coordinates say where they
//! are. Looking ahead runs on past the segment, into the next ones.

use super::iterators::Iter;
use super::nests::Loop;
use super::scopes::Scope;
use super::sinks::Sink;
use super::{Body, Lowerer};
use crate::expr::Type;
use crate::ids::{AccessId, IndexId};
use crate::kernel::Role;
use crate::loops::{Array, Effect, Part, Query, Value};
use crate::plan;

/// How many entries ahead to ask for a dense row. Nothing looks at a coordinate further ahead.
const DENSE_ROW: usize = 24;
/// How many rows ahead to ask for one that is read in turn.
const NEXT_ROW: usize = 2;
/// How many entries ahead to ask for a sparse row, and for where that starts.
const SPARSE_ROW: usize = 6;
const ROW_START: usize = 12;
/// How many entries ahead to ask for the arrays that the loop steps through.
const OWN_ENTRIES: usize = 128;
const BLOCK_VALUES: usize = 512;
/// How much of a sparse row to ask for. The processor follows on from there.
const ROW_ENTRIES: usize = 16;
/// A matrix is banded where a segment spans under this fraction of the rows, and at most this many of
/// their elements. Those rows are in cache from the segments before.
const BAND: usize = 4;
const CACHED: usize = 1 << 21;
/// A dense operand with no more elements than this stays in a core's own cache.
const NEAR: usize = 1 << 15;

/// What a segment shows of the entries to come.
pub struct Outlook {
    /// Whether every entry that it would look ahead to exists.
    is_clear: Value,
    /// How far apart its coordinates are, with the first that it would ask for. Zero unless it is clear.
    spread: Value,
}

impl Lowerer<'_> {
    /// `None` if there is no looking ahead from this segment.
    pub(super) fn outlook(&mut self, iter: &Iter) -> Option<Outlook> {
        let coordinates = iter.stream.coordinates.filter(|_| self.may_stray(iter))?;
        let count = Value::ask(Query::Count(coordinates));
        let is_clear = self.name("is_clear", iter.has_more() & (iter.end.clone() + DENSE_ROW).below(&count));
        let [first, last, ahead] = [iter.position.clone(), iter.end.clone() - 1, iter.position.clone() + DENSE_ROW]
            .map(|position| Value::load(coordinates, Type::Usize, position, is_clear.clone()));
        let ahead = self.name("ahead", ahead);
        Some(Outlook { is_clear, spread: self.name("spread", last.max(ahead.clone()) - first.min(ahead)) })
    }

    /// `iter` is at the loop's present position.
    pub(super) fn prefetch(&mut self, own: &Loop<'_>, iter: &Iter, outlook: Option<Outlook>) {
        let (Some(coordinates), Some(Outlook { is_clear, spread })) = (iter.stream.coordinates, outlook) else {
            return;
        };
        let mut accesses = self.operands(&own.body, &|context| context.has(own.index));
        if let Sink::Planned(plan::Sink::Scatter(output, _)) = own.sink {
            accesses.push(output);
        }
        let ahead =
            |entries: usize| Value::load(coordinates, Type::Usize, iter.position.clone() + entries, true.into());
        for access in accesses {
            let (format, indices) =
                (self.kernel.format_of(access), self.kernel.level_indices(access).unwrap_or_default());
            let levels = format.levels.clone();
            if indices.len() != 2
                || indices[0] != own.index
                || indices[1] == own.index
                || levels[0].is_iterated()
                || !format.is_packed()
            {
                continue;
            }
            if levels[1].is_iterated() {
                self.when(is_clear.clone(), |lowerer| {
                    lowerer.prefetch_sparse_row(access, ahead(ROW_START), ahead(SPARSE_ROW));
                    lowerer.prefetch_own(iter, coordinates);
                });
                continue;
            }
            // A segment that is not clear has no spread.
            let (rows, width) = (self.extent(own.index), self.extent(indices[1]));
            let is_wide =
                rows.below(&(spread.clone() * BAND)) | Value::from(CACHED).below(&(spread.clone() * width.clone()));
            self.when(is_wide & Value::from(NEAR).below(&(rows * width)), |lowerer| {
                let row = lowerer.name("ahead", ahead(DENSE_ROW));
                lowerer.prefetch_dense_row(access, row);
                lowerer.prefetch_own(iter, coordinates);
            });
        }
    }

    /// Requests for far rows crowd out the processor's own, for the segment itself.
    fn prefetch_own(&mut self, iter: &Iter, coordinates: Array) {
        let is_last = iter.level + 1 == self.kernel.format_of(iter.access).rank();
        for array in [coordinates].into_iter().chain(is_last.then_some(Array { part: Part::Values, ..coordinates })) {
            self.effect(Effect::Prefetch(array), vec![iter.position.clone() + OWN_ENTRIES, 1.into()]);
        }
    }

    /// In a loop over every coordinate, asks for the next dense rows. The requests for far ones starve the processor's own.
    pub(super) fn prefetch_next_rows(&mut self, own: &Loop<'_>, coordinate: &Value) {
        if !own.inner.iter().any(|&index| self.is_iterated(own.body, index)) {
            return;
        }
        for access in self.kernel.exprs.accesses_under(&own.body) {
            match self.kernel.level_indices(access).as_deref() {
                Some(&[row, column]) if row == own.index && column != row && self.is_dense_operand(access) => {
                    self.prefetch_dense(access, [coordinate.clone() + NEXT_ROW, 0.into()], self.extent(column));
                }
                _ => {}
            }
        }
    }

    fn is_iterated(&self, body: Body, index: IndexId) -> bool {
        self.kernel.exprs.accesses_under(&body).into_iter().any(|access| self.kernel.iterates(access, index))
    }

    fn is_dense_operand(&self, access: AccessId) -> bool {
        let tensor = &self.kernel.tensors[self.tensor(access)];
        matches!(tensor.role, Role::Operand(_)) && !tensor.format.is_sparse() && tensor.format.is_packed()
    }

    /// Asks for a whole row or, inside a loop over its columns, for the present one. A tile widens that.
    fn prefetch_dense_row(&mut self, access: AccessId, row: Value) {
        let column = self.kernel.level_indices(access).expect("it has an index for each level")[1];
        match self.bound().has(column) {
            true => self.prefetch_dense(access, [row, self.index(column)], 1.into()),
            false => self.prefetch_dense(access, [row, 0.into()], self.extent(column)),
        }
    }

    /// The access has two levels, each with an index of its own. The row need not exist.
    fn prefetch_dense(&mut self, access: AccessId, at: [Value; 2], count: Value) {
        let indices = self.kernel.level_indices(access).expect("it has an index for each level");
        let scope = Scope { indices: indices.into_iter().zip(at).collect(), ..Scope::default() };
        let start = self.within(scope, |lowerer| lowerer.leaf(access).position).1;
        self.effect(Effect::Prefetch(Array { tensor: self.tensor(access), part: Part::Values }), vec![start, count]);
    }

    /// The rows of a block are read far apart in time, which the processor takes for no stream at all.
    pub(super) fn prefetch_blocks(&mut self, iter: &Iter, position: &Value) {
        let format = self.kernel.format_of(iter.access);
        if iter.level + 1 == format.rank() {
            let volume: usize = format.blocks_after(iter.level).iter().map(|block| block.size).product();
            let values = Array { tensor: iter.key.0, part: Part::Values };
            self.effect(
                Effect::Prefetch(values),
                vec![position.clone() * volume + BLOCK_VALUES, (volume / 2 + 1).into()],
            );
        }
    }

    fn prefetch_sparse_row(&mut self, access: AccessId, far: Value, near: Value) {
        let [positions, coordinates, values] = [Part::Positions(1), Part::Coordinates(1), Part::Values]
            .map(|part| Array { tensor: self.tensor(access), part });
        self.effect(Effect::Prefetch(positions), vec![far, 1.into()]);
        let start = self.name("ahead", Value::load(positions, Type::Usize, near, true.into()) - self.base(access));
        for array in [coordinates, values] {
            self.effect(Effect::Prefetch(array), vec![start.clone(), ROW_ENTRIES.into()]);
        }
    }
}
