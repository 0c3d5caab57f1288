//! A kernel's body as a list of statements, and then its results.
//!
//! Most kernels have one statement that the loops run. There a `let` with a reduction only names a term, and any `for` or
//! `if` before it is plain Rust. In a *program*, which has several, such a `let` is a variable, and a statement that
//! assigns to a target is the kernel's own.

use super::annotations::check_attributes;
use super::effects::check_exits;
use super::locals::is_local_tensor;
use super::mentions::{bound_names, mentions};
use super::operators::assignment;
use super::signature::{Expected, unknown_result};
use super::{Assigned, Binding, Body, Parser, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, error};
use crate::expr::Constant;
use crate::ids::{IndexId, ScalarId, TensorId, TermId};
use crate::kernel::{Assignee, Head, Returned, Statement};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Expr, Stmt};

/// A result, and the expression that gives it.
pub struct Given<'a> {
    pub expected: &'a Expected,
    pub source: &'a Expr,
}

impl Parser {
    pub(super) fn program(&mut self, function: &syn::ItemFn, expected: &[Expected]) -> Result<()> {
        let all = &function.block.stmts[..];
        let Some((Stmt::Expr(last, _), before)) = all.split_last() else {
            let assigns = |statement: &Stmt| matches!(statement, Stmt::Expr(expr, _) if self.assigns_to_target(expr));
            if let Some(last) = all.last().filter(|_| expected.is_empty() && all.iter().any(assigns)) {
                return Err(comes_too_late(last));
            }
            let help = "end it with a closure such as `|i, j| a[[i, j]]`, or for a scalar with an expression";
            return Err(error(&function.block, "this kernel computes nothing", help));
        };
        let statements = if expected.is_empty() { all } else { before };
        let results = self.paired(last, expected)?;
        self.declare_functions(statements);
        self.is_program = self.has_several_statements(all, expected);
        if expected.is_empty() && !self.is_kernels_own(last) {
            if matches!(peel(last), Expr::ForLoop(_) | Expr::If(_)) {
                let help = "assign to one place at a time, as in `x[i] = ..;`";
                return Err(error(
                    last,
                    "a kernel with no result ends with a statement that assigns to a target",
                    help,
                ));
            }
            let help = "give it one parameter for each index, as in `|i, j| ..`";
            return Err(error(last, "a kernel that gives a tensor ends with a closure", help));
        }
        for (place, statement) in statements.iter().enumerate() {
            match statement {
                Stmt::Local(local) if is_local_tensor(local, &all[place + 1..]) => {
                    check_attributes(|attributes| attributes.visit_local(local))?;
                    self.local_tensor(local, &statements[place + 1..], &results)?;
                }
                Stmt::Expr(expr, _) if self.is_kernels_own(expr) => {
                    check_attributes(|attributes| attributes.visit_expr(expr))?;
                    self.has_written = self.is_program;
                    self.step(expr)?;
                }
                _ => self.check_order(statement).and_then(|()| self.opening(statement, function))?,
            }
        }
        for result in &results {
            check_attributes(|attributes| attributes.visit_expr(last))?;
            let returned = self.returned(result)?;
            self.kernel.results.push(returned);
        }
        self.place_extents();
        Ok(())
    }

    fn paired<'a>(&self, last: &'a Expr, expected: &'a [Expected]) -> Result<Vec<Given<'a>>> {
        let sources = match peel(last) {
            _ if !self.kernel.returns_tuple => vec![last],
            Expr::Tuple(tuple) if tuple.elems.len() == expected.len() => Vec::from_iter(&tuple.elems),
            Expr::Call(call) if name_of(&call.func).is_some_and(|name| name == "Ok") => {
                return Err(error(&call.func, "a kernel wraps its results by itself", "give only the tuple"));
            }
            _ => {
                let message = format!("this kernel has {} results, so it ends with a tuple of as many", expected.len());
                return Err(error(
                    last,
                    message,
                    "give a closure, a local tensor or a scalar for each: `(|i| .., sum(|k| ..))`",
                ));
            }
        };
        Ok(expected.iter().zip(sources).map(|(expected, source)| Given { expected, source }).collect())
    }

