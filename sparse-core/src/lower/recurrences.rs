//! Writes a `for`: through its range, or through the entries of its leader that lie in that.

use super::builder::{ScopeKind, variable_name};
use super::expressions::Expressions;
use super::iterators::Opener;
use super::{shapes, threads};
use crate::expr::Type;
use crate::kernel::Counter;
use crate::loops::{Shape, Stmt, Value};
use crate::plan::{For, Leader};
use std::ops::Range;

/// `step` lowers its body.
pub fn write(values: Expressions<'_>, plan: &For, step: impl FnOnce()) {
    let Expressions { code, ranges, .. } = values;
    let Counter { start, end, is_closed, .. } = plan.counter;
    let [start, end] = [start, end].map(|limit| ranges.scalar(limit));
    let ty = start.ty;
    let range = match ty {
        // No loop gets as far as the largest number, so it can stand for the one after.
        Type::Usize if is_closed => start.clone()..code.name("end", end.min((usize::MAX - 1).into()) + 1),
        Type::Usize => start.clone()..end,
        _ => {
            let count =
                end.cast(Type::I128) - start.clone().cast(Type::I128) + Value::int(is_closed.into(), Type::I128);
            let count = count.max(Value::zero(Type::I128)).min(Value::int(usize::MAX as i128, Type::I128));
            0.into()..code.name("steps", count.cast(Type::Usize))
        }
    };
    let steps = || match &plan.leader {
        Some(leader) => code.when(range.start.below(&range.end), || led(values, plan, leader, range.clone(), step)),
        None => in_order(values, plan, range.clone(), |value| {
            let counted =
                || code.name("counter", (start.clone().cast(Type::I128) + value.clone().cast(Type::I128)).cast(ty));
            ranges.define(plan.counter.variable, if ty == Type::Usize { value.clone() } else { counted() });
            step();
        }),
    };
    if plan.is_one_pass { threads::in_one_pass(code, steps) } else { steps() }
}

/// Counts through the range, in the loop's direction.
fn in_order(values: Expressions<'_>, plan: &For, range: Range<Value>, step: impl FnOnce(Value)) {
    let code = values.code;
    let name = variable_name(&values.kernel.scalars[plan.counter.variable].source);
    let (var, counted) = code.new_var(&name, Type::Usize);
    let body = code.block(|| match plan.counter.is_reversed {
        true => step(code.name(&name, counted.mirrored(&range))),
        false => step(counted),
    });
    let shape = match plan.leader {
        Some(_) => Shape::Plain,
        None => Shape::Recurrence { is_reversed: plan.counter.is_reversed },
    };
    code.emit(Stmt::For { var, range, body, shape });
}

/// The range is not empty.
fn led(values: Expressions<'_>, plan: &For, leader: &Leader, range: Range<Value>, step: impl FnOnce()) {
    let Expressions { kernel, code, ranges, cursors, .. } = values;
    let variable = plan.counter.variable;
    // A subscript that is inside its dimension at both ends of the range is so between them.
    for end in [range.start.clone(), range.end.clone() - 1] {
        code.inline(ScopeKind::way(), || {
            ranges.define(variable, end);
            leader.bounds.iter().for_each(|bound| shapes::check_bound(values, bound));
        });
    }
    let iter = code.inline(ScopeKind::way(), || {
        leader.padding.iter().for_each(|bound| shapes::check_bound(values, bound));
        let extent = ranges.extent(leader.index);
        let inside = code.name("start", range.start.min(extent.clone()))..code.name("end", range.end.min(extent));
        Opener { kernel, code, ranges, cursors }.open(&leader.iterator, leader.index, Some(&inside))
    });
    in_order(values, plan, iter.position.clone()..iter.end.clone(), |position| {
        let here = iter.at(position);
        ranges.define(
            variable,
            code.name(&variable_name(&kernel.scalars[variable].source), here.coordinate(true.into())),
        );
        if let Some((place, cursor)) = leader.place.zip(here.readable_cursor(code, true.into())) {
            cursors.set(place, leader.iterator.level, cursor);
        }
        step();
    });
}
