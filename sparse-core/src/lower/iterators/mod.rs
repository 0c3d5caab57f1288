//! A loop's place in one segment: a stream of coordinates, and the positions of it that are left.

mod streams;

use super::builder::Builder;
use super::cursors::{Cursor, Cursors};
use super::ranges::Ranges;
use super::ranges::Span;
use crate::expr::{Op, Type};
use crate::ids::IndexId;
use crate::kernel::Kernel;
use crate::loops::{Array, Value};
use crate::plan::{Iteration, LevelIterator};
use crate::tuning::UNSEARCHED_ENTRIES;
use std::ops::Range;
use std::rc::Rc;
use streams::{Blocks, Direction, Level, Runs, Shifted, Sliding, Stream};

#[derive(Clone)]
pub struct Iter<'p> {
    pub plan: &'p LevelIterator,
    /// That of its tensor, for naming variables.
    name: &'p str,
    stream: Rc<dyn Stream>,
    pub position: Value,
    pub end: Value,
    /// Its level's array, if that has one.
    pub coordinates: Array,
    /// Those of its access, which may share the level with another tensor.
    pub values: Array,
    /// If it slides, how many of its windows can cover one entry.
    pub overlap: Option<Value>,
}

/// What it takes to start an iterator.
pub struct Opener<'a> {
    pub kernel: &'a Kernel,
    pub code: &'a Builder<'a>,
    pub ranges: &'a Ranges<'a>,
    pub cursors: &'a Cursors<'a>,
}

/// An iterator while it is being wrapped.
struct Layer {
    stream: Rc<dyn Stream>,
    positions: Range<Value>,
    overlap: Option<Value>,
}

impl<'a> Opener<'a> {
    /// At the start of the loop over `index`, or of its `chunk`.
    pub fn open(&self, plan: &'a LevelIterator, index: IndexId, chunk: Option<&Range<Value>>) -> Iter<'a> {
        let Layer { stream, positions, overlap } = self.layer(plan, index, &plan.iteration);
        let name = &self.kernel.tensor_of(plan.access).name;
        let values = Array::values(self.kernel.exprs.access(plan.access).tensor);
        let coordinates = self.cursors.level(plan.access, plan.level).coordinates();
        let mut iter =
            Iter { plan, name, stream, position: positions.start, end: positions.end, coordinates, values, overlap };

        // The level's coordinates may lie on either side of the loop's range.
        let first = chunk.map(|chunk| chunk.start.clone()).or(plan.is_mapped().then(|| 0.into()));
        if let Some(first) = first {
            iter.position = self.code.name(&iter.named("start"), iter.seek(self.code, first));
        }
        let may_overshoot = plan.is_mapped() || self.kernel.indices[index].has_own_range();
        let past = chunk.map(|chunk| chunk.end.clone()).or(may_overshoot.then(|| self.ranges.extent(index)));
        if let Some(past) = past.filter(|_| !plan.slides()) {
            iter.end = iter.seek(self.code, past);
        }
        iter.end = self.code.name(&iter.named("end"), iter.end.clone());
        iter
    }

    fn layer(&self, plan: &LevelIterator, index: IndexId, iteration: &Iteration) -> Layer {
        let code = self.code;
        match iteration {
            Iteration::Level => {
                let positions = self.cursors.segment(plan.access, plan.level);
                let origin = self.cursors.origin(plan.access, plan.level);
                let level = Level { stored: self.cursors.level(plan.access, plan.level), origin };
                Layer { stream: Rc::new(level), positions, overlap: None }
            }
            Iteration::Runs(inner) => {
                let inner = self.layer(plan, index, inner);
                Layer { stream: Rc::new(Runs { inner: inner.stream, end: inner.positions.end.clone() }), ..inner }
            }
            &Iteration::Blocks { size, ref inner } => {
                let inner = self.layer(plan, index, inner);
                let blocks = Blocks { inner: inner.stream, size };
                let slots = inner.positions.start * size..inner.positions.end * size;
                // The last block of a dimension may overhang it.
                let dimension = self.cursors.dimension_size(plan.access, plan.level);
                let end = code.variable("slots_end", slots.end.clone());
                code.when(Value::from(0).below(&(dimension.clone() % size)), || {
                    code.set(&end, blocks.seek(code, slots.clone(), dimension));
                });
                Layer { stream: Rc::new(blocks), positions: slots.start..end, overlap: None }
            }
            Iteration::Shifted { offset, inner } => {
                let offset = code.name("shift", self.ranges.span(offset, Type::I64).low);
                let inner = self.layer(plan, index, inner);
                Layer { stream: Rc::new(Shifted { inner: inner.stream, offset }), ..inner }
            }
            &Iteration::Sliding { step, stride, ref rest, ref inner } => {
                let Span { low, high } = self.ranges.span(rest, Type::I64);
                let span = Span { low: code.name("lowest", low), high: code.name("highest", high) };
                let Layer { stream, positions, .. } = self.layer(plan, index, inner);
                let stride = stride.map_or(Value::int(1, Type::I64), |stride| self.ranges.stride(stride, Type::I64));
                let pace = code.name("pace", stride * Value::int(step.abs(), Type::I64));
                let sliding = Sliding { inner: stream, pace, is_reversed: step < 0, span };
                let positions = if step < 0 { positions.end..positions.start } else { positions };
                Layer { overlap: Some(sliding.overlap(self.ranges.extent(index))), stream: Rc::new(sliding), positions }
            }
        }
    }
}

impl Iter<'_> {
    /// The name for one of its variables, as in `a_end`.
    pub fn named(&self, what: &str) -> String {
        format!("{}_{what}", self.name)
    }

