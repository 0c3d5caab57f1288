//! Parses operators, casts, methods and calls. One that the table of laws knows becomes a term, typed by its law. Any
//! other is handed on as opaque.

use super::optionals::{makes_option, variant};
use super::{Parser, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Kinds, Notation, Op, Signature, Type};
use crate::ids::TermId;
use proc_macro2::Span;
use syn::{BinOp, Expr, Lit, Stmt, UnOp, spanned::Spanned};

impl Parser {
    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Result<Value> {
        let op = match (unary.op, peel(&unary.expr)) {
            (UnOp::Neg(_), Expr::Lit(literal)) => return self.literal(&literal.lit, "-").map(Value::Plain),
            (UnOp::Neg(_), _) => Op::Neg,
            (UnOp::Not(_), _) => Op::Not,
            // The closure of `filter` takes a reference in Rust, and here the value itself.
            _ if self.uses_kernel(unary) => return self.value(&unary.expr),
            _ => return self.projection(&Expr::Unary(unary.clone())).map(Value::Plain),
        };
        let operand = self.plain(&unary.expr)?;
        self.apply(op, vec![operand], unary.op.span()).map(Value::Plain)
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Result<TermId> {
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
                "an assignment is a statement, and only to a target",
                "use `let` for a new name",
            ));
        };
        let operands = vec![self.plain(&binary.left)?, self.plain(&binary.right)?];
        self.apply(op, operands, span)
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast) -> Result<TermId> {
        let operand = self.plain(&cast.expr)?;
        let from = self.terms[operand].ty;
        let to = self.written_type(&cast.ty);
        let span = cast.as_token.span;
        // As in Rust, `3_000_000_000 as u64` is a `u64` from the start, but a variable is not.
        let takes_type = match (bare_literal(&cast.expr), self.types.peek(to)) {
            (Some(Lit::Int(_)), Some(ty)) => ty.is(Kinds::INTEGER),
            (Some(Lit::Float(_)), Some(ty)) => matches!(ty, Type::F32 | Type::F64),
            _ => false,
        };
        if takes_type {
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
            // The narrower side is the one to convert, so that no digit is lost.
            _ if known[..] == [Some(Type::F32), Some(Type::F64)] => {
                self.expect(operands[0], self.terms[operands[1]].ty)?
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

    pub(super) fn method(&mut self, call: &syn::ExprMethodCall) -> Result<Value> {
        let name = call.method.to_string();
        let span = call.method.span();
        if let Some(size) = self.size(&Expr::MethodCall(call.clone())) {
            return Ok(Value::Plain(size));
        }
        let mut tensor = self.tensor_named(&call.receiver);
        if tensor.is_none() && name == "get" && self.uses_kernel(&call.args) {
            tensor = self.lent(&call.receiver)?;
        }
        if let (Some(tensor), "get", 1) = (tensor, name.as_str(), call.args.len()) {
            refuse_turbofish(call)?;
            return self.get(tensor, &call.args[0], span);
        }
        let op = operator(Notation::Method, &name).filter(|&op| arity(op) == call.args.len() + 1 && tensor.is_none());
        if op.is_none() && !self.uses_kernel(&call.receiver) && !makes_option(call) {
            if name == "get" && self.uses_kernel(&call.args) && name_of(&call.receiver).is_some() {
                return Err(self.not_a_tensor(&call.receiver));
            }
            return self.opaque_method(call, None).map(Value::Plain);
        }
        let receiver = match self.value(&call.receiver)? {
            Value::Optional { some, value } => {
                return refuse_turbofish(call).and(self.option_method(call, some, value));
            }
            other => self.as_plain(other, &call.receiver)?,
        };
        match op {
            Some(op) => {
                refuse_turbofish(call)?;
                let mut operands = vec![receiver];
                for argument in &call.args {
                    operands.push(self.plain(argument)?);
                }
                self.apply(op, operands, span).map(Value::Plain)
            }
            None if name == "abs_diff"
                && call.args.len() == 1
                && self.types.peek(self.terms[receiver].ty) == Some(Type::Usize) =>
            {
                let sides = vec![receiver, self.plain(&call.args[0])?];
                let ends = vec![self.apply(Op::Max, sides.clone(), span)?, self.apply(Op::Min, sides, span)?];
                self.apply(Op::Sub, ends, span).map(Value::Plain)
            }
            None if name == "then_some" && call.args.len() == 1 => {
                refuse_turbofish(call).and(self.then_some(receiver, &call.args[0]))
            }
            None => self.opaque_method(call, Some(receiver)).map(Value::Plain),
        }
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<Value> {
        let path = spelled(&call.func);
        let span = call.func.span();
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
        if let Some(contents) = variant(&call.func, "Some")
            && call.args.len() == 1
        {
            let option = Value::Optional { value: self.plain(&call.args[0])?, some: self.truth(true, span) };
            return self.with_contents(option, contents);
        }
        if let Some(largest) = self.top(call)? {
            return Ok(largest);
        }
        match self.reduction(call)? {
            Some(value) => Ok(value),
            None => self.opaque_call(call).map(Value::Plain),
        }
    }
}

/// The literal, if only signs and braces stand around it. Rust passes the type of a cast through those.
fn bare_literal(expr: &Expr) -> Option<&Lit> {
    match peel(expr) {
        Expr::Lit(literal) => Some(&literal.lit),
        Expr::Unary(unary) => bare_literal(&unary.expr),
        Expr::Block(block) => match block.block.stmts.last()? {
            Stmt::Expr(last, None) => bare_literal(last),
            _ => None,
        },
        _ => None,
    }
}

fn refuse_turbofish(call: &syn::ExprMethodCall) -> Result<()> {
    match &call.turbofish {
        Some(types) => {
            let message = format!("in a kernel, `{}` takes no type arguments", call.method);
            Err(error(types, message, "remove them, and give the type to a `let` or to a closure's result"))
        }
        None => Ok(()),
    }
}

pub(super) fn operator(notation: Notation, name: &str) -> Option<Op> {
    Op::all().find(|op| op.law().notation == notation && op.law().name == name)
}

fn infix(symbol: &str) -> Option<Op> {
    Op::all().find(|op| matches!(op.law().notation, Notation::Infix(written) if written == symbol))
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

pub fn written(op: Op) -> String {
    match op.law().notation {
        Notation::Infix(symbol) | Notation::Prefix(symbol) => symbol.to_owned(),
        _ => op.law().name.to_owned(),
    }
}
