//! Lists the ways to bracket a product, and keeps those that no other beats.
//!
//! Indices are eliminated one at a time, as in Galley (Deeds and others, "Galley: Modern Query Optimization for Sparse
//! Tensor Programs"). The parts that have an index become an inner reduction over it, which then stands in for them.

use super::costs::{self, Costs, Profile};
use super::products::{Contraction, Part};
use crate::expr::{Arena, Type};
use crate::ids::{IndexId, IndexSet};

/// With more reduced indices than this, only the cheapest is tried next.
const MOST_EXHAUSTIVE: usize = 5;

pub struct Candidate {
    pub plan: Contraction,
    pub profile: Profile,
    pub is_written: bool,
}

pub struct Verdict {
    /// The first is used unless another is found cheaper on entry.
    pub kept: Vec<Candidate>,
    /// The plan as it was written, and with no brackets, if they are not kept.
    pub beaten: Vec<Candidate>,
}

/// `ty` is that of the factors.
pub fn search(arena: &Arena, costs: &Costs<'_>, written: &Contraction, ty: Type) -> Verdict {
    let verdict = among(arena, costs, written, &|_| true);
    let factors = written.factors();
    let keeps_order = |plan: &Contraction| plan.factors() == factors;
    if verdict.kept.iter().all(|candidate| keeps_order(&candidate.plan)) || arena.presumptions.is_built_in(ty) {
        return verdict;
    }
    among(arena, costs, written, &keeps_order)
}

fn among(
    arena: &Arena,
    costs: &Costs<'_>,
    written: &Contraction,
    is_allowed: &dyn Fn(&Contraction) -> bool,
) -> Verdict {
    let candidate = |plan: Contraction, is_written: bool| Candidate { profile: costs.profile(&plan), plan, is_written };
    let mut bracketings = Vec::new();
    eliminate(arena, costs, written.flattened(), &mut bracketings);
    bracketings.retain(is_allowed);
    // Of plans that cost alike the first is kept, which is the written one, or else one with few temporaries.
    bracketings.sort_by_key(|plan| plan.steps().len());
    let others = bracketings.into_iter().map(|plan| candidate(plan, false));
    let mut kept = Vec::<Candidate>::new();
    for new in [candidate(written.clone(), true)].into_iter().chain(others) {
        if !kept.iter().any(|old| old.profile.is_no_worse_than(&new.profile)) {
            kept.retain(|old| !new.profile.is_no_worse_than(&old.profile));
            kept.push(new);
        }
    }
    // Whatever the spelling, the same plans then stand in the same order.
    kept.sort_by_cached_key(|candidate| {
        (candidate.profile.degree, candidate.profile.widest(), candidate.profile.tensors())
    });
    // One that can grow faster is worth having only if its terms can be counted cheaply, before it is trusted.
    let least = kept[0].profile.degree;
    kept.retain(|candidate| candidate.profile.degree == least || costs.is_countable(&candidate.plan, least));
    // Two that grow alike leave no room for one that loops over everything.
    if kept.len() > 2 && kept[0].profile.degree == kept[1].profile.degree {
        let widest = kept[1].profile.widest();
        kept.retain(|candidate| candidate.profile.widest() <= widest);
    }
    let mut beaten = vec![candidate(written.clone(), true)];
    beaten.extend((written.steps().len() > 1).then(|| candidate(written.flattened(), false)));
    beaten.retain(|candidate| !kept.iter().any(|other| other.profile == candidate.profile));
    Verdict { kept, beaten }
}

/// Adds `plan` itself, and all that come from taking inner reductions out of it.
fn eliminate(arena: &Arena, costs: &Costs<'_>, plan: Contraction, found: &mut Vec<Contraction>) {
    arena.budget.spend(16 * plan.parts.len());
    let mut next = Vec::from_iter(plan.reduced.iter().filter_map(|&index| without_index(arena, &plan, index)));
    if plan.flattened().reduced.len() > MOST_EXHAUSTIVE {
        next.sort_by_cached_key(|Elimination { inner, .. }| {
            let profile = costs.profile(inner);
            (profile.degree, profile.widest())
        });
        next.truncate(1);
    }
    found.push(plan);
    for Elimination { outer, .. } in next.into_iter().filter(|_| !arena.budget.is_exhausted()) {
        eliminate(arena, costs, outer, found);
    }
}

struct Elimination {
    inner: Contraction,
    /// With `inner` in the place of the first part that it took.
    outer: Contraction,
}

/// `None` if the inner reduction would be the whole.
fn without_index(arena: &Arena, plan: &Contraction, index: IndexId) -> Option<Elimination> {
    let has_index = |part: &Part| part.indices(arena).has(index);
    let first = plan.parts.iter().position(has_index)?;
    let (mut inside, mut outside): (Vec<_>, Vec<_>) = plan.parts.iter().cloned().partition(has_index);
    let used = |parts: &[Part]| parts.iter().fold(IndexSet::EMPTY, |all, part| all.with(part.indices(arena)));
    let loops = used(&inside);
    let only_inside = loops.without(used(&outside));
    let (reduced, left): (Vec<_>, Vec<_>) = plan.reduced.iter().partition(|&&other| only_inside.has(other));
    // A condition can stand in both, and spares the inner one the terms that the outer one would drop.
    let narrows = |part: &&Part| costs::filter(arena, part).is_some() && loops.covers(part.indices(arena));
    inside.extend(outside.iter().filter(narrows).cloned());
    // So does a reduction that a sparse vector keeps short. That is a factor too, so it stands in only one.
    let is_short = |part: &Part| {
        let Part::Inner(other) = part else { return false };
        let mut filters = other.steps().into_iter().flat_map(|step| costs::filters(arena, step, &[])).flatten();
        let indices = part.indices(arena);
        !indices.is_empty() && loops.covers(indices) && filters.any(|access| arena.access(access).subscripts.len() == 1)
    };
    let place = outside[..first].iter().filter(|part| !is_short(part)).count();
    inside.extend(outside.extract_if(.., |part| is_short(part)));
    let inner = Contraction { reduced, parts: inside };
    outside.insert(place, Part::Inner(inner.clone()));
    let outer = Contraction { reduced: left, parts: outside };
    (!outer.reduced.is_empty() || loops != plan.loops(arena)).then_some(Elimination { inner, outer })
}
