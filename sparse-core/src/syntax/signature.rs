//! Reads a function's signature for the kernel's tensors, and for the type that its body must have.

use super::formats::{self, Spelling, peel, recognise};
use super::mentions::bound_names;
use super::{Binding, Host, Parser};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::Type;
use crate::format::{Container, Format};
use crate::ids::{TensorId, TypeVar};
use crate::kernel::{Role, Tensor};
use quote::ToTokens;
use syn::{FnArg, Pat, ReturnType};

impl Parser {
    /// Gives the type that the body must have.
    pub(super) fn signature(&mut self, signature: &syn::Signature, returns: Option<&syn::Type>) -> Result<TypeVar> {
        self.kernel.name = signature.ident.to_string();
        let qualifier =
            signature.constness.map(|x| x.to_token_stream()).or(signature.asyncness.map(|x| x.to_token_stream()));
        if let Some(qualifier) = qualifier {
            return Err(error(&qualifier, format!("a kernel cannot be `{qualifier}`"), "remove it"));
        }
        for parameter in signature.generics.type_params() {
            let hidden = self.kernel.hidden.add(Some(parameter.ident.to_token_stream()));
            let ty = self.types.known(Type::Hidden(hidden));
            self.types.named.push((parameter.ident.to_string(), ty));
        }
        for input in &signature.inputs {
            if let FnArg::Typed(parameter) = input {
                self.parameter(parameter)?;
            }
        }
        let result = self.result(signature, returns)?;
        self.place_tensors(signature)?;
        self.check_target()?;
        if let Some(parameter) = signature.generics.type_params().next() {
            self.needs_rust(&parameter.ident, "generics exist", "name the type, such as `f64`")?;
        }
        Ok(result)
    }

    fn parameter(&mut self, parameter: &syn::PatType) -> Result<()> {
        let Pat::Ident(pattern @ syn::PatIdent { subpat: None, .. }) = &*parameter.pat else {
            bound_names(&parameter.pat).iter().for_each(|name| self.scope.bind(name, Binding::Host(Host::default())));
            return Ok(());
        };
        let name = &pattern.ident;
        let format = parameter.attrs.iter().find(|attribute| attribute.path().is_ident("format"));
        let format = format.map(|attribute| attribute.parse_args::<syn::Type>()).transpose()?;
        let (borrow, ty) = match peel(&parameter.ty) {
            syn::Type::Reference(reference) => (Some(reference.mutability.is_some()), &*reference.elem),
            ty => (None, ty),
        };
        let Some(spelling) = recognise(format.as_ref().unwrap_or(ty))? else {
            if let Some(format) = &format {
                return Err(unknown_spelling(format, "name a format, as in `#[format(Csr<f64>)]`"));
            }
            self.scope.bind(name, Binding::Host(Host::of_type(&parameter.ty)));
            return Ok(());
        };
        let is_target = match (borrow, spelling.view) {
            (Some(mutable), view) => mutable && view != Some(false),
            (None, Some(mutable)) => mutable,
            (None, None) => {
                let help = format!("write `&{}`", spelled(ty));
                return Err(error(ty, "a kernel borrows its tensors", help));
            }
        };
        if is_target && self.kernel.output.is_some() {
            return Err(error(
                &parameter.ty,
                "a kernel has only one target",
                "borrow this one with `&`, or write two kernels",
            ));
        }
        if is_target && spelling.format.container == Container::Filled {
            return Err(error(&parameter.ty, "a target cannot be `Filled`", "return the `Filled<..>` instead"));
        }
        let role = if is_target { Role::Target(name.clone()) } else { Role::Operand(name.clone()) };
        let tensor = self.spelled_tensor(&name.to_string(), role, ty, spelling);
        self.scope.bind(name, Binding::Tensor(tensor));
        self.kernel.output = self.kernel.output.or(is_target.then_some(tensor));
        Ok(())
    }

    fn result(&mut self, signature: &syn::Signature, returns: Option<&syn::Type>) -> Result<TypeVar> {
        let written = match &signature.output {
            ReturnType::Type(_, ty) => Some(&**ty),
            ReturnType::Default => None,
        };
        let succeeding = |ty| {
            let (name, arguments) = formats::split(ty)?;
            formats::types(&arguments).first().copied().filter(|_| name == "Result")
        };
        self.kernel.fallible = written.into_iter().chain(returns).any(|ty| succeeding(ty).is_some());
        let ty = returns.or(written).map(|ty| succeeding(ty).unwrap_or(ty));
        let ty = ty.filter(|ty| !matches!(peel(ty), syn::Type::Tuple(unit) if unit.elems.is_empty()));
        match (ty, self.kernel.output) {
            (None, Some(target)) => Ok(self.elements[target]),
            (Some(ty), Some(_)) => {
                Err(error(ty, "a kernel with a target has no result", "return `()` or `Result<(), Error>`"))
            }
            (None, None) => Err(error(
                &signature.ident,
                "this kernel has neither a result nor a target",
                "add a return type, or borrow one tensor with `&mut`",
            )),
            (Some(ty), None) => match recognise(ty)? {
                Some(spelling) if spelling.view.is_none() => {
                    let written = written.map_or(ty, |written| succeeding(written).unwrap_or(written));
                    let tensor = self.spelled_tensor("result", Role::Result, written, spelling);
                    self.kernel.output = Some(tensor);
                    Ok(self.elements[tensor])
                }
                _ => match formats::split(ty) {
                    Some((name, _)) if name == "Option" => {
                        Err(error(ty, "a kernel cannot return an `Option`", "end the body with `.unwrap_or(..)`"))
                    }
                    Some((name, arguments)) if arguments.is_empty() || name == "Complex" => Ok(self.element(ty)),
                    _ => Err(unknown_result(ty)),
                },
            },
        }
    }

    fn spelled_tensor(&mut self, name: &str, role: Role, written: &syn::Type, spelling: Spelling<'_>) -> TensorId {
        // The format may have been given for an alias inside `Gpu<..>`.
        let is_on_device = spelling.is_on_device || formats::split(written).is_some_and(|(name, _)| name == "Gpu");
        self.places.push((written.to_token_stream(), is_on_device));
        let element = self.element(spelling.element);
        self.tensor(name, role, spelling.format, element)
    }

    pub(super) fn tensor(&mut self, name: &str, role: Role, format: Format, element: TypeVar) -> TensorId {
        self.elements.add(element);
        self.kernel.tensors.add(Tensor { name: name.to_owned(), role, format, element: Type::Bool })
    }

    /// The element type with this spelling. An alias is left for rustc to check.
    pub(super) fn element(&mut self, ty: &syn::Type) -> TypeVar {
        let text = spelled(ty);
        if let Some(&(_, named)) = self.types.named.iter().find(|(name, _)| *name == text) {
            return named;
        }
        if let Some(known) = formats::element_type(ty) {
            return self.types.known(known);
        }
        self.kernel.aliases.push(ty.to_token_stream());
        let alias = self.types.opaque(Some(ty.to_token_stream()));
        self.types.named.push((text, alias));
        alias
    }
}

pub(super) fn unknown_spelling(ty: &syn::Type, help: &str) -> syn::Error {
    error(ty, format!("a macro sees only spellings, and `{}` is not that of a tensor", spelled(ty)), help)
}

pub(super) fn unknown_result(ty: &syn::Type) -> syn::Error {
    unknown_spelling(ty, "if it is an alias, name its format: `#[sparse_kernel(returns = Csr<f64>)]`")
}
