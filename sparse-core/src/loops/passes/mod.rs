//! A program goes in, and a faster one with the same meaning comes out. Each pass looks only at a loop's shape, never
//! at what the kernel is.

mod jams;
mod lanes;
pub(super) mod tidy;
mod tiles;
mod varying;

use super::{Block, Program, Shape, Stmt, Value, ValueKind, Var, each_value};
use crate::expr::Type;
use crate::ids::{Table, VarId};

type Vars = Table<VarId, Var>;

pub fn run(program: &mut Program) {
    tidy::tidy(&mut program.body);
    widen(&mut program.body, &mut program.vars);
}

fn widen(block: &mut Block, vars: &mut Vars) {
    for mut stmt in std::mem::take(block) {
        let widened = match &stmt {
            Stmt::For { var, range, body, shape } => match shape {
                Shape::Vector(_) => None,
                Shape::Plain => jams::jam(*var, range, body, vars).map(|(mut block, rest)| {
                    let mut body = body.clone();
                    widen(&mut body, vars);
                    block.push(Stmt::counted(*var, [rest, range[1].clone()], body));
                    block
                }),
                Shape::Independent => tiles::tiles(*var, range, body, vars),
                Shape::Sum { running, streams } if streams.is_empty() => {
                    lanes::dense_sum(*var, range, body, *running, lanes::DENSE_LANES, vars)
                }
                Shape::Sum { running, streams } => lanes::sparse_sum(*var, range, body, *running, streams, vars),
                &Shape::Blocks { running, width } => lanes::blocks(&stmt, running, width, vars),
                Shape::Scatter { target, streams } => Some(lanes::scatter(*var, range, body, *target, streams, vars)),
            },
            _ => None,
        };
        block.extend(widened.unwrap_or_else(|| {
            stmt.parts_mut().1.into_iter().for_each(|inner| widen(inner, vars));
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
