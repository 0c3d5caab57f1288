//! Maps each vector instruction of the loop IR to LLVM's.
//!
//! Words are vectors of `i32`, flags of `i1`, and items of their element as memory has it.

use super::Emitter;
use super::ir::{V, vector_of};
use super::lanes::Lanes;
use super::operands::LINE;
use crate::expr::{Kinds, Type};
use crate::ids::{FlagsId, ItemsId, TensorId, WordsId};
use crate::loops::{
    Array, Block, Instruction, ItemOp, Lanewise, Map, PADDING, ScalarOp, Stmt, Value, Vector, WordOp, WriteOp,
    each_stmt,
};
use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;

/// Bytes ahead that each load and write asks memory for.
const AHEAD: usize = 1024;

impl<'c> Emitter<'c> {
    /// Leaves the block out if there are no vectors, or if it has complex items, which are not held in one.
    pub(super) fn simd(&mut self, body: &Block) {
        let mut has_complex = false;
        each_stmt(&mut body.clone(), &mut |stmt| {
            let Stmt::Vector(instruction) = stmt else { return };
            let is_complex =
                |vector| matches!(vector, Vector::Items(items) if self.program.items[items].is(Kinds::COMPLEX));
            has_complex |= instruction.results().into_iter().any(is_complex);
        });
        if !self.assumptions.tuned || self.assumptions.lanes == 0 || has_complex {
            return;
        }
        for limit in ["min-legal-vector-width", "prefer-vector-width"] {
            let bits = self.context.create_string_attribute(limit, &(32 * self.assumptions.lanes).to_string());
            self.current().add_attribute(AttributeLoc::Function, bits);
        }
        self.block(body);
    }

    pub(super) fn instruction(&mut self, instruction: &Instruction) {
        let results = match *instruction {
            Instruction::Words(_, ref op) => vec![self.word_op(op)],
            Instruction::Items(result, ref op) => vec![self.item_op(op, self.program.items[result])],
            Instruction::Above { left, right, .. } => {
                vec![self.word(left).compare(IntPredicate::SGT, self.word(right))]
            }
            Instruction::Find { wanted, sorted, .. } => Vec::from(self.find(self.word(wanted), self.word(sorted))),
            Instruction::Map(ref map) => vec![self.map(map)],
            Instruction::Scalar(var, ref op) => {
                let answer = match *op {
                    ScalarOp::Bits(flags) => self.bits(self.flags(flags)),
                    ScalarOp::Union(words) => self.builtin("vector.reduce.or", &[self.word(words)]),
                    ScalarOp::CountOnes(ref bits) => {
                        let bits = self.value(bits);
                        self.builtin("ctpop", &[bits]).word()
                    }
                };
                return self.fix(var, Lanes::Same(answer));
            }
            Instruction::Write(tensor, ref op) => return self.write_op(tensor, op),
        };
        self.local.vectors.extend(instruction.results().into_iter().zip(results));
    }

