//! Merges of eight coordinates at a time, for AVX2.
//!
//! The method is that of the runtime's `avx2` module, which explains it. It is written out again
//! here because a call for each step would cost more than the step.

use super::Emitter;
use super::ir::{V, built, vector_of};
use super::lanes::Lanes;
use crate::expr::{Kinds, Type};
use crate::llvm::abi::Field;
use crate::loops::{Array, Part, Segment, Side, Stmt, Window};
use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;
use inkwell::types::BasicType;
use inkwell::values::{BasicValue, InstructionOpcode as Opcode};

const LANES: usize = 8;
/// Entries ahead that each step asks memory for.
const AHEAD: usize = 128;
/// What lanes past a segment's end compare as.
const PAST_END: usize = i32::MAX as usize;
/// A coordinate can carry the number of its lane, among two windows, in this many bits.
const TAG_BITS: usize = 4;

/// The next eight entries of a segment.
#[derive(Clone, Copy)]
struct Opened<'c> {
    position: V<'c>,
    stored: V<'c>,
    padded: V<'c>,
    /// Every coordinate of the segment up to this one is in the window.
    limit: V<'c>,
    /// How many lanes are inside the segment.
    inside: V<'c>,
    values: V<'c>,
}

/// For each lane of one window, the lane of another that has its coordinate, and whether one does.
struct Found<'c> {
    rank: V<'c>,
    is_equal: V<'c>,
}

fn coordinates(segment: &Segment) -> Array {
    Array { tensor: segment.tensor, part: Part::Coordinates(segment.level) }
}

/// For each mask, the lanes that it selects, each `width` wide. Lanes left over have their top bit set.
fn packing(width: usize, from_the_top: bool) -> Vec<u32> {
    let row = |mask: usize| {
        let mut row = Vec::from_iter((0..LANES as u32).filter(|&lane| mask >> (lane as usize / width) & 1 == 1));
        row.resize(LANES, u32::MAX);
        if from_the_top {
            row.reverse();
        }
        row
    };
    (0..1 << (LANES / width)).flat_map(row).collect()
}

impl<'c> Emitter<'c> {
    pub(super) fn window(&mut self, window: &Window) {
        let is_narrow = |segment: &Segment| {
            self.item(coordinates(segment)).size() <= 4 && !self.element(segment.tensor).is(Kinds::COMPLEX)
        };
        let is_straight = |side: &Side| side.body.iter().all(|stmt| matches!(stmt, Stmt::Let(..)));
        let suits = window.segments.iter().all(is_narrow) && window.sides.iter().all(is_straight);
        if !(self.assumptions.tuned && self.assumptions.avx2 && suits) || self.writer().element.is(Kinds::COMPLEX) {
            return;
        }
        // Eight `f64`s would go in one register of 512 bits, which makes the whole step a fifth slower on Skylake.
        for limit in ["min-legal-vector-width", "prefer-vector-width"] {
            self.current().add_attribute(AttributeLoc::Function, self.context.create_string_attribute(limit, "256"));
        }
        let first = &window.sides[0].value;
        let same = (first.known().is_some() && window.sides.iter().all(|side| side.value == *first))
            .then(|| self.value(first));
        let is_tagged = window.sides.len() == 2 && same.is_none();
        let fits = self.value(&window.extent).below(if is_tagged { 1 << (32 - TAG_BITS) } else { PAST_END });
        let proceeds = |emitter: &mut Self| {
            window.segments.iter().fold(emitter.value(&window.proceed), |all, segment| {
                let count = emitter.field(segment.tensor, Field::Count(Part::Coordinates(segment.level)));
                all & !count.below(emitter.read(emitter.memory(segment.position), Type::Usize) + LANES)
            })
        };
        self.when(fits, |emitter| emitter.repeat(proceeds, |emitter| emitter.step(window, same)));
    }

