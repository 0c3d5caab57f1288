//! Vectorises a short loop of independent steps, with one lane for each step.
//!
//! The passes have already chosen the widths. Writing the vectors out is surer than unrolling and hoping for the
//! optimiser to pair the lanes, and it compiles sooner.

use super::ir::V;
use super::{Binding, Emitter};
use crate::expr::{Kinds, Op, Type};
use crate::ids::VarId;
use crate::loops::{Effect, Stmt, Value, ValueKind};
use std::ops::Range;

const WIDEST: usize = 32;

/// A value in each of several steps.
#[derive(Clone)]
pub enum Lanes<'c> {
    Same(V<'c>),
    /// This word, plus the number of the lane.
    Ramp(V<'c>),
    Each(Vec<V<'c>>),
    Vector(V<'c>),
}

impl<'c> Lanes<'c> {
    pub fn same(&self) -> Option<V<'c>> {
        if let Self::Same(same) = self { Some(*same) } else { None }
    }

    pub fn lane(&self, lane: usize) -> V<'c> {
        match self {
            Self::Same(same) => *same,
            Self::Ramp(first) => *first + lane,
            Self::Each(each) => each[lane],
            Self::Vector(vector) => vector.lane(lane),
        }
    }

    pub fn vector(&self, width: usize) -> V<'c> {
        match self {
            Self::Same(same) => same.splat(width),
            Self::Ramp(first) => first.splat(width) + first.numbers(0..width),
            Self::Each(each) => V::vector(each),
            Self::Vector(vector) => *vector,
        }
    }
}

/// Whether doing each statement for all steps, before the next, is the same as the loop.
fn is_separable(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Let(..) => true,
        Stmt::Do(Effect::Store { when, .. }) => when.is_none(),
        Stmt::Set(place, _) if matches!(place.kind, ValueKind::Lane(_)) => true,
        // A flag that any step may raise.
        Stmt::Set(flag, next) if flag.ty == Type::Bool => {
            next.truth() == Some(true) || (next.kind == ValueKind::Apply(Op::Or) && next.operands[0] == *flag)
        }
        _ => false,
    }
}

/// How many steps a loop of independent steps has, if they can all be written at once.
pub fn width(Range { start: from, end: to }: &Range<Value>, body: &[Stmt]) -> Option<usize> {
    let is_local = |var: VarId| body.iter().any(|stmt| matches!(stmt, Stmt::Let(declared, _) if *declared == var));
    let assigns_local = |stmt: &Stmt| matches!(stmt, Stmt::Set(place, _) if place.variable().is_some_and(is_local));
    let suits = from.known()?.is_zero() && body.iter().all(|stmt| is_separable(stmt) && !assigns_local(stmt));
    Some(to.known()?.int() as usize).filter(|width| suits && (1..=WIDEST).contains(width))
}

impl<'c> Emitter<'c> {
    pub(super) fn all_steps(&mut self, var: VarId, width: usize, body: &[Stmt]) {
        let first = self.count(0);
        self.fix(var, if width == 1 { Lanes::Same(first) } else { Lanes::Ramp(first) });
        self.in_lanes(width, body);
    }

    pub(super) fn fix(&mut self, var: VarId, lanes: Lanes<'c>) {
        self.local.vars.insert(var, Binding::Fixed(lanes));
    }

    /// Every statement is separable.
    pub(super) fn in_lanes(&mut self, width: usize, body: &[Stmt]) {
        self.local.width = width;
        for stmt in body {
            match stmt {
                Stmt::Let(var, value) => {
                    let lanes = self.lanes(value);
                    self.fix(*var, lanes);
                }
                Stmt::Do(Effect::Store { array, at, value, .. }) => {
                    self.store_at(at, value, &|emitter, at| emitter.address(*array, at));
                }
                Stmt::Set(Value { kind: ValueKind::Lane(var), operands, .. }, value) => {
                    self.store_at(&operands[0], value, &|emitter, lane| emitter.lane_address(*var, lane));
                }
                Stmt::Set(Value { kind: ValueKind::Var(flag), .. }, next) => {
                    let next = self.lanes(next);
                    let any = next.same().unwrap_or_else(|| self.builtin("vector.reduce.or", &[next.vector(width)]));
                    self.write(self.memory(*flag), any, Type::Bool);
                }
                _ => unreachable!("the statement is not separable"),
            }
        }
    }

    fn store_at(&mut self, at: &Value, value: &Value, address: &dyn Fn(&Self, V<'c>) -> V<'c>) {
        let ty = value.ty;
        let at = self.lanes(at);
        let value = self.lanes(value);
        match at {
            Lanes::Ramp(first) => self.store_run(address(self, first), &value, self.local.width, ty),
            _ => (0..self.local.width).for_each(|lane| self.write(address(self, at.lane(lane)), value.lane(lane), ty)),
        }
    }

    pub(super) fn store_run(&self, start: V<'c>, lanes: &Lanes<'c>, width: usize, ty: Type) {
        if ty.is(Kinds::COMPLEX) {
            return (0..width).for_each(|lane| self.write(start.offset(lane * ty.size()), lanes.lane(lane), ty));
        }
        self.write(start, lanes.vector(width), ty);
    }
}
