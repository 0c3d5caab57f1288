//! A loop's iterators, support and lattice go in, and the loop comes out in the shape that suits them.
//!
//! | The loop visits | Shape |
//! | --- | --- |
//! | every coordinate, and nothing is iterated | a counted loop |
//! | every coordinate, innermost | a counted loop over each gap, between the entries |
//! | one segment | a counted loop over its positions |
//! | one segment of blocks, innermost | that, over an unrolled loop for each block |
//! | a lattice of a few points, innermost | a branchless loop for each point |
//! | anything else: windows, runs, lopsided intersections | one loop that leaps to each next candidate |

use super::Lowerer;
use super::cursors::Cursor;
use super::iterators::Iter;
use super::nests::{Loop, Source};
use super::sinks::Sink;
use crate::expr::{Op, Type};
use crate::loops::{Array, Part, Shape, Stmt, Value};
use crate::merger::Support;
use crate::plan;

/// Past this many points one loop with flags is as fast, and much less code.
const MOST_POINTS: usize = 3;
/// Seeking wins once the segments hold this many entries for each that can match.
const LOPSIDED: usize = 9;
/// Segments this short are merged whatever their ratio, which keeps the choice predictable.
const SHORT: usize = 48;
/// The registers hold an accumulator for each slot of a block this wide.
const WIDEST_IN_LANES: usize = 32;

impl Loop<'_> {
    /// The most coordinates that the loop can visit from here.
    pub fn most_steps(&self) -> Value {
        let all = || self.range[1].clone() - self.range[0].clone();
        let leaf = |source: Option<&Source>| match source {
            Some(&Source::Iter(number)) => self.iters[number].remaining(),
            Some(Source::Flag(flag)) => flag.clone().select(all(), 0.into()),
            None => all(),
        };
        self.support.evaluate(&leaf, Value::min, |x, y| x + y)
    }

    /// Whether the support holds, given whether each iterator does.
    pub fn holds(&self, each: &dyn Fn(usize) -> Value) -> Value {
        let leaf = |source: Option<&Source>| match source {
            Some(&Source::Iter(number)) => each(number),
            Some(Source::Flag(flag)) => flag.clone(),
            None => true.into(),
        };
        self.support.evaluate(&leaf, |x, y| x & y, |x, y| x | y)
    }

    /// Whether the loop may pass over some of an iterator's coordinates.
    fn skips(&self, number: usize) -> bool {
        !Support::Leaf(Source::Iter(number)).is_within(&self.support)
    }
}

