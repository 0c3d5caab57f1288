//! The user's own Rust goes in, and comes out as a scalar, or as a call that the compiler cannot see into.
//!
//! A call keeps its tokens. Only the arguments that the kernel computes are replaced, by names, so
//! the others may have any type: `lookup(a[i], &table)` becomes `lookup(x0, &table)`.

use super::reductions::is_reduction;
use super::{Binding, Parser, TermKind, peel};
use crate::diagnostic::{Result, at, error, spelled};
use crate::expr::Type;
use crate::format::Container;
use crate::ids::{ScalarId, TermId, TypeVar};
use crate::kernel::{Call, Scalar};
use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, punctuated::Punctuated, spanned::Spanned};

impl Parser {
    /// A value that is read once, on entry.
    pub(super) fn scalar(&mut self, source: impl ToTokens, declared: Option<&syn::Type>) -> TermId {
        let id = self.existing_scalar(&source, false).unwrap_or_else(|| {
            let ty = match declared {
                Some(ty @ (syn::Type::Path(_) | syn::Type::Group(_) | syn::Type::Paren(_))) => self.element(ty),
                _ => self.types.opaque(None),
            };
            self.new_scalar(source.to_token_stream(), ty)
        });
        self.term(TermKind::Scalar(id), self.scalar_types[id], source.span())
    }

    /// A shift is read as an `i128`, so it is not the same scalar as a value with its spelling.
    pub(super) fn existing_scalar(&self, source: impl ToTokens, is_shift: bool) -> Option<ScalarId> {
        let (text, scalars) = (source.into_token_stream().to_string(), &self.kernel.scalars);
        let is_same_kind = |id: ScalarId| (self.types.peek(self.scalar_types[id]) == Some(Type::I128)) == is_shift;
        scalars.ids().find(|&id| scalars[id].source.to_string() == text && is_same_kind(id))
    }

    pub(super) fn new_scalar(&mut self, source: TokenStream, ty: TypeVar) -> ScalarId {
        self.scalar_types.add(ty);
        self.kernel.scalars.add(Scalar { source, ty: Type::Bool })
    }

    /// An expression that needs nothing from the kernel.
    pub(super) fn host(&mut self, source: impl ToTokens) -> Result<TermId> {
        self.new_call(spelled(&source), source.to_token_stream(), Vec::new(), source.span())
    }

    pub(super) fn opaque_call(&mut self, call: &syn::ExprCall) -> Result<TermId> {
        if self.uses_kernel(&call.func) {
            return Err(error(&call.func, "this is not a function", "call a function by its name"));
        }
        let (mut call, mut arguments) = (call.clone(), Vec::new());
        self.replace_arguments(&mut call.args, &mut arguments)?;
        self.new_call(spelled(&call.func), call.to_token_stream(), arguments, call.func.span())
    }

    /// `receiver` is the term for it, if the kernel computes it.
    pub(super) fn opaque_method(&mut self, call: &syn::ExprMethodCall, receiver: Option<TermId>) -> Result<TermId> {
        let (mut call, mut arguments) = (call.clone(), Vec::from_iter(receiver));
        if receiver.is_some() {
            *call.receiver = Expr::Verbatim(parameter(0, call.receiver.span()).into_token_stream());
        }
        self.replace_arguments(&mut call.args, &mut arguments)?;
        self.new_call(call.method.to_string(), call.to_token_stream(), arguments, call.method.span())
    }