    fn step(&mut self, window: &Window, same: Option<V<'c>>) {
        let opened = Vec::from_iter(window.segments.iter().map(|segment| self.open_window(segment)));
        let limit = opened.iter().map(|own| own.limit).reduce(V::min).expect("there is a segment");
        let taken = Vec::from_iter(opened.iter().zip(&window.segments).map(|(own, segment)| {
            let (lanes, count) = if opened.len() == 1 {
                ((limit.whole(1) << own.inside.resize(limit.ty(), false)) - 1, own.inside)
            } else {
                let lanes = self.bits(own.padded.compare(IntPredicate::SLT, (limit + 1).splat(LANES)));
                (lanes, self.builtin("ctpop", &[lanes]).word())
            };
            self.memory(segment.position).store(own.position + count);
            lanes
        }));
        let found = Vec::from_iter(opened[1..].iter().map(|other| self.find(opened[0].padded, other.padded)));
        for ((segment, other), found) in window.segments[1..].iter().zip(&opened[1..]).zip(&found) {
            let aligned = self.rearranged(&[other.values], found.rank, Some(found.is_equal));
            self.fix(segment.value, Lanes::Vector(self.for_register(aligned, self.element(segment.tensor))));
            self.fix(segment.has, Lanes::Vector(found.is_equal));
        }
        let sides =
            window.sides.iter().enumerate().map(|(side, own)| self.side(own, &window.segments[side], opened[side]));
        let (values, kept): (Vec<_>, Vec<_>) = sides.unzip();
        let values = same.map_or(Ok(&values[..]), Err);
        if let [kept] = kept[..] {
            let all = limit.whole(0xff);
            let leaf = |segment: Option<&usize>| segment.map_or(all, |&segment| self.bits(found[segment - 1].is_equal));
            let needed = window.needs.evaluate(&leaf, |x, y| x & y, |x, y| x | y);
            return self.pack(opened[0].stored, taken[0] & needed & kept, values);
        }
        let partners = found[0].is_equal.resize(limit.ty(), false) << (found[0].rank & (LANES - 1));
        let unmatched = !self.builtin("vector.reduce.or", &[partners]);
        self.interleave(
            [opened[0].stored, opened[1].stored],
            [taken[0] & kept[0], taken[1] & unmatched & kept[1]],
            values,
        );
    }

