//! Decides how a kernel runs.
//!
//! The [`Plan`] is a tree of [`Step`]s, and lowering follows it with no decisions of its own about loops. It is made
//! in two passes:
//!
//! 1. `nests` orders the loops, and places each reduction. Reductions that cannot be computed where they stand, and
//!    operands that are stored in the wrong order, become temporaries, each with a nest of loops that fills it.
//! 2. `schedule` joins those nests into one tree, and says what runs in parallel. For each loop, `merger` works out
//!    its iterators, its lattice and how it merges them. `probes` then finds the merges that can probe instead, and
//!    `rows` says what each outermost loop touches, so that it can share a pass with others.

mod merger;
mod nests;
pub mod order;
mod prefetch;
mod print;
mod probes;
mod rows;
mod schedule;
mod tree;
mod verify;

use crate::budget::Bounded;
use crate::kernel::Kernel;
use crate::sparsity::Analysed;
use crate::strategy::Strategy;
pub use merger::{
    Condition, Iteration, Lattice, Lead, LevelIterator, Merge, Point, SimdMerge, SimdSide, Source, Support, Test,
};
pub use nests::MOST_SINGLE_TERMS;
pub use tree::*;
pub use verify::verify;

pub struct Plan {
    /// With the temporaries that the plan names. No later stage changes it.
    pub kernel: Kernel,
    pub root: Step,
    /// What was decided and why, for `explain`.
    pub notes: Vec<String>,
}

pub(crate) fn plan(analysed: Analysed, strategy: Strategy) -> Bounded<Plan> {
    let Analysed { mut kernel, statements, mut notes } = analysed;
    let statements = nests::place(&mut kernel, &statements, strategy, &mut notes)?;
    let mut root = schedule::schedule(&mut kernel, &statements, strategy)?;
    probes::choose(&mut kernel, &mut root);
    rows::describe(&kernel, &mut root);
    kernel.exprs.budget.check()?;
    Ok(Plan { kernel, root, notes })
}

#[cfg(test)]
mod tests;
