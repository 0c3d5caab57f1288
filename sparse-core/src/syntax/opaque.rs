//! The user's own Rust inside a kernel, which becomes a scalar, or a call that the compiler cannot see into.
//!
//! A call keeps its tokens. Only the arguments that the kernel computes are replaced, by names, so
//! the others may have any type: `lookup(a[i], &table)` becomes `lookup(__x0, &table)`.

use super::effects::{check_exits, is_place};
use super::mentions::{Mention, mentions};
use super::{Parser, TermKind, peel};
use crate::diagnostic::{Result, at, error, spelled};
use crate::expr::Type;
use crate::ids::{ScalarId, TermId, TypeVar};
use crate::kernel::{Backend, Call, Scalar};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, parse_quote, punctuated::Punctuated, spanned::Spanned};

/// How a scalar is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    AsItIs,
    /// As an `i128`, for a subscript.
    Exact,
}

impl Parser {
    /// A value that is read once, on entry.
    pub(super) fn scalar(&mut self, source: impl ToTokens, declared: Option<&syn::Type>) -> TermId {
        let id = self.existing_scalar(&source, Reading::AsItIs, self.kernel.prelude.len()).unwrap_or_else(|| {
            let ty = match declared {
                Some(ty @ (syn::Type::Path(_) | syn::Type::Group(_) | syn::Type::Paren(_))) => self.element(ty),
                _ => self.types.opaque(None),
            };
            self.check_hidden_values(&source);
            self.new_scalar(source.to_token_stream(), ty)
        });
        self.term(TermKind::Scalar(id), self.scalar_types[id], source.span())
    }

    /// A field or a dereference that needs nothing from the kernel. It is a scalar unless reading it early could show.
    pub(super) fn projection(&mut self, source: &Expr) -> Result<TermId> {
        let is_lazy = self.conditional && !is_place(source) && self.kernel.options.backend == Backend::Rust;
        if is_lazy || self.is_fresh(source) {
            return self.host(source);
        }
        check_exits(source)?;
        Ok(self.scalar(source, None))
    }

    /// The scalar with this spelling that comes `after` as many statements, any of which could give it another value.
    pub(super) fn existing_scalar(
        &mut self,
        source: impl ToTokens,
        reading: Reading,
        after: usize,
    ) -> Option<ScalarId> {
        let text = source.to_token_stream().to_string();
        let is_same = |&(id, scalar): &(ScalarId, &Scalar)| {
            !scalar.is_variable
                && scalar.source.to_string() == text
                && scalar.after == after
                && (self.types.peek(self.scalar_types[id]) == Some(Type::I128)) == (reading == Reading::Exact)
                && self.kernel.indices.iter().all(|(_, index)| index.extent != Some(id))
        };
        let (id, earlier) = self.kernel.scalars.iter().find(is_same)?;
        // Two macros can give one spelling two meanings.
        for mention in mentions(&earlier.source).into_iter().chain(mentions(source)) {
            self.scope.resolve(&mention.name);
        }
        Some(id)
    }

    pub(super) fn new_scalar(&mut self, source: TokenStream, ty: TypeVar) -> ScalarId {
        self.scalar_types.add(ty);
        self.kernel.scalars.add(Scalar { source, is_variable: false, ty: Type::Bool, after: self.kernel.prelude.len() })
    }

    /// An expression that needs nothing from the kernel.
    pub(super) fn host(&mut self, source: &Expr) -> Result<TermId> {
        self.new_call(spelled(source), source, Vec::new(), source.span())
    }

    pub(super) fn opaque_call(&mut self, call: &syn::ExprCall) -> Result<TermId> {
        if self.uses_kernel(&call.func) {
            return Err(error(&call.func, "this is not a function", "call a function by its name"));
        }
        let mut replaced = call.clone();
        let mut arguments = Vec::new();
        self.replace_arguments(&mut replaced.args, &mut arguments)?;
        self.new_call(spelled(&call.func), &Expr::Call(replaced), arguments, call.func.span())
    }

    /// `receiver` is the term for it, if the kernel computes it.
    pub(super) fn opaque_method(&mut self, call: &syn::ExprMethodCall, receiver: Option<TermId>) -> Result<TermId> {
        let mut replaced = call.clone();
        let mut arguments = Vec::from_iter(receiver);
        if receiver.is_some() {
            *replaced.receiver = Expr::Verbatim(parameter(0, call.receiver.span()).into_token_stream());
        }
        self.replace_arguments(&mut replaced.args, &mut arguments)?;
        self.new_call(call.method.to_string(), &Expr::MethodCall(replaced), arguments, call.method.span())
    }

    /// A field of a value that the kernel computes.
    pub(super) fn opaque_field(&mut self, field: &syn::ExprField) -> Result<TermId> {
        let base = self.plain(&field.base)?;
        let mut replaced = field.clone();
        *replaced.base = Expr::Verbatim(parameter(0, field.base.span()).into_token_stream());
        self.new_call(spelled(&field.member), &Expr::Field(replaced), vec![base], field.member.span())
    }

    /// A function that is passed by name, as in `map(f64::cbrt)`.
    pub(super) fn opaque_function(&mut self, function: &Expr, arguments: &[TermId]) -> Result<TermId> {
        if self.uses_kernel(function) {
            return Err(error(function, "this is not a function", "pass a closure, or a function by its name"));
        }
        let names = (0..arguments.len()).map(|number| parameter(number, function.span()));
        self.new_call(spelled(function), &parse_quote!(#function(#(#names),*)), arguments.to_vec(), function.span())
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

    fn new_call(&mut self, name: String, source: &Expr, mut arguments: Vec<TermId>, span: Span) -> Result<TermId> {
        let what = format!("`{name}` is not part of the kernel language, and calls exist");
        self.needs_rust(
            at(span),
            &what,
            "use the kernel's own operators and methods, or pass the value as a parameter",
        )?;
        check_exits(source)?;
        let uses_target = |mention: &Mention| self.target_called(&mention.name).is_some();
        if let Some(Mention { name: target, .. }) = mentions(source).into_iter().find(uses_target) {
            let message = format!("a call cannot use the target `{target}`, which is being written");
            return Err(error(&target, message, "compute this in a `let` before the closure"));
        }
        self.check_hidden_values(source);
        // Taking every index as an argument keeps the call inside their loops, and apart from its other values.
        let written = arguments.len();
        let is_fresh = self.is_fresh(source);
        if is_fresh {
            arguments.extend(&self.block.counters);
            for index in self.scope.indices() {
                arguments.push(self.typed(TermKind::Index(index), Type::Usize, span));
            }
        }
        let call = self.kernel.calls.add(Call {
            name,
            parameters: (0..arguments.len()).map(|number| (parameter(number, span), Type::Bool)).collect(),
            source: source.to_token_stream(),
            ty: Type::Bool,
            after: self.kernel.prelude.len(),
            fresh_along: is_fresh.then(|| arguments.len() - written),
        });
        let ty = self.types.opaque(None);
        Ok(self.term(TermKind::Call(call, arguments), ty, span))
    }
}

/// No name of the user's is spelled like this, so the scope knows none of them.
fn parameter(number: usize, at: Span) -> Ident {
    Ident::new(&format!("__x{number}"), Span::mixed_site().located_at(at))
}
