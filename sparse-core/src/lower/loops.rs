//! A loop of the plan once its iterators have been started, for `threads` or `grid` to give a shape.

use super::builder::ScopeKind;
use super::cursors::Cursor;
use super::expressions::Expressions;
use super::iterators::{Iter, Opener};
use super::writers::Writers;
use crate::conditions::Interval;
use crate::loops::Value;
use crate::plan::{Forall, Source, Step};
use std::ops::Range;

#[derive(Clone)]
pub struct Loop<'a> {
    pub plan: &'a Forall,
    pub values: Expressions<'a>,
    pub writers: &'a Writers<'a>,
    /// The coordinates that it covers.
    pub range: Range<Value>,
    pub iters: Vec<Iter<'a>>,
    /// Whether each condition of its support holds.
    pub conditions: Vec<Value>,
}

/// Writes a step of the plan that is inside a loop.
pub type WriteBody<'w, 'p> = &'w dyn Fn(&'p Step);

impl<'a> Loop<'a> {
    /// Its precondition holds.
    pub fn start(
        plan: &'a Forall,
        values: Expressions<'a>,
        writers: &'a Writers<'a>,
        chunk: Option<&Range<Value>>,
    ) -> Self {
        let Expressions { kernel, code, ranges, cursors, .. } = values;
        let opener = Opener { kernel, code, ranges, cursors };
        values.assume_operands(plan.merge.guard);
        values.assume_condition(&plan.merge.precondition);
        let range_of = |interval: Interval| {
            code.name("start", values.value(interval.start))..code.name("end", values.value(interval.end))
        };
        let (strict, loose): (Vec<_>, Vec<_>) = plan.merge.bounds.iter().partition(|bounds| bounds.is_strict);
        let bounded = strict.first().map(|bounds| {
            let Range { start, end } = range_of(bounds.interval);
            let Some(chunk) = chunk else { return start..end };
            let start = code.name("start", start.max(chunk.start.clone()).min(chunk.end.clone()));
            start.clone()..code.name("end", end.min(chunk.end.clone()).max(start))
        });
        let chunk = bounded.as_ref().or(chunk);
        let mut iters = Vec::new();
        for &access in &plan.merge.operands {
            values.prepare(access);
            let Some(iterator) = plan.merge.iterators.iter().find(|iterator| iterator.access == access) else {
                continue;
            };
            if let Some(interval) = iterator.interval {
                cursors.set_segment(access, iterator.level, range_of(interval));
            }
            let iter = opener.open(iterator, plan.index, chunk);
            iters.push(match loose.first() {
                Some(bounds) => iter.trimmed_if_long(code, || range_of(bounds.interval)),
                None => iter,
            });
        }
        let conditions = plan.merge.conditions.iter().map(|condition| code.name("may", values.condition(condition)));
        let range = chunk.cloned().unwrap_or(0.into()..ranges.extent(plan.index));
        Self { plan, values, writers, range, iters, conditions: conditions.collect() }
    }

    pub fn index_name(&self) -> &'a str {
        &self.values.kernel.indices[self.plan.index].name
    }

    /// The most coordinates that it can visit from here.
    pub fn most_steps(&self) -> Value {
        let all = || self.range.end.clone() - self.range.start.clone();
        let leaf = |source: Option<&Source>| match source {
            Some(&Source::Iterator(number)) => self.iters[number].remaining(),
            Some(&Source::Condition(number)) => self.conditions[number].clone().select(all(), 0.into()),
            None => all(),
        };
        self.plan.merge.support.evaluate(&leaf, Value::min, |x, y| x + y)
    }

    /// Whether its support holds, given whether each iterator does.
    pub fn holds(&self, each: &dyn Fn(usize) -> Value) -> Value {
        let leaf = |source: Option<&Source>| match source {
            Some(&Source::Iterator(number)) => each(number),
            Some(&Source::Condition(number)) => self.conditions[number].clone(),
            None => true.into(),
        };
        self.plan.merge.support.evaluate(&leaf, |x, y| x & y, |x, y| x | y)
    }

    /// Runs `write` at one coordinate, with these cursors.
    pub fn at<R>(&self, coordinate: Value, cursors: Vec<(&Iter<'_>, Option<Cursor>)>, write: impl FnOnce() -> R) -> R {
        self.values.code.inline(ScopeKind::default(), || {
            self.values.ranges.bind(self.plan.index, coordinate);
            for (iter, cursor) in cursors {
                cursor
                    .into_iter()
                    .for_each(|cursor| self.values.cursors.set(iter.plan.access, iter.plan.level, cursor));
            }
            write()
        })
    }

    /// The same, for iterators that all have more, and of which some `have` the coordinate.
    pub fn at_readable(&self, coordinate: Value, iters: &[Iter<'_>], have: &[Value], write: impl FnOnce()) {
        let code = self.values.code;
        let cursors = iters.iter().zip(have).map(|(iter, has)| (iter, iter.readable_cursor(code, has.clone())));
        self.at(coordinate, cursors.collect(), write);
    }

    /// Declares the coordinate at the position of one iterator, and runs `write` there.
    pub fn at_entry(&self, iter: &Iter<'_>, write: impl FnOnce()) {
        let coordinate = self.values.code.name(self.index_name(), iter.coordinate(true.into()));
        self.at_readable(coordinate, std::slice::from_ref(iter), &[true.into()], write);
    }

    /// Declares whether each iterator has the coordinate, given its `next` one.
    pub fn which_have(&self, next: &[Value], coordinate: &Value) -> Vec<Value> {
        self.iters.iter().zip(next).map(|(iter, next)| iter.has(self.values.code, next, coordinate)).collect()
    }

    /// Declares the next coordinate of each iterator, which has been brought to `floor`.
    pub fn next_coordinates(&self, floor: &Value, past: &Value) -> Vec<Value> {
        self.iters.iter().map(|iter| iter.next(self.values.code, floor, past)).collect()
    }

    /// A cursor for each iterator, any of which may have run out.
    pub fn cursors(&self, have: &[Value]) -> Vec<(&Iter<'a>, Option<Cursor>)> {
        self.iters.iter().zip(have).map(|(iter, has)| (iter, iter.cursor(self.values.code, has.clone()))).collect()
    }
}