    pub fn at(&self, position: Value) -> Self {
        Self { position, ..self.clone() }
    }

    /// The iterator, without its coordinates outside `wanted` if it has so many that a search pays.
    pub fn trimmed_if_long(&self, code: &Builder<'_>, wanted: impl FnOnce() -> Range<Value>) -> Self {
        let position = code.variable(&self.named("start"), self.position.clone());
        let end = code.variable(&self.named("end"), self.end.clone());
        code.when(Value::from(UNSEARCHED_ENTRIES).below(&self.remaining()), || {
            let wanted = wanted();
            code.set(&position, self.seek(code, wanted.start));
            code.set(&end, self.at(position.clone()).seek(code, wanted.end));
        });
        Self { position, end, ..self.clone() }
    }

    fn direction(&self) -> Direction {
        if self.plan.is_reversed() { Direction::Backward } else { Direction::Forward }
    }

    pub fn has_more(&self) -> Value {
        if self.plan.is_reversed() { self.end.below(&self.position) } else { self.position.below(&self.end) }
    }

    /// How many positions are left. Unless it slides, that bounds its coordinates.
    pub fn remaining(&self) -> Value {
        let position = self.position.clone();
        if self.plan.is_reversed() { position - self.end.clone() } else { self.end.clone() - position }
    }

    /// The iterator so many positions on, which exist `when` that holds. Its coordinate never goes back.
    pub fn advanced(&self, by: Value, when: Value) -> Self {
        self.at(self.stream.advance(&self.position, by, when, self.direction()))
    }

    /// The loop's coordinate at the position, which exists `when` that holds. If it slides, the first of them.
    pub fn coordinate(&self, when: Value) -> Value {
        self.stream.coordinate(&self.position, when)
    }

    /// If its outermost stream is one of blocks, the first coordinate of the block with this number.
    pub fn first_of_block(&self, block: &Value) -> Value {
        self.stream.first_of_block(block)
    }

    /// Declares its next coordinate, or `past` if it has run out. It has been brought to `floor`.
    pub fn next(&self, code: &Builder<'_>, floor: &Value, past: &Value) -> Value {
        let first = self.coordinate(self.has_more());
        let next = if self.plan.slides() { first.max(floor.clone()) } else { first };
        code.variable(&self.named("next"), self.has_more().select(next, past.clone()))
    }

    /// Declares whether its `next` coordinate is this one.
    pub fn has(&self, code: &Builder<'_>, next: &Value, coordinate: &Value) -> Value {
        code.variable(&self.named("has"), next.compare(Op::Eq, coordinate))
    }

    /// The position at which its coordinates are at least `target`.
    pub fn seek(&self, code: &Builder<'_>, target: Value) -> Value {
        self.stream.seek(code, self.position.clone()..self.end.clone(), target)
    }

    /// The cursor at its position, which may be past its end unless it is `present`.
    pub fn cursor(&self, code: &Builder<'_>, present: Value) -> Option<Cursor> {
        self.stream.cursor(code, Cursor::perhaps_at(self.position.clone(), present))
    }

    /// The same while it has more, so that its position can be read even if it is not `present`.
    pub fn readable_cursor(&self, code: &Builder<'_>, present: Value) -> Option<Cursor> {
        self.stream.cursor(code, Cursor { present, ..Cursor::at(self.position.clone()) })
    }
}
