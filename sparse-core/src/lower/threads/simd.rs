//! The SIMD merge, which takes a vector of each operand's coordinates at a time.
//!
//! A step loads the next lanes of each segment. Every coordinate up to the least of their last ones is then in sight,
//! so those lanes can be matched, computed and stored without looking further, and the count of them is all that the
//! next step waits for. With four lanes:
//!
//! ```text
//! a: [1 3 4 9]   b: [3 4 5 6]   limit 6, so 3 lanes of a are taken and 4 of b
//! a * b keeps 3 and 4, which a finds in b
//! a + b keeps 1, 3, 4 from a, and 5, 6 which only b has, and sorts the two lists together
//! ```
//!
//! It stops where a vector would reach past the end of an array. The scalar loops after it do the rest.

use super::vectors::{Matches, Vectors, first_lanes, lanes, word};
use crate::expr::{Op, Type};
use crate::ids::{FlagsId, ItemsId, WordsId};
use crate::loops::{
    Instruction, ItemOp, LaneInput, Lanewise, Map, PADDING, Query, Stmt, Value, Vector, WordOp, WriteOp,
};
use crate::lower::builder::ScopeKind;
use crate::lower::cursors::Cursor;
use crate::lower::expressions::Speculated;
use crate::lower::iterators::Iter;
use crate::lower::loops::Loop;
use crate::plan::{Lead, SimdMerge};
use crate::tuning::SIMD_ENTRIES;

/// The next coordinates of a segment, or of several that have been merged.
#[derive(Clone, Copy)]
struct Coordinates {
    /// Even the lanes past the segment are inside the shape, so the body can be run on them.
    stored: WordsId,
    /// Here those lanes are [`PADDING`], so that all are sorted.
    padded: WordsId,
}

/// What a step has loaded of one segment.
struct Loaded {
    coordinates: Coordinates,
    values: ItemsId,
    ty: Type,
    /// How many lanes are inside the segment.
    inside: Value,
    /// Every coordinate of the segment up to this one is among the lanes.
    limit: Value,
}

/// An operand, lane by lane, as the body sees it.
#[derive(Clone, Copy)]
struct Operand {
    /// Its place in the merge's order.
    segment: usize,
    values: ItemsId,
    /// `None` if it has every lane's coordinate.
    found: Option<FlagsId>,
}

/// What the body gives for one side.
struct Computed {
    values: ItemsId,
    /// The value of every lane, if that is a constant, as when a comparison stores only `true`.
    constant: Option<Value>,
    /// The bits of the lanes where the guard holds.
    kept: Value,
}

pub fn write(active: &Loop<'_>, plan: &SimdMerge) {
    let code = active.values.code;
    let output = active.plan.segment.expect("only a loop that appends is merged in vectors").tensor;
    let iters = Vec::from_iter(plan.order.iter().map(|&number| &active.iters[number]));
    let merge = VectorLoop { active, plan, iters, vectors: Vectors { code, output } };
    let body = code.block(|| {
        let (step, is_tagged) = code.scope(ScopeKind::default(), || merge.step());
        let vectors = merge.vectors;
        let largest = match is_tagged {
            true => Value::from(1) << (word(u32::BITS) - vectors.tag_bits()),
            false => (PADDING as usize).into(),
        };
        let fits_lanes = active.values.ranges.extent(active.plan.index).below(&largest);
        let is_in_array = |iter: &&Iter<'_>| {
            (iter.position.clone() + lanes()).compare(Op::Le, &Value::ask(Query::Count(iter.coordinates)))
        };
        let has_more = active.holds(&|number| active.iters[number].has_more());
        let proceeds = has_more & Value::all(merge.iters.iter().map(is_in_array));
        code.when(pays(&active.iters) & fits_lanes, || code.emit(Stmt::While(proceeds, step)));
    });
    code.emit(Stmt::Simd(body));
}

