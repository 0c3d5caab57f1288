//! A closure's indices, and what its body may give.

use super::{Binding, Body, Parser, TermKind, Value, name_of};
use crate::diagnostic::{Result, at, error, spelled};
use crate::expr::Type;
use crate::format::Container;
use crate::ids::{IndexId, TensorId};
use crate::kernel::{Index, Kernel, Role};
use quote::ToTokens;
use syn::{Expr, Pat, ext::IdentExt};

impl Parser {
    /// A body that is an `Option` needs an output that can leave an entry out, and has no fill to give.
    pub(super) fn check_optional(&self, parsed: Body, output: Option<TensorId>, body: &dyn ToTokens) -> Result<()> {
        match output.map(|output| &self.kernel.tensors[output].format) {
            _ if parsed.some.is_none() => Ok(()),
            Some(format) if format.container == Container::Filled => {
                let message = "this is an `Option`, which gives a `Filled` result no fill";
                Err(error(body, message, "return a plain sparse tensor, or give the fill with `.unwrap_or(..)`"))
            }
            Some(format) if format.is_sparse() => Ok(()),
            _ => {
                let message = "this is an `Option`, but only a sparse result can leave an entry out";
                Err(error(body, message, "say what `None` becomes, with `.unwrap_or(..)`"))
            }
        }
    }

    pub(super) fn check_rank(&self, closure: &syn::ExprClosure, output: TensorId) -> Result<()> {
        let tensor = &self.kernel.tensors[output];
        let found = closure.inputs.len();
        let rank = tensor.format.rank();
        let is_result = tensor.role == Role::Result && tensor.name == "result";
        if found != rank {
            let what = if is_result { "the result".to_owned() } else { format!("`{}`", tensor.name) };
            let message = format!("{what} has rank {rank}, but the closure takes {found}");
            let begin = closure.inputs_begin;
            let inputs = &closure.inputs;
            let end = closure.inputs_end;
            let help = format!("take one index for each dimension: `|{}|`", example_indices(rank));
            return Err(error(quote::quote!(#begin #inputs #end), message, help));
        }
        Ok(())
    }

    pub(super) fn as_body(&self, value: Value, source: &Expr) -> Result<Body> {
        match value {
            Value::Plain(value) => Ok(Body { value, some: None }),
            Value::Optional { some, value } => Ok(Body { value, some: Some(some) }),
            Value::Tuple(_) => Err(error(source, "a tuple is not an element", "give one value")),
        }
    }

    /// Binds a closure's parameters as new indices.
    pub(super) fn indices(&mut self, closure: &syn::ExprClosure) -> Result<Vec<IndexId>> {
        let mut indices = Vec::<IndexId>::new();
        for input in &closure.inputs {
            let pattern = if let Pat::Type(typed) = input { &typed.pat } else { input };
            let Pat::Ident(syn::PatIdent { ident, by_ref: None, subpat: None, .. }) = pattern else {
                return Err(error(input, "an index is a plain name", "write it as in `|i, j|`"));
            };
            if indices.iter().any(|&other| ident.unraw() == self.kernel.indices[other].name) {
                return Err(error(
                    ident,
                    format!("the index `{ident}` is taken twice"),
                    "give each index its own name",
                ));
            }
            let index = self.new_index(ident)?;
            if let Pat::Type(typed) = input {
                let term = self.typed(TermKind::Index(index), Type::Usize, ident.span());
                self.annotate(&Value::Plain(term), &typed.ty).map_err(|_| {
                    let help = format!("remove the type, and convert with `{ident} as {}`", spelled(&typed.ty));
                    error(&typed.ty, "an index is a `usize`", help)
                })?;
            }
            self.scope.bind(ident, Binding::Index(index));
            indices.push(index);
        }
        Ok(indices)
    }

    fn new_index(&mut self, name: &syn::Ident) -> Result<IndexId> {
        let given = self.extents.iter().position(|extent| extent.index.unraw() == name.unraw());
        let extent = given.map(|place| {
            let scalar = self.extents[place].scalar.unwrap_or_else(|| {
                let ty = self.types.known(Type::Usize);
                self.new_scalar(self.extents[place].value.to_token_stream(), ty)
            });
            *self.extents[place].scalar.insert(scalar)
        });
        self.add_index(Index { extent, ..Index::new(name.unraw().to_string(), name.span()) })
    }

    pub(super) fn add_index(&mut self, index: Index) -> Result<IndexId> {
        if self.kernel.indices.count() == Kernel::LARGEST {
            return Err(error(at(index.span), "this kernel has too many indices", "split it in two"));
        }
        Ok(self.kernel.indices.add(index))
    }

    /// An extent sees the parameters, wherever its index stands.
    pub(super) fn place_extents(&mut self) {
        for (_, index) in self.kernel.indices.iter() {
            let is_early = self.extents.iter().any(|extent| extent.is_early && extent.index.unraw() == index.name);
            if let Some(scalar) = index.extent {
                self.kernel.scalars[scalar].after = if is_early { 0 } else { self.kernel.prelude.len() };
            }
        }
    }

    pub(super) fn tensor_named(&mut self, expr: &Expr) -> Option<TensorId> {
        let name = name_of(expr)?;
        let &Binding::Tensor(tensor) = self.scope.lookup(name)? else { return None };
        self.scope.resolve(name);
        Some(tensor)
    }
}

pub(super) fn example_indices(rank: usize) -> String {
    ["i", "j", "k", "l", "m", "n"][..rank].join(", ")
}

pub(super) fn subscripted(name: &str, indices: &str, rank: usize) -> String {
    if rank == 1 { format!("{name}[{indices}]") } else { format!("{name}[[{indices}]]") }
}