    fn has_several_statements(&self, all: &[Stmt], results: &[Expected]) -> bool {
        let targets = self.kernel.tensors.iter().filter(|(_, tensor)| tensor.is_target()).count();
        let is_more = |(place, statement): (usize, &Stmt)| match statement {
            Stmt::Local(local) => is_local_tensor(local, &all[place + 1..]),
            Stmt::Expr(expr, _) if place + 1 == all.len() => {
                results.is_empty() && !matches!(peel(expr), Expr::Closure(_))
            }
            Stmt::Expr(expr, _) => {
                matches!(peel(expr), Expr::Closure(_)) || (self.assigns_to_target(expr) && !self.is_plain_rust(expr))
            }
            _ => false,
        };
        targets + results.len() > 1 || self.subscripts_by_reduction(all) || all.iter().enumerate().any(is_more)
    }

    /// Whether the name of a reduction is in a subscript of a sparse tensor, where only a variable can stand.
    fn subscripts_by_reduction(&self, statements: &[Stmt]) -> bool {
        let mut computed = Vec::new();
        statements.iter().any(|statement| {
            let all = mentions(statement);
            let is_sparse = |name: &syn::Ident| matches!(self.scope.lookup(name), Some(&Binding::Tensor(it)) if self.kernel.tensors[it].format.is_sparse());
            let found = all.iter().any(|it| is_sparse(&it.name) && it.in_brackets().iter().any(|inner| computed.contains(&inner.name)));
            if let Stmt::Local(local @ syn::Local { init: Some(init), .. }) = statement
                && (self.needs_loops(&init.expr) || all.iter().any(|it| computed.contains(&it.name)))
            {
                computed.extend(bound_names(&local.pat));
            }
            found
        })
    }

