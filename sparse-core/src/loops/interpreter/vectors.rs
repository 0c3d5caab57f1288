//! What each vector instruction means, a lane at a time.
//!
//! It panics where an instruction's operands are not what it asks for. A lane that a back end may leave as anything
//! is made as unhelpful as it can be, so that no result can depend on one unnoticed.

use super::memory::Memory;
use super::{count, number};
use crate::expr::Constant;
use crate::ids::{FlagsId, ItemsId, WordsId};
use crate::loops::{Instruction, ItemOp, Lanewise, PADDING, Program, ScalarOp, Vector, WordOp, WriteOp};
use std::collections::HashMap;

/// In a lane of words that holds anything.
const ANY_WORD: u32 = 0x5eed_0bad;

pub struct Vectors {
    lanes: usize,
    words: HashMap<WordsId, Vec<u32>>,
    flags: HashMap<FlagsId, Vec<bool>>,
    items: HashMap<ItemsId, Vec<Constant>>,
    /// What has been written after the output's last entry, by its distance from there.
    written_coordinates: HashMap<usize, u32>,
    written_values: HashMap<usize, Constant>,
}

fn is_bitonic(words: &[u32]) -> bool {
    let ring = words.iter().zip(words.iter().cycle().skip(1));
    let slopes = Vec::from_iter(ring.filter(|(word, next)| word != next).map(|(word, next)| word < next));
    slopes.iter().zip(slopes.iter().cycle().skip(1)).filter(|(slope, next)| slope != next).count() <= 2
}

impl Vectors {
    pub fn new(lanes: usize) -> Self {
        Self {
            lanes,
            words: HashMap::new(),
            flags: HashMap::new(),
            items: HashMap::new(),
            written_coordinates: HashMap::new(),
            written_values: HashMap::new(),
        }
    }

    pub fn lane(&self, vector: Vector, lane: usize) -> Constant {
        match vector {
            Vector::Words(words) => Constant::Int(self.words[&words][lane].into()),
            Vector::Flags(flags) => Constant::Bool(self.flags[&flags][lane]),
            Vector::Items(items) => self.items[&items][lane],
        }
    }

    pub fn define(&mut self, items: ItemsId, lanes: Vec<Constant>) {
        self.items.insert(items, lanes);
    }

    /// `scalar` is the instruction's scalar operand, if it has one. Gives its scalar result, if it has one.
    pub fn run(
        &mut self,
        instruction: &Instruction,
        scalar: Option<Constant>,
        program: &Program,
        memory: &mut Memory<'_>,
    ) -> Option<Constant> {
        let operand = scalar.map_or(0, number);
        match *instruction {
            Instruction::Words(result, ref op) => drop(self.words.insert(result, self.word_op(op, operand, memory))),
            Instruction::Items(result, ref op) => {
                let zero = Constant::zero(program.items[result]);
                self.define(result, self.item_op(op, scalar.unwrap_or(zero), memory));
            }
            Instruction::Scalar(_, ref op) => return Some(count(self.scalar_op(op, operand))),
            Instruction::Above { result, left, right } => {
                let pairs = self.signed(left).iter().zip(self.signed(right));
                self.flags.insert(result, pairs.map(|(left, right)| left > right).collect());
            }
            Instruction::Find { rank, found, wanted, sorted } => {
                let sorted = self.signed(sorted);
                assert!(sorted.is_sorted(), "a search is among lanes that are not sorted");
                let places = self.signed(wanted).iter().map(|word| sorted.iter().position(|other| other == word));
                let places = Vec::from_iter(places);
                self.words.insert(rank, places.iter().map(|place| place.unwrap_or(self.lanes / 2) as u32).collect());
                self.flags.insert(found, places.iter().map(Option::is_some).collect());
            }
            Instruction::Write(tensor, WriteOp::Advance(_)) => {
                let coordinates = std::mem::take(&mut self.written_coordinates);
                let values = std::mem::take(&mut self.written_values);
                for at in 0..operand {
                    let entry = coordinates.get(&at).zip(values.get(&at));
                    let (&coordinate, &value) = entry.expect("an entry is appended that was not written");
                    memory.builder(tensor).push(coordinate as usize, value);
                }
            }
            Instruction::Write(_, ref op) => self.write(op, operand),
            Instruction::Map(_) => unreachable!("the machine runs the code of its lanes"),
        }
        None
    }

