//! Makes an innermost sum or scatter take several of its steps at a time.
//!
//! A sum gets one accumulator for each lane, so that no addition waits for the one before. Rows are
//! short, so the last steps of a segment are one more full step: one mispredicted branch for each
//! row, not two. That step ends where the segment does, and skips the lanes that reach back.

use super::blocks::{self, Pace, Piece};
use super::{Vars, lane_of, loads, new_var, steps, substitute};
use crate::expr::{Op, Type};
use crate::ids::{TensorId, VarId};
use crate::loops::{Array, Block, Effect, Part, Query, Shape, Stmt, Value, ValueKind, each_stmt, each_value};
use crate::tuning::{AHEAD_IN_LANES, LONG_SEGMENT, PREDICTED_ENTRIES, SPARSE_LANES};
use std::ops::Range;

/// A block of a long sum has this many terms in each lane.
const BLOCK_STEPS: usize = 32;

/// An innermost loop.
#[derive(Clone, Copy)]
pub struct Counted<'a> {
    pub var: VarId,
    pub range: &'a Range<Value>,
    pub body: &'a Block,
    /// The tensors whose values a step that reaches back must not load.
    pub fenced: &'a [TensorId],
}

/// The body of a sum: statements, and the term that they lead to.
#[derive(Clone, Copy)]
pub struct Addition<'a> {
    pub total: &'a Value,
    pub before: &'a [Stmt],
    pub term: &'a Value,
    /// If anything asks whether there was a term, the variable that says so and its next value.
    pub found: Option<(&'a Value, &'a Value)>,
}

impl<'a> Addition<'a> {
    pub fn of(body: &'a Block, running: VarId) -> Option<Self> {
        let adds = |stmt: &Stmt| matches!(stmt, Stmt::Set(place, _) if place.variable() == Some(running));
        let (before, from_addition) = body.split_at(body.iter().position(adds)?);
        let (total, addition, found) = match from_addition {
            [Stmt::Set(total, addition)] => (total, addition, None),
            [Stmt::Set(total, addition), Stmt::Set(found, next)] => (total, addition, Some((found, next))),
            _ => return None,
        };
        let [_, term] = &addition.operands[..] else { return None };
        Some(Self { total, before, term, found })
    }
}

struct Sum<'a> {
    var: VarId,
    addition: Addition<'a>,
    partial: VarId,
    /// The variable of each loop over the lanes.
    lane: VarId,
}

impl<'a> Sum<'a> {
    /// Also gives the declaration of its accumulators.
    fn new(var: VarId, body: &'a Block, running: VarId, width: usize, vars: &mut Vars) -> Option<(Self, Block)> {
        let addition @ Addition { total, .. } = Addition::of(body, running)?;
        let (partial, _) = new_var(vars, "partial", total.ty);
        let (lane, _) = new_var(vars, "lane", Type::Usize);
        let first = Stmt::Set(lane_of(partial, total.ty, 0.into()), total.clone());
        let block = vec![Stmt::Lanes(partial, width, Value::zero(total.ty)), first];
        Some((Self { var, addition, partial, lane }, block))
    }

    /// The step that ends at `end`, and skips what is before `base`.
    fn last_step(&self, base: &Value, end: &Value, fenced: &[TensorId]) -> Stmt {
        let start = end.clone() - SPARSE_LANES;
        let mut step = self.step(SPARSE_LANES, &start, Some(base.clone() - start.clone()));
        fence(std::slice::from_mut(&mut step), fenced, &base.compare(Op::Le, &Value::var(self.var, Type::Usize)));
        step
    }

    fn finish(mut self, vars: &mut Vars) -> Block {
        let mut block = self.halve(SPARSE_LANES, 1, vars);
        block.push(Stmt::Set(self.addition.total.clone(), lane_of(self.partial, self.addition.total.ty, 0.into())));
        block
    }

