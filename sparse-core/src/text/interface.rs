//! What the caller of a compiled kernel needs to know of it, as plain data that can leave the compiler's thread.

use super::formula::Formula;
use crate::diagnostic::{Result, error, spelled};
use crate::expr::Type;
use crate::format::{Block, Container, Format, Level};
use crate::ids::{ScalarId, Table, TensorId};
use crate::kernel::{Kernel, Returned, Role, Tensor};
use crate::syntax::element_type;
use syn::{FnArg, Pat};

pub struct Interface {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// Each with its tensor, unless it is a scalar.
    pub results: Vec<(Spelling, Option<TensorId>)>,
    /// Whether they are in a tuple.
    pub returns_tuple: bool,
    pub tensors: Table<TensorId, Stored>,
    /// Those that are not variables.
    pub scalars: Vec<Scalar>,
}

pub struct Scalar {
    pub id: ScalarId,
    pub formula: Formula,
    pub ty: Type,
    /// For messages.
    pub source: String,
}

pub struct Parameter {
    pub name: String,
    pub spelling: Spelling,
    pub is_target: bool,
    /// `None` for a scalar.
    pub tensor: Option<TensorId>,
}

pub struct Spelling {
    pub element: Type,
    /// `None` for a scalar.
    pub format: Option<Layout>,
}

pub struct Layout {
    pub container: Container,
    pub levels: Vec<Level>,
    pub blocks: Vec<Block>,
    pub index: Type,
    /// Its element is then `bool` to the compiled code.
    pub is_pattern: bool,
}

/// A parameter, a result, a local tensor or a temporary.
pub struct Stored {
    pub element: Type,
    pub layout: Layout,
    /// Its place among the parameters.
    pub place: Option<usize>,
}

pub(super) struct Declared {
    parameters: Vec<Parameter>,
    scalars: Vec<Scalar>,
}

fn layout(Tensor { format, .. }: &Tensor) -> Layout {
    let index = format.index().expect("every index type has been checked");
    let Format { container, levels, blocks, is_pattern, .. } = format.clone();
    Layout { container, levels, blocks, index, is_pattern }
}

fn spelling(tensor: &Tensor) -> Spelling {
    Spelling { element: tensor.element, format: Some(layout(tensor)) }
}

fn tensor_parameter((id, tensor): (TensorId, &Tensor)) -> Parameter {
    Parameter { name: tensor.name.clone(), spelling: spelling(tensor), is_target: tensor.is_target(), tensor: Some(id) }
}

fn scalar_parameter(name: String, element: Type) -> Parameter {
    Parameter { name, spelling: Spelling { element, format: None }, is_target: false, tensor: None }
}

/// Checks what rustc would have. If the scalars are `supplied`, they follow the tensors as parameters.
pub(super) fn declared(kernel: &Kernel, signature: &syn::Signature, is_supplied: bool) -> Result<Declared> {
    if let Some(statement) = kernel.prelude.first().filter(|_| !is_supplied) {
        let message = "plain Rust statements before the closure exist only with the attribute, and this kernel is text";
        return Err(error(statement, message, "pass the value as a parameter, or move a `let` into the closure"));
    }
    if let Some(alias) = kernel.aliases.first().filter(|_| !is_supplied) {
        return Err(error(
            alias,
            format!("`{}` is not an element type", spelled(alias)),
            "name one, such as `f64` or `i32`",
        ));
    }
    if let Some((_, tensor)) = kernel.tensors.iter().find(|(_, tensor)| is_supplied && tensor.element.is_hidden()) {
        let message = format!("LLVM has to know the element type of `{}`, which cannot have 128 bits", tensor.name);
        return Err(error(&signature.ident, message, "give its `let` a type, such as `Vec<f64>`"));
    }
    if let Some((_, tensor)) = kernel.tensors.iter().find(|(_, tensor)| tensor.format.index().is_none()) {
        let index = &tensor.format.index_type;
        return Err(error(
            index,
            format!("`{}` is not an index type", spelled(index)),
            "use `u16`, `u32`, `u64` or `usize`",
        ));
    }
    let mut parameters = match is_supplied {
        true => kernel.parameters().map(tensor_parameter).collect(),
        false => written(kernel, signature)?,
    };
    let mut scalars = Vec::new();
    for (id, scalar) in kernel.given_scalars() {
        let formula = if is_supplied {
            parameters.push(scalar_parameter(spelled(&scalar.source), scalar.ty));
            Formula::Parameter(parameters.len() - 1)
        } else {
            let is_arithmetic =
                scalar.ty == Type::I128 || kernel.indices.iter().any(|(_, index)| index.extent == Some(id));
            Formula::read(&syn::parse2(scalar.source.clone())?, scalar.ty, is_arithmetic, &parameters)?
        };
        scalars.push(Scalar { id, formula, ty: scalar.ty, source: spelled(&scalar.source) });
    }
    Ok(Declared { parameters, scalars })
}

fn written(kernel: &Kernel, signature: &syn::Signature) -> Result<Vec<Parameter>> {
    let mut parameters = Vec::<Parameter>::new();
    for input in &signature.inputs {
        let unnamed =
            || error(input, "in text, a parameter is a plain name and its type", "write it as in `a: &Csr<f64>`");
        let FnArg::Typed(typed) = input else { return Err(unnamed()) };
        let Pat::Ident(syn::PatIdent { ident, .. }) = &*typed.pat else { return Err(unnamed()) };
        if parameters.iter().any(|earlier| *ident == earlier.name) {
            return Err(error(ident, format!("two parameters are called `{ident}`"), "rename one"));
        }
        let is_named =
            |tensor: &Tensor| matches!(&tensor.role, Role::Operand(name) | Role::Target(name) if name == ident);
        let tensor = kernel.parameters().find(|(_, tensor)| is_named(tensor)).map(tensor_parameter);
        let scalar = || element_type(&typed.ty).map(|element| scalar_parameter(ident.to_string(), element));
        parameters.push(tensor.or_else(scalar).ok_or_else(|| {
            let message = format!("`{}` is neither a tensor nor an element", spelled(&typed.ty));
            error(&typed.ty, message, "use a type such as `&Csr<f64>`, `&[f64]` or `f64`")
        })?);
    }
    Ok(parameters)
}

impl Interface {
    pub(super) fn new(kernel: &Kernel, Declared { parameters, scalars }: Declared) -> Self {
        let results = kernel.results.iter().map(|&result| match result {
            Returned::Tensor(tensor) => (spelling(&kernel.tensors[tensor]), Some(tensor)),
            Returned::Variable(scalar) => (Spelling { element: kernel.scalars[scalar].ty, format: None }, None),
        });
        let tensors = kernel.tensors.iter().map(|(id, tensor)| Stored {
            element: tensor.element,
            layout: layout(tensor),
            place: parameters.iter().position(|parameter| parameter.tensor == Some(id)),
        });
        Self {
            name: kernel.name.clone(),
            results: results.collect(),
            returns_tuple: kernel.returns_tuple,
            tensors: tensors.collect(),
            scalars,
            parameters,
        }
    }
}
