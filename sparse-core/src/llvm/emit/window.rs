//! A window of the loop IR goes in, and a loop that merges a vector of coordinates at a time comes out.
//!
//! The method is that of the runtime's `window` module, which explains it. It is written out again
//! here because a call for each step would cost more than the step.

use super::Emitter;
use super::ir::{V, vector_of};
use super::lanes::Lanes;
use super::operands::LINE;
use crate::expr::{Kinds, Type};
use crate::llvm::abi::Field;
use crate::loops::{Array, Lead, Part, Segment, Side, Stmt, Window};
use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;

/// Bytes ahead that each step asks memory for.
const AHEAD: usize = 1024;
/// What lanes past a segment's end compare as.
const PAST_END: usize = i32::MAX as usize;

/// The next entries of a segment.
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
#[derive(Clone, Copy)]
struct Found<'c> {
    rank: V<'c>,
    is_equal: V<'c>,
}

fn coordinates(segment: &Segment) -> Array {
    Array { tensor: segment.tensor, part: Part::Coordinates(segment.level) }
}

impl<'c> Emitter<'c> {
    pub(super) fn window(&mut self, window: &Window) {
        let (lanes, is_real) = (self.assumptions.lanes, |ty: Type| !ty.is(Kinds::COMPLEX));
        let is_straight = |side: &Side| side.body.iter().all(|stmt| matches!(stmt, Stmt::Let(..)));
        let suits = window.segments.iter().all(|segment| is_real(self.element(segment.tensor)))
            && window.sides.iter().all(is_straight)
            && is_real(self.writer().element);
        if !(self.assumptions.tuned && lanes > 0 && suits) {
            return;
        }
        for limit in ["min-legal-vector-width", "prefer-vector-width"] {
            let bits = self.context.create_string_attribute(limit, &(32 * lanes).to_string());
            self.current().add_attribute(AttributeLoc::Function, bits);
        }
        let same = window.same_value().map(|same| self.value(same));
        let largest = if window.is_tagged() { 1 << (32 - self.tag_bits()) } else { PAST_END };
        let fits = self.value(&window.pays) & self.value(&window.extent).below(largest);
        let proceeds = |emitter: &mut Self| {
            window.segments.iter().fold(emitter.value(&window.proceed), |all, segment| {
                let count = emitter.field(segment.tensor, Field::Count(Part::Coordinates(segment.level)));
                all & !count.below(emitter.read(emitter.memory(segment.position), Type::Usize) + lanes)
            })
        };
        self.when(fits, |emitter| emitter.repeat(proceeds, |emitter| emitter.step(window, same)));
    }

    fn step(&mut self, window: &Window, same: Option<V<'c>>) {
        let opened = Vec::from_iter(window.segments.iter().map(|segment| self.open_window(segment)));
        let (leader, taken) = self.take(window, &opened);
        let found = Vec::from_iter((0..opened.len()).map(|number| {
            let (segment, own) = (&window.segments[number], opened[number]);
            let [rank, is_equal] =
                (number >= window.first_looked_up()).then(|| self.find(leader.padded, own.padded))?;
            self.fix_values(segment, self.rearranged(&[own.values], rank, Some(is_equal)));
            self.fix(segment.has, Lanes::Vector(is_equal));
            Some(Found { rank, is_equal })
        }));
        let found = |segment: usize| found[segment].expect("it was looked up");
        let sides = window.sides.iter().enumerate().map(|(number, side)| {
            if window.lead != Lead::Merged {
                self.fix_values(&window.segments[number], opened[number].values);
            }
            self.side(side, if number == 0 { leader.stored } else { opened[1].stored })
        });
        let (values, kept): (Vec<_>, Vec<_>) = sides.unzip();
        let values = same.map_or(Ok(&values[..]), Err);
        if let [kept] = kept[..] {
            let leaf = |segment: Option<&usize>| segment.map_or(kept, |&segment| self.bits(found(segment).is_equal));
            let needed = window.needs.evaluate(&leaf, |x, y| x & y, |x, y| x | y);
            return self.pack(leader.stored, taken[0] & needed & kept, values);
        }
        let partners = found(1).is_equal.resize(self.int(32), false) << (found(1).rank & (self.assumptions.lanes - 1));
        let unmatched = !self.builtin("vector.reduce.or", &[partners]);
        self.interleave(
            [leader.stored, opened[1].stored],
            [taken[0] & kept[0], taken[1] & unmatched & kept[1]],
            values,
        );
    }

