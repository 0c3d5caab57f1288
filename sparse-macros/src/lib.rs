//! The `#[sparse_kernel]` attribute, and the back end that turns the loop IR into Rust.
//!
//! Use it through `sparse-runtime`, which documents it.
//!
//! The expansion keeps the user's signature. Its body evaluates the user's own tokens first, in safe
//! code, and then runs the loops in one `unsafe` block. That block is sound because tensors are
//! checked when they are built, shapes are checked on entry, and lowering keeps every access inside
//! them.

mod effects;
mod entry;
mod llvm;
mod names;
mod regions;
mod statements;
mod values;
mod window;

use proc_macro::TokenStream;
use quote::ToTokens;
use sparse_core::Compiled;
use sparse_core::kernel::{Backend, Kernel, Role};
use sparse_core::loops::Program;
use syn::{FnArg, ItemFn, Pat, parse_quote};

#[proc_macro_attribute]
pub fn sparse_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut function = match syn::parse::<ItemFn>(item) {
        Ok(function) => function,
        Err(error) => return sparse_core::diagnostic::unreadable(error).into_compile_error().into(),
    };
    let body = match compile(options.into(), &function) {
        Ok((compiled, text)) => {
            adapt(&mut function, &compiled);
            let emitter = Emitter { kernel: &compiled.kernel, program: &compiled.program };
            emitter.function_body(text.as_deref())
        }
        // The function stays, so that its callers raise no errors of their own.
        Err(error) => error.into_compile_error(),
    };
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| !attribute.path().is_ident("format"));
        }
    }
    function.block.stmts = vec![syn::Stmt::Expr(syn::Expr::Verbatim(body), None)];
    function.into_token_stream().into()
}

/// For the LLVM back end, also gives the text that the kernel is compiled from when it is called.
fn compile(options: proc_macro2::TokenStream, function: &ItemFn) -> syn::Result<(Compiled, Option<String>)> {
    let compiled = Compiled::new(options.clone(), function)?;
    match compiled.kernel.options.backend {
        Backend::Rust => Ok((compiled, None)),
        Backend::Llvm => llvm::as_text(options, function).map(|(compiled, text)| (compiled, Some(text))),
    }
}

struct Emitter<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
}

/// Makes a target's binding mutable, as a view passed by value must be, and adds what `explain` asks for.
fn adapt(function: &mut ItemFn, compiled: &Compiled) {
    let kernel = &compiled.kernel;
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(parameter) = input
            && let Pat::Ident(binding) = &mut *parameter.pat
            && kernel.output.is_some_and(|output| kernel.tensors[output].role == Role::Target(binding.ident.clone()))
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
