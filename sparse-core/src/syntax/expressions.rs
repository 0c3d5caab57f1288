//! Parses an expression as a term, an `Option` or a tuple. Literals and names are read here, and each other kind by its
//! own file.

use super::inference::WIDE_INTEGERS;
use super::operators::operator;
use super::optionals::variant;
use super::{Binding, Parser, TermKind, Value, element_constant, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Kinds, Notation, Type};
use crate::ids::TermId;
use quote::ToTokens;
use syn::{Expr, Lit, spanned::Spanned};

impl Parser {
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        self.check_budget()?;
        let value = self.unpaid_value(expr)?;
        // Naming a tuple copies it.
        self.kernel.exprs.budget.spend(value.size());
        Ok(value)
    }

    fn unpaid_value(&mut self, expr: &Expr) -> Result<Value> {
        if let Some(contents) = variant(expr, "None") {
            let none = self.none(expr.span());
            return self.with_contents(none, contents);
        }
        let term = match peel(expr) {
            Expr::Lit(literal) => self.literal(&literal.lit, "")?,
            Expr::Path(path) => return self.path(path),
            Expr::Index(access) => self.read(access)?,
            Expr::Unary(unary) => return self.unary(unary),
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Cast(cast) => self.cast(cast)?,
            Expr::Field(field) => match operator(Notation::Field, &spelled(&field.member)) {
                Some(op) => {
                    let operand = self.plain(&field.base)?;
                    self.apply(op, vec![operand], field.member.span())?
                }
                None if self.uses_kernel(field) => self.opaque_field(field)?,
                None => self.projection(peel(expr))?,
            },
            Expr::MethodCall(call) => return self.method(call),
            Expr::Call(call) => return self.call(call),
            Expr::Block(block) if block.label.is_none() => return self.block(&block.block),
            Expr::If(choice) => return self.choice(choice),
            Expr::Match(choice) => return self.matched(choice),
            Expr::Try(attempt) => self.attempt(attempt)?,
            // The value of a pattern's entry.
            Expr::Tuple(unit) if unit.elems.is_empty() => self.truth(true, unit.span()),
            Expr::Tuple(tuple) => {
                let mut parts = Vec::new();
                for element in &tuple.elems {
                    parts.push(self.value(element)?);
                }
                return self.tuple(parts);
            }
            Expr::Macro(_) | Expr::Const(_) | Expr::Unsafe(_) if !self.uses_kernel(expr) => self.host(peel(expr))?,
            _ => return Err(unsupported(expr)),
        };
        Ok(Value::Plain(term))
    }

    pub(super) fn plain(&mut self, expr: &Expr) -> Result<TermId> {
        let value = self.value(expr)?;
        self.as_plain(value, expr)
    }

    pub(super) fn as_plain(&self, value: Value, source: &Expr) -> Result<TermId> {
        let body = self.as_body(value, source)?;
        match body.some {
            None => Ok(body.value),
            Some(_) => Err(error(source, "expected a value, found an `Option`", "add `?` or `.unwrap_or(..)`")),
        }
    }

    pub(super) fn test(&mut self, expr: &Expr) -> Result<TermId> {
        let term = self.plain(expr)?;
        self.expect_type(term, Type::Bool)?;
        Ok(term)
    }

    pub(super) fn literal(&mut self, literal: &Lit, sign: &str) -> Result<TermId> {
        let (digits, kinds) = match literal {
            Lit::Bool(value) if sign.is_empty() => return Ok(self.truth(value.value, value.span)),
            // No constant of the compiler's holds it.
            Lit::Int(number) if sign.is_empty() && number.base10_parse().is_ok_and(|x: u128| x > i128::MAX as u128) => {
                return Ok(self.scalar(number, None));
            }
            Lit::Int(number) => (number.base10_digits(), Kinds::NUMBER),
            Lit::Float(number) => (number.base10_digits(), Kinds::INEXACT),
            _ => return Err(error(literal, "this literal is not an element", "write a number or a `bool`")),
        };
        let ty = match (literal.suffix(), Type::named(literal.suffix())) {
            ("", _) => self.types.open(kinds),
            (_, Some(ty)) if ty.is(kinds) => self.types.known(ty),
            (suffix, _) if WIDE_INTEGERS.contains(&suffix) && kinds == Kinds::NUMBER => {
                self.element(&syn::Type::Verbatim(syn::Ident::new(suffix, literal.span()).into_token_stream()))
            }
            (suffix, _) => {
                return Err(error(literal, format!("this literal cannot be `{suffix}`"), "remove the suffix"));
            }
        };
        Ok(self.term(TermKind::Number(format!("{sign}{digits}")), ty, literal.span()))
    }

    fn path(&mut self, path: &syn::ExprPath) -> Result<Value> {
        let span = path.span();
        let ident = path.path.get_ident();
        let name = ident.map(ToString::to_string).unwrap_or_default();
        let binding = ident.and_then(|ident| match self.scope.lookup(ident)? {
            // The scalar keeps the user's token, so rustc resolves it.
            host @ Binding::Host(_) => Some(host.clone()),
            _ => self.scope.resolve(ident),
        });
        Ok(Value::Plain(match binding {
            Some(Binding::Value(value)) => return Ok(value),
            Some(Binding::Index(index)) => self.typed(TermKind::Index(index), Type::Usize, span),
            Some(Binding::Host(host)) => self.scalar(path, host.ty.as_deref()),
            Some(Binding::Tensor(tensor)) => {
                let rank = self.kernel.tensors[tensor].format.rank();
                let element = super::body::subscripted(&name, &super::body::example_indices(rank), rank);
                return Err(error(
                    path,
                    format!("`{name}` is a whole tensor"),
                    format!("read one element: `{element}`"),
                ));
            }
            None => match element_constant(&path.path) {
                // Only rustc knows how wide the target's `usize` is.
                Some((_, Type::Usize)) => self.scalar(path, Some(&syn::parse_quote!(usize))),
                Some((_, Type::Isize)) => self.scalar(path, Some(&syn::parse_quote!(isize))),
                Some((value, ty)) => self.typed(TermKind::Literal(value), ty, span),
                None => self.scalar(path, None),
            },
        }))
    }
}

pub(super) fn unsupported(expr: &Expr) -> syn::Error {
    let help = match peel(expr) {
        Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => {
            "write a loop as a reduction, such as `sum(|k| ..)`, or as a `for` outside the closure"
        }
        Expr::Return(_) => "use `if .. else`, or `?` to give `None`",
        Expr::Assign(_) => "return the value, or borrow a target with `&mut` and assign to it last",
        Expr::Closure(_) => "a closure goes inside a reduction, as in `sum(|k| ..)`",
        _ => "move it into a function from scalars to an element, and call that",
    };
    error(expr, "a kernel cannot contain this kind of expression", help)
}
