//! Chooses the bracketing of one reduction, and the conditions on which another is taken on entry.

use super::costs::{self, Costs};
use super::estimates::{self, Estimator};
use super::products::{Contraction, Part, Semiring};
use super::search::{Candidate, Verdict, search};
use crate::expr::{Arena, Constant, Kinds, Op, Reduction, Type};
use crate::extremes;
use crate::ids::{AccessId, ExprId, IndexSet};
use crate::kernel::Kernel;
use crate::sparsity::Reason;
use crate::tuning::{CLOSE_ESTIMATES, RISKY_PLAN_GAIN};

/// Each plan that is kept adds to the build.
const MOST_KEPT: usize = 3;

pub struct Choice {
    pub semiring: Semiring,
    /// `None` leaves the reduction as it is written.
    pub usual: Option<Contraction>,
    /// The first whose condition holds is taken instead.
    pub rivals: Vec<RivalPlan>,
    /// Whether the best plan has a lower degree than the written one.
    pub grows_slower: bool,
    pub notes: Vec<String>,
}

pub struct RivalPlan {
    pub when: ExprId,
    pub reason: Reason,
    pub plan: Option<Contraction>,
}

/// `None` if there is nothing to choose. There are rivals only if the kernel `may_branch` on entry.
pub fn choose(kernel: &mut Kernel, reduction: &Reduction, masks: &[AccessId], may_branch: bool) -> Option<Choice> {
    let semiring = Semiring::of(&kernel.exprs, reduction)?;
    let written = semiring.read(kernel, reduction);
    let flat = written.flattened();
    // What may fail or call has to stay behind every condition that it was written behind.
    let has_effects = flat.parts.iter().filter_map(Part::expression).any(|e| kernel.exprs.facts(e).effects);
    if has_effects {
        return None;
    }
    let long = costs::long_indices(kernel, &written, masks);
    let costs = Costs { kernel, masks, long };
    let Verdict { mut kept, beaten } =
        search(&kernel.exprs, &costs, &written, kernel.exprs.ty(semiring.monoid.identity));
    let grows_slower = kept[0].profile.degree < costs.profile(&written).degree;
    // Users compare such an extreme with its terms, so those round as they are written unless much is to be gained.
    let rounds_for_little = semiring.times == Op::Add && flat.reduced.len() == 1 && !grows_slower;
    if matches!(&kept[..], [only] if only.is_written) || rounds_for_little {
        return None;
    }
    if kept.len() > MOST_KEPT {
        // The order of floats that are not negative is that of their bits.
        kept.sort_by_cached_key(|it| (it.profile.degree, estimates::nominal(kernel, masks, long, &it.plan).to_bits()));
        // The author may know which is best.
        let written = kept.drain(MOST_KEPT..).find(|candidate| candidate.is_written);
        kept.extend(written);
    }
    let costs = Costs { kernel, masks, long };
    let joins = |candidate: &Candidate| {
        // The terms of a join that reads another could not be counted without making that one.
        let is_first_join = |step: &&Contraction| {
            costs.degree(step) > 1 && step.steps().into_iter().rev().skip(1).all(|inner| costs.degree(inner) <= 1)
        };
        let steps = candidate.plan.steps().into_iter().filter(is_first_join);
        Vec::from_iter(steps.map(|step| step.loops(&kernel.exprs)))
    };
    let joins = Vec::from_iter(kept.iter().map(joins));

    let is_lawful = laws_hold(kernel, semiring, &flat)?;
    let plan_of = |candidate: &Candidate| (!candidate.is_written).then(|| candidate.plan.clone());
    let describe = |kernel: &Kernel, candidate: &Candidate| describe(kernel, semiring, candidate);
    let subject = format!("the reduction over {}", kernel.names(&flat.reduced));
    let mut notes = vec![format!("{subject} runs as {}", describe(kernel, &kept[0]))];
    let is_always_lawful = kernel.exprs.is_true(is_lawful);
    if !may_branch {
        // With no sizes to go by, the author's brackets are the best guess among those that grow alike.
        let degree = kept[0].profile.degree;
        if !is_always_lawful || kept.iter().any(|it| it.is_written && it.profile.degree == degree) {
            return None;
        }
        kept.truncate(1);
    }
    notes.extend(
        kept[1..].iter().map(|rival| format!("  or, if it has fewer terms on entry, as {}", describe(kernel, rival))),
    );
    if !is_always_lawful {
        notes.push(
            "  if the extremes of its operands show that this changes nothing, and otherwise as it is written"
                .to_owned(),
        );
    }
    notes.extend(beaten.iter().map(|loser| format!("  which beats {}", describe(kernel, loser))));

    let costs = costs_on_entry(kernel, &kept, &joins, masks);
    let arena = &mut kernel.exprs;
    let rival = |number: usize| {
        // An earlier rival has already been found dearer than some other plan.
        let others = [0].into_iter().chain(number + 1..kept.len());
        let are_dearer = Vec::from_iter(others.map(|other| arena.apply(Op::Lt, &[costs[number], costs[other]])));
        let plan = plan_of(&kept[number]);
        let when = arena.and_all(are_dearer.into_iter().chain(plan.is_some().then_some(is_lawful)));
        RivalPlan { when, reason: Reason::FewerTerms, plan }
    };
    let mut rivals = Vec::from_iter((1..kept.len()).map(rival));
    let mut usual = plan_of(&kept[0]);
    if !is_always_lawful && usual.is_some() {
        rivals.push(RivalPlan { when: is_lawful, reason: Reason::Extremes, plan: usual.take() });
    }
    Some(Choice { semiring, usual, rivals, grows_slower, notes })
}

