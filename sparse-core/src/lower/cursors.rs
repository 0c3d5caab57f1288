//! Where each access has got to in its tensor's levels, and whether anything is stored there.
//!
//! A loop leaves a cursor for each level that it iterates. A sparse level that no loop iterated is
//! searched or located, once its subscript is known. Full levels and blocks have no cursors: a position in
//! one is arithmetic on its parent's. Accesses with the same path share its cursor.

use super::builder::{Builder, Scoped};
use super::levels::StoredLevel;
use super::ranges::{Coordinate, Ranges};
use crate::expr::{Op, Type};
use crate::format::Container;
use crate::ids::{AccessId, TensorId};
use crate::kernel::{Kernel, Path, Role};
use crate::loops::{Array, Query, Stmt, Value};
use crate::strategy::Strategy;
use sparse_levels::{Origin, Properties};
use std::ops::Range;

#[derive(Clone)]
pub struct Cursor {
    pub position: Value,
    /// Whether the level stores the coordinate.
    pub present: Value,
    /// Whether `position` exists even if it is not that of the coordinate.
    pub is_readable: bool,
    /// The value there, or zero, if it has been read already.
    pub value: Option<Value>,
    /// In a coordinate list, where the coordinate's run ends. If it is absent, that is `position`.
    pub run_end: Option<Value>,
    /// The coordinate's place in its block, if that is at hand.
    pub slot: Option<Value>,
}

impl Cursor {
    /// At a position that has the coordinate.
    pub fn at(position: Value) -> Self {
        Self { position, present: true.into(), is_readable: true, value: None, run_end: None, slot: None }
    }

    /// At a position that may not even exist, unless the coordinate is `present`.
    pub fn perhaps_at(position: Value, present: Value) -> Self {
        Self { present, is_readable: false, ..Self::at(position) }
    }
}

pub struct Cursors<'a> {
    kernel: &'a Kernel,
    code: &'a Builder<'a>,
    ranges: &'a Ranges<'a>,
    strategy: Strategy,
    cursors: Scoped<'a, Path, Cursor>,
    segments: Scoped<'a, Path, Range<Value>>,
    /// Where steps run at once, a temporary is filled for all of them. This is the position of the present one's share.
    roots: Scoped<'a, TensorId, Value>,
    /// For a matrix, the table of where its diagonal is.
    diagonals: Scoped<'a, TensorId, TensorId>,
}

impl<'a> Cursors<'a> {
    pub fn new(kernel: &'a Kernel, code: &'a Builder<'a>, ranges: &'a Ranges<'a>, strategy: Strategy) -> Self {
        let cursors = Scoped::new(code);
        Self {
            kernel,
            code,
            ranges,
            strategy,
            cursors,
            segments: Scoped::new(code),
            roots: Scoped::new(code),
            diagonals: Scoped::new(code),
        }
    }

    pub fn set(&self, access: AccessId, level: usize, cursor: Cursor) {
        self.cursors.insert(self.kernel.path(access, level), cursor);
    }

    pub fn set_segment(&self, access: AccessId, level: usize, segment: Range<Value>) {
        self.segments.insert(self.kernel.path(access, level), segment);
    }

    pub fn set_root(&self, tensor: TensorId, root: Value) {
        self.roots.insert(tensor, root);
    }

    pub fn set_diagonal(&self, matrix: TensorId, table: TensorId) {
        self.diagonals.insert(matrix, table);
    }

    /// The position above a tensor's first level.
    pub fn root(&self, tensor: TensorId) -> Value {
        self.roots.get(&tensor).unwrap_or(0.into())
    }

    /// The size of the dimension that a level holds.
    pub fn dimension_size(&self, access: AccessId, level: usize) -> Value {
        let dimension = self.kernel.format_of(access).levels[level].dimension;
        let subscripted = self.kernel.exprs.access(access);
        match self.kernel.tensor_of(access).role {
            Role::Condition => self.ranges.extent(subscripted.whole()[dimension]),
            _ => self.ranges.size(subscripted.tensor, dimension),
        }
    }

    pub fn level(&self, access: AccessId, level: usize) -> StoredLevel {
        let access = self.kernel.exprs.pattern_of(access);
        self.stored_level(self.kernel.exprs.access(access).tensor, level, self.dimension_size(access, level))
    }

    fn stored_level(&self, tensor: TensorId, level: usize, dimension_size: Value) -> StoredLevel {
        let format = &self.kernel.tensors[tensor].format;
        let block = format.block(level);
        StoredLevel {
            kind: format.levels[level].kind,
            tensor,
            level,
            size: (dimension_size + (block - 1)) / block,
            base: if format.container == Container::View { Value::ask(Query::Base(tensor)) } else { 0.into() },
            repeats: format.repeats(level),
            is_readable: true.into(),
        }
    }

