//! The `let`s and the plain Rust among a kernel's statements.
//!
//! A `let` that holds a reduction names a term, which the loops compute later, or in a program a variable. Every other statement is plain Rust, and
//! is kept as it is. Scalars and calls note how many of those came before them, so each sees the names of its own line.

use super::annotations::check_attributes;
use super::mentions::{Mention, bound_names, mentions};
use super::operators::assignment;
use super::reductions::is_reduction;
use super::{Binding, Host, Parser, Value, name_of, peel};
use crate::diagnostic::{Result, error};
use crate::kernel::Role;
use proc_macro2::Ident;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{Expr, FnArg, Item, Local, Pat, Stmt};

/// The macros of `std` that are statements. None binds a name.
const STATEMENT_MACROS: [&str; 11] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "dbg",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "eprint",
    "eprintln",
    "print",
    "println",
];

impl Parser {
    /// A function is in scope from the start of its block.
    pub(super) fn declare_functions(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if let Stmt::Item(Item::Fn(function)) = statement
                && (is_reduction(&function.sig.ident) || function.sig.ident == "top")
            {
                self.scope.bind(&function.sig.ident, Binding::Host(Host { ty: None, may_be_called: true }));
            }
        }
    }

    pub(super) fn opening(&mut self, statement: &Stmt, function: &syn::ItemFn) -> Result<()> {
        let signature = &function.sig;
        match statement {
            Stmt::Local(local) => {
                let names = bound_names(&local.pat);
                names.iter().try_for_each(|name| self.check_hides_no_parameter(name))?;
                if local.init.as_ref().is_some_and(|init| self.needs_loops(&init.expr))
                    || self.is_differentiated(local, &function.block.stmts)
                {
                    check_attributes(|attributes| attributes.visit_local(local))?;
                    if self.is_program {
                        return self.kept_let(local);
                    }
                    return self.closed(|parser| parser.local(local).map(|()| Value::Tuple(Vec::new()))).map(drop);
                }
                self.plain_let(local, &names, signature)?;
            }
            // No item but a macro can see a variable.
            Stmt::Item(item) if !matches!(item, Item::Macro(_)) => {}
            Stmt::Macro(call) => self.check_plain(call, signature).and(self.check_macro(&call.mac))?,
            _ => self.check_plain(statement, signature)?,
        }
        self.kernel.prelude.push(statement.clone());
        Ok(())
    }

    fn plain_let(&mut self, local: &Local, names: &[Ident], signature: &syn::Signature) -> Result<()> {
        if let Some(init) = &local.init {
            self.check_plain(&init.expr, signature)?;
            self.check_plain(init.diverge.as_ref().map(|(_, otherwise)| otherwise), signature)?;
        }
        // Were it configured away, the name would be the reduction's again.
        if names.iter().any(|name| self.scope.has_value_called(name)) {
            check_attributes(|attributes| {
                local.attrs.iter().for_each(|attribute| attributes.visit_attribute(attribute))
            })?;
        }
        let is_number = |value: &Expr| match peel(value) {
            Expr::MethodCall(call) => call.method == "len",
            other => matches!(other, Expr::Lit(_) | Expr::Binary(_) | Expr::Cast(_) | Expr::Index(_)),
        };
        let host = match &local.pat {
            Pat::Type(typed) if matches!(*typed.pat, Pat::Ident(_)) => Host::of_type(&typed.ty),
            _ => Host { ty: None, may_be_called: !local.init.as_ref().is_some_and(|init| is_number(&init.expr)) },
        };
        names.iter().for_each(|name| self.scope.bind(name, Binding::Host(host.clone())));
        Ok(())
    }

    /// Plain Rust runs before every reduction, so it can neither use one nor change what an earlier one reads.
    fn check_plain(&mut self, source: impl ToTokens, signature: &syn::Signature) -> Result<()> {
        let found = mentions(&source);
        // If it may bind a name itself and nothing older has that name, rustc finds any use that is not of its own.
        let may_bind = found.iter().any(|word| word.name == "for" || word.name == "let" || word.name == "match")
            || source.to_token_stream().to_string().contains('|');
        for mention @ Mention { name, .. } in &found {
            match self.scope.lookup(name) {
                _ if self.target_called(name).is_some()
                    && self.kernel.indices.count() > 0
                    && self.is_program
                    && !mention.asks_shape() =>
                {
                    let message =
                        format!("plain Rust runs before the loops, so this could change the `{name}` that they read");
                    return Err(error(name, message, "move this statement above the others"));
                }
                Some(Binding::Value(_)) if !may_bind || self.scope.has_host_called(name) => {
                    let message = format!("`{name}` comes from a reduction, so only a `let` or the closure can use it");
                    let help =
                        format!("give a new value with `let {name} = ..;`, or compute it in a kernel of its own");
                    return Err(error(name, message, help));
                }
                Some(&Binding::Tensor(tensor)) if self.kernel.tensors[tensor].role == Role::Result => {
                    let help = "return it, and do this in the caller";
                    return Err(error(name, format!("`{name}` is a local tensor, which plain Rust cannot see"), help));
                }
                _ if self.may_have_been_read(name) && mutable_parameters(signature).contains(&name.unraw()) => {
                    let message = format!("`{name}` is `mut`, so this could change what an earlier reduction reads");
                    return Err(error(name, message, "move this statement above the reductions, or remove `mut`"));
                }
                _ => {}
            }
        }
        self.check_hidden_values(source);
        Ok(())
    }

    /// A macro that is given the bare name of an operand or a reduction could bind that anew.
    fn check_macro(&self, call: &syn::Macro) -> Result<()> {
        let is_known = STATEMENT_MACROS.iter().any(|name| call.path.is_ident(name));
        let is_taken = |name: &Ident| self.may_have_been_read(name) || self.scope.has_value_called(name);
        let is_at_risk = |mention: &Mention| !is_known && mention.is_bare() && is_taken(&mention.name);
        match mentions(&call.tokens).into_iter().find(is_at_risk) {
            Some(Mention { name, .. }) => {
                let message = format!("this macro could shadow `{name}`, which an earlier reduction reads or gives");
                Err(error(name, message, "move it above the reductions, or put it in a block"))
            }
            None => Ok(()),
        }
    }

    /// Whether it names an operand, and there has been a reduction.
    fn may_have_been_read(&self, name: &Ident) -> bool {
        let Some(&Binding::Tensor(tensor)) = self.scope.lookup(name) else { return false };
        matches!(self.kernel.tensors[tensor].role, Role::Operand(_)) && self.kernel.indices.count() > 0
    }
}

