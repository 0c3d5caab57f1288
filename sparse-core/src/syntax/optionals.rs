//! Parses `?` and the methods of `Option`. An `Option` is held as two terms: whether there is a value, and what it is.

use super::{Parser, TermKind, Value, peel};
use crate::diagnostic::{Result, at, error};
use crate::expr::{Constant, Kinds, Op, Type};
use crate::ids::TermId;
use proc_macro2::Span;
use syn::{Expr, spanned::Spanned};

impl Parser {
    pub(super) fn none(&mut self, span: Span) -> Value {
        let ty = self.types.open(Kinds::ANY);
        Value::Optional {
            some: self.truth(false, span),
            value: self.term(TermKind::Literal(Constant::Int(0)), ty, span),
        }
    }

    /// Parses what is evaluated only where `taken` holds.
    pub(super) fn lazily<R>(&mut self, taken: TermId, parse: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let before = self.alive.take();
        let conditional = std::mem::replace(&mut self.conditional, true);
        let result = parse(self)?;
        let inside = std::mem::replace(&mut self.alive, before);
        self.conditional = conditional;
        if let Some(inside) = inside {
            let untaken = self.logic(Op::Not, &[taken]);
            let survives = self.logic(Op::Or, &[untaken, inside]);
            self.survive(survives);
        }
        Ok(result)
    }

    /// From here on, the closure has a value only where `condition` holds.
    pub(super) fn survive(&mut self, condition: TermId) {
        self.alive = Some(match self.alive {
            Some(before) => self.logic(Op::And, &[before, condition]),
            None => condition,
        });
        self.conditional = true;
    }

    pub(super) fn attempt(&mut self, attempt: &syn::ExprTry) -> Result<TermId> {
        let Value::Optional { some, value } = self.value(&attempt.expr)? else {
            return Err(error(attempt.question_token, "`?` needs an `Option` here", "read the entry with `.get(..)`"));
        };
        // A copy of the condition remembers where the `?` is.
        let condition =
            self.typed(TermKind::Apply(Op::And, vec![some, some]), Type::Bool, attempt.question_token.span());
        self.survive(condition);
        Ok(value)
    }

    /// Parses the body of a closure, which is as far as a `?` goes.
    pub(super) fn closed(&mut self, parse: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let outer = self.alive.take();
        let conditional = self.conditional;
        let value = parse(self)?;
        self.conditional = conditional;
        match (std::mem::replace(&mut self.alive, outer), value) {
            (None, value) => Ok(value),
            (Some(alive), Value::Optional { some, value }) => {
                Ok(Value::Optional { some: self.logic(Op::And, &[alive, some]), value })
            }
            (Some(alive), _) => Err(error(
                at(self.terms[alive].span),
                "`?` gives `None` from its closure, but this one does not give an `Option`",
                "wrap the closure's value in `Some(..)`",
            )),
        }
    }

    pub(super) fn then_some(&mut self, condition: TermId, argument: &Expr) -> Result<Value> {
        self.expect_type(condition, Type::Bool)?;
        Ok(Value::Optional { some: condition, value: self.plain(argument)? })
    }

    pub(super) fn option_method(&mut self, call: &syn::ExprMethodCall, some: TermId, value: TermId) -> Result<Value> {
        let arguments = Vec::from_iter(&call.args);
        Ok(match (call.method.to_string().as_str(), &arguments[..]) {
            ("is_some", []) => Value::Plain(some),
            ("is_none", []) => {
                Value::Plain(self.typed(TermKind::Apply(Op::Not, vec![some]), Type::Bool, call.method.span()))
            }
            ("unwrap_or", [default]) => {
                let other = self.value(default)?;
                self.select(some, Value::Plain(value), other, default)?
            }
            ("or", [alternative]) => {
                let receiver = Value::Optional { some: self.truth(true, call.span()), value };
                let other = self.value(alternative)?;
                self.select(some, receiver, other, alternative)?
            }
            ("map", [function]) => {
                let mapped = self.mapped(function, value)?;
                Value::Optional { some, value: self.as_plain(mapped, function)? }
            }
            ("map_or", [default, function]) => {
                let other = self.value(default)?;
                let mapped = self.mapped(function, value)?;
                self.select(some, mapped, other, default)?
            }
            ("filter", [function]) => {
                let kept = self.mapped(function, value)?;
                let kept = self.as_plain(kept, function)?;
                self.expect_type(kept, Type::Bool)?;
                Value::Optional { some: self.logic(Op::And, &[some, kept]), value }
            }
            (name, _) => {
                let help = "use `?`, `match`, `map(f)`, `map_or(x, f)`, `filter(f)`, `unwrap_or(x)`, `or(x)`, `is_some()` or `is_none()`";
                return Err(error(
                    &call.method,
                    format!("in a kernel, an `Option` has no `{name}` with these arguments"),
                    help,
                ));
            }
        })
    }

    /// What a closure or a named function gives for the contents of a `Some`.
    fn mapped(&mut self, function: &Expr, value: TermId) -> Result<Value> {
        let conditional = std::mem::replace(&mut self.conditional, true);
        let result = self.applied(function, &[value]);
        self.conditional = conditional;
        result
    }

    pub(super) fn applied(&mut self, function: &Expr, arguments: &[TermId]) -> Result<Value> {
        match peel(function) {
            Expr::Closure(closure) if closure.inputs.len() == arguments.len() => self.scoped(|parser| {
                for (pattern, &argument) in closure.inputs.iter().zip(arguments) {
                    parser.bind_always(pattern, Value::Plain(argument))?;
                }
                parser.closure_value(closure, |parser| parser.value(&closure.body))
            }),
            Expr::Path(_) => self.opaque_function(function, arguments).map(Value::Plain),
            _ => {
                let example = if arguments.len() == 1 { "|x| .." } else { "|acc, x| .." };
                Err(error(
                    function,
                    format!("expected a function of {} here", arguments.len()),
                    format!("write `{example}`"),
                ))
            }
        }
    }
}

/// Whether a chain of methods starts from, or passes through, an `Option` of the kernel's.
pub(super) fn makes_option(call: &syn::ExprMethodCall) -> bool {
    call.method == "then_some"
        || match peel(&call.receiver) {
            Expr::MethodCall(inner) => makes_option(inner),
            Expr::Call(inner) => variant(&inner.func, "Some").is_some(),
            Expr::If(_) | Expr::Match(_) => true,
            other => variant(other, "None").is_some(),
        }
}

/// If the expression is the variant with this name, the type arguments that follow that.
pub(super) fn variant<'a>(expr: &'a Expr, name: &str) -> Option<&'a syn::PathArguments> {
    let Expr::Path(syn::ExprPath { qself: None, path, .. }) = peel(expr) else { return None };
    let only = path.segments.first().filter(|_| path.segments.len() == 1)?;
    (only.ident == name).then_some(&only.arguments)
}