    /// A function that is passed by name, as in `map(f64::cbrt)`.
    pub(super) fn opaque_function(&mut self, function: &Expr, arguments: &[TermId]) -> Result<TermId> {
        let names = (0..arguments.len()).map(|number| parameter(number, function.span()));
        self.new_call(spelled(function), quote!(#function(#(#names),*)), arguments.to_vec(), function.span())
    }

    fn replace_arguments(
        &mut self,
        written: &mut Punctuated<Expr, syn::Token![,]>,
        terms: &mut Vec<TermId>,
    ) -> Result<()> {
        for argument in written {
            if !self.uses_kernel(&*argument) {
                continue;
            }
            let name = parameter(terms.len(), argument.span());
            let (inner, replacement) = match peel(argument) {
                Expr::Reference(borrow) if borrow.mutability.is_none() => (&*borrow.expr, quote!(&#name)),
                other => (other, quote!(#name)),
            };
            terms.push(self.plain(inner)?);
            *argument = Expr::Verbatim(replacement);
        }
        Ok(())
    }

    fn new_call(&mut self, name: String, source: TokenStream, arguments: Vec<TermId>, span: Span) -> Result<TermId> {
        let what = format!("`{name}` is not part of the kernel language, and calls exist");
        self.needs_rust(
            at(span),
            &what,
            "use the kernel's own operators and methods, or pass the value as a parameter",
        )?;
        let is_target = |name: &Ident, _: &[TokenTree]| matches!(self.lookup(&name.to_string()), Some(&Binding::Tensor(tensor)) if self.kernel.output == Some(tensor));
        if let Some(target) = find_name(source.clone(), &is_target) {
            let message = format!("a call cannot use the target `{target}`, which is being written");
            return Err(error(&target, message, "compute this in a `let` before the closure"));
        }
        let parameters = (0..arguments.len()).map(|number| (parameter(number, span), Type::Bool)).collect();
        let call = self.kernel.calls.add(Call { name, parameters, source, ty: Type::Bool });
        let ty = self.types.opaque(None);
        Ok(self.term(TermKind::Call(call, arguments), ty, span))
    }

    /// Whether the tokens use an index, a value of the kernel's, an element or a reduction.
    pub(super) fn uses_kernel(&self, source: impl ToTokens) -> bool {
        let test = |name: &Ident, after: &[TokenTree]| match (self.lookup(&name.to_string()), after) {
            (Some(Binding::Index(_)), _) => true,
            (Some(Binding::Tensor(_)), [TokenTree::Punct(_), TokenTree::Ident(method), ..]) => method == "get",
            // Plain Rust cannot index a sparse tensor.
            (Some(&Binding::Tensor(tensor)), [TokenTree::Group(group), ..])
                if group.delimiter() == Delimiter::Bracket =>
            {
                !matches!(
                    self.kernel.tensors[tensor].format.container,
                    Container::Slice | Container::Vec | Container::Array
                )
            }
            _ => self.is_computed(name, after),
        };
        find_name(source.into_token_stream(), &test).is_some()
    }

    /// Whether an expression outside every closure holds a reduction, or a name for one.
    pub(super) fn needs_loops(&self, source: &Expr) -> bool {
        find_name(source.to_token_stream(), &|name, after| self.is_computed(name, after)).is_some()
    }

    fn is_computed(&self, name: &Ident, after: &[TokenTree]) -> bool {
        match (self.lookup(&name.to_string()), after) {
            (Some(Binding::Value(_)), _) => true,
            (None, [TokenTree::Group(arguments), ..]) if arguments.delimiter() == Delimiter::Parenthesis => {
                let is_reduction = is_reduction(&name.to_string());
                is_reduction
                    && syn::parse2::<syn::ExprCall>(quote!(f #arguments))
                        .is_ok_and(|call| matches!(call.args.last().map(peel), Some(Expr::Closure(_))))
            }
            _ => false,
        }
    }
}

fn parameter(number: usize, at: Span) -> Ident {
    Ident::new(&format!("x{number}"), Span::mixed_site().located_at(at))
}

/// The first name that passes `test`, which also sees the tokens after it. Fields, methods and the
/// later parts of a path are not names.
fn find_name(tokens: TokenStream, test: &dyn Fn(&Ident, &[TokenTree]) -> bool) -> Option<Ident> {
    let tokens = Vec::from_iter(tokens);
    let is = |at: usize, back: usize, symbol: char| {
        at >= back && matches!(&tokens[at - back], TokenTree::Punct(punct) if punct.as_char() == symbol)
    };
    tokens.iter().enumerate().find_map(|(at, token)| match token {
        TokenTree::Group(group) => find_name(group.stream(), test),
        TokenTree::Ident(name) => {
            let is_part = (is(at, 1, '.') && !is(at, 2, '.')) || (is(at, 1, ':') && is(at, 2, ':'));
            (!is_part && test(name, &tokens[at + 1..])).then(|| name.clone())
        }
        _ => None,
    })
}
