//! From a function's tokens to a [`Kernel`] and its typed [`Terms`].
//!
//! Everything that only restates something else ends here. An `Option` becomes a pair of terms, its
//! `is_some` and its value; `match` becomes a chain of `if`s; `?` becomes a condition on the
//! closure's result; `let` becomes sharing; `y += e` becomes `y + e`.

mod accesses;
mod body;
mod constants;
mod device;
mod expressions;
mod formats;
mod inference;
mod opaque;
mod optionals;
mod options;
mod patterns;
mod reductions;
mod signature;
mod subscripts;
mod terms;

use crate::budget;
use crate::diagnostic::{Result, at, error};
use crate::expr::{Constant, Kinds, Op, Type};
use crate::ids::{IndexId, ScalarId, Table, TensorId, TermId, TypeVar};
use crate::kernel::{Backend, Kernel, Role};
use crate::text::Supplied;
pub use constants::element_constant;
pub use formats::element_type;
use inference::Inference;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
pub use terms::{Body, Place, Reduction, ReductionKind, Term, TermKind, Terms};

/// What is known of a kernel besides its tokens.
#[derive(Clone, Copy, Default)]
pub struct Given<'a> {
    /// Unless an option names another.
    pub backend: Backend,
    /// Empty, unless rustc has been asked.
    pub types: &'a Supplied,
}

/// `options` is what stands between the attribute's parentheses.
pub fn parse(options: TokenStream, function: &syn::ItemFn, given: Given<'_>) -> Result<(Kernel, Terms)> {
    let mut parser = Parser::default();
    parser.kernel.options.backend = given.backend;
    let settings = options::parse(options, &mut parser.kernel.options)?;
    parser.extents = settings.extents;
    let result = parser.signature(&function.sig, settings.returns.as_ref())?;
    let body = parser.body(function, result)?;
    parser.size_indices()?;
    parser.supply(given.types, result);
    let (kernel, terms) = parser.finish(body)?;
    if kernel.options.backend == Backend::Spirv {
        device::check(&kernel, &terms)?;
    }
    Ok((kernel, terms))
}

/// What an expression gives.
#[derive(Clone)]
enum Value {
    Plain(TermId),
    Optional { some: TermId, value: TermId },
    Tuple(Vec<Value>),
}

impl Value {
    /// Each use of a tuple copies it, so a tuple of tuples can double with every `let`.
    fn tuple(parts: Vec<Self>) -> Self {
        budget::spend(64 * parts.iter().map(Self::size).sum::<usize>());
        Self::Tuple(parts)
    }

    fn size(&self) -> usize {
        if let Self::Tuple(parts) = self { 1 + parts.iter().map(Self::size).sum::<usize>() } else { 1 }
    }
}

/// What a name stands for.
#[derive(Clone)]
enum Binding {
    Index(IndexId),
    Value(Value),
    Tensor(TensorId),
    /// A parameter or an earlier `let` that is not a tensor, with its type if that was written.
    Host(Option<Box<syn::Type>>),
}

#[derive(Default)]
struct Parser {
    kernel: Kernel,
    terms: Table<TermId, Term<TypeVar>>,
    types: Inference,
    /// The element type of each tensor, and the types of each scalar and call, until they are known.
    elements: Table<TensorId, TypeVar>,
    scalar_types: Table<ScalarId, TypeVar>,
    /// The spelling of each tensor of the signature, and whether that is on a device.
    places: Vec<(TokenStream, bool)>,
    /// What the `extent` option gives the indices of each name.
    extents: Vec<(syn::Ident, syn::Expr)>,
    /// Later names shadow earlier ones.
    scope: Vec<(String, Binding)>,
    /// False where a `?` has left the innermost closure; `None` until there is one.
    alive: Option<TermId>,
    /// Whether this point is in a branch that may not be taken.
    conditional: bool,
    /// Whether this point is in the first two arguments of `reduce`.
    in_step: bool,
}

impl Parser {
    fn term(&mut self, kind: TermKind, ty: TypeVar, span: Span) -> TermId {
        budget::spend(64);
        self.terms.add(Term { kind, ty, span })
    }

    fn typed(&mut self, kind: TermKind, ty: Type, span: Span) -> TermId {
        let ty = self.types.known(ty);
        self.term(kind, ty, span)
    }

    fn truth(&mut self, value: bool, span: Span) -> TermId {
        self.typed(TermKind::Literal(Constant::Bool(value)), Type::Bool, span)
    }

    fn logic(&mut self, op: Op, operands: &[TermId]) -> TermId {
        self.typed(TermKind::Apply(op, operands.to_vec()), Type::Bool, self.terms[operands[0]].span)
    }

    fn lookup(&self, name: &str) -> Option<&Binding> {
        self.scope.iter().rev().find(|(own, _)| own == name).map(|(_, binding)| binding)
    }

    fn bind(&mut self, name: &syn::Ident, binding: Binding) {
        self.scope.push((name.to_string(), binding));
    }

    /// Runs `parse`, then forgets the names that it bound.
    fn scoped<R>(&mut self, parse: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let depth = self.scope.len();
        let result = parse(self);
        self.scope.truncate(depth);
        result
    }

