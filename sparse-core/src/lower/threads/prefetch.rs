//! Asks memory early for the rows that the plan says a loop will want.

use crate::ids::{AccessId, IndexId};
use crate::loops::{Array, Effect, Part, Query, Value};
use crate::lower::builder::ScopeKind;
use crate::lower::expressions::Expressions;
use crate::lower::iterators::Iter;
use crate::lower::loops::Loop;
use crate::plan::Prefetch;
use crate::tuning::{
    AHEAD_BESIDE_ROWS, AHEAD_BLOCK_VALUES, AHEAD_DENSE_ROW, AHEAD_NEXT_ROW, AHEAD_ROW_START, AHEAD_SPARSE_ROW,
    BAND_ELEMENTS, BAND_FRACTION, NEAR_ELEMENTS, SPARSE_ROW_ENTRIES,
};

/// What a segment shows of the entries to come. Looking ahead runs on past it, into the next ones.
pub struct Outlook {
    /// How far apart its coordinates are, with the first that it would ask for. Zero unless every entry that it would
    /// look ahead to exists.
    span: Value,
}

impl Outlook {
    /// `None` if there is no looking ahead from this segment.
    pub fn of(active: &Loop<'_>, iter: &Iter<'_>) -> Option<Self> {
        let Expressions { kernel, code, .. } = active.values;
        if active.plan.prefetches.is_empty() || !iter.plan.is_safe_to_over_read(kernel) {
            return None;
        }
        let count = Value::ask(Query::Count(iter.coordinates));
        let is_clear = code.name("is_clear", iter.has_more() & (iter.end.clone() + AHEAD_DENSE_ROW).below(&count));
        let at = |position: Value| iter.at(position).coordinate(is_clear.clone());
        let first = at(iter.position.clone());
        let last = at(iter.end.clone() - 1);
        let ahead = code.name("ahead", at(iter.position.clone() + AHEAD_DENSE_ROW));
        Some(Self { span: code.name("span", last.max(ahead.clone()) - first.min(ahead)) })
    }

    /// Whether rows of this many elements are too far apart to be in cache from the segments before.
    fn is_scattered(&self, active: &Loop<'_>, width: Value) -> Value {
        let rows = active.values.ranges.extent(active.plan.index);
        rows.below(&(self.span.clone() * BAND_FRACTION))
            | Value::from(BAND_ELEMENTS).below(&(self.span.clone() * width))
    }

    /// `iter` is at the loop's present position.
    pub fn far_rows(&self, active: &Loop<'_>, iter: &Iter<'_>) {
        let values = active.values;
        let Expressions { code, ranges, .. } = values;
        let ahead = |entries: usize| iter.at(iter.position.clone() + entries).coordinate(true.into());
        for &prefetch in &active.plan.prefetches {
            match prefetch {
                Prefetch::SparseRow(access) => {
                    // Each step asks for itself, since the one segment of a sparse vector is the last of its level.
                    let count = Value::ask(Query::Count(iter.coordinates));
                    let is_banded =
                        Value::from(0).below(&self.span) & !self.is_scattered(active, SPARSE_ROW_ENTRIES.into());
                    code.when(!is_banded & (iter.position.clone() + AHEAD_ROW_START).below(&count), || {
                        sparse_row(values, access, ahead(AHEAD_ROW_START), ahead(AHEAD_SPARSE_ROW));
                        own_segment(values, iter);
                    });
                }
                Prefetch::DenseRow(access) => {
                    let column = column_index(values, access);
                    let rows = ranges.extent(active.plan.index);
                    let width = ranges.extent(column);
                    let is_scattered = self.is_scattered(active, width.clone());
                    code.when(is_scattered & Value::from(NEAR_ELEMENTS).below(&(rows * width.clone())), || {
                        let row = code.name("ahead", ahead(AHEAD_DENSE_ROW));
                        // Inside a loop over the columns it asks only for the present one, which a tile widens.
                        match ranges.depth_of(column) {
                            Some(_) => dense_run(values, access, row, ranges.index(column), 1.into()),
                            None => dense_run(values, access, row, 0.into(), width),
                        }
                        own_segment(values, iter);
                    });
                }
                Prefetch::NextRow(_) => {}
            }
        }
    }
}

pub fn next_rows(active: &Loop<'_>, coordinate: &Value) {
    for &prefetch in &active.plan.prefetches {
        if let Prefetch::NextRow(access) = prefetch {
            let width = active.values.ranges.extent(column_index(active.values, access));
            dense_run(active.values, access, coordinate.clone() + AHEAD_NEXT_ROW, 0.into(), width);
        }
    }
}

/// The rows of a block are read far apart in time, which the processor takes for no stream at all.
pub fn block_values(active: &Loop<'_>, iter: &Iter<'_>, block: &Value) {
    let format = active.values.kernel.format_of(iter.plan.access);
    if iter.plan.level + 1 == format.rank() {
        let volume: usize = format.blocks_after(iter.plan.level).iter().map(|block| block.size).product();
        let at = block.clone() * volume + AHEAD_BLOCK_VALUES;
        ask(active.values, iter.values, at, (volume / 2 + 1).into());
    }
}

/// Requests for far rows crowd out the processor's own, for the segment itself.
fn own_segment(values: Expressions<'_>, iter: &Iter<'_>) {
    let has_values = iter.plan.level + 1 == values.kernel.format_of(iter.plan.access).rank();
    for array in [iter.coordinates].into_iter().chain(has_values.then_some(iter.values)) {
        ask(values, array, iter.position.clone() + AHEAD_BESIDE_ROWS, 1.into());
    }
}

/// `count` elements of a matrix, from a row that need not exist.
fn dense_run(values: Expressions<'_>, access: AccessId, row: Value, column: Value, count: Value) {
    let indices = values.kernel.level_indices(access).expect("it has an index for each level");
    let start = values.code.inline(ScopeKind::default(), || {
        values.ranges.bind(indices[0], row);
        values.ranges.bind(indices[1], column);
        values.cursors.leaf(access).position
    });
    ask(values, Array::values(values.kernel.exprs.access(access).tensor), start, count);
}

/// Asks for where the row `far` starts, and for the entries of the row `near`, whose start has had time to arrive.
fn sparse_row(values: Expressions<'_>, access: AccessId, far: Value, near: Value) {
    let level = values.cursors.level(access, 1);
    let positions = Array { tensor: level.tensor, part: Part::Positions(1) };
    ask(values, positions, far, 1.into());
    let start = values.code.name("ahead", Value::index(positions, near) - level.base.clone());
    for array in [level.coordinates(), Array::values(values.kernel.exprs.access(access).tensor)] {
        ask(values, array, start.clone(), SPARSE_ROW_ENTRIES.into());
    }
}

fn column_index(values: Expressions<'_>, access: AccessId) -> IndexId {
    values.kernel.level_indices(access).expect("it has an index for each level")[1]
}

fn ask(values: Expressions<'_>, array: Array, at: Value, count: Value) {
    values.code.effect(Effect::Prefetch { array, at, count });
}