    /// One step in each lane, from `start`. The first `skipped` lanes add nothing.
    fn step(&self, width: usize, start: &Value, skipped: Option<Value>) -> Stmt {
        let lane = Value::var(self.lane, Type::Usize);
        let term = self.addition.term.clone();
        let skipping = |term: Value| match &skipped {
            Some(count) => Value::new(ValueKind::Skipping, term.ty, vec![term, lane.clone(), count.clone()]),
            None => term,
        };
        let found =
            self.addition.found.map(|(found, next)| Stmt::Set(found.clone(), found.clone() | skipping(next.clone())));
        let partial = lane_of(self.partial, term.ty, lane.clone());
        let add = Stmt::Set(partial.clone(), partial.accumulate(skipping(term)));
        let body =
            [&[Stmt::Let(self.var, start.clone() + lane)], self.addition.before, &[add], found.as_slice()].concat();
        self.vector(width, body)
    }

    fn vector(&self, width: usize, body: Block) -> Stmt {
        Stmt::For { var: self.lane, range: 0.into()..width.into(), body, shape: Shape::Vector(self.partial) }
    }

    /// Adds the upper lanes to the lower, halving until `to` are left. Each half is a new array, as writing
    /// part of a vector would take a shuffle.
    fn halve(&mut self, from: usize, to: usize, vars: &mut Vars) -> Block {
        let mut block = Vec::new();
        let ty = self.addition.term.ty;
        for half in std::iter::successors(Some(from / 2), |half| Some(half / 2)).take_while(|&half| half >= to) {
            let whole = std::mem::replace(&mut self.partial, new_var(vars, "partial", ty).0);
            let lane = |array: VarId, offset: usize| lane_of(array, ty, Value::var(self.lane, Type::Usize) + offset);
            block.push(Stmt::Lanes(self.partial, half, Value::zero(ty)));
            block.push(self.vector(half, vec![Stmt::Set(lane(self.partial, 0), lane(whole, 0) + lane(whole, half))]));
        }
        block
    }
}

/// A sum over a dense range. It takes `width` steps at a time while it can, and then halves its accumulators down to
/// [`SPARSE_LANES`] for the rest. `None` if the body does not end in an addition to `running`.
pub fn dense_sum(
    Counted { var, range, body, fenced }: Counted<'_>,
    running: VarId,
    width: usize,
    vars: &mut Vars,
) -> Option<Block> {
    blocks::split(
        range,
        running,
        Pace { lanes: width, steps: BLOCK_STEPS },
        vars,
        |piece, range @ Range { start: from, end: to }, vars| {
            let (mut sum, mut block) = Sum::new(var, body, running, width, vars)?;
            let (start, base) = new_var(vars, "base", Type::Usize);
            block.extend([Stmt::Let(start, from.clone()), steps(&base, to, width, vec![sum.step(width, &base, None)])]);
            block.extend(sum.halve(width, SPARSE_LANES, vars));
            if piece == Piece::Block {
                return Some([block, sum.finish(vars)].concat());
            }
            let whole = steps(&base, to, SPARSE_LANES, vec![sum.step(SPARSE_LANES, &base, None)]);
            block.push(Stmt::If(base.below(to), vec![whole, sum.last_step(&base, to, fenced)], Vec::new()));
            block.extend(sum.finish(vars));
            let plain = vec![Stmt::counted(var, range.clone(), body.clone())];
            Some(vec![Stmt::If(to.below(&SPARSE_LANES.into()), plain, block)])
        },
    )
}

/// A sum over a segment of a sparse level, [`SPARSE_LANES`] entries at a time. `streams` are the arrays to prefetch.
pub fn sparse_sum(
    Counted { var, range, body, fenced }: Counted<'_>,
    running: VarId,
    streams: &[Array],
    vars: &mut Vars,
) -> Option<Block> {
    let loaded = loaded(streams, body);
    blocks::split(
        range,
        running,
        Pace { lanes: SPARSE_LANES, steps: BLOCK_STEPS },
        vars,
        |piece, range @ Range { start: from, end: to }, vars| {
            let (sum, mut block) = Sum::new(var, body, running, SPARSE_LANES, vars)?;
            let (start, base) = new_var(vars, "base", Type::Usize);
            let step = vec![sum.step(SPARSE_LANES, &base, None)];
            if piece == Piece::Block {
                let step = [ask_ahead(&loaded, &base), step].concat();
                block.extend([Stmt::Let(start, from.clone()), steps(&base, to, SPARSE_LANES, step)]);
                return Some([block, sum.finish(vars)].concat());
            }
            block.extend(all_but_last_step(start, range, &loaded, step));
            block.push(sum.last_step(&base, to, fenced));
            block.extend(sum.finish(vars));
            Some(unless_short(var, range, body, streams[0], block))
        },
    )
}

