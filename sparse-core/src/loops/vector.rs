//! The vector instructions of the loop IR. They stand only inside [`Stmt::Simd`](super::Stmt::Simd).
//!
//! A vector has [`Query::Lanes`](super::Query::Lanes) lanes, which is a power of two up to 16 that the back end
//! chooses. Each is assigned once, and is of one of three sorts:
//!
//! | Sort | A lane holds |
//! | --- | --- |
//! | words | a `u32`: a coordinate, or the number of a lane |
//! | flags | a `bool` |
//! | items | an element, of any size |
//!
//! A set of lanes is also passed about as `bits`: a `u32` whose lowest bit stands for lane 0, and which has none set
//! past the last lane. The interpreter defines each instruction, and checks what it asks of its operands.

use super::{Array, Block, Value};
use crate::ids::{FlagsId, ItemsId, TensorId, VarId, WordsId};

/// What [`WordOp::Pad`] writes: the greatest word that compares alike whether it is signed or not.
pub const PADDING: u32 = i32::MAX as u32;

#[derive(Clone)]
pub enum Instruction {
    Words(WordsId, WordOp),
    Items(ItemsId, ItemOp),
    /// Declares a variable.
    Scalar(VarId, ScalarOp),
    /// Where `left > right`. Neither is above [`PADDING`].
    Above {
        result: FlagsId,
        left: WordsId,
        right: WordsId,
    },
    /// Looks each lane of `wanted` up in `sorted`. `rank` is the first lane that holds it, if it is `found`, and
    /// otherwise any lane. Neither is above [`PADDING`].
    Find {
        rank: WordsId,
        found: FlagsId,
        wanted: WordsId,
        sorted: WordsId,
    },
    Map(Map),
    /// Writes after the entries that have been appended so far, inside an [`Append`](super::Stmt::Append). Two whole
    /// vectors may be written there, whatever room is left.
    Write(TensorId, WriteOp),
}

#[derive(Clone)]
pub enum WordOp {
    /// Consecutive coordinates, which all exist and fit. It also asks memory for those some way on.
    Load {
        array: Array,
        at: Value,
    },
    Splat(Value),
    /// 0, 1, 2 and so on.
    LaneNumbers,
    /// Keeps the first `count` lanes, and sets the rest to [`PADDING`]. No lane is above that.
    Pad {
        words: WordsId,
        count: Value,
    },
    Binary {
        op: Lanewise,
        left: WordsId,
        right: WordsId,
    },
    /// Zero where the flag is clear.
    Keep {
        words: WordsId,
        flags: FlagsId,
    },
    /// The lanes that `order` names.
    Permute {
        words: WordsId,
        order: WordsId,
    },
    /// Moves the lanes that `bits` selects to the front. The rest hold anything.
    Compress {
        words: WordsId,
        bits: Value,
    },
    /// As for `Compress`, with `u32::MAX` in the rest, and then perhaps reversed.
    CompressPadded {
        words: WordsId,
        bits: Value,
        is_reversed: bool,
    },
    /// Sorts lanes that, taken as a ring, rise once and fall once.
    SortBitonic(WordsId),
}

/// On unsigned words. A shift is by less than 32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lanewise {
    Add,
    Min,
    Max,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone)]
pub enum ItemOp {
    /// Consecutive values, which all exist. It also asks memory for those some way on.
    Load {
        array: Array,
        at: Value,
    },
    Splat(Value),
    /// The lanes that `order` names, and zero where the flag is clear.
    Align {
        items: ItemsId,
        order: WordsId,
        flags: FlagsId,
    },
    /// The lanes that the low bits of `order` name, where those of `high` are numbered after those of `low`.
    PermuteTwo {
        low: ItemsId,
        high: ItemsId,
        order: WordsId,
    },
}

#[derive(Clone)]
pub enum ScalarOp {
    /// The flags as bits.
    Bits(FlagsId),
    /// The bits that any lane has.
    Union(WordsId),
    /// How many bits of a `u32` are set, as a `usize`.
    CountOnes(Value),
}

/// Runs scalar code in every lane. The code only declares variables, and is safe with any values.
#[derive(Clone)]
pub struct Map {
    pub inputs: Vec<LaneInput>,
    pub body: Block,
    /// The items `results` are this, in each lane.
    pub value: Value,
    pub results: ItemsId,
    /// The variable `kept` is declared as the bits of the lanes where this holds.
    pub keep: Value,
    pub kept: VarId,
}

