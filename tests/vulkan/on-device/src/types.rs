//! The types that stand for a kernel's tensors on a device, and the code that copies a tensor to take it there.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use sparse_core::format::Container;
use syn::{GenericArgument, Ident, PathArguments, Type, parse_quote};

pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => peel(&inner.elem),
        Type::Reference(inner) => peel(&inner.elem),
        other => other,
    }
}

/// The last name of a path, and the types among its arguments.
pub fn split(ty: &Type) -> (String, Vec<&Type>) {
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

pub fn resident(ty: &Type) -> Type {
    let ty = owned(ty);
    parse_quote!(::sparse_runtime::gpu::Gpu<#ty>)
}

/// An owned copy of the tensor `name`.
pub fn copy(name: &Ident, ty: &Type, container: Container) -> TokenStream {
    let ty = owned(ty);
    match container {
        Container::Slice | Container::Vec => quote!(#name.to_vec()),
        Container::Array => quote!(#name.view().into_owned()),
        Container::View => quote!(<#ty>::from_entries(#name.shape(), #name.iter()).unwrap()),
        Container::Tensor | Container::Filled => quote!(<#ty>::clone(&#name)),
    }
}

/// Writes such a copy back to a target.
pub fn restore(name: &Ident, copy: TokenStream, container: Container) -> TokenStream {
    match container {
        Container::Slice | Container::Vec => quote!(#name.copy_from_slice(&#copy);),
        Container::Array => quote!(#name.assign(&#copy);),
        Container::Tensor | Container::Filled | Container::View => quote!(*#name = #copy;),
    }
}
