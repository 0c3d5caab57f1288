//! An entry of a tensor that is being built goes in, and stores into the runtime's own buffers come out. Only growing those takes a
//! call.

use super::Emitter;
use super::ir::{Ty, V};
use crate::expr::Type;
use crate::ids::TensorId;
use crate::llvm::abi::{self, SPARE};
use crate::loops::{Part, Stmt, Value};
use inkwell::IntPredicate;

/// One of a builder's arrays.
#[derive(Clone, Copy)]
pub struct Buffer<'c> {
    address: V<'c>,
    word: Ty<'c>,
    item: Type,
}

impl<'c> Buffer<'c> {
    fn start(self) -> V<'c> {
        self.address.offset(abi::BUFFER_START).load(self.address.ty())
    }

    pub fn len(self) -> V<'c> {
        self.address.offset(abi::BUFFER_LEN).load(self.word)
    }

    fn set_len(self, len: V<'c>) {
        self.address.offset(abi::BUFFER_LEN).store(len);
    }

    fn capacity(self) -> V<'c> {
        self.address.offset(abi::BUFFER_CAPACITY).load(self.word)
    }
}

/// Appends to the last level without checks.
#[derive(Clone, Copy)]
pub struct Writer<'c> {
    coordinates: V<'c>,
    values: V<'c>,
    /// The address of the number of entries.
    len: V<'c>,
    pub index: Type,
    pub element: Type,
}

impl<'c> Emitter<'c> {
    pub(super) fn builder_of(&self, tensor: TensorId) -> V<'c> {
        *self.local.scope.builder(tensor).expect("only a tensor that is being built is appended to")
    }

    pub(super) fn buffer(&self, output: TensorId, part: Part) -> Buffer<'c> {
        let item = match part {
            Part::Values => self.element(output),
            // Without its blocks, a result may need larger indices than its own.
            _ if !self.kernel.tensors[output].format.blocks.is_empty() => Type::Usize,
            _ => self.index_type(output),
        };
        Buffer {
            address: self.builder_of(output).offset(abi::builder_buffer(part)),
            word: self.held(Type::Usize),
            item,
        }
    }

    pub(super) fn origin(&self, tensor: TensorId) -> V<'c> {
        self.builder_of(tensor).offset(abi::BUILDER_ORIGIN).load(self.int(64))
    }

    fn set_item(&self, buffer: Buffer<'c>, at: V<'c>, item: V<'c>) {
        self.write(buffer.start().item(self.stored(buffer.item), at), item, buffer.item);
    }

    /// Appends an item that belongs `at` the buffer's end, or has the runtime do it.
    fn push_or(&mut self, buffer: Buffer<'c>, at: V<'c>, item: V<'c>, request: impl FnOnce(&mut Self)) {
        let is_awkward = at.compare(IntPredicate::NE, buffer.len()) | at.equals(buffer.capacity());
        self.choose(self.seldom(is_awkward), request, |emitter| {
            emitter.set_item(buffer, at, item);
            buffer.set_len(at + 1);
        });
    }

    pub(super) fn open(&mut self, tensor: TensorId, level: usize, parent: V<'c>, request: impl FnOnce(&mut Self)) {
        let positions = self.buffer(tensor, Part::Positions(level));
        let len = positions.len();
        // The first level has one segment, however often it is opened.
        if level == 0 {
            return self.when(len.equals(0), request);
        }
        let start = self.buffer(tensor, Part::Coordinates(level)).len().resize(self.held(positions.item), false);
        self.choose(self.seldom(parent.below(len) | !parent.below(positions.capacity())), request, |emitter| {
            emitter.set_item(positions, parent, start);
            positions.set_len(parent + 1);
            // The segments in between are empty.
            emitter.rarely(len.below(parent), |emitter| {
                emitter.counted("empty", len..parent, |emitter, at| emitter.set_item(positions, at, start));
            });
        });
    }

    pub(super) fn keep(&mut self, tensor: TensorId, level: usize, coordinate: V<'c>, request: impl FnOnce(&mut Self)) {
        let coordinates = self.buffer(tensor, Part::Coordinates(level));
        self.push_or(coordinates, coordinates.len(), coordinate.resize(self.held(coordinates.item), false), request);
    }

    pub(super) fn put(&mut self, tensor: TensorId, position: V<'c>, value: V<'c>, request: impl FnOnce(&mut Self)) {
        self.push_or(self.buffer(tensor, Part::Values), position, value, request);
    }

    pub(super) fn append(&mut self, tensor: TensorId, level: usize, room: &Value, body: &[Stmt]) {
        let coordinates = self.buffer(tensor, Part::Coordinates(level));
        let values = self.buffer(tensor, Part::Values);
        let room = self.value(room);
        let len = values.len();
        let left = coordinates.capacity().min(values.capacity()) - len;
        self.rarely(left.below(self.builtin("uadd.sat", &[room, self.count(SPARE)])), |emitter| {
            emitter.attempt("reserve", &[emitter.builder_of(tensor), emitter.count(level), room]);
        });
        let index = coordinates.item;
        let element = values.item;
        let len = self.variable(len, "stored");
        let writer = Writer { coordinates: coordinates.start(), values: values.start(), len, index, element };
        self.local.writers.insert(tensor, writer);
        self.block(body);
        let len = len.load(values.word);
        coordinates.set_len(len);
        values.set_len(len);
    }

    pub(super) fn writer(&self, tensor: TensorId) -> Writer<'c> {
        self.local.writers[&tensor]
    }

    pub(super) fn next_entry(&self, writer: Writer<'c>) -> NextEntry<'c> {
        let len = writer.len.load(self.int(64));
        NextEntry {
            coordinate: writer.coordinates.item(self.stored(writer.index), len),
            value: writer.values.item(self.stored(writer.element), len),
        }
    }

    pub(super) fn advance(&self, writer: Writer<'c>, kept: V<'c>) {
        writer.len.store(writer.len.load(self.int(64)) + kept.word());
    }

    /// Writes an entry whether or not it is to be kept, so that keeping it is not a branch.
    pub(super) fn push(&self, tensor: TensorId, coordinate: V<'c>, value: V<'c>, keep: V<'c>) {
        let writer = self.writer(tensor);
        let next = self.next_entry(writer);
        next.coordinate.store(coordinate.resize(self.held(writer.index), false));
        self.write(next.value, value, writer.element);
        self.advance(writer, keep);
    }
}

/// The addresses of the next entry's coordinate and value. There are `SPARE` slots from each.
pub struct NextEntry<'c> {
    pub coordinate: V<'c>,
    pub value: V<'c>,
}
