//! Loops that step through several segments together.

use super::{counted, lockstep, simd};
use crate::expr::Op;
use crate::loops::{Stmt, Value};
use crate::lower::iterators::Iter;
use crate::lower::loops::{Loop, WriteBody};
use crate::plan::{Case, SimdMerge, Source, Step, Support, Traversal};
use crate::tuning::{LOPSIDED_ENTRIES, LOPSIDED_RATIO};

/// A branchless loop for each point of the lattice. An intersection of a short segment and a long one gallops instead.
pub fn by_points<'p>(
    active: &Loop<'_>,
    cases: &'p [Case],
    simd: Option<&SimdMerge>,
    body: &'p Step,
    write: WriteBody<'_, 'p>,
) {
    let code = active.values.code;
    if simd.is_some() {
        lockstep::write(active, &|| write(body));
    }
    let merge = || {
        simd.into_iter().for_each(|simd| simd::write(active, simd));
        cases.iter().for_each(|case| point(active, case, write));
    };
    let is_balanced = is_balanced(active);
    if is_balanced.truth() == Some(true) {
        return merge();
    }
    let balanced = code.block(merge);
    code.emit(Stmt::If(is_balanced, balanced, code.block(|| gallop(active, &|| write(body)))));
}

pub fn galloping<'p>(active: &Loop<'_>, simd: Option<&SimdMerge>, body: &'p Step, write: WriteBody<'_, 'p>) {
    if let Some(simd) = simd {
        lockstep::write(active, &|| write(body));
        active.values.code.when(is_balanced(active), || simd::write(active, simd));
    }
    gallop(active, &|| write(body));
}

/// Whether stepping through every entry costs little more than visiting those that can match.
fn is_balanced(active: &Loop<'_>) -> Value {
    if !(0..active.iters.len()).any(|number| active.plan.merge.skips(number)) {
        return true.into();
    }
    let entries = Value::sum(active.iters.iter().map(Iter::remaining));
    // Against a segment that never changes, the choice is predictable anyway, and each short row would walk all of it.
    let is_predictable =
        matches!(&active.plan.traversal, Traversal::Probe { probe, simd: None, .. } if probe.chosen_by.is_empty());
    entries.below(&(active.most_steps() * LOPSIDED_RATIO + if is_predictable { 0 } else { LOPSIDED_ENTRIES }))
}

/// Runs while every iterator of the point has more. Those outside it have run out, or do not matter.
fn point<'p>(active: &Loop<'_>, case: &'p Case, write: WriteBody<'_, 'p>) {
    let code = active.values.code;
    let iters = Vec::from_iter(case.iterators.iter().map(|&number| active.iters[number].clone()));
    if let [only] = &iters[..] {
        counted::scan(active, only, &case.body, write);
        return code.set(&only.position, only.end.clone());
    }
    let step = code.block(|| {
        let next =
            Vec::from_iter(iters.iter().map(|iter| code.variable(&iter.named("next"), iter.coordinate(true.into()))));
        let least = next.iter().cloned().reduce(Value::min).expect("a point has iterators");
        let coordinate = code.name(active.index_name(), least);
        // These comparisons do not wait for the minimum.
        let has = |(iter, this): (&Iter<'_>, &Value)| {
            let others = next.iter().filter(|&other| other != this);
            code.variable(&iter.named("has"), Value::all(others.map(|other| this.compare(Op::Le, other))))
        };
        let have = Vec::from_iter(iters.iter().zip(&next).map(has));
        active.at_readable(coordinate, &iters, &have, || write(&case.body));
        advance(active, &iters, &have);
    });
    code.emit(Stmt::While(Value::all(iters.iter().map(Iter::has_more)), step));
}

pub fn between_entries<'p>(active: &Loop<'_>, gap: &'p Step, body: &'p Step, write: WriteBody<'_, 'p>) {
    let code = active.values.code;
    let end = &active.range.end;
    let floor = code.variable("floor", active.range.start.clone());
    let step = code.block(|| {
        let next = active.next_coordinates(&floor, end);
        let entry = code.name("entry", next.iter().cloned().reduce(Value::min).expect("something is iterated"));
        counted::count(active, floor.clone()..entry.clone(), gap, write);
        code.set(&floor, entry.clone());
        code.when(entry.below(end), || {
            let have = if next.len() == 1 { vec![true.into()] } else { active.which_have(&next, &entry) };
            active.at(entry.clone(), active.cursors(&have), || write(body));
            advance(active, &active.iters, &have);
            code.set(&floor, entry.clone() + 1);
        });
    });
    code.emit(Stmt::While(floor.below(end), step));
}

/// Takes the least coordinate at which the support could hold, and brings every iterator to it.
fn gallop(active: &Loop<'_>, write: &dyn Fn()) {
    let code = active.values.code;
    let merge = &active.plan.merge;
    let floor = code.variable("floor", active.range.start.clone());
    let done = code.new_label();
    let past = Value::past();
    let step = code.block(|| {
        let mut next = active.next_coordinates(&floor, &past);
        let least = |source: Option<&Source>| match source {
            Some(&Source::Iterator(number)) => next[number].clone(),
            Some(&Source::Condition(number)) => active.conditions[number].clone().select(floor.clone(), past.clone()),
            None => floor.clone(),
        };
        let coordinate = code.variable(active.index_name(), merge.support.evaluate(&least, Value::max, Value::min));
        code.when(active.range.end.compare(Op::Le, &coordinate), || code.emit(Stmt::Leave(done)));
        for (number, iter) in active.iters.iter().enumerate().filter(|&(number, _)| merge.skips(number)) {
            code.set(&iter.position, iter.seek(code, coordinate.clone()));
            next[number] = iter.next(code, &coordinate, &past);
        }
        let have = active.which_have(&next, &coordinate);
        let mut cursors = active.cursors(&have);
        let mut after = Vec::new();
        for (number, (iter, cursor)) in cursors.iter_mut().enumerate() {
            let run_end = cursor.as_ref().and_then(|cursor| cursor.run_end.clone()).filter(|_| iter.plan.block() == 1);
            after.push(run_end.or(iter.plan.steps_singly().then(|| iter.position.clone() + have[number].as_count())));
            if let Some(cursor) = cursor.as_mut().filter(|_| merge.requires(number)) {
                cursor.present = true.into();
            }
        }
        // The least coordinate of a union is in it. That of an intersection is only a bound.
        let holds = if is_union(&merge.support) { true.into() } else { active.holds(&|number| have[number].clone()) };
        code.when(holds, || active.at(coordinate.clone(), cursors, write));
        code.set(&floor, coordinate + 1);
        for (iter, after) in active.iters.iter().zip(after) {
            code.set(&iter.position, after.unwrap_or_else(|| iter.seek(code, floor.clone())));
        }
    });
    code.emit(Stmt::Escape(done, vec![Stmt::While(true.into(), step)]));
}

fn is_union(support: &Support<Source>) -> bool {
    match support {
        Support::And(_) => false,
        Support::Or(parts) => parts.iter().all(is_union),
        _ => true,
    }
}

fn advance(active: &Loop<'_>, iters: &[Iter<'_>], have: &[Value]) {
    for (iter, has) in iters.iter().zip(have) {
        active.values.code.set(&iter.position, iter.position.clone() + has.as_count());
    }
}
