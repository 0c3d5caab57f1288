//! An access and an index go in, and an iterator comes out, with which a loop finds the coordinates that the level
//! stores.
//!
//! A [`Stream`] steps through one segment. With blocks, its positions count slots, so that it gives
//! every coordinate of each block in turn. An [`Iter`] turns a stream's coordinates into those of the
//! loop: by a shift, or as the windows that hold one.

use super::Lowerer;
use super::cursors::{Cursor, Key};
use super::ranges::whole;
use crate::expr::{Op, Type};
use crate::ids::{AccessId, IndexId};
use crate::loops::{Array, Iteration, Part, Query, Value, ValueKind};

#[derive(Clone)]
pub struct Stream {
    /// `None` for the diagonal, whose positions are its coordinates.
    pub coordinates: Option<Array>,
    pub block: usize,
    /// Whether a coordinate is listed many times, in a run.
    pub repeats: bool,
}

impl Stream {
    /// The item of the level's own array at a position, which exists `when` that holds.
    pub fn item(&self, position: Value, when: Value) -> Value {
        match self.coordinates {
            Some(array) => Value::load(array, Type::Usize, position, when),
            None => position,
        }
    }

    /// The same for a position that counts slots.
    fn coordinate(&self, position: &Value, when: Value) -> Value {
        self.item(position.clone() / self.block, when) * self.block + position.clone() % self.block
    }

    /// The first position of the level's own array, in a range, whose item is at least `target`.
    pub fn search(&self, [from, to]: [Value; 2], target: Value) -> Value {
        match self.coordinates {
            Some(array) => {
                Value::new(ValueKind::Seek { array, repeats: self.repeats }, Type::Usize, vec![from, to, target])
            }
            None => from.max(target).min(to),
        }
    }
}

#[derive(Clone)]
pub enum Mapping {
    /// The level's coordinates are the loop's.
    Same,
    /// They are the loop's plus this `i64`.
    Shifted(Value),
    /// Coordinate `i` of the loop covers those from `step * i + span[0]` to `step * i + span[1]`.
    /// The iterator gives each `i` that may cover a stored one. With a negative step it works down
    /// from the segment's end, and `position` is one past its place.
    Window { step: i128, span: [Value; 2] },
}

#[derive(Clone)]
pub struct Iter {
    pub access: AccessId,
    pub level: usize,
    pub key: Key,
    pub stream: Stream,
    pub mapping: Mapping,
    pub position: Value,
    pub end: Value,
    /// Whether it starts where its segment does, and any coordinate of the level is one of the loop's.
    pub is_whole: bool,
}

impl Iter {
    pub fn is_window(&self) -> bool {
        matches!(self.mapping, Mapping::Window { .. })
    }

    fn is_reversed(&self) -> bool {
        matches!(self.mapping, Mapping::Window { step: ..0, .. })
    }

    /// Whether each position is one coordinate of the loop.
    pub fn steps_singly(&self) -> bool {
        !self.is_window() && !self.stream.repeats
    }

    pub fn has_more(&self) -> Value {
        if self.is_reversed() { self.end.below(&self.position) } else { self.position.below(&self.end) }
    }

    /// How many positions are left. Unless it is a window, that bounds its coordinates.
    pub fn remaining(&self) -> Value {
        let [position, end] = [self.position.clone(), self.end.clone()];
        if self.is_reversed() { position - end } else { end - position }
    }

    /// The iterator so many positions on, which exist `when` that holds. Its coordinate never goes back: a block
    /// that a list repeats stays at its last slot.
    pub fn advanced(&self, by: Value, when: Value) -> Self {
        let (is_reversed, block) = (self.is_reversed(), self.stream.block);
        let step = |from: &Value, by: Value| if is_reversed { from.clone() - by } else { from.clone() + by };
        let mut position = step(&self.position, by);
        if let Some(array) = self.stream.coordinates.filter(|_| self.stream.repeats && block > 1) {
            let [first, entry] = [&self.position, &position].map(|at| (at.clone() - usize::from(is_reversed)) / block);
            let follows = when & entry.compare(Op::Ne, &first);
            let before = if is_reversed { entry.clone() + 1 } else { entry.clone() - 1 };
            let [own, other] = [entry.clone(), before].map(|at| Value::load(array, Type::Usize, at, follows.clone()));
            let last = entry * block + if is_reversed { 1 } else { block - 1 };
            position = (follows & own.compare(Op::Eq, &other)).select(last, position);
        }
        Self { position, ..self.clone() }
    }