/// Lets a sum in lanes take an empty segment like any other. A test for one is a branch that a graph's rows mispredict.
pub fn drop_tests_for_empty(block: &mut Block) {
    for stmt in block {
        if let Stmt::If(is_not_empty, then, otherwise) = stmt
            && let ([Stmt::For { range, shape: Shape::Sum { streams, .. }, .. }], []) = (&then[..], &otherwise[..])
            && !streams.is_empty()
            && *is_not_empty == range.start.below(&range.end)
        {
            *stmt = then.remove(0);
        } else if !matches!(stmt, Stmt::For { shape: Shape::Recurrence { .. } | Shape::Independent, .. }) {
            stmt.blocks_mut().into_iter().for_each(drop_tests_for_empty);
        }
    }
}

/// A sum over a level of blocks. Each slot of a block gets an accumulator that lasts from one block to the next.
pub fn block_sum(
    var: VarId,
    range: &Range<Value>,
    body: &Block,
    running: VarId,
    width: usize,
    vars: &mut Vars,
) -> Option<Block> {
    let mut body = body.clone();
    let total = Value::var(running, vars[running].ty);
    // Nothing is added to a sum that is never used.
    let mut is_summed = false;
    each_value(&mut body, &mut |value| is_summed |= value.variable() == Some(running));
    let Some(Stmt::For { var: slot, body: step, shape, .. }) = body.last_mut().filter(|_| is_summed) else {
        return None;
    };
    let (partial, _) = new_var(vars, "partial", total.ty);
    let (lane, number) = new_var(vars, "lane", Type::Usize);
    substitute(step, running, &lane_of(partial, total.ty, Value::var(*slot, Type::Usize)));
    *shape = Shape::Vector(partial);
    let add = Stmt::Set(total.clone(), total.clone() + lane_of(partial, total.ty, number));
    blocks::split(range, running, Pace::SERIAL, vars, |_, range, _| {
        Some(vec![
            Stmt::Lanes(partial, width, Value::zero(total.ty)),
            Stmt::counted(var, range.clone(), body.clone()),
            Stmt::counted(lane, 0.into()..width.into(), vec![add.clone()]),
        ])
    })
}

/// Unrolls a loop, so that asking for its arrays ahead costs little. It ends as a sum does.
pub fn scatter(
    Counted { var, range, body, fenced }: Counted<'_>,
    target: TensorId,
    streams: &[Array],
    vars: &mut Vars,
) -> Block {
    let (start, base) = new_var(vars, "base", Type::Usize);
    let (lane, offset) = new_var(vars, "lane", Type::Usize);
    let step = |first: Value, body: &Block| {
        Stmt::counted(
            lane,
            0.into()..SPARSE_LANES.into(),
            [&[Stmt::Let(var, first + offset.clone())], &body[..]].concat(),
        )
    };
    let mut masked = body.clone();
    let is_new = base.compare(Op::Le, &Value::var(var, Type::Usize));
    fence(&mut masked, &[fenced, &[target]].concat(), &is_new);
    each_stmt(&mut masked, &mut |stmt| {
        if let Stmt::Do(Effect::Store { when, .. }) = stmt {
            *when = Some(is_new.clone());
        }
    });
    let whole = loads_before_stores(var, &base, body, vars).unwrap_or_else(|| vec![step(base.clone(), body)]);
    let mut widened = all_but_last_step(start, range, &loaded(streams, body), whole);
    widened.push(step(range.end.clone() - SPARSE_LANES, &masked));
    unless_short(var, range, body, streams[0], widened)
}

