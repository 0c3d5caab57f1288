//! The statements that run in order, as they would in Rust: `for`, `if`, and the `let`s and assignments inside those.

use super::assignments::stored_if;
use super::locals::is_local_tensor;
use super::{Assigned, Binding, Block, Fixed, Parser, TermKind, Value, peel};
use crate::diagnostic::{Result, error};
use crate::expr::{Kinds, Type};
use crate::ids::TermId;
use crate::kernel::{Backend, Counter, Place, Statement};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Pat, RangeLimits, Stmt, spanned::Spanned};

impl Parser {
    pub(super) fn step(&mut self, statement: &Expr) -> Result<()> {
        self.check_budget()?;
        match peel(statement) {
            Expr::Closure(closure) => self.closure_statement(closure),
            Expr::ForLoop(written) => {
                self.first_loop.get_or_insert(written.for_token.span);
                self.compound(|parser| parser.for_loop(written))
            }
            Expr::If(choice) => self.compound(|parser| parser.branch(choice)),
            Expr::Block(block) if block.label.is_none() => self.steps(&block.block),
            Expr::Assign(_) | Expr::Binary(_) => self.assign(statement, Vec::new(), None),
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => Err(error(
                statement,
                "a kernel's loop cannot be left",
                "put the rest of its body in an `if`, or run the loop in the caller",
            )),
            _ => Err(error(
                statement,
                "a kernel cannot run this kind of statement",
                "use `let`, `if`, `for` over a range, an assignment to a target, or a closure that makes one",
            )),
        }
    }

    /// Parses an `if` or a `for`, and sets its [`Fixed`] subscripts before it.
    fn compound(&mut self, parse: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.fixed.is_some() {
            return parse(self);
        }
        let start = self.block.statements.len();
        self.fixed = Some(Fixed::default());
        parse(self)?;
        self.block.statements.splice(start..start, self.fixed.take().into_iter().flat_map(|fixed| fixed.statements));
        Ok(())
    }

    fn steps(&mut self, block: &syn::Block) -> Result<()> {
        self.scoped(|parser| {
            block.stmts.iter().enumerate().try_for_each(|(place, statement)| match statement {
                Stmt::Local(local) if is_local_tensor(local, &block.stmts[place + 1..]) => {
                    parser.local_tensor(local, &block.stmts[place + 1..], &[])
                }
                Stmt::Local(local) => parser.kept_let(local),
                Stmt::Expr(expr, _) => parser.step(expr),
                other => Err(error(
                    other,
                    "a kernel cannot run this among its steps",
                    "move it above them, or to the caller",
                )),
            })
        })
    }

    /// A `let` whose value is computed here and now.
    pub(super) fn kept_let(&mut self, local: &syn::Local) -> Result<()> {
        let name = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
        let mut value = None;
        self.closed(|parser| {
            parser.initialiser(local).map(|found| value = Some(found)).map(|()| Value::Tuple(Vec::new()))
        })?;
        let value = self.kept(value.expect("it has been parsed"), name);
        self.bind_always(&local.pat, value)
    }

    /// The statements that `parse` adds, inside one more loop or where some more places are stored.
    fn nested(
        &mut self,
        counter: Option<TermId>,
        stored: Vec<Place>,
        parse: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Statement<Assigned>>> {
        let inner = Block {
            statements: Vec::new(),
            counters: [&self.block.counters, counter.as_slice()].concat(),
            stored: [self.block.stored.clone(), stored].concat(),
        };
        let outer = std::mem::replace(&mut self.block, inner);
        parse(self)?;
        Ok(std::mem::replace(&mut self.block, outer).statements)
    }

    /// A term outside every closure, where `?` has nothing to leave.
    fn outside_closures(&mut self, parse: impl FnOnce(&mut Self) -> Result<TermId>) -> Result<TermId> {
        match self.closed(|parser| parse(parser).map(Value::Plain))? {
            Value::Plain(term) => Ok(term),
            _ => unreachable!("a plain value stays one"),
        }
    }

    fn branch(&mut self, choice: &syn::ExprIf) -> Result<()> {
        let (condition, then) = self.scoped(|parser| {
            let outside = parser.scope.count();
            let holds = parser.outside_closures(|parser| parser.condition(&choice.cond))?;
            let condition = parser.variable(holds, quote!(condition));
            let then = parser.nested(None, stored_if(parser, holds), |parser| {
                // What an `if let` has bound must not change with the target that it came from.
                for place in outside..parser.scope.count() {
                    if let (name, Binding::Value(value)) = parser.scope.at(place) {
                        let kept = parser.kept(value, &name);
                        parser.scope.set_at(place, Binding::Value(kept));
                    }
                }
                parser.steps(&choice.then_branch)
            })?;
            Ok((condition, then))
        })?;
        let otherwise = self.nested(None, Vec::new(), |parser| {
            choice.else_branch.iter().try_for_each(|(_, other)| parser.step(other))
        })?;
        self.block.statements.push(Statement::If { condition, then, otherwise });
        Ok(())
    }

    fn for_loop(&mut self, written: &syn::ExprForLoop) -> Result<()> {
        if self.kernel.options.backend == Backend::Spirv {
            return Err(error(
                written.for_token,
                "a GPU cannot take the steps of a `for` in order",
                "run this kernel on the host",
            ));
        }
        if let Some(label) = &written.label {
            return Err(error(label, "a kernel's loop cannot be left, so it has no label", "remove it"));
        }
        let (range, is_reversed) = match peel(&written.expr) {
            Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => (peel(&call.receiver), true),
            other => (other, false),
        };
        let Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) = range else {
            return Err(error(
                &written.expr,
                "in a kernel, `for` runs over a range",
                "write `a..b`, `a..=b` or `(a..b).rev()`",
            ));
        };
        let mut limit = |written: &Expr, name: TokenStream| {
            let term = self.outside_closures(|parser| parser.plain(written))?;
            Ok::<_, syn::Error>((term, self.variable(term, name)))
        };
        let (first, start) = limit(start, quote!(start))?;
        let (last, end) = limit(end, quote!(end))?;
        let ty = self.terms[first].ty;
        self.expect(last, ty)?;
        // Only rustc can see the type of `n` in `0..n`. As in Rust, that of `0..3` follows from its uses.
        if self.types.is_opaque(ty) {
            self.expect_type(last, Type::Usize)?;
        }
        self.types.demand(ty, Kinds::INTEGER, "for", written.expr.span());
        let variable = self.new_variable(first, written.pat.to_token_stream());
        let term = self.term(TermKind::Scalar(variable), ty, written.pat.span());
        let is_closed = matches!(limits, RangeLimits::Closed(_));
        let body = self.nested(Some(term), Vec::new(), |parser| {
            parser.scoped(|parser| {
                parser.bind_always(&written.pat, Value::Plain(term)).and_then(|()| parser.steps(&written.body))
            })
        })?;
        self.block.statements.push(Statement::For(Counter { variable, start, end, is_closed, is_reversed }, body));
        Ok(())
    }
}
