//! Loops that count: through a range, through a segment, or through an operand's values.
//!
//! An innermost one is given the [`Shape`] that lets a pass take several of its steps at a time.

use super::prefetch;
use crate::expr::Type;
use crate::ids::{AccessId, IndexSet};
use crate::loops::{Array, Shape, Stmt, Value};
use crate::lower::builder::ScopeKind;
use crate::lower::cursors::Cursor;
use crate::lower::expressions::Expressions;
use crate::lower::iterators::Iter;
use crate::lower::loops::{Loop, WriteBody};
use crate::lower::writers::Writers;
use crate::plan::{Assign, Destination, ForEntries, Step};
use crate::tuning::WIDEST_BLOCK_IN_LANES;
use std::ops::Range;

pub fn sum_shape(
    values: Expressions<'_>,
    writers: &Writers<'_>,
    assign: &Assign,
    streams: Vec<Array>,
) -> Option<Shape> {
    let Destination::Scalar(reduction) = assign.destination else { return None };
    writers.accumulator(reduction).loop_shape(values, assign.body, streams)
}

pub fn count<'p>(active: &Loop<'_>, range: Range<Value>, body: &'p Step, write: WriteBody<'_, 'p>) {
    let Expressions { kernel, code, .. } = active.values;
    let (var, coordinate) = code.new_var(active.index_name(), Type::Usize);
    let is_contiguous = |access: AccessId| {
        kernel.first_level(access, active.plan.index).is_none_or(|level| level + 1 == kernel.format_of(access).rank())
    };
    let shape = body.assignment().and_then(|assign| match assign.destination {
        Destination::Store { .. } => kernel
            .exprs
            .accesses_under(&assign.body.roots())
            .into_iter()
            .all(is_contiguous)
            .then_some(Shape::Independent),
        _ => sum_shape(active.values, active.writers, assign, Vec::new()),
    });
    let body = code.block(|| {
        prefetch::next_rows(active, &coordinate);
        active.at(coordinate, Vec::new(), || write(body));
    });
    code.emit(Stmt::For { var, range, body, shape: shape.unwrap_or(Shape::Plain) });
}

pub fn scan<'p>(active: &Loop<'_>, iter: &Iter<'_>, body: &'p Step, write: WriteBody<'_, 'p>) {
    let values = active.values;
    let Expressions { kernel, code, .. } = values;
    if active.iters.len() == 1 && iter.plan.is_regular(kernel) {
        return scan_as_range(active, iter, body, write);
    }
    let (var, position) = code.new_var(&iter.named("at"), Type::Usize);
    // The last step in lanes reaches back, perhaps past the start of the segment.
    let may_use_lanes = active.iters.len() == 1 && iter.plan.is_safe_to_over_read(kernel);
    let streams = vec![iter.coordinates, iter.values];
    let shape = body.assignment().filter(|_| may_use_lanes).and_then(|assign| match assign.destination {
        Destination::Scatter(target) => {
            let slots = kernel.exprs.access(target.access);
            let is_speculatable =
                values.is_speculatable(assign.body) && !kernel.exprs.facts(target.monoid.step).effects;
            let has_own_slots = slots.whole().contains(&active.plan.index);
            // One that is filled again for each row takes its terms from short segments, which do not follow each other.
            let is_filled_once = slots.context.is_empty();
            (is_speculatable && has_own_slots && is_filled_once)
                .then_some(Shape::Scatter { target: slots.tensor, streams })
        }
        _ => sum_shape(values, active.writers, assign, streams),
    });
    let outlook = prefetch::Outlook::of(active, iter);
    let body = code.block(|| {
        let here = iter.at(position);
        outlook.into_iter().for_each(|outlook| outlook.far_rows(active, &here));
        active.at_entry(&here, || write(body));
    });
    let range = iter.position.clone()..iter.end.clone();
    code.emit(Stmt::For { var, range, body, shape: shape.unwrap_or(Shape::Plain) });
}

/// Counts from zero, so that lanes which reach back stay inside the segment, as they do in a dense range.
fn scan_as_range<'p>(active: &Loop<'_>, iter: &Iter<'_>, body: &'p Step, write: WriteBody<'_, 'p>) {
    let code = active.values.code;
    let (var, step) = code.new_var("step", Type::Usize);
    let shape = body.assignment().and_then(|assign| sum_shape(active.values, active.writers, assign, Vec::new()));
    let range = 0.into()..code.name(&iter.named("count"), iter.remaining());
    let body = code.block(|| active.at_entry(&iter.at(iter.position.clone() + step), || write(body)));
    code.emit(Stmt::For { var, range, body, shape: shape.unwrap_or(Shape::Plain) });
}

/// A loop over whole blocks, with one of fixed length inside. Then the block that overhangs, if any.
pub fn scan_blocks<'p>(active: &Loop<'_>, body: &'p Step, write: WriteBody<'_, 'p>) {
    let code = active.values.code;
    let iter = &active.iters[0];
    let width = iter.plan.block();
    let (block_var, block) = code.new_var("block", Type::Usize);
    let (slot_var, slot) = code.new_var("slot", Type::Usize);
    let sum =
        body.assignment().and_then(|assign| sum_shape(active.values, active.writers, assign, vec![iter.coordinates]));
    let shape = match sum {
        Some(Shape::Sum { running, .. }) if width <= WIDEST_BLOCK_IN_LANES => Shape::Blocks { running, width },
        _ => Shape::Plain,
    };
    let each_block = code.block(|| {
        prefetch::block_values(active, iter, &block);
        let first = code.name("first", iter.first_of_block(&block));
        let cursor = Cursor { slot: Some(slot.clone()), ..Cursor::at(block) };
        let each_slot = code.block(|| active.at(first + slot, vec![(iter, Some(cursor))], || write(body)));
        code.emit(Stmt::counted(slot_var, 0.into()..width.into(), each_slot));
    });
    let blocks = iter.position.clone() / width..iter.end.clone() / width;
    let overhang = iter.at(blocks.end.clone() * width);
    code.emit(Stmt::For { var: block_var, range: blocks, body: each_block, shape });
    scan(active, &overhang, body, write);
}

/// `range` is a chunk of the operand's values.
pub fn over_entries(
    values: Expressions<'_>,
    writers: &Writers<'_>,
    plan: &ForEntries,
    range: Range<Value>,
    write: impl FnOnce(),
) {
    let Expressions { kernel, code, cursors, .. } = values;
    let (var, position) = code.new_var(&format!("{}_at", kernel.tensor_of(plan.operand).name), Type::Usize);
    let (body, shape) = code.scope(ScopeKind::varying(IndexSet::of(&plan.indices)), || {
        cursors.set(plan.operand, plan.indices.len() - 1, Cursor::at(position));
        let shape = plan.body.assignment().and_then(|assign| sum_shape(values, writers, assign, Vec::new()));
        write();
        shape
    });
    code.emit(Stmt::For { var, range, body, shape: shape.unwrap_or(Shape::Plain) });
}
