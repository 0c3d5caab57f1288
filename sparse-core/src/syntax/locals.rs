//! The tensors that a kernel makes: results, and local tensors such as `let half = |i, j| a[[i, j]] / 2.0;`.

use super::body::example_indices;
use super::formats::recognise;
use super::mentions::{bound_names, mentions};
use super::program::Given;
use super::signature::Expected;
use super::{Assigned, Binding, Parser, name_of, peel};
use crate::diagnostic::{Result, error};
use crate::expr::Kinds;
use crate::format::{Container, Format, LevelKind, MAX_RANK};
use crate::ids::TensorId;
use crate::kernel::{Assignee, Place, Returned, Role};
use proc_macro2::{Ident, Span};
use quote::quote;
use syn::{Expr, ExprClosure, Local, Pat, Stmt, ext::IdentExt};

struct Declaration<'a> {
    name: &'a Ident,
    mutability: Option<syn::token::Mut>,
    ty: Option<&'a syn::Type>,
    closure: &'a ExprClosure,
}

fn declaration(local: &Local) -> Option<Declaration<'_>> {
    let (pattern, ty) = match &local.pat {
        Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
        other => (other, None),
    };
    let Pat::Ident(syn::PatIdent { ident: name, mutability, by_ref: None, subpat: None, .. }) = pattern else {
        return None;
    };
    let Expr::Closure(closure) = peel(&local.init.as_ref().filter(|init| init.diverge.is_none())?.expr) else {
        return None;
    };
    Some(Declaration { name, mutability: *mutability, ty, closure })
}

fn rebinds(statement: &Stmt, name: &Ident) -> bool {
    matches!(statement, Stmt::Local(local) if bound_names(&local.pat).iter().any(|other| other.unraw() == name.unraw()))
}