/// The length of each segment decides only where most are short, so that the choice is predictable.
fn pays(iters: &[Iter<'_>]) -> Value {
    let are_short = Value::all(iters.iter().map(|iter| Value::are_shorter(iter.coordinates, SIMD_ENTRIES)));
    !are_short | Value::from(2 * SIMD_ENTRIES * iters.len()).below(&Value::sum(iters.iter().map(Iter::remaining)))
}

struct VectorLoop<'l, 'a> {
    active: &'l Loop<'a>,
    plan: &'l SimdMerge,
    /// In the merge's order.
    iters: Vec<&'l Iter<'a>>,
    vectors: Vectors<'a>,
}

impl VectorLoop<'_, '_> {
    /// Gives whether coordinates carry the numbers of their lanes through a sort, which leaves them fewer bits.
    fn step(&self) -> bool {
        let vectors = self.vectors;
        let loaded = Vec::from_iter(self.iters.iter().map(|iter| self.load(iter)));
        let (leader, taken) = match self.plan.lead {
            Lead::Merged => self.take_merged(&loaded),
            Lead::First | Lead::Both => (loaded[0].coordinates, self.take_to_limit(&loaded)),
        };
        let look_up = |(segment, loaded): (usize, &Loaded)| {
            (segment > 0 || self.plan.lead == Lead::Merged)
                .then(|| vectors.find(leader.padded, loaded.coordinates.padded))
        };
        let matches = Vec::from_iter(loaded.iter().enumerate().map(look_up));
        let operands = loaded.iter().zip(&matches).enumerate().map(|(segment, (loaded, matches))| match *matches {
            Some(Matches { rank, found }) => {
                let aligned = ItemOp::Align { items: loaded.values, order: rank, flags: found };
                Operand { segment, values: vectors.items(loaded.ty, aligned), found: Some(found) }
            }
            None => Operand { segment, values: loaded.values, found: None },
        });
        let first = self.compute(0, leader, &Vec::from_iter(operands));
        let matches = |segment: usize| matches[segment].expect("it was looked up");

        if self.plan.lead != Lead::Both {
            let has = |segment: Option<&usize>| match segment {
                Some(&segment) => vectors.bits(matches(segment).found),
                None => taken[0].clone(),
            };
            let needed = self.plan.needs.evaluate(&has, |x, y| x & y, |x, y| x | y);
            self.pack(leader, taken[0].clone() & needed & first.kept.clone(), &first);
            return false;
        }
        let other = loaded[1].coordinates;
        let second = self.compute(1, other, &[Operand { segment: 1, values: loaded[1].values, found: None }]);
        let only_second = taken[1].clone() & !vectors.partners(matches(1));
        let keep = [taken[0].clone() & first.kept.clone(), only_second & second.kept.clone()];
        self.interleave([leader, other], keep, [first, second])
    }

    fn load(&self, iter: &Iter<'_>) -> Loaded {
        let Vectors { code, .. } = self.vectors;
        let at = iter.position.clone();
        let left = code.name(&iter.named("left"), iter.remaining());
        let inside = code.name(&iter.named("inside"), left.clone().min(lanes()));
        let stored = self.vectors.words(WordOp::Load { array: iter.coordinates, at: at.clone() });
        // A lone segment is never compared with another.
        let is_alone = self.iters.len() == 1;
        let padded =
            if is_alone { stored } else { self.vectors.words(WordOp::Pad { words: stored, count: inside.clone() }) };
        let last = iter.at(at.clone() + lanes() - 1).coordinate(true.into()).cast(Type::U32);
        let limit = code.name(&iter.named("limit"), lanes().below(&left).select(last, word(PADDING - 1)));
        let ty = self.active.values.kernel.tensor_of(iter.plan.access).element;
        let values = self.vectors.items(ty, ItemOp::Load { array: iter.values, at });
        Loaded { coordinates: Coordinates { stored, padded }, values, ty, inside, limit }
    }

    /// Advances each segment past the coordinates that all have in sight. Gives the bits of those lanes.
    fn take_to_limit(&self, loaded: &[Loaded]) -> Vec<Value> {
        let vectors = self.vectors;
        if let [only] = loaded {
            self.advance(0, only.inside.clone());
            return vec![vectors.code.name("taken", first_lanes(&only.inside))];
        }
        let limit = loaded.iter().map(|loaded| loaded.limit.clone()).reduce(Value::min).expect("there are segments");
        let past_limit = vectors.splat(limit + word(1));
        let take = |(segment, loaded): (usize, &Loaded)| {
            let taken = vectors.bits(vectors.above(past_limit, loaded.coordinates.padded));
            self.advance(segment, vectors.count_ones(taken.clone()));
            taken
        };
        loaded.iter().enumerate().map(take).collect()
    }

    /// Merges the segments' coordinates into one vector, and advances each past those that it has there. Gives that
    /// vector, and the bits of its lanes that are in use.
    fn take_merged(&self, loaded: &[Loaded]) -> (Coordinates, Vec<Value>) {
        let vectors = self.vectors;
        let padded = vectors.merged(&Vec::from_iter(loaded.iter().map(|loaded| loaded.coordinates.padded)));
        let is_used = vectors.above(vectors.splat(word(PADDING)), padded);
        let stored = vectors.words(WordOp::Keep { words: padded, flags: is_used });
        let last_lane = vectors.splat((lanes() - 1).cast(Type::U32));
        let last = vectors.words(WordOp::Permute { words: padded, order: last_lane });
        let limit = vectors.binary(Lanewise::Min, last, vectors.splat(word(PADDING - 1)));
        for (segment, loaded) in loaded.iter().enumerate() {
            let beyond = vectors.bits(vectors.above(loaded.coordinates.padded, limit));
            self.advance(segment, lanes() - vectors.count_ones(beyond));
        }
        (Coordinates { stored, padded }, vec![vectors.bits(is_used)])
    }

    fn advance(&self, segment: usize, count: Value) {
        let position = &self.iters[segment].position;
        self.vectors.code.set(position, position.clone() + count);
    }

    /// Runs the body of a side in every lane.
    fn compute(&self, side: usize, coordinates: Coordinates, operands: &[Operand]) -> Computed {
        let code = self.vectors.code;
        let mut inputs = Vec::new();
        let mut input = |name: &str, ty: Type, vector: Vector| {
            let (var, value) = code.new_var(name, ty);
            inputs.push(LaneInput { var, vector });
            value
        };
        let coordinate = input(self.active.index_name(), Type::Usize, Vector::Words(coordinates.stored));
        let cursors = Vec::from_iter(operands.iter().map(|operand| {
            let iter = self.iters[operand.segment];
            let ty = self.active.values.kernel.tensor_of(iter.plan.access).element;
            let value = Some(input(&iter.named("value"), ty, Vector::Items(operand.values)));
            let present =
                operand.found.map_or(true.into(), |found| input(&iter.named("has"), Type::Bool, Vector::Flags(found)));
            (iter, Some(Cursor { value, present, ..Cursor::at(0.into()) }))
        }));
        let side = &self.plan.sides[side];
        let (body, Speculated { keep, value }) = code.scope(ScopeKind::default(), || {
            self.active.at(coordinate, cursors, || self.active.values.speculate(side.body, &side.implied))
        });
        let results = code.new_items(value.ty);
        let (kept_var, kept) = code.new_var("kept", Type::U32);
        let constant = value.known().map(|_| value.clone());
        let kept = if keep.truth() == Some(true) { word(u32::MAX) } else { kept };
        self.vectors.emit(Instruction::Map(Map { inputs, body, value, results, keep, kept: kept_var }));
        Computed { values: results, constant, kept }
    }

    /// Appends the lanes that `keep` selects.
    fn pack(&self, coordinates: Coordinates, keep: Value, computed: &Computed) {
        let vectors = self.vectors;
        let bits = vectors.code.name("keep", keep);
        vectors.write(WriteOp::Prefetch { halves: 1 });
        let words = vectors.words(WordOp::Compress { words: coordinates.stored, bits: bits.clone() });
        vectors.write(WriteOp::Coordinates { words, skipped: 0 });
        vectors.write(match &computed.constant {
            Some(constant) => WriteOp::Values { items: vectors.splat_item(constant), skipped: 0 },
            None => WriteOp::CompressedValues { items: computed.values, bits: bits.clone() },
        });
        vectors.write(WriteOp::Advance(vectors.count_ones(bits)));
    }

    /// Appends, in order, the lanes that `keep` selects from two sides, of which no two have one coordinate. Unless all
    /// values are the same, each coordinate is tagged with its lane, so that its value can follow it through the sort.
    fn interleave(&self, sides: [Coordinates; 2], keep: [Value; 2], [first, second]: [Computed; 2]) -> bool {
        let vectors = self.vectors;
        let code = vectors.code;
        let constant = first.constant.filter(|constant| Some(constant) == second.constant.as_ref());
        let keep = keep.map(|bits| code.name("keep", bits));
        let count = vectors.count_ones(keep[0].clone() | (keep[1].clone() << lanes().cast(Type::U32)));
        let tag_bits = constant.is_none().then(|| vectors.splat(vectors.tag_bits()));
        // One list rises and the other falls, so the lesser of each pair of lanes are the least half, and are bitonic.
        let [rising, falling] = [0, 1].map(|side| {
            let stored = sides[side].stored;
            let words = tag_bits.map_or(stored, |tag_bits| vectors.tagged(stored, tag_bits, lanes() * side));
            vectors.words(WordOp::CompressPadded { words, bits: keep[side].clone(), is_reversed: side == 1 })
        });
        let sorted = |half: Lanewise| vectors.words(WordOp::SortBitonic(vectors.binary(half, rising, falling)));
        vectors.write(WriteOp::Prefetch { halves: 2 });
        if let Some(constant) = &constant {
            vectors.write(WriteOp::Coordinates { words: sorted(Lanewise::Min), skipped: 0 });
            code.when(lanes().below(&count), || {
                vectors.write(WriteOp::Coordinates { words: sorted(Lanewise::Max), skipped: 1 });
            });
            let items = vectors.splat_item(constant);
            (0..2).for_each(|skipped| vectors.write(WriteOp::Values { items, skipped }));
        }
        if let Some(tag_bits) = tag_bits {
            let ty = self.active.values.kernel.tensors[vectors.output].element;
            for (skipped, order) in [Lanewise::Min, Lanewise::Max].map(sorted).into_iter().enumerate() {
                let items = vectors.items(ty, ItemOp::PermuteTwo { low: first.values, high: second.values, order });
                let words = vectors.binary(Lanewise::ShiftRight, order, tag_bits);
                vectors.write(WriteOp::Coordinates { words, skipped });
                vectors.write(WriteOp::Values { items, skipped });
            }
        }
        vectors.write(WriteOp::Advance(count));
        tag_bits.is_some()
    }
}
