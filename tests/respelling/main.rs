//! Every spelling of a formula gives the same answer, in about as many of the interpreter's steps.
//!
//! The spellings differ in their brackets, the nesting of their reductions, the order of their factors and indices,
//! `get` against `[]`, the formats of their operands, and a branch around the whole. `SPARSE_FORMULAS` sets the count.

#[path = "../random/draw.rs"]
mod draw;
mod formulas;

use draw::Draw;
use formulas::{Formula, Semiring};
use sparse_core::expr::Constant;
use sparse_core::kernel::Backend;
use sparse_core::loops::interpreter::{self, Data, Fault, Host};
use std::collections::BTreeMap;

const SPELLINGS: usize = 4;
/// A search costs a few times what a scan does. Rows times columns would cost twenty times and more.
const MOST_RATIO: usize = 4;
/// However little of an operand the formula needs, one in another format may have to be read whole, and copied.
const STEPS_FOR_AN_ENTRY: usize = 80;
const SIZE: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pattern {
    /// Two entries in each row.
    Even,
    /// The first row and the first column are full.
    Star,
    /// The same as `Even`, but far apart in a huge shape.
    Hypersparse,
}

type Entries = BTreeMap<Vec<usize>, i128>;

fn operand(draw: &mut Draw, rank: usize, is_sparse: bool, pattern: Pattern) -> Entries {
    let places: Vec<_> = match (rank, pattern) {
        (1, _) if is_sparse => (0..4).map(|_| vec![draw.below(SIZE)]).collect(),
        (1, _) => (0..SIZE).map(|at| vec![at]).collect(),
        (_, Pattern::Star) => (1..SIZE).flat_map(|leaf| [vec![0, leaf], vec![leaf, 0]]).collect(),
        _ => (0..2 * SIZE).map(|entry| vec![entry / 2, draw.below(SIZE)]).collect(),
    };
    let spacing = if pattern == Pattern::Hypersparse { 1 << 33 } else { 1 };
    places.into_iter().map(|at| (at.iter().map(|at| at * spacing).collect(), 1 + draw.below(4) as i128)).collect()
}

/// Joins the operands one by one, and sums out each index once no later one has it. It shares nothing with the compiler.
fn oracle(formula: &Formula, inputs: &[Entries]) -> Entries {
    let plus = |x: i128, y: i128| match formula.semiring {
        Semiring::PlusTimes => x + y,
        Semiring::MinPlus => x.min(y),
        Semiring::MaxPlus | Semiring::MaxMin | Semiring::OrAnd => x.max(y),
    };
    let times = |x: i128, y: i128| match formula.semiring {
        Semiring::PlusTimes => x * y,
        Semiring::MinPlus | Semiring::MaxPlus => x + y,
        Semiring::MaxMin => x.min(y),
        Semiring::OrAnd => 1,
    };
    let mut left = Vec::from_iter(formula.operands.iter().zip(&formula.tensors));
    left.sort_by_key(|(operand, _)| (operand.indices.iter().max().copied(), operand.indices.len() == 1));
    let mut partial = BTreeMap::from([([None; 5], None)]);
    for (number, &(operand, &tensor)) in left.iter().enumerate() {
        let is_needed = |index: usize| {
            formula.kept.contains(&index) || left[number + 1..].iter().any(|later| later.0.indices.contains(&index))
        };
        let mut joined = BTreeMap::<[Option<usize>; 5], Option<i128>>::new();
        for (&known, &product) in &partial {
            for (at, &value) in &inputs[tensor] {
                let mut place = known;
                if operand.indices.iter().zip(at).all(|(&index, &at)| *place[index].get_or_insert(at) == at) {
                    let term = product.map_or(value, |product| times(product, value));
                    let total = joined
                        .entry(std::array::from_fn(|index| place[index].filter(|_| is_needed(index))))
                        .or_default();
                    *total = Some(total.map_or(term, |total| plus(total, term)));
                }
            }
        }
        partial = joined;
    }
    partial
        .into_iter()
        .map(|(place, total)| (formula.kept.iter().flat_map(|&index| place[index]).collect(), total.unwrap()))
        .collect()
}

