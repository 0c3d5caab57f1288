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

/// Gives what was decided, for `explain`.
pub fn resolve(kernel: &mut Kernel, terms: &mut Terms, strategy: Strategy) -> Bounded<Vec<String>> {
    tops::name(kernel, terms, strategy)?;
    inlining::inline(kernel, terms)
}
