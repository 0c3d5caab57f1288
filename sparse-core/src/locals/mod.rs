//! Decides which local tensors are built.
//!
//! `tops` gives each `top` a local tensor of its own. `inlining` then puts a local tensor's formula where it is read, if
//! that takes no more work. The later stages see one formula, which they can factor or keep in a row of scratch.

mod copier;
mod inlining;
mod tops;

use crate::budget::Bounded;
use crate::kernel::Kernel;
use crate::strategy::Strategy;
use crate::syntax::Terms;
pub use copier::Copies;

/// Also gives what was decided, for `explain`.
pub fn resolve(kernel: &mut Kernel, mut terms: Terms, strategy: Strategy) -> Bounded<(Terms, Vec<String>)> {
    tops::name(kernel, &mut terms, strategy)?;
    let notes = inlining::inline(kernel, &mut terms)?;
    Ok((terms, notes))
}