    fn open_window(&mut self, segment: &Segment) -> Opened<'c> {
        let (coordinates, values) = (coordinates(segment), Array { tensor: segment.tensor, part: Part::Values });
        let (position, lane) = (self.read(self.memory(segment.position), Type::Usize), self.int(32));
        let left = self.value(&segment.end) - position;
        let [stored, values] = [coordinates, values].map(|array| {
            self.prefetch_line(self.address(array, position + AHEAD));
            self.address(array, position).load(vector_of(self.stored(self.item(array)), LANES))
        });
        let (stored, inside) = (stored.resize(lane, false), left.min(LANES));
        let padding = self.table("padding", || [[0; LANES], [PAST_END as u32; LANES]].concat());
        let padded = stored | padding.item(lane, self.count(LANES) - inside).load(stored.ty());
        let last = self.load(coordinates, position + (LANES - 1), None).resize(lane, false);
        let limit = self.count(LANES).below(left).select(last, PAST_END - 1);
        Opened { position, stored, padded, limit, inside, values }
    }

    /// A side's values as memory has them, and the bits of the lanes that it keeps.
    fn side(&mut self, side: &Side, segment: &Segment, own: Opened<'c>) -> (V<'c>, V<'c>) {
        self.fix(side.coordinate, Lanes::Vector(own.stored.word()));
        self.fix(segment.value, Lanes::Vector(self.for_register(own.values, self.element(segment.tensor))));
        self.in_lanes(LANES, &side.body);
        let [value, keep] = [&side.value, &side.keep].map(|value| self.lanes(value).vector(LANES));
        (self.for_memory(value, self.writer().element), self.bits(keep))
    }

    /// First which pair of lanes could hold each coordinate, and then which of the two does.
    fn find(&self, wanted: V<'c>, other: V<'c>) -> Found<'c> {
        let [low, high] = [0, 4].map(|start| {
            self.opaque(other.shuffle(self.opaque(other), (0..LANES).map(|lane| start + lane % 4 + lane / 4 * LANES)))
        });
        let in_halves = |lanes: [usize; 4]| low.shuffle(high, lanes.into_iter().chain(lanes.map(|lane| lane + 4)));
        let is_past = |lane: usize| wanted.compare(IntPredicate::SGT, in_halves([lane; 4])).resize(self.int(32), true);
        let pair = wanted.whole(0) - is_past(1) - is_past(3) - is_past(LANES + 1);
        let [is_even, is_odd] = [0, 1].map(|odd| {
            let floats = vector_of(self.held(Type::F32), LANES);
            let candidates = in_halves([0, 2, LANES, LANES + 2].map(|lane| lane + odd)).reread(floats);
            wanted.equals(self.x86("avx.vpermilvar.ps.256", [candidates, pair]).reread(wanted.ty()))
        });
        Found { rank: self.opaque(pair + pair - is_odd.resize(self.int(32), true)), is_equal: is_even | is_odd }
    }

    /// The lanes of one or two vectors that the low bits of `order` name, or zero where not `present`.
    fn rearranged(&self, sources: &[V<'c>], order: V<'c>, present: Option<V<'c>>) -> V<'c> {
        let masked =
            |moved: V<'c>| present.map_or(moved, |present| present.select(moved, moved.with(moved.ty().const_zero())));
        let words = |sources: Vec<V<'c>>| {
            let moved =
                Vec::from_iter(sources.iter().map(|source| self.x86("avx2.permd", [source.reread(order.ty()), order])));
            masked(if let [first, second] = moved[..] {
                (order << 28).compare(IntPredicate::SLT, 0).select(second, first)
            } else {
                moved[0]
            })
        };
        let ty = sources[0].ty();
        match sources[0].lane_bits() {
            32 => words(sources.to_vec()).reread(ty),
            // The low and the high halves of the values move apart.
            64 => {
                let (low, high) = sources.iter().map(|&source| self.split(source)).unzip();
                self.join(words(low), words(high)).reread(ty)
            }
            _ => {
                let wide = sources.iter().map(|source| source.resize(self.int(32), false));
                words(wide.collect()).cast(Opcode::Trunc, ty)
            }
        }
    }

    /// Appends the lanes that `keep` selects. `values` is the one side's, or else one for every entry.
    fn pack(&self, coordinates: V<'c>, keep: V<'c>, values: Result<&[V<'c>], V<'c>>) {
        let ([to_coordinates, to_values], order) = (self.next_entry(), self.packing("pack", keep, 1, false));
        self.store_coordinates(to_coordinates, self.x86("avx2.permd", [coordinates, order]));
        match values {
            Err(same) => self.write(to_values, same.splat(LANES), self.writer().element),
            Ok(&[values]) if values.lane_bits() == 64 => {
                let after_low = to_values.item(self.int(64), self.builtin("ctpop", &[keep & 15]).word());
                for (to, lanes, keep) in [(to_values, 0..4, keep & 15), (after_low, 4..LANES, keep >> 4)] {
                    to.store(self.x86(
                        "avx2.permd",
                        [values.pick(lanes).reread(order.ty()), self.packing("pack_pairs", keep, 2, false)],
                    ));
                }
            }
            Ok(values) => to_values.store(self.rearranged(values, order, None)),
        }
        self.advance(self.builtin("ctpop", &[keep]));
    }

    /// Appends, in order, the lanes that `keep` selects from two windows.
    fn interleave(&self, coordinates: [V<'c>; 2], keep: [V<'c>; 2], values: Result<&[V<'c>], V<'c>>) {
        let ([to_coordinates, to_values], writer) = (self.next_entry(), self.writer());
        let [rising, falling] = [(0, "pack"), (1, "pack_reversed")].map(|(side, table)| {
            let (own, order) = (coordinates[side], self.packing(table, keep[side], 1, side == 1));
            let tagged = if values.is_ok() {
                self.opaque((own << TAG_BITS) | own.numbers(side * LANES..(side + 1) * LANES))
            } else {
                own
            };
            self.x86("avx2.permd", [tagged, order]) | order.op(Opcode::AShr, 31)
        });
        for (half, name) in ["umin", "umax"].into_iter().enumerate() {
            let sorted = self.sort_bitonic(self.builtin(name, &[rising, falling]));
            let (coordinates, values) = match values {
                Ok(sides) => (sorted >> TAG_BITS, self.rearranged(sides, sorted, None)),
                Err(same) => (sorted, self.for_memory(same, writer.element).splat(LANES)),
            };
            self.store_coordinates(to_coordinates.offset(half * LANES * writer.index.size()), coordinates);
            to_values.offset(half * LANES * writer.element.size()).store(values);
        }
        self.advance(self.builtin("ctpop", &[keep[0] | (keep[1] << LANES)]));
    }

    /// Sorts lanes that rise and then fall, or the reverse.
    fn sort_bitonic(&self, lanes: V<'c>) -> V<'c> {
        [4, 2, 1].into_iter().fold(lanes, |x, distance| {
            let y = match distance {
                4 => x.shuffle(self.opaque(x), 4..4 + LANES),
                _ => x.pick((0..LANES).map(|lane| lane ^ distance)),
            };
            let [low, high] = ["umin", "umax"].map(|name| self.builtin(name, &[x, y]));
            low.shuffle(high, (0..LANES).map(|lane| if lane & distance == 0 { lane } else { lane + LANES }))
        })
    }

    /// Eight 64-bit values as their low halves and their high halves.
    fn split(&self, values: V<'c>) -> (V<'c>, V<'c>) {
        let words = values.reread(vector_of(self.int(32).into(), 2 * LANES));
        let [x, y] =
            [0, 4].map(|start| self.opaque(words.pick((start..start + 4).chain(start + LANES..start + LANES + 4))));
        [0, 1].map(|half| self.opaque(x.shuffle(y, [0, 2, 8, 10, 4, 6, 12, 14].map(|lane| lane + half)))).into()
    }

    /// Undoes [`split`](Self::split).
    fn join(&self, low: V<'c>, high: V<'c>) -> V<'c> {
        let [x, y] =
            [0, 2].map(|start| self.opaque(low.shuffle(high, [0, 8, 1, 9, 4, 12, 5, 13].map(|lane| lane + start))));
        let [first, second] =
            [0, 4].map(|start| self.opaque(x.shuffle(y, (start..start + 4).chain(start + LANES..start + LANES + 4))));
        first.shuffle(second, 0..2 * LANES)
    }

    fn store_coordinates(&self, to: V<'c>, coordinates: V<'c>) {
        to.store(coordinates.resize(self.held(self.writer().index), false));
    }

    fn packing(&self, name: &str, mask: V<'c>, width: usize, from_the_top: bool) -> V<'c> {
        let row = vector_of(self.int(32).into(), LANES);
        self.table(name, || packing(width, from_the_top)).item(row, mask.word()).load(row)
    }

    /// One bit for each of eight conditions.
    fn bits(&self, conditions: V<'c>) -> V<'c> {
        self.opaque(conditions.reread(self.int(8)).resize(self.int(32), false))
    }

    fn x86(&self, name: &str, operands: [V<'c>; 2]) -> V<'c> {
        self.intrinsic(&format!("x86.{name}"), &[], &operands).expect("it has a value")
    }

    /// Hides where a value came from. The optimiser otherwise fuses quick shuffles into slow ones,
    /// and moves logic on masks back into vectors.
    fn opaque(&self, value: V<'c>) -> V<'c> {
        if value.raw.as_instruction_value().is_none() {
            return value;
        }
        let (ty, register) =
            (value.ty().fn_type(&[value.ty().into()], false), if value.lanes().is_some() { "=x,0" } else { "=r,0" });
        let nothing = self.context.create_inline_asm(ty, String::new(), register.to_owned(), false, false, None, false);
        let call = built(self.builder.build_indirect_call(ty, nothing, &[value.raw.into()], ""));
        for attribute in ["nounwind", "willreturn", "memory"] {
            call.add_attribute(AttributeLoc::Function, self.attribute(attribute));
        }
        self.wrap(call.try_as_basic_value().unwrap_basic())
    }
}