    /// The loop's coordinate at the position, which exists `when` that holds. Not for a window.
    pub fn coordinate(&self, when: Value) -> Value {
        self.unshifted(self.stream.coordinate(&self.position, when))
    }

    pub fn unshifted(&self, stored: Value) -> Value {
        match &self.mapping {
            Mapping::Shifted(shift) => (stored.cast(Type::I64) - shift.clone()).cast(Type::Usize),
            _ => stored,
        }
    }

    /// Its next coordinate, or `past` if it has run out. It has been brought to `floor`.
    pub fn next(&self, floor: &Value, past: &Value) -> Value {
        let next = match self.is_window() {
            true => self.first_window(self.has_more()).max(floor.clone()),
            false => self.coordinate(self.has_more()),
        };
        self.has_more().select(next, past.clone())
    }

    /// The first window that can hold the coordinate at the position, which exists `when` that holds.
    pub fn first_window(&self, when: Value) -> Value {
        let Mapping::Window { step, span: [low, high] } = &self.mapping else { unreachable!("it is a window") };
        let stored = self.stream.coordinate(&(self.position.clone() - usize::from(*step < 0)), when).cast(Type::I64);
        let distance = if *step > 0 { stored - high.clone() } else { low.clone() - stored };
        let steps =
            (distance.max(Value::zero(Type::I64)) + whole(step.abs() - 1, Type::I64)) / whole(step.abs(), Type::I64);
        steps.cast(Type::Usize)
    }
}

