//! Runs the stages in order. Each takes what the one before gave, and the two in the middle are verified.

use crate::budget::Exhausted;
use crate::diagnostic::{Result, error, too_complex};
use crate::distribution::{self, Distribution};
use crate::kernel::{Backend, Kernel};
use crate::plan::Plan;
use crate::syntax::{Given, Parsed, Terms};
use crate::{derive, locals, logical, loops, lower, plan, sparsity, syntax};
use proc_macro2::TokenStream;

pub struct Compiled {
    pub plan: Plan,
    pub program: loops::Program,
    pub name: syn::Ident,
    /// For a kernel with distributed tensors, the plan and the program only check the shapes, and this does the rest.
    pub distribution: Option<Box<Distribution>>,
}

#[derive(Clone, Copy, Default)]
pub struct Build {
    /// Whether the crate is built with no optimiser.
    pub is_unoptimised: bool,
    /// Whether nothing may be [presumed](crate::expr::Presumptions) of a type that may be the user's own.
    pub is_wary: bool,
}

impl Compiled {
    /// `options` is what stands between the attribute's parentheses.
    pub fn new(options: TokenStream, function: &syn::ItemFn, build: Build) -> Result<Self> {
        let adapt = |kernel: &mut Kernel| {
            kernel.options.is_unoptimised = build.is_unoptimised && kernel.options.backend == Backend::Rust;
            Ok(())
        };
        Ok(Self::checked(options, function, Given { is_wary: build.is_wary, ..Given::default() }, adapt)?.0)
    }

    /// With the temporaries that the plan added.
    pub fn kernel(&self) -> &Kernel {
        &self.plan.kernel
    }

    /// `check` sees the kernel as it was written.
    pub(crate) fn checked<R>(
        options: TokenStream,
        function: &syn::ItemFn,
        given: Given<'_>,
        check: impl FnOnce(&mut Kernel) -> Result<R>,
    ) -> Result<(Self, R)> {
        let name = &function.sig.ident;
        let Parsed { mut kernel, mut terms, backward } = syntax::parse(options, function, given)?;
        let checked = check(&mut kernel)?;
        let strategy = kernel.options.backend.strategy();
        let resolve =
            |kernel: &mut _, terms: &mut _| locals::resolve(kernel, terms, strategy).map_err(|_| too_complex(name));
        let mut notes = resolve(&mut kernel, &mut terms)?;
        if let Some(backward) = backward {
            derive::derive(&mut kernel, &mut terms, &backward, name)?;
            notes.extend(resolve(&mut kernel, &mut terms)?);
        }
        if kernel.tensors.iter().any(|(_, tensor)| tensor.is_distributed) {
            return Ok((distribution::compile(kernel, terms, notes, name)?, checked));
        }
        Ok((Self::of_terms(kernel, &terms, notes, name)?, checked))
    }

    /// The stages from `sparsity` on.
    pub(crate) fn of_terms(kernel: Kernel, terms: &Terms, notes: Vec<String>, name: &syn::Ident) -> Result<Self> {
        let exhausted = |Exhausted| too_complex(name);
        let mistake = |fault| error(name, format!("the compiler made a mistake: {fault}"), "please report this kernel");
        let strategy = kernel.options.backend.strategy();
        let analysed = sparsity::analyse(kernel, terms, strategy, notes).map_err(exhausted)??;
        let factored = logical::factor(analysed, strategy).map_err(exhausted)?;
        let plan = plan::plan(factored, strategy).map_err(exhausted)?;
        plan::verify(&plan).map_err(mistake)?;
        let program = loops::optimise(&plan.kernel, lower::lower(&plan, strategy).map_err(exhausted)?);
        loops::verify(&plan.kernel, &program).map_err(mistake)?;
        Ok(Self { plan, program, name: name.clone(), distribution: None })
    }
}
