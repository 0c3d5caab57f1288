//! Parses blocks and `if`s as the values that they give. A `let` only names a term.

use super::expressions::unsupported;
use super::{Parser, TermKind, Value};
use crate::diagnostic::{Result, error};
use crate::expr::Op;
use crate::ids::TermId;
use quote::ToTokens;
use syn::{Expr, Stmt};

impl Parser {
    pub(super) fn block(&mut self, block: &syn::Block) -> Result<Value> {
        let Some((Stmt::Expr(last, None), before)) = block.stmts.split_last() else {
            return match block.stmts.last() {
                Some(Stmt::Macro(last))
                    if last.semi_token.is_none() && block.stmts.len() == 1 && !self.uses_kernel(last) =>
                {
                    let call = syn::ExprMacro { attrs: last.attrs.clone(), mac: last.mac.clone() };
                    self.host(&Expr::Macro(call)).map(Value::Plain)
                }
                Some(Stmt::Expr(last @ Expr::Return(_), _)) => Err(unsupported(last)),
                _ => Err(error(block, "this block has no value", "end it with an expression, and no `;`")),
            };
        };
        self.scoped(|parser| {
            parser.locals(before)?;
            parser.value(last)
        })
    }

    pub(super) fn locals(&mut self, statements: &[Stmt]) -> Result<()> {
        statements.iter().try_for_each(|statement| match statement {
            Stmt::Local(local) => self.local(local),
            Stmt::Expr(Expr::Try(attempt), Some(_)) => self.attempt(attempt).map(drop),
            other => Err(error(
                other,
                "inside a closure, the only statements are `let` and `..?;`",
                "move this into a function, and call that",
            )),
        })
    }

    pub(super) fn choice(&mut self, choice: &syn::ExprIf) -> Result<Value> {
        let Some((_, otherwise)) = &choice.else_branch else {
            return Err(error(
                choice.if_token,
                "this `if` has no value when its condition is false",
                "add `else { 0 }` or `else { None }`",
            ));
        };
        let (condition, then) = self.scoped(|parser| {
            let condition = parser.condition(&choice.cond)?;
            Ok((condition, parser.lazily(condition, |parser| parser.block(&choice.then_branch))?))
        })?;
        let untaken = self.logic(Op::Not, &[condition]);
        let other = self.lazily(untaken, |parser| parser.value(otherwise))?;
        self.select(condition, then, other, otherwise)
    }

    /// One value or the other. `source` is the second one's.
    pub(super) fn select(
        &mut self,
        condition: TermId,
        then: Value,
        otherwise: Value,
        source: &dyn ToTokens,
    ) -> Result<Value> {
        let mut choose = |then: TermId, otherwise: TermId| -> Result<TermId> {
            let ty = self.terms[then].ty;
            let span = self.terms[condition].span;
            self.expect(otherwise, ty)?;
            Ok(self.term(TermKind::If([condition, then, otherwise]), ty, span))
        };
        match (then, otherwise) {
            (Value::Plain(x), Value::Plain(y)) => choose(x, y).map(Value::Plain),
            (Value::Optional { some, value }, Value::Optional { some: other_some, value: other }) => {
                Ok(Value::Optional { some: choose(some, other_some)?, value: choose(value, other)? })
            }
            (Value::Tuple(xs), Value::Tuple(ys)) if xs.len() == ys.len() => {
                let each = xs.into_iter().zip(ys).map(|(x, y)| self.select(condition, x, y, source));
                each.collect::<Result<_>>().map(Value::Tuple)
            }
            _ => Err(error(
                source,
                "the branches give different kinds of value",
                "make all of them `Option`s, with `Some(..)`, or none",
            )),
        }
    }
}
