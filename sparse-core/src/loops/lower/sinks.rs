//! A nest's innermost value goes in, and the statements that fold, store or append it come out, with the bookkeeping of
//! a sparse output around each loop.

use super::iterators::Iter;
use super::lists::Place;
use super::nests::{Loop, Source};
use super::{Body, Lowerer};
use crate::expr::{Combine, CombineKind, Grouping, Kinds, Op, Presence};
use crate::format::Level;
use crate::ids::{AccessId, LabelId, TensorId};
use crate::loops::sums::add_exactly;
use crate::loops::{Array, Effect, Part, Query, Shape, Stmt, Value};
use crate::plan;

#[derive(Clone)]
pub enum Sink {
    /// Folds into a variable. With an `exit`, the first term leaves the loops.
    Accumulate {
        running: Value,
        found: Value,
        /// For a sequential sum, what its additions have rounded away.
        lost: Option<Value>,
        combine: Combine,
        exit: Option<LabelId>,
    },
    /// The sparse output, from `level` down. `has_room` once its last level is reserved.
    Build {
        level: usize,
        parent: Value,
        has_room: bool,
    },
    List(TensorId, Place),
    Planned(plan::Sink),
}

impl From<plan::Sink> for Sink {
    fn from(sink: plan::Sink) -> Self {
        match sink {
            plan::Sink::Append => Self::Build { level: 0, parent: 0.into(), has_room: false },
            other => Self::Planned(other),
        }
    }
}

