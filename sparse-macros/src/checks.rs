//! Has rustc confirm how the parser resolved names and types.
//!
//! The checks are a closure that never runs. It binds the user's own tokens, in the kernel's scopes, each to a value of
//! a type of its own. A use then has the type that the parser expected only if rustc resolves it the same way. Each
//! check takes the outcome of the one before, so only the first that fails is reported.

use crate::Emitter;
use crate::names::code;
use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use sparse_core::expr::Type;
use sparse_core::kernel::{Annotation, Name};
use syn::spanned::Spanned;

impl Emitter<'_> {
    pub fn checks(&self) -> TokenStream {
        let runtime = self.runtime();
        let types =
            TokenStream::from_iter(self.kernel.annotations.iter().filter_map(|annotation| self.type_check(annotation)));
        let names = self.name_checks(&self.kernel.names);
        if types.is_empty() && names.is_empty() {
            return TokenStream::new();
        }
        // The lints are about the user's choice of names.
        code! {
            #[allow(non_snake_case, clippy::pedantic)]
            let _ = || {
                let __agreed = #runtime::support::Agreed;
                #types
                #names
                __agreed
            };
        }
    }

    fn name_checks(&self, names: &[Name]) -> TokenStream {
        let runtime = self.runtime();
        let each = names.iter().map(|item| match item {
            Name::Bound { name, number } => code!(let #name = #runtime::support::Binding::<#number>; let _ = &#name;),
            Name::Used { name, number } => {
                let taken = code!(#runtime::support::Binding<#number>);
                quote_spanned!(near(name)=> let __agreed = __agreed.same_binding::<#taken, _>(#name);)
            }
            Name::Block(inside) => {
                let inside = self.name_checks(inside);
                code!(let __agreed = { #inside __agreed };)
            }
        });
        each.collect()
    }

    /// `None` if the expansion uses the written type itself.
    fn type_check(&self, Annotation { written, ty }: &Annotation) -> Option<TokenStream> {
        let taken = self.ty(*ty);
        if matches!(ty, Type::Hidden(_)) && taken.to_string() == written.to_string() {
            return None;
        }
        Some(quote_spanned! {near(written)=>
            let __agreed = __agreed.same_type::<#taken, _>(::core::marker::PhantomData::<#written>);
        })
    }
}

/// Has rustc report a check at the user's tokens.
fn near(tokens: &impl Spanned) -> Span {
    Span::mixed_site().located_at(tokens.span())
}
