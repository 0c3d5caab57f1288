//! Where each access has got to in its tensor's levels.
//!
//! A loop leaves a cursor for each level that it iterates. Dense levels have none: a position in
//! one is arithmetic on its parent's. Accesses that agree down to a level share its cursor.

use super::Lowerer;
use crate::expr::{Node, Op, Presence, Type};
use crate::ids::{AccessId, ExprId, IndexId, TensorId};
use crate::kernel::{Container, Role};
use crate::loops::{Array, Part, Query, Value, ValueKind};

/// A tensor, and the indices of its levels down to one of them.
pub type Key = (TensorId, Vec<IndexId>);

#[derive(Clone)]
pub struct Cursor {
    pub position: Value,
    /// Whether the level stores the loop's coordinate.
    pub present: Value,
    /// Whether `position` exists even if it is not that of the coordinate.
    pub is_readable: bool,
    /// The value there, or zero, if it has been read already.
    pub value: Option<Value>,
}

impl Cursor {
    pub fn new(position: Value, present: Value, is_readable: bool) -> Self {
        Self { position, present, is_readable, value: None }
    }
}

/// Steps through one segment of a level.
#[derive(Clone)]
pub struct Iter {
    pub access: AccessId,
    pub level: usize,
    pub key: Key,
    /// `None` for the diagonal, whose positions are its coordinates.
    pub coordinates: Option<Array>,
    pub position: Value,
    pub end: Value,
}

impl Iter {
    pub fn has_more(&self) -> Value {
        self.position.below(&self.end)
    }

    pub fn remaining(&self) -> Value {
        self.end.clone() - self.position.clone()
    }

    /// The coordinate at the position, which exists `when` that holds.
    pub fn coordinate(&self, when: Value) -> Value {
        self.coordinates
            .map_or(self.position.clone(), |array| Value::load(array, Type::Usize, self.position.clone(), when))
    }

