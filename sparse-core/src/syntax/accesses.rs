//! Parses `a[[i, j]]` and `a.get([i, j])`, and records which dimensions size each index.
//!
//! An access with affine subscripts is a read. Any other, such as `x[from[i]]`, is a gather.

use super::body::{example_indices, subscripted};
use super::signature::unknown_spelling;
use super::{Binding, Gathered, Host, Parser, TargetRead, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Constant, Kinds, Op, Type};
use crate::ids::{TensorId, TermId};
use crate::kernel::{Bound, Place};
use proc_macro2::Span;
use syn::{Expr, spanned::Spanned};

impl Parser {
    pub(super) fn read(&mut self, access: &syn::ExprIndex) -> Result<TermId> {
        if let Some(size) = self.size(&Expr::Index(access.clone())) {
            return Ok(size);
        }
        let tensor = match self.tensor_named(&access.expr) {
            Some(tensor) => tensor,
            None if self.uses_kernel(access) => {
                self.lent(&access.expr)?.ok_or_else(|| self.not_a_tensor(&access.expr))?
            }
            None => return self.host(&Expr::Index(access.clone())),
        };
        let span = access.expr.span();
        let element = self.elements[tensor];
        match self.place(tensor, &access.index, false)? {
            Subscripts::Affine(place) if place.is_padded => {
                let at = listed(&access.index)
                    .into_iter()
                    .map(|subscript| self.computed(subscript))
                    .collect::<Result<_>>()?;
                let is_inside = self.typed(TermKind::Within(tensor, at), Type::Bool, span);
                let [inside, outside] = [TermKind::Read(place), TermKind::Literal(Constant::Int(0))]
                    .map(|kind| self.term(kind, element, span));
                Ok(self.term(TermKind::If([is_inside, inside, outside]), element, span))
            }
            Subscripts::Affine(place) => Ok(self.term(TermKind::Read(place), element, span)),
            Subscripts::Computed(place) => Ok(self.term(TermKind::Gather(place), element, span)),
        }
    }

