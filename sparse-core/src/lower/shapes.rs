//! Sizes every index on entry, and checks the shapes. Every unchecked access relies on this.

use super::checks::Dimension;
use super::expressions::Expressions;
use super::ranges::Span;
use crate::expr::{Op, Stride, Type};
use crate::ids::IndexId;
use crate::kernel::{Bound, Index, Part};
use crate::loops::Value;

pub fn check(values: Expressions<'_>) {
    let Expressions { kernel, checks, ranges, .. } = values;
    for (id, index) in kernel.indices.iter() {
        size(values, id);
        let dimensions = Vec::from_iter(index.dimensions.iter().map(|&(tensor, number)| Dimension { tensor, number }));
        for (place, &dimension) in dimensions.iter().enumerate().filter(|_| index.twin_of.is_none()) {
            size_all_of(values, dimension);
            match index.extent {
                Some(_) => checks.extent(id, &ranges.extent(id), dimension),
                None if place > 0 => checks.agreement(id, dimensions[0], dimension),
                None => {}
            }
        }
    }
    kernel.bounds.iter().for_each(|bound| check_bound(values, bound));
}

/// Its variables, if it has any, have their values.
pub fn check_bound(values: Expressions<'_>, bound: &Bound) {
    let Expressions { kernel, code, checks, ranges, .. } = values;
    let subscript = &bound.subscript;
    match ranges.plain_variable(subscript) {
        Some(_) if bound.is_padded => {}
        Some(at) => checks.gather(&at, Dimension::of(bound)),
        None if subscript.is_shift() && !bound.is_padded && kernel.has_variable(subscript) => {
            checks.place(&code.name("at", ranges.span(subscript, Type::I128).low), Dimension::of(bound));
        }
        None => {
            check_strides(values, bound, None);
            code.when(is_reached(values, bound), || checks.reach(bound, span(values, bound)));
        }
    }
}

/// That of an index which the bound is `sizing` must not be zero either.
fn check_strides(values: Expressions<'_>, bound: &Bound, sizing: Option<IndexId>) {
    for &(index, stride) in &bound.subscript.strides {
        if let Stride::Scalar(scalar) = stride {
            values.checks.stride(stride, &values.ranges.scalar(scalar), i128::from(sizing == Some(index)));
        }
    }
}

fn size(values: Expressions<'_>, id: IndexId) {
    let Expressions { kernel, checks, ranges, .. } = values;
    if ranges.is_sized(id) {
        return;
    }
    let extent_of = |other: IndexId| {
        size(values, other);
        ranges.extent(other)
    };
    let extent = match kernel.indices[id] {
        Index { twin_of: Some(twin), .. } => extent_of(twin),
        Index { part: Some(Part { whole, divisor, is_quotient }), .. } => {
            let whole = extent_of(whole);
            let period = values.value(divisor).min(whole.clone().max(1.into()));
            let is_uneven = Value::from(0).below(&(whole.clone() % period.clone()));
            if is_quotient { whole / period + is_uneven.as_count() } else { period }
        }
        Index { extent: Some(scalar), .. } => ranges.scalar(scalar),
        Index { ref dimensions, .. } if let Some(&(tensor, number)) = dimensions.first() => {
            size_all_of(values, Dimension { tensor, number });
            checks.size(Dimension { tensor, number })
        }
        Index { ref fits, .. } => fits
            .iter()
            .map(|bound| fit(values, id, bound))
            .reduce(Value::min)
            .expect("every index is sized")
            .cast(Type::Usize),
    };
    ranges.set_extent(id, extent);
}

/// The shape of a tensor that the kernel makes is the extents of its indices.
fn size_all_of(values: Expressions<'_>, dimension: Dimension) {
    values.kernel.tensors[dimension.tensor].indices.iter().for_each(|&index| size(values, index));
}

/// How many values of the index, from zero, keep the subscript within its dimension.
fn fit(values: Expressions<'_>, index: IndexId, bound: &Bound) -> Value {
    let Expressions { code, checks, ranges, .. } = values;
    let rest = Bound { subscript: bound.subscript.without(index), ..bound.clone() };
    let dimension = Dimension::of(bound);
    rest.subscript.terms.iter().for_each(|&(other, _)| size(values, other));
    size_all_of(values, dimension);
    check_strides(values, bound, Some(index));
    let span = span(values, &rest);
    let coefficient = bound.subscript.coefficient(index);
    checks.start(&bound.subscript, coefficient < 0, dimension, span.clone(), is_reached(values, &rest));

    let zero = Value::zero(Type::I128);
    let one = Value::int(1, Type::I128);
    let room_above = code.name("room", checks.size(dimension).cast(Type::I128) - one.clone() - span.high);
    let is_inside = zero.compare(Op::Le, &span.low) & zero.compare(Op::Le, &room_above);
    let room = if coefficient > 0 { room_above } else { span.low };
    let stride =
        bound.subscript.stride(index).map_or(one.clone(), |stride| ranges.stride(stride, Type::I128).max(one.clone()));
    is_inside.select(room / (stride * Value::int(coefficient.abs(), Type::I128)) + one, zero)
}

fn span(values: Expressions<'_>, bound: &Bound) -> Span {
    let Span { low, high } = values.ranges.span(&bound.subscript, Type::I128);
    Span { low: values.code.name("end", low), high: values.code.name("end", high) }
}

/// Whether every index of the subscript has a value.
fn is_reached(values: Expressions<'_>, bound: &Bound) -> Value {
    Value::all(bound.subscript.terms.iter().map(|&(index, _)| Value::from(0).below(&values.ranges.extent(index))))
}