impl Lowerer<'_> {
    pub(super) fn merge(&mut self, mut own: Loop<'_>) {
        if self.is_grid() {
            return self.spread_loop(&own);
        }
        if own.iters.is_empty() && own.support == Support::All {
            return self.count(&own, own.range.clone(), own.body);
        }
        let is_scan =
            own.iters.len() == 1 && own.support == Support::Leaf(Source::Iter(0)) && own.iters[0].steps_singly();
        if is_scan && own.iters[0].is_whole && own.iters[0].stream.block > 1 && own.inner.is_empty() {
            return self.scan_blocks(&own, &own.iters[0]);
        }
        if is_scan && !self.has_window(&own) {
            return self.scan(&own, &own.iters[0], own.body);
        }
        for iter in &mut own.iters {
            iter.position = self.variable(&format!("{}_at", self.tensor_name(iter.access)), iter.position.clone());
        }
        if own.points.is_some() && own.support == Support::All {
            return self.between_entries(&own);
        }
        self.lockstep(&own);
        let entries = own.iters.iter().fold(Value::from(0), |all, iter| all + iter.remaining());
        let skips = (0..own.iters.len()).any(|number| own.skips(number));
        let is_balanced = if skips { entries.below(&(own.most_steps() * LOPSIDED + SHORT)) } else { true.into() };
        let Some(points) = own.points.as_ref().filter(|points| points.len() <= MOST_POINTS) else {
            self.when(is_balanced, |lowerer| lowerer.window(&own));
            return self.leap(&own);
        };
        let merge = |lowerer: &mut Self| {
            lowerer.window(&own);
            points.iter().for_each(|point| lowerer.lattice_point(&own, point));
        };
        if !skips {
            return merge(self);
        }
        let (balanced, lopsided) = (self.block(merge), self.block(|lowerer| lowerer.leap(&own)));
        self.emit(Stmt::If(is_balanced, balanced, lopsided));
    }

    pub(super) fn index_name(&self, own: &Loop<'_>) -> String {
        self.kernel.names(&[own.index])
    }

    fn count(&mut self, own: &Loop<'_>, range: [Value; 2], body: super::Body) {
        let (var, coordinate) = self.new_var(&self.index_name(own), Type::Usize);
        let is_last = |&access: &_| {
            self.kernel
                .first_level(access, own.index)
                .is_none_or(|level| level + 1 == self.kernel.format_of(access).rank())
        };
        let is_contiguous = self.kernel.exprs.accesses_under(&body).iter().all(is_last);
        let shape = match own.sink {
            _ if !own.inner.is_empty() => Shape::Plain,
            Sink::Planned(plan::Sink::Store(_) | plan::Sink::Pattern { .. }) if is_contiguous => Shape::Independent,
            _ => self.sum_shape(body, &own.sink, Vec::new()).unwrap_or(Shape::Plain),
        };
        let ahead = self.block(|lowerer| lowerer.prefetch_next_rows(own, &coordinate));
        let body = [ahead, self.inside(own, coordinate, Vec::new(), body)].concat();
        self.emit(Stmt::For { var, range, body, shape });
    }

    fn scan(&mut self, own: &Loop<'_>, iter: &Iter, body: super::Body) {
        let (var, position) = self.new_var(&format!("{}_at", self.tensor_name(iter.access)), Type::Usize);
        let here = Iter { position, ..iter.clone() };
        let is_innermost = own.inner.is_empty() && own.iters.len() == 1 && self.may_stray(iter);
        let shape = iter.stream.coordinates.filter(|_| is_innermost).and_then(|coordinates| {
            let streams = vec![coordinates, Array { part: Part::Values, ..coordinates }];
            match own.sink {
                Sink::Planned(plan::Sink::Scatter(target, combine)) => {
                    let is_harmless = self.is_cheap(body) && !self.kernel.exprs.facts(combine.step).effects;
                    let is_apart = self.kernel.exprs.access(target).whole().contains(&own.index);
                    (is_harmless && is_apart).then(|| Shape::Scatter { target: self.tensor(target), streams })
                }
                _ => self.sum_shape(body, &own.sink, streams),
            }
        });
        let outlook = self.outlook(iter);
        let block = self.block(|lowerer| {
            lowerer.prefetch(own, &here, outlook);
            let coordinate = lowerer.name(&lowerer.index_name(own), here.coordinate(true.into()));
            lowerer.visit(own, coordinate, &[&here], &[true.into()], true, body);
        });
        self.emit(Stmt::For {
            var,
            range: [iter.position.clone(), iter.end.clone()],
            body: block,
            shape: shape.unwrap_or(Shape::Plain),
        });
    }

    /// A loop over whole blocks, with one of fixed length inside. Then the block that overhangs, if any.
    fn scan_blocks(&mut self, own: &Loop<'_>, iter: &Iter) {
        let (width, coordinates) = (iter.stream.block, iter.stream.coordinates.expect("a level has blocks"));
        let [(var, position), (slot_var, slot)] = ["block", "slot"].map(|name| self.new_var(name, Type::Usize));
        let shape = match self.sum_shape(own.body, &own.sink, vec![coordinates]) {
            Some(Shape::Sum { running, .. }) if width <= WIDEST_IN_LANES => Shape::Blocks { running, width },
            _ => Shape::Plain,
        };
        let body = self.block(|lowerer| {
            lowerer.prefetch_blocks(iter, &position);
            let first =
                lowerer.name("first", Value::load(coordinates, Type::Usize, position.clone(), true.into()) * width);
            let cursor = Cursor { slot: Some(slot.clone()), ..Cursor::new(position, true.into(), true) };
            let inside = lowerer.inside(own, first + slot, vec![(iter, cursor)], own.body);
            lowerer.emit(Stmt::counted(slot_var, [0.into(), width.into()], inside));
        });
        let range = [iter.position.clone() / width, iter.end.clone() / width];
        let rest = Iter { position: range[1].clone() * width, ..iter.clone() };
        self.emit(Stmt::For { var, range, body, shape });
        self.scan(own, &rest, own.body);
    }

    /// Runs while every iterator of the point has more. Those outside it have run out, or do not matter.
    fn lattice_point(&mut self, own: &Loop<'_>, point: &[usize]) {
        let (body, iters) =
            (self.specialised(own, point), Vec::from_iter(point.iter().map(|&number| &own.iters[number])));
        if let [iter] = iters[..] {
            self.scan(own, iter, body);
            return self.set(&iter.position, iter.end.clone());
        }
        let block = self.block(|lowerer| {
            let next =
                Vec::from_iter(iters.iter().map(|iter| lowerer.name_after(iter, "next", iter.coordinate(true.into()))));
            let coordinate = lowerer.name(
                &lowerer.index_name(own),
                next.iter().cloned().reduce(Value::min).expect("a point has iterators"),
            );
            let here = Vec::from_iter(iters.iter().zip(&next).map(|(iter, own)| {
                let others = next.iter().filter(|&other| other != own);
                lowerer.name_after(
                    iter,
                    "has",
                    others.fold(true.into(), |all: Value, other| all & own.compare(Op::Le, other)),
                )
            }));
            lowerer.visit(own, coordinate, &iters, &here, true, body);
            lowerer.advance(&iters, &here);
        });
        self.emit(Stmt::While(iters.iter().fold(true.into(), |all: Value, iter| all & iter.has_more()), block));
    }

    fn between_entries(&mut self, own: &Loop<'_>) {
        let (iters, [from, to]) = (Vec::from_iter(&own.iters), own.range.clone());
        let (gap_body, floor) = (self.specialised(own, &[]), self.variable("floor", from));
        let block = self.block(|lowerer| {
            let next = lowerer.next_coordinates(&iters, &floor, &to);
            let entry = lowerer.name("entry", next.iter().cloned().reduce(Value::min).expect("something is iterated"));
            lowerer.count(own, [floor.clone(), entry.clone()], gap_body);
            lowerer.set(&floor, entry.clone());
            lowerer.when(entry.below(&to), |lowerer| {
                let here = match iters.len() {
                    1 => vec![true.into()],
                    _ => lowerer.flags(&iters, &next, &entry),
                };
                lowerer.visit(own, entry.clone(), &iters, &here, false, own.body);
                lowerer.advance(&iters, &here);
                lowerer.set(&floor, entry.clone() + 1);
            });
        });
        self.emit(Stmt::While(floor.below(&to), block));
    }

    /// Takes the least coordinate at which the support could hold, and brings every iterator to it.
    fn leap(&mut self, own: &Loop<'_>) {
        let (iters, [from, to]) = (Vec::from_iter(&own.iters), own.range.clone());
        let (floor, done) = (self.variable("floor", from), self.new_label());
        let past = Value::past();
        let block = self.block(|lowerer| {
            let mut next = lowerer.next_coordinates(&iters, &floor, &past);
            let least = |source: Option<&Source>| match source {
                Some(&Source::Iter(number)) => next[number].clone(),
                Some(Source::Flag(flag)) => flag.clone().select(floor.clone(), past.clone()),
                None => floor.clone(),
            };
            let coordinate =
                lowerer.variable(&lowerer.index_name(own), own.support.evaluate(&least, Value::max, Value::min));
            lowerer.when(to.compare(Op::Le, &coordinate), |lowerer| lowerer.emit(Stmt::Leave(done)));
            for (number, &iter) in iters.iter().enumerate().filter(|&(number, _)| own.skips(number)) {
                let position = lowerer.seek(iter, coordinate.clone());
                lowerer.set(&iter.position, position);
                next[number] = lowerer.next_coordinates(&[iter], &coordinate, &past).remove(0);
            }
            let here = lowerer.flags(&iters, &next, &coordinate);
            let is_union = own.support.clone().parts(false).iter().all(|part| !matches!(part, Support::And(_)));
            let holds = if is_union { true.into() } else { own.holds(&|number| here[number].clone()) };
            let mut cursors = lowerer.cursors(&iters, &here, false);
            let mut after = Vec::new();
            for (number, &iter) in iters.iter().enumerate() {
                let cursor = cursors.iter_mut().find(|(other, _)| other.key == iter.key).map(|(_, cursor)| cursor);
                let run_end =
                    cursor.as_ref().and_then(|cursor| cursor.run_end.clone()).filter(|_| iter.stream.block == 1);
                after.push(run_end.or(iter.steps_singly().then(|| iter.position.clone() + here[number].as_count())));
                if let Some(cursor) = cursor.filter(|_| own.support.is_within(&Support::Leaf(Source::Iter(number)))) {
                    cursor.present = true.into();
                }
            }
            lowerer.when(holds, |lowerer| {
                let inside = lowerer.inside(own, coordinate.clone(), cursors, own.body);
                lowerer.scope().block.extend(inside);
            });
            lowerer.set(&floor, coordinate + 1);
            for (iter, after) in iters.iter().zip(after) {
                let position = after.unwrap_or_else(|| lowerer.seek(iter, floor.clone()));
                lowerer.set(&iter.position, position);
            }
        });
        self.emit(Stmt::Escape(done, vec![Stmt::While(true.into(), block)]));
    }

    pub(super) fn name_after(&mut self, iter: &Iter, what: &str, value: Value) -> Value {
        self.variable(&format!("{}_{what}", self.tensor_name(iter.access)), value)
    }

    /// The coordinate of each iterator, or `past` if it has run out.
    pub(super) fn next_coordinates(&mut self, iters: &[&Iter], floor: &Value, past: &Value) -> Vec<Value> {
        iters.iter().map(|iter| self.name_after(iter, "next", iter.next(floor, past))).collect()
    }

    fn cursors<'i>(&mut self, iters: &[&'i Iter], here: &[Value], is_readable: bool) -> Vec<(&'i Iter, Cursor)> {
        iters
            .iter()
            .zip(here)
            .filter_map(|(&iter, here)| Some((iter, self.cursor_at(iter, here.clone(), is_readable)?)))
            .collect()
    }

    pub(super) fn flags(&mut self, iters: &[&Iter], next: &[Value], coordinate: &Value) -> Vec<Value> {
        iters
            .iter()
            .zip(next)
            .map(|(iter, next)| self.name_after(iter, "has", next.compare(Op::Eq, coordinate)))
            .collect()
    }

    pub(super) fn visit(
        &mut self,
        own: &Loop<'_>,
        coordinate: Value,
        iters: &[&Iter],
        here: &[Value],
        is_readable: bool,
        body: super::Body,
    ) {
        let cursors = self.cursors(iters, here, is_readable);
        let inside = self.inside(own, coordinate, cursors, body);
        self.scope().block.extend(inside);
    }

    fn advance(&mut self, iters: &[&Iter], here: &[Value]) {
        for (iter, here) in iters.iter().zip(here) {
            self.set(&iter.position, iter.position.clone() + here.as_count());
        }
    }
}
