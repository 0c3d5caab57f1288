//! Runs an innermost loop several steps at a time.
//!
//! A sum gets one accumulator for each lane, so that no addition waits for the one before. Rows are
//! short, so the last steps of a segment are one more full step: one mispredicted branch for each
//! row, not two. That step ends where the segment does, and skips the lanes that reach back.

use super::{Vars, lane_of, new_var, steps, substitute};
use crate::expr::{Op, Type};
use crate::ids::{TensorId, VarId};
use crate::loops::{Array, Block, Effect, Shape, Stmt, Value, ValueKind, each_stmt, each_value};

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

    /// Adds the upper lanes to the lower, halving until `to` are left. Each half is a new array, as writing
    /// part of a vector would take a shuffle.
    fn halve(&mut self, from: usize, to: usize, vars: &mut Vars) -> Block {
        let (mut block, ty) = (Vec::new(), self.term.ty);
        for half in std::iter::successors(Some(from / 2), |half| Some(half / 2)).take_while(|&half| half >= to) {
            let whole = std::mem::replace(&mut self.partial, new_var(vars, "partial", ty).0);
            let lane = |array: VarId, offset: usize| lane_of(array, ty, self.lane.1.clone() + offset);
            block.push(Stmt::Lanes(self.partial, half, Value::zero(ty)));
            block.push(self.vector(half, vec![Stmt::Set(lane(self.partial, 0), lane(whole, 0) + lane(whole, half))]));
        }
        block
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
    let mut sum = Sum { var, before: &body[..at], term, found, partial, lane };
    let (start, base) = new_var(vars, "base", Type::Usize);
    let (single, position) = new_var(vars, "rest", Type::Usize);
    let (first, zero) = (lane_of(partial, total.ty, 0.into()), Value::zero(total.ty));

    let width = if streams.is_empty() { DENSE_LANES } else { SPARSE_LANES };
    let mut block =
        vec![Stmt::Lanes(partial, width, zero), Stmt::Set(first, total.clone()), Stmt::Let(start, from.clone())];
    if streams.is_empty() {
        block.push(steps(&base, to, DENSE_LANES, vec![sum.step(DENSE_LANES, &base, None)]));
        block.extend(sum.halve(DENSE_LANES, SPARSE_LANES, vars));
    }
    let last = to.clone() - SPARSE_LANES;
    let tail = Stmt::If(
        ends_singly(to, streams),
        vec![Stmt::counted(single, [base.clone(), to.clone()], vec![sum.step(1, &position, None)])],
        vec![sum.step(SPARSE_LANES, &last, Some(base.clone() - last.clone()))],
    );
    if streams.is_empty() {
        let whole = steps(&base, to, SPARSE_LANES, vec![sum.step(SPARSE_LANES, &base, None)]);
        block.push(Stmt::If(base.below(to), vec![whole, tail], Vec::new()));
    } else {
        let step = vec![sum.step(SPARSE_LANES, &base, None), Stmt::Set(base.clone(), base.clone() + SPARSE_LANES)];
        block.push(Stmt::While((base.clone() + SPARSE_LANES).below(to), [prefetches(streams, &base), step].concat()));
        block.push(tail);
    }
    block.extend(sum.halve(SPARSE_LANES, 1, vars));
    block.push(Stmt::Set(total.clone(), lane_of(sum.partial, total.ty, 0.into())));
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

/// Unrolls a loop, so that asking for its arrays ahead costs little. It ends as a sum does.
pub fn scatter(
    var: VarId,
    [from, to]: &[Value; 2],
    body: &Block,
    target: TensorId,
    streams: &[Array],
    vars: &mut Vars,
) -> Block {
    let ((start, base), (lane, offset)) = (new_var(vars, "base", Type::Usize), new_var(vars, "lane", Type::Usize));
    let step = |first: Value, body: &Block| {
        Stmt::counted(
            lane,
            [0.into(), SPARSE_LANES.into()],
            [&[Stmt::Let(var, first + offset.clone())], &body[..]].concat(),
        )
    };
    let (mut masked, is_new) = (body.clone(), base.compare(Op::Le, &Value::var(var, Type::Usize)));
    each_value(&mut masked, &mut |value| match value.kind {
        ValueKind::Load(array) if array.tensor == target => {
            let when = value.operands.get(1).map_or(is_new.clone(), |own| own.clone() & is_new.clone());
            *value = Value::load(array, value.ty, value.operands[0].clone(), when);
        }
        _ => {}
    });
    each_stmt(&mut masked, &mut |stmt| {
        if let Stmt::Do(Effect::Store(_), operands) = stmt {
            operands.push(is_new.clone());
        }
    });
    let whole = vec![step(base.clone(), body), Stmt::Set(base.clone(), base.clone() + SPARSE_LANES)];
    vec![
        Stmt::Let(start, from.clone()),
        Stmt::While((base.clone() + SPARSE_LANES).below(to), [prefetches(streams, &base), whole].concat()),
        Stmt::If(
            ends_singly(to, streams),
            vec![Stmt::counted(var, [base, to.clone()], body.clone())],
            vec![step(to.clone() - SPARSE_LANES, &masked)],
        ),
    ]
}

/// Whether the last step cannot reach back from `end`, or would mostly skip its lanes. The first stream is of coordinates.
fn ends_singly(end: &Value, streams: &[Array]) -> Value {
    end.below(&SPARSE_LANES.into()) | streams.first().map_or(false.into(), |&own| Value::are_shorter(own, 2))
}

fn prefetches(streams: &[Array], base: &Value) -> Block {
    streams.iter().map(|&array| Stmt::Do(Effect::Prefetch(array), vec![base.clone() + AHEAD, 1.into()])).collect()
}
