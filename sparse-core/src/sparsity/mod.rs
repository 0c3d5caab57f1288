//! Works out where each statement of a kernel has anything to compute.
//!
//! The rules about absent entries are all applied here. What is left of an action is an [`Outcome`]: a value, and a
//! *guard* that says where the value is stored. Both are ordinary, total expressions, in which an absent entry reads as
//! zero.

mod absent;
mod assumptions;
mod cliffs;
mod filling;
mod gaps;
mod gathers;
mod locals;
pub mod patterns;
mod presence;
mod repeats;
mod result;
mod survey;
mod updates;
mod witnesses;

use crate::budget::{Bounded, Exhausted};
use crate::diagnostic::{Error, Result};
use crate::expr::{Arena, Guarded};
use crate::ids::{ExprId, IndexSet, TensorId, TermId};
use crate::kernel::{Head, Kernel, Statement};
use crate::strategy::Strategy;
use crate::syntax::{Assigned, Terms};
use locals::Local;
use presence::Analysis;
pub use repeats::repeated;
use std::collections::HashMap;
pub use survey::{Flags, Gaps, Storage, Survey};

pub struct Analysed {
    pub kernel: Kernel,
    pub statements: Vec<Statement<Outcome>>,
    /// What was decided and why, for `explain`.
    pub notes: Vec<String>,
}

/// What an action assigns, at its indices.
pub struct Outcome {
    pub body: Guarded,
    /// The first of these whose condition holds takes the place of `body`.
    pub rivals: Vec<Rival>,
    /// The fill of a `Filled` result.
    pub fill: Option<ExprId>,
    /// Evaluated first: whether a sparse result would fill up. It may also fail by itself, as at a subscript.
    pub check: Option<ExprId>,
    /// If only the largest entries along the last index are kept, how many.
    pub top: Option<ExprId>,
    /// Whether the guard holds only where a sparse target changes, and its other entries stay.
    pub is_patch: bool,
}

/// A body with the same values, which is cheaper if a condition holds when its statement starts.
#[derive(Clone, Copy)]
pub struct Rival {
    pub when: ExprId,
    pub reason: Reason,
    pub body: Guarded,
}

/// What such a condition asks.
#[derive(Clone, Copy)]
pub enum Reason {
    Extremes,
    FewerTerms,
    EntriesEnough,
    SamePatterns,
    NewEntries,
}

impl Outcome {
    fn of(body: Guarded) -> Self {
        Self { body, rivals: Vec::new(), fill: None, check: None, top: None, is_patch: false }
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Guarded> {
        self.rivals.iter_mut().map(|rival| &mut rival.body).chain([&mut self.body])
    }

    pub fn roots(&self) -> Vec<ExprId> {
        let rivals = self.rivals.iter().flat_map(|rival| [rival.when, rival.body.guard, rival.body.value]);
        rivals.chain(self.body.roots()).chain(self.fill).chain(self.check).chain(self.top).collect()
    }
}

/// What the analysis of one action needs to know of the others.
struct Surroundings<'a> {
    terms: &'a Terms,
    strategy: Strategy,
    /// The reductions that are computed more than once, each with the number of those that it must agree with.
    repeated: HashMap<TermId, usize>,
    /// The open local tensors so far.
    locals: HashMap<TensorId, Local>,
}

enum Stop {
    Exhausted,
    Mistake(Error),
}

impl From<Exhausted> for Stop {
    fn from(_: Exhausted) -> Self {
        Self::Exhausted
    }
}

impl From<Error> for Stop {
    fn from(mistake: Error) -> Self {
        Self::Mistake(mistake)
    }
}

type Stoppable<T> = std::result::Result<T, Stop>;

/// The inner error is a mistake in the kernel.
pub fn analyse(
    mut kernel: Kernel,
    terms: &Terms,
    strategy: Strategy,
    mut notes: Vec<String>,
) -> Bounded<Result<Analysed>> {
    let repeated = repeats::repeated(&kernel, terms)?;
    let mut surroundings = Surroundings { terms, strategy, repeated, locals: HashMap::new() };
    let statements = Statement::flat_map(terms.statements.clone(), &mut |head, assigned| {
        let (local, beside) = match head.tensor().filter(|&tensor| kernel.tensors[tensor].is_open) {
            Some(tensor) => {
                let (local, beside) = Analysis::new(&mut kernel, &surroundings, &head, &assigned, None)?.store(tensor);
                (Some((tensor, local)), beside)
            }
            None => (None, None),
        };
        let mut outcome = action(&mut kernel, &surroundings, &head, &assigned, &mut notes)?;
        patterns::link(&mut kernel, &head, &mut outcome);
        surroundings.locals.extend(local);
        Ok([Statement::Action(head, outcome)].into_iter().chain(beside).collect())
    });
    // Walks that ran out of budget gave up, so nothing that came of them can be trusted, not even a mistake.
    kernel.exprs.budget.check()?;
    match statements {
        Ok(mut statements) => {
            locals::hand_over(&mut kernel, &mut statements);
            locals::drop_unread(&mut kernel, &mut statements);
            Ok(Ok(Analysed { kernel, statements, notes }))
        }
        Err(Stop::Mistake(mistake)) => Ok(Err(mistake)),
        Err(Stop::Exhausted) => Err(Exhausted),
    }
}

fn action(
    kernel: &mut Kernel,
    surroundings: &Surroundings<'_>,
    head: &Head,
    assigned: &Assigned,
    all_notes: &mut Vec<String>,
) -> Stoppable<Outcome> {
    // A second analysis gives each `argmax` another index.
    let has_room = 3 * kernel.indices.count()
        + kernel.tensors.iter().map(|(_, tensor)| tensor.format.rank()).sum::<usize>()
        <= IndexSet::CAPACITY;
    // Testing an assumption takes a pass over the operands, which no step of a loop can afford.
    let may_assume = surroundings.strategy.branches_on_entry && has_room && !kernel.options.strict && !head.is_in_loop;
    let mut analysis = Analysis::new(kernel, surroundings, head, assigned, may_assume.then(Vec::new))?;
    let mut outcome = analysis.outcome()?;
    let Analysis { notes, cliffs, assumptions, .. } = analysis;
    let when = kernel.exprs.and_all(assumptions.unwrap_or_default());
    if !kernel.exprs.is_true(when) {
        let general = Analysis::new(kernel, surroundings, head, assigned, None)?.outcome()?;
        outcome = either(&mut kernel.exprs, when, outcome, general);
    }
    if !kernel.options.allow_dense && kernel.warnings.is_empty() {
        kernel.warnings.extend(cliffs.into_iter().next());
    }
    all_notes.extend(notes);
    Ok(outcome)
}

fn either(arena: &mut Arena, when: ExprId, assumed: Outcome, general: Outcome) -> Outcome {
    let never = arena.truth(false);
    let check = arena.choose(when, assumed.check.unwrap_or(never), general.check.unwrap_or(never));
    Outcome {
        rivals: vec![Rival { when, reason: Reason::Extremes, body: assumed.body }],
        fill: assumed.fill.zip(general.fill).map(|(assumed, general)| arena.choose(when, assumed, general)),
        check: (check != never).then_some(check),
        ..general
    }
}

#[cfg(test)]
mod tests;
