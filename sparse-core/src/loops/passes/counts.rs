//! Replaces a loop that only counts its steps by a subtraction, so the length of a segment costs nothing to find.

use crate::expr::Kinds;
use crate::loops::{Block, Stmt, Value, ValueKind, each_stmt};
use std::ops::Range;

pub fn close_counts(block: &mut Block) {
    each_stmt(block, &mut |stmt| {
        if let Stmt::For { range, body, .. } = stmt
            && let Some(closed) = body.iter().map(|step| all_at_once(step, range)).collect::<Option<Block>>()
            && are_apart(body)
        {
            *stmt = Stmt::If(range.start.below(&range.end), closed, Block::new());
        }
    });
}

/// What a statement does in all the steps of a range that is not empty, if it sets a constant or adds one.
fn all_at_once(stmt: &Stmt, range: &Range<Value>) -> Option<Stmt> {
    let Stmt::Set(place @ Value { kind: ValueKind::Var(_), .. }, value) = stmt else { return None };
    match (value.kind, &value.operands[..]) {
        (ValueKind::Const(_), _) => Some(stmt.clone()),
        (ValueKind::Accumulate, [running, term])
            if running == place && term.known().is_some() && term.ty.is(Kinds::INTEGER) =>
        {
            let steps = (range.end.clone() - range.start.clone()).cast(term.ty);
            Some(Stmt::Set(place.clone(), running.clone() + steps * term.clone()))
        }
        _ => None,
    }
}

/// Whether each statement assigns to a variable of its own.
fn are_apart(body: &Block) -> bool {
    let assigned = body.iter().filter_map(|stmt| if let Stmt::Set(place, _) = stmt { place.variable() } else { None });
    std::collections::BTreeSet::from_iter(assigned).len() == body.len()
}
