//! The `#[sparse_kernel]` attribute, and the back end that turns the loop IR into Rust.
//!
//! Use it through `sparse-runtime`, which documents it.
//!
//! The expansion keeps the user's signature. Its body evaluates the user's own tokens first, in safe
//! code, and then runs the loops in one `unsafe` block. That block is sound because tensors are
//! checked when they are built, shapes are checked on entry, and lowering keeps every access inside
//! them.

#![deny(unsafe_code)]

mod checks;
mod distributed;
mod entry;
mod fragments;
mod llvm;
mod names;
mod profile;
mod rust;
#[cfg(feature = "spirv")]
mod spirv;

use proc_macro::TokenStream;
use quote::ToTokens;
use sparse_core::derive::Functions;
use sparse_core::distribution::Distribution;
use sparse_core::expr::Type;
use sparse_core::kernel::{Backend, Kernel, Role};
use sparse_core::loops::{Array, Program};
use sparse_core::{Build, Compiled};
use std::collections::HashMap;
use syn::{FnArg, ItemFn, Pat, parse_quote};

#[proc_macro_attribute]
pub fn sparse_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut function = match syn::parse2::<ItemFn>(fragments::parenthesised(item.into())) {
        Ok(function) => function,
        Err(error) => return sparse_core::diagnostic::unreadable(error).into_compile_error().into(),
    };
    let options = fragments::parenthesised(options.into());
    let Functions { options, gradient } = sparse_core::derive::functions(options, &function);
    let body = compile(options, &mut function, true);
    // A mistake in the kernel is one in its gradient too, and is reported once. So is a warning.
    let gradient = gradient.map(|gradient| match (gradient, &body) {
        (Ok((options, mut gradient)), Ok(body)) => {
            let own = compile(options, &mut gradient, !body.has_warned);
            with_body(gradient, own.map(|own| own.code))
        }
        (Ok((_, gradient)), Err(_)) => with_body(gradient, Ok(quote::quote!(::core::unreachable!()))),
        (Err(error), Ok(_)) => error.into_compile_error(),
        (Err(_), Err(_)) => proc_macro2::TokenStream::new(),
    });
    // A program may need only the gradient.
    function.attrs.extend(gradient.is_some().then(|| parse_quote!(#[allow(dead_code)])));
    let function = with_body(function, body.map(|body| body.code));
    quote::quote!(#function #gradient).into()
}

/// After an error the function stays, so that its callers raise no errors of their own.
fn with_body(mut function: ItemFn, body: syn::Result<proc_macro2::TokenStream>) -> proc_macro2::TokenStream {
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| !attribute.path().is_ident("format"));
        }
    }
    let body = body.unwrap_or_else(syn::Error::into_compile_error);
    function.block.stmts = vec![syn::Stmt::Expr(syn::Expr::Verbatim(body), None)];
    function.into_token_stream()
}

/// The modules that the runtime scans and sorts with.
#[cfg(feature = "spirv")]
#[doc(hidden)]
#[proc_macro]
pub fn device_library(_: TokenStream) -> TokenStream {
    spirv::device_library().into()
}

/// A function's new body.
struct Body {
    code: proc_macro2::TokenStream,
    has_warned: bool,
}

fn compile(options: proc_macro2::TokenStream, function: &mut ItemFn, may_warn: bool) -> syn::Result<Body> {
    let build = Build { is_unoptimised: profile::is_unoptimised(), is_wary: false };
    let mut compiled = Compiled::new(options.clone(), function, build)?;
    compiled.plan.kernel.warnings.retain(|_| may_warn);
    let code = match compiled.kernel().options.backend {
        _ if let Some(distribution) = &compiled.distribution => {
            Emitter::on_host(&compiled).function_body(distributed::outcome(&compiled, distribution))
        }
        Backend::Rust if !compiled.kernel().exprs.presumptions.made().is_empty() => {
            let wary = Compiled::new(options, function, Build { is_wary: true, ..build });
            Emitter::on_host(&compiled).function_body(Emitter::on_host(&compiled).loops_or(&wary))
        }
        Backend::Rust => Emitter::on_host(&compiled).function_body(Emitter::on_host(&compiled).loops()),
        Backend::Llvm => {
            let text = llvm::as_text(&options, function);
            Emitter::on_host(&compiled).function_body(Emitter::on_host(&compiled).llvm_call(&text))
        }
        #[cfg(feature = "spirv")]
        Backend::Spirv => spirv::function_body(&compiled)?,
        #[cfg(not(feature = "spirv"))]
        Backend::Spirv => {
            let help = "run `cargo add sparse-runtime --features vulkan`";
            let message = "this kernel's tensors are on a GPU, but the feature `vulkan` is off";
            return Err(sparse_core::diagnostic::error(&compiled.name, message, help));
        }
    };
    adapt(function, &compiled);
    Ok(Body { code, has_warned: !compiled.kernel().warnings.is_empty() })
}

#[derive(Clone, Copy)]
struct Emitter<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    /// If the arrays are on a device, the type of the items of each.
    on_device: Option<&'a HashMap<Array, Type>>,
    distribution: Option<&'a Distribution>,
}

impl<'a> Emitter<'a> {
    fn on_host(compiled: &'a Compiled) -> Self {
        let distribution = compiled.distribution.as_deref();
        Self { kernel: compiled.kernel(), program: &compiled.program, on_device: None, distribution }
    }
}

/// Makes a target's binding mutable, as a view passed by value must be, and adds what `explain` asks for.
fn adapt(function: &mut ItemFn, compiled: &Compiled) {
    let kernel = compiled.kernel();
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(parameter) = input
            && let Pat::Ident(binding) = &mut *parameter.pat
            && kernel.parameters().any(|(_, tensor)| tensor.role == Role::Target(binding.ident.clone()))
        {
            binding.mutability.get_or_insert_default();
        }
    }
    if kernel.options.explain {
        let text = compiled.explain();
        // No run of backticks in the user's own tokens can end a longer fence.
        let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 3);
        let section = format!("\n\n# How it is compiled\n\n{fence}text\n{text}{fence}");
        function.attrs.push(parse_quote!(#[doc = #section]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn explain_follows_the_users_own_documentation() {
        let mut function: ItemFn = parse_quote! {
            /// Compares.
            fn less(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] }
        };
        compile(quote::quote!(explain), &mut function, true).unwrap();
        let docs = Vec::from_iter(function.attrs.iter().map(|doc| doc.to_token_stream().to_string()));
        assert!(docs[0].contains("Compares.") && docs[1].contains("where only a is stored: a[i, j] < 0.0"), "{docs:?}");
    }
}
