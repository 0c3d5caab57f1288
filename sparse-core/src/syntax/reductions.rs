//! Parses and types reductions such as `sum(|k| ..)`. Each parameter of the closure is a new index.

use super::{Parser, ReduceKind, ReduceTerm, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, error};
use crate::expr::{Op, Type};
use crate::ids::{Table, TermId};
use syn::{Expr, spanned::Spanned};

const BUILT_IN: [(&str, ReduceKind); 9] = [
    ("sum", ReduceKind::Op(Op::Add)),
    ("product", ReduceKind::Op(Op::Mul)),
    ("min", ReduceKind::Op(Op::Min)),
    ("max", ReduceKind::Op(Op::Max)),
    ("argmin", ReduceKind::Place(Op::Min)),
    ("argmax", ReduceKind::Place(Op::Max)),
    ("any", ReduceKind::Any),
    ("all", ReduceKind::All),
    ("count", ReduceKind::Count),
];

pub(super) fn is_reduction(name: &syn::Ident) -> bool {
    name == "reduce" || BUILT_IN.iter().any(|row| name == row.0)
}

impl Parser {
    /// `None` if the call is to a function of the user's, as `min(x, y)` is.
    pub(super) fn reduction(&mut self, call: &syn::ExprCall) -> Result<Option<Value>> {
        let Some(Expr::Closure(closure)) = call.args.last().map(peel) else { return Ok(None) };
        let Some(name) = name_of(&call.func).filter(|name| self.is_reduction(name)) else { return Ok(None) };
        let name = &name.to_string()[..];
        let span = call.func.span();
        let built_in = BUILT_IN.iter().find(|row| row.0 == name).map(|row| row.1);
        if call.args.len() != if built_in.is_some() { 1 } else { 3 } || closure.inputs.is_empty() {
            let arguments = if built_in.is_some() { "|k| .." } else { "identity, |acc, x| .., |k| .." };
            return Err(error(
                &call.func,
                format!("`{name}` is not called like this"),
                format!("write `{name}({arguments})`"),
            ));
        }
        if matches!(built_in, Some(ReduceKind::Place(_))) && closure.inputs.len() > 1 {
            let help = format!("nest the others, as in `{name}(|i| {}(|j| ..))`", &name[3..]);
            return Err(error(&closure.inputs, format!("`{name}` gives one index, so it takes one"), help));
        }
        if self.in_step {
            return Err(error(&call.func, "only the last closure of `reduce` may hold a reduction", "move this there"));
        }
        let (indices, value) = self.scoped(|parser| {
            let indices = parser.indices(closure)?;
            Ok((indices, parser.closure_value(closure, |parser| parser.value(&closure.body))?))
        })?;
        let body = self.as_body(value, &closure.body)?;
        let kind = match built_in {
            Some(kind) => kind,
            None => self.custom(&call.args[0], &call.args[1], body.value)?,
        };
        let term = self.terms[body.value].ty;
        match kind {
            ReduceKind::Op(op) | ReduceKind::Place(op) => self.types.demand(term, op.law().accepts, name, span),
            ReduceKind::Any | ReduceKind::All | ReduceKind::Count => self.expect_type(body.value, Type::Bool)?,
            ReduceKind::Custom { .. } => {}
        }
        let gives_index = matches!(kind, ReduceKind::Place(_) | ReduceKind::Count);
        let ty = if gives_index { self.types.known(Type::Usize) } else { term };
        let reduction = ReduceTerm {
            kind,
            indices,
            body,
            conditional: self.conditional,
            family: None,
            ignores_extent: false,
            is_adjoint: false,
        };
        let value = self.term(TermKind::Reduce(reduction), ty, span);
        Ok(Some(match body.some {
            Some(_) => Value::Optional { some: self.typed(TermKind::NonEmpty(value), Type::Bool, span), value },
            None => Value::Plain(value),
        }))
    }

    fn custom(&mut self, identity: &Expr, step: &Expr, term: TermId) -> Result<ReduceKind> {
        let ty = self.terms[term].ty;
        self.in_step = true;
        let start = self.plain(identity)?;
        let arguments = [0, 1].map(|number| self.term(TermKind::Argument(number), ty, step.span()));
        let combined = self.applied(step, &arguments)?;
        self.in_step = false;
        let next = self.as_plain(combined, step)?;
        for (part, source) in [(start, identity), (next, step)] {
            self.expect(part, ty)?;
            // Partial results are combined far from any one element, so neither may depend on one.
            if self.varies(part) {
                let message = "the identity and the operation of `reduce` cannot use the kernel's indices";
                return Err(error(source, message, "use scalar parameters, or move that into the last closure"));
            }
        }
        Ok(ReduceKind::Custom { identity: start, step: next })
    }

    fn varies(&self, term: TermId) -> bool {
        let mut varies = Table::<TermId, bool>::default();
        for (_, term) in self.terms.iter() {
            varies.add(match &term.kind {
                TermKind::Literal(_) | TermKind::Number(_) | TermKind::Scalar(_) | TermKind::Argument(_) => false,
                kind @ (TermKind::Apply(..) | TermKind::Call(..) | TermKind::If(_)) => {
                    kind.operands().into_iter().any(|x| varies[x])
                }
                _ => true,
            });
        }
        varies[term]
    }
}
