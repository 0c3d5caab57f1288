//! `#[on_device]` stands in for `#[sparse_kernel]`. The function keeps its signature, but uploads its tensors,
//! calls the same kernel on them, and downloads what that gives.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use sparse_core::Compiled;
use sparse_core::format::Container;
use sparse_core::kernel::{Kernel, Role};
use syn::{FnArg, GenericArgument, ItemFn, Pat, PathArguments, ReturnType, Type, parse_quote};

/// A kernel that is refused for one of the reasons in the manual stays on the host.
const REFUSALS: [&str; 6] = [
    "only in the Rust back end",
    "Vulkan has no",
    "a target on a device has to be dense",
    "a kernel for a GPU has to",
    "which device to run on",
    "`Gpu` needs an owned tensor that is spelled out",
];

#[proc_macro_attribute]
pub fn on_device(options: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let options = TokenStream::from(options);
    let function = syn::parse_macro_input!(item as ItemFn);
    let moved = Compiled::new(options.clone(), &function).and_then(|host| moved(&options, &function, host.kernel()));
    match moved {
        Ok(tokens) => tokens,
        Err(error) if REFUSALS.iter().any(|reason| error.to_string().contains(reason)) => {
            quote!(#[::sparse_runtime::sparse_kernel(#options)] #function)
        }
        Err(error) => error.into_compile_error(),
    }
    .into()
}

fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => peel(&inner.elem),
        Type::Reference(inner) => peel(&inner.elem),
        other => other,
    }
}

/// The last name of a path, and the types among its arguments.
fn split(ty: &Type) -> (String, Vec<&Type>) {
    let Type::Path(path) = peel(ty) else { return Default::default() };
    let last = path.path.segments.last().expect("a path has a name");
    let PathArguments::AngleBracketed(list) = &last.arguments else { return (last.ident.to_string(), Vec::new()) };
    let types =
        list.args.iter().filter_map(|argument| if let GenericArgument::Type(ty) = argument { Some(ty) } else { None });
    (last.ident.to_string(), types.collect())
}

fn owned(ty: &Type) -> TokenStream {
    match (peel(ty), split(ty)) {
        (Type::Slice(syn::TypeSlice { elem, .. }), _) => quote!(Vec<#elem>),
        (_, (name, arguments)) if name.contains("View") => {
            let name = quote::format_ident!("{}", name.replace("ViewMut", "").replace("View", ""));
            quote!(#name<#(#arguments),*>)
        }
        (ty, _) => ty.to_token_stream(),
    }
}

fn moved(options: &TokenStream, function: &ItemFn, kernel: &Kernel) -> syn::Result<TokenStream> {
    let mut twin = ItemFn { attrs: Vec::new(), ..function.clone() };
    let mut outer = function.clone();
    let mut uploads = Vec::new();
    let mut arguments = Vec::new();
    let mut restore = None;
    for (input, original) in twin.sig.inputs.iter_mut().zip(&mut outer.sig.inputs) {
        let (FnArg::Typed(input), FnArg::Typed(original)) = (input, original) else { return Err(stays(function)) };
        original.attrs.clear();
        let Pat::Ident(binding) = &mut *original.pat else { return Err(stays(function)) };
        let name = binding.ident.clone();
        let Some((_, tensor)) =
            kernel.tensors.iter().find(|(_, tensor)| tensor.role != Role::Result && name == tensor.name)
        else {
            arguments.push(quote!(#name));
            continue;
        };
        let ty = owned(&input.ty);
        let (copy, back) = match tensor.format.container {
            Container::Slice | Container::Vec => (quote!(#name.to_vec()), quote!(#name.copy_from_slice(&__back))),
            Container::Array => (quote!(#name.view().into_owned()), quote!(#name.assign(&__back))),
            Container::View => (quote!(<#ty>::from_entries(#name.shape(), #name.iter())?), quote!()),
            Container::Tensor | Container::Filled => (quote!(<#ty>::clone(#name)), quote!(*#name = __back)),
        };
        if matches!(tensor.role, Role::Target(_)) {
            binding.mutability.get_or_insert_default();
            *input.ty = parse_quote!(&mut ::sparse_runtime::gpu::Gpu<#ty>);
            uploads.push(quote!(let mut __target = __device.upload(&#copy)?;));
            arguments.push(quote!(&mut __target));
            restore = Some(quote!(let __back = __target.download()?; #back;));
        } else {
            *input.ty = parse_quote!(&::sparse_runtime::gpu::Gpu<#ty>);
            arguments.push(quote!(&__device.upload(&#copy)?));
        }
    }
    let result = match &function.sig.output {
        ReturnType::Type(_, ty) if kernel.fallible => split(ty).1[0].to_token_stream(),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
        ReturnType::Default => quote!(()),
    };
    let is_tensor = matches!(kernel.results[..], [sparse_core::kernel::Returned::Tensor(_)]) && restore.is_none();
    let (result, download) = if is_tensor {
        (quote!(::sparse_runtime::gpu::Gpu<#result>), quote!(?.download()))
    } else {
        (result, quote!())
    };
    twin.sig.output = parse_quote!(-> ::core::result::Result<#result, ::sparse_runtime::Error>);
    if function.to_token_stream().to_string().contains("Self") || !kernel.aliases.is_empty() {
        return Err(stays(function));
    }
    Compiled::new(options.clone(), &twin)?;

    let name = &twin.sig.ident;
    let finish = if kernel.fallible {
        quote!(Ok(__outcome?))
    } else {
        quote!(__outcome.unwrap_or_else(|error| panic!("{error}")))
    };
    outer.block = parse_quote!({
        #[::sparse_runtime::sparse_kernel(#options)]
        #twin
        let __outcome = crate::audit::audited(|__device| {
            #(#uploads)*
            let __given = #name(#(#arguments),*);
            #restore
            __given #download
        });
        #finish
    });
    Ok(quote!(#[allow(clippy::ptr_arg, clippy::needless_question_mark)] #outer))
}

/// For what a function inside another cannot name.
fn stays(function: &ItemFn) -> syn::Error {
    syn::Error::new_spanned(&function.sig.ident, REFUSALS[0])
}
