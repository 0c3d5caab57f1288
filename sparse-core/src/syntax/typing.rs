//! Reports mismatched types, and settles every type when parsing ends. The [`Terms`] that it gives have no type
//! variables, and each literal has a value that fits its type.

use super::{Parser, Term, TermKind, Terms};
use crate::diagnostic::{Result, at, error};
use crate::expr::{Constant, Kinds, Op, Type};
use crate::ids::{Table, TermId, TypeVar};
use crate::kernel::{Annotation, Kernel, Returned, Role, Tensor};
use proc_macro2::Span;
use quote::ToTokens;

/// The element and index types of each tensor parameter, each scalar, each result, each local tensor that has a type,
/// and last each cast or annotation.
pub type Supplied = [[Option<Type>; 2]];

impl Parser {
    /// Makes `term` have the type `ty`, or reports that it does not.
    pub(super) fn expect(&mut self, term: TermId, ty: TypeVar) -> Result<()> {
        let Term { ty: actual, span, .. } = self.terms[term];
        if self.types.unify(actual, ty) {
            return Ok(());
        }
        let [found, wanted] = [actual, ty].map(|ty| self.types.describe(ty, &self.kernel));
        let help = match (self.types.peek(actual), self.types.peek(ty)) {
            (_, Some(Type::Bool)) => "compare it, as in `x != 0`".to_owned(),
            (None, Some(ty)) if ty.is(Kinds::INTEGER) => {
                "write a whole number, or convert the other side with `as`".to_owned()
            }
            (Some(actual), _) if actual.is(Kinds::COMPLEX) => "take `.re`, `.im` or `.norm()`".to_owned(),
            (_, Some(ty)) if !ty.is(Kinds::COMPLEX) => format!("convert it with `as {}`", self.kernel.type_name(ty)),
            _ => "convert one side, so that both have the same type".to_owned(),
        };
        Err(error(at(span), format!("mismatched types: expected {wanted}, found {found}"), help))
    }

    pub(super) fn expect_type(&mut self, term: TermId, ty: Type) -> Result<()> {
        let ty = self.types.known(ty);
        self.expect(term, ty)
    }

    /// Takes rustc's word for the types that aliases and constants hid.
    pub(super) fn supply(&mut self, types: &Supplied) {
        let is_typed_local = |&(id, tensor): &(_, &Tensor)| {
            tensor.role == Role::Result && !tensor.is_open && !self.kernel.results.contains(&Returned::Tensor(id))
        };
        self.kernel.typed_locals = self.kernel.tensors.iter().filter(is_typed_local).map(|(id, _)| id).collect();
        let kernel = &self.kernel;
        let parameters = kernel.parameters().map(|(id, _)| Returned::Tensor(id));
        let scalars = kernel.given_scalars().map(|(id, _)| Returned::Variable(id));
        let locals = kernel.typed_locals.iter().copied().map(Returned::Tensor);
        let all = Vec::from_iter(parameters.chain(scalars).chain(kernel.results.iter().copied()).chain(locals));
        for (&(_, var), &[element, _]) in self.annotations.iter().zip(types.iter().skip(all.len())) {
            if let Some(element) = element.map(|element| self.types.known(element)) {
                self.types.unify(var, element);
            }
        }
        for (supplied, &[element, index]) in all.into_iter().zip(types) {
            let var = match supplied {
                Returned::Tensor(id) => self.elements[id],
                Returned::Variable(id) => self.scalar_types[id],
            };
            if let Some(element) = element.map(|element| self.types.known(element)) {
                self.types.unify(var, element);
            }
            if let (Returned::Tensor(id), Some(index)) = (supplied, index) {
                self.kernel.tensors[id].format.index_type =
                    syn::Ident::new(index.name(), Span::call_site()).into_token_stream();
            }
        }
    }

    /// As in Rust, a number that is used in a subscript, and that nothing else gives a type, is a `usize`.
    fn type_subscripts(&mut self) {
        let is_negated = |kind: &TermKind| match kind {
            TermKind::Number(digits) => digits.starts_with('-'),
            other => matches!(other, TermKind::Apply(Op::Neg, _)),
        };
        let signed =
            Vec::from_iter(self.terms.iter().filter(|(_, term)| is_negated(&term.kind)).map(|(_, term)| term.ty));
        for &ty in &self.subscript_types {
            let is_signed = signed.iter().any(|&other| self.types.are_same(ty, other));
            self.types.suggest(ty, if is_signed { Type::I64 } else { Type::Usize });
        }
    }

    /// Gives everything its final type.
    pub(super) fn finish(mut self) -> Result<(Kernel, Terms)> {
        self.type_subscripts();
        let kernel = &mut self.kernel;
        let types = &mut self.types;
        types.check(kernel)?;
        kernel.names = self.scope.into_outline();
        for (written, ty) in self.annotations {
            let ty = types.resolve(ty, kernel);
            kernel.annotations.push(Annotation { written, ty });
        }
        for (id, &ty) in self.elements.iter() {
            kernel.tensors[id].element = types.resolve(ty, kernel);
        }
        for (id, &ty) in self.scalar_types.iter() {
            kernel.scalars[id].ty = types.resolve(ty, kernel);
        }
        let mut terms = Table::<TermId, Term<Type>>::default();
        for (_, term) in self.terms.iter() {
            let ty = types.resolve(term.ty, kernel);
            let mut kind = term.kind.clone();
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
        Ok((self.kernel, Terms { terms, statements: self.block.statements }))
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
