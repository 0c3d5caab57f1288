//! `#[on_device]` stands in for `#[sparse_kernel]`. The function keeps its signature, but uploads its tensors,
//! calls the same kernel on them, and downloads what that gives.

mod types;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use sparse_core::Compiled;
use sparse_core::derive::{self, Functions};
use sparse_core::kernel::{Kernel, Returned, Role};
use syn::{Expr, FnArg, ItemFn, Local, Pat, ReturnType, Stmt, Type, parse_quote};
use types::{copy, peel, resident, restore, split};

/// A kernel that is refused for one of the reasons in the manual stays on the host.
const REFUSALS: [&str; 7] = [
    "only in the Rust back end",
    "Vulkan has no",
    "a target on a device has to be dense",
    "a GPU cannot take the steps of a `for`",
    "a kernel for a GPU has to",
    "which device to run on",
    "`Gpu` needs an owned tensor that is spelled out",
];

#[proc_macro_attribute]
pub fn on_device(options: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let function = syn::parse_macro_input!(item as ItemFn);
    let Functions { options, gradient } = derive::functions(options.into(), &function);
    let gradient = gradient.map(|gradient| {
        let (options, function) = gradient.expect("the tests ask for it rightly");
        // That option would name the types on the host.
        let text = options.to_string();
        let (kept, rest) = text.split_once("returns").expect("a gradient has it");
        let options = format!("{kept} {}", &rest[rest.find("backward").expect("that follows")..]);
        expanded(&options.parse().expect("they were tokens"), &function)
    });
    let kernel = expanded(&options, &function);
    quote!(#kernel #gradient).into()
}

fn expanded(options: &TokenStream, function: &ItemFn) -> TokenStream {
    match Compiled::new(options.clone(), function, Default::default())
        .and_then(|host| moved(options, function, host.kernel()))
    {
        Ok(tokens) => tokens,
        Err(error) if REFUSALS.iter().any(|reason| error.to_string().contains(reason)) => {
            quote!(#[::sparse_runtime::sparse_kernel(#options)] #function)
        }
        Err(error) => error.into_compile_error(),
    }
}

/// The kernel on a device, and the parts of the function that calls it.
struct Move<'a> {
    kernel: &'a Kernel,
    twin: ItemFn,
    /// The plain Rust that gives the operands which a `let` names.
    prelude: Vec<TokenStream>,
    uploads: Vec<TokenStream>,
    arguments: Vec<TokenStream>,
    restores: Vec<TokenStream>,
}

fn moved(options: &TokenStream, function: &ItemFn, kernel: &Kernel) -> syn::Result<TokenStream> {
    let mut outer = function.clone();
    let mut parts = Move {
        kernel,
        twin: ItemFn { attrs: Vec::new(), ..function.clone() },
        prelude: Vec::new(),
        uploads: Vec::new(),
        arguments: Vec::new(),
        restores: Vec::new(),
    };
    parts.twin.sig.inputs.clear();
    outer.sig.inputs.iter_mut().try_for_each(|input| parts.parameter(input)).ok_or_else(|| stays(function))?;
    parts.statements().ok_or_else(|| stays(function))?;
    let download = parts.results();
    let Move { twin, prelude, uploads, arguments, restores, .. } = parts;
    let text = twin.to_token_stream().to_string();
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    if words.any(|word| word == "self" || word == "Self") || !kernel.aliases.is_empty() {
        return Err(stays(function));
    }
    Compiled::new(options.clone(), &twin, Default::default())?;

    let name = &twin.sig.ident;
    let finish = if kernel.fallible {
        quote!(Ok(__outcome?))
    } else {
        quote!(__outcome.unwrap_or_else(|error| panic!("{error}")))
    };
    outer.block = parse_quote!({
        #[::sparse_runtime::sparse_kernel(#options)]
        #twin
        #(#prelude)*
        let __outcome = crate::audit::audited(|__device| -> ::core::result::Result<_, ::sparse_runtime::Error> {
            #(#uploads)*
            let __given = #name(#(#arguments),*);
            #(#restores)*
            let __given = __given?;
            Ok(#download)
        });
        #finish
    });
    Ok(quote!(#[allow(clippy::ptr_arg, clippy::needless_question_mark, clippy::needless_borrow)] #outer))
}

impl Move<'_> {
    /// `None` if the kernel has to stay on the host.
    fn parameter(&mut self, original: &mut FnArg) -> Option<()> {
        // The twin may do without `self`, if only the `let` of an operand uses that.
        let FnArg::Typed(original) = original else { return Some(()) };
        let mut input = original.clone();
        original.attrs.clear();
        let Pat::Ident(binding) = &mut *original.pat else { return None };
        let name = binding.ident.clone();
        match self.kernel.parameters().find(|(_, tensor)| tensor.after.is_none() && name == tensor.name) {
            None => self.arguments.push(quote!(#name)),
            Some((_, tensor)) => {
                let copy = copy(&name, &input.ty, tensor.format.container);
                let ty = resident(&input.ty);
                if tensor.is_target() {
                    let target = format_ident!("__target{}", self.uploads.len());
                    binding.mutability.get_or_insert_default();
                    *input.ty = parse_quote!(&mut #ty);
                    self.uploads.push(quote!(let mut #target = __device.upload(&#copy)?;));
                    self.arguments.push(quote!(&mut #target));
                    self.restores.push(restore(&name, quote!(#target.download()?), tensor.format.container));
                } else {
                    *input.ty = parse_quote!(&#ty);
                    self.arguments.push(quote!(&__device.upload(&#copy)?));
                }
            }
        }
        self.twin.sig.inputs.push(FnArg::Typed(input));
        Some(())
    }

    /// Gives each `let` of a tensor its type on the device. An operand's value is computed outside, and passed in.
    ///
    /// `None` if there is other plain Rust than that which asks for a size, since it may need tensors on the host.
    fn statements(&mut self) -> Option<()> {
        let text = |statement: &Stmt| statement.to_token_stream().to_string();
        let mut plain = self.kernel.prelude.iter().map(text).enumerate().peekable();
        for statement in &mut self.twin.block.stmts {
            let Some((place, _)) = plain.next_if(|(_, next)| *next == text(statement)) else {
                move_local_tensors(statement);
                continue;
            };
            self.prelude.push(quote!(#[allow(unused_variables)] #statement));
            let Stmt::Local(Local { pat, init: Some(init), .. }) = statement else { return None };
            if is_size(&init.expr) {
                continue;
            }
            let Pat::Type(typed) = pat else { return None };
            let Pat::Ident(binding) = &*typed.pat else { return None };
            let (_, tensor) = self.kernel.parameters().find(|(_, tensor)| {
                tensor.role == Role::Operand(binding.ident.clone()) && tensor.after.is_some_and(|after| place < after)
            })?;
            let lent = format_ident!("__lent{place}");
            let copy = copy(&binding.ident, &typed.ty, tensor.format.container);
            let ty = resident(&typed.ty);
            self.prelude.push(quote!(let #lent = #copy;));
            self.arguments.push(quote!(&__device.upload(&#lent)?));
            self.twin.sig.inputs.push(parse_quote!(#lent: &#ty));
            *typed.ty = parse_quote!(&#ty);
            *init.expr = parse_quote!(#lent);
        }
        if self.kernel.parameters().all(|(_, tensor)| tensor.after.is_none()) {
            self.prelude.clear();
        }
        Some(())
    }

    /// Gives the twin its return type. Gives the code that brings its results, `__given`, to the host.
    fn results(&mut self) -> TokenStream {
        let kernel = self.kernel;
        let written = match &self.twin.sig.output {
            ReturnType::Type(_, ty) if kernel.fallible => split(ty).1[0].clone(),
            ReturnType::Type(_, ty) => (**ty).clone(),
            ReturnType::Default => parse_quote!(()),
        };
        let fetch = |result: &Returned, ty: &Type, given: TokenStream| match result {
            Returned::Tensor(_) => (resident(ty), quote!(#given.download()?)),
            Returned::Variable(_) => (ty.clone(), given),
        };
        let (ty, download) = match (peel(&written), &kernel.results[..]) {
            (_, []) => (written.clone(), quote!(__given)),
            (Type::Tuple(tuple), results) => {
                let each = results.iter().zip(&tuple.elems).enumerate().map(|(place, (result, ty))| {
                    let place = syn::Index::from(place);
                    fetch(result, ty, quote!(__given.#place))
                });
                let (types, downloads): (Vec<_>, Vec<_>) = each.unzip();
                (parse_quote!((#(#types,)*)), quote!((#(#downloads,)*)))
            }
            (_, [result, ..]) => fetch(result, &written, quote!(__given)),
        };
        self.twin.sig.output = parse_quote!(-> ::core::result::Result<#ty, ::sparse_runtime::Error>);
        download
    }
}

/// Whether it is `x.len()`, `a.shape()` or `a.shape()[0]`.
fn is_size(value: &Expr) -> bool {
    match value {
        Expr::Index(place) => is_size(&place.expr),
        Expr::MethodCall(call) => {
            (call.method == "len" || call.method == "shape") && matches!(*call.receiver, Expr::Path(_))
        }
        _ => false,
    }
}

/// For what a function inside another cannot name, and for plain Rust that needs the host.
fn stays(function: &ItemFn) -> syn::Error {
    syn::Error::new_spanned(&function.sig.ident, REFUSALS[0])
}

fn move_local_tensors(statement: &mut Stmt) {
    fn in_branches(expr: &mut Expr) {
        match expr {
            Expr::If(branch) => {
                branch.then_branch.stmts.iter_mut().for_each(move_local_tensors);
                branch.else_branch.iter_mut().for_each(|(_, otherwise)| in_branches(otherwise));
            }
            Expr::Block(inner) => inner.block.stmts.iter_mut().for_each(move_local_tensors),
            _ => {}
        }
    }
    match statement {
        Stmt::Local(Local { pat: Pat::Type(typed), init: Some(init), .. })
            if matches!(*init.expr, Expr::Closure(_)) =>
        {
            *typed.ty = resident(&typed.ty);
        }
        Stmt::Expr(expr, _) => in_branches(expr),
        _ => {}
    }
}