/// Has a step load the values of these tensors only if it `is_new`.
fn fence(step: &mut [Stmt], tensors: &[TensorId], is_new: &Value) {
    each_value(step, &mut |value| match value.kind {
        ValueKind::Load(array @ Array { part: Part::Values | Part::Flags, .. }) if tensors.contains(&array.tensor) => {
            let when = value.operands.get(1).map_or(is_new.clone(), |when| when.clone() & is_new.clone());
            *value = Value::load(array, value.ty, value.operands[0].clone(), when);
        }
        _ => {}
    });
}

/// Steps from `base` that end in a store, each to a place of its own. Their values are computed as one vector.
fn loads_before_stores(var: VarId, base: &Value, body: &Block, vars: &mut Vars) -> Option<Block> {
    let (&Stmt::Do(Effect::Store { array, ref at, ref value, when: None }), before) = body.split_last()? else {
        return None;
    };
    if !before.iter().all(|stmt| matches!(stmt, Stmt::Let(..))) {
        return None;
    }
    let (lane, number) = new_var(vars, "lane", Type::Usize);
    let (slots, _) = new_var(vars, "slots", Type::Usize);
    let (values, _) = new_var(vars, "values", value.ty);
    let slot_in_lane = lane_of(slots, Type::Usize, number.clone());
    let value_in_lane = lane_of(values, value.ty, number.clone());
    let mut compute = [&[Stmt::Let(var, base.clone() + number)], before].concat();
    compute.extend([Stmt::Set(slot_in_lane.clone(), at.clone()), Stmt::Set(value_in_lane.clone(), value.clone())]);
    let range = 0.into()..SPARSE_LANES.into();
    Some(vec![
        Stmt::Lanes(slots, SPARSE_LANES, 0.into()),
        Stmt::Lanes(values, SPARSE_LANES, Value::zero(value.ty)),
        Stmt::For { var: lane, range: range.clone(), body: compute, shape: Shape::Vector(values) },
        Stmt::counted(lane, range, vec![Stmt::Do(Effect::store(array, slot_in_lane, value_in_lane))]),
    ])
}

/// Declares `start`, and runs `step` from there until one more would reach the end.
fn all_but_last_step(
    start: VarId,
    Range { start: from, end: to }: &Range<Value>,
    streams: &[Array],
    step: Block,
) -> Block {
    let base = &Value::var(start, Type::Usize);
    let next = base.clone() + SPARSE_LANES;
    let body = [ask_ahead(streams, base), step, vec![Stmt::Set(base.clone(), next.clone())]].concat();
    vec![Stmt::Let(start, from.clone()), Stmt::While(next.below(to), body)]
}

/// Asking for any other, such as the values of a pattern, would only take bandwidth.
pub fn loaded(streams: &[Array], body: &Block) -> Vec<Array> {
    streams.iter().copied().filter(|&array| loads(body, array)).collect()
}

fn ask_ahead(streams: &[Array], base: &Value) -> Block {
    let ask = |&array: &Array| Effect::Prefetch { array, at: base.clone() + AHEAD_IN_LANES, count: 1.into() };
    streams.iter().map(ask).map(Stmt::Do).collect()
}

/// Whether the last step of a segment would mostly skip its lanes, or segments are short in an operand so small that the
/// processor learns their lengths.
pub fn are_short(coordinates: Array) -> Value {
    let is_predicted = Value::ask(Query::Count(coordinates)).below(&PREDICTED_ENTRIES.into());
    Value::are_shorter(coordinates, SPARSE_LANES / 2)
        | (is_predicted & Value::are_shorter(coordinates, 2 * SPARSE_LANES))
}

/// Keeps the plain loop where segments [`are_short`], or the last step could not reach back.
fn unless_short(var: VarId, range: &Range<Value>, body: &Block, coordinates: Array, widened: Block) -> Block {
    let Range { start: from, end: to } = range;
    let longest = are_short(coordinates).select(LONG_SEGMENT.into(), 0.into());
    let is_plain = to.below(&SPARSE_LANES.into()) | (to.clone() - from.clone()).below(&longest);
    vec![Stmt::If(is_plain, vec![Stmt::counted(var, range.clone(), body.clone())], widened)]
}
