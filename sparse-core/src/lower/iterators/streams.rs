//! Each kind of [`Iteration`](crate::plan::Iteration), as a stream of coordinates that wraps another.
//!
//! A stream has no state. Whoever uses it keeps a position, and asks what is there.

use crate::expr::{Op, Type};
use crate::loops::Value;
use crate::lower::builder::Builder;
use crate::lower::cursors::Cursor;
use crate::lower::levels::StoredLevel;
use crate::lower::ranges::Span;
use sparse_levels::Origin;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    /// From the end of the segment down. A position is then one past its entry.
    Backward,
}

impl Direction {
    fn step(self, from: &Value, by: Value) -> Value {
        if self == Self::Backward { from.clone() - by } else { from.clone() + by }
    }

    /// How far a position is past its entry.
    fn lag(self) -> usize {
        usize::from(self == Self::Backward)
    }
}

pub trait Stream {
    /// The coordinate at a position, which exists `when` that holds.
    fn coordinate(&self, position: &Value, when: Value) -> Value;

    /// The first of the positions that are `left` whose coordinate is at least `target`, or else their end.
    fn seek(&self, code: &Builder<'_>, left: Range<Value>, target: Value) -> Value;

    /// Completes a cursor whose position is one of this stream's. `None` if that says nothing of the level's.
    fn cursor(&self, code: &Builder<'_>, cursor: Cursor) -> Option<Cursor>;

    /// The position that is `by` further on, which exists `when` that holds. Its coordinate never goes back.
    fn advance(&self, from: &Value, by: Value, _when: Value, direction: Direction) -> Value {
        direction.step(from, by)
    }

    /// The first coordinate of a block. Without blocks, each position is one.
    fn first_of_block(&self, block: &Value) -> Value {
        self.coordinate(block, true.into())
    }

    /// Whether neighbouring positions can have the same coordinate in the level.
    fn repeats(&self) -> bool {
        false
    }
}

pub struct Level {
    pub stored: StoredLevel,
    pub origin: Origin<Value>,
}

impl Stream for Level {
    fn coordinate(&self, position: &Value, when: Value) -> Value {
        self.stored.kind.coordinate_at(&self.stored.when(when), self.origin.clone(), position.clone())
    }

    fn seek(&self, _: &Builder<'_>, left: Range<Value>, target: Value) -> Value {
        self.stored.kind.seek(&self.stored, self.origin.clone(), left, target)
    }

    fn cursor(&self, _: &Builder<'_>, cursor: Cursor) -> Option<Cursor> {
        Some(cursor)
    }
}

pub struct Runs {
    pub inner: Rc<dyn Stream>,
    /// That of the whole segment. A loop's range never cuts a run short, as all of it has one coordinate.
    pub end: Value,
}

impl Stream for Runs {
    fn coordinate(&self, position: &Value, when: Value) -> Value {
        self.inner.coordinate(position, when)
    }

    fn seek(&self, code: &Builder<'_>, left: Range<Value>, target: Value) -> Value {
        self.inner.seek(code, left, target)
    }

    fn cursor(&self, code: &Builder<'_>, cursor: Cursor) -> Option<Cursor> {
        let after = self.coordinate(&cursor.position, cursor.present.clone()) + cursor.present.as_count();
        let run_end = code.name("run_end", self.seek(code, cursor.position.clone()..self.end.clone(), after));
        self.inner.cursor(code, Cursor { run_end: Some(run_end), ..cursor })
    }

    fn repeats(&self) -> bool {
        true
    }
}

/// Its positions count slots: `size` for each of the inner stream's.
pub struct Blocks {
    pub inner: Rc<dyn Stream>,
    pub size: usize,
}

impl Stream for Blocks {
    fn coordinate(&self, position: &Value, when: Value) -> Value {
        self.inner.coordinate(&(position.clone() / self.size), when) * self.size + position.clone() % self.size
    }

    fn seek(&self, code: &Builder<'_>, left: Range<Value>, target: Value) -> Value {
        let target = code.name("target", target);
        let wanted = target.clone() / self.size;
        let end = code.name("blocks_end", (left.end.clone() + (self.size - 1)) / self.size);
        let block =
            code.name("block", self.inner.seek(code, left.start.clone() / self.size..end.clone(), wanted.clone()));
        let is_inside = self.inner.coordinate(&block, block.below(&end)).compare(Op::Eq, &wanted);
        (block * self.size + is_inside.select(target % self.size, 0.into())).max(left.start).min(left.end)
    }

    fn cursor(&self, code: &Builder<'_>, cursor: Cursor) -> Option<Cursor> {
        let slot = Some(cursor.position.clone() % self.size);
        self.inner.cursor(code, Cursor { position: cursor.position.clone() / self.size, slot, ..cursor })
    }

    fn first_of_block(&self, block: &Value) -> Value {
        self.inner.coordinate(block, true.into()) * self.size
    }

    /// A block that a coordinate list repeats stays at its last slot.
    fn advance(&self, from: &Value, by: Value, when: Value, direction: Direction) -> Value {
        let position = direction.step(from, by);
        if !self.inner.repeats() {
            return position;
        }
        let block_of = |position: &Value| (position.clone() - direction.lag()) / self.size;
        let block = block_of(&position);
        let has_moved = when & block.compare(Op::Ne, &block_of(from));
        let (before, last_slot) = match direction {
            Direction::Forward => (block.clone() - 1, self.size - 1),
            Direction::Backward => (block.clone() + 1, 1),
        };
        let coordinate = |block: &Value| self.inner.coordinate(block, has_moved.clone());
        let is_repeat = has_moved.clone() & coordinate(&block).compare(Op::Eq, &coordinate(&before));
        is_repeat.select(block * self.size + last_slot, position)
    }
}

/// Its coordinates are the inner stream's less `offset`, which is an `i64`.
pub struct Shifted {
    pub inner: Rc<dyn Stream>,
    pub offset: Value,
}

impl Stream for Shifted {
    fn coordinate(&self, position: &Value, when: Value) -> Value {
        (self.inner.coordinate(position, when).cast(Type::I64) - self.offset.clone()).cast(Type::Usize)
    }

    fn seek(&self, code: &Builder<'_>, left: Range<Value>, target: Value) -> Value {
        self.inner.seek(code, left, inner_coordinate(&target, Value::int(1, Type::I64), self.offset.clone()))
    }

    fn cursor(&self, code: &Builder<'_>, cursor: Cursor) -> Option<Cursor> {
        self.inner.cursor(code, cursor)
    }

    fn advance(&self, from: &Value, by: Value, when: Value, direction: Direction) -> Value {
        self.inner.advance(from, by, when, direction)
    }
}

/// Its coordinate `i` covers those of the inner stream from `step * i + span.low` to `step * i + span.high`. The
/// step is `pace`, or if it runs backward, minus that. It may be zero.
pub struct Sliding {
    pub inner: Rc<dyn Stream>,
    pub pace: Value,
    pub is_reversed: bool,
    pub span: Span,
}

impl Sliding {
    /// How many windows, of `all`, can cover one coordinate.
    pub fn overlap(&self, all: Value) -> Value {
        let width = self.span.high.clone() - self.span.low.clone();
        Value::zero(Type::I64).below(&self.pace).select((width / self.divisor()).cast(Type::Usize) + 1, all)
    }

    fn divisor(&self) -> Value {
        self.pace.clone().max(Value::int(1, Type::I64))
    }
}

impl Stream for Sliding {
    /// The first window that can hold the entry there.
    fn coordinate(&self, position: &Value, when: Value) -> Value {
        let entry = self.inner.coordinate(&(position.clone() - usize::from(self.is_reversed)), when).cast(Type::I64);
        let distance = if self.is_reversed { self.span.low.clone() - entry } else { entry - self.span.high.clone() };
        let rounded_up = distance.max(Value::zero(Type::I64)) + (self.divisor() - Value::int(1, Type::I64));
        (rounded_up / self.divisor()).cast(Type::Usize)
    }

    /// Passes over the entries that only earlier windows hold.
    fn seek(&self, code: &Builder<'_>, left: Range<Value>, target: Value) -> Value {
        if !self.is_reversed {
            return self.inner.seek(code, left, inner_coordinate(&target, self.pace.clone(), self.span.low.clone()));
        }
        let past_window = self.span.high.clone() + Value::int(1, Type::I64);
        self.inner.seek(
            code,
            left.end..left.start,
            inner_coordinate(&target, Value::zero(Type::I64) - self.pace.clone(), past_window),
        )
    }

    /// A window has many entries, so the level is searched once the rest of its subscript is known.
    fn cursor(&self, _: &Builder<'_>, _: Cursor) -> Option<Cursor> {
        None
    }

    fn advance(&self, from: &Value, by: Value, when: Value, direction: Direction) -> Value {
        self.inner.advance(from, by, when, direction)
    }
}

/// `step * outer + offset`, or zero if that is less.
fn inner_coordinate(outer: &Value, step: Value, offset: Value) -> Value {
    (outer.cast(Type::I64) * step + offset).max(Value::zero(Type::I64)).cast(Type::Usize)
}
