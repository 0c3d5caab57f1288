//! Step `t` of a merge finds the `t`th of all its candidates by bisection, and does nothing if that repeats the one
//! before. A *cut* says how many candidates of one list come before it.

use super::candidates::Candidates;
use crate::expr::Op;
use crate::loops::{Stmt, Value};
use crate::lower::loops::Loop;

pub fn take_candidate(active: &Loop<'_>, lists: &[Candidates], step: Value, body: &dyn Fn()) {
    let cuts = match lists {
        [_] => vec![step],
        [first, second] => cut_two(active, first, second, step),
        _ => return take_of_many(active, lists, step, body),
    };
    let coordinate = least_head(active, lists, &cuts);
    let is_repeat = lists.iter().zip(&cuts).fold(false.into(), |any: Value, (list, cut)| {
        let follows = Value::from(0).below(cut);
        let before = list.at(active, &(cut.clone() - 1), follows.clone());
        any | (follows & before.compare(Op::Eq, &coordinate))
    });
    arrive_at_cuts(active, lists, &cuts, coordinate, !is_repeat, body);
}

/// The merge path of Odeh, Green and others.
fn cut_two(active: &Loop<'_>, first: &Candidates, second: &Candidates, step: Value) -> Vec<Value> {
    let code = active.values.code;
    let range = step.clone() - step.clone().min(second.count.clone())..step.clone().min(first.count.clone());
    let is_past = |cut: &Value| {
        second.at(active, &(step.clone() - cut.clone() - 1), true.into()).below(&first.at(active, cut, true.into()))
    };
    let cut = code.first_where("cut", range, is_past);
    vec![cut.clone(), code.name("cut", step - cut)]
}

/// Halves the range of coordinates, until the lists have only one of them left.
fn take_of_many(active: &Loop<'_>, lists: &[Candidates], step: Value, body: &dyn Fn()) {
    let code = active.values.code;
    let total = |counts: &[Value]| Value::sum(counts.iter().cloned());
    let cuts = Vec::from_iter(lists.iter().map(|_| code.variable("cut", 0.into())));
    let ends = Vec::from_iter(lists.iter().map(|list| code.variable("end", list.count.clone())));
    let last = lists.iter().map(|list| {
        let exists = Value::from(0).below(&list.count);
        exists.clone().select(list.at(active, &(list.count.clone() - 1), exists), 0.into())
    });
    let low = code.variable("low", least_head(active, lists, &cuts));
    let high = code.variable("high", last.fold(0.into(), Value::max));
    let halve = code.block(|| {
        let middle = code.name("middle", low.clone() + (high.clone() - low.clone()) / 2);
        let above = Vec::from_iter(lists.iter().enumerate().map(|(number, list)| {
            let is_above = |at: &Value| middle.below(&list.at(active, at, true.into()));
            code.first_where("above", cuts[number].clone()..ends[number].clone(), is_above)
        }));
        let narrow = |bounds: &[Value], bound: &Value, to: Value| {
            let pairs = bounds.iter().zip(above.iter().cloned()).chain([(bound, to)]);
            pairs.map(|(place, value)| Stmt::Set(place.clone(), value)).collect()
        };
        let is_lower = step.below(&total(&above));
        code.emit(Stmt::If(is_lower, narrow(&ends, &high, middle.clone()), narrow(&cuts, &low, middle + 1)));
    });
    code.emit(Stmt::While(low.below(&high) & (total(&cuts) + 1).below(&total(&ends)), halve));
    let coordinate = least_head(active, lists, &cuts);
    arrive_at_cuts(active, lists, &cuts, coordinate, total(&cuts).compare(Op::Eq, &step), body);
}

fn least_head(active: &Loop<'_>, lists: &[Candidates], cuts: &[Value]) -> Value {
    let heads = lists.iter().zip(cuts).map(|(list, cut)| list.head(active, cut));
    active.values.code.name(active.index_name(), heads.reduce(Value::min).expect("a support has candidates"))
}

fn arrive_at_cuts(
    active: &Loop<'_>,
    lists: &[Candidates],
    cuts: &[Value],
    coordinate: Value,
    is_new: Value,
    body: &dyn Fn(),
) {
    let cut_of = |iterator: usize| Some(cuts[lists.iter().position(|list| list.follows == Some(iterator))?].clone());
    let passed = (0..active.iters.len()).map(cut_of).collect();
    active.values.code.when(is_new & coordinate.below(&active.range.end), || arrive(active, coordinate, passed, body));
}

/// Brings every iterator to the coordinate, by a search unless the number of positions that it has `passed` is known.
pub fn arrive(active: &Loop<'_>, coordinate: Value, passed: Vec<Option<Value>>, body: &dyn Fn()) {
    let code = active.values.code;
    let iters = active.iters.iter().zip(passed).map(|(iter, passed)| {
        let position = match passed {
            Some(passed) => iter.position.clone() + passed,
            None => iter.seek(code, coordinate.clone()),
        };
        iter.at(code.variable(&iter.named("at"), position))
    });
    let here = Loop { iters: iters.collect(), ..active.clone() };
    let have = here.which_have(&here.next_coordinates(&coordinate, &Value::past()), &coordinate);
    let inside =
        Vec::from_iter(have.iter().enumerate().map(|(number, has)| has.clone() | here.plan.merge.requires(number)));
    code.when(here.holds(&|number| have[number].clone()), || here.at(coordinate, here.cursors(&inside), body));
}
