//! Rewrites a program into a faster one with the same meaning. Each pass looks only at a loop's shape, never at what the
//! kernel is.

mod blocks;
mod counts;
mod jams;
mod lanes;
pub(super) mod tidy;
mod tiles;
mod varying;

use super::{Block, Program, Shape, Stmt, Value, ValueKind, Var, each_stmt, each_value};
use crate::expr::Type;
use crate::ids::{Table, VarId};
use crate::tuning::{DENSE_LANES, JAM_LANES};
use std::collections::HashMap;

type Vars = Table<VarId, Var>;

pub fn optimise(mut program: Program) -> Program {
    tidy::tidy(&mut program.body);
    counts::close_counts(&mut program.body);
    blocks::count_terms(&mut program.body, &mut program.vars);
    widen(&mut program.body, &mut program.vars);
    program
}

fn widen(block: &mut Block, vars: &mut Vars) {
    for mut stmt in std::mem::take(block) {
        let widened = match &stmt {
            Stmt::For { var, range, body, shape } => match shape {
                Shape::Vector(_) => None,
                Shape::Plain => jams::jam(*var, range, body, vars).map(|(mut block, rest)| {
                    let mut body = body.clone();
                    widen(&mut body, vars);
                    block.push(Stmt::counted(*var, rest..range.end.clone(), body));
                    block
                }),
                Shape::Independent => tiles::tiles(*var, range, body, vars),
                Shape::Sum { running, streams, is_fixed } if streams.is_empty() => {
                    let width = if *is_fixed { JAM_LANES } else { DENSE_LANES };
                    lanes::dense_sum(*var, range, body, *running, width, vars)
                }
                Shape::Sum { running, streams, .. } => lanes::sparse_sum(*var, range, body, *running, streams, vars),
                &Shape::Blocks { running, width } => lanes::block_sum(*var, range, body, running, width, vars),
                Shape::Scatter { target, streams } => Some(lanes::scatter(*var, range, body, *target, streams, vars)),
            },
            _ => None,
        };
        block.extend(widened.unwrap_or_else(|| {
            stmt.blocks_mut().into_iter().for_each(|inner| widen(inner, vars));
            vec![stmt]
        }));
    }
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
