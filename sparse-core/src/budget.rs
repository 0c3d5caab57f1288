//! A bound on the compiler's work.
//!
//! Sharing and nesting let a short kernel ask for exponentially many cases. Every walk over
//! expressions pays for its steps here, so such a kernel is refused in bounded time and memory.
//! Running out unwinds, which spares each of those walks a way to fail.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const STEPS: usize = 1 << 24;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Spent;

/// `None` if `work` takes too many steps. What it was building is then unfinished.
pub fn within<R>(work: impl FnOnce() -> R) -> Option<R> {
    LEFT.set(STEPS);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    LEFT.set(usize::MAX);
    outcome.map_err(|cause| cause.is::<Spent>() || resume_unwind(cause)).ok()
}

/// A step is about the time to look at one node. What allocates pays for several.
pub fn spend(steps: usize) {
    LEFT.set(LEFT.get().checked_sub(steps).unwrap_or_else(|| resume_unwind(Box::new(Spent))));
}