impl Lowerer<'_> {
    pub(super) fn stream(&self, access: AccessId, level: usize) -> Stream {
        let (format, tensor) = (self.kernel.format_of(access), self.tensor(access));
        Stream {
            coordinates: Some(Array { tensor, part: Part::Coordinates(level) }),
            block: format.block(level),
            repeats: format.repeats(level),
        }
    }

    /// The position at which the iterator's coordinates are at least `target`.
    pub(super) fn seek(&mut self, iter: &Iter, target: Value) -> Value {
        let [position, end] = [iter.position.clone(), iter.end.clone()];
        let stored = |step: i128, shift: Value| {
            (target.cast(Type::I64) * whole(step, Type::I64) + shift).max(Value::zero(Type::I64)).cast(Type::Usize)
        };
        let (range, target) = match &iter.mapping {
            Mapping::Same => ([position, end], target),
            Mapping::Shifted(shift) => ([position, end], stored(1, shift.clone())),
            Mapping::Window { step: step @ 0.., span } => ([position, end], stored(*step, span[0].clone())),
            Mapping::Window { step, span } => ([end, position], stored(*step, span[1].clone() + whole(1, Type::I64))),
        };
        let (stream, block) = (&iter.stream, iter.stream.block);
        let Some(array) = stream.coordinates.filter(|_| block > 1) else { return stream.search(range, target) };
        let ([from, to], target) = (range, self.name("target", target));
        let (last, wanted) = (self.name("blocks_end", (to.clone() + (block - 1)) / block), target.clone() / block);
        let found = self.name("block", stream.search([from.clone() / block, last.clone()], wanted.clone()));
        let is_inside = Value::load(array, Type::Usize, found.clone(), found.below(&last)).compare(Op::Eq, &wanted);
        (found * block + is_inside.select(target % block, 0.into())).max(from).min(to)
    }

    /// The cursor at an iterator's position. A window has none, and its level is searched later.
    pub(super) fn cursor_at(&mut self, iter: &Iter, present: Value, is_readable: bool) -> Option<Cursor> {
        let (stream, position) = (&iter.stream, iter.position.clone() / iter.stream.block);
        let mut cursor = Cursor::new(position.clone(), present, is_readable);
        if let Some(array) = stream.coordinates.filter(|_| stream.repeats && !iter.is_window()) {
            // A run is never cut short by the end of the loop's range, as all of it has one coordinate.
            let after =
                Value::load(array, Type::Usize, position.clone(), cursor.present.clone()) + cursor.present.as_count();
            let end = self.segment(iter.access, iter.level)[1].clone();
            cursor.run_end = Some(self.name("run_end", stream.search([position, end], after)));
        }
        cursor.slot = (stream.block > 1).then(|| iter.position.clone() % stream.block);
        (!iter.is_window()).then_some(cursor)
    }

    /// An iterator over `index`, unless the access locates it or cannot reach its level yet.
    /// `chunk` limits its coordinates. A window is made only if the loop's support `is_narrowed` by it.
    pub(super) fn iterator(
        &mut self,
        access: AccessId,
        index: IndexId,
        chunk: Option<&[Value; 2]>,
        is_narrowed: bool,
    ) -> Option<Iter> {
        self.fill_temporary(access);
        let level = self.kernel.first_level(access, index)?;
        let mut iter = if self.kernel.is_diagonal(access) {
            self.diagonal(access, level, index)?
        } else {
            self.over_level(access, level, index, is_narrowed)?
        };
        let (name, has_extent) = (self.tensor_name(access), self.kernel.indices[index].extent.is_some());
        let is_mapped = !matches!(iter.mapping, Mapping::Same);
        iter.is_whole = !is_mapped && !has_extent;
        if let Some(from) = chunk.map(|[from, _]| from.clone()).or(is_mapped.then(|| 0.into())) {
            let position = self.seek(&iter, from);
            iter.position = self.name(&format!("{name}_start"), position);
            iter.is_whole &= iter.stream.block == 1;
        }
        let to = chunk.map(|[_, to]| to.clone()).or((is_mapped || has_extent).then(|| self.extent(index)));
        if let Some(to) = to.filter(|_| !iter.is_window()) {
            iter.end = self.seek(&iter, to);
        }
        iter.end = self.name(&format!("{name}_end"), iter.end);
        Some(iter)
    }

    fn diagonal(&mut self, access: AccessId, level: usize, index: IndexId) -> Option<Iter> {
        let other = self.kernel.exprs.access(access).subscripts[1 - level].whole()?;
        let position = self.find(|scope| scope.indices.get(&other))?.min(self.extent(index));
        let end = position.clone() + position.below(&self.extent(index)).as_count();
        let stream = Stream { coordinates: None, block: 1, repeats: false };
        Some(Iter {
            access,
            level: 1,
            key: self.key(access, 1),
            stream,
            mapping: Mapping::Same,
            position,
            end,
            is_whole: false,
        })
    }

    fn over_level(&mut self, access: AccessId, level: usize, index: IndexId, is_narrowed: bool) -> Option<Iter> {
        let (key, bound) = (self.key(access, level), self.bound());
        let (step, rest) = (key.1[level].coefficient(index), key.1[level].without(index));
        let is_exact = step == 1 && bound.covers(rest.indices());
        // A filter's index is soon walked, and whatever the level stores lies in most of its windows.
        let is_dense = |index: IndexId| self.kernel.has_dense_range(index);
        let is_filter = is_dense(index) && rest.terms.iter().any(|term| !bound.has(term.0) && !is_dense(term.0));
        let is_iterated = self.kernel.iterates(access, index);
        if self.reached(access) < level || (is_iterated && !is_exact && (is_filter || !is_narrowed)) {
            return None;
        }
        self.iterations.push(Iteration { index, access, level, is_window: is_iterated && !is_exact });
        if !is_iterated {
            return None;
        }
        let [low, high] = self.span(&rest, bound, Type::I64);
        let mapping = match is_exact {
            true if key.1[level].whole().is_some() => Mapping::Same,
            true => Mapping::Shifted(self.name("shift", low)),
            false => Mapping::Window { step, span: [self.name("lowest", low), self.name("highest", high)] },
        };
        let (stream, [start, end]) = (self.stream(access, level), self.slots(access, level));
        let [position, end] = if step < 0 { [end, start] } else { [start, end] };
        Some(Iter { access, level, key, stream, mapping, position, end, is_whole: false })
    }

    /// A segment as the positions of its stream, without the slots that overhang the shape.
    fn slots(&mut self, access: AccessId, level: usize) -> [Value; 2] {
        let (stream, [start, end]) = (self.stream(access, level), self.segment(access, level));
        if stream.block == 1 {
            return [start, end];
        }
        let size = Value::ask(Query::Size(self.tensor(access), self.kernel.format_of(access).levels[level].dimension));
        let range = [start * stream.block, end * stream.block];
        let whole = Iter {
            access,
            level,
            key: self.key(access, level),
            stream,
            mapping: Mapping::Same,
            position: range[0].clone(),
            end: range[1].clone(),
            is_whole: true,
        };
        let end = self.variable("slots_end", range[1].clone());
        self.when(Value::from(0).below(&(size.clone() % whole.stream.block)), |lowerer| {
            let trimmed = lowerer.seek(&whole, size);
            lowerer.set(&end, trimmed);
        });
        [whole.position, end]
    }
}
