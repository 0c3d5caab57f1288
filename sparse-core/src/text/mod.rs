//! Kernels that come as text, from anyone, and that no Rust compiler will check.

mod formula;
mod interface;
mod limits;

use crate::diagnostic::{Result, error, helped, unreadable};
use crate::expr::Type;
use crate::kernel::Backend;
use crate::syntax::Given;
use crate::{Compiled, Error};
pub use formula::{Fault, Formula};
pub use interface::{Interface, Layout, Parameter, Spelling};
pub use limits::guarded;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub text: &'a str,
    /// For the text of an attribute, whose expansion evaluates the scalars and knows the types.
    pub supplied: Option<&'a Supplied>,
}

/// The element and index types of each tensor parameter, then of each scalar, and last of the result.
pub type Supplied = [[Option<Type>; 2]];

/// Call it only inside [`guarded`].
pub fn compile(source: Source<'_>, backend: Backend) -> std::result::Result<(Compiled, Interface), Error> {
    let compile = || -> Result<_> {
        let (options, function) = function(source.text)?;
        limits::check_parameters(&function.sig)?;
        let given = Given { backend, types: source.supplied.unwrap_or_default() };
        let (compiled, (declared, body)) = Compiled::checked(options, &function, given, |kernel, terms| {
            let declared = interface::declared(kernel, &function.sig, source.supplied.is_some())?;
            Ok((declared, terms.terms[terms.body.value].ty))
        })?;
        let interface = Interface::new(&compiled.kernel, declared, body);
        Ok((compiled, interface))
    };
    compile().map_err(Error::at)
}

/// The function, and the options of its attribute if it has one.
pub fn function(text: &str) -> Result<(proc_macro2::TokenStream, syn::ItemFn)> {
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
