//! Parses `a[[i, j]]` and `a.get([i, j])`, and records which dimensions size each index.
//!
//! An access with affine subscripts is a read. Any other, such as `x[from[i]]`, is a gather.

use super::body::{example_indices, subscripted};
use super::signature::unknown_spelling;
use super::{Binding, Host, Parser, Place, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Constant, Kinds, Op, Subscript, Type};
use crate::ids::{TensorId, TermId};
use crate::kernel::Bound;
use proc_macro2::Span;
use syn::{Expr, spanned::Spanned};

impl Parser {
    pub(super) fn read(&mut self, access: &syn::ExprIndex) -> Result<TermId> {
        let Some(tensor) = self.tensor_named(&access.expr) else {
            return match self.uses_kernel(access) {
                true => Err(self.not_a_tensor(&access.expr)),
                false => self.host(&Expr::Index(access.clone())),
            };
        };
        let kind = match self.place(tensor, &access.index, false)? {
            Subscripts::Affine(place) => TermKind::Read(place),
            Subscripts::Computed(subscripts) => TermKind::Gather(tensor, subscripts),
        };
        Ok(self.term(kind, self.elements[tensor], access.expr.span()))
    }

    pub(super) fn get(&mut self, tensor: TensorId, subscripts: &Expr, span: Span) -> Result<Value> {
        let (some, kind) = match self.place(tensor, subscripts, true)? {
            Subscripts::Affine(place) => {
                (self.typed(TermKind::Has(place.clone()), Type::Bool, span), TermKind::Stored(place))
            }
            Subscripts::Computed(subscripts) => {
                let mut some = self.truth(true, span);
                for (dimension, &subscript) in subscripts.iter().enumerate() {
                    let size = self.typed(TermKind::Size(tensor, dimension), Type::Usize, span);
                    let is_inside = self.logic(Op::Lt, &[subscript, size]);
                    some = self.logic(Op::And, &[some, is_inside]);
                }
                let kinds = [TermKind::Gather(tensor, subscripts), TermKind::Literal(Constant::Int(0))];
                let [inside, outside] = kinds.map(|kind| self.term(kind, self.elements[tensor], span));
                (some, TermKind::If([some, inside, outside]))
            }
        };
        Ok(Value::Optional { some, value: self.term(kind, self.elements[tensor], span) })
    }

    pub(super) fn not_a_tensor(&self, operand: &Expr) -> syn::Error {
        match name_of(operand).and_then(|name| self.scope.lookup(name)) {
            Some(Binding::Host(Host { ty: Some(ty), .. })) => unknown_spelling(
                ty,
                &format!("if it is an alias, name its format: `#[format(Csr<f64>)] {}: ..`", spelled(operand)),
            ),
            _ => error(
                operand,
                format!("`{}` is not one of the kernel's tensors", spelled(operand)),
                "pass it as a parameter, such as `&[f64]` or `&Csr<f64>`",
            ),
        }
    }

    fn place(&mut self, tensor: TensorId, written: &Expr, is_get: bool) -> Result<Subscripts> {
        let list = match peel(written) {
            Expr::Array(list) => Vec::from_iter(&list.elems),
            Expr::Tuple(list) => Vec::from_iter(&list.elems),
            one => vec![one],
        };
        let name = self.kernel.tensors[tensor].name.clone();
        let format = self.kernel.tensors[tensor].format.clone();
        let rank = format.rank();
        if list.len() != rank {
            let help =
                format!("give one index for each dimension: `{}`", subscripted(&name, &example_indices(rank), rank));
            return Err(error(written, format!("`{name}` has rank {rank}, but is indexed with {}", list.len()), help));
        }
        if self.in_step {
            return Err(error(written, "only the last closure of `reduce` may read a tensor", "move this there"));
        }
        let affine = list.iter().map(|subscript| self.affine(subscript)).collect::<Result<Vec<_>>>()?;
        let all = Option::<Vec<_>>::from_iter(affine.iter().cloned());
        if self.kernel.output == Some(tensor) && all != Some(Subscript::all_of(&self.kernel.output_indices)) {
            let help = format!(
                "use only `{}`; to read other elements, pass a copy as an operand",
                self.computed_element(tensor)
            );
            return Err(error(
                written,
                format!("the target `{name}` may be used only at the closure's own indices"),
                help,
            ));
        }
        let mut is_padded = false;
        for (dimension, subscript) in affine.iter().enumerate() {
            let Some(subscript) = subscript else { continue };
            let kernel = &mut self.kernel;
            let sized = if is_get { kernel.spanning(subscript) } else { subscript.whole() };
            let bound = Bound { tensor, dimension, subscript: subscript.clone(), is_padded: is_get };
            is_padded |= is_get && sized.is_none();
            match sized.map(|index| &mut kernel.indices[index].dimensions) {
                Some(dimensions) if !dimensions.contains(&(tensor, dimension)) => dimensions.push((tensor, dimension)),
                None if !kernel.bounds.contains(&bound) => {
                    kernel.bounds.push(bound.clone());
                    self.bounds.push((bound, written.clone()));
                }
                _ => {}
            }
        }
        if let Some(subscripts) = all {
            return Ok(Subscripts::Affine(Place { tensor, subscripts, is_padded }));
        }
        if format.is_sparse() {
            let culprit = list[affine.iter().position(Option::is_none).expect("one is not affine")];
            let message = format!("`{name}` is sparse, so its subscripts must be affine, and this one is not");
            let help = match self.is_fresh(culprit) {
                true => {
                    "a call with no arguments is made for each value; to make it once, use a `let` before the closure"
                }
                false => {
                    "add indices, their multiples by literals, and scalars; or `select` from the tensor before the call"
                }
            };
            return Err(error(culprit, message, help));
        }
        list.into_iter().map(|subscript| self.computed(subscript)).collect::<Result<_>>().map(Subscripts::Computed)
    }

    /// A negative subscript becomes a huge one, which is out of bounds too.
    fn computed(&mut self, subscript: &Expr) -> Result<TermId> {
        let term = self.plain(subscript)?;
        self.subscript_types.push(self.terms[term].ty);
        self.types.demand(self.terms[term].ty, Kinds::INTEGER, "[..]", subscript.span());
        Ok(self.typed(TermKind::Apply(Op::Cast, vec![term]), Type::Usize, subscript.span()))
    }
}

enum Subscripts {
    Affine(Place),
    Computed(Vec<TermId>),
}