/// A variable that, in the code of a [`Map`], is one lane of a vector.
#[derive(Clone, Copy)]
pub struct LaneInput {
    pub var: VarId,
    pub vector: Vector,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Vector {
    /// A lane reads as a `usize`.
    Words(WordsId),
    Flags(FlagsId),
    Items(ItemsId),
}

#[derive(Clone)]
pub enum WriteOp {
    /// After `skipped` whole vectors.
    Coordinates {
        words: WordsId,
        skipped: usize,
    },
    Values {
        items: ItemsId,
        skipped: usize,
    },
    /// The lanes that `bits` selects, and then anything.
    CompressedValues {
        items: ItemsId,
        bits: Value,
    },
    /// Asks memory for room some way on, for this many half vectors of entries.
    Prefetch {
        halves: usize,
    },
    /// Appends this many of the entries that have been written.
    Advance(Value),
}

impl Instruction {
    /// The scalars that it takes. Those of a [`Map`] are evaluated after its body, in each lane.
    pub fn values_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Self::Words(
                _,
                WordOp::Load { at: value, .. }
                | WordOp::Splat(value)
                | WordOp::Pad { count: value, .. }
                | WordOp::Compress { bits: value, .. }
                | WordOp::CompressPadded { bits: value, .. },
            )
            | Self::Items(_, ItemOp::Load { at: value, .. } | ItemOp::Splat(value))
            | Self::Scalar(_, ScalarOp::CountOnes(value))
            | Self::Write(_, WriteOp::CompressedValues { bits: value, .. } | WriteOp::Advance(value)) => vec![value],
            Self::Map(map) => vec![&mut map.value, &mut map.keep],
            _ => Vec::new(),
        }
    }

    /// The vectors that it takes.
    pub fn operands(&self) -> Vec<Vector> {
        use Vector::{Flags, Items, Words};
        match *self {
            Self::Words(_, ref op) => match *op {
                WordOp::Load { .. } | WordOp::Splat(_) | WordOp::LaneNumbers => Vec::new(),
                WordOp::Pad { words, .. }
                | WordOp::Compress { words, .. }
                | WordOp::CompressPadded { words, .. }
                | WordOp::SortBitonic(words) => vec![Words(words)],
                WordOp::Binary { left, right, .. } => vec![Words(left), Words(right)],
                WordOp::Keep { words, flags } => vec![Words(words), Flags(flags)],
                WordOp::Permute { words, order } => vec![Words(words), Words(order)],
            },
            Self::Items(_, ref op) => match *op {
                ItemOp::Load { .. } | ItemOp::Splat(_) => Vec::new(),
                ItemOp::Align { items, order, flags } => vec![Items(items), Words(order), Flags(flags)],
                ItemOp::PermuteTwo { low, high, order } => vec![Items(low), Items(high), Words(order)],
            },
            Self::Scalar(_, ScalarOp::Bits(flags)) => vec![Flags(flags)],
            Self::Scalar(_, ScalarOp::Union(words)) | Self::Write(_, WriteOp::Coordinates { words, .. }) => {
                vec![Words(words)]
            }
            Self::Above { left, right, .. } => vec![Words(left), Words(right)],
            Self::Find { wanted, sorted, .. } => vec![Words(wanted), Words(sorted)],
            Self::Map(ref map) => map.inputs.iter().map(|input| input.vector).collect(),
            Self::Write(_, WriteOp::Values { items, .. } | WriteOp::CompressedValues { items, .. }) => {
                vec![Items(items)]
            }
            Self::Scalar(_, ScalarOp::CountOnes(_))
            | Self::Write(_, WriteOp::Prefetch { .. } | WriteOp::Advance(_)) => Vec::new(),
        }
    }

    /// The vectors that it gives.
    pub fn results(&self) -> Vec<Vector> {
        match *self {
            Self::Words(words, _) => vec![Vector::Words(words)],
            Self::Items(items, _) | Self::Map(Map { results: items, .. }) => vec![Vector::Items(items)],
            Self::Above { result, .. } => vec![Vector::Flags(result)],
            Self::Find { rank, found, .. } => vec![Vector::Words(rank), Vector::Flags(found)],
            Self::Scalar(..) | Self::Write(..) => Vec::new(),
        }
    }

    /// The variables that it declares, for itself or for what follows.
    pub fn declared(&self) -> Vec<VarId> {
        match self {
            Self::Scalar(var, _) => vec![*var],
            Self::Map(map) => map.inputs.iter().map(|input| input.var).chain([map.kept]).collect(),
            _ => Vec::new(),
        }
    }

    /// The array that it loads from.
    pub fn loaded(&self) -> Option<Array> {
        match *self {
            Self::Words(_, WordOp::Load { array, .. }) | Self::Items(_, ItemOp::Load { array, .. }) => Some(array),
            _ => None,
        }
    }
}
