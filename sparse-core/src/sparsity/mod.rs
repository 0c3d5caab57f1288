//! Works out where a kernel has anything to compute.
//!
//! The rules about absent entries are all applied here. What is left is a [`Statement`]: a value, and a *guard* that
//! says where the value is stored. Both are ordinary, total expressions, in which an absent entry reads as zero.

mod absent;
mod gaps;
mod presence;
mod repeats;
mod result;

use crate::budget::Bounded;
use crate::diagnostic::Result;
use crate::expr::Guarded;
use crate::ids::ExprId;
use crate::kernel::Kernel;
use crate::strategy::Strategy;
use crate::syntax::Terms;

pub struct Statement {
    pub kernel: Kernel,
    pub result: Outcome,
    /// What was decided and why, for `explain`.
    pub notes: Vec<String>,
}

/// What the kernel gives, at the closure's indices.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub body: Guarded,
    /// The fill of a `Filled` result.
    pub fill: Option<ExprId>,
    /// Evaluated on entry: whether a sparse result would fill up.
    pub densifies: Option<ExprId>,
}

/// The inner error is a mistake in the kernel.
pub fn analyse(mut kernel: Kernel, terms: &Terms, strategy: Strategy) -> Bounded<Result<Statement>> {
    let mut analysis = presence::Analysis::new(&mut kernel, terms, strategy)?;
    let result = analysis.outcome();
    let notes = analysis.notes;
    // Walks that ran out of budget gave up, so nothing that came of them can be trusted, not even a mistake.
    kernel.exprs.budget.check()?;
    Ok(result.map(|result| Statement { kernel, result, notes }))
}

#[cfg(test)]
mod tests;
