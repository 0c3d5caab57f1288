//! Runs the stages in order. A function's tokens go in, and a verified loop IR, or one compile error, comes out.

use crate::diagnostic::{Result, error, too_complex};
use crate::kernel::Kernel;
use crate::syntax::{Given, Terms};
use crate::{budget, loops, merger, plan, syntax};
use proc_macro2::TokenStream;

pub struct Compiled {
    pub kernel: Kernel,
    pub program: loops::Program,
    pub name: syn::Ident,
    /// What the merger and the plan decided, for `explain`.
    pub(crate) notes: Vec<String>,
}

impl Compiled {
    /// `options` is what stands between the attribute's parentheses.
    pub fn new(options: TokenStream, function: &syn::ItemFn) -> Result<Self> {
        Ok(Self::checked(options, function, Given::default(), |_, _| Ok(()))?.0)
    }

    /// `check` sees the kernel as it was written.
    pub(crate) fn checked<R>(
        options: TokenStream,
        function: &syn::ItemFn,
        given: Given<'_>,
        check: impl FnOnce(&Kernel, &Terms) -> Result<R>,
    ) -> Result<(Self, R)> {
        let name = &function.sig.ident;
        let compile = || {
            let (mut kernel, terms) = syntax::parse(options, function, given)?;
            let found = check(&kernel, &terms)?;
            let statement = merger::merge(&mut kernel, &terms)?;
            let plan = plan::plan(&mut kernel, statement);
            let program = loops::lower(&mut kernel, &plan);
            loops::verify(&kernel, &program).map_err(|fault| {
                error(name, format!("the compiler made a mistake: {fault}"), "please report this kernel")
            })?;
            Ok((Self { kernel, program, name: name.clone(), notes: plan.notes }, found))
        };
        budget::within(compile).unwrap_or_else(|| Err(too_complex(name)))
    }
}
