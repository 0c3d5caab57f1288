//! Expands a kernel that has the option `llvm`. The body only hands the kernel's text, tensors and scalars to the
//! runtime, which compiles the text on the first call.

use crate::Emitter;
use crate::names::{code, local};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use sparse_core::expr::Type;
use sparse_core::kernel::{Annotation, Returned};
use sparse_core::loops::Value;
use syn::ItemFn;

/// The kernel's text.
pub fn as_text(options: &TokenStream, function: &ItemFn) -> String {
    let ItemFn { sig, block, .. } = function;
    readable(quote!(#[sparse_kernel(#options)] #sig #block)).to_string()
}

/// `$crate` is one token, which no text can spell.
fn readable(tokens: TokenStream) -> TokenStream {
    let each = tokens.into_iter().map(|token| match token {
        TokenTree::Group(group) => Group::new(group.delimiter(), readable(group.stream())).into(),
        TokenTree::Ident(name) if name == "$crate" => Ident::new("crate", name.span()).into(),
        other => other,
    });
    each.collect()
}

impl Emitter<'_> {
    pub fn llvm_call(&self, text: &str) -> TokenStream {
        let kernel = self.kernel;
        let runtime = self.runtime();
        let tensors = kernel.parameters();
        let tensors = tensors.map(|(id, _)| local("source", id));
        let scalars = kernel.given_scalars().map(|(id, scalar)| {
            let name = local("scalar", id);
            if scalar.ty == Type::I128 { code!(__rt::shift(#name)) } else { name.into_token_stream() }
        });
        let arguments = tensors.map(ToTokens::into_token_stream).chain(scalars);
        let inner = self.inner_types();
        let result = self.result_type();
        let name = &kernel.name;
        let message = format!(
            "`{name}` has the option `llvm`, but that feature is off\n\nhelp: run `cargo add sparse-runtime --features llvm`"
        );
        code!(__rt::with_llvm!({
            static __KERNEL: __rt::LazyKernel = __rt::LazyKernel::new(#text);
            __KERNEL.call::<#result>(&mut [#(#runtime::jit::Argument::from(#arguments)),*], &[#(#inner),*])
        } else {
            ::core::compile_error!(#message)
        }))
    }

    /// What rustc knows of the types that are written in the body.
    fn inner_types(&self) -> Vec<TokenStream> {
        let locals = self.kernel.typed_locals.iter().map(|&id| {
            let tensor = &self.kernel.tensors[id];
            let index = &tensor.format.index_type;
            let example = self.value(&Value::zero(tensor.element));
            code!(__rt::inner_types::<_, #index>(::core::option::Option::Some(#example)))
        });
        let annotations = self.kernel.annotations.iter().map(|Annotation { written, ty }| {
            let element = if ty.is_hidden() { written.clone() } else { self.ty(*ty) };
            code!(__rt::inner_types::<#element, ::core::primitive::usize>(::core::option::Option::None))
        });
        locals.chain(annotations).collect()
    }

    /// The result type as the compiler read it, so that rustc refuses one which names another type.
    fn result_type(&self) -> TokenStream {
        let each = self.kernel.results.iter().map(|result| match *result {
            Returned::Tensor(id) => self.owned(id),
            Returned::Variable(id) => self.ty(self.kernel.scalars[id].ty),
        });
        if self.kernel.results.len() == 1 && !self.kernel.returns_tuple {
            code!(#(#each)*)
        } else {
            code!((#(#each,)*))
        }
    }
}
