//! Compiles a kernel's text to the loop IR and an [`Interface`]. The text may come from anyone, and no Rust compiler
//! will check it.

mod formula;
mod interface;
mod limits;

use crate::derive::{self, Functions};
use crate::diagnostic::{Result, error, helped, unreadable};
use crate::kernel::Backend;
use crate::syntax::Given;
pub use crate::syntax::{MOST_RESULTS, Supplied};
use crate::{Compiled, Error};
pub use formula::{Fault, Formula};
pub use interface::{Interface, Layout, Parameter, Scalar, Spelling, Stored};
pub use limits::guarded;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub text: &'a str,
    /// For the text of an attribute, whose expansion evaluates the scalars and knows the types.
    pub supplied: Option<&'a Supplied>,
}

/// Call it only inside [`guarded`].
pub fn compile(source: Source<'_>, backend: Backend) -> std::result::Result<(Compiled, Interface), Error> {
    let compile = || -> Result<_> {
        let (options, function) = function(source.text)?;
        limits::check_parameters(&function.sig)?;
        let given = Given { backend, types: source.supplied.unwrap_or_default(), is_wary: false };
        let (compiled, declared) = Compiled::checked(options, &function, given, |kernel| {
            interface::declared(kernel, &function.sig, source.supplied.is_some())
        })?;
        let interface = Interface::new(compiled.kernel(), declared);
        Ok((compiled, interface))
    };
    compile().map_err(Error::at)
}

/// Compiles it as the attribute would, which leaves some checks to rustc. The text may name another back end.
pub fn unchecked(text: &str, backend: Backend) -> std::result::Result<Compiled, Error> {
    let (options, function) = function(text).map_err(Error::at)?;
    Ok(Compiled::checked(options, &function, Given { backend, ..Given::default() }, |_| Ok(())).map_err(Error::at)?.0)
}

/// The same, and after it the function that its option `gradient` writes, if it has that.
pub fn with_gradient(text: &str, backend: Backend) -> std::result::Result<Vec<Compiled>, Error> {
    let compile = |options, function: &_| {
        Ok(Compiled::checked(options, function, Given { backend, ..Given::default() }, |_| Ok(()))?.0)
    };
    let both = || -> Result<_> {
        let (options, function) = function(text)?;
        let Functions { options, gradient } = derive::functions(options, &function);
        let kernel = compile(options, &function)?;
        let gradient = gradient.map(|gradient| gradient.and_then(|(options, function)| compile(options, &function)));
        [Ok(kernel)].into_iter().chain(gradient).collect()
    };
    both().map_err(Error::at)
}

/// The function, and the options of its attribute if it has one.
fn function(text: &str) -> Result<(proc_macro2::TokenStream, syn::ItemFn)> {
    let function = syn::parse_str::<syn::ItemFn>(text).map_err(unreadable)?;
    let is_ours = |path: &syn::Path| path.segments.last().is_some_and(|last| last.ident == "sparse_kernel");
    let mut attributes = function.attrs.iter().filter(|attribute| is_ours(attribute.path()));
    let options = match attributes.next().map(|attribute| &attribute.meta) {
        None | Some(syn::Meta::Path(_)) => Default::default(),
        Some(meta) => meta
            .require_list()
            .map_err(|fault| helped(fault, "write it as in `#[sparse_kernel(strict)]`"))?
            .tokens
            .clone(),
    };
    if let Some(second) = attributes.next() {
        return Err(error(second, "the attribute is given twice", "put all the options in one"));
    }
    Ok((options, function))
}
