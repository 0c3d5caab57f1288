//! The phases that are the same for every kernel, from which the runtime makes scans and sorts.
//!
//! Each is given its arrays and then its numbers, in the order in which they are named here.

use super::{Builder, GROUP, Phase, declare, offset, store, when};
use crate::expr::{Op, Type};
use crate::loops::{Array, Block, Search, Value, bisect};
use std::collections::HashMap;

/// How many neighbouring items each invocation of a scan adds up by itself.
pub const SCANNED: usize = 4;
/// The bits of a key that one pass of a sort looks at.
pub const DIGIT: usize = 4;
/// A scan takes any larger count as this, so that it cannot wrap. No device has room for so many.
const TOO_MANY: usize = 1 << 48;
/// One byte can count the invocations of a group, so a word counts them for this many digits.
const COUNTERS: usize = 8;

/// The phases by name, and the types of their arrays.
pub fn library() -> (Vec<(&'static str, Phase)>, HashMap<Array, Type>) {
    let out = &mut Builder::default();
    let phases = vec![
        ("SCAN_TILES", scan_tiles(out)),
        ("OFFSET_TILES", offset_tiles(out)),
        ("LOCATE", locate(out)),
        ("LOAD_KEYS", load_keys(out)),
        ("COUNT_DIGITS", count_digits(out)),
        ("MOVE_DIGITS", move_digits(out)),
    ];
    (phases, std::mem::take(&mut out.items))
}

impl Builder {
    /// Also gives the item.
    fn parameters<const ARRAYS: usize, const NUMBERS: usize>(&mut self) -> ([Array; ARRAYS], [Value; NUMBERS], Value) {
        let arrays = std::array::from_fn(|_| self.array(Type::Usize));
        (arrays, std::array::from_fn(|_| self.var(Type::Usize)), self.var(Type::Usize))
    }
}

/// The runtime gives the count of a phase of the library.
fn phase(item: &Value, work: Block) -> Phase {
    Phase { is_bounded: true, ..Phase::new("is of the library", item, 0.into(), work) }
}

fn shifted(op: Op, value: Value, by: Value) -> Value {
    Value::apply(op, Type::Usize, vec![value, by.cast(Type::U32)])
}

/// Scans each group's tile by itself, and writes its sum. The last item counts as zero.
fn scan_tiles(out: &mut Builder) -> Phase {
    let ([items, sums], [count], item) = out.parameters();
    let places = Vec::from_iter((0..SCANNED).map(|k| item.clone() * SCANNED + k));
    let terms = Vec::from_iter(places.iter().map(|_| out.var(Type::Usize)));
    let read =
        |at: &Value| Value::load(items, Type::Usize, at.clone(), (at.clone() + 1).below(&count)).min(TOO_MANY.into());
    let mut phase = phase(&item, terms.iter().zip(&places).map(|(term, at)| declare(term, read(at))).collect());
    let from = |first: usize| terms[first..].iter().fold(0.into(), |all: Value, term| all + term.clone());
    let sum = out.sum_group(&mut phase, &[from(0)]).remove(0);
    for (k, at) in places.into_iter().enumerate() {
        phase.then(when(at.below(&count), vec![store(items, at, sum.clone() - from(k))]));
    }
    phase.then(when(phase.is_last_of_group(), vec![store(sums, phase.group(), sum)]));
    phase
}

/// Adds to each item what the tiles before its own hold.
fn offset_tiles(out: &mut Builder) -> Phase {
    let ([items, sums], [], item) = out.parameters();
    let before = offset(sums, item.clone() / (GROUP * SCANNED));
    phase(&item, vec![store(items, item.clone(), offset(items, item.clone()) + before)])
}

fn locate(out: &mut Builder) -> Phase {
    let ([offsets, firsts], [last], item) = out.parameters();
    let holds = |parent: &Value| (item.clone() * GROUP).below(&offset(offsets, parent.clone() + 1));
    let Search { block: search, found: first } = bisect(&mut out.vars, "", 0.into()..last, holds);
    phase(&item, [search, vec![store(firsts, item.clone(), first)]].concat())
}

/// A pair has 32 bits of an entry's key in its high half, and the entry's number in its low half.
fn load_keys(out: &mut Builder) -> Phase {
    let ([keys, pairs], [shift, is_begun], item) = out.parameters();
    let is_begun = Value::from(0).below(&is_begun);
    let held = Value::load(pairs, Type::Usize, item.clone(), is_begun.clone()) & u32::MAX as usize;
    let entry = is_begun.select(held, item.clone());
    let key = shifted(Op::Shr, offset(keys, entry.clone()), shift);
    phase(&item, vec![store(pairs, item.clone(), shifted(Op::Shl, key, 32.into()) | entry)])
}

/// Gives the digit of each pair, and a way to ask how many of the group's pairs up to it have some digit.
fn rank_digits(
    out: &mut Builder,
    pairs: Array,
    shift: Value,
    item: &Value,
) -> (Phase, Value, impl Fn(Value) -> Value + use<>) {
    let digit = out.var(Type::Usize);
    let bits = shifted(Op::Shr, offset(pairs, item.clone()), shift) % (1 << DIGIT);
    let mut phase = phase(item, vec![declare(&digit, bits)]);
    let place = |digit: &Value| digit.clone() % COUNTERS * 8;
    let is_low = |digit: &Value| digit.below(&COUNTERS.into());
    let one = shifted(Op::Shl, 1.into(), place(&digit));
    let terms = [is_low(&digit).select(one.clone(), 0.into()), is_low(&digit).select(0.into(), one)];
    let sums = out.sum_group(&mut phase, &terms);
    let count = move |digit: Value| {
        shifted(Op::Shr, is_low(&digit).select(sums[0].clone(), sums[1].clone()), place(&digit)) & 0xFF
    };
    (phase, digit, count)
}

fn count_digits(out: &mut Builder) -> Phase {
    let ([pairs, counts], [shift, groups], item) = out.parameters();
    let (mut phase, _, count) = rank_digits(out, pairs, shift, &item);
    let each =
        (0..1_usize << DIGIT).map(|digit| store(counts, groups.clone() * digit + phase.group(), count(digit.into())));
    phase.then(when(phase.is_last_of_group(), each.collect()));
    phase
}

/// `counts` have been scanned.
fn move_digits(out: &mut Builder) -> Phase {
    let ([pairs, counts, moved], [shift, groups, total], item) = out.parameters();
    let (mut phase, digit, count) = rank_digits(out, pairs, shift, &item);
    let slot = offset(counts, groups * digit.clone() + phase.group()) + count(digit) - 1;
    phase.then(when(item.below(&total), vec![store(moved, slot, offset(pairs, item))]));
    phase
}
