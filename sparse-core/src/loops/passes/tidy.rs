//! Removes what nothing uses: lowering offers more than most kernels need.

use crate::ids::VarId;
use crate::loops::{Block, Effect, Stmt, Value, ValueKind, each_stmt, each_value};
use std::collections::{HashMap, HashSet};

pub fn tidy(body: &mut Block) {
    prune(body, &[]);
    drop_vain_prefetches(body);
}

/// A kernel that only asks where an operand has entries never reads its values.
fn drop_vain_prefetches(body: &mut Block) {
    let mut used = HashSet::new();
    each_value(body, &mut |value| {
        if let ValueKind::Load(array) | ValueKind::Seek { array, .. } = value.kind {
            used.insert(array);
        }
    });
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Do(Effect::Store { array, .. }) => used.extend([*array]),
        Stmt::Vector(instruction) => used.extend(instruction.loaded()),
        _ => {}
    });
    let is_vain = |stmt: &Stmt| matches!(stmt, Stmt::Do(Effect::Prefetch { array, .. }) if !used.contains(array));
    each_stmt(body, &mut |stmt| {
        stmt.blocks_mut().into_iter().for_each(|block| block.retain(|inner| !is_vain(inner)));
    });
}

/// Like [`tidy`], for a block that the variables `kept` outlive.
pub fn prune(body: &mut Block, kept: &[VarId]) {
    while sweep(body, &live(&mut body.clone(), kept)) {}
}

/// The variables that effects and control flow depend on.
fn live(body: &mut Block, kept: &[VarId]) -> HashSet<VarId> {
    let mut pending = kept.to_vec();
    let mut inputs = HashMap::<VarId, Vec<VarId>>::new();
    each_stmt(body, &mut |stmt| {
        let assigned = match stmt {
            Stmt::Let(var, value) if !matches!(value.kind, ValueKind::Call(_)) => Some(*var),
            Stmt::Set(place, _) => place.variable(),
            _ => None,
        };
        match stmt {
            Stmt::Let(var, _) if assigned.is_none() => pending.push(*var),
            Stmt::Update { slot, .. } => pending.push(*slot),
            _ => {}
        }
        let used = assigned.map_or(&mut pending, |var| inputs.entry(var).or_default());
        for value in stmt.values_mut() {
            value.each(&mut |value: &mut Value| used.extend(value.variable()));
        }
    });
    let mut live = HashSet::new();
    while let Some(var) = pending.pop() {
        if live.insert(var) {
            pending.extend(inputs.remove(&var).unwrap_or_default());
        }
    }
    live
}

/// Gives whether anything went.
fn sweep(block: &mut Block, live: &HashSet<VarId>) -> bool {
    let before = block.len();
    let mut changed = false;
    block.retain_mut(|stmt| {
        for inner in stmt.blocks_mut() {
            changed |= sweep(inner, live);
        }
        match stmt {
            Stmt::Let(var, _) => live.contains(var),
            Stmt::Set(place, _) => place.variable().is_some_and(|var| live.contains(&var)),
            Stmt::For { body, .. } | Stmt::Escape(_, body) => !body.is_empty(),
            Stmt::If(_, then, otherwise) => !then.is_empty() || !otherwise.is_empty(),
            Stmt::Grid(grid) => {
                grid.partials.retain(|partial| partial.total.variable().is_some_and(|var| live.contains(&var)));
                !grid.body.is_empty()
            }
            Stmt::Region(region) => {
                region.combining.left.retain(|var| live.contains(var));
                true
            }
            _ => true,
        }
    });
    changed || block.len() < before
}
