//! Writes vector instructions, and the small routines of them that a merge is made of.

use crate::expr::Type;
use crate::ids::{FlagsId, ItemsId, TensorId, WordsId};
use crate::loops::{Instruction, ItemOp, Lanewise, Query, ScalarOp, Stmt, Value, WordOp, WriteOp};
use crate::lower::builder::Builder;

/// For each lane of one vector, the lane of another that has its coordinate, if one does.
#[derive(Clone, Copy)]
pub struct Matches {
    pub rank: WordsId,
    pub found: FlagsId,
}

pub fn lanes() -> Value {
    Value::ask(Query::Lanes)
}

pub fn word(number: u32) -> Value {
    Value::int(number.into(), Type::U32)
}

/// The bits of the first `count` lanes.
pub fn first_lanes(count: &Value) -> Value {
    (word(1) << count.cast(Type::U32)) - word(1)
}

#[derive(Clone, Copy)]
pub struct Vectors<'a> {
    pub code: &'a Builder<'a>,
    pub output: TensorId,
}

impl Vectors<'_> {
    pub fn emit(self, instruction: Instruction) {
        self.code.emit(Stmt::Vector(instruction.into()));
    }

    pub fn words(self, op: WordOp) -> WordsId {
        let result = self.code.new_vector();
        self.emit(Instruction::Words(result, op));
        result
    }

    pub fn items(self, ty: Type, op: ItemOp) -> ItemsId {
        let result = self.code.new_items(ty);
        self.emit(Instruction::Items(result, op));
        result
    }

    pub fn scalar(self, name: &str, ty: Type, op: ScalarOp) -> Value {
        let (var, value) = self.code.new_var(name, ty);
        self.emit(Instruction::Scalar(var, op));
        value
    }

    pub fn write(self, op: WriteOp) {
        self.emit(Instruction::Write(self.output, op));
    }

    pub fn splat(self, word: Value) -> WordsId {
        self.words(WordOp::Splat(word))
    }

    pub fn splat_item(self, item: &Value) -> ItemsId {
        self.items(item.ty, ItemOp::Splat(item.clone()))
    }

    pub fn binary(self, op: Lanewise, left: WordsId, right: WordsId) -> WordsId {
        self.words(WordOp::Binary { op, left, right })
    }

    pub fn above(self, left: WordsId, right: WordsId) -> FlagsId {
        let result = self.code.new_vector();
        self.emit(Instruction::Above { result, left, right });
        result
    }

    pub fn bits(self, flags: FlagsId) -> Value {
        self.scalar("bits", Type::U32, ScalarOp::Bits(flags))
    }

    pub fn count_ones(self, bits: Value) -> Value {
        self.scalar("count", Type::Usize, ScalarOp::CountOnes(bits))
    }

    pub fn find(self, wanted: WordsId, sorted: WordsId) -> Matches {
        let matches = Matches { rank: self.code.new_vector(), found: self.code.new_vector() };
        self.emit(Instruction::Find { rank: matches.rank, found: matches.found, wanted, sorted });
        matches
    }

    /// The bits of the other vector's lanes that were matched.
    pub fn partners(self, matches: Matches) -> Value {
        let each = self.binary(Lanewise::ShiftLeft, self.splat(word(1)), matches.rank);
        self.scalar(
            "matched",
            Type::U32,
            ScalarOp::Union(self.words(WordOp::Keep { words: each, flags: matches.found })),
        )
    }

    /// The least coordinates of padded vectors, each once. As each has the least of its segment, no other is less. It
    /// merges by halves, so that few merges wait for each other.
    pub fn merged(self, vectors: &[WordsId]) -> WordsId {
        if let [only] = vectors {
            return *only;
        }
        let (first, second) = vectors.split_at(vectors.len() / 2);
        let rising = self.merged(first);
        let other = self.merged(second);
        let are_new = self.bits(self.find(other, rising).found) ^ first_lanes(&lanes());
        let falling = self.words(WordOp::CompressPadded { words: other, bits: are_new, is_reversed: true });
        self.words(WordOp::SortBitonic(self.binary(Lanewise::Min, rising, falling)))
    }

    /// The bits of a lane's number, among those of two vectors.
    pub fn tag_bits(self) -> Value {
        self.count_ones((lanes() * 2 - 1).cast(Type::U32)).cast(Type::U32)
    }

    /// Each coordinate above the number of its lane, counted from `first`.
    pub fn tagged(self, coordinates: WordsId, tag_bits: WordsId, first: Value) -> WordsId {
        let tags = self.binary(Lanewise::Add, self.words(WordOp::LaneNumbers), self.splat(first.cast(Type::U32)));
        self.binary(Lanewise::Add, self.binary(Lanewise::ShiftLeft, coordinates, tag_bits), tags)
    }
}