/// The terms of each plan. One hub makes a join of two sparse operands far larger than their densities suggest, so a
/// plan that is in the running has the terms of such `joins` counted. One that is not may come back into it once those of
/// the favourites have been, since its estimate is no match for their counts.
fn costs_on_entry(kernel: &mut Kernel, kept: &[Candidate], joins: &[Vec<IndexSet>], masks: &[AccessId]) -> Vec<ExprId> {
    let mut totals = |counts_joins: bool| {
        let total = |(candidate, joins): (&Candidate, &Vec<IndexSet>)| {
            Estimator { kernel, masks, counted: if counts_joins { joins } else { &[] } }.total(&candidate.plan)
        };
        Vec::from_iter(kept.iter().zip(joins).map(total))
    };
    let estimates = totals(false);
    let counts = totals(true);
    let arena = &mut kernel.exprs;
    let is_risky = |number: usize| kept[number].profile.degree > kept[0].profile.degree;
    let least = |arena: &mut Arena, all: &[ExprId]| {
        all[1..].iter().fold(all[0], |least, &other| arena.apply(Op::Min, &[least, other]))
    };
    let never = arena.constant(Constant::Float(f64::INFINITY), Type::F64);

    let least_estimate = least(arena, &estimates);
    let is_favourite = |number: usize| {
        let (factor, rival) =
            if is_risky(number) { (1.0 / RISKY_PLAN_GAIN, estimates[0]) } else { (CLOSE_ESTIMATES, least_estimate) };
        let factor = arena.constant(Constant::Float(factor), Type::F64);
        let limit = arena.apply(Op::Mul, &[factor, rival]);
        arena.apply(Op::Le, &[estimates[number], limit])
    };
    let favourites = Vec::from_iter((0..kept.len()).map(is_favourite));
    let first_round =
        Vec::from_iter((0..kept.len()).map(|number| arena.choose(favourites[number], counts[number], never)));
    let least_count = least(arena, &first_round);
    let cost = |number: usize| {
        if is_risky(number) {
            return first_round[number];
        }
        let may_win = arena.apply(Op::Le, &[estimates[number], least_count]);
        let second_round = arena.choose(may_win, counts[number], estimates[number]);
        arena.choose(favourites[number], first_round[number], second_round)
    };
    (0..kept.len()).map(cost).collect()
}

/// The condition on which the semiring's laws hold for these factors, or `None` if there is no telling.
///
/// A sum of integers that wraps has no order for `min` to distribute over, and `min` passes over a NaN.
fn laws_hold(kernel: &mut Kernel, semiring: Semiring, flat: &Contraction) -> Option<ExprId> {
    let ty = kernel.exprs.ty(semiring.monoid.identity);
    let factors =
        Vec::from_iter(flat.parts.iter().filter_map(|part| if let Part::Factor(e) = *part { Some(e) } else { None }));
    let mut tests = Vec::new();
    for &factor in &factors {
        match semiring.times {
            Op::Add if ty.is(Kinds::INTEGER) => {
                let found = extremes::of(kernel, factor)?;
                let arena = &mut kernel.exprs;
                let (lowest, highest) = if ty == Type::Usize { Type::U32.range() } else { ty.range() };
                let [lowest, highest] = [lowest, highest].map(|limit| arena.int(limit / factors.len() as i128, ty));
                if ty.is(Kinds::SIGNED) {
                    tests.push(arena.apply(Op::Le, &[lowest, found.least]));
                }
                tests.push(arena.apply(Op::Le, &[found.greatest, highest]));
            }
            Op::Min | Op::Max if ty.is(Kinds::FLOAT) => {
                let may_be_nan = extremes::of(kernel, factor)?.may_be_nan;
                tests.push(kernel.exprs.not(may_be_nan));
            }
            _ => {}
        }
    }
    Some(kernel.exprs.and_all(tests))
}

fn describe(kernel: &Kernel, semiring: Semiring, candidate: &Candidate) -> String {
    let loops =
        candidate.profile.steps.iter().map(|step| format!("({})", kernel.names(&Vec::from_iter(step.loops.iter()))));
    let growth = match candidate.profile.degree {
        0 => String::new(),
        1 => ", whose terms follow the entries".to_owned(),
        degree => format!(", whose terms can reach the entries to the power of {degree}"),
    };
    format!(
        "`{}`, in loops over {}{growth}",
        formula(kernel, semiring, &candidate.plan),
        Vec::from_iter(loops).join(" + ")
    )
}

fn formula(kernel: &Kernel, semiring: Semiring, plan: &Contraction) -> String {
    let part = |part: &Part| match *part {
        Part::Condition(e) => (semiring.times == Op::And && !kernel.goes_without_saying(e)).then(|| kernel.show(e)),
        Part::Factor(e) => Some(kernel.show(e)),
        Part::Divisor(e) => Some(format!("1 / {}", kernel.show(e))),
        Part::Inner(ref inner) => Some(formula(kernel, semiring, inner)),
    };
    let parts = Vec::from_iter(plan.parts.iter().filter_map(part));
    let product = match semiring.times {
        _ if parts.is_empty() => "1".to_owned(),
        Op::Mul => parts.join(" * "),
        Op::Add => parts.join(" + "),
        Op::And => parts.join(" && "),
        extreme => format!("{}({})", extreme.law().name, parts.join(", ")),
    };
    if plan.reduced.is_empty() {
        return product;
    }
    format!("{}(|{}| {product})", semiring.monoid.name(), kernel.names(&plan.reduced))
}
