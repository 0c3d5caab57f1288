//! An access and the indices bound so far go in. Out comes where it has got to in its tensor's levels, and whether
//! anything is stored there.
//!
//! A loop leaves a cursor for each level that it iterates. A sparse level that no loop iterated is
//! searched, once its subscript is known. Dense levels and blocks have no cursors: a position in
//! one is arithmetic on its parent's. Accesses that agree down to a level share its cursor.

use super::Lowerer;
use crate::expr::{Node, Op, Presence, Subscript, Type};
use crate::format::{Bounds, Container};
use crate::ids::{AccessId, ExprId, TensorId};
use crate::kernel::Role;
use crate::loops::{Array, Part, Query, Value};

/// A tensor, and the subscripts of its levels down to one of them.
pub type Key = (TensorId, Vec<Subscript>);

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
    pub fn new(position: Value, present: Value, is_readable: bool) -> Self {
        Self { position, present, is_readable, value: None, run_end: None, slot: None }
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
        (self.tensor(access), self.kernel.level_subscripts(access)[..=level].to_vec())
    }

    /// The coordinate of an access in one dimension, and whether that is within the shape.
    fn place(&mut self, access: AccessId, dimension: usize) -> [Value; 2] {
        let own = self.kernel.exprs.access(access).clone();
        let may_leave = own.is_padded && self.kernel.spanning(&own.subscripts[dimension]).is_none();
        self.coordinate(&own.subscripts[dimension], may_leave.then(|| Value::ask(Query::Size(own.tensor, dimension))))
    }

    /// The cursor beneath the first `depth` levels and their blocks. All their indices are bound.
    pub(super) fn cursor(&mut self, access: AccessId, depth: usize) -> Cursor {
        let Some(level) = depth.checked_sub(1) else {
            return Cursor::new(self.root(self.tensor(access)), true.into(), true);
        };
        let (format, key) = (self.kernel.format_of(access).clone(), self.key(access, level));
        let mut cursor = match self.find(|scope| scope.cursors.get(&key)) {
            Some(cursor) => cursor,
            None if format.levels[level].is_iterated() => self.search(access, level),
            None => {
                let (parent, [coordinate, is_inside]) =
                    (self.cursor(access, level), self.place(access, format.levels[level].dimension));
                let is_readable = parent.is_readable && is_inside.truth() == Some(true);
                Cursor::new(
                    self.dense_slot(key.0, level, parent.position, coordinate),
                    parent.present & is_inside,
                    is_readable,
                )
            }
        };
        for block in format.blocks_after(level) {
            let key = self.key(access, block.level);
            let slot = self.find(|scope| scope.cursors.get(&key)).and_then(|owner| owner.slot);
            let slot = slot
                .unwrap_or_else(|| self.place(access, format.levels[block.level].dimension)[0].clone() % block.size);
            cursor.position = cursor.position * block.size + slot;
        }
        cursor
    }

    fn dense_slot(&self, tensor: TensorId, level: usize, parent: Value, coordinate: Value) -> Value {
        let format = &self.kernel.tensors[tensor].format;
        let (size, block) = (Value::ask(Query::Size(tensor, format.levels[level].dimension)), format.block(level));
        parent * ((size + (block - 1)) / block) + coordinate / block
    }

    fn search(&mut self, access: AccessId, level: usize) -> Cursor {
        let (stream, [start, end]) = (self.stream(access, level), self.segment(access, level));
        let [coordinate, is_inside] = self.place(access, self.kernel.format_of(access).levels[level].dimension);
        let (name, wanted) = (self.tensor_name(access), coordinate / stream.block);
        let position = self.name(&format!("{name}_at"), stream.search([start, end.clone()], wanted.clone()));
        let exists = position.below(&end);
        let is_found = stream.item(position.clone(), exists.clone()).compare(Op::Eq, &wanted);
        let mut cursor =
            Cursor::new(position.clone(), self.name(&format!("{name}_has"), is_inside & exists & is_found), false);
        if stream.repeats {
            let after = cursor.present.clone().select(wanted + 1, 0.into());
            cursor.run_end = Some(self.name("run_end", stream.search([position, end], after)));
        }
        let key = self.key(access, level);
        self.scope().cursors.insert(key, cursor.clone());
        cursor
    }

    /// The offset of a place in a tensor that has no sparse level.
    fn offset(&self, tensor: TensorId, at: &[Value]) -> Value {
        let own = &self.kernel.tensors[tensor];
        if own.format.container == Container::Array && own.role != Role::Result && !self.is_grid() {
            let steps = at
                .iter()
                .enumerate()
                .map(|(dimension, index)| index.clone() * Value::ask(Query::Stride(tensor, dimension)));
            return steps.fold(0.into(), |offset: Value, step| offset + step);
        }
        let at = own.format.in_level_order(at);
        (0..at.len()).fold(0.into(), |parent, level| {
            let slot = self.dense_slot(tensor, level, parent, at[level].clone());
            own.format
                .blocks_after(level)
                .iter()
                .fold(slot, |slot, block| slot * block.size + at[block.level].clone() % block.size)
        })
    }

    /// The cursor at the access's value.
    pub(super) fn leaf(&mut self, access: AccessId) -> Cursor {
        let rank = self.kernel.format_of(access).rank();
        if self.kernel.format_of(access).is_sparse() {
            return self.cursor(access, rank);
        }
        let (at, tests): (Vec<_>, Vec<_>) = (0..rank).map(|dimension| self.place(access, dimension).into()).unzip();
        Cursor::new(
            self.offset(self.tensor(access), &at),
            tests.into_iter().fold(true.into(), |all, test: Value| all & test),
            false,
        )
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

    /// Reads a dense operand at computed subscripts, after checking each.
    pub(super) fn gather(&mut self, tensor: TensorId, subscripts: &[ExprId]) -> Value {
        let (mut at, mut is_safe) = (Vec::new(), Value::from(true));
        for (dimension, &subscript) in subscripts.iter().enumerate() {
            let coordinate = self.value(subscript);
            at.push(self.name("at", coordinate));
            let is_inside = matches!(*self.kernel.exprs.node(subscript), Node::Index(index) if self.kernel.indices[index].dimensions.contains(&(tensor, dimension)));
            if !is_inside {
                self.check_gather(&at[dimension], (tensor, dimension));
                // A step of a grid reports a failure, but goes on.
                if self.is_grid() {
                    is_safe = is_safe & at[dimension].below(&Value::ask(Query::Size(tensor, dimension)));
                }
            }
        }
        let (own, array) = (&self.kernel.tensors[tensor], Array { tensor, part: Part::Values });
        self.name(&format!("{}_value", own.name), Value::load(array, own.element, self.offset(tensor, &at), is_safe))
    }

    pub(super) fn has(&mut self, access: AccessId) -> Value {
        self.fill_temporary(access);
        match self.kernel.exprs.access(access).presence {
            Presence::Always => true.into(),
            Presence::Iterated | Presence::Inside => self.leaf(access).present,
            Presence::Flagged => {
                let flags = Array { tensor: self.tensor(access), part: Part::Flags };
                Value::load(flags, Type::Bool, self.leaf(access).position, true.into())
            }
        }
    }

    /// How many levels, from the top, have all their indices bound.
    pub(super) fn reached(&self, access: AccessId) -> usize {
        let (subscripts, bound) = (self.kernel.level_subscripts(access), self.bound());
        let depth = subscripts.iter().take_while(|subscript| bound.covers(subscript.indices())).count();
        if self.kernel.is_diagonal(access) && depth < subscripts.len() { 0 } else { depth }
    }

    /// What the access's positions count from.
    pub(super) fn base(&self, access: AccessId) -> Value {
        if self.kernel.format_of(access).container == Container::View {
            Value::ask(Query::Base(self.tensor(access)))
        } else {
            0.into()
        }
    }

    /// The positions of a sparse level that lie beneath its parent's cursor. Empty if that is absent.
    pub(super) fn segment(&mut self, access: AccessId, level: usize) -> [Value; 2] {
        let (key, name, format) =
            (self.key(access, level), self.tensor_name(access), self.kernel.format_of(access).clone());
        if let Some(known) = self.find(|scope| scope.segments.get(&key)) {
            return known;
        }
        let Cursor { position, present, run_end, .. } = self.cursor(access, level);
        let listed = |at: Value| {
            let bound =
                Value::load(Array { tensor: key.0, part: Part::Positions(level) }, Type::Usize, at, present.clone());
            bound - present.clone().select(self.base(access), 0.into())
        };
        // The host of a grid knows the lengths of arrays, but would have to wait for their contents.
        let is_whole = self.is_grid() && level == 0 && position.known().is_some();
        let [start, end] = match format.levels[level].kind.bounds() {
            Bounds::Adjacent if is_whole => {
                [0.into(), Value::ask(Query::Count(Array { tensor: key.0, part: Part::Coordinates(0) }))]
            }
            Bounds::Inherited => [position, run_end.expect("the level above is a list's")],
            Bounds::Paired => [0, 1].map(|side| listed(position.clone() * 2 + side)),
            Bounds::Adjacent => [0, 1].map(|side| listed(position.clone() + side)),
            Bounds::Computed => unreachable!("a dense level is located, not iterated"),
        };
        let segment = [self.name(&format!("{name}_start"), start), self.name(&format!("{name}_end"), end)];
        self.scope().segments.insert(key, segment.clone());
        segment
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