/// The result's values that are not zero, and its steps.
fn run(source: &str, formula: &Formula, inputs: &[Entries], pattern: Pattern) -> (Entries, usize) {
    let compiled =
        sparse_core::text::unchecked(source, Backend::Rust).unwrap_or_else(|error| panic!("{source}: {error}"));
    let ty = sparse_core::expr::Type::named(formula.element).unwrap();
    let input = |name: &str| {
        let Ok(tensor) = name[1..].parse::<usize>() else {
            return Data { shape: Vec::new(), entries: Vec::new(), fill: Constant::Bool(true) };
        };
        let shape =
            vec![if pattern == Pattern::Hypersparse { 1 << 40 } else { SIZE }; formula.operands[tensor].indices.len()];
        let entries = inputs[tensor].iter().map(|(at, &value)| (at.clone(), Constant::Int(value).to(ty))).collect();
        Data { shape, entries, fill: Constant::zero(ty) }
    };
    let host = Host { input: &input, call: &|_, _| unreachable!(), most_steps: 20_000_000, lanes: 0 };
    let run = match interpreter::run(compiled.kernel(), &compiled.program, &host) {
        Err(Fault::TooSlow) => return (Entries::new(), usize::MAX),
        other => other.unwrap_or_else(|fault| panic!("{source}: {fault:?}")),
    };
    let Data { entries, fill, .. } = run.outputs[0].clone();
    let values = entries.into_iter().chain([(Vec::new(), fill)]).filter(|(_, value)| !value.is_zero());
    (values.map(|(at, value)| (at, value.int())).collect(), run.steps)
}

fn check(seed: u64, pattern: Pattern) -> Result<(), String> {
    let draw = &mut Draw(seed);
    let formula = Formula::draw(draw);
    let inputs =
        Vec::from_iter(formula.operands.iter().map(|it| operand(draw, it.indices.len(), it.is_sparse, pattern)));
    let expected = oracle(&formula, &inputs);
    let mut costs = Vec::new();
    for _ in 0..SPELLINGS {
        let source = formula.spelling(draw, pattern == Pattern::Hypersparse);
        let (found, steps) = run(&source, &formula, &inputs, pattern);
        assert!(steps == usize::MAX || found == expected, "seed {seed} is wrong on {pattern:?}:\n{source}");
        costs.push((steps, source));
    }
    costs.sort();
    let [(least, best), .., (most, worst)] = &costs[..] else { unreachable!() };
    let entries: usize = inputs.iter().map(Entries::len).sum();
    let allowed = least.saturating_mul(MOST_RATIO).saturating_add(STEPS_FOR_AN_ENTRY * entries);
    match *most < allowed {
        true => Ok(()),
        false => Err(format!("seed {seed}, {pattern:?}:\n  {least} steps for {best}\n  {most} steps for {worst}\n")),
    }
}

fn check_all(pattern: Pattern) {
    let seeds = draw::seeds("SPARSE_FORMULAS", 40);
    let cliffs = Vec::from_iter(seeds.clone().filter_map(|seed| check(seed, pattern).err()));
    assert!(cliffs.is_empty(), "{} of {} have a cliff:\n{}", cliffs.len(), seeds.count(), cliffs.concat());
}

/// Few formulas have these: a filter that is itself a reduction, counts that overturn estimates, a choice by size
/// where extremes decide the laws, and short rows against a vector of a few dozen entries.
#[test]
fn on_rare_formulas() {
    for (seed, pattern) in
        [(2658, Pattern::Star), (734, Pattern::Star), (256, Pattern::Star), (595, Pattern::Hypersparse)]
    {
        assert_eq!(check(seed, pattern), Ok(()));
    }
}

#[test]
fn on_even_rows() {
    check_all(Pattern::Even);
}

#[test]
fn on_stars() {
    check_all(Pattern::Star);
}

#[test]
fn on_hypersparse_matrices() {
    check_all(Pattern::Hypersparse);
}
