//! Runs an innermost loop several steps at a time.
//!
//! A sum gets one accumulator for each lane, so that no addition waits for the one before. Rows are
//! short, so the last steps of a segment are one more full step: one mispredicted branch for each
//! row, not two. That step ends where the segment does, and skips the lanes that reach back.

use super::{Vars, lane_of, new_var, steps, substitute};
use crate::expr::Type;
use crate::ids::VarId;
use crate::loops::{Array, Block, Effect, Shape, Stmt, Value, ValueKind, each_value};

const SPARSE_LANES: usize = 4;
const DENSE_LANES: usize = 16;
/// How many entries ahead to ask for a segment's arrays.
const AHEAD: usize = 256;

/// The body of a sum: statements, and the term that they lead to.
struct Sum<'a> {
    var: VarId,
    before: &'a [Stmt],
    term: &'a Value,
    /// If anything asks whether there was a term, the variable that says so and its next value.
    found: Option<(&'a Value, &'a Value)>,
    partial: VarId,
    lane: (VarId, Value),
}

impl Sum<'_> {
    /// One step in each lane, from `start`. The first `skipped` lanes add nothing.
    fn step(&self, width: usize, start: &Value, skipped: Option<Value>) -> Stmt {
        let (lane, term) = (self.lane.1.clone(), self.term.clone());
        let skipping = |term: Value| match &skipped {
            Some(count) => Value::new(ValueKind::Skipping, term.ty, vec![term, lane.clone(), count.clone()]),
            None => term,
        };
        let found = self.found.map(|(found, next)| Stmt::Set(found.clone(), found.clone() | skipping(next.clone())));
        let partial = lane_of(self.partial, term.ty, lane.clone());
        let add = Stmt::Set(partial.clone(), partial.accumulate(skipping(term)));
        let body = [&[Stmt::Let(self.var, start.clone() + lane)], self.before, &[add], found.as_slice()].concat();
        self.vector(width, body)
    }

    fn vector(&self, width: usize, body: Block) -> Stmt {
        Stmt::For { var: self.lane.0, range: [0.into(), width.into()], body, shape: Shape::Vector(self.partial) }
    }

    /// Adds the upper lanes onto the lower, halving until `to` are left.
    fn halve(&self, from: usize, to: usize) -> Block {
        let halves = std::iter::successors(Some(from / 2), |half| Some(half / 2)).take_while(|&half| half >= to);
        let lane = |offset: usize| lane_of(self.partial, self.term.ty, self.lane.1.clone() + offset);
        halves.map(|half| self.vector(half, vec![Stmt::Set(lane(0), lane(0) + lane(half))])).collect()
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
    let found = match &body[at + 1..] {
        [] => None,
        [Stmt::Set(found, next)] => Some((found, next)),
        _ => return None,
    };
    let (partial, lane) = (new_var(vars, "partial", total.ty).0, new_var(vars, "lane", Type::Usize));
    let sum = Sum { var, before: &body[..at], term, found, partial, lane };
    let (start, base) = new_var(vars, "base", Type::Usize);
    let (single, position) = new_var(vars, "rest", Type::Usize);
    let (first, zero) = (lane_of(partial, total.ty, 0.into()), Value::zero(total.ty));

    let width = if streams.is_empty() { DENSE_LANES } else { SPARSE_LANES };
    let mut block = vec![
        Stmt::Lanes(partial, width, zero),
        Stmt::Set(first.clone(), total.clone()),
        Stmt::Let(start, from.clone()),
    ];
    let last = to.clone() - SPARSE_LANES;
    let mut tail = vec![Stmt::If(
        to.below(&SPARSE_LANES.into()),
        vec![Stmt::counted(single, [base.clone(), to.clone()], vec![sum.step(1, &position, None)])],
        vec![sum.step(SPARSE_LANES, &last, Some(base.clone() - last.clone()))],
    )];
    if streams.is_empty() {
        block.push(steps(&base, to, DENSE_LANES, vec![sum.step(DENSE_LANES, &base, None)]));
        block.extend(sum.halve(DENSE_LANES, SPARSE_LANES));
        tail.insert(0, steps(&base, to, SPARSE_LANES, vec![sum.step(SPARSE_LANES, &base, None)]));
        block.push(Stmt::If(base.below(to), tail, Vec::new()));
    } else {
        let step = vec![sum.step(SPARSE_LANES, &base, None), Stmt::Set(base.clone(), base.clone() + SPARSE_LANES)];
        block.push(Stmt::While((base.clone() + SPARSE_LANES).below(to), [prefetches(streams, &base), step].concat()));
        block.extend(tail);
    }
    block.extend(sum.halve(SPARSE_LANES, 1));
    block.push(Stmt::Set(total.clone(), first));
    Some(block)
}

/// Gives each slot of a block an accumulator that lasts from block to block.
pub fn blocks(stmt: &Stmt, running: VarId, width: usize, vars: &mut Vars) -> Option<Block> {
    let (mut stmt, ty) = (stmt.clone(), vars[running].ty);
    // Nothing is added to a sum that is never used.
    let mut is_summed = false;
    each_value(std::slice::from_mut(&mut stmt), &mut |value| is_summed |= value.variable() == Some(running));
    let Stmt::For { body, .. } = &mut stmt else { return None };
    let Some(Stmt::For { var, body, shape, .. }) = body.last_mut().filter(|_| is_summed && width <= 2 * DENSE_LANES)
    else {
        return None;
    };
    let ((partial, _), (lane, number), total) =
        (new_var(vars, "partial", ty), new_var(vars, "lane", Type::Usize), Value::var(running, ty));
    substitute(body, running, &lane_of(partial, ty, Value::var(*var, Type::Usize)));
    *shape = Shape::Vector(partial);
    let add = Stmt::Set(total.clone(), total + lane_of(partial, ty, number));
    Some(vec![
        Stmt::Lanes(partial, width, Value::zero(ty)),
        stmt,
        Stmt::counted(lane, [0.into(), width.into()], vec![add]),
    ])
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
