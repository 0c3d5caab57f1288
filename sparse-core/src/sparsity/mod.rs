//! Works out where a kernel has anything to compute.
//!
//! The rules about absent entries are all applied here. What is left is a [`Statement`]: a value, and a *guard* that
//! says where the value is stored. Both are ordinary, total expressions, in which an absent entry reads as zero.

mod absent;
mod assumptions;
mod cliffs;
mod filling;
mod gaps;
mod presence;
mod repeats;
mod result;

use crate::budget::Bounded;
use crate::diagnostic::Result;
use crate::expr::{Arena, Guarded};
use crate::ids::{ExprId, IndexSet};
use crate::kernel::Kernel;
use crate::strategy::Strategy;
use crate::syntax::Terms;
use presence::Analysis;

pub struct Statement {
    pub kernel: Kernel,
    pub result: Outcome,
    /// What was decided and why, for `explain`.
    pub notes: Vec<String>,
}

/// What the kernel gives, at the closure's indices.
pub struct Outcome {
    pub body: Guarded,
    /// The first of these whose condition holds takes the place of `body`.
    pub rivals: Vec<Rival>,
    /// The fill of a `Filled` result.
    pub fill: Option<ExprId>,
    /// Evaluated on entry: whether a sparse result would fill up.
    pub densifies: Option<ExprId>,
}

/// A body with the same values, which is cheaper if a condition holds on entry.
#[derive(Clone, Copy)]
pub struct Rival {
    pub when: ExprId,
    pub reason: Reason,
    pub body: Guarded,
}

/// What a condition on entry asks.
#[derive(Clone, Copy)]
pub enum Reason {
    Extremes,
    FewerTerms,
    EntriesEnough,
}

/// The inner error is a mistake in the kernel.
pub fn analyse(mut kernel: Kernel, terms: &Terms, strategy: Strategy) -> Bounded<Result<Statement>> {
    // A second analysis gives each `argmax` another index.
    let has_room = 3 * kernel.indices.count()
        + kernel.tensors.iter().map(|(_, tensor)| tensor.format.rank()).sum::<usize>()
        <= IndexSet::CAPACITY;
    let assumptions = (strategy.branches_on_entry && has_room && !kernel.options.strict).then(Vec::new);
    let mut analysis = Analysis::new(&mut kernel, terms, strategy, assumptions)?;
    let mut result = analysis.outcome();
    let Analysis { notes, cliffs, assumptions, .. } = analysis;
    let when = kernel.exprs.and_all(assumptions.unwrap_or_default());
    if !kernel.exprs.is_true(when) {
        let general = Analysis::new(&mut kernel, terms, strategy, None)?.outcome();
        result = result.and_then(|assumed| Ok(either(&mut kernel.exprs, when, assumed, general?)));
    }
    // Walks that ran out of budget gave up, so nothing that came of them can be trusted, not even a mistake.
    kernel.exprs.budget.check()?;
    if !kernel.options.allow_dense {
        kernel.warnings.extend(cliffs.into_iter().next());
    }
    Ok(result.map(|result| Statement { kernel, result, notes }))
}

fn either(arena: &mut Arena, when: ExprId, assumed: Outcome, general: Outcome) -> Outcome {
    let never = arena.truth(false);
    let densifies = arena.choose(when, assumed.densifies.unwrap_or(never), general.densifies.unwrap_or(never));
    Outcome {
        body: general.body,
        rivals: vec![Rival { when, reason: Reason::Extremes, body: assumed.body }],
        fill: assumed.fill.zip(general.fill).map(|(assumed, general)| arena.choose(when, assumed, general)),
        densifies: (densifies != never).then_some(densifies),
    }
}

#[cfg(test)]
mod tests;
