//! The statements before a kernel's closure.
//!
//! A `let` that holds a reduction names a term, which the loops compute later. Every other statement is plain Rust, and
//! is kept as it is. Scalars and calls note how many of those came before them, so each sees the names of its own line.

use super::annotations::check_attributes;
use super::mentions::{bound_names, mentions};
use super::{Binding, Host, Parser, Value, peel};
use crate::diagnostic::{Result, error};
use crate::kernel::Role;
use proc_macro2::Ident;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{Expr, FnArg, Item, Local, Pat, Stmt};

impl Parser {
    pub(super) fn opening(&mut self, statement: &Stmt, signature: &syn::Signature) -> Result<()> {
        match statement {
            Stmt::Local(local) => {
                let names = bound_names(&local.pat);
                let is_tensor = |name: &&Ident| matches!(self.scope.lookup(name), Some(Binding::Tensor(_)));
                if let Some(name) = names.iter().find(is_tensor) {
                    return Err(error(
                        name,
                        format!("this hides the tensor parameter `{name}`"),
                        "choose another name",
                    ));
                }
                if local.init.as_ref().is_some_and(|init| self.needs_loops(&init.expr)) {
                    check_attributes(|attributes| attributes.visit_local(local))?;
                    return self.closed(|parser| parser.local(local).map(|()| Value::Tuple(Vec::new()))).map(drop);
                }
                self.plain_let(local, &names, signature)?;
            }
            // No item but a macro can see a variable.
            Stmt::Item(item) if !matches!(item, Item::Macro(_)) => {}
            _ => self.check_plain(statement, signature)?,
        }
        self.needs_rust(
            statement,
            "statements before the closure exist",
            "pass the value as a parameter, or move a `let` into the closure",
        )?;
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
            check_attributes(|attributes| local.attrs.iter().for_each(|own| attributes.visit_attribute(own)))?;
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
        for name in mentions(&source).into_iter().map(|mention| mention.name) {
            match self.scope.lookup(&name) {
                Some(Binding::Value(_)) => {
                    let message = format!("`{name}` comes from a reduction, so only a `let` or the closure can use it");
                    let help =
                        format!("give a new value with `let {name} = ..;`, or compute it in a kernel of its own");
                    return Err(error(&name, message, help));
                }
                Some(&Binding::Tensor(tensor))
                    if matches!(self.kernel.tensors[tensor].role, Role::Operand(_))
                        && mutable_parameters(signature).contains(&name.unraw())
                        && self.kernel.indices.count() > 0 =>
                {
                    let message = format!("`{name}` is `mut`, so this could change what an earlier reduction reads");
                    return Err(error(&name, message, "move this statement above the reductions, or remove `mut`"));
                }
                _ => {}
            }
        }
        self.check_hidden_values(source);
        Ok(())
    }
}

fn parameters(signature: &syn::Signature) -> impl Iterator<Item = &Pat> {
    signature.inputs.iter().filter_map(|input| if let FnArg::Typed(typed) = input { Some(&*typed.pat) } else { None })
}

fn mutable_parameters(signature: &syn::Signature) -> Vec<Ident> {
    let is_mutable = |pattern: &&Pat| mentions(pattern).iter().any(|word| word.name == "mut");
    parameters(signature).filter(is_mutable).flat_map(bound_names).map(|name| name.unraw()).collect()
}

/// Whether an `extent` uses a parameter that the statements before the closure shadow or may assign to.
///
/// Such an extent is evaluated before them. Any other waits, since one of them may guard it by returning early.
pub fn is_disturbed(extent: &Expr, function: &syn::ItemFn) -> bool {
    let lets = function.block.stmts.iter().filter_map(|statement| match statement {
        Stmt::Local(local) => Some(&local.pat),
        _ => None,
    });
    let rebound = Vec::from_iter(lets.flat_map(bound_names).map(|name| name.unraw()));
    let shadowed = parameters(&function.sig).flat_map(bound_names).map(|name| name.unraw());
    let mut disturbed = mutable_parameters(&function.sig);
    disturbed.extend(shadowed.filter(|name| rebound.contains(name)));
    mentions(extent).iter().any(|mention| disturbed.contains(&mention.name.unraw()))
}
