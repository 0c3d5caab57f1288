//! Asks early for the rows that a segment's coordinates lead to.
//!
//! Those rows are far apart, so the processor cannot guess them, but the coordinates say where they
//! are. Looking ahead runs on past the segment, into the next ones.

use super::Lowerer;
use super::iterators::Iter;
use super::nests::Loop;
use super::scopes::Scope;
use super::sinks::Sink;
use crate::expr::Type;
use crate::ids::AccessId;
use crate::loops::{Array, Effect, Part, Query, Value};
use crate::plan;

/// How many entries ahead to ask for a dense row, and before that for its first line alone, which
/// has the processor find its page.
const DENSE_ROW: usize = 8;
const DENSE_PAGE: usize = 16;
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

impl Lowerer<'_> {
    /// How far apart the coordinates of a segment are, and the first that it would ask ahead for.
    /// `None` if there is no looking ahead.
    pub(super) fn spread(&mut self, iter: &Iter) -> Option<Value> {
        let coordinates = iter.stream.coordinates.filter(|_| self.may_stray(iter))?;
        let ahead = (iter.position.clone() + DENSE_PAGE).min(Value::ask(Query::Count(coordinates)) - 1);
        let [first, last, ahead] = [iter.position.clone(), iter.end.clone() - 1, ahead]
            .map(|position| Value::load(coordinates, Type::Usize, position, iter.has_more()));
        let ahead = self.name("ahead", ahead);
        Some(self.name("spread", last.max(ahead.clone()) - first.min(ahead)))
    }

    /// `iter` is at the loop's present position.
    pub(super) fn prefetch(&mut self, own: &Loop<'_>, iter: &Iter, spread: Option<Value>) {
        let (Some(coordinates), Some(spread)) = (iter.stream.coordinates, spread) else { return };
        let mut accesses = self.operands(&own.body, &|context| context.has(own.index));
        if let Sink::Planned(plan::Sink::Scatter(output, _)) = own.sink {
            accesses.push(output);
        }
        let ahead = |entries: usize| {
            let position = (iter.position.clone() + entries).min(Value::ask(Query::Count(coordinates)) - 1);
            Value::load(coordinates, Type::Usize, position, true.into())
        };
        let written = self.scope().block.len();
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
                self.prefetch_sparse_row(access, ahead(ROW_START), ahead(SPARSE_ROW));
                continue;
            }
            let width = self.extent(indices[1]);
            let is_wide = self.extent(own.index).below(&(spread.clone() * BAND));
            self.when(is_wide | Value::from(CACHED).below(&(spread.clone() * width.clone())), |lowerer| {
                for (distance, count) in [(DENSE_PAGE, 1.into()), (DENSE_ROW, width)] {
                    let row = lowerer.name("ahead", ahead(distance));
                    let scope =
                        Scope { indices: [(indices[0], row), (indices[1], 0.into())].into(), ..Scope::default() };
                    let start = lowerer.within(scope, |lowerer| lowerer.leaf(access).position).1;
                    let values = Array { tensor: lowerer.tensor(access), part: Part::Values };
                    lowerer.effect(Effect::Prefetch(values), vec![start, count]);
                }
            });
        }
        // Those requests crowd out the processor's own, for the segment itself.
        if self.scope().block.len() > written {
            let is_last = iter.level + 1 == self.kernel.format_of(iter.access).rank();
            let beneath = Array { part: Part::Values, ..coordinates };
            for array in [coordinates].into_iter().chain(is_last.then_some(beneath)) {
                self.effect(Effect::Prefetch(array), vec![iter.position.clone() + OWN_ENTRIES, 1.into()]);
            }
        }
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