    /// The term for `x.len()`, `a.nrows()` or `a.shape()[0]`, if that is what this is.
    pub(super) fn size(&mut self, expr: &Expr) -> Option<TermId> {
        let (call, dimension) = match expr {
            Expr::MethodCall(call) if call.method == "len" => (call, None),
            Expr::MethodCall(call) if call.method == "nrows" => (call, Some(0)),
            Expr::MethodCall(call) if call.method == "ncols" => (call, Some(1)),
            Expr::Index(place) => match (peel(&place.expr), peel(&place.index)) {
                (Expr::MethodCall(call), Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }))
                    if call.method == "shape" =>
                {
                    (call, Some(number.base10_parse::<usize>().ok()?))
                }
                _ => return None,
            },
            _ => return None,
        };
        let tensor = self.tensor_named(&call.receiver).filter(|_| call.args.is_empty())?;
        let rank = self.kernel.tensors[tensor].format.rank();
        let dimension = dimension.or((rank == 1).then_some(0)).filter(|&dimension| dimension < rank)?;
        Some(self.typed(TermKind::Size(tensor, dimension), Type::Usize, expr.span()))
    }

    pub(super) fn get(&mut self, tensor: TensorId, subscripts: &Expr, span: Span) -> Result<Value> {
        let (some, kind) = match self.place(tensor, subscripts, true)? {
            Subscripts::Affine(place) => {
                (self.typed(TermKind::Has(place.clone()), Type::Bool, span), TermKind::Stored(place))
            }
            Subscripts::Computed(place) => {
                let mut some = self.truth(true, span);
                for (dimension, &subscript) in place.at.iter().enumerate() {
                    let size = self.typed(TermKind::Size(tensor, dimension), Type::Usize, span);
                    let is_inside = self.logic(Op::Lt, &[subscript, size]);
                    some = self.logic(Op::And, &[some, is_inside]);
                }
                let is_stored = self.typed(TermKind::HasAt(place.clone()), Type::Bool, span);
                let some = self.logic(Op::And, &[some, is_stored]);
                let kinds = [TermKind::Gather(place), TermKind::Literal(Constant::Int(0))];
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
                "pass it as a parameter, or spell its type in a `let`: `let a: &Csr<f64> = ..;`",
            ),
        }
    }

    /// One for each dimension.
    pub(super) fn subscripts_of<'a>(&self, tensor: TensorId, written: &'a Expr) -> Result<Vec<&'a Expr>> {
        let list = listed(written);
        let name = &self.kernel.tensors[tensor].name;
        let rank = self.kernel.tensors[tensor].format.rank();
        if list.len() != rank {
            let help =
                format!("give one index for each dimension: `{}`", subscripted(name, &example_indices(rank), rank));
            return Err(error(written, format!("`{name}` has rank {rank}, but is indexed with {}", list.len()), help));
        }
        Ok(list)
    }

    /// A place that is read with `[]` comes out padded if it has to be checked where it is read.
    fn place(&mut self, tensor: TensorId, written: &Expr, is_get: bool) -> Result<Subscripts> {
        let list = self.subscripts_of(tensor, written)?;
        if self.in_step {
            return Err(error(written, "only the last closure of `reduce` may read a tensor", "move this there"));
        }
        let mut affine = list.iter().map(|subscript| self.affine(subscript)).collect::<Result<Vec<_>>>()?;
        let is_dense = !self.kernel.tensors[tensor].format.is_sparse();
        for (dimension, form) in affine.iter_mut().enumerate() {
            let Some(subscript) = form.take_if(|it| is_dense && !it.strides.is_empty()) else { continue };
            if !is_get && !self.kernel.has_variable(&subscript) {
                self.strided.push((Bound { tensor, dimension, subscript, is_padded: false }, written.clone()));
            }
        }
        let all = Option::<Vec<_>>::from_iter(affine.iter().cloned());
        // The place that is being written has been checked.
        let is_written = self
            .written
            .as_ref()
            .is_some_and(|place| place.tensor == tensor && Some(&place.subscripts) == all.as_ref());
        let has_variable = affine.iter().flatten().any(|subscript| self.kernel.has_variable(subscript));
        let is_lazy = has_variable && self.conditional && (is_dense || self.scope.indices().is_empty());
        let mut is_padded = false;
        for (dimension, subscript) in affine.iter().enumerate() {
            let Some(subscript) = subscript.clone().filter(|_| !is_written) else { continue };
            is_padded |= self.add_bound(Bound { tensor, dimension, subscript, is_padded: is_get || is_lazy }, written);
        }
        let place = all.map(|subscripts| Place { tensor, subscripts, is_padded });
        if self.kernel.tensors[tensor].is_target() {
            self.target_reads.push(TargetRead { tensor, place: place.clone(), written: written.clone() });
        }
        if let Some(place) = place {
            return Ok(Subscripts::Affine(place));
        }
        let at = list.into_iter().map(|subscript| self.computed(subscript)).collect::<Result<_>>()?;
        Ok(Subscripts::Computed(Gathered { tensor, at, affine, is_tested: is_get }))
    }

    /// Notes what a subscript says of an index's range, or else that it has to be checked. Gives whether it may be
    /// outside its dimension all the same.
    pub(super) fn add_bound(&mut self, bound: Bound, written: &Expr) -> bool {
        let kernel = &mut self.kernel;
        let sized = if bound.is_padded { kernel.spanning(&bound.subscript) } else { bound.subscript.whole() };
        let may_leave = bound.is_padded && sized.is_none();
        let dimension = (bound.tensor, bound.dimension);
        match sized {
            Some(index) if kernel.indices[index].dimensions.contains(&dimension) => {}
            Some(index) => kernel.indices[index].dimensions.push(dimension),
            None if kernel.bounds.contains(&bound) || self.late_bounds.contains(&bound) => {}
            None if kernel.has_variable(&bound.subscript) => self.late_bounds.push(bound),
            None => {
                kernel.bounds.push(bound.clone());
                self.bounds.push((bound, written.clone()));
            }
        }
        may_leave
    }

    /// A negative subscript becomes a huge one, which is out of bounds too.
    pub(super) fn computed(&mut self, subscript: &Expr) -> Result<TermId> {
        let term = self.plain(subscript)?;
        self.subscript_types.push(self.terms[term].ty);
        self.types.demand(self.terms[term].ty, Kinds::INTEGER, "[..]", subscript.span());
        Ok(self.typed(TermKind::Apply(Op::Cast, vec![term]), Type::Usize, subscript.span()))
    }
}

enum Subscripts {
    Affine(Place),
    Computed(Gathered),
}

/// The subscripts between an access's brackets.
pub fn listed(written: &Expr) -> Vec<&Expr> {
    match peel(written) {
        Expr::Array(list) => Vec::from_iter(&list.elems),
        Expr::Tuple(list) => Vec::from_iter(&list.elems),
        one => vec![one],
    }
}
