//! Appends to a sparse output, with a loop for each of its levels.
//!
//! A loop opens its segment before it starts. A coordinate above the last level is kept only once something has been
//! stored beneath it, so no segment of the result is empty for nothing.

use crate::ids::TensorId;
use crate::kernel::Kernel;
use crate::loops::{Effect, Query, Stmt, Value};
use crate::lower::builder::{Builder, Scoped};
use crate::plan::OutputSegment;

pub struct Appender<'a> {
    code: &'a Builder<'a>,
    /// The position that the next level hangs from. Beneath a sparse last level, it is the coordinate.
    parents: Scoped<'a, TensorId, Value>,
    /// The tensors that have lent their room.
    reserved: Scoped<'a, TensorId, ()>,
}

impl<'a> Appender<'a> {
    pub fn new(code: &'a Builder<'a>) -> Self {
        Self { code, parents: Scoped::new(code), reserved: Scoped::new(code) }
    }

    pub fn has_room(&self, tensor: TensorId) -> bool {
        self.reserved.get(&tensor).is_some()
    }

    fn parent(&self, tensor: TensorId) -> Value {
        self.parents.get(&tensor).unwrap_or(0.into())
    }

    /// Writes a loop that fills a segment. If that is reserved, `room` bounds its entries.
    pub fn around_loop(&self, kernel: &Kernel, segment: OutputSegment, room: Value, write: impl FnOnce()) {
        let OutputSegment { tensor, level, opens, is_reserved, .. } = segment;
        if opens && kernel.tensors[tensor].format.levels[level].is_iterated() {
            self.code.effect(Effect::Open { tensor, level, parent: self.parent(tensor) });
        }
        if !is_reserved {
            return write();
        }
        let body = self.code.block(|| {
            self.reserved.insert(tensor, ());
            write();
        });
        self.code.emit(Stmt::Append { tensor, level, room, body });
    }

    /// Writes what lies beneath one coordinate of that loop, whose range is `extent` long.
    pub fn around_step(
        &self,
        kernel: &Kernel,
        segment: OutputSegment,
        coordinate: Value,
        extent: Value,
        write: impl FnOnce(),
    ) {
        let OutputSegment { tensor, level, steps: true, .. } = segment else { return write() };
        let code = self.code;
        let format = &kernel.tensors[tensor].format;
        let is_sparse = format.levels[level].is_iterated();
        let is_last = level + 1 == format.rank();
        let position = match is_sparse {
            true if is_last => coordinate.clone(),
            true => code.variable("position", Value::ask(Query::Appended(tensor, level))),
            false if level == 0 => coordinate.clone() - Value::ask(Query::Origin(tensor)),
            false => self.parent(tensor) * extent + coordinate.clone(),
        };
        self.parents.insert(tensor, position);
        if !is_sparse || is_last {
            return write();
        }
        let stored = Value::ask(Query::Stored(tensor));
        let before = code.variable("before", stored.clone());
        write();
        code.when(before.below(&stored), || code.effect(Effect::Keep { tensor, level, coordinate }));
    }

    pub fn write(&self, kernel: &Kernel, tensor: TensorId, value: Value, keep: Value) {
        let levels = &kernel.tensors[tensor].format.levels;
        let level = levels.len() - 1;
        if !levels[level].is_iterated() {
            return self.code.effect(Effect::Put { tensor, position: self.parent(tensor), value });
        }
        let push = Effect::Push { tensor, coordinate: self.parent(tensor), value, keep };
        match self.has_room(tensor) {
            true => self.code.effect(push),
            false => {
                let body = self.code.block(|| self.code.effect(push));
                self.code.emit(Stmt::Append { tensor, level, room: 1.into(), body });
            }
        }
    }
}
