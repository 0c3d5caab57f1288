//! Leaves values alone where they are not needed: those of a pattern, which has none, and those that nothing looks at.
//!
//! The stages before take a pattern for a tensor of `bool`s. They also load a vector of each operand's values, and copy them
//! with its entries, whatever the body asks of it.

use super::retain;
use crate::ids::TensorId;
use crate::kernel::{Kernel, Role};
use crate::loops::{Array, Block, Effect, Instruction, ItemOp, Part, Stmt, Value, ValueKind, Vector};
use crate::loops::{each_stmt, each_value};
use std::collections::HashSet;

pub fn spare_values(kernel: &Kernel, body: &mut Block) {
    each_stmt(body, &mut |stmt| {
        if let Stmt::Simd(block) = stmt {
            drop_unused_items(block);
        }
    });
    copy_only_patterns(kernel, body);
    drop_pattern_values(kernel, body);
}

fn drop_unused_items(block: &mut Block) {
    let mut used = HashSet::new();
    each_value(block, &mut |value| used.extend(value.variable()));
    let mut instructions = Vec::new();
    each_stmt(block, &mut |stmt| {
        let Stmt::Vector(instruction) = stmt else { return };
        if let Instruction::Map(map) = &mut **instruction {
            map.inputs.retain(|input| !matches!(input.vector, Vector::Items(_)) || used.contains(&input.var));
        }
        instructions.push((**instruction).clone());
    });
    // A vector is assigned once, before its uses.
    let mut needed = HashSet::new();
    let is_needed = |instruction: &Instruction, needed: &HashSet<Vector>| match *instruction {
        Instruction::Items(items, _) => needed.contains(&Vector::Items(items)),
        _ => true,
    };
    for instruction in instructions.iter().rev() {
        if is_needed(instruction, &needed) {
            needed.extend(instruction.operands());
        }
    }
    retain(block, &|stmt| !matches!(stmt, Stmt::Vector(instruction) if !is_needed(instruction, &needed)));
}

/// A temporary whose values are never loaded needs none from the tensor that it copies.
fn copy_only_patterns(kernel: &Kernel, body: &mut Block) {
    let mut loaded = HashSet::new();
    each_value(body, &mut |value| loaded.extend(values_loaded(value)));
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Vector(instruction) => loaded.extend(instruction.loaded().and_then(values_of)),
        Stmt::Do(Effect::Transpose { source, .. }) => loaded.extend([*source]),
        _ => {}
    });
    let is_unread = |tensor: TensorId| kernel.tensors[tensor].role == Role::Temporary && !loaded.contains(&tensor);
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Do(Effect::Transpose { tensor, source, has_values }) => {
            *has_values = !is_unread(*tensor) && !kernel.tensors[*source].format.is_pattern;
        }
        Stmt::Do(Effect::Insert { tensor, value, .. }) if kernel.copies.contains(tensor) && is_unread(*tensor) => {
            *value = Value::zero(value.ty);
        }
        _ => {}
    });
}

fn drop_pattern_values(kernel: &Kernel, body: &mut Block) {
    let is_pattern = |tensor: TensorId| kernel.tensors[tensor].format.is_pattern;
    each_value(body, &mut |value| {
        if values_loaded(value).is_some_and(is_pattern) {
            *value = value.operands.get(1).cloned().unwrap_or(true.into());
        }
    });
    each_stmt(body, &mut |stmt| {
        if let Stmt::Vector(instruction) = stmt
            && let Instruction::Items(_, op) = &mut **instruction
            && matches!(*op, ItemOp::Load { array, .. } if is_pattern(array.tensor))
        {
            *op = ItemOp::Splat(true.into());
        }
    });
    retain(body, &|stmt| match stmt {
        // One that the kernel makes has `bool`s until it is finished, and every one of those has to be stored.
        Stmt::Do(Effect::Store { array, .. }) if !kernel.tensors[array.tensor].is_parameter() => true,
        Stmt::Do(Effect::Store { array, .. } | Effect::Prefetch { array, .. }) => {
            !values_of(*array).is_some_and(is_pattern)
        }
        _ => true,
    });
}

fn values_of(array: Array) -> Option<TensorId> {
    (array.part == Part::Values).then_some(array.tensor)
}

fn values_loaded(value: &Value) -> Option<TensorId> {
    if let ValueKind::Load(array) = value.kind { values_of(array) } else { None }
}