    /// Makes `term` have the type `ty`, or reports that it does not.
    fn expect(&mut self, term: TermId, ty: TypeVar) -> Result<()> {
        let Term { ty: own, span, .. } = self.terms[term];
        if self.types.unify(own, ty) {
            return Ok(());
        }
        let [found, wanted] = [own, ty].map(|ty| self.types.describe(ty, &self.kernel));
        let help = match (self.types.peek(own), self.types.peek(ty)) {
            (_, Some(Type::Bool)) => "compare it, as in `x != 0`".to_owned(),
            (None, Some(ty)) if ty.is(Kinds::INTEGER) => {
                "write a whole number, or convert the other side with `as`".to_owned()
            }
            (Some(own), _) if own.is(Kinds::COMPLEX) => "take `.re`, `.im` or `.norm()`".to_owned(),
            (_, Some(ty)) if !ty.is(Kinds::COMPLEX) => format!("convert it with `as {}`", self.kernel.type_name(ty)),
            _ => "convert one side, so that both have the same type".to_owned(),
        };
        Err(error(at(span), format!("mismatched types: expected {wanted}, found {found}"), help))
    }

    fn expect_type(&mut self, term: TermId, ty: Type) -> Result<()> {
        let ty = self.types.known(ty);
        self.expect(term, ty)
    }

    /// Refuses what only the Rust back end has, if this is another.
    fn needs_rust(&self, tokens: impl ToTokens, what: &str, help: &str) -> Result<()> {
        let other = match self.kernel.options.backend {
            Backend::Rust => return Ok(()),
            Backend::Llvm => "LLVM",
            Backend::Spirv => "a GPU",
        };
        Err(error(tokens, format!("{what} only in the Rust back end, and this kernel is for {other}"), help))
    }

    /// Takes rustc's word for the types that aliases and constants hid.
    fn supply(&mut self, types: &Supplied, result: TypeVar) {
        let Some((result_types, types)) = types.split_last() else { return };
        let mut types = types.iter();
        let mut settle =
            |var: TypeVar, ty: Option<Type>| ty.map(|ty| self.types.known(ty)).map(|ty| self.types.unify(var, ty));
        for (id, &element) in self.elements.iter() {
            let tensor = &mut self.kernel.tensors[id];
            let own = match tensor.role {
                Role::Result => Some(result_types),
                Role::Operand(_) | Role::Target(_) => types.next(),
                Role::Diagonal | Role::Temporary => None,
            };
            let [ty, index] = own.copied().unwrap_or_default();
            settle(element, ty);
            if let Some(index) = index {
                tensor.format.index_type = syn::Ident::new(index.name(), Span::call_site()).into_token_stream();
            }
        }
        self.scalar_types.iter().zip(types).for_each(|((_, &scalar), own)| _ = settle(scalar, own[0]));
        settle(result, result_types[0]);
    }

    /// Gives everything its final type.
    fn finish(mut self, body: Body) -> Result<(Kernel, Terms)> {
        let (kernel, types) = (&mut self.kernel, &mut self.types);
        types.check(kernel)?;
        for (id, &ty) in self.elements.iter() {
            kernel.tensors[id].element = types.resolve(ty, kernel);
        }
        for (id, &ty) in self.scalar_types.iter() {
            kernel.scalars[id].ty = types.resolve(ty, kernel);
        }
        let mut terms = Table::<TermId, Term<Type>>::default();
        for (_, term) in self.terms.iter() {
            let (ty, mut kind) = (types.resolve(term.ty, kernel), term.kind.clone());
            match &kind {
                TermKind::Number(digits) => kind = TermKind::Literal(number(digits, ty, term.span)?),
                TermKind::Call(call, arguments) => {
                    let call = &mut kernel.calls[*call];
                    call.ty = ty;
                    for (parameter, &argument) in call.parameters.iter_mut().zip(arguments) {
                        parameter.1 = terms[argument].ty;
                    }
                }
                _ => {}
            }
            terms.add(Term { kind, ty, span: term.span });
        }
        Ok((self.kernel, Terms { terms, body }))
    }
}

/// The value of a literal, now that its type is known.
fn number(digits: &str, ty: Type, span: Span) -> Result<Constant> {
    let value = match (digits.parse::<i128>(), ty) {
        (Ok(whole), _) if !ty.is(Kinds::INEXACT) => Some(Constant::Int(whole)),
        // Parsing straight to `f32` rounds once, as rustc does.
        (_, Type::F32 | Type::Complex32) => digits.parse::<f32>().ok().map(|x| Constant::Float(x.into())),
        _ => digits.parse().ok().map(Constant::Float),
    };
    let fits = |value: &Constant| match ty.is(Kinds::INTEGER) {
        true => value.to(ty) == *value,
        false => value.to(ty).float().is_finite(),
    };
    value.filter(fits).ok_or_else(|| {
        error(
            at(span),
            format!("`{digits}` is out of range for `{}`", ty.name()),
            "convert the other side to a wider type with `as`",
        )
    })
}

/// Looks through parentheses, and through the invisible ones that `macro_rules!` adds.
pub fn peel(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(inner) => &inner.expr,
            syn::Expr::Group(inner) => &inner.expr,
            _ => return expr,
        }
    }
}

/// The name, if the expression is only that.
pub fn name_of(expr: &syn::Expr) -> Option<&syn::Ident> {
    match peel(expr) {
        syn::Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}
