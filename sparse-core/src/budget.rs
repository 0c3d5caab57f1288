//! A bound on the compiler's work.
//!
//! Sharing and nesting let a short kernel ask for exponentially many cases. Whatever looks at an expression pays for
//! that here, and whatever can recurse without end checks the balance, so such a kernel is refused in bounded time and
//! memory. Nothing unwinds: a stage either returns [`Exhausted`] at once, or stops making anything new and returns it
//! when it ends.

use std::cell::Cell;

/// A step is about the time to look at one node. What allocates pays for several.
const STEPS: usize = 1 << 24;

/// The largest program that a back end takes, unless it has rustc to finish the job.
#[cfg(any(feature = "llvm", feature = "spirv"))]
pub const MOST_VALUES: usize = 1 << 17;

#[derive(Clone, Default)]
pub struct Budget {
    spent: Cell<usize>,
}

/// The kernel takes more work than the compiler will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exhausted;

pub type Bounded<T> = Result<T, Exhausted>;

impl Budget {
    pub fn spend(&self, steps: usize) {
        self.spent.set(self.spent.get().saturating_add(steps));
    }

    /// Pays for what a clone of it has spent since.
    pub fn catch_up_with(&self, clone: &Self) {
        self.spent.set(self.spent.get().max(clone.spent.get()));
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent.get() > STEPS
    }

    pub fn check(&self) -> Bounded<()> {
        if self.is_exhausted() { Err(Exhausted) } else { Ok(()) }
    }
}
