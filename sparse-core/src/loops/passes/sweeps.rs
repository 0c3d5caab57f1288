//! Orders the terms of a sum in a recurrence, so that a step waits for the one before as briefly as it can.
//!
//! In `x[i] -= sum(|j| a[[i, j]] * x[j])` the newest `x[j]` is the one nearest to `i`, on the side that the loop has come
//! from. All that is added after it has to wait for it, and so does the folding of lanes. So a short row is added one term at
//! a time: first the side that the loop has yet to reach, and then the other, from its far end.

use super::lanes::{self, Counted};
use super::{Vars, loads, new_var};
use crate::expr::{Op, Type};
use crate::ids::{TensorId, VarId};
use crate::loops::{Array, Block, Effect, Stmt, Value};
use crate::tuning::{AHEAD_IN_LANES, LONG_SEGMENT};
use std::ops::Range;

/// The values in a cache line, at eight bytes each.
const LINE_ENTRIES: usize = 8;

/// A loop of the shape [`Recurrence`](crate::loops::Shape::Recurrence).
pub struct Sweep {
    /// The coordinate that its present step is at.
    counter: Value,
    is_reversed: bool,
    written: Vec<TensorId>,
}

impl Sweep {
    pub fn new(var: VarId, range: &Range<Value>, is_reversed: bool, written: Vec<TensorId>) -> Self {
        let counted = Value::var(var, Type::Usize);
        Self { counter: if is_reversed { counted.mirrored(range) } else { counted }, is_reversed, written }
    }

    /// A sum over a segment inside it. `None` unless that reads what earlier steps have written.
    pub fn sum(&self, sum: Counted<'_>, running: VarId, streams: &[Array], vars: &mut Vars) -> Option<Block> {
        let Range { start: from, end: to } = sum.range;
        let coordinate = Value::load(streams[0], Type::Usize, Value::var(sum.var, Type::Usize), true.into());
        let has_coordinates = sum.body.iter().any(|stmt| matches!(stmt, Stmt::Let(_, value) if *value == coordinate));
        if !has_coordinates || !self.written.iter().any(|&tensor| loads(sum.body, Array::values(tensor))) {
            return None;
        }
        let length = to.clone() - from.clone();
        let ahead = match self.is_reversed {
            true => from.clone().max(AHEAD_IN_LANES.into()) - AHEAD_IN_LANES,
            false => from.clone() + AHEAD_IN_LANES,
        };
        let loaded = lanes::loaded(streams, sum.body);
        let ask = |count: Value| {
            let ask = |&array: &Array| Stmt::Do(Effect::Prefetch { array, at: ahead.clone(), count: count.clone() });
            loaded.iter().map(ask).collect()
        };
        let mut short = vec![Stmt::If(Value::from(LINE_ENTRIES).below(&length), ask(length.clone()), ask(1.into()))];
        short.push(self.newest_last(sum, streams[0], vars));
        let long = lanes::sparse_sum(sum, running, streams, vars)?;
        // An empty segment has no ends to look at.
        let is_short = from.below(to) & length.below(&LONG_SEGMENT.into());
        Some(vec![Stmt::If((!is_short).seldom(), long, short)])
    }

    /// The segment is not empty.
    fn newest_last(&self, Counted { var, range, body, .. }: Counted<'_>, coordinates: Array, vars: &mut Vars) -> Stmt {
        let (next_var, next) = new_var(vars, "next", Type::Usize);
        let at = |position: Value| [&[Stmt::Let(var, position)], &body[..]].concat();
        let coordinate = |position: &Value| Value::load(coordinates, Type::Usize, position.clone(), true.into());
        let is_below = |position: &Value| {
            coordinate(position).compare(if self.is_reversed { Op::Le } else { Op::Lt }, &self.counter)
        };
        let first = range.start.clone();
        let last = range.end.clone() - 1;
        // Where a segment has entries on both sides, each walk is stopped by the other's. With no count, it is not unrolled.
        let walk = |from: &Value, goes_on: Value, to_next: Value| {
            let step = [at(next.clone()), vec![Stmt::Set(next.clone(), to_next)]].concat();
            [Stmt::Set(next.clone(), from.clone()), Stmt::While(goes_on, step)]
        };
        let up = walk(&first, is_below(&next), next.clone() + 1);
        let down = walk(&last, !is_below(&next), next.clone() - 1);
        let walks = if self.is_reversed { [up, down] } else { [down, up] }.concat();
        let one_side = at(if self.is_reversed { next.clone().mirrored(range) } else { next.clone() });
        Stmt::If(
            is_below(&first) & !is_below(&last),
            [vec![Stmt::Let(next_var, first.clone())], walks].concat(),
            vec![Stmt::counted(next_var, range.clone(), one_side)],
        )
    }
}
