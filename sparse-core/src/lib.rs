//! The compiler behind `#[sparse_kernel]`.
//!
//! To write kernels, depend on `sparse-runtime`. This crate is for tools, and its interface is
//! [`explain`] and, with the features of those names, `llvm::ir` and `spirv::modules`.
//!
//! Each stage takes a value and gives a new one:
//!
//! | Stage | Gives |
//! | --- | --- |
//! | `syntax` | statements over typed terms |
//! | `locals` | the same, without the local tensors that need not be built |
//! | `derive` | for a gradient, its statements in place of the kernel's |
//! | `distribution` | if tensors are distributed, steps for the ranks. The rest is then done for each piece of those |
//! | `sparsity` | for each, a value, with a guard that says where it is stored |
//! | `logical` | the same, with its sums of products bracketed in the cheapest way |
//! | `plan` | a tree of loops and temporaries, with each loop's iterators and lattice |
//! | `lower` | the loop IR of `loops`, which passes tune and a back end translates |

#![deny(unsafe_code)]

#[doc(hidden)]
pub mod budget;
mod conditions;
#[doc(hidden)]
pub mod derive;
#[doc(hidden)]
pub mod diagnostic;
#[doc(hidden)]
pub mod distribution;
mod explain;
#[doc(hidden)]
pub mod expr;
mod extremes;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod ids;
#[doc(hidden)]
pub mod kernel;
#[cfg(feature = "llvm")]
#[allow(unsafe_code)]
pub mod llvm;
mod locals;
mod logical;
#[doc(hidden)]
pub mod loops;
mod lower;
mod pipeline;
#[doc(hidden)]
pub mod plan;
mod sparsity;
#[cfg(feature = "spirv")]
pub mod spirv;
#[doc(hidden)]
pub mod strategy;
mod summands;
mod syntax;
#[doc(hidden)]
pub mod text;
mod tuning;

#[doc(hidden)]
pub use pipeline::{Build, Compiled};
use std::fmt;

/// A kernel's plan, lattices and loops, as text. `source` is one function, which may begin with
/// `#[sparse_kernel(..)]`.
///
/// ```
/// let text = sparse_core::explain(
///     "fn less(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] }",
/// )?;
/// assert!(text.contains("where only a is stored: a[i, j] < 0.0"));
/// # Ok::<(), sparse_core::Error>(())
/// ```
///
/// # Errors
/// The mistake that the attribute would report, or a limit on text that `source` is past.
pub fn explain(source: &str) -> Result<String, Error> {
    text::guarded(source, || {
        let compiled = text::with_gradient(source, kernel::Backend::Rust)?;
        Ok(Vec::from_iter(compiled.iter().map(Compiled::explain)).join("\n"))
    })
}

/// A mistake in a kernel's text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// What is wrong, and how to mend it.
    pub message: String,
}

impl Error {
    fn at(error: syn::Error) -> Self {
        let start = error.span().start();
        Self { line: start.line, column: start.column + 1, message: error.to_string() }
    }

    /// One that no token is to blame for.
    fn whole(message: String) -> Self {
        Self { line: 1, column: 1, message }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}
