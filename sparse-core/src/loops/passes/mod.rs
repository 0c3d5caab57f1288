//! Rewrites a program into a faster one with the same meaning. Each pass looks only at a loop's shape, never at what the
//! kernel is.

mod abreast;
mod batches;
mod blocks;
mod counts;
mod extremes;
mod flags;
mod footprints;
mod fusion;
mod jams;
mod lanes;
mod lifetimes;
mod plain;
mod stencils;
mod sweeps;
pub(super) mod tidy;
mod tiles;
mod unread;
mod varying;
mod windows;

use super::{Array, Block, Effect, Program, Shape, Stmt, Value, ValueKind, Var, each_stmt, each_value};
use crate::expr::Type;
use crate::ids::{Table, TensorId, VarId};
use crate::kernel::Kernel;
use crate::tuning::{DENSE_LANES, JAM_LANES};
use std::collections::HashMap;
use sweeps::Sweep;

type Vars = Table<VarId, Var>;

pub fn optimise(kernel: &Kernel, mut program: Program) -> Program {
    fusion::fuse(kernel, &mut program.body, &mut program.vars);
    if kernel.options.is_unoptimised {
        plain::strip(&mut program.body);
    }
    tidy::tidy(&mut program.body);
    lifetimes::free(kernel, &mut program.body);
    counts::close_counts(&mut program.body);
    batches::split(kernel, &mut program.body, batches::Stage::BeforeLanes, &mut program.vars);
    blocks::count_terms(&mut program.body, &mut program.vars);
    if !kernel.options.is_unoptimised {
        if kernel.options.backend.strategy().steps_in_turn {
            flags::keep_in_signs(&mut program.body);
        }
        lanes::drop_tests_for_empty(&mut program.body);
        stencils::find(kernel, &mut program.body, &mut program.vars);
        widen(&mut program.body, Around { fenced: &[], sweep: None }, &mut program.vars);
    }
    batches::split(kernel, &mut program.body, batches::Stage::InLanes, &mut program.vars);
    unread::spare_values(kernel, &mut program.body);
    program
}

/// What the loops around a block mean for those in it.
#[derive(Clone, Copy)]
struct Around<'a> {
    /// No step may reach back, out of its loop's range, in these tensors.
    fenced: &'a [TensorId],
    sweep: Option<&'a Sweep>,
}

fn widen(block: &mut Block, around @ Around { fenced, sweep }: Around<'_>, vars: &mut Vars) {
    for mut stmt in std::mem::take(block) {
        let widened = match &stmt {
            Stmt::For { var, range, body, shape } => match shape {
                Shape::Vector(_) | Shape::Recurrence { .. } => None,
                Shape::Plain
                    if let Some(block) =
                        abreast::abreast(*var, range, body, vars, &|it, vars| widen(it, around, vars)) =>
                {
                    Some(block)
                }
                Shape::Plain => jams::jam(*var, range, body, fenced, vars).map(|(mut block, rest)| {
                    let mut body = body.clone();
                    widen(&mut body, around, vars);
                    block.push(Stmt::counted(*var, rest..range.end.clone(), body));
                    block
                }),
                Shape::Independent => tiles::tiles(*var, range, body, vars),
                Shape::Sum { running, streams, is_fixed } if streams.is_empty() => {
                    let width = if *is_fixed { JAM_LANES } else { DENSE_LANES };
                    lanes::dense_sum(lanes::Counted { var: *var, range, body, fenced }, *running, width, vars)
                }
                Shape::Sum { running, streams, is_fixed } => {
                    let sum = lanes::Counted { var: *var, range, body, fenced };
                    let swept = sweep.filter(|_| !is_fixed).and_then(|sweep| sweep.sum(sum, *running, streams, vars));
                    swept.or_else(|| lanes::sparse_sum(sum, *running, streams, vars))
                }
                Shape::Extreme { running, op, is_dense } => {
                    let extreme = extremes::Extreme { var: *var, body, running: *running, op: *op };
                    extreme.in_lanes(range, *is_dense, vars)
                }
                &Shape::Blocks { running, width } => lanes::block_sum(*var, range, body, running, width, vars),
                Shape::Scatter { target, streams } => {
                    Some(lanes::scatter(lanes::Counted { var: *var, range, body, fenced }, *target, streams, vars))
                }
            },
            _ => None,
        };
        block.extend(widened.unwrap_or_else(|| {
            let inside = match &mut stmt {
                // Outside the rows of a block, what a pass stores may be unwritten, or another thread's.
                Stmt::Region(region) if region.block_rows.is_some() => {
                    Around { fenced: &stored(&mut region.body), sweep }
                }
                Stmt::For { var, range, body, shape: Shape::Recurrence { is_reversed } } => {
                    Around { fenced, sweep: Some(&Sweep::new(*var, range, *is_reversed, stored(body))) }
                }
                _ => around,
            };
            stmt.blocks_mut().into_iter().for_each(|inner| widen(inner, inside, vars));
            vec![stmt]
        }));
    }
}

fn stored(body: &mut Block) -> Vec<TensorId> {
    let mut tensors = Vec::new();
    each_stmt(body, &mut |stmt| {
        if let Stmt::Do(Effect::Store { array, .. }) = stmt {
            tensors.push(array.tensor);
        }
    });
    tensors
}

fn loads(body: &Block, array: Array) -> bool {
    let mut loads = false;
    each_value(&mut body.clone(), &mut |value| loads |= value.kind == ValueKind::Load(array));
    loads
}

fn new_var(vars: &mut Vars, name: &str, ty: Type) -> (VarId, Value) {
    let var = vars.add(Var { name: name.to_owned(), ty });
    (var, Value::var(var, ty))
}

fn lane_of(var: VarId, ty: Type, lane: Value) -> Value {
    Value::new(ValueKind::Lane(var), ty, vec![lane])
}

fn substitute(block: &mut [Stmt], var: VarId, replacement: &Value) {
    each_value(block, &mut |value| {
        if value.kind == ValueKind::Var(var) {
            *value = replacement.clone();
        }
    });
}

/// Runs `body` while a whole step of `width` fits between `base` and `end`.
fn steps(base: &Value, end: &Value, width: usize, mut body: Block) -> Stmt {
    body.push(Stmt::Set(base.clone(), base.clone() + width));
    Stmt::While(base.below(&(end.clone().max((width - 1).into()) - (width - 1))), body)
}

fn declared(block: &mut [Stmt]) -> Vec<VarId> {
    let mut declared = Vec::new();
    each_stmt(block, &mut |stmt| match stmt {
        Stmt::Let(var, _) | Stmt::Lanes(var, ..) if !declared.contains(var) => declared.push(*var),
        _ => {}
    });
    declared
}

fn renamed(block: &[Stmt], names: &HashMap<VarId, VarId>) -> Block {
    let mut block = block.to_vec();
    let rename = |var: &mut VarId| *var = *names.get(var).unwrap_or(var);
    each_stmt(&mut block, &mut |stmt| {
        if let Stmt::Let(var, _) | Stmt::Lanes(var, ..) | Stmt::For { shape: Shape::Vector(var), .. } = stmt {
            rename(var);
        }
    });
    each_value(&mut block, &mut |value| {
        if let ValueKind::Var(var) | ValueKind::Lane(var) = &mut value.kind {
            rename(var);
        }
    });
    block
}

/// Removes the other statements, at any depth.
fn retain(block: &mut Block, keeps: &dyn Fn(&Stmt) -> bool) {
    block.retain(keeps);
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| retain(inner, keeps));
}
