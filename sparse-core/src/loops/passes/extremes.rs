//! Gives a `min` or a `max` an accumulator in each lane, so that no comparison waits for the one before.
//!
//! A term that is taken twice changes nothing. So the last step is a whole one, whose spare lanes repeat the first term.

use super::{Vars, lane_of, new_var, substitute};
use crate::expr::{Kinds, Op, Type};
use crate::ids::VarId;
use crate::loops::{Block, Shape, Stmt, Value};
use crate::tuning::{DENSE_LANES, SPARSE_LANES};
use std::ops::Range;

/// A loop of the shape [`Extreme`](Shape::Extreme).
pub struct Extreme<'a> {
    pub var: VarId,
    pub body: &'a Block,
    pub running: VarId,
    pub op: Op,
}

impl Extreme<'_> {
    /// `None` if nothing uses the extreme, so that the steps no longer keep it.
    pub fn in_lanes(&self, range: &Range<Value>, is_dense: bool, vars: &mut Vars) -> Option<Block> {
        self.body.iter().find(|stmt| matches!(stmt, Stmt::Set(place, _) if place.variable() == Some(self.running)))?;
        let Range { start: from, end: to } = range;
        let (base_var, base) = new_var(vars, "base", Type::Usize);
        let goes_past = |width: usize| (base.clone() + width).below(to);
        let whole_steps = |width: usize, partial: VarId, vars: &mut Vars| {
            let step = self.step(width, partial, |lane| base.clone() + lane, vars);
            Stmt::While(goes_past(width), vec![step, Stmt::Set(base.clone(), base.clone() + width)])
        };
        let mut block = vec![Stmt::Let(base_var, from.clone())];
        if is_dense {
            let wide =
                self.with_lanes(DENSE_LANES, vars, |partial, vars| vec![whole_steps(DENSE_LANES, partial, vars)]);
            block.push(Stmt::If(goes_past(DENSE_LANES), wide, Vec::new()));
        }
        block.extend(self.with_lanes(SPARSE_LANES, vars, |partial, vars| {
            let from_the_end = |lane: Value| (to.clone() + lane).max(from.clone() + SPARSE_LANES) - SPARSE_LANES;
            vec![whole_steps(SPARSE_LANES, partial, vars), self.step(SPARSE_LANES, partial, from_the_end, vars)]
        }));
        Some(vec![Stmt::If(from.below(to), block, Vec::new())])
    }

    /// Spreads the running value over lanes for `steps`, and then takes the best of them.
    fn with_lanes(&self, width: usize, vars: &mut Vars, steps: impl FnOnce(VarId, &mut Vars) -> Block) -> Block {
        let ty = vars[self.running].ty;
        let running = Value::var(self.running, ty);
        let (partial, _) = new_var(vars, "partial", ty);
        let mut block = [vec![Stmt::Lanes(partial, width, running.clone())], steps(partial, vars)].concat();
        let lane = |number: usize| lane_of(partial, ty, number.into());
        for half in (0..width.ilog2()).rev().map(|power| 1 << power) {
            block.extend((0..half).map(|low| Stmt::Set(lane(low), self.better(lane(low), lane(low + half)))));
        }
        block.push(Stmt::Set(running, lane(0)));
        block
    }

    /// No lane ever holds a NaN, so for floats one comparison is enough.
    fn better(&self, kept: Value, other: Value) -> Value {
        if !kept.ty.is(Kinds::FLOAT) {
            return Value::apply(self.op, kept.ty, vec![kept, other]);
        }
        other.compare(if self.op == Op::Min { Op::Lt } else { Op::Gt }, &kept).select(other, kept)
    }

    fn step(&self, width: usize, partial: VarId, place: impl FnOnce(Value) -> Value, vars: &mut Vars) -> Stmt {
        let (lane, number) = new_var(vars, "lane", Type::Usize);
        let mut body = [&[Stmt::Let(self.var, place(number.clone()))], &self.body[..]].concat();
        substitute(&mut body, self.running, &lane_of(partial, vars[self.running].ty, number));
        Stmt::For { var: lane, range: 0.into()..width.into(), body, shape: Shape::Vector(partial) }
    }
}
