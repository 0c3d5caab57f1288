//! Finds the terms that are *active*: the floats whose values depend on a named parameter, other than through a condition,
//! a rounding or an integer.
//!
//! Plain Rust is read only by its names. Whatever it makes of a named parameter is active too, and *opaque*, so it is an
//! error for an adjoint to reach it.

use crate::diagnostic::{Result, error};
use crate::expr::Kinds;
use crate::ids::{ScalarId, TensorId, TermId};
use crate::kernel::{Assignee, Head, Kernel};
use crate::syntax::{Assigned, Backward, Parameter, ReduceKind, TermKind, Terms, bound_names, mentions};
use proc_macro2::Ident;
use quote::ToTokens;
use std::collections::{HashMap, HashSet};
use syn::Stmt;

pub struct Activity {
    terms: HashSet<TermId>,
    /// The same for a named scalar wherever the text has it: the one that stands for them all.
    scalars: HashMap<ScalarId, ScalarId>,
    /// The named parameter that each opaque term comes from.
    opaque: HashMap<TermId, Ident>,
}

/// What a name in plain Rust holds.
#[derive(Clone)]
struct Origin {
    parameter: Ident,
    /// Whether it is that parameter itself.
    is_unchanged: bool,
}

type Origins = HashMap<Ident, Origin>;

impl Activity {
    pub fn new(kernel: &Kernel, terms: &Terms, backward: &Backward, statements: &[(Head, Assigned)]) -> Result<Self> {
        let origins = origins(kernel, backward);
        let mut activity = Self { terms: HashSet::new(), scalars: HashMap::new(), opaque: HashMap::new() };
        let mut tensors = HashSet::<TensorId>::new();
        let mut variables = HashSet::new();
        for (name, parameter) in &backward.named {
            let element = match *parameter {
                Parameter::Tensor(tensor) => {
                    tensors.insert(tensor);
                    kernel.tensors[tensor].element
                }
                Parameter::Scalar(named) => {
                    let is_it = |after: usize| origins[after].get(name).is_some_and(|origin| origin.is_unchanged);
                    let copies =
                        kernel.given_scalars().filter(|(_, it)| *name == it.source.to_string() && is_it(it.after));
                    activity.scalars.extend(copies.map(|(id, _)| (id, named)));
                    kernel.scalars[named].ty
                }
            };
            if !element.may_be(Kinds::FLOAT) {
                let message = format!("only real floats have gradients, and `{name}` holds `{}`", element.name());
                return Err(error(name, message, "leave it out"));
            }
        }
        for (head, assigned) in statements {
            for id in terms.under(assigned.roots(), |_| true) {
                let kind = terms.kind(id);
                let source = match *kind {
                    TermKind::Scalar(scalar) if activity.scalars.contains_key(&scalar) => None,
                    TermKind::Scalar(scalar) if !kernel.scalars[scalar].is_variable => {
                        origin(&origins[kernel.scalars[scalar].after], &kernel.scalars[scalar].source)
                    }
                    TermKind::Call(call, _) => origin(&origins[kernel.calls[call].after], &kernel.calls[call].source),
                    _ => kind.tensor().map(|tensor| &kernel.tensors[tensor]).and_then(|lent| {
                        let names = &origins[lent.after?];
                        names.iter().find(|(name, _)| **name == lent.name).map(|(_, origin)| origin.parameter.clone())
                    }),
                };
                let is_active = source.is_some()
                    || match *kind {
                        TermKind::Scalar(scalar) => {
                            activity.scalars.contains_key(&scalar) || variables.contains(&scalar)
                        }
                        _ if let Some(tensor) = kind.tensor() => tensors.contains(&tensor),
                        _ => passes_on(kind).iter().any(|operand| activity.terms.contains(operand)),
                    };
                if is_active && terms.ty(id).may_be(Kinds::INEXACT) {
                    activity.terms.insert(id);
                    activity.opaque.extend(source.map(|parameter| (id, parameter)));
                }
            }
            match &head.assignee {
                _ if !activity.is_active(assigned.body.value) => {}
                &Assignee::Variable(variable) => _ = variables.insert(variable),
                Assignee::Place(place) | Assignee::Scatter(place, _) => _ = tensors.insert(place.tensor),
            }
        }
        Ok(activity)
    }

    pub fn is_active(&self, term: TermId) -> bool {
        self.terms.contains(&term)
    }

    /// The scalar that gets the adjoints of this one.
    pub fn standing_for(&self, scalar: ScalarId) -> ScalarId {
        *self.scalars.get(&scalar).unwrap_or(&scalar)
    }

    pub fn hidden_source(&self, term: TermId) -> Option<&Ident> {
        self.opaque.get(&term)
    }
}

/// The operands whose changes can change it smoothly.
fn passes_on(kind: &TermKind) -> Vec<TermId> {
    match kind {
        TermKind::Apply(op, _) if op.law().derivative.is_none() && op.law().accepts != Kinds::COMPLEX => Vec::new(),
        TermKind::Reduce(reduction) if matches!(reduction.kind, ReduceKind::Custom { .. }) => kind.children(),
        TermKind::Apply(..) | TermKind::Call(..) | TermKind::If(_) | TermKind::Entry(_) | TermKind::Reduce(_) => {
            kind.operands()
        }
        _ => Vec::new(),
    }
}

/// The named parameter whose values these tokens may use.
fn origin(origins: &Origins, tokens: impl ToTokens) -> Option<Ident> {
    let mut used = mentions(tokens).into_iter().filter(|mention| !mention.asks_pattern());
    used.find_map(|mention| Some(origins.get(&mention.name)?.parameter.clone()))
}

/// Those before each statement of the prelude, and then after the last.
fn origins(kernel: &Kernel, backward: &Backward) -> Vec<Origins> {
    let own = |(name, _): &(Ident, _)| (name.clone(), Origin { parameter: name.clone(), is_unchanged: true });
    let mut all = vec![Origins::from_iter(backward.named.iter().map(own))];
    for statement in &kernel.prelude {
        let mut origins = all.last().expect("it starts with one").clone();
        let (used, bound) = match statement {
            Stmt::Local(local) => {
                (local.init.as_ref().map(|init| init.expr.to_token_stream()), bound_names(&local.pat))
            }
            other => (Some(other.to_token_stream()), Vec::new()),
        };
        let source = origin(&origins, &used).map(|parameter| Origin { parameter, is_unchanged: false });
        // A statement may put what it has read into any variable that it can change.
        let changed = mentions(&used).into_iter().map(|it| it.name).filter(|name| backward.mutable.contains(name));
        bound.iter().for_each(|name| _ = origins.remove(name));
        origins.extend(changed.chain(bound).filter_map(|name| Some((name, source.clone()?))));
        all.push(origins);
    }
    all
}
