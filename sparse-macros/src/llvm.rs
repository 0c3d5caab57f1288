//! The option `llvm`. A function goes in, and a call comes out that hands its text to the runtime, with its tensors and
//! scalars.

use crate::Emitter;
use crate::names::{code, local};
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use sparse_core::Compiled;
use sparse_core::expr::Type;
use sparse_core::kernel::Role;
use sparse_core::loops::{Effect, Finish, Stmt};
use syn::ItemFn;

/// The kernel's text, and the kernel as it will be read from that, so that both number their scalars alike.
pub fn as_text(options: TokenStream, function: &ItemFn) -> syn::Result<(Compiled, String)> {
    let ItemFn { sig, block, .. } = function;
    let (options, function) = (rewritten(options, &visible), rewritten(quote!(#sig #block), &visible));
    let compiled = Compiled::new(options.clone(), &syn::parse2(function.clone())?)?;
    let plain = |token: TokenTree| match token {
        TokenTree::Ident(name) if name == "$crate" => Ident::new("crate", name.span()).into(),
        other => other,
    };
    Ok((compiled, rewritten(quote!(#[sparse_kernel(#options)] #function), &plain).to_string()))
}

/// The brackets that `macro_rules!` puts around an expression or a type would vanish in text.
fn visible(token: TokenTree) -> TokenTree {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None && group.stream().into_iter().count() > 1 => {
            regrouped(&group, Delimiter::Parenthesis, group.stream())
        }
        other => other,
    }
}

fn rewritten(tokens: TokenStream, rewrite: &dyn Fn(TokenTree) -> TokenTree) -> TokenStream {
    let each = tokens.into_iter().map(|token| match token {
        TokenTree::Group(group) => regrouped(&group, group.delimiter(), rewritten(group.stream(), rewrite)),
        other => other,
    });
    each.map(rewrite).collect()
}

fn regrouped(old: &Group, delimiter: Delimiter, tokens: TokenStream) -> TokenTree {
    let mut group = Group::new(delimiter, tokens);
    group.set_span(old.span());
    group.into()
}

impl Emitter<'_> {
    pub fn llvm_call(&self, text: &str) -> TokenStream {
        let (kernel, runtime) = (self.kernel, self.runtime());
        let tensors = kernel.parameters();
        let tensors = tensors.map(|(id, _)| local("source", id));
        let scalars = kernel.scalars.iter().map(|(id, scalar)| {
            let name = local("scalar", id);
            if scalar.ty == Type::I128 { code!(__rt::shift(#name)) } else { name.into_token_stream() }
        });
        let arguments = tensors.map(ToTokens::into_token_stream).chain(scalars);
        let (result, name) = (self.result_type(), &kernel.name);
        let message = format!(
            "`{name}` has the option `llvm`, but that feature is off\n\nhelp: run `cargo add sparse-runtime --features llvm`"
        );
        code!(__rt::with_llvm!({
            static __KERNEL: __rt::LazyKernel = __rt::LazyKernel::new(#text);
            __KERNEL.call::<#result>(&mut [#(#runtime::jit::Argument::from(#arguments)),*])
        } else {
            ::core::compile_error!(#message)
        }))
    }

    /// As it is spelled, so that a wrong spelling does not compile.
    fn result_type(&self) -> TokenStream {
        let Some(id) = self.kernel.output else {
            let Some(Stmt::Do(Effect::Finish(Finish::Scalar), value)) = self.program.body.last() else {
                unreachable!("a verified program finishes")
            };
            return self.ty(value[0].ty);
        };
        if self.kernel.tensors[id].role == Role::Result { self.owned(id) } else { code!(()) }
    }
}
