//! Runs ahead of a merge, and steps through its segments together while they have the same coordinates.
//!
//! Operands often share a pattern, as the matrices of one mesh do. Their segments then lie at the same
//! positions, which those of other operands seldom do, so the test for it is predictable.

use crate::expr::Op;
use crate::loops::{Stmt, Value};
use crate::lower::iterators::Iter;
use crate::lower::loops::Loop;
use crate::tuning::LOCKSTEP_ENTRIES;

fn agree(iters: &[Iter<'_>], part: impl Fn(&Iter<'_>) -> Value) -> Value {
    Value::all(iters[1..].iter().map(|other| part(other).compare(Op::Eq, &part(&iters[0]))))
}

fn agree_at(iters: &[Iter<'_>], position: &Value) -> Value {
    agree(iters, |iter| iter.at(position.clone()).coordinate(true.into()))
}

/// Does the work of a prefix of the coordinates, and advances the positions past them.
pub fn write(active: &Loop<'_>, body: &dyn Fn()) {
    let code = active.values.code;
    let iters @ [first, _, ..] = &active.iters[..] else { return };
    let are_aligned = agree(iters, |iter| iter.position.clone()) & agree(iters, |iter| iter.end.clone());
    code.when(are_aligned & Value::from(LOCKSTEP_ENTRIES - 1).below(&first.remaining()), || {
        code.when(agree_at(iters, &(first.end.clone() - 1)), || step_together(active, body));
    });
}

fn step_together(active: &Loop<'_>, body: &dyn Fn()) {
    let code = active.values.code;
    let first = &active.iters[0];
    let done = code.new_label();
    let together = Vec::from_iter(active.iters.iter().map(|iter| iter.at(first.position.clone())));
    let step = code.block(|| {
        code.when(!agree_at(&together, &first.position), || code.emit(Stmt::Leave(done)));
        let coordinate = code.name(active.index_name(), first.coordinate(true.into()));
        active.at_readable(coordinate, &together, &vec![true.into(); together.len()], body);
        code.set(&first.position, first.position.clone() + 1);
    });
    code.emit(Stmt::Escape(done, vec![Stmt::While(first.has_more(), step)]));
    active.iters[1..].iter().for_each(|other| code.set(&other.position, first.position.clone()));
}
