//! The function's body goes in. Out come the statements that run first, the closure's indices, and the output's value.

use super::operators::assignment;
use super::signature::unknown_result;
use super::{Binding, Body, Parser, Value, name_of, peel};
use crate::diagnostic::{Result, error};
use crate::expr::Type;
use crate::ids::{IndexId, IndexSet, TensorId, TypeVar};
use crate::kernel::{Index, Role};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Pat, Stmt, spanned::Spanned};

impl Parser {
    pub(super) fn body(&mut self, function: &syn::ItemFn, ty: TypeVar) -> Result<Body> {
        let Some((Stmt::Expr(last, _), before)) = function.block.stmts.split_last() else {
            let help = "end it with a closure such as `|i, j| a[[i, j]]`, or for a scalar with an expression";
            return Err(error(&function.block, "this kernel computes nothing", help));
        };
        for statement in before {
            self.opening(statement)?;
        }
        let value = match (peel(last), self.kernel.output) {
            (Expr::Closure(closure), Some(output)) => self.output_closure(closure, output)?,
            (_, Some(_)) => {
                let help = "give it one parameter for each index, as in `|i, j| ..`";
                return Err(error(last, "a kernel that gives a tensor ends with a closure", help));
            }
            (Expr::Closure(closure), None) => {
                return Err(match &function.sig.output {
                    syn::ReturnType::Type(_, alias) if self.types.peek(ty).is_none() => unknown_result(alias),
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
        let is_sparse = self.kernel.output.is_some_and(|output| self.kernel.tensors[output].format.is_sparse());
        if body.some.is_some() && !is_sparse {
            let message = "this is an `Option`, but only a sparse result can leave an entry out";
            return Err(error(last, message, "say what `None` becomes, with `.unwrap_or(..)`"));
        }
        self.expect(body.value, ty)?;
        Ok(body)
    }

    /// A statement before the closure is ordinary Rust, unless it is a `let` that needs the kernel.
    fn opening(&mut self, statement: &Stmt) -> Result<()> {
        if let Stmt::Local(local) = statement {
            let (pattern, ty) = match &local.pat {
                Pat::Type(typed) => (&*typed.pat, Some(typed.ty.clone())),
                pattern => (pattern, None),
            };
            let names = names(pattern.to_token_stream());
            if let Some(name) =
                names.iter().find(|name| matches!(self.lookup(&name.to_string()), Some(Binding::Tensor(_))))
            {
                return Err(error(name, format!("this hides the tensor parameter `{name}`"), "choose another name"));
            }
            if local.init.as_ref().is_some_and(|init| self.needs_loops(&init.expr)) {
                return self.closed(|parser| parser.local(local).map(|()| Value::Tuple(Vec::new()))).map(drop);
            }
            for name in &names {
                self.bind(name, Binding::Host(ty.clone().filter(|_| matches!(pattern, Pat::Ident(_)))));
            }
        }
        self.needs_rust(
            statement,
            "statements before the closure exist",
            "pass the value as a parameter, or move a `let` into the closure",
        )?;
        self.kernel.prelude.push(statement.clone());
        Ok(())
    }

    fn output_closure(&mut self, closure: &syn::ExprClosure, output: TensorId) -> Result<Value> {
        let (tensor, found) = (&self.kernel.tensors[output], closure.inputs.len());
        let (rank, is_result) = (tensor.format.rank(), tensor.role == Role::Result);
        if found != rank {
            let what = if is_result { "the result".to_owned() } else { format!("`{}`", tensor.name) };
            let message = format!("{what} has rank {rank}, but the closure takes {found}");
            let (begin, inputs, end) = (closure.inputs_begin, &closure.inputs, closure.inputs_end);
            let help = format!("take one index for each dimension: `|{}|`", example_indices(rank));
            return Err(error(quote::quote!(#begin #inputs #end), message, help));
        }
        self.kernel.output_indices = self.indices(closure)?;
        self.closed(|parser| if is_result { parser.value(&closure.body) } else { parser.update(&closure.body, output) })
    }

    /// The new value of a target, from the assignment that ends its closure.
    fn update(&mut self, expr: &Expr, target: TensorId) -> Result<Value> {
        let expected = self.own_element(target);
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
    pub(super) fn own_element(&self, target: TensorId) -> String {
        let (name, indices) = (&self.kernel.tensors[target].name, &self.kernel.output_indices);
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
            let Pat::Ident(syn::PatIdent { ident, .. }) = pattern else {
                return Err(error(input, "an index is a plain name", "write it as in `|i, j|`"));
            };
            if indices.iter().any(|&other| *ident == self.kernel.indices[other].name) {
                return Err(error(
                    ident,
                    format!("the index `{ident}` is taken twice"),
                    "give each index its own name",
                ));
            }
            let index = self.new_index(ident)?;
            self.bind(ident, Binding::Index(index));
            indices.push(index);
        }
        Ok(indices)
    }

    fn new_index(&mut self, name: &syn::Ident) -> Result<IndexId> {
        if self.kernel.indices.count() == IndexSet::CAPACITY {
            return Err(error(name, "this kernel has too many indices", "split it in two"));
        }
        let source = self.extents.iter().find(|(own, _)| own == name).map(|(_, extent)| extent.to_token_stream());
        let extent = source.map(|source| {
            let ty = self.types.known(Type::Usize);
            self.new_scalar(source, ty)
        });
        Ok(self.kernel.indices.add(Index { extent, ..Index::new(name.to_string(), name.span()) }))
    }

    pub(super) fn tensor_named(&self, expr: &Expr) -> Option<TensorId> {
        if let Binding::Tensor(tensor) = self.lookup(&name_of(expr)?.to_string())? { Some(*tensor) } else { None }
    }
}

pub(super) fn example_indices(rank: usize) -> String {
    ["i", "j", "k", "l", "m", "n"][..rank].join(", ")
}

pub(super) fn subscripted(name: &str, indices: &str, rank: usize) -> String {
    if rank == 1 { format!("{name}[{indices}]") } else { format!("{name}[[{indices}]]") }
}

/// Every name in a pattern.
fn names(tokens: TokenStream) -> Vec<syn::Ident> {
    let each = tokens.into_iter().flat_map(|token| match token {
        TokenTree::Ident(name) => vec![name],
        TokenTree::Group(group) => names(group.stream()),
        _ => Vec::new(),
    });
    each.collect()
}
