//! Lets the sign of a zero say that a slot of a dense float sum has had no term, so that a scatter stores no flag.
//!
//! The slots start at `-0.0`. A sum is that only if both its sides are, and adding `0.0` first sees that no term is.

use super::retain;
use crate::expr::{Constant, Op, Type};
use crate::ids::TensorId;
use crate::loops::{Allocation, Array, Block, Effect, Part, Stmt, Value, ValueKind, each_stmt, each_value};

pub fn keep_in_signs(body: &mut Block) {
    let mut sums = Vec::new();
    each_stmt(body, &mut |stmt| {
        if let Stmt::Do(Effect::Allocate {
            tensor, allocation: Allocation::Accumulators { identity, is_flagged }, ..
        }) = stmt
            && *is_flagged
            && matches!(identity.ty, Type::F32 | Type::F64)
            && identity.known().is_some_and(Constant::is_zero)
            && !sums.iter().any(|(other, _)| other == tensor)
        {
            sums.push((*tensor, identity.ty));
        }
    });
    for (tensor, ty) in sums {
        let mut without_flags = body.clone();
        if rewrite(&mut without_flags, tensor, ty) {
            *body = without_flags;
        }
    }
}

/// Gives whether all that is stored in the tensor is a slot's old value plus a term.
fn rewrite(body: &mut Block, tensor: TensorId, ty: Type) -> bool {
    let values = Array::values(tensor);
    let flags = Array { tensor, part: Part::Flags };
    let untouched = Value::constant(Constant::Float(-0.0), ty);
    let unsigned = |value: &Value| value.clone() + Value::zero(ty);
    let bits = |value: Value| Value::apply(Op::ToBits, ty.raw().expect("it is a float"), vec![value]);

    let mut running = Vec::new();
    let mut is_sum = true;
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Do(Effect::Allocate { tensor: allocated, allocation, .. }) if *allocated == tensor => {
            *allocation = Allocation::Accumulators { identity: untouched.clone(), is_flagged: false };
        }
        Stmt::Do(Effect::Store { array, value, .. }) if *array == values => match (value.kind, &mut value.operands[..])
        {
            (ValueKind::Accumulate | ValueKind::Apply(Op::Add), [old, term]) if old.variable().is_some() => {
                running.extend(old.variable());
                *term = unsigned(term);
            }
            _ => is_sum = false,
        },
        _ => {}
    });
    retain(body, &|stmt| !matches!(stmt, Stmt::Do(Effect::Store { array, .. }) if *array == flags));
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Let(var, value) if running.contains(var) => is_sum &= value.kind == ValueKind::Load(values),
        other => other.values_mut().into_iter().for_each(|value| {
            value.each(&mut |part| {
                if part.kind == ValueKind::Load(values) {
                    *part = unsigned(part);
                }
            });
        }),
    });
    each_value(body, &mut |value| {
        if value.kind == ValueKind::Load(flags) {
            let when = value.operands.get(1).cloned().unwrap_or(true.into());
            let slot = Value::load(values, ty, value.operands[0].clone(), when.clone());
            *value = when & bits(slot).compare(Op::Ne, &bits(untouched.clone()));
        }
    });
    is_sum
}