    /// The first position from here whose coordinate is at least `target`.
    pub fn seek(&self, target: Value) -> Value {
        let (from, to) = (self.position.clone(), self.end.clone());
        match self.coordinates {
            Some(array) => Value::new(ValueKind::Seek(array), Type::Usize, vec![from, to, target]),
            None => from.max(target).min(to),
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn tensor(&self, access: AccessId) -> TensorId {
        self.kernel.exprs.access(access).tensor
    }

    pub(super) fn tensor_name(&self, access: AccessId) -> String {
        self.kernel.tensors[self.tensor(access)].name.clone()
    }

    pub(super) fn key(&self, access: AccessId, level: usize) -> Key {
        (self.tensor(access), self.kernel.level_indices(access)[..=level].to_vec())
    }

    /// The cursor beneath the first `depth` levels, all of whose indices are bound.
    pub(super) fn cursor(&self, access: AccessId, depth: usize) -> Cursor {
        let Some(level) = depth.checked_sub(1) else { return Cursor::new(0.into(), true.into(), true) };
        let (own, key) = (self.kernel.format_of(access).levels[level], self.key(access, level));
        if own.is_iterated() || self.scopes.iter().any(|scope| scope.cursors.contains_key(&key)) {
            return self.find(|scope| scope.cursors.get(&key)).expect("the level's loop left a cursor");
        }
        let parent = self.cursor(access, level);
        let size = Value::ask(Query::Size(key.0, own.dimension));
        Cursor { position: parent.position * size + self.index(key.1[level]), ..parent }
    }

    /// The cursor at the access's value.
    pub(super) fn leaf(&self, access: AccessId) -> Cursor {
        let (tensor, subscripts) = (self.tensor(access), &self.kernel.exprs.access(access).subscripts);
        if self.kernel.format_of(access).container != Container::Array
            || self.kernel.tensors[tensor].role == Role::Result
        {
            return self.cursor(access, subscripts.len());
        }
        let steps = subscripts
            .iter()
            .enumerate()
            .map(|(dimension, &index)| self.index(index) * Value::ask(Query::Stride(tensor, dimension)));
        Cursor::new(steps.fold(0.into(), |offset: Value, step| offset + step), true.into(), true)
    }

    pub(super) fn read(&mut self, access: AccessId) -> Value {
        self.fill_temporary(access);
        let (cursor, array) = (self.leaf(access), Array { tensor: self.tensor(access), part: Part::Values });
        let value = cursor.value.unwrap_or(Value::load(
            array,
            self.kernel.exprs.access(access).ty,
            cursor.position,
            cursor.present,
        ));
        self.name(&format!("{}_value", self.tensor_name(access)), value)
    }

    pub(super) fn has(&mut self, access: AccessId) -> Value {
        self.fill_temporary(access);
        match self.kernel.exprs.access(access).presence {
            Presence::Always => true.into(),
            Presence::Iterated => self.leaf(access).present,
            Presence::Flagged => {
                let flags = Array { tensor: self.tensor(access), part: Part::Flags };
                Value::load(flags, Type::Bool, self.leaf(access).position, true.into())
            }
        }
    }

    /// How many levels, from the top, have their index bound.
    fn reached(&self, access: AccessId) -> usize {
        let (indices, bound) = (self.kernel.level_indices(access), self.bound());
        let depth = indices.iter().take_while(|&&index| bound.has(index)).count();
        if self.kernel.is_diagonal(access) && depth < indices.len() { 0 } else { depth }
    }

    /// The positions of a level that lie beneath its parent's cursor. Empty if that is absent.
    fn segment(&mut self, access: AccessId, level: usize) -> [Value; 2] {
        let (key, parent, name) = (self.key(access, level), self.cursor(access, level), self.tensor_name(access));
        if let Some(known) = self.find(|scope| scope.segments.get(&key)) {
            return known;
        }
        let segment = [(0, "start"), (1, "end")].map(|(offset, what)| {
            let positions = Array { tensor: key.0, part: Part::Positions(level) };
            let bound = Value::load(positions, Type::Usize, parent.position.clone() + offset, parent.present.clone());
            self.name(&format!("{name}_{what}"), bound)
        });
        self.scope().segments.insert(key, segment.clone());
        segment
    }

    /// An iterator over `index`, unless the access locates it. `chunk` limits its coordinates.
    pub(super) fn iterator(&mut self, access: AccessId, index: IndexId, chunk: Option<&[Value; 2]>) -> Option<Iter> {
        self.fill_temporary(access);
        let (indices, extent) = (self.kernel.level_indices(access), self.extents[index].clone());
        let level = indices.iter().position(|&own| own == index).filter(|_| self.kernel.iterates(access, index))?;
        let mut iter = if self.kernel.is_diagonal(access) {
            let position = self.find(|scope| scope.indices.get(&indices[1 - level]))?.min(extent.clone());
            let end = position.clone() + position.below(&extent).as_count();
            Iter { access, level: 1, key: self.key(access, 1), coordinates: None, position, end }
        } else {
            let ([position, end], key) = (self.segment(access, level), self.key(access, level));
            Iter {
                access,
                level,
                coordinates: Some(Array { tensor: key.0, part: Part::Coordinates(level) }),
                key,
                position,
                end,
            }
        };
        let name = self.tensor_name(access);
        if let Some([from, _]) = chunk {
            iter.position = self.name(&format!("{name}_start"), iter.seek(from.clone()));
        }
        if let Some(to) = chunk.map(|[_, to]| to.clone()).or(self.kernel.indices[index].extent.map(|_| extent)) {
            iter.end = iter.seek(to);
        }
        iter.end = self.name(&format!("{name}_end"), iter.end);
        Some(iter)
    }

    /// False only if `guard` is false whatever the indices that are not bound yet.
    pub(super) fn may(&mut self, guard: ExprId) -> Value {
        let facts = self.kernel.exprs.facts(guard);
        let is_decided = self.bound().covers(facts.free) && !facts.effects;
        match self.kernel.exprs.node(guard).clone() {
            Node::Apply(Op::And, parts) if facts.loops || !is_decided => {
                let first = self.may(parts[0]);
                if first.truth() == Some(false) { first } else { first & self.may(parts[1]) }
            }
            _ if is_decided => self.value(guard),
            Node::Apply(Op::Or, parts) => self.may(parts[0]) | self.may(parts[1]),
            Node::If([condition, then, otherwise]) => (self.may(condition) & self.may(then)) | self.may(otherwise),
            Node::Found(fold) => self.may(self.kernel.exprs.fold(fold).guard),
            Node::Has(access) if !self.bound().covers(self.kernel.exprs.access(access).context) => {
                self.may(self.filling(access).guard)
            }
            Node::Has(access) if self.kernel.exprs.access(access).is_sparse() && !self.kernel.is_diagonal(access) => {
                self.fill_temporary(access);
                let depth = self.reached(access);
                if !self.kernel.format_of(access).levels[depth].is_iterated() {
                    return self.cursor(access, depth).present;
                }
                let [start, end] = self.segment(access, depth);
                start.below(&end)
            }
            _ => true.into(),
        }
    }

    /// Notes that the operands without which `guard` is false are present, as far as they are bound.
    pub(super) fn assume_present(&mut self, guard: ExprId, is_tested: bool) {
        for part in self.kernel.exprs.parts(Op::And, guard) {
            match *self.kernel.exprs.node(part) {
                Node::Found(fold) if is_tested => self.assume_present(self.kernel.exprs.fold(fold).guard, true),
                Node::Has(access) => {
                    for key in Vec::from_iter((0..self.reached(access)).map(|level| self.key(access, level))) {
                        if let Some(cursor) =
                            self.find(|scope| scope.cursors.get(&key)).filter(|cursor| is_tested || cursor.is_readable)
                        {
                            self.scope().cursors.insert(key, Cursor { present: true.into(), ..cursor });
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
