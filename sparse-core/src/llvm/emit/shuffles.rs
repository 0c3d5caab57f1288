//! Moves 32-bit lanes about, in vectors of eight (AVX2) or sixteen (AVX-512).
//!
//! These are the methods of the runtime's `Simd` that have no portable instruction.

use super::Emitter;
use super::ir::{V, built, vector_of};
use crate::expr::Type;
use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;
use inkwell::types::BasicType;
use inkwell::values::{BasicValue, InstructionOpcode as Opcode};

/// The lanes of AVX2, where tables stand in for an instruction that compresses.
const NARROW: usize = 8;

/// For each set of bits, the lanes that it selects, each `width` wide. Lanes left over are all ones.
fn orders(width: usize, is_reversed: bool) -> Vec<u32> {
    let row = |bits: usize| {
        let mut row = Vec::from_iter((0..NARROW as u32).filter(|&lane| bits >> (lane as usize / width) & 1 == 1));
        row.resize(NARROW, u32::MAX);
        if is_reversed {
            row.reverse();
        }
        row
    };
    (0..1 << (NARROW / width)).flat_map(row).collect()
}

impl<'c> Emitter<'c> {
    fn is_narrow(&self) -> bool {
        self.assumptions.lanes == NARROW
    }

    /// For each lane that is `wanted`, the lane of `sorted` where its search ends, and whether that holds it.
    pub(super) fn find(&self, wanted: V<'c>, sorted: V<'c>) -> [V<'c>; 2] {
        let is_past = |probe: V<'c>| wanted.compare(IntPredicate::SGT, probe);
        if !self.is_narrow() {
            let rank = [8, 4, 2, 1].into_iter().fold(wanted.whole(0), |rank, step| {
                let further = rank | self.opaque(wanted.whole(step as i128));
                self.opaque(is_past(self.permute(sorted, self.opaque(rank | (step - 1)))).select(further, rank))
            });
            return [rank, wanted.equals(self.permute(sorted, rank))];
        }
        // First which pair of lanes could hold it, and then which of the two does.
        let (even, odd) = self.unzip(sorted.shuffle(self.opaque(sorted), 0..2 * NARROW));
        let passed =
            |pair: usize| is_past(odd.pick([pair; 4].into_iter().chain([pair + 4; 4]))).resize(self.int(32), true);
        let pair = wanted.whole(0) - passed(0) - passed(1) - passed(2);
        let [is_even, is_odd] = [even, odd].map(|candidates| {
            let floats = candidates.reread(vector_of(self.held(Type::F32), NARROW));
            wanted.equals(self.x86("avx.vpermilvar.ps.256", &[floats, pair]).reread(wanted.ty()))
        });
        [self.opaque(pair + pair - is_odd.resize(self.int(32), true)), is_even | is_odd]
    }

