//! Unroll and jam: runs several steps of a loop through the dense sums inside it together.
//!
//! The sums' loops and the branches around them are shared, and each statement that differs between
//! steps is repeated. A row that all the steps read is then loaded once, and one step's last additions
//! overlap another's. What follows the sums is left in order, one step after another.

use super::varying::Varying;
use super::{Vars, declared, lanes, new_var, renamed, steps};
use crate::expr::Type;
use crate::ids::{TensorId, VarId};
use crate::loops::{Block, Effect, Query, Shape, Stmt, Value, ValueKind, each_stmt, each_value};
use crate::tuning::{JAM_LANES, JAM_STEPS};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// Gives the loop over whole groups of steps, and where it leaves off.
pub fn jam(
    var: VarId,
    Range { start: from, end: to }: &Range<Value>,
    body: &Block,
    fenced: &[TensorId],
    vars: &mut Vars,
) -> Option<(Block, Value)> {
    let mut head = body.clone();
    let last_sum = head.iter_mut().rposition(|stmt| count(std::slice::from_mut(stmt), is_dense_sum) > 0)?;
    let mut tail = head.split_off(last_sum + 1);
    if count(&mut head, is_dense_sum) > 1 || !is_separable(var, &mut head, &mut tail) {
        return None;
    }
    widen_sum(&mut head, fenced, vars)?;
    let varying = Varying::with(var, &mut [&head[..], &tail].concat());
    let (start, base) = new_var(vars, "base", Type::Usize);
    let block = repeated(var, &base, JAM_STEPS, &varying, head, &tail, vars);
    Some((vec![Stmt::Let(start, from.clone()), steps(&base, to, JAM_STEPS, block)], base))
}

/// So many steps from `base` on. In their heads each statement that varies is repeated, and their tails follow in turn.
pub(super) fn repeated(
    var: VarId,
    base: &Value,
    steps: usize,
    varying: &Varying,
    mut head: Block,
    tail: &Block,
    vars: &mut Vars,
) -> Block {
    let in_head = Vec::from_iter(declared(&mut head).into_iter().filter(|var| varying.vars.contains(var)));
    let copies = copies(&[vec![var], in_head, declared(&mut tail.clone())].concat(), steps, vars);
    let mut block = Block::from_iter((0..steps).map(|step| Stmt::Let(copies[step][&var], base.clone() + step)));
    block.extend(interleaved(head, varying, &copies));
    block.extend(copies.iter().flat_map(|names| renamed(tail, names)));
    block
}

/// For each step, new variables in the place of these.
pub(super) fn copies(originals: &[VarId], steps: usize, vars: &mut Vars) -> Vec<HashMap<VarId, VarId>> {
    (0..steps).map(|_| originals.iter().map(|&var| (var, vars.add(vars[var].clone()))).collect()).collect()
}

fn is_dense_sum(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For { shape: Shape::Sum { streams, .. }, .. } if streams.is_empty())
}

pub(super) fn count(block: &mut [Stmt], test: impl Fn(&Stmt) -> bool) -> usize {
    let mut count = 0;
    each_stmt(block, &mut |stmt| count += usize::from(test(stmt)));
    count
}

/// Whether all steps take one path through the head, where they do nothing but compute, from what no tail changes.
fn is_separable(var: VarId, head: &mut Block, tail: &mut Block) -> bool {
    let varying = Varying::with(var, head);
    let local = declared(head);
    let mut suits = true;
    each_stmt(head, &mut |stmt| {
        suits &= match (varying.covers(stmt), &*stmt) {
            (_, Stmt::Let(_, value)) => !matches!(value.kind, ValueKind::Call(_)),
            (_, Stmt::Set(place, _)) => place.variable().is_some_and(|var| local.contains(&var)),
            (_, Stmt::Do(Effect::Prefetch { .. })) | (false, Stmt::If(..)) => true,
            (false, Stmt::For { shape: Shape::Sum { running, streams, .. }, .. }) => {
                streams.is_empty() && varying.vars.contains(running)
            }
            _ => false,
        };
    });
    let mut assigned = HashSet::new();
    let mut stored = HashSet::new();
    each_stmt(tail, &mut |stmt| match stmt {
        Stmt::Set(place, _) => assigned.extend(place.variable()),
        Stmt::Do(Effect::Store { array, .. }) => stored.extend([array.tensor]),
        Stmt::Let(..) | Stmt::If(..) | Stmt::Do(Effect::Push { .. } | Effect::Put { .. }) => {}
        _ => suits = false,
    });
    each_value(head, &mut |value| {
        suits &= match value.kind {
            ValueKind::Var(var) => !assigned.contains(&var),
            ValueKind::Load(array) => !stored.contains(&array.tensor),
            ValueKind::Ask(query) => !matches!(query, Query::Appended(..) | Query::Stored(_)),
            _ => true,
        };
    });
    suits && !local.iter().any(|var| assigned.contains(var))
}

fn widen_sum(block: &mut Block, fenced: &[TensorId], vars: &mut Vars) -> Option<()> {
    for mut stmt in std::mem::take(block) {
        if let Stmt::For { var, range, body, shape: Shape::Sum { running, .. } } = &stmt {
            block.extend(lanes::dense_sum(
                lanes::Counted { var: *var, range, body, fenced },
                *running,
                JAM_LANES,
                vars,
            )?);
            continue;
        }
        stmt.blocks_mut().into_iter().try_for_each(|inner| widen_sum(inner, fenced, vars))?;
        block.push(stmt);
    }
    Some(())
}

fn interleaved(block: Block, varying: &Varying, copies: &[HashMap<VarId, VarId>]) -> Block {
    let mut result = Vec::new();
    for mut stmt in block {
        // A loop over lanes is one vector instruction after another.
        let is_repeated = match &stmt {
            Stmt::For { shape: Shape::Vector(_), .. } => true,
            _ => varying.covers(&mut stmt),
        };
        if is_repeated {
            result.extend(copies.iter().flat_map(|names| renamed(std::slice::from_ref(&stmt), names)));
            continue;
        }
        for inner in stmt.blocks_mut() {
            *inner = interleaved(std::mem::take(inner), varying, copies);
        }
        result.push(stmt);
    }
    result
}
