//! The compiler behind `#[sparse_kernel]`.
//!
//! To write kernels, depend on `sparse-runtime`. This crate is for tools, and its interface is
//! [`explain`] and, with the features of those names, `llvm::ir` and `spirv::modules`.
//!
//! Data flows one way, and each stage reads only the one before it:
//!
//! | Stage | Gives |
//! | --- | --- |
//! | `syntax` | typed terms |
//! | `merger` | a value with a guard that says where it is stored, and lattices |
//! | `plan` | loop orders, workspaces and copies |
//! | `loops` | the loop IR, which a back end translates |

mod budget;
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
#[cfg(feature = "llvm")]
pub mod llvm;
#[doc(hidden)]
pub mod loops;
#[doc(hidden)]
pub mod merger;
mod plan;
#[cfg(feature = "spirv")]
pub mod spirv;
mod syntax;
#[doc(hidden)]
pub mod text;

use proc_macro2::TokenStream;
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
    text::guarded(source, || Ok(Compiled::from_text(source)?.explain()))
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

#[doc(hidden)]
pub struct Compiled {
    pub kernel: kernel::Kernel,
    pub program: loops::Program,
    pub name: syn::Ident,
    notes: Vec<String>,
}

#[doc(hidden)]
impl Compiled {
    /// `options` is what stands between the attribute's parentheses.
    pub fn new(options: TokenStream, function: &syn::ItemFn) -> syn::Result<Self> {
        Self::checked(options, function, syntax::Given::default(), |_, _| Ok(())).map(|(compiled, ())| compiled)
    }

    /// `check` sees the kernel as it was written.
    fn checked<R>(
        options: TokenStream,
        function: &syn::ItemFn,
        given: syntax::Given<'_>,
        check: impl FnOnce(&kernel::Kernel, &syntax::Terms) -> syn::Result<R>,
    ) -> syn::Result<(Self, R)> {
        let compile = || {
            let (kernel, terms) = syntax::parse(options, function, given)?;
            let found = check(&kernel, &terms)?;
            Ok((Self::from_terms(kernel, &terms, &function.sig.ident)?, found))
        };
        budget::within(compile).unwrap_or_else(|| Err(diagnostic::too_complex(&function.sig.ident)))
    }

    pub fn from_text(source: &str) -> Result<Self, Error> {
        Self::from_text_for(source, kernel::Backend::Rust)
    }

    /// The back end is the one to take unless the text names another.
    pub fn from_text_for(source: &str, backend: kernel::Backend) -> Result<Self, Error> {
        let (options, function) = text::function(source).map_err(Error::at)?;
        let given = syntax::Given { backend, types: &[] };
        Self::checked(options, &function, given, |_, _| Ok(())).map(|(compiled, ())| compiled).map_err(Error::at)
    }

    fn from_terms(mut kernel: kernel::Kernel, terms: &syntax::Terms, name: &syn::Ident) -> syn::Result<Self> {
        let statement = merger::merge(&mut kernel, terms)?;
        let plan = plan::plan(&mut kernel, statement);
        let program = loops::lower(&mut kernel, &plan);
        loops::verify(&kernel, &program).map_err(|fault| {
            diagnostic::error(name, format!("the compiler made a mistake: {fault}"), "please report this kernel")
        })?;
        Ok(Self { kernel, program, name: name.clone(), notes: plan.notes })
    }
}
