//! Writes the function that the option `gradient` asks for.
//!
//! It has the kernel's own body, and the option `backward`, which names its parameters. So it is compiled as any kernel is,
//! by any back end, and can travel as text.

use crate::diagnostic::{Result, error, spelled};
use crate::expr::Kinds;
use crate::format::Container;
use crate::syntax::formats::{element_type, peel, recognise, split, types};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, GenericArgument, ItemFn, Pat, PatType, PathArguments, ReturnType, Type, parse_quote};

/// A kernel, and its gradient if it asks for one.
pub struct Functions {
    /// Without `gradient`.
    pub options: TokenStream,
    /// Its options and its function.
    pub gradient: Option<Result<(TokenStream, ItemFn)>>,
}

/// One option, as its name and what follows that.
struct Setting(Vec<TokenTree>);

impl Setting {
    fn is(&self, name: &str) -> bool {
        matches!(self.0.first(), Some(TokenTree::Ident(first)) if first == name)
    }

    /// What follows its `=`.
    fn value<V: syn::parse::Parse>(&self) -> Option<V> {
        syn::parse2(self.0.iter().skip(2).cloned().collect()).ok()
    }
}

impl ToTokens for Setting {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().cloned());
    }
}

pub fn functions(options: TokenStream, function: &ItemFn) -> Functions {
    // A type in `returns` has commas of its own, between angle brackets.
    let mut depth = 0;
    let tokens = Vec::from_iter(options.clone());
    let settings = tokens.split(|token| {
        let mark = if let TokenTree::Punct(mark) = token { mark.as_char() } else { ' ' };
        depth += i32::from(mark == '<') - i32::from(mark == '>');
        mark == ',' && depth == 0
    });
    let settings = settings.filter(|tokens| !tokens.is_empty()).map(|tokens| Setting(tokens.to_vec()));
    let (requests, others): (Vec<_>, Vec<_>) = settings.partition(|setting| setting.is("gradient"));
    let gradient = match &requests[..] {
        [] => return Functions { options, gradient: None },
        [request] => backward(request, &others, function),
        [_, second, ..] => Err(error(second, "`gradient` is given twice", "name all the parameters in one")),
    };
    Functions { options: quote!(#(#others),*), gradient: Some(gradient) }
}

fn backward(request: &Setting, others: &[Setting], function: &ItemFn) -> Result<(TokenStream, ItemFn)> {
    let (name, named) = parse(request)?;
    let setting = |name: &str| others.iter().find(|setting| setting.is(name));
    let runtime = setting("crate").and_then(Setting::value).unwrap_or_else(|| parse_quote!(::sparse_runtime));
    let gradients = named.iter().map(|name| gradient_type(function, name, &runtime)).collect::<Result<Vec<_>>>()?;
    let ReturnType::Type(_, written) = &function.sig.output else {
        return Err(error(
            request,
            "a kernel with only targets has no gradient, and nor has one with a `for`",
            "return what it computes",
        ));
    };
    let returns: Option<Type> = setting("returns").and_then(Setting::value);
    let results = results(written, returns.as_ref());

    let mut backward = ItemFn { attrs: function.attrs.clone(), ..function.clone() };
    backward.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
    let doc = format!(
        "The gradient of `{}` with respect to {}, given that of each of its results.",
        function.sig.ident,
        Vec::from_iter(named.iter().map(|name| format!("`{name}`"))).join(", "),
    );
    backward.attrs.push(parse_quote!(#[doc = #doc]));
    // The kernel itself gets any such warnings that are the user's to mend.
    backward.attrs.push(parse_quote!(#[allow(unused_variables, clippy::too_many_arguments, clippy::type_complexity)]));
    backward.sig.ident = name;
    let upstreams = upstream_names(function, results.len());
    for (name, result) in upstreams.iter().zip(&results) {
        backward.sig.inputs.push(upstream(name, result)?);
    }

    let list = |part: fn(&Spelled) -> &Type| match &gradients[..] {
        [one] => part(one).clone(),
        all => {
            let parts = all.iter().map(part);
            parse_quote!((#(#parts),*))
        }
    };
    let output = list(|gradient| &gradient.written);
    backward.sig.output = match (succeeding(written), returns.as_ref().and_then(succeeding)) {
        (Some(_), _) => ReturnType::Type(Default::default(), Box::new(with_success(written, output))),
        (None, Some(_)) => parse_quote!(-> ::core::result::Result<#output, #runtime::Error>),
        (None, None) => parse_quote!(-> #output),
    };
    let formats = list(|gradient| &gradient.format);
    let kept = others.iter().filter(|setting| !setting.is("returns"));
    Ok((quote!(#(#kept,)* returns = #formats, backward(from(#(#upstreams),*), to(#(#named),*))), backward))
}

/// The new function's name, and the parameters that it is to differentiate by.
fn parse(request: &Setting) -> Result<(Ident, Vec<Ident>)> {
    let misused = || {
        error(
            request,
            "`gradient` is not written like this",
            "name a new function and some parameters: `gradient(back(a, x))`",
        )
    };
    let [_, TokenTree::Group(inside)] = &request.0[..] else { return Err(misused()) };
    let call: syn::ExprCall = syn::parse2(inside.stream()).map_err(|_| misused())?;
    let name = |expr| crate::syntax::name_of(expr).cloned().ok_or_else(misused);
    let named = call.args.iter().map(name).collect::<Result<Vec<_>>>()?;
    match (1..named.len()).find(|&place| named[..place].contains(&named[place])) {
        _ if named.is_empty() => Err(misused()),
        Some(place) => Err(error(&named[place], format!("`{}` is named twice", named[place]), "remove one")),
        None => Ok((name(&call.func)?, named)),
    }
}

/// A type as it is written, which may be an alias, and as a macro can read it.
struct Spelled {
    written: Type,
    format: Type,
}

fn gradient_type(function: &ItemFn, name: &Ident, runtime: &syn::Path) -> Result<Spelled> {
    let is_it = |typed: &&PatType| matches!(&*typed.pat, Pat::Ident(binding) if binding.ident == *name);
    let mut parameters =
        function.sig.inputs.iter().filter_map(|input| if let FnArg::Typed(it) = input { Some(it) } else { None });
    let parameter = parameters.find(is_it).ok_or_else(|| {
        error(name, format!("no parameter is called `{name}`"), "name a tensor or a scalar that the function takes")
    })?;
    let written = match peel(&parameter.ty) {
        Type::Reference(reference) => &*reference.elem,
        other => other,
    };
    let alias = parameter.attrs.iter().find(|attribute| attribute.path().is_ident("format"));
    let format = alias.map_or(Ok(written.clone()), |attribute| attribute.parse_args())?;
    let spelling = recognise(&format)?;
    let element = spelling.as_ref().map_or(peel(&parameter.ty), |spelling| spelling.element);
    let is_named_type = split(element).is_some_and(|(_, arguments)| arguments.is_empty());
    if element_type(element).map_or(!is_named_type, |ty| !ty.is(Kinds::FLOAT)) {
        let message =
            format!("only real floats have gradients, and `{name}` has the type `{}`", spelled(&parameter.ty));
        return Err(error(name, message, "name a tensor of floats, or a float that is passed by value"));
    }
    let borrowed = spelling.filter(|spelling| spelling.view.is_some() || spelling.format.container == Container::Slice);
    let Some(borrowed) = borrowed else { return Ok(Spelled { written: written.clone(), format }) };
    let index = &borrowed.format.index_type;
    let array = format_ident!("Array{}", borrowed.format.rank());
    let owned: Type = match borrowed.format.container {
        Container::Slice => parse_quote!(::std::vec::Vec<#element>),
        Container::Array => parse_quote!(#runtime::ndarray::#array<#element>),
        _ if borrowed.format.levels[0].dimension == 0 => parse_quote!(#runtime::Csr<#element, #index>),
        _ => parse_quote!(#runtime::Csc<#element, #index>),
    };
    Ok(Spelled { written: owned.clone(), format: owned })
}

/// The `T` of `Result<T, E>`.
fn succeeding(ty: &Type) -> Option<&Type> {
    split(ty).filter(|(name, _)| name == "Result").and_then(|(_, arguments)| types(&arguments).first().copied())
}

fn with_success(result: &Type, success: Type) -> Type {
    let mut result = peel(result).clone();
    if let Type::Path(path) = &mut result
        && let Some(PathArguments::AngleBracketed(list)) = path.path.segments.last_mut().map(|last| &mut last.arguments)
        && let Some(first) = list.args.iter_mut().find(|argument| matches!(argument, GenericArgument::Type(_)))
    {
        *first = GenericArgument::Type(success);
    }
    result
}

fn results(written: &Type, returns: Option<&Type>) -> Vec<Spelled> {
    let parts = |ty| match peel(succeeding(ty).unwrap_or(ty)) {
        Type::Tuple(tuple) => Vec::from_iter(tuple.elems.iter().cloned()),
        one => vec![one.clone()],
    };
    let formats = parts(returns.unwrap_or(written));
    let is_wrapped = |ty: &Type| split(ty).is_some_and(|(name, _)| name == "Gpu" || name == "Distributed");
    let written = parts(written);
    let each = formats.into_iter().enumerate().map(|(place, format)| {
        // Such a wrapper may be in only the written type. Any other alias is the same type as its format.
        let written = written.get(place).filter(|ty| is_wrapped(ty)).unwrap_or(&format).clone();
        Spelled { written, format }
    });
    each.collect()
}

/// Names that the function has nowhere. Hygiene would not last, since a kernel for LLVM travels as text.
fn upstream_names(function: &ItemFn, count: usize) -> Vec<Ident> {
    let text = function.to_token_stream().to_string();
    let mut stem = "upstream".to_owned();
    while text.contains(&stem) {
        stem = format!("d_{stem}");
    }
    let name = |number: usize| if count == 1 { stem.clone() } else { format!("{stem}{number}") };
    (0..count).map(|number| Ident::new(&name(number), Span::call_site())).collect()
}

fn upstream(name: &Ident, Spelled { written, format }: &Spelled) -> Result<FnArg> {
    Ok(match (recognise(format)?, split(written)) {
        (None, _) => parse_quote!(#name: #written),
        (Some(spelling), Some((outermost, _))) if outermost == "Vec" => {
            let element = spelling.element;
            parse_quote!(#name: &[#element])
        }
        _ if spelled(written) == spelled(format) => parse_quote!(#name: &#written),
        _ => parse_quote!(#[format(#format)] #name: &#written),
    })
}
