//! Reads a function's signature for the kernel's tensors, and for the results that its body must give.

use super::formats::{self, Spelling, peel, recognise};
use super::mentions::bound_names;
use super::{Binding, Host, Parser};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Op, Type};
use crate::format::{Container, Format};
use crate::ids::{TensorId, TypeVar};
use crate::kernel::{Role, Tensor};
use quote::ToTokens;
use syn::{FnArg, Pat, ReturnType};

/// The longest tuple that a compiled text can give.
pub const MOST_RESULTS: usize = 12;

/// The traits, of the standard library and of `num_traits`, that give a generic type an operator.
const OPERATOR_TRAITS: [(Op, &[&str]); 5] = [
    (Op::Sub, &["Sub", "Num", "NumOps", "Signed", "Float"]),
    (Op::Mul, &["Mul", "Num", "NumOps", "Signed", "Float", "One"]),
    (Op::Div, &["Div", "Num", "NumOps", "Signed", "Float"]),
    (Op::Rem, &["Rem", "Num", "NumOps", "Signed", "Float"]),
    (Op::Neg, &["Neg", "Signed", "Float"]),
];

/// One result of the signature.
#[derive(Clone)]
pub enum Expected {
    Tensor(TensorId),
    Scalar { ty: TypeVar, written: Box<syn::Type> },
}

impl Parser {
    pub(super) fn signature(
        &mut self,
        signature: &syn::Signature,
        returns: Option<&syn::Type>,
    ) -> Result<Vec<Expected>> {
        self.kernel.name = signature.ident.to_string();
        let qualifier =
            signature.constness.map(|x| x.to_token_stream()).or(signature.asyncness.map(|x| x.to_token_stream()));
        if let Some(qualifier) = qualifier {
            return Err(error(&qualifier, format!("a kernel cannot be `{qualifier}`"), "remove it"));
        }
        for parameter in signature.generics.type_params() {
            let bounds = bounds(parameter, &signature.generics);
            let has = |names: &[&str]| bounds.iter().any(|bound| names.contains(&bound.as_str()));
            let operators = OPERATOR_TRAITS.into_iter().filter(|(_, names)| has(names)).map(|(op, _)| op).collect();
            let name = parameter.ident.to_token_stream();
            let ty = self.types.known(self.kernel.add_hidden(Some(name), !has(&["Number", "Real"]), operators));
            self.types.named.push((parameter.ident.to_string(), ty));
        }
        for input in &signature.inputs {
            if let FnArg::Typed(parameter) = input {
                self.parameter(parameter)?;
            }
        }
        let results = self.results(signature, returns)?;
        self.place_tensors()?;
        self.check_target()?;
        if let Some(parameter) = signature.generics.type_params().next() {
            self.needs_rust(&parameter.ident, "generics exist", "name the type, such as `f64`")?;
        }
        Ok(results)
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
        if is_target && spelling.format.container == Container::Filled {
            return Err(error(&parameter.ty, "a target cannot be `Filled`", "return the `Filled<..>` instead"));
        }
        let role = if is_target { Role::Target(name.clone()) } else { Role::Operand(name.clone()) };
        let tensor = self.spelled_tensor(&name.to_string(), role, ty, spelling);
        self.scope.bind(name, Binding::Tensor(tensor));
        Ok(())
    }

    fn results(&mut self, signature: &syn::Signature, returns: Option<&syn::Type>) -> Result<Vec<Expected>> {
        let written = match &signature.output {
            ReturnType::Type(_, ty) => Some(&**ty),
            ReturnType::Default => None,
        };
        let succeeding = |ty| {
            let (name, arguments) = formats::split(ty)?;
            formats::types(&arguments).first().copied().filter(|_| name == "Result")
        };
        self.kernel.fallible = written.into_iter().chain(returns).any(|ty| succeeding(ty).is_some());
        let parts = |ty| match peel(succeeding(ty).unwrap_or(ty)) {
            syn::Type::Tuple(tuple) => (true, Vec::from_iter(&tuple.elems)),
            one => (false, vec![one]),
        };
        let (is_tuple, spelled) = returns.or(written).map(parts).unwrap_or_default();
        let (_, written) = written.map(parts).unwrap_or_default();
        self.kernel.returns_tuple = is_tuple && !spelled.is_empty();
        if spelled.is_empty() && !self.kernel.tensors.iter().any(|(_, tensor)| tensor.is_target()) {
            let help = "add a return type, or borrow a tensor with `&mut`";
            return Err(error(&signature.ident, "this kernel has neither a result nor a target", help));
        }
        if let Some(extra) = spelled.get(MOST_RESULTS) {
            return Err(error(
                extra,
                format!("a kernel has at most {MOST_RESULTS} results"),
                "write some into targets",
            ));
        }
        let result = |(number, &ty)| {
            let name = if is_tuple { format!("result{number}") } else { "result".to_owned() };
            self.result(
                &name,
                ty,
                written.get(number).copied().filter(|_| written.len() == spelled.len()).unwrap_or(ty),
            )
        };
        spelled.iter().enumerate().map(result).collect()
    }