    fn word_op(&mut self, op: &WordOp) -> V<'c> {
        let lanes = self.assumptions.lanes;
        match *op {
            WordOp::Load { array, ref at } => self.load_run(array, at).resize(self.int(32), false),
            WordOp::Splat(ref word) => self.value(word).splat(lanes),
            WordOp::LaneNumbers => self.wrap(self.int(32).const_zero()).numbers(0..lanes),
            WordOp::Pad { words, ref count } => {
                let count = self.value(count);
                let padding = self.table("padding", || [0, PADDING].map(|lane| vec![lane; lanes]).concat());
                self.word(words) | padding.item(self.int(32), self.count(lanes) - count).load(self.word(words).ty())
            }
            WordOp::Binary { op, left, right } => {
                let left = self.word(left);
                let right = self.word(right);
                match op {
                    Lanewise::Add => left + right,
                    Lanewise::Min => self.builtin("umin", &[left, right]),
                    Lanewise::Max => self.builtin("umax", &[left, right]),
                    Lanewise::ShiftLeft => left << right,
                    Lanewise::ShiftRight => left >> right,
                }
            }
            WordOp::Keep { words, flags } => self.flags(flags).select(self.word(words), 0),
            WordOp::Permute { words, order } => self.permute(self.word(words), self.word(order)),
            WordOp::Compress { words, ref bits } => {
                let bits = self.value(bits);
                self.compress(self.word(words), bits)
            }
            WordOp::CompressPadded { words, ref bits, is_reversed } => {
                let bits = self.value(bits);
                self.compress_padded(self.opaque(self.word(words)), bits, is_reversed)
            }
            WordOp::SortBitonic(words) => self.sort_bitonic(self.word(words)),
        }
    }

    fn item_op(&mut self, op: &ItemOp, ty: Type) -> V<'c> {
        match *op {
            ItemOp::Load { array, ref at } => self.load_run(array, at),
            ItemOp::Splat(ref item) => {
                let item = self.value(item);
                self.for_memory(item, ty).splat(self.assumptions.lanes)
            }
            ItemOp::Align { items, order, flags } => {
                self.rearranged(&[self.items(items)], self.word(order), Some(self.flags(flags)))
            }
            ItemOp::PermuteTwo { low, high, order } => {
                self.rearranged(&[self.items(low), self.items(high)], self.word(order), None)
            }
        }
    }

    /// Gives its items.
    fn map(&mut self, map: &Map) -> V<'c> {
        let width = self.assumptions.lanes;
        for input in &map.inputs {
            let lanes = match input.vector {
                Vector::Words(words) => self.word(words).word(),
                Vector::Flags(flags) => self.flags(flags),
                Vector::Items(items) => self.for_register(self.items(items), self.program.items[items]),
            };
            self.fix(input.var, Lanes::Vector(lanes));
        }
        self.in_lanes(width, &map.body);
        let value = self.lanes(&map.value).vector(width);
        let keep = self.lanes(&map.keep).vector(width);
        self.fix(map.kept, Lanes::Same(self.bits(keep)));
        self.for_memory(value, map.value.ty)
    }

    fn write_op(&mut self, tensor: TensorId, op: &WriteOp) {
        let lanes = self.assumptions.lanes;
        let half = lanes / 2;
        let writer = self.writer(tensor);
        let next = self.next_entry(writer);
        match *op {
            WriteOp::Coordinates { words, skipped } => {
                let coordinates = self.word(words).resize(self.held(writer.index), false);
                next.coordinate.offset(skipped * lanes * writer.index.size()).store(coordinates);
            }
            WriteOp::Values { items, skipped } => {
                next.value.offset(skipped * lanes * writer.element.size()).store(self.items(items));
            }
            WriteOp::CompressedValues { items, ref bits } => {
                let keep = self.value(bits);
                let items = self.items(items);
                if items.lane_bits() != 64 {
                    return next.value.store(self.by_words(&[items], &|words| self.compress(words[0], keep)));
                }
                let low = keep & ((1 << half) - 1);
                let after_low = next.value.item(self.int(64), self.builtin("ctpop", &[low]).word());
                next.value.store(self.compress(items.pick(0..half), low));
                after_low.store(self.compress(items.pick(half..lanes), keep >> half));
            }
            WriteOp::Prefetch { halves } => {
                self.ask_ahead(next.coordinate, halves * half * writer.index.size());
                self.ask_ahead(next.value, halves * half * writer.element.size());
            }
            WriteOp::Advance(ref count) => {
                let count = self.value(count);
                self.advance(writer, count);
            }
        }
    }

    fn load_run(&mut self, array: Array, at: &Value) -> V<'c> {
        let at = self.value(at);
        let start = self.address(array, at);
        self.ask_ahead(start, self.assumptions.lanes * self.item(array).size());
        start.load(vector_of(self.stored(self.item(array)), self.assumptions.lanes))
    }

    fn ask_ahead(&self, start: V<'c>, bytes: usize) {
        (0..bytes).step_by(LINE).for_each(|offset| self.prefetch_line(start.offset(AHEAD + offset)));
    }

    fn word(&self, words: WordsId) -> V<'c> {
        self.local.vectors[&Vector::Words(words)]
    }

    fn flags(&self, flags: FlagsId) -> V<'c> {
        self.local.vectors[&Vector::Flags(flags)]
    }

    fn items(&self, items: ItemsId) -> V<'c> {
        self.local.vectors[&Vector::Items(items)]
    }
}
