//! An entry of a sparse output goes in, and stores into the runtime's own buffers come out. Only growing those takes a
//! call.

use super::Emitter;
use super::ir::{Ty, V};
use crate::expr::Type;
use crate::llvm::abi::{self, SPARE};
use crate::loops::{Part, Stmt, Value};
use inkwell::IntPredicate;

/// One of the output's arrays.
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
    fn draft(&self) -> V<'c> {
        self.own.draft.expect("the output has been allocated")
    }

    pub(super) fn buffer(&self, part: Part) -> Buffer<'c> {
        let output = self.kernel.output.expect("only a tensor is built");
        let item = match part {
            Part::Values => self.element(output),
            // Without its blocks, a result may need larger indices than its own.
            _ if !self.kernel.tensors[output].format.blocks.is_empty() => Type::Usize,
            _ => self.index_type(output),
        };
        Buffer { address: self.draft().offset(abi::draft_buffer(part)), word: self.held(Type::Usize), item }
    }

    pub(super) fn origin(&self) -> V<'c> {
        self.draft().offset(abi::DRAFT_ORIGIN).load(self.int(64))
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

    pub(super) fn open(&mut self, level: usize, parent: V<'c>, request: impl FnOnce(&mut Self)) {
        if level == 0 {
            return request(self);
        }
        let positions = self.buffer(Part::Positions(level));
        let (len, start) =
            (positions.len(), self.buffer(Part::Coordinates(level)).len().resize(self.held(positions.item), false));
        self.choose(self.seldom(parent.below(len) | !parent.below(positions.capacity())), request, |emitter| {
            emitter.set_item(positions, parent, start);
            positions.set_len(parent + 1);
            // The segments in between are empty.
            emitter.rarely(len.below(parent), |emitter| {
                emitter.counted("empty", [len, parent], |emitter, at| emitter.set_item(positions, at, start));
            });
        });
    }

    pub(super) fn keep(&mut self, level: usize, coordinate: V<'c>, request: impl FnOnce(&mut Self)) {
        let coordinates = self.buffer(Part::Coordinates(level));
        self.push_or(coordinates, coordinates.len(), coordinate.resize(self.held(coordinates.item), false), request);
    }

    pub(super) fn put(&mut self, position: V<'c>, value: V<'c>, request: impl FnOnce(&mut Self)) {
        self.push_or(self.buffer(Part::Values), position, value, request);
    }

    pub(super) fn append(&mut self, level: usize, room: &Value, body: &[Stmt]) {
        let (coordinates, values, room) =
            (self.buffer(Part::Coordinates(level)), self.buffer(Part::Values), self.value(room));
        let len = values.len();
        let left = coordinates.capacity().min(values.capacity()) - len;
        self.rarely(left.below(self.builtin("uadd.sat", &[room, self.count(SPARE)])), |emitter| {
            emitter.attempt("reserve", &[emitter.count(level), room]);
        });
        let (index, element, len) = (coordinates.item, values.item, self.variable(len, "stored"));
        self.own.writer =
            Some(Writer { coordinates: coordinates.start(), values: values.start(), len, index, element });
        self.block(body);
        let len = len.load(values.word);
        coordinates.set_len(len);
        values.set_len(len);
    }

    pub(super) fn writer(&self) -> Writer<'c> {
        self.own.writer.expect("entries are pushed only where there is room")
    }

    /// The addresses of the next entry's coordinate and value. There are `SPARE` slots from each.
    pub(super) fn next_entry(&self) -> [V<'c>; 2] {
        let Writer { coordinates, values, len, index, element } = self.writer();
        let len = len.load(self.int(64));
        [coordinates.item(self.stored(index), len), values.item(self.stored(element), len)]
    }

    pub(super) fn advance(&self, kept: V<'c>) {
        let len = self.writer().len;
        len.store(len.load(self.int(64)) + kept.word());
    }

    /// Writes an entry whether or not it is to be kept, so that keeping it is not a branch.
    pub(super) fn push(&self, coordinate: V<'c>, value: V<'c>, keep: V<'c>) {
        let (Writer { index, element, .. }, [to_coordinate, to_value]) = (self.writer(), self.next_entry());
        to_coordinate.store(coordinate.resize(self.held(index), false));
        self.write(to_value, value, element);
        self.advance(keep);
    }
}