impl Lowerer<'_> {
    fn output_tensor(&self) -> TensorId {
        self.kernel.output.expect("only a tensor is built or has a pattern")
    }

    fn output_levels(&self) -> &[Level] {
        &self.kernel.tensors[self.output_tensor()].format.levels
    }

    /// Writes a loop, with the output's segment opened before it and room made for its entries.
    pub(super) fn open_and_merge(&mut self, mut own: Loop<'_>) {
        let Sink::Build { level, parent, .. } = own.sink.clone() else { return self.merge(own) };
        if !self.output_levels()[level].is_iterated() {
            return self.merge(own);
        }
        self.effect(Effect::Open(level), vec![parent.clone()]);
        // A whole extent is a fair bound only if some operand is that large.
        let is_iterated =
            own.support.evaluate(&|source| matches!(source, Some(Source::Iter(_))), |x, y| x | y, |x, y| x & y);
        let is_bounded =
            !own.iters.iter().any(Iter::is_window) && (is_iterated || self.kernel.has_dense_range(own.index));
        if !own.inner.is_empty() || !is_bounded {
            return self.merge(own);
        }
        own.sink = Sink::Build { level, parent, has_room: true };
        let room = own.most_steps();
        let body = self.block(|lowerer| lowerer.merge(own));
        self.emit(Stmt::Append { level, room, body });
    }

    /// Writes the loops inside `own`, whose coordinate is now bound.
    pub(super) fn descend(&mut self, own: &Loop<'_>, body: Body) {
        let Sink::Build { level, parent, has_room } = own.sink.clone() else {
            return self.walk(own.inner, body, &own.sink, None);
        };
        let (coordinate, is_iterated) = (self.index(own.index), self.output_levels()[level].is_iterated());
        let position = match is_iterated {
            true if own.inner.is_empty() => coordinate.clone(),
            true => self.variable("position", Value::ask(Query::Appended(level))),
            false if level == 0 => coordinate.clone() - Value::ask(Query::Origin),
            false => parent * self.extent(own.index) + coordinate.clone(),
        };
        let below = Sink::Build { level: level + 1, parent: position, has_room };
        if !is_iterated || own.inner.is_empty() {
            return self.walk(own.inner, body, &below, None);
        }
        let before = self.variable("before", Value::ask(Query::Stored));
        self.walk(own.inner, body, &below, None);
        self.when(before.below(&Value::ask(Query::Stored)), |lowerer| {
            lowerer.effect(Effect::Keep(level), vec![coordinate])
        });
    }

    /// The innermost step: every index is bound.
    pub(super) fn point(&mut self, body: Body, sink: &Sink) {
        let takes_rejects = match sink {
            Sink::Accumulate { combine, exit, .. } => exit.is_none() && !self.kernel.exprs.facts(combine.step).effects,
            &Sink::Build { has_room, .. } => has_room,
            Sink::List(..) | Sink::Planned(_) => false,
        };
        if takes_rejects && self.is_cheap(body) {
            let [keep, value] = self.speculate(body, &|_, _| false);
            return self.send(sink, value, keep);
        }
        self.guarded(&self.kernel.exprs.parts(Op::And, body[0]), &mut |lowerer| {
            let value = lowerer.value(body[1]);
            lowerer.send(sink, value, true.into());
        });
    }

    pub(super) fn is_cheap(&self, body: Body) -> bool {
        body.iter().all(|&e| !self.is_costly(e))
    }

    /// The shape of an innermost counted loop, if it is a sum that gains from several accumulators.
    pub(super) fn sum_shape(&self, body: Body, sink: &Sink, streams: Vec<Array>) -> Option<Shape> {
        let Sink::Accumulate { running, combine, .. } = sink else { return None };
        // The optimiser regroups dense sums of integers by itself.
        let gains =
            self.kernel.exprs.known(body[1]).is_none() && (running.ty.may_be(Kinds::INEXACT) || !streams.is_empty());
        (gains && combine.adds_freely() && self.is_cheap(body)).then_some(Shape::Sum {
            running: running.variable()?,
            streams,
            is_fixed: combine.grouping == Grouping::Fixed,
        })
    }

    pub(super) fn send(&mut self, sink: &Sink, value: Value, keep: Value) {
        match sink {
            Sink::Accumulate { found, exit: Some(exit), .. } => {
                self.set(found, true.into());
                self.emit(Stmt::Leave(*exit));
            }
            Sink::Accumulate { running, found, lost: Some(lost), .. } => {
                let keep = self.name("keep", keep);
                let addition =
                    add_exactly(running, keep.clone().select(value, Value::zero(running.ty)), &mut self.vars);
                self.scope().block.extend(addition.block);
                self.set(lost, lost.clone() + addition.lost);
                self.set(found, found.clone() | keep);
            }
            Sink::Accumulate { running, found, combine, .. } => {
                let keep = self.name("keep", keep);
                let next = match combine.kind {
                    _ if combine.adds_freely() => {
                        let term = keep.clone().select(value, Value::zero(running.ty));
                        // No back end fuses a product that has a name.
                        running.clone().accumulate(match combine.grouping {
                            Grouping::Fixed => self.name("term", term),
                            _ => term,
                        })
                    }
                    // An extreme starts at an infinity and never takes a NaN, so one comparison is enough.
                    CombineKind::Op(op @ (Op::Min | Op::Max)) if running.ty.is(Kinds::FLOAT) => {
                        let term = self.name("term", keep.clone().select(value, running.clone()));
                        term.compare(if op == Op::Min { Op::Lt } else { Op::Gt }, running).select(term, running.clone())
                    }
                    _ => keep.clone().select(self.step(*combine, running.clone(), value), running.clone()),
                };
                self.set(running, next);
                self.set(found, found.clone() | keep);
            }
            Sink::Build { level, parent, .. } if !self.output_levels()[level - 1].is_iterated() => {
                self.effect(Effect::Put, vec![parent.clone(), value]);
            }
            // Beneath the last level, `parent` is its coordinate.
            &Sink::Build { level, ref parent, has_room } => {
                let push = Stmt::Do(Effect::Push, vec![parent.clone(), value, keep]);
                self.emit(if has_room {
                    push
                } else {
                    Stmt::Append { level: level - 1, room: 1.into(), body: vec![push] }
                });
            }
            Sink::List(tensor, place) => self.insert(*tensor, place, value),
            &Sink::Planned(planned) => self.send_planned(planned, value),
        }
    }

    fn send_planned(&mut self, sink: plan::Sink, value: Value) {
        let values = |tensor| Array { tensor, part: Part::Values };
        match sink {
            plan::Sink::Store(access) | plan::Sink::Pattern { model: access, .. } => {
                let position = self.leaf(access).position;
                self.effect(Effect::Store(values(self.output_tensor())), vec![position, value]);
            }
            plan::Sink::Scatter(access, combine) => {
                let position = self.leaf(access).position;
                let (tensor, at) = (self.tensor(access), self.name("slot", position));
                let running = self.name("running", Value::load(values(tensor), value.ty, at.clone(), true.into()));
                let next = self.step(combine, running, value);
                self.store_slot(access, at, next);
            }
            plan::Sink::Collect(access, None) => {
                self.effect(Effect::Insert(self.tensor(access)), [self.coordinates(access), vec![value]].concat())
            }
            plan::Sink::Collect(access, Some(combine)) => {
                let (slot, running) = self.new_var("running", value.ty);
                let body = self.block(|lowerer| {
                    let next = lowerer.step(combine, running.clone(), value);
                    lowerer.set(&running, next);
                });
                self.emit(Stmt::Update { tensor: self.tensor(access), at: self.coordinates(access), slot, body });
            }
            plan::Sink::Return | plan::Sink::Append => unreachable!("these have sinks of their own"),
        }
    }

    /// Sets a slot of a dense tensor that terms are scattered into.
    pub(super) fn store_slot(&mut self, access: AccessId, at: Value, value: Value) {
        let tensor = self.tensor(access);
        self.effect(Effect::Store(Array { tensor, part: Part::Values }), vec![at.clone(), value]);
        if self.kernel.exprs.access(access).presence == Presence::Flagged && self.asks_presence(access) {
            self.effect(Effect::Store(Array { tensor, part: Part::Flags }), vec![at, true.into()]);
        }
    }

    fn coordinates(&self, access: AccessId) -> Vec<Value> {
        self.kernel.exprs.access(access).whole().into_iter().map(|index| self.index(index)).collect()
    }
}
