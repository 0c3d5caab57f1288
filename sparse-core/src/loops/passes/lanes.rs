//! Runs an innermost loop several steps at a time.
//!
//! A sum gets one accumulator for each lane, so that no addition waits for the one before. Rows are
//! short, so the last steps of a segment are one more full step whose terms are masked: one
//! mispredicted branch for each row, not two.

use super::{Vars, lane_of, new_var, steps};
use crate::expr::Type;
use crate::ids::VarId;
use crate::loops::{Array, Block, Effect, Stmt, Value};

const SPARSE_LANES: usize = 4;
const DENSE_LANES: usize = 16;
/// How many entries ahead to ask for a segment's arrays.
const AHEAD: usize = 256;

/// The body of a sum: statements, and the term that they lead to.
struct Sum<'a> {
    var: VarId,
    before: &'a [Stmt],
    term: &'a Value,
    after: &'a [Stmt],
    partial: VarId,
    lane: (VarId, Value),
}

impl Sum<'_> {
    /// One step in each lane. `at` gives a lane's position, and whether its term counts.
    fn step(&self, width: usize, at: impl Fn(Value) -> (Value, Value)) -> Stmt {
        let ((position, counts), ty) = (at(self.lane.1.clone()), self.term.ty);
        let partial = lane_of(self.partial, ty, self.lane.1.clone());
        let add = Stmt::Set(partial.clone(), partial + counts.select(self.term.clone(), Value::zero(ty)));
        Stmt::counted(
            self.lane.0,
            [0.into(), width.into()],
            [&[Stmt::Let(self.var, position)], self.before, &[add], self.after].concat(),
        )
    }

    /// Adds the upper lanes onto the lower, halving until `to` are left.
    fn halve(&self, from: usize, to: usize) -> Block {
        let halves = std::iter::successors(Some(from / 2), |half| Some(half / 2)).take_while(|&half| half >= to);
        let lane = |offset: usize| lane_of(self.partial, self.term.ty, self.lane.1.clone() + offset);
        halves
            .map(|half| {
                Stmt::counted(self.lane.0, [0.into(), half.into()], vec![Stmt::Set(lane(0), lane(0) + lane(half))])
            })
            .collect()
    }
}

pub fn sum(
    var: VarId,
    [from, to]: &[Value; 2],
    body: &Block,
    running: VarId,
    streams: &[Array],
    vars: &mut Vars,
) -> Option<Block> {
    let at = body.iter().position(|stmt| matches!(stmt, Stmt::Set(place, _) if place.variable() == Some(running)))?;
    let Stmt::Set(total, Value { operands, .. }) = &body[at] else { return None };
    let [_, term] = &operands[..] else { return None };
    let (partial, lane) = (new_var(vars, "partial", total.ty).0, new_var(vars, "lane", Type::Usize));
    let sum = Sum { var, before: &body[..at], term, after: &body[at + 1..], partial, lane };
    let (start, base) = new_var(vars, "base", Type::Usize);
    let whole = |lane| (base.clone() + lane, true.into());

    let width = if streams.is_empty() { DENSE_LANES } else { SPARSE_LANES };
    let mut block = vec![Stmt::Lanes(partial, width, Value::zero(total.ty)), Stmt::Let(start, from.clone())];
    if streams.is_empty() {
        block.push(steps(&base, to, DENSE_LANES, vec![sum.step(DENSE_LANES, whole)]));
        block.extend(sum.halve(DENSE_LANES, SPARSE_LANES));
        block.push(steps(&base, to, SPARSE_LANES, vec![sum.step(SPARSE_LANES, whole)]));
    } else {
        let step = [
            prefetches(streams, &base),
            vec![sum.step(SPARSE_LANES, whole), Stmt::Set(base.clone(), base.clone() + SPARSE_LANES)],
        ];
        block.push(Stmt::While((base.clone() + SPARSE_LANES).below(to), step.concat()));
    }
    // A lane past the end repeats the last step, whose loads are safe.
    let masked = |lane: Value| ((base.clone() + lane.clone()).min(to.clone() - 1), (base.clone() + lane).below(to));
    block.push(Stmt::If(base.below(to), vec![sum.step(SPARSE_LANES, masked)], Vec::new()));
    block.extend(sum.halve(SPARSE_LANES, 1));
    block.push(Stmt::Set(total.clone(), total.clone() + lane_of(partial, total.ty, 0.into())));
    Some(block)
}

/// Unrolls a loop, so that asking for its arrays ahead costs little.
pub fn stream(var: VarId, [from, to]: &[Value; 2], body: &Block, streams: &[Array], vars: &mut Vars) -> Block {
    let ((start, base), (lane, offset)) = (new_var(vars, "base", Type::Usize), new_var(vars, "lane", Type::Usize));
    let unrolled = Stmt::counted(
        lane,
        [0.into(), SPARSE_LANES.into()],
        [&[Stmt::Let(var, base.clone() + offset)], &body[..]].concat(),
    );
    vec![
        Stmt::Let(start, from.clone()),
        steps(&base, to, SPARSE_LANES, [prefetches(streams, &base), vec![unrolled]].concat()),
        Stmt::counted(var, [base, to.clone()], body.clone()),
    ]
}

fn prefetches(streams: &[Array], base: &Value) -> Block {
    streams.iter().map(|&array| Stmt::Do(Effect::Prefetch(array), vec![base.clone() + AHEAD, 1.into()])).collect()
}
