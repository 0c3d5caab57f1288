//! From a function's tokens to a [`Kernel`] and its typed [`Terms`].
//!
//! Everything that only restates something else ends here. An `Option` becomes a pair of terms, its
//! `is_some` and its value; `match` becomes a chain of `if`s; `?` becomes a condition on the
//! closure's result; `let` becomes sharing; `y += e` becomes `y + e`.

mod accesses;
mod body;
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

use crate::diagnostic::{Result, at, error};
use crate::expr::{Constant, Kinds, Op, Type};
use crate::ids::{IndexId, ScalarId, Table, TensorId, TermId, TypeVar};
use crate::kernel::Kernel;
use inference::Inference;
use proc_macro2::{Span, TokenStream};
pub use terms::{Body, Place, Reduction, ReductionKind, Term, TermKind, Terms};

/// `options` is what stands between the attribute's parentheses.
pub fn parse(options: TokenStream, function: &syn::ItemFn) -> Result<(Kernel, Terms)> {
    let mut parser = Parser::default();
    let settings = options::parse(options, &mut parser.kernel.options)?;
    parser.extents = settings.extents;
    let result = parser.signature(&function.sig, settings.returns.as_ref())?;
    let body = parser.body(function, result)?;
    parser.size_indices()?;
    parser.finish(body)
}

/// What an expression gives.
#[derive(Clone)]
enum Value {
    Plain(TermId),
    Optional { some: TermId, value: TermId },
    Tuple(Vec<Value>),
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
fn peel(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(inner) => &inner.expr,
            syn::Expr::Group(inner) => &inner.expr,
            _ => return expr,
        }
    }
}

/// The name, if the expression is only that.
fn name_of(expr: &syn::Expr) -> Option<&syn::Ident> {
    match peel(expr) {
        syn::Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}
