//! The compiler behind `#[sparse_kernel]`.
//!
//! To write kernels, depend on `sparse-runtime`. This crate is for tools, and its interface is
//! [`explain`].
//!
//! Data flows one way, and each stage reads only the one before it:
//!
//! | Stage | Gives |
//! | --- | --- |
//! | `syntax` | typed terms |
//! | `merger` | a value with a guard that says where it is stored, and lattices |
//! | `plan` | loop orders, workspaces and copies |
//! | `loops` | the loop IR, which a back end translates |

#[doc(hidden)]
pub mod diagnostic;
mod explain;
#[doc(hidden)]
pub mod expr;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod ids;
#[doc(hidden)]
pub mod kernel;
#[doc(hidden)]
pub mod loops;
#[doc(hidden)]
pub mod merger;
mod plan;
mod syntax;

use proc_macro2::TokenStream;
use std::fmt;

/// A kernel's plan, lattices and loops, as text. `source` is one function, which may begin with
/// `#[sparse_kernel(..)]`.
///
/// ```
/// let text = sparse_core::explain(
///     "fn less(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] }",
/// )?;
/// assert!(text.contains("a: a[i, j] < 0.0"));
/// # Ok::<(), sparse_core::Error>(())
/// ```
///
/// # Errors
/// The mistake that the attribute would report.
pub fn explain(source: &str) -> Result<String, Error> {
    Ok(Compiled::from_text(source)?.explain())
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

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
pub struct Compiled {
    pub kernel: kernel::Kernel,
    pub program: loops::Program,
    notes: Vec<String>,
}

#[doc(hidden)]
impl Compiled {
    /// `options` is what stands between the attribute's parentheses.
    pub fn new(options: TokenStream, function: &syn::ItemFn) -> syn::Result<Self> {
        let (mut kernel, terms) = syntax::parse(options, function)?;
        let statement = merger::merge(&mut kernel, &terms)?;
        let plan = plan::plan(&mut kernel, statement);
        let program = loops::lower(&mut kernel, &plan);
        loops::verify(&kernel, &program).map_err(|fault| {
            diagnostic::error(
                &function.sig.ident,
                format!("the compiler made a mistake: {fault}"),
                "please report this kernel",
            )
        })?;
        Ok(Self { kernel, program, notes: plan.notes })
    }

    pub fn from_text(source: &str) -> Result<Self, Error> {
        let compiled = syn::parse_str::<syn::ItemFn>(source).and_then(|function| {
            let is_ours = |path: &syn::Path| path.segments.last().is_some_and(|last| last.ident == "sparse_kernel");
            let attribute = function.attrs.iter().find(|attribute| is_ours(attribute.path()));
            let options = attribute.and_then(|attribute| attribute.meta.require_list().ok());
            Self::new(options.map(|list| list.tokens.clone()).unwrap_or_default(), &function)
        });
        compiled.map_err(|error| {
            let start = error.span().start();
            Error { line: start.line, column: start.column + 1, message: error.to_string() }
        })
    }
}
