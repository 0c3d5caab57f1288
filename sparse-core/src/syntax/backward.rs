//! Parses the function that gives a kernel's gradient. Its signature has the gradients, and its body the kernel's own results.

use super::mentions::{bound_names, mentions};
use super::operators::operator;
use super::signature::Expected;
use super::{Binding, Parser, TermKind, formats, peel};
use crate::diagnostic::{Result, at, error, spelled};
use crate::expr::{Kinds, Notation};
use crate::format::{Container, Format};
use crate::ids::{ScalarId, TensorId};
use crate::kernel::{Returned, Role};
use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Expr, FnArg, Local, Stmt};

/// What the option `backward` says.
#[derive(Clone, Default)]
pub struct Names {
    /// The parameters with the gradients of the kernel's results.
    pub from: Vec<Ident>,
    /// Those whose gradients are wanted.
    pub to: Vec<Ident>,
}

pub struct Backward {
    pub seeds: Vec<Seed>,
    /// One for each of the function's results.
    pub named: Vec<(Ident, Parameter)>,
    /// The names that plain Rust could change.
    pub mutable: Vec<Ident>,
}

/// A result of the kernel, and the parameter with its gradient.
pub struct Seed {
    pub result: Returned,
    pub upstream: Parameter,
}

#[derive(Clone, Copy)]
pub enum Parameter {
    Tensor(TensorId),
    Scalar(ScalarId),
}

impl Parser {
    pub(super) fn backward(
        &mut self,
        function: &syn::ItemFn,
        names: &Names,
        gradients: &[Expected],
    ) -> Result<Backward> {
        if let Some((_, target)) = self.kernel.tensors.iter().find(|(_, tensor)| tensor.is_target())
            && let Role::Target(name) = &target.role
        {
            let message =
                format!("a kernel with a target has no gradient, since that would need the values that `{name}` had");
            return Err(error(name, message, "return the new values instead"));
        }
        let upstreams = names.from.iter().map(|name| self.parameter_called(name)).collect::<Result<Vec<_>>>()?;
        let named =
            names.to.iter().map(|name| Ok((name.clone(), self.parameter_called(name)?))).collect::<Result<Vec<_>>>()?;
        let is_fitting = |pair: (&Expected, &(Ident, Parameter))| match pair {
            (&Expected::Tensor(gradient), &(_, Parameter::Tensor(operand))) => {
                self.kernel.tensors[gradient].format.rank() == self.kernel.tensors[operand].format.rank()
            }
            (expected, (_, parameter)) => {
                matches!((expected, parameter), (Expected::Scalar { .. }, Parameter::Scalar(_)))
            }
        };
        if gradients.len() != named.len() || !gradients.iter().zip(&named).all(is_fitting) {
            return Err(error(
                &function.sig.output,
                "these are not the types of the gradients",
                "use the option `gradient`",
            ));
        }

        let results = Vec::from_iter(upstreams.iter().map(|&upstream| self.result_like(upstream, upstreams.len())));
        let ends_in_tuple =
            matches!(function.block.stmts.last(), Some(Stmt::Expr(last, _)) if matches!(peel(last), Expr::Tuple(_)));
        let returns_tuple = std::mem::replace(&mut self.kernel.returns_tuple, ends_in_tuple || results.len() > 1);
        self.differentiated = names.to.clone();
        self.program(function, &results)?;
        self.kernel.returns_tuple = returns_tuple;
        self.check_keeps_zeros(function)?;
        let mut returns = EarlyReturns(Vec::new());
        self.kernel.prelude.iter().for_each(|statement| returns.visit_stmt(statement));
        if let Some(early) = returns.0.first() {
            let help = "make it a branch of the result, as in `if s < 1.0 { .. } else { .. }`, or return `Err(..)`";
            return Err(error(early, "the gradient cannot pass through a `return`", help));
        }

        let own = gradients.iter().zip(&names.to).map(|(gradient, name)| match *gradient {
            Expected::Tensor(tensor) => {
                self.kernel.tensors[tensor].name = format!("d_{name}");
                Returned::Tensor(tensor)
            }
            Expected::Scalar { ty, .. } => {
                let variable = self.new_scalar(quote::format_ident!("d_{name}").into_token_stream(), ty);
                self.kernel.scalars[variable].is_variable = true;
                Returned::Variable(variable)
            }
        });
        let own = own.collect();
        let results = std::mem::replace(&mut self.kernel.results, own);
        let seeds = results.into_iter().zip(upstreams).map(|(result, upstream)| Seed { result, upstream }).collect();
        Ok(Backward { seeds, named, mutable: mutable_names(function) })
    }

    fn parameter_called(&mut self, name: &Ident) -> Result<Parameter> {
        match self.scope.lookup(name).cloned() {
            Some(Binding::Tensor(tensor)) => Ok(Parameter::Tensor(tensor)),
            Some(Binding::Host(host)) => {
                let term = self.scalar(name, host.ty.as_deref());
                let TermKind::Scalar(scalar) = self.terms[term].kind else { unreachable!("it is one") };
                Ok(Parameter::Scalar(scalar))
            }
            _ => Err(error(name, format!("no parameter is called `{name}`"), "use the option `gradient`")),
        }
    }

