//! Keeps a local tensor that never leaves its pass in a *window*: scratch for one block of its rows.

use super::{Vars, loads, new_var};
use crate::expr::Type;
use crate::format::{Format, LevelKind};
use crate::ids::TensorId;
use crate::kernel::Kernel;
use crate::loops::{
    Allocation, Array, Block, Effect, Part, Query, Shape, Stmt, Value, ValueKind, each_stmt, each_value,
};
use crate::tuning::BLOCK_WORK;
use std::ops::Range;

/// A tensor, and how it would have been allocated whole.
pub struct Window {
    pub tensor: TensorId,
    shape: Vec<Value>,
    allocation: Allocation,
}

/// The tensor that the statement allocates, finishes or reopens.
pub fn subject(stmt: &Stmt) -> Option<TensorId> {
    match *stmt {
        Stmt::Do(Effect::Allocate { tensor, .. } | Effect::Finish { tensor, .. } | Effect::Reopen(tensor)) => {
            Some(tensor)
        }
        _ => None,
    }
}

fn allocated<'a>(kernel: &'a Kernel, stmt: &'a Stmt) -> Option<(TensorId, &'a Format, &'a Allocation)> {
    let Stmt::Do(Effect::Allocate { tensor, allocation, .. }) = stmt else { return None };
    let local = &kernel.tensors[*tensor];
    (local.is_open && local.format.blocks.is_empty()).then_some((*tensor, &local.format, allocation))
}

/// The local tensor that the statement allocates, if a block of its rows can be built as a tensor of its own.
pub fn built_in_order(kernel: &Kernel, stmt: &Stmt) -> Option<TensorId> {
    let (tensor, format, Allocation::Builder { .. }) = allocated(kernel, stmt)? else { return None };
    let is_plain =
        |(number, kind): (usize, LevelKind)| kind == LevelKind::Compressed || (number == 0 && kind == LevelKind::Dense);
    format.levels.iter().map(|level| level.kind).enumerate().all(is_plain).then_some(tensor)
}

/// The same, if the values of a block lie together, and it has no index arrays of its own.
pub fn stored_by_rows(kernel: &Kernel, stmt: &Stmt) -> Option<TensorId> {
    let (tensor, format, allocation) = allocated(kernel, stmt)?;
    let is_by_rows = format.levels.iter().map(|level| level.kind).eq([LevelKind::Dense, LevelKind::Compressed]);
    match allocation {
        Allocation::Dense => Some(tensor),
        Allocation::Like(_) => (is_by_rows && kernel.tensors[tensor].pattern.is_some()).then_some(tensor),
        _ => None,
    }
}

/// The windows of these tensors, whose allocations are among the statements.
pub fn of(tensors: &[TensorId], statements: &[Stmt]) -> Vec<Window> {
    let each = statements.iter().filter_map(|stmt| match stmt {
        Stmt::Do(Effect::Allocate { tensor, shape, allocation }) if tensors.contains(tensor) => {
            Some(Window { tensor: *tensor, shape: shape.clone(), allocation: allocation.clone() })
        }
        _ => None,
    });
    each.collect()
}

impl Window {
    /// Has `body` count its positions from the start of these rows. Gives the statements that make room for those.
    pub fn open(&self, kernel: &Kernel, rows: Range<Value>, body: &mut Block, vars: &mut Vars) -> Block {
        let tensor = self.tensor;
        let first = kernel.tensors[tensor].format.levels[0];
        let mut shape = self.shape.clone();
        drop_prefetches(body, tensor);
        let positions = match self.allocation {
            Allocation::Builder { ref fill, .. } => {
                if !first.is_iterated() {
                    shape[first.dimension] = rows.end - rows.start.clone();
                    let positions = Array { tensor, part: Part::Positions(1) };
                    rebase(body, positions, &rows.start);
                    keep_from_lanes(body, positions);
                    each_value(body, &mut |value| {
                        if value.kind == ValueKind::Ask(Query::Origin(tensor)) {
                            *value = rows.start.clone();
                        }
                    });
                }
                let allocation = Allocation::Builder { fill: fill.clone(), entries: (BLOCK_WORK / 2).into() };
                return vec![Stmt::Do(Effect::Allocate { tensor, shape, allocation })];
            }
            Allocation::Like(model) => {
                [rows.start, rows.end].map(|row| Value::index(Array { tensor: model, part: Part::Positions(1) }, row))
            }
            _ => {
                let others = shape.iter().enumerate().filter(|&(dimension, _)| dimension != first.dimension);
                let width = others.fold(Value::from(1), |width, (_, size)| width * size.clone());
                [rows.start, rows.end].map(|row| row * width.clone())
            }
        };
        let [start, end] = positions;
        let (var, origin) = new_var(vars, "origin", Type::Usize);
        rebase(body, Array::values(tensor), &origin);
        vec![
            Stmt::Let(var, start),
            Stmt::Do(Effect::Allocate { tensor, shape, allocation: Allocation::Window(end - origin) }),
        ]
    }
}

/// A window is in cache. And to find where a later row starts, a prefetch would read a position that the window lacks.
fn drop_prefetches(body: &mut Block, tensor: TensorId) {
    body.retain(|stmt| !matches!(stmt, Stmt::Do(Effect::Prefetch { array, .. }) if array.tensor == tensor));
    body.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| drop_prefetches(inner, tensor));
}

/// Lanes would reach back to rows before the window.
fn keep_from_lanes(body: &mut Block, positions: Array) {
    each_stmt(body, &mut |stmt| {
        if let Stmt::For { body, shape: shape @ (Shape::Sum { .. } | Shape::Scatter { .. }), .. } = stmt
            && loads(body, positions)
        {
            *shape = Shape::Plain;
        }
    });
}

fn rebase(body: &mut Block, moved: Array, origin: &Value) {
    each_value(body, &mut |value| {
        if value.kind == ValueKind::Load(moved) {
            value.operands[0] = value.operands[0].clone() - origin.clone();
        }
    });
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Do(Effect::Store { array, at, .. }) if *array == moved => *at = at.clone() - origin.clone(),
        // It is in cache.
        Stmt::For { shape: Shape::Sum { streams, .. } | Shape::Scatter { streams, .. }, .. } => {
            streams.retain(|&array| array != Array::values(moved.tensor))
        }
        _ => {}
    });
}