    /// Whether rustc could compile it as it stands.
    fn is_plain_rust(&self, statement: &Expr) -> bool {
        struct ClosureStatements(bool);
        impl Visit<'_> for ClosureStatements {
            fn visit_stmt(&mut self, statement: &Stmt) {
                self.0 |= matches!(statement, Stmt::Expr(Expr::Closure(_), _));
                visit::visit_stmt(self, statement);
            }
        }
        let mut closures = ClosureStatements(false);
        closures.visit_expr(statement);
        !closures.0 && !self.needs_loops(statement) && !mentions(statement).iter().any(|it| self.subscripts_sparse(it))
    }

    fn is_kernels_own(&self, statement: &Expr) -> bool {
        matches!(peel(statement), Expr::Closure(_)) || (self.is_program && self.assigns_to_target(statement))
    }

    fn assigns_to_target(&self, statement: &Expr) -> bool {
        struct Assignees(Vec<syn::Ident>);
        impl Visit<'_> for Assignees {
            fn visit_expr(&mut self, expr: &Expr) {
                let left = match expr {
                    Expr::Assign(assign) => Some(&assign.left),
                    Expr::Binary(binary) => assignment(binary.op).and(Some(&binary.left)),
                    _ => None,
                };
                if let Some(Expr::Index(place)) = left.map(|left| peel(left)) {
                    self.0.extend(name_of(&place.expr).cloned());
                }
                visit::visit_expr(self, expr);
            }
        }
        let mut assignees = Assignees(Vec::new());
        assignees.visit_expr(statement);
        assignees.0.iter().any(|name| self.target_called(name).is_some())
    }

    pub(super) fn target_called(&self, name: &syn::Ident) -> Option<TensorId> {
        let &Binding::Tensor(tensor) = self.scope.lookup(name)? else { return None };
        self.kernel.tensors[tensor].is_target().then_some(tensor)
    }

    /// Plain Rust runs before the loops. After a write, only a `let` that cannot leave the function may be moved there.
    fn check_order(&self, statement: &Stmt) -> Result<()> {
        match statement {
            _ if !self.has_written => Ok(()),
            Stmt::Item(_) => Ok(()),
            Stmt::Local(syn::Local { init: Some(init), .. }) if init.diverge.is_none() => {
                if self.needs_loops(&init.expr) { Ok(()) } else { check_exits(&init.expr) }
            }
            _ => Err(comes_too_late(statement)),
        }
    }

    fn returned(&mut self, &Given { expected, source }: &Given<'_>) -> Result<Returned> {
        match (expected, peel(source)) {
            (_, Expr::Closure(_)) if self.assigns_to_target(source) => Err(error(
                source,
                "this is a statement, but the kernel has a result",
                "end it with `;`, and give the result after it",
            )),
            (&Expected::Tensor(tensor), Expr::Closure(closure)) => {
                self.tensor_closure(closure, tensor).map(|()| Returned::Tensor(tensor))
            }
            (&Expected::Tensor(tensor), _) => self.returned_by_name(source, tensor).map(|()| Returned::Tensor(tensor)),
            (Expected::Scalar { ty, written }, Expr::Closure(closure)) => Err(match self.types.peek(*ty) {
                None => unknown_result(written),
                _ => error(&closure.inputs, "a scalar result has no indices", "reduce over them, as in `sum(|i| ..)`"),
            }),
            (&Expected::Scalar { ty, .. }, _) => {
                let value = self.closed(|parser| parser.value(source))?;
                let body = self.as_body(value, source)?;
                self.check_optional(body, None, source)?;
                self.expect(body.value, ty)?;
                Ok(Returned::Variable(self.variable(body.value, quote!(result))))
            }
        }
    }

    pub(super) fn push_action(&mut self, assignee: Assignee, indices: Vec<IndexId>, assigned: Assigned) {
        let bounds = std::mem::take(&mut self.late_bounds);
        let head = Head { assignee, indices, bounds, is_in_loop: !self.block.counters.is_empty() };
        self.block.statements.push(Statement::Action(head, assigned));
        self.target_reads.clear();
        self.written = None;
    }

    /// A variable that nothing has been assigned to yet, which has the type of `like`.
    pub(super) fn new_variable(&mut self, like: TermId, name: TokenStream) -> ScalarId {
        let id = self.new_scalar(name, self.terms[like].ty);
        self.kernel.scalars[id].is_variable = true;
        id
    }

    /// Computes the term here and now.
    pub(super) fn variable(&mut self, term: TermId, name: TokenStream) -> ScalarId {
        let variable = self.new_variable(term, name);
        self.push_action(Assignee::Variable(variable), Vec::new(), Assigned::of(Body { value: term, some: None }));
        variable
    }

    /// The value as it is here and now, whatever later statements write.
    pub(super) fn kept(&mut self, value: Value, name: &dyn ToTokens) -> Value {
        match value {
            Value::Plain(term) => Value::Plain(self.kept_term(term, name)),
            Value::Optional { some, value } => {
                let some = self.kept_term(some, &quote!(#name.is_some()));
                let super::Term { ty, span, .. } = self.terms[value];
                let nothing = self.term(TermKind::Literal(Constant::Int(0)), ty, span);
                let value = self.term(TermKind::If([some, value, nothing]), ty, span);
                Value::Optional { some, value: self.kept_term(value, name) }
            }
            Value::Tuple(parts) => Value::Tuple(parts.into_iter().map(|part| self.kept(part, name)).collect()),
        }
    }

    fn kept_term(&mut self, term: TermId, name: &dyn ToTokens) -> TermId {
        if matches!(self.terms[term].kind, TermKind::Number(_) | TermKind::Literal(_) | TermKind::Scalar(_)) {
            return term;
        }
        let variable = self.variable(term, name.to_token_stream());
        self.term(TermKind::Scalar(variable), self.terms[term].ty, self.terms[term].span)
    }
}

fn comes_too_late(statement: &Stmt) -> syn::Error {
    error(
        statement,
        "this is plain Rust, which runs before the kernel writes to any target",
        "move it above the first statement that does, or to the caller",
    )
}
