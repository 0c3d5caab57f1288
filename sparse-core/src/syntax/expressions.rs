//! Literals, names, operators, methods, blocks and `if`.

use super::{Binding, Parser, TermKind, Value, element_constant, name_of, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Kinds, Notation, Op, Signature, Type};
use crate::ids::TermId;
use proc_macro2::Span;
use quote::ToTokens;
use syn::{BinOp, Expr, Lit, Stmt, UnOp, spanned::Spanned};

impl Parser {
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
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
                None if self.uses_kernel(field) => return Err(unsupported(expr)),
                None => self.scalar(field, None),
            },
            Expr::MethodCall(call) => return self.method(call),
            Expr::Call(call) => return self.call(call),
            Expr::Block(block) if block.label.is_none() => return self.block(&block.block),
            Expr::If(choice) => return self.choice(choice),
            Expr::Match(choice) => return self.matched(choice),
            Expr::Try(attempt) => self.attempt(attempt)?,
            Expr::Tuple(tuple) => {
                return tuple.elems.iter().map(|x| self.value(x)).collect::<Result<_>>().map(Value::tuple);
            }
            Expr::Macro(_) | Expr::Const(_) | Expr::Unsafe(_) if !self.uses_kernel(expr) => self.host(expr)?,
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
            Lit::Int(number) => (number.base10_digits(), Kinds::NUMBER),
            Lit::Float(number) => (number.base10_digits(), Kinds::INEXACT),
            _ => return Err(error(literal, "this literal is not an element", "write a number or a `bool`")),
        };
        let ty = match (literal.suffix(), Type::named(literal.suffix())) {
            ("", _) => self.types.open(kinds),
            (_, Some(ty)) if ty.is(kinds) => self.types.known(ty),
            (suffix, _) => {
                return Err(error(literal, format!("this literal cannot be `{suffix}`"), "remove the suffix"));
            }
        };
        Ok(self.term(TermKind::Number(format!("{sign}{digits}")), ty, literal.span()))
    }

    fn path(&mut self, path: &syn::ExprPath) -> Result<Value> {
        let span = path.span();
        let name = path.path.get_ident().map(ToString::to_string).unwrap_or_default();
        Ok(Value::Plain(match self.lookup(&name).cloned() {
            Some(Binding::Value(value)) => return Ok(value),
            Some(Binding::Index(index)) => self.typed(TermKind::Index(index), Type::Usize, span),
            Some(Binding::Host(ty)) => self.scalar(path, ty.as_deref()),
            Some(Binding::Tensor(tensor)) => {
                let rank = self.kernel.tensors[tensor].format.rank();
                let element = super::body::subscripted(&name, &super::body::example_indices(rank), rank);
                return Err(error(
                    path,
                    format!("`{name}` is a whole tensor"),
                    format!("read one element: `{element}`"),
                ));
            }
            None if name == "None" => return Ok(self.none(span)),
            None => match element_constant(&path.path) {
                // Only rustc knows how wide the target's `usize` is.
                Some((_, Type::Usize)) => self.scalar(path, Some(&syn::parse_quote!(usize))),
                Some((value, ty)) => self.typed(TermKind::Literal(value), ty, span),
                None => self.scalar(path, None),
            },
        }))
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Result<Value> {
        let op = match (unary.op, peel(&unary.expr)) {
            (UnOp::Neg(_), Expr::Lit(literal)) => return self.literal(&literal.lit, "-").map(Value::Plain),
            (UnOp::Neg(_), _) => Op::Neg,
            (UnOp::Not(_), _) => Op::Not,
            // The closure of `filter` takes a reference in Rust, and here the value itself.
            _ if self.uses_kernel(unary) => return self.value(&unary.expr),
            _ => return Ok(Value::Plain(self.scalar(unary, None))),
        };
        let operand = self.plain(&unary.expr)?;
        self.apply(op, vec![operand], unary.op.span()).map(Value::Plain)
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Result<TermId> {
        let span = binary.op.span();
        if let BinOp::And(_) | BinOp::Or(_) = binary.op {
            let left = self.test(&binary.left)?;
            let (op, undecided) = match binary.op {
                BinOp::And(_) => (Op::And, left),
                _ => (Op::Or, self.logic(Op::Not, &[left])),
            };
            let right = self.lazily(undecided, |parser| parser.test(&binary.right))?;
            return Ok(self.typed(TermKind::Apply(op, vec![left, right]), Type::Bool, span));
        }
        let Some(op) = infix(&spelled(binary.op)) else {
            return Err(error(
                binary.op,
                "only a kernel's last step assigns, and only to a target",
                "use `let` for a new name",
            ));
        };
        let operands = vec![self.plain(&binary.left)?, self.plain(&binary.right)?];
        match (op, &self.terms[operands[0]].kind, &self.terms[operands[1]].kind) {
            (Op::Eq, &TermKind::Index(first), &TermKind::Index(second)) if first != second => {
                let diagonal = self.diagonal(first, second);
                Ok(self.typed(TermKind::Has(diagonal), Type::Bool, span))
            }
            _ => self.apply(op, operands, span),
        }
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Result<TermId> {
        let (operand, to, span) = (self.plain(&cast.expr)?, self.element(&cast.ty), cast.as_token.span);
        let from = self.terms[operand].ty;
        // As in Rust, `3_000_000_000 as u64` is a `u64` from the start.
        if matches!(self.terms[operand].kind, TermKind::Number(_))
            && self.types.peek(to).is_some_and(|ty| ty.is(Kinds::INTEGER))
        {
            self.types.unify(from, to);
        }
        for ty in [from, to] {
            self.types.demand(ty, Kinds::ORDERED, "as", span);
        }
        Ok(self.term(TermKind::Apply(Op::Cast, vec![operand]), to, span))
    }

    /// Types one use of an operator by its law.
    pub(super) fn apply(&mut self, op: Op, mut operands: Vec<TermId>, span: Span) -> Result<TermId> {
        let law = op.law();
        let mut ty = self.terms[operands[0]].ty;
        let known = Vec::from_iter(operands.iter().map(|&x| self.types.peek(self.terms[x].ty)));
        let scales = |z: Option<Type>, x: Option<Type>| x.is_some() && z.and_then(Type::part) == x;
        let mixes = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div);
        match law.signature {
            _ if mixes && scales(known[0], known[1]) => {}
            _ if mixes && scales(known[1], known[0]) => ty = self.terms[operands[1]].ty,
            Signature::Counted(count) if law.notation == Notation::Method => self.expect_type(operands[1], count)?,
            Signature::Counted(count) => {
                self.types.demand(self.terms[operands[1]].ty, Kinds::INTEGER, &written(op), span);
                operands[1] = self.typed(TermKind::Apply(Op::Cast, vec![operands[1]]), count, span);
            }
            _ => operands[1..].iter().try_for_each(|&other| self.expect(other, ty))?,
        }
        self.types.demand(ty, law.accepts, &written(op), span);
        let result = match law.signature {
            Signature::Test(_) => self.types.known(Type::Bool),
            Signature::Part => self.types.derived(ty, Type::part, span),
            Signature::Raw => self.types.derived(ty, Type::raw, span),
            _ => ty,
        };
        Ok(self.term(TermKind::Apply(op, operands), result, span))
    }

    fn method(&mut self, call: &syn::ExprMethodCall) -> Result<Value> {
        let (name, span) = (call.method.to_string(), call.method.span());
        let tensor = self.tensor_named(&call.receiver);
        if let (Some(tensor), "get", 1) = (tensor, name.as_str(), call.args.len()) {
            return self.get(tensor, &call.args[0], span);
        }
        let op = operator(Notation::Method, &name).filter(|&op| arity(op) == call.args.len() + 1 && tensor.is_none());
        if op.is_none() && !self.uses_kernel(&call.receiver) && !super::optionals::makes_option(call) {
            if name == "get" && self.uses_kernel(&call.args) && name_of(&call.receiver).is_some() {
                return Err(self.not_a_tensor(&call.receiver));
            }
            return self.opaque_method(call, None).map(Value::Plain);
        }
        let receiver = match self.value(&call.receiver)? {
            Value::Optional { some, value } => return self.option_method(call, some, value),
            other => self.as_plain(other, &call.receiver)?,
        };
        match op {
            Some(op) => {
                let mut operands = vec![receiver];
                for argument in &call.args {
                    operands.push(self.plain(argument)?);
                }
                self.apply(op, operands, span).map(Value::Plain)
            }
            None if name == "then_some" && call.args.len() == 1 => self.then_some(receiver, &call.args[0]),
            None => self.opaque_method(call, Some(receiver)).map(Value::Plain),
        }
    }

    fn call(&mut self, call: &syn::ExprCall) -> Result<Value> {
        let (path, span) = (spelled(&call.func), call.func.span());
        if let Some(name) = path.strip_prefix("cmp::") {
            let op = Op::all().find(|op| op.law().name == name && op.law().signature == Signature::Test(2));
            if let Some(op) = op {
                if call.args.len() != 2 {
                    return Err(error(
                        &call.args,
                        format!("`{path}` compares two values"),
                        format!("write `{path}(x, y)`"),
                    ));
                }
                let operands = vec![self.plain(&call.args[0])?, self.plain(&call.args[1])?];
                self.types.demand(self.terms[operands[0]].ty, Kinds::FLOAT, &path, span);
                return self.apply(op, operands, span).map(Value::Plain);
            }
        }
        if path == "Some" && call.args.len() == 1 {
            return Ok(Value::Optional { value: self.plain(&call.args[0])?, some: self.truth(true, span) });
        }
        match self.reduction(&path, call)? {
            Some(value) => Ok(value),
            None => self.opaque_call(call).map(Value::Plain),
        }
    }

    pub(super) fn block(&mut self, block: &syn::Block) -> Result<Value> {
        let Some((Stmt::Expr(last, None), before)) = block.stmts.split_last() else {
            return match block.stmts.last() {
                Some(Stmt::Macro(last))
                    if last.semi_token.is_none() && block.stmts.len() == 1 && !self.uses_kernel(last) =>
                {
                    self.host(last).map(Value::Plain)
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
            other => Err(error(
                other,
                "inside a kernel, the only statement is `let`",
                "move this into a function, and call that",
            )),
        })
    }

    fn choice(&mut self, choice: &syn::ExprIf) -> Result<Value> {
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
            let (ty, span) = (self.terms[then].ty, self.terms[condition].span);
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

fn unsupported(expr: &Expr) -> syn::Error {
    let help = match peel(expr) {
        Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => "write a loop as a reduction, such as `sum(|k| ..)`",
        Expr::Return(_) => "use `if .. else`, or `?` to give `None`",
        Expr::Assign(_) => "return the value, or borrow a target with `&mut` and assign to it last",
        Expr::Closure(_) => "a closure goes inside a reduction, as in `sum(|k| ..)`",
        _ => "move it into a function from scalars to an element, and call that",
    };
    error(expr, "a kernel cannot contain this kind of expression", help)
}

fn operator(notation: Notation, name: &str) -> Option<Op> {
    Op::all().find(|op| op.law().notation == notation && op.law().name == name)
}

fn infix(symbol: &str) -> Option<Op> {
    Op::all().find(|op| matches!(op.law().notation, Notation::Infix(own) if own == symbol))
}

/// The operator of `+=` and its like.
pub(super) fn assignment(op: BinOp) -> Option<Op> {
    let symbol = spelled(op);
    infix(symbol.strip_suffix('=')?).filter(|_| infix(&symbol).is_none())
}

fn arity(op: Op) -> usize {
    match op.law().signature {
        Signature::Closed(count) | Signature::Test(count) => count,
        Signature::Counted(_) => 2,
        Signature::Part | Signature::Raw | Signature::Converts => 1,
    }
}

fn written(op: Op) -> String {
    match op.law().notation {
        Notation::Infix(symbol) | Notation::Prefix(symbol) => symbol.to_owned(),
        _ => op.law().name.to_owned(),
    }
}