    /// The coordinate of an access in one dimension.
    fn coordinate(&self, id: AccessId, dimension: usize) -> Coordinate {
        let access = self.kernel.exprs.access(id);
        let subscript = &access.subscripts[dimension];
        let may_leave = access.is_padded && self.kernel.spanning(subscript).is_none();
        self.ranges.coordinate(subscript, may_leave.then(|| self.ranges.size(access.tensor, dimension)))
    }

    /// The cursor beneath the first `depth` levels and their blocks. All their indices are bound.
    pub fn beneath(&self, access: AccessId, depth: usize) -> Cursor {
        let Some(level) = depth.checked_sub(1) else {
            return Cursor::at(self.root(self.kernel.exprs.access(access).tensor));
        };
        let format = self.kernel.format_of(access);
        let mut cursor = match self.cursors.get(&self.kernel.path(access, level)) {
            Some(cursor) => cursor,
            None if format.levels[level].properties().is_located => self.locate(access, level),
            None => self.search(access, level),
        };
        for block in format.blocks_after(level) {
            let known = self.cursors.get(&self.kernel.path(access, block.level)).and_then(|owner| owner.slot);
            let slot = known
                .unwrap_or_else(|| self.coordinate(access, format.levels[block.level].dimension).value % block.size);
            cursor.position = cursor.position * block.size + slot;
        }
        cursor
    }

    fn locate(&self, access: AccessId, level: usize) -> Cursor {
        let format = self.kernel.format_of(access);
        let parent = self.beneath(access, level);
        let Coordinate { value, is_inside } = self.coordinate(access, format.levels[level].dimension);
        let is_readable = parent.is_readable && is_inside.truth() == Some(true);
        let stored = self.level(access, level);
        let position = located(&stored, parent.position, value / format.block(level));
        let exists = parent.present & is_inside;
        if !format.levels[level].is_iterated() {
            return Cursor { is_readable, ..Cursor::perhaps_at(position, exists) };
        }
        let holds = stored.kind.holds(&stored.when(exists.clone()), position.clone()).compare(Op::Ne, &0.into());
        let present = self.code.name(&format!("{}_has", self.kernel.tensor_of(access).name), exists & holds);
        let cursor = Cursor::perhaps_at(position, present);
        self.set(access, level, cursor.clone());
        cursor
    }

    fn search(&self, access: AccessId, level: usize) -> Cursor {
        let format = self.kernel.format_of(access);
        let name = &self.kernel.tensor_of(access).name;
        let stored = self.level(access, level);
        let Range { start, end } = self.segment(access, level);
        let origin = self.origin(access, level);
        let seek = |from: Value, target: Value| stored.kind.seek(&stored, origin.clone(), from..end.clone(), target);
        let Coordinate { value, is_inside } = self.coordinate(access, format.levels[level].dimension);
        let wanted = value / format.block(level);
        let position = self.code.name(&format!("{name}_at"), seek(start.clone(), wanted.clone()));
        let exists = position.below(&end);
        let found = stored.kind.coordinate_at(&stored.when(exists.clone()), origin.clone(), position.clone());
        let present = self.code.name(&format!("{name}_has"), is_inside & exists & found.compare(Op::Eq, &wanted));
        let mut cursor = Cursor::perhaps_at(position.clone(), present.clone());
        if stored.repeats {
            cursor.run_end = Some(self.code.name("run_end", seek(position, present.select(wanted + 1, 0.into()))));
        }
        self.set(access, level, cursor.clone());
        cursor
    }

    /// The offset of a place in a tensor that has no sparse level.
    pub fn offset(&self, id: TensorId, at: &[Value]) -> Value {
        let tensor = &self.kernel.tensors[id];
        let format = &tensor.format;
        if format.container == Container::Array && tensor.role != Role::Result && self.strategy.has_strides {
            let step = |(dimension, index): (usize, &Value)| index.clone() * Value::ask(Query::Stride(id, dimension));
            return Value::sum(at.iter().enumerate().map(step));
        }
        let at = format.in_level_order(at);
        (0..at.len()).fold(0.into(), |parent, level| {
            let stored = self.stored_level(id, level, self.ranges.size(id, format.levels[level].dimension));
            let position = located(&stored, parent, at[level].clone() / format.block(level));
            let blocks = format.blocks_after(level);
            blocks.iter().fold(position, |position, block| position * block.size + at[block.level].clone() % block.size)
        })
    }

