//! Wraps a back end's code into the function's body. The user's own Rust is evaluated first, outside `unsafe`, and each
//! tensor is borrowed once, so the back end's code refers only to locals.

use crate::Emitter;
use crate::names::{code, local, witness};
use proc_macro2::{Ident, Span, TokenStream};
use sparse_core::expr::Type;
use sparse_core::ids::{CallId, ScalarId, TensorId};
use sparse_core::kernel::{Backend, HiddenType, Role, Scalar, Warning};
use syn::spanned::Spanned;

impl Emitter<'_> {
    /// `outcome` is the code of the back end, which gives the kernel's result or its error.
    pub fn function_body(&self, outcome: TokenStream) -> TokenStream {
        let kernel = self.kernel;
        let runtime = self.runtime();
        // A generic parameter that is no element type, such as a closure's, must have no witness.
        let witnesses = kernel.hidden.iter().filter(|(_, it)| self.is_used(it.ty)).map(|(_, it)| self.witness(it));
        let user_code = (0..=kernel.prelude.len()).map(|after| {
            let scalars =
                kernel.given_scalars().filter(|(_, scalar)| scalar.after == after).map(|(id, _)| self.scalar(id));
            let calls = kernel.calls.ids().filter(|&id| kernel.calls[id].after == after).map(|id| self.call(id));
            let lent =
                kernel.parameters().filter(|(_, tensor)| tensor.after == Some(after)).map(|(id, _)| self.borrow(id));
            let statement = kernel.prelude.get(after);
            code!(#(#scalars)* #(#calls)* #(#lent)* #statement)
        });
        let tensors = kernel.parameters().filter(|(_, tensor)| tensor.after.is_none()).map(|(id, _)| self.borrow(id));
        let may_be_own = kernel.hidden.iter().any(|(_, hidden)| hidden.ty.may_be_own());
        let operators = may_be_own.then(|| code!(#[allow(unused_imports)] use #runtime::support::AsBuiltIn as _;));
        let checks = self.checks();
        let warnings = kernel.warnings.iter().map(warning);
        let finish = match kernel.fallible {
            true => code!(::core::result::Result::map_err(__outcome, |error| ::core::convert::From::from(*error))),
            false => code!(#runtime::support::or_panic(__outcome)),
        };
        code! {
            #checks
            #(#warnings)*
            #(#witnesses)*
            #(#user_code)*
            #(#tensors)*
            let __outcome = {
                use #runtime::support as __rt;
                #operators
                #outcome
            };
            #finish
        }
    }

    /// If the type is no element, rustc says so here, and then passes over everything that the witness has touched.
    fn witness(&self, HiddenType { ty, spelling, .. }: &HiddenType) -> TokenStream {
        let runtime = self.runtime();
        let name = witness(*ty);
        let found = match spelling {
            Some(spelling) => {
                let method = Ident::new("witness", Span::mixed_site().located_at(spelling.span()));
                code!({
                    use #runtime::support::Witnessed as _;
                    #runtime::support::Candidate::<#spelling>::NEW.#method()
                })
            }
            None => code!(#runtime::support::Witness::<_>::INFERRED),
        };
        let is_float = self.kernel.floats.contains(ty).then(|| code!(.of_float()));
        let leaves_rust = self.kernel.options.backend != Backend::Rust || self.distribution.is_some();
        let is_built_in = leaves_rust.then(|| code!(.of_built_in()));
        code!(let #name = #found #is_float #is_built_in;)
    }

    pub fn is_used(&self, ty: Type) -> bool {
        self.kernel.exprs.has_type(ty)
            || self.kernel.tensors.iter().any(|(_, tensor)| tensor.element == ty)
            || self.kernel.scalars.iter().any(|(_, scalar)| scalar.ty == ty)
            || self.distribution.is_some_and(|distribution| crate::distributed::uses(distribution, ty))
    }

    fn scalar(&self, id: ScalarId) -> TokenStream {
        let Scalar { source, ty, .. } = &self.kernel.scalars[id];
        let runtime = self.runtime();
        let name = local("scalar", id);
        let value = match ty {
            Type::I128 => code!(#runtime::support::Shift::exact(#source)),
            _ => self.typed(*ty, source),
        };
        code!(let #name = #value;)
    }

    /// A closure, so that the user's tokens stay outside `unsafe`.
    fn call(&self, id: CallId) -> TokenStream {
        let call = &self.kernel.calls[id];
        let name = local("call", id);
        let names = Vec::from_iter(call.parameters.iter().map(|parameter| &parameter.0));
        let typed = call.parameters.iter().map(|(name, ty)| self.typed(*ty, &code!(#name)));
        let value = self.typed(call.ty, &call.source);
        let memo = self.program.memoised.contains(&id).then(|| self.memo(id));
        code!(let #name = |#(#names),*| { #(let #names = #typed;)* #value }; #memo)
    }

    pub fn memo(&self, call: CallId) -> TokenStream {
        let memo = local("memo", call);
        let runtime = self.runtime();
        code!(let #memo = #runtime::support::Memo::default();)
    }

    /// The parameter is dereferenced once, so that every later use sees the same tensor.
    fn borrow(&self, id: TensorId) -> TokenStream {
        let (parameter, mutable) = match &self.kernel.tensors[id].role {
            Role::Operand(parameter) => (parameter, None),
            Role::Target(parameter) => (parameter, Some(code!(mut))),
            Role::Result | Role::Condition | Role::Temporary => return TokenStream::new(),
        };
        let source = local("source", id);
        let runtime = self.runtime();
        let owned = self.owned(id);
        let ty = match self.on_device {
            Some(_) => code!(#runtime::gpu::Gpu<#owned>),
            None if self.kernel.tensors[id].is_distributed => code!(#runtime::mpi::Distributed<#owned>),
            None => self.borrowed(id),
        };
        // A spelling that is wrong is reported at the parameter.
        let borrow = quote::quote_spanned!(Span::mixed_site().located_at(parameter.span())=> &#mutable #parameter);
        let touched = witness(self.kernel.tensors[id].element).map(|it| code!(let #source = #it.touch(#source);));
        code!(let #source: &#mutable #ty = #borrow; #touched)
    }
}

/// On stable Rust, the only warning that a macro can give is for the use of something deprecated.
fn warning(Warning { name, span, message }: &Warning) -> TokenStream {
    let name = syn::Ident::new(name, *span);
    code!({
        #[deprecated(note = #message)]
        fn #name() {}
        let _ = #name;
    })
}