    /// Advances the segments. Gives the window that leads, and the lanes that this step takes from it and the others.
    fn take(&self, window: &Window, opened: &[Opened<'c>]) -> (Opened<'c>, Vec<V<'c>>) {
        let (width, mut leader) = (self.assumptions.lanes, opened[0]);
        let mut limit = opened.iter().map(|own| own.limit).reduce(V::min).expect("there is a segment").splat(width);
        if window.lead == Lead::Merged {
            leader.padded = self.merged(opened);
            leader.stored = leader.padded.below(PAST_END).select(leader.padded, 0);
            limit = leader.padded.pick(vec![width - 1; width]).min(PAST_END - 1);
        }
        let up_to_limit = |own: &Opened<'c>| self.bits(own.padded.compare(IntPredicate::SLT, limit + 1));
        let mut taken = Vec::from_iter(opened.iter().zip(&window.segments).map(|(own, segment)| {
            let (lanes, count) = if opened.len() == 1 {
                ((own.limit.whole(1) << own.inside.resize(own.limit.ty(), false)) - 1, own.inside)
            } else {
                let lanes = up_to_limit(own);
                (lanes, self.builtin("ctpop", &[lanes]).word())
            };
            self.memory(segment.position).store(own.position + count);
            lanes
        }));
        if window.lead == Lead::Merged {
            taken[0] = up_to_limit(&leader);
        }
        (leader, taken)
    }

    /// The least coordinates of all, each once, and padded.
    fn merged(&self, opened: &[Opened<'c>]) -> V<'c> {
        if let [only] = opened {
            return only.padded;
        }
        let (first, second) = opened.split_at(opened.len() / 2);
        let (rising, other) = (self.merged(first), self.merged(second));
        let falling = self.compress_padded(other, self.bits(!self.find(other, rising)[1]), true);
        self.sort_bitonic(self.builtin("umin", &[rising, falling]))
    }

    fn fix_values(&mut self, segment: &Segment, values: V<'c>) {
        self.fix(segment.value, Lanes::Vector(self.for_register(values, self.element(segment.tensor))));
    }

    fn open_window(&mut self, segment: &Segment) -> Opened<'c> {
        let (coordinates, values) = (coordinates(segment), Array { tensor: segment.tensor, part: Part::Values });
        let (position, lane) = (self.read(self.memory(segment.position), Type::Usize), self.int(32));
        let (left, lanes) = (self.value(&segment.end) - position, self.assumptions.lanes);
        let [stored, values] = [coordinates, values].map(|array| {
            self.ask_ahead(self.address(array, position), lanes * self.item(array).size());
            self.address(array, position).load(vector_of(self.stored(self.item(array)), lanes))
        });
        let (stored, inside) = (stored.resize(lane, false), left.min(lanes));
        let padding = self.table("padding", || [0, PAST_END as u32].map(|lane| vec![lane; lanes]).concat());
        let padded = stored | padding.item(lane, self.count(lanes) - inside).load(stored.ty());
        let last = self.load(coordinates, position + (lanes - 1), None).resize(lane, false);
        let limit = self.count(lanes).below(left).select(last, PAST_END - 1);
        Opened { position, stored, padded, limit, inside, values }
    }

    /// A side's values as memory has them, and the bits of the lanes that it keeps.
    fn side(&mut self, side: &Side, coordinates: V<'c>) -> (V<'c>, V<'c>) {
        self.fix(side.coordinate, Lanes::Vector(coordinates.word()));
        self.in_lanes(self.assumptions.lanes, &side.body);
        let [value, keep] = [&side.value, &side.keep].map(|value| self.lanes(value).vector(self.assumptions.lanes));
        (self.for_memory(value, self.writer().element), self.bits(keep))
    }

    /// Appends the lanes that `keep` selects. `values` is the one side's, or else one for every entry.
    fn pack(&self, coordinates: V<'c>, keep: V<'c>, values: Result<&[V<'c>], V<'c>>) {
        let (lanes, half) = (self.assumptions.lanes, self.assumptions.lanes / 2);
        let [to_coordinates, to_values] = self.next_entries(half);
        self.store_coordinates(to_coordinates, self.compress(coordinates, keep));
        match values {
            Err(same) => self.write(to_values, same.splat(lanes), self.writer().element),
            Ok(&[values]) if values.lane_bits() == 64 => {
                let low = keep & ((1 << half) - 1);
                let after_low = to_values.item(self.int(64), self.builtin("ctpop", &[low]).word());
                to_values.store(self.compress(values.pick(0..half), low));
                after_low.store(self.compress(values.pick(half..lanes), keep >> half));
            }
            Ok(values) => to_values.store(self.by_words(values, &|words| self.compress(words[0], keep))),
        }
        self.advance(self.builtin("ctpop", &[keep]));
    }

    /// Appends, in order, the lanes that `keep` selects from two windows.
    fn interleave(&self, coordinates: [V<'c>; 2], keep: [V<'c>; 2], values: Result<&[V<'c>], V<'c>>) {
        let (lanes, writer) = (self.assumptions.lanes, self.writer());
        let [to_coordinates, to_values] = self.next_entries(lanes);
        let [rising, falling] = [0, 1].map(|side| {
            let own = coordinates[side];
            let tagged = || self.opaque((own << self.tag_bits()) | own.numbers(side * lanes..(side + 1) * lanes));
            self.compress_padded(if values.is_ok() { tagged() } else { own }, keep[side], side == 1)
        });
        for (half, name) in ["umin", "umax"].into_iter().enumerate() {
            let sorted = self.sort_bitonic(self.builtin(name, &[rising, falling]));
            let (coordinates, values) = match values {
                Ok(sides) => (sorted >> self.tag_bits(), self.rearranged(sides, sorted, None)),
                Err(same) => (sorted, self.for_memory(same, writer.element).splat(lanes)),
            };
            self.store_coordinates(to_coordinates.offset(half * lanes * writer.index.size()), coordinates);
            to_values.offset(half * lanes * writer.element.size()).store(values);
        }
        self.advance(self.builtin("ctpop", &[keep[0] | (keep[1] << lanes)]));
    }

    /// Where the next entry goes. It asks memory for later ones, about `count` for each step.
    fn next_entries(&self, count: usize) -> [V<'c>; 2] {
        let ([coordinates, values], writer) = (self.next_entry(), self.writer());
        self.ask_ahead(coordinates, count * writer.index.size());
        self.ask_ahead(values, count * writer.element.size());
        [coordinates, values]
    }

    fn ask_ahead(&self, start: V<'c>, bytes: usize) {
        (0..bytes).step_by(LINE).for_each(|offset| self.prefetch_line(start.offset(AHEAD + offset)));
    }

    /// The bits of a lane's number, among those of two windows.
    fn tag_bits(&self) -> usize {
        self.assumptions.lanes.ilog2() as usize + 1
    }

    fn store_coordinates(&self, to: V<'c>, coordinates: V<'c>) {
        to.store(coordinates.resize(self.held(self.writer().index), false));
    }
}