    /// The cursor at the access's value.
    pub fn leaf(&self, access: AccessId) -> Cursor {
        let format = self.kernel.format_of(access);
        if format.is_sparse() {
            return self.on_diagonal(access).unwrap_or_else(|| self.beneath(access, format.rank()));
        }
        let coordinates = Vec::from_iter((0..format.rank()).map(|dimension| self.coordinate(access, dimension)));
        let at = Vec::from_iter(coordinates.iter().map(|coordinate| coordinate.value.clone()));
        let is_inside = Value::all(coordinates.into_iter().map(|coordinate| coordinate.is_inside));
        Cursor::perhaps_at(self.offset(self.kernel.exprs.access(access).tensor, &at), is_inside)
    }

    /// `None` unless the access is to a diagonal that has a table.
    fn on_diagonal(&self, access: AccessId) -> Option<Cursor> {
        let code = self.code;
        let owner = self.kernel.exprs.access(self.kernel.exprs.pattern_of(access));
        let table = Array::values(self.diagonals.get(&owner.tensor).filter(|_| owner.is_on_diagonal())?);
        let [row, column] = [0, 1].map(|dimension| self.coordinate(access, dimension));
        let position = code.variable("diagonal", Value::past());
        let listed =
            code.block(|| code.set(&position, Value::load(table, Type::Usize, row.value.clone(), true.into())));
        let searched = code.block(|| {
            let found = self.beneath(access, 2);
            code.set(&position, found.present.select(found.position, Value::past()));
        });
        let is_listed = row.is_inside & column.is_inside & row.value.below(&Value::ask(Query::Count(table)));
        code.emit(Stmt::If((!is_listed).seldom(), searched, listed));
        Some(Cursor::perhaps_at(position.clone(), position.below(&Value::past())))
    }

    /// The positions of a sparse level that lie beneath its parent's cursor. Empty if that is absent.
    pub fn segment(&self, access: AccessId, level: usize) -> Range<Value> {
        let path = self.kernel.path(access, level);
        if let Some(known) = self.segments.get(&path) {
            return known;
        }
        let Cursor { position, present, run_end, .. } = self.beneath(access, level);
        let stored = self.level(access, level).when(present.clone());
        let Properties { is_compact, lists_coordinates, lists_segments, is_branchless, .. } = stored.kind.properties();
        let is_only_segment = level == 0 && position.known().is_some() && is_compact && lists_coordinates;
        let Range { start, end } = if is_only_segment && self.strategy.waits_for_contents {
            0.into()..Value::ask(Query::Count(stored.coordinates()))
        } else {
            let run_end = run_end.unwrap_or_else(|| position.clone() + 1);
            stored.kind.segment(&stored, position..run_end)
        };
        // Beneath an absent parent, positions load as zeros, and a run is empty already.
        let [start, end] = [start, end].map(|bound| match lists_segments || is_branchless {
            true => bound,
            false => present.clone().select(bound, 0.into()),
        });
        let name = &self.kernel.tensor_of(access).name;
        let segment = self.code.name(&format!("{name}_start"), start)..self.code.name(&format!("{name}_end"), end);
        self.segments.insert(path, segment.clone());
        segment
    }

    /// That of the same segment. If its parent is absent, positions count from zero.
    pub fn origin(&self, access: AccessId, level: usize) -> Origin<Value> {
        let stored = self.level(access, level);
        if stored.kind.properties().lists_coordinates || self.kernel.tensor_of(access).role == Role::Condition {
            return Origin::zero();
        }
        let parent = self.beneath(access, level);
        let Origin { position, coordinate, bias } =
            stored.kind.origin(&stored.when(parent.present.clone()), parent.position);
        let named =
            |what: &str, value| self.code.name(&format!("{}_{what}", self.kernel.tensor_of(access).name), value);
        let position = named("base", parent.present.select(position, 0.into()));
        Origin { position, coordinate: named("first", coordinate), bias: named("bias", bias) }
    }

    /// Notes that an access is present, as far down as it is bound. Unless that `is_tested` by a branch, it is only
    /// taken for granted, and so is noted only where a load would be safe anyway.
    pub fn assume_present(&self, access: AccessId, is_tested: bool) {
        let bound = self.ranges.bound_among(self.kernel.exprs.access(access).indices());
        for level in 0..self.kernel.levels_reached(access, bound) {
            let known = self.cursors.get(&self.kernel.path(access, level));
            if let Some(cursor) = known.filter(|cursor| is_tested || cursor.is_readable) {
                self.set(access, level, Cursor { present: true.into(), ..cursor });
            }
        }
    }
}

fn located(level: &StoredLevel, parent: Value, coordinate: Value) -> Value {
    level.kind.locate(level, parent, coordinate).expect("it is located")
}