    fn word_op(&self, op: &WordOp, operand: usize, memory: &Memory<'_>) -> Vec<u32> {
        let each = |lane: &dyn Fn(usize) -> u32| Vec::from_iter((0..self.lanes).map(lane));
        let padded = |mut words: Vec<u32>, padding: u32| {
            words.resize(self.lanes, padding);
            words
        };
        match *op {
            WordOp::Load { array, .. } => each(&|lane| {
                memory.load(array, operand + lane).int().try_into().expect("a coordinate does not fit its lane")
            }),
            WordOp::Splat(_) => vec![operand as u32; self.lanes],
            WordOp::LaneNumbers => each(&|lane| lane as u32),
            WordOp::Pad { words, .. } => padded(self.signed(words)[..operand].to_vec(), PADDING),
            WordOp::Binary { op, left, right } => each(&|lane| {
                let left = self.words[&left][lane];
                let right = self.words[&right][lane];
                match op {
                    Lanewise::Add => left.wrapping_add(right),
                    Lanewise::Min => left.min(right),
                    Lanewise::Max => left.max(right),
                    Lanewise::ShiftLeft => left.strict_shl(right),
                    Lanewise::ShiftRight => left.strict_shr(right),
                }
            }),
            WordOp::Keep { words, flags } => {
                each(&|lane| if self.flags[&flags][lane] { self.words[&words][lane] } else { 0 })
            }
            WordOp::Permute { words, order } => each(&|lane| self.words[&words][self.words[&order][lane] as usize]),
            WordOp::Compress { words, .. } => padded(self.selected(&self.words[&words], operand), ANY_WORD),
            WordOp::CompressPadded { words, is_reversed, .. } => {
                let mut packed = padded(self.selected(&self.words[&words], operand), u32::MAX);
                if is_reversed {
                    packed.reverse();
                }
                packed
            }
            WordOp::SortBitonic(words) => {
                let mut sorted = self.words[&words].clone();
                assert!(is_bitonic(&sorted), "lanes that are not bitonic are sorted as if they were");
                sorted.sort_unstable();
                sorted
            }
        }
    }

    /// `scalar` is the operand or, if there is none, a zero of the items' type.
    fn item_op(&self, op: &ItemOp, scalar: Constant, memory: &Memory<'_>) -> Vec<Constant> {
        let lane = |lane: usize| match *op {
            ItemOp::Load { array, .. } => memory.load(array, number(scalar) + lane),
            ItemOp::Align { items, order, flags } if self.flags[&flags][lane] => {
                self.items[&items][self.words[&order][lane] as usize]
            }
            ItemOp::Splat(_) | ItemOp::Align { .. } => scalar,
            ItemOp::PermuteTwo { low, high, order } => {
                let source = self.words[&order][lane] as usize % (2 * self.lanes);
                self.items[if source < self.lanes { &low } else { &high }][source % self.lanes]
            }
        };
        (0..self.lanes).map(lane).collect()
    }

    fn scalar_op(&self, op: &ScalarOp, operand: usize) -> usize {
        match op {
            ScalarOp::Bits(flags) => self.flags[flags].iter().rfold(0, |bits, &flag| bits << 1 | usize::from(flag)),
            ScalarOp::Union(words) => self.words[words].iter().fold(0, |bits, &word| bits | word as usize),
            ScalarOp::CountOnes(_) => operand.count_ones() as usize,
        }
    }

    fn write(&mut self, op: &WriteOp, operand: usize) {
        match *op {
            WriteOp::Coordinates { words, skipped } => {
                self.written_coordinates.extend((self.offset(skipped)..).zip(self.words[&words].clone()));
            }
            WriteOp::Values { items, skipped } => {
                self.written_values.extend((self.offset(skipped)..).zip(self.items[&items].clone()));
            }
            WriteOp::CompressedValues { items, .. } => {
                self.written_values.extend((0..).zip(self.selected(&self.items[&items], operand)));
            }
            WriteOp::Prefetch { .. } | WriteOp::Advance(_) => {}
        }
    }

    fn offset(&self, skipped: usize) -> usize {
        assert!(skipped < 2, "a write goes past the two vectors that are spare");
        skipped * self.lanes
    }

    /// Words that a back end may compare as signed numbers.
    fn signed(&self, words: WordsId) -> &[u32] {
        let words = &self.words[&words];
        assert!(words.iter().all(|&word| word <= PADDING), "a word would compare as a negative number");
        words
    }

    fn selected<X: Copy>(&self, lanes: &[X], bits: usize) -> Vec<X> {
        assert!(bits >> self.lanes == 0, "a bit stands for a lane past the last");
        (0..self.lanes).filter(|lane| bits >> lane & 1 == 1).map(|lane| lanes[lane]).collect()
    }
}
