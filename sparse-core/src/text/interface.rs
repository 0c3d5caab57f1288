//! What the caller of a compiled kernel needs to know of it, as plain data that can leave the compiler's thread.

use super::formula::Formula;
use crate::diagnostic::{Result, error, spelled};
use crate::expr::Type;
use crate::format::{Block, Container, Level};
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
    /// Each that is not a variable, with its source for messages.
    pub scalars: Vec<(ScalarId, Formula, Type, String)>,
}

pub struct Parameter {
    pub name: String,
    pub spelling: Spelling,
    pub is_target: bool,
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
}

/// A parameter, the result or a temporary.
pub struct Stored {
    pub element: Type,
    pub index: Type,
    pub rank: usize,
    /// Whether its first level is dense.
    pub starts_dense: bool,
    /// Its place among the parameters.
    pub place: Option<usize>,
}

pub(super) struct Declared {
    parameters: Vec<Parameter>,
    scalars: Vec<(ScalarId, Formula, Type, String)>,
}

fn spelling(tensor: &Tensor) -> Spelling {
    let format = &tensor.format;
    let index = format.index().expect("every index type has been checked");
    let layout =
        Layout { container: format.container, levels: format.levels.clone(), blocks: format.blocks.clone(), index };
    Spelling { element: tensor.element, format: Some(layout) }
}

fn tensor_parameter(tensor: &Tensor) -> Option<Parameter> {
    let is_target = matches!(tensor.role, Role::Target(_));
    tensor.is_parameter().then(|| Parameter { name: tensor.name.clone(), spelling: spelling(tensor), is_target })
}

fn scalar_parameter(name: String, element: Type) -> Parameter {
    Parameter { name, spelling: Spelling { element, format: None }, is_target: false }
}

/// Checks what rustc would have. If the scalars are `supplied`, they follow the tensors as parameters.
pub(super) fn declared(kernel: &Kernel, signature: &syn::Signature, is_supplied: bool) -> Result<Declared> {
    if let Some(alias) = kernel.aliases.first().filter(|_| !is_supplied) {
        return Err(error(
            alias,
            format!("`{}` is not an element type", spelled(alias)),
            "name one, such as `f64` or `i32`",
        ));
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
        true => kernel.tensors.iter().filter_map(|(_, tensor)| tensor_parameter(tensor)).collect(),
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
        scalars.push((id, formula, scalar.ty, spelled(&scalar.source)));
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
            |tensor: &&Tensor| matches!(&tensor.role, Role::Operand(name) | Role::Target(name) if name == ident);
        let tensor = kernel.tensors.iter().map(|(_, tensor)| tensor).find(is_named).and_then(tensor_parameter);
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
        let tensors = kernel.tensors.iter().map(|(_, tensor)| Stored {
            element: tensor.element,
            index: tensor.format.index().expect("every index type has been checked"),
            rank: tensor.format.rank(),
            starts_dense: tensor.format.levels.first().is_some_and(|level| !level.is_iterated()),
            place: tensor_parameter(tensor)
                .and_then(|wanted| parameters.iter().position(|other| other.name == wanted.name)),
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