fn parameters(signature: &syn::Signature) -> impl Iterator<Item = &Pat> {
    signature.inputs.iter().filter_map(|input| if let FnArg::Typed(typed) = input { Some(&*typed.pat) } else { None })
}

fn mutable_parameters(signature: &syn::Signature) -> Vec<Ident> {
    let is_mutable = |pattern: &&Pat| mentions(pattern).iter().any(|word| word.name == "mut");
    parameters(signature).filter(is_mutable).flat_map(bound_names).map(|name| name.unraw()).collect()
}

/// Whether an `extent` uses a parameter that the statements before the closure shadow or assign to.
///
/// Such an extent is evaluated before them. Any other waits, since one of them may guard it by returning early.
pub fn is_disturbed(extent: &Expr, function: &syn::ItemFn) -> bool {
    let mut changed = Assigned(Vec::new());
    for statement in function.block.stmts.split_last().map_or(&[][..], |(_, opening)| opening) {
        changed.visit_stmt(statement);
        if let Stmt::Local(local) = statement {
            changed.0.extend(bound_names(&local.pat));
        }
    }
    let is_used = |name: &Ident| mentions(extent).iter().any(|mention| mention.name.unraw() == name.unraw());
    let is_changed = |name: Ident| changed.0.iter().any(|other| other.unraw() == name.unraw());
    parameters(&function.sig).flat_map(bound_names).filter(is_used).any(is_changed)
}

/// The variables that are assigned to as a whole, or lent with `&mut`.
struct Assigned(Vec<Ident>);

impl Visit<'_> for Assigned {
    fn visit_expr(&mut self, expr: &Expr) {
        let place = match expr {
            Expr::Assign(assign) => Some(&assign.left),
            Expr::Binary(binary) => assignment(binary.op).and(Some(&binary.left)),
            Expr::Reference(borrow) => borrow.mutability.and(Some(&borrow.expr)),
            _ => None,
        };
        self.0.extend(place.and_then(|place| name_of(place)).cloned());
        syn::visit::visit_expr(self, expr);
    }
}