    /// The result of the kernel whose gradient this is, of `count`.
    fn result_like(&mut self, upstream: Parameter, count: usize) -> Expected {
        match upstream {
            Parameter::Tensor(tensor) => {
                let format = self.kernel.tensors[tensor].format.clone();
                let container = if format.container == Container::Slice { Container::Vec } else { format.container };
                let name = if count == 1 { "result" } else { "a result" };
                Expected::Tensor(self.tensor(name, Role::Result, Format { container, ..format }, self.elements[tensor]))
            }
            Parameter::Scalar(scalar) => {
                Expected::Scalar { ty: self.scalar_types[scalar], written: Box::new(syn::parse_quote!(_)) }
            }
        }
    }

    /// A gradient has an entry for each of its operand's, so it keeps its zeros.
    fn check_keeps_zeros(&mut self, function: &syn::ItemFn) -> Result<()> {
        let is_made = |kind: &TermKind| {
            matches!(kind, TermKind::Top(_))
                || kind.tensor().is_some_and(|it| self.kernel.tensors[it].role == Role::Result)
        };
        let read = self.terms.iter().find(|(_, term)| is_made(&term.kind)).map(|(_, term)| term.span);
        let drops_zeros = std::mem::take(&mut self.kernel.options.drop_zeros);
        read.filter(|_| drops_zeros).map_or(Ok(()), |span| {
            let message =
                format!("`drop_zeros` takes entries out of this, which `{}` would still have", function.sig.ident);
            Err(error(at(span), message, "remove the option, or give this a kernel of its own"))
        })
    }

    /// Whether a `let` among the statements is arithmetic on a parameter whose gradient is wanted. The loops then compute
    /// it, since the gradient cannot see into plain Rust.
    pub(super) fn is_differentiated(&self, local: &Local, all: &[Stmt]) -> bool {
        let Some(init) = local.init.as_ref().filter(|init| init.diverge.is_none()) else { return false };
        let names = bound_names(&local.pat);
        let is_plain_rust = |statement: &&Stmt| !matches!(statement, Stmt::Local(_) | Stmt::Expr(_, None));
        let mut elsewhere = all.iter().filter(is_plain_rust).flat_map(mentions);
        mentions(&init.expr).iter().any(|it| self.differentiated.contains(&it.name) && !it.asks_pattern())
            && self.is_arithmetic(&init.expr)
            && !mentions(&local.pat).iter().any(|it| it.name == "mut")
            && !elsewhere.any(|it| names.contains(&it.name))
    }

    fn is_arithmetic(&self, expr: &Expr) -> bool {
        let is_tensor =
            |expr| matches!(super::name_of(expr).and_then(|it| self.scope.lookup(it)), Some(Binding::Tensor(_)));
        match peel(expr) {
            Expr::Lit(_) => true,
            Expr::Path(_) => !is_tensor(expr),
            Expr::Index(read) if is_tensor(&read.expr) => true,
            Expr::Unary(unary) => self.is_arithmetic(&unary.expr),
            Expr::Binary(binary) => self.is_arithmetic(&binary.left) && self.is_arithmetic(&binary.right),
            Expr::Cast(cast) => {
                formats::element_type(&cast.ty).is_none_or(|ty| ty.is(Kinds::FLOAT)) && self.is_arithmetic(&cast.expr)
            }
            Expr::MethodCall(call) if operator(Notation::Method, &call.method.to_string()).is_some() => {
                self.is_arithmetic(&call.receiver) && call.args.iter().all(|argument| self.is_arithmetic(argument))
            }
            other => {
                mentions(other).iter().all(|it| !self.differentiated.contains(&it.name) || it.asks_pattern())
                    && !matches!(other, Expr::Macro(_))
            }
        }
    }
}

/// The `return`s of a function that give anything but an error.
struct EarlyReturns(Vec<syn::Token![return]>);

impl Visit<'_> for EarlyReturns {
    fn visit_expr_return(&mut self, early: &syn::ExprReturn) {
        let is_error = |value: &Expr| matches!(peel(value), Expr::Call(call) if spelled(&call.func).ends_with("Err"));
        self.0.extend((!early.expr.as_deref().is_some_and(is_error)).then_some(early.return_token));
    }

    fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}
    fn visit_item(&mut self, _: &syn::Item) {}
}

/// Those that are bound with no value yet, or with `mut`, or to something that can change, such as a `&mut` borrow or a cell.
fn mutable_names(function: &syn::ItemFn) -> Vec<Ident> {
    let parameters = function.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some((&*typed.pat, typed.to_token_stream())),
        FnArg::Receiver(_) => None,
    });
    let lets = function.block.stmts.iter().filter_map(|statement| match statement {
        Stmt::Local(local) => Some((&local.pat, local.to_token_stream())),
        _ => None,
    });
    let has_mut = |tokens: &TokenStream| {
        let changes = |word: String| word == "mut" || word.ends_with("Cell") || word == "Mutex" || word == "RwLock";
        mentions(tokens).iter().any(|word| changes(word.name.to_string()))
    };
    let deferred = function.block.stmts.iter().filter_map(|statement| match statement {
        Stmt::Local(local) if local.init.is_none() => Some(&local.pat),
        _ => None,
    });
    let receiver = function.sig.receiver().filter(|it| has_mut(&it.to_token_stream())).map(|it| it.self_token.into());
    let changing = parameters.chain(lets).filter(|(_, all)| has_mut(all)).map(|(pattern, _)| pattern);
    changing.chain(deferred).flat_map(bound_names).chain(receiver).collect()
}
