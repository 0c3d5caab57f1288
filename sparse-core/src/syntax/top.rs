//! Parses `top(count, j, e)`, which keeps the largest entries of `e` along `j`.

use super::{Binding, Parser, TermKind, Top, Value, name_of};
use crate::diagnostic::{Result, error};
use crate::expr::{Kinds, Type};
use syn::spanned::Spanned;

impl Parser {
    /// `None` if the call is to a function of the user's. That may be called `top` too.
    pub(super) fn top(&mut self, call: &syn::ExprCall) -> Result<Option<Value>> {
        let is_ours = |name: &syn::Ident| name == "top" && !matches!(self.scope.lookup(name), Some(Binding::Host(_)));
        let ([count, along, body], true) = (&Vec::from_iter(&call.args)[..], name_of(&call.func).is_some_and(is_ours))
        else {
            return Ok(None);
        };
        let Some(Binding::Index(along)) = name_of(along).and_then(|name| self.scope.resolve(name)) else {
            return Ok(None);
        };
        let span = call.func.span();
        if self.in_step {
            return Err(error(&call.func, "`top` cannot stand here", "name it in a `let` before the other statements"));
        }
        if super::mentions::mentions(count)
            .iter()
            .any(|it| matches!(self.scope.lookup(&it.name), Some(Binding::Index(_))))
        {
            return Err(error(count, "`top` keeps the same number of entries everywhere", "give it a scalar"));
        }
        let count = self.plain(count)?;
        self.expect_type(count, Type::Usize)?;
        // It sees all the entries along the index, whatever branch it stands in.
        let conditional = std::mem::take(&mut self.conditional);
        let value = self.closed(|parser| parser.value(body))?;
        self.conditional = conditional;
        let body = self.as_body(value, body)?;
        let ty = self.terms[body.value].ty;
        self.types.demand(ty, Kinds::REAL, "top", span);
        let value = self.term(TermKind::Top(Top { count, along, body }), ty, span);
        Ok(Some(Value::Optional { some: self.typed(TermKind::IsStored(value), Type::Bool, span), value }))
    }
}