/// A closure is one if its type is a tensor's, or if it is subscripted or returned `later`. Any other is ordinary Rust.
pub fn is_local_tensor(local: &Local, later: &[Stmt]) -> bool {
    let Some(Declaration { name, ty, .. }) = declaration(local) else { return false };
    let is_named = |expr: &Expr| name_of(expr).is_some_and(|other| other.unraw() == name.unraw());
    let in_scope = later.iter().position(|statement| rebinds(statement, name)).map_or(later, |last| &later[..=last]);
    let is_subscripted =
        mentions(quote!(#(#in_scope)*)).iter().any(|it| it.name.unraw() == name.unraw() && it.is_subscripted());
    let is_returned = match in_scope.last() {
        Some(Stmt::Expr(last, _)) if let Expr::Tuple(results) = peel(last) => results.elems.iter().any(is_named),
        Some(Stmt::Expr(last, _)) => is_named(last),
        _ => false,
    };
    is_subscripted || is_returned || ty.is_some_and(|ty| !matches!(recognise(ty), Ok(None)))
}

impl Parser {
    /// One that is among the `results`, and that no `later` statement hides, is made as that result.
    pub(super) fn local_tensor(&mut self, local: &Local, later: &[Stmt], results: &[Given<'_>]) -> Result<()> {
        let Declaration { name, mutability, ty, closure } = declaration(local).expect("it is a local tensor");
        if let Some(mutability) = mutability {
            let help = "give the new values another `let`, or keep them in a `&mut` parameter";
            return Err(error(mutability, "a local tensor cannot be changed", help));
        }
        self.check_hides_no_parameter(name)?;
        let declared =
            ty.map(|ty| recognise(ty)?.filter(|it| it.view.is_none()).ok_or_else(|| unusable(ty))).transpose()?;
        declared.iter().try_for_each(|spelling| self.place_let(ty, spelling.is_on_device))?;
        let is_hidden = later.iter().any(|statement| rebinds(statement, name));
        let result = results.iter().find_map(|result| match (result.expected, name_of(result.source)) {
            (&Expected::Tensor(tensor), Some(other)) if other.unraw() == name.unraw() && !is_hidden => Some(tensor),
            _ => None,
        });
        let sources = results.iter().map(|result| result.source).filter(|source| name_of(source).is_none());
        let is_read = mentions(quote!(#(#later)* #(#sources;)*)).iter().any(|it| it.name.unraw() == name.unraw());
        let suits = |&result: &TensorId| {
            let format = &self.kernel.tensors[result].format;
            // Any other would hide from later statements which entries are absent.
            format.container != Container::Filled
                && declared.as_ref().map_or(format.is_exact() || !is_read, |it| it.format.is_same_as(format))
        };
        let result = result.filter(suits);
        let element = declared.as_ref().map(|spelling| self.element(spelling.element));
        let tensor = match (result, declared) {
            (Some(result), _) => result,
            (None, Some(spelling)) if matches!(spelling.format.container, Container::Slice | Container::Filled) => {
                return Err(unusable(ty));
            }
            (None, spelling) => {
                let rank = closure.inputs.len();
                if !(1..=MAX_RANK).contains(&rank) {
                    let message = format!("a local tensor has from 1 to {MAX_RANK} indices");
                    return Err(error(closure, message, "give it one for each dimension, as in `|i, j| ..`"));
                }
                let open = Format::uniform(Container::Tensor, LevelKind::Dense, rank);
                let element = self.types.open(Kinds::ANY);
                self.tensor("", Role::Result, spelling.map_or(open, |spelling| spelling.format), element)
            }
        };
        if element.is_some_and(|element| !self.types.unify(element, self.elements[tensor])) {
            return Err(error(ty, format!("`{name}` is returned with another element type"), "give the two one type"));
        }
        self.kernel.tensors[tensor].name = name.unraw().to_string();
        self.kernel.tensors[tensor].is_open = result.is_none() && ty.is_none();
        self.made_from(closure, tensor, ty.is_none())?;
        self.scope.bind(name, Binding::Tensor(tensor));
        Ok(())
    }

    /// Makes a tensor from a closure over its indices.
    pub(super) fn tensor_closure(&mut self, closure: &ExprClosure, tensor: TensorId) -> Result<()> {
        self.made_from(closure, tensor, false)
    }

    /// The closure of one that `has_no_type` may give an `Option` in any format.
    fn made_from(&mut self, closure: &ExprClosure, tensor: TensorId, has_no_type: bool) -> Result<()> {
        self.check_rank(closure, tensor)?;
        let (indices, value) = self.scoped(|parser| {
            let indices = parser.indices(closure)?;
            Ok((indices, parser.closure_value(closure, |parser| parser.value(&closure.body))?))
        })?;
        let body = self.as_body(value, &closure.body)?;
        if !has_no_type {
            self.check_optional(body, Some(tensor), closure)?;
        }
        self.expect(body.value, self.elements[tensor])?;
        self.kernel.tensors[tensor].indices = indices.clone();
        let place = Place::whole(tensor, &indices);
        self.mark_written(&place);
        self.push_action(Assignee::Place(place), indices, Assigned::of(body));
        Ok(())
    }

    /// The result is a local tensor, or else a copy of one.
    pub(super) fn returned_by_name(&mut self, source: &Expr, result: TensorId) -> Result<()> {
        let Some(named) = self.tensor_named(source).filter(|&named| self.kernel.tensors[named].role == Role::Result)
        else {
            let help = "give it one parameter for each index, as in `|i, j| ..`";
            return Err(error(source, "a kernel that gives a tensor ends with a closure", help));
        };
        if named == result && !self.kernel.results.contains(&Returned::Tensor(result)) {
            return Ok(());
        }
        let [rank, wanted] = [named, result].map(|tensor| self.kernel.tensors[tensor].format.rank());
        if rank != wanted {
            return Err(error(
                source,
                format!("this has rank {rank}, but the result has {wanted}"),
                "return it as it is",
            ));
        }
        let name = name_of(source).expect("it is a name");
        let span = Span::mixed_site().located_at(name.span());
        let indices = Vec::from_iter(
            example_indices(rank)
                .split(", ")
                .map(|index| Ident::new(&format!("{name}_{index}").replace("r#", ""), span)),
        );
        self.tensor_closure(&syn::parse_quote!(|#(#indices),*| #name[[#(#indices),*]]), result)
    }

    /// The operand that a `let` with a tensor's type names, as `let a: &Csr<f64> = &self.matrix;` does. It becomes one only
    /// once the loops read it, and is plain Rust until then.
    pub(super) fn lent(&mut self, expr: &Expr) -> Result<Option<TensorId>> {
        let Some(name) = name_of(expr) else { return Ok(None) };
        let Some(Binding::Host(super::Host { ty: Some(ty), .. })) = self.scope.lookup(name).cloned() else {
            return Ok(None);
        };
        let referent =
            if let syn::Type::Reference(reference) = super::formats::peel(&ty) { &*reference.elem } else { &*ty };
        let Some(spelling) = recognise(referent)? else { return Ok(None) };
        self.place_let(referent, spelling.is_on_device)?;
        self.scope.resolve(name);
        let element = self.element(spelling.element);
        let tensor = self.tensor(&name.unraw().to_string(), Role::Operand(name.clone()), spelling.format, element);
        if spelling.is_distributed {
            self.distribute(tensor, referent);
        }
        self.kernel.tensors[tensor].after = Some(self.kernel.prelude.len());
        self.scope.rebind(name, Binding::Tensor(tensor));
        Ok(Some(tensor))
    }

    pub(super) fn check_hides_no_parameter(&self, name: &Ident) -> Result<()> {
        match self.scope.lookup(name) {
            Some(&Binding::Tensor(tensor))
                if self.kernel.tensors[tensor].is_parameter() && self.kernel.tensors[tensor].after.is_none() =>
            {
                Err(error(name, format!("this hides the tensor parameter `{name}`"), "choose another name"))
            }
            _ => Ok(()),
        }
    }
}

fn unusable(ty: impl quote::ToTokens) -> syn::Error {
    error(ty, "a local tensor cannot have this type", "name one such as `Csr<f64>` or `Vec<f64>`, or leave it out")
}