    pub(super) fn permute(&self, x: V<'c>, order: V<'c>) -> V<'c> {
        self.x86(if self.is_narrow() { "avx2.permd" } else { "avx512.permvar.si.512" }, &[x, order])
    }

    /// The items of one or two vectors that the low bits of `order` name, or zero where not `present`.
    pub(super) fn rearranged(&self, sources: &[V<'c>], order: V<'c>, present: Option<V<'c>>) -> V<'c> {
        self.by_words(sources, &|words| {
            let moved = match *words {
                [first, second] if self.is_narrow() => {
                    let is_second = (order << 28).compare(IntPredicate::SLT, 0);
                    is_second.select(self.permute(second, order), self.permute(first, order))
                }
                [first, second] => self.x86("avx512.vpermi2var.d.512", &[first, order, second]),
                _ => self.permute(words[0], order),
            };
            present.map_or(moved, |present| present.select(moved, 0))
        })
    }

    /// Moves items of any size as one or two vectors of 32-bit words.
    pub(super) fn by_words(&self, sources: &[V<'c>], moved: &dyn Fn(&[V<'c>]) -> V<'c>) -> V<'c> {
        let ty = sources[0].ty();
        let words = vector_of(self.int(32).into(), self.assumptions.lanes);
        match sources[0].lane_bits() {
            32 => moved(&Vec::from_iter(sources.iter().map(|source| source.reread(words)))).reread(ty),
            64 => {
                let (low, high): (Vec<_>, Vec<_>) = sources.iter().map(|&source| self.unzip(source)).unzip();
                self.zip(moved(&low), moved(&high)).reread(ty)
            }
            _ => {
                let wide = sources.iter().map(|source| source.resize(self.int(32), false));
                moved(&Vec::from_iter(wide)).cast(Opcode::Trunc, ty)
            }
        }
    }

    /// Moves the items of one vector that `bits` selects to its front. They are 32 or 64 bits wide.
    pub(super) fn compress(&self, x: V<'c>, bits: V<'c>) -> V<'c> {
        if !self.is_narrow() {
            return self.compress_onto(x, bits, x);
        }
        let (name, width) = if x.lane_bits() == 64 { ("compress_pairs", 2) } else { ("compress", 1) };
        let order = self.order(name, bits, width, false);
        self.permute(x.reread(order.ty()), order)
    }

    /// As for `compress`, with all ones after the lanes, and then perhaps reversed.
    pub(super) fn compress_padded(&self, x: V<'c>, bits: V<'c>, is_reversed: bool) -> V<'c> {
        if self.is_narrow() {
            let order = self.order(if is_reversed { "compress_reversed" } else { "compress" }, bits, 1, is_reversed);
            return self.permute(x, order) | order.op(Opcode::AShr, 31);
        }
        let packed = self.compress_onto(x, bits, x.whole(-1));
        let lanes = self.assumptions.lanes;
        if is_reversed { self.permute(packed, self.opaque(x.numbers((0..lanes).rev()))) } else { packed }
    }

    fn compress_onto(&self, x: V<'c>, bits: V<'c>, rest: V<'c>) -> V<'c> {
        let count = x.lanes().expect("it is a vector") as u32;
        let mask = bits.resize(self.int(count), false).reread(x.shaped(self.int(1)));
        self.builtin("x86.avx512.mask.compress", &[x, rest, mask])
    }

    fn order(&self, name: &str, bits: V<'c>, width: usize, is_reversed: bool) -> V<'c> {
        let row = vector_of(self.int(32).into(), NARROW);
        self.table(name, || orders(width, is_reversed)).item(row, bits.word()).load(row)
    }

    /// Sorts lanes that rise and then fall, or the reverse.
    pub(super) fn sort_bitonic(&self, x: V<'c>) -> V<'c> {
        let lanes = self.assumptions.lanes;
        (0..lanes.ilog2()).rev().map(|bit| 1 << bit).fold(x, |x, distance| {
            let y = match distance {
                4 if self.is_narrow() => x.shuffle(self.opaque(x), 4..4 + lanes),
                _ => x.pick((0..lanes).map(|lane| lane ^ distance)),
            };
            let [low, high] = ["umin", "umax"].map(|name| self.builtin(name, &[x, y]));
            self.opaque(
                low.shuffle(high, (0..lanes).map(|lane| if lane & distance == 0 { lane } else { lane + lanes })),
            )
        })
    }

    /// The even words of two vectors' worth, and the odd ones.
    fn unzip(&self, pairs: V<'c>) -> (V<'c>, V<'c>) {
        let words = pairs.reread(vector_of(self.int(32).into(), 2 * self.assumptions.lanes));
        if !self.is_narrow() {
            return [0, 1].map(|odd| self.opaque(words.pick((odd..2 * self.assumptions.lanes).step_by(2)))).into();
        }
        let [x, y] = [0, 4].map(|start| self.opaque(words.pick((start..start + 4).chain(start + 8..start + 12))));
        [0, 1].map(|odd| self.opaque(x.shuffle(y, [0, 2, 8, 10, 4, 6, 12, 14].map(|lane| lane + odd)))).into()
    }

    fn zip(&self, even: V<'c>, odd: V<'c>) -> V<'c> {
        let lanes = self.assumptions.lanes;
        let [first, second] = if self.is_narrow() {
            let [x, y] =
                [0, 2].map(|start| self.opaque(even.shuffle(odd, [0, 8, 1, 9, 4, 12, 5, 13].map(|lane| lane + start))));
            [0, 4].map(|start| x.shuffle(y, (start..start + 4).chain(start + 8..start + 12)))
        } else {
            [0, lanes / 2].map(|start| even.shuffle(odd, (0..lanes).map(|lane| start + lane / 2 + lane % 2 * lanes)))
        };
        self.opaque(first).shuffle(self.opaque(second), 0..2 * lanes)
    }

    /// One bit for each lane's condition.
    pub(super) fn bits(&self, conditions: V<'c>) -> V<'c> {
        self.opaque(conditions.reread(self.int(self.assumptions.lanes as u32)).resize(self.int(32), false))
    }

    fn x86(&self, name: &str, operands: &[V<'c>]) -> V<'c> {
        self.intrinsic(&format!("x86.{name}"), &[], operands).expect("it has a value")
    }

    /// Hides where a value came from. The optimiser otherwise fuses quick shuffles into slow ones,
    /// and moves logic on masks back into vectors.
    pub(super) fn opaque(&self, value: V<'c>) -> V<'c> {
        if value.raw.as_instruction_value().is_none() && value.lanes().is_none() {
            return value;
        }
        let ty = value.ty().fn_type(&[value.ty().into()], false);
        let register = if value.lanes().is_some() { "=v,0" } else { "=r,0" };
        let nothing = self.context.create_inline_asm(ty, String::new(), register.to_owned(), false, false, None, false);
        let call = built(self.builder.build_indirect_call(ty, nothing, &[value.raw.into()], ""));
        for attribute in ["nounwind", "willreturn", "memory"] {
            call.add_attribute(AttributeLoc::Function, self.attribute(attribute));
        }
        self.wrap(call.try_as_basic_value().unwrap_basic())
    }
}
