//! Writes a grid loop around a step.

use crate::expr::{MonoidKind, Type};
use crate::ids::ReductionId;
use crate::loops::{Block, GridLoop, Partial, Stmt, Value};
use crate::lower::expressions::Expressions;
use crate::lower::writers::{Accumulator, Writers};
use std::ops::Range;

/// `write` lowers one step. Whatever it assigns to the scalar that the loop `reduces` goes to a part of its own.
pub fn all_at_once(
    values: Expressions<'_>,
    writers: &Writers<'_>,
    reduces: Option<ReductionId>,
    name: &str,
    range: Range<Value>,
    write: impl FnOnce(Value),
) {
    let Some(reduction) = reduces else { return independent(values, name, range, write) };
    reducing(values, &writers.accumulator(reduction), name, range, |step, part| {
        writers.accumulators.insert(reduction, part.clone());
        write(step);
    });
}

pub fn independent(values: Expressions<'_>, name: &str, range: Range<Value>, write: impl FnOnce(Value)) {
    let (var, step) = values.code.new_var(name, Type::Usize);
    let body = values.code.block(|| write(step));
    let grid = GridLoop { var, range, body, partials: Vec::new(), merge: Block::new(), stops: false };
    values.code.emit(Stmt::Grid(grid.into()));
}

/// `write` is given the step's part of the total.
pub fn reducing(
    values: Expressions<'_>,
    total: &Accumulator,
    name: &str,
    range: Range<Value>,
    write: impl FnOnce(Value, &Accumulator),
) {
    let code = values.code;
    let (var, step) = code.new_var(name, Type::Usize);
    let (body, part) = code.scope(Default::default(), || {
        let part = Accumulator::new(values, total.monoid, values.value(total.monoid.identity), ["part", "met"]);
        write(step, &part);
        part
    });
    let merge = code.block(|| total.absorb(values, &part));
    let partials = vec![
        Partial { total: total.running.clone(), part: part.running },
        Partial { total: total.non_empty.clone(), part: part.non_empty },
    ];
    let stops = total.monoid.kind == MonoidKind::Any;
    code.emit(Stmt::Grid(GridLoop { var, range, body, partials, merge, stops }.into()));
}
