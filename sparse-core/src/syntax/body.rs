//! A kernel's last expression: the closure, its indices, and the assignment to a target.

use super::annotations::{check_attributes, check_qualifiers};
use super::operators::assignment;
use super::signature::unknown_result;
use super::{Binding, Body, Parser, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::Type;
use crate::format::Container;
use crate::ids::{IndexId, IndexSet, TensorId, TypeVar};
use crate::kernel::{Index, Role};
use quote::ToTokens;
use syn::{Expr, Pat, ReturnType, Stmt, ext::IdentExt, spanned::Spanned, visit::Visit};

impl Parser {
    pub(super) fn body(&mut self, function: &syn::ItemFn, ty: TypeVar) -> Result<Body> {
        let Some((Stmt::Expr(last, _), before)) = function.block.stmts.split_last() else {
            let help = "end it with a closure such as `|i, j| a[[i, j]]`, or for a scalar with an expression";
            return Err(error(&function.block, "this kernel computes nothing", help));
        };
        self.opening(before, &function.sig)?;
        check_attributes(|attributes| attributes.visit_expr(last))?;
        let value = match (peel(last), self.kernel.output) {
            (Expr::Closure(closure), Some(output)) => self.output_closure(closure, output)?,
            (_, Some(_)) => {
                let help = "give it one parameter for each index, as in `|i, j| ..`";
                return Err(error(last, "a kernel that gives a tensor ends with a closure", help));
            }
            (Expr::Closure(closure), None) => {
                return Err(match &function.sig.output {
                    ReturnType::Type(_, alias) if self.types.peek(ty).is_none() => unknown_result(alias),
                    _ => error(
                        &closure.inputs,
                        "a scalar result has no indices",
                        "reduce over them, as in `sum(|i| ..)`",
                    ),
                });
            }
            (_, None) => self.closed(|parser| parser.value(last))?,
        };
        let body = self.as_body(value, last)?;
        if body.some.is_some() {
            self.check_optional(last)?;
        }
        self.expect(body.value, ty)?;
        self.place_extents();
        Ok(body)
    }

    /// A body that is an `Option` needs an output that can leave an entry out, and has no fill to give.
    fn check_optional(&self, body: &Expr) -> Result<()> {
        let format = self.kernel.output.map(|output| &self.kernel.tensors[output].format);
        match format {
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

    fn output_closure(&mut self, closure: &syn::ExprClosure, output: TensorId) -> Result<Value> {
        let tensor = &self.kernel.tensors[output];
        let found = closure.inputs.len();
        let rank = tensor.format.rank();
        let is_result = tensor.role == Role::Result;
        if found != rank {
            let what = if is_result { "the result".to_owned() } else { format!("`{}`", tensor.name) };
            let message = format!("{what} has rank {rank}, but the closure takes {found}");
            let begin = closure.inputs_begin;
            let inputs = &closure.inputs;
            let end = closure.inputs_end;
            let help = format!("take one index for each dimension: `|{}|`", example_indices(rank));
            return Err(error(quote::quote!(#begin #inputs #end), message, help));
        }
        self.kernel.output_indices = self.indices(closure)?;
        if is_result {
            return self.closure_value(closure, |parser| parser.value(&closure.body));
        }
        check_qualifiers(closure)?;
        if let ReturnType::Type(_, written) = &closure.output {
            self.annotate(&Value::Tuple(Vec::new()), written)
                .map_err(|_| error(written, "a closure that assigns to a target has no result", "remove the type"))?;
        }
        self.closed(|parser| parser.update(&closure.body, output))
    }

    /// The new value of a target, from the assignment that ends its closure.
    fn update(&mut self, expr: &Expr, target: TensorId) -> Result<Value> {
        let expected = self.computed_element(target);
        let missing = |tokens: &dyn ToTokens| {
            error(tokens, "a kernel with a target assigns to it", format!("write `{expected} = ..`"))
        };
        let (left, op, right) = match peel(expr) {
            Expr::Block(block) => {
                let Some((Stmt::Expr(last, _), before)) = block.block.stmts.split_last() else {
                    return Err(missing(block));
                };
                self.locals(before)?;
                return self.update(last, target);
            }
            Expr::Assign(assign) => (&assign.left, None, &assign.right),
            Expr::Binary(binary) => match assignment(binary.op) {
                Some(op) => (&binary.left, Some((op, binary.op.span())), &binary.right),
                None => return Err(missing(expr)),
            },
            _ => return Err(missing(expr)),
        };
        if !matches!(peel(left), Expr::Index(place) if self.tensor_named(&place.expr) == Some(target)) {
            return Err(missing(left));
        }
        let old = self.plain(left)?;
        let Some((op, span)) = op else { return self.value(right) };
        let operand = self.plain(right)?;
        self.apply(op, vec![old, operand], span).map(Value::Plain)
    }

    /// How the closure refers to the element of `target` that it computes.
    pub(super) fn computed_element(&self, target: TensorId) -> String {
        let name = &self.kernel.tensors[target].name;
        let indices = &self.kernel.output_indices;
        subscripted(name, &self.kernel.names(indices), indices.len())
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
        if self.kernel.indices.count() == IndexSet::CAPACITY {
            return Err(error(name, "this kernel has too many indices", "split it in two"));
        }
        let given = self.extents.iter().find(|extent| extent.index.unraw() == name.unraw());
        let extent = given.map(|extent| extent.value.to_token_stream()).map(|source| {
            let ty = self.types.known(Type::Usize);
            self.new_scalar(source, ty)
        });
        Ok(self.kernel.indices.add(Index { extent, ..Index::new(name.unraw().to_string(), name.span()) }))
    }

    /// An extent sees the parameters, wherever its index stands.
    fn place_extents(&mut self) {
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