    /// `ty` spells its format, and `written` may be an alias for that.
    fn result(&mut self, name: &str, ty: &syn::Type, written: &syn::Type) -> Result<Expected> {
        match (recognise(ty)?, formats::split(ty)) {
            (Some(spelling), _) if spelling.view.is_none() => {
                Ok(Expected::Tensor(self.spelled_tensor(name, Role::Result, written, spelling)))
            }
            (_, Some((name, _))) if name == "Option" => {
                Err(error(ty, "a kernel cannot return an `Option`", "end the body with `.unwrap_or(..)`"))
            }
            (_, Some((name, arguments))) if arguments.is_empty() || name == "Complex" => {
                Ok(Expected::Scalar { ty: self.element(ty), written: Box::new(written.clone()) })
            }
            _ if matches!(peel(ty), syn::Type::Tuple(_)) => {
                Err(error(ty, "a kernel's results are not nested", "list them all in one tuple"))
            }
            _ => Err(unknown_result(ty)),
        }
    }

    fn spelled_tensor(&mut self, name: &str, role: Role, written: &syn::Type, spelling: Spelling<'_>) -> TensorId {
        // The format may have been given for an alias inside `Gpu<..>` or `Distributed<..>`.
        let is_inside = |wrapper: &str| formats::split(written).is_some_and(|(name, _)| name == wrapper);
        self.places.push((written.to_token_stream(), spelling.is_on_device || is_inside("Gpu")));
        let element = self.element(spelling.element);
        let tensor = self.tensor(name, role, spelling.format, element);
        if spelling.is_distributed || is_inside("Distributed") {
            self.distribute(tensor, written);
        }
        tensor
    }

    pub(super) fn distribute(&mut self, tensor: TensorId, written: &syn::Type) {
        self.kernel.tensors[tensor].is_distributed = true;
        self.distributed.push((written.to_token_stream(), tensor));
    }

    pub(super) fn tensor(&mut self, name: &str, role: Role, format: Format, element: TypeVar) -> TensorId {
        self.elements.add(element);
        self.kernel.tensors.add(Tensor::new(name.to_owned(), role, format, Type::Bool))
    }

    /// The element type with this spelling. An alias is left for rustc to check.
    pub(super) fn element(&mut self, ty: &syn::Type) -> TypeVar {
        if formats::is_unit(ty) {
            return self.types.known(Type::Bool);
        }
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

/// The last name of each of a parameter's traits, wherever they are written.
fn bounds(parameter: &syn::TypeParam, generics: &syn::Generics) -> Vec<String> {
    let later =
        generics.where_clause.iter().flat_map(|clause| &clause.predicates).filter_map(|predicate| match predicate {
            syn::WherePredicate::Type(it) if parameter.ident == spelled(&it.bounded_ty) => Some(&it.bounds),
            _ => None,
        });
    let name = |bound: &syn::TypeParamBound| match bound {
        syn::TypeParamBound::Trait(bound) => Some(bound.path.segments.last()?.ident.to_string()),
        _ => None,
    };
    [&parameter.bounds].into_iter().chain(later).flatten().filter_map(name).collect()
}

pub(super) fn unknown_spelling(ty: &syn::Type, help: &str) -> syn::Error {
    error(ty, format!("a macro sees only spellings, and `{}` is not that of a tensor", spelled(ty)), help)
}

pub(super) fn unknown_result(ty: &syn::Type) -> syn::Error {
    unknown_spelling(ty, "if it is an alias, name its format: `#[sparse_kernel(returns = Csr<f64>)]`")
}
