//! `a[[i, j]]`, `a.get([i, j])` and the diagonal `i == j`.

use super::body::{example_indices, subscripted};
use super::signature::unknown_spelling;
use super::{Binding, Parser, Place, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::Type;
use crate::ids::{IndexId, TensorId, TermId};
use crate::kernel::{Container, Format, LevelKind, Role};
use proc_macro2::Span;
use syn::{Expr, spanned::Spanned};

impl Parser {
    pub(super) fn read(&mut self, access: &syn::ExprIndex) -> Result<TermId> {
        let Some(tensor) = self.tensor_named(&access.expr) else {
            return match self.uses_kernel(access) {
                true => Err(self.not_a_tensor(&access.expr)),
                false => self.host(access),
            };
        };
        let place = self.place(tensor, &access.index)?;
        Ok(self.term(TermKind::Read(place), self.elements[tensor], access.expr.span()))
    }

    pub(super) fn get(&mut self, tensor: TensorId, subscripts: &Expr, span: Span) -> Result<Value> {
        let place = self.place(tensor, subscripts)?;
        let some = self.typed(TermKind::Has(place.clone()), Type::Bool, span);
        Ok(Value::Optional { some, value: self.term(TermKind::Stored(place), self.elements[tensor], span) })
    }

    pub(super) fn not_a_tensor(&self, operand: &Expr) -> syn::Error {
        match name_of(operand).and_then(|name| self.lookup(&name.to_string())) {
            Some(Binding::Host(Some(ty))) => unknown_spelling(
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

    /// Where `first == second`.
    pub(super) fn diagonal(&mut self, first: IndexId, second: IndexId) -> Place {
        let existing = self.kernel.tensors.iter().find(|(_, tensor)| tensor.role == Role::Diagonal);
        let tensor = existing.map(|(id, _)| id).unwrap_or_else(|| {
            let element = self.types.known(Type::Bool);
            self.tensor(
                "diagonal",
                Role::Diagonal,
                Format::uniform(Container::Tensor, LevelKind::Compressed, 2),
                element,
            )
        });
        Place { tensor, subscripts: vec![first.min(second), first.max(second)], repeats: Vec::new() }
    }

    fn place(&mut self, tensor: TensorId, written: &Expr) -> Result<Place> {
        let list = match peel(written) {
            Expr::Array(list) => Vec::from_iter(&list.elems),
            Expr::Tuple(list) => Vec::from_iter(&list.elems),
            one => vec![one],
        };
        let (name, format) = (self.kernel.tensors[tensor].name.clone(), self.kernel.tensors[tensor].format.clone());
        let rank = format.rank();
        if list.len() != rank {
            let help =
                format!("give one index for each dimension: `{}`", subscripted(&name, &example_indices(rank), rank));
            return Err(error(written, format!("`{name}` has rank {rank}, but is indexed with {}", list.len()), help));
        }
        if self.in_step {
            return Err(error(written, "only the last closure of `reduce` may read a tensor", "move this there"));
        }
        let mut subscripts = list.iter().map(|subscript| self.subscript(subscript)).collect::<Result<Vec<_>>>()?;
        if self.kernel.output == Some(tensor) && subscripts != self.kernel.output_indices {
            let help =
                format!("use only `{}`; to read other elements, pass a copy as an operand", self.own_element(tensor));
            return Err(error(
                written,
                format!("the target `{name}` may be used only at the closure's own indices"),
                help,
            ));
        }
        for (dimension, &index) in subscripts.iter().enumerate() {
            let dimensions = &mut self.kernel.indices[index].dimensions;
            if !dimensions.contains(&(tensor, dimension)) {
                dimensions.push((tensor, dimension));
            }
        }
        let (mut repeats, mut seen) = (Vec::new(), Vec::new());
        for level in format.levels.iter().filter(|_| format.is_sparse()) {
            let index = subscripts[level.dimension];
            if seen.contains(&index) {
                let fresh = self.new_index(format!("{}'", self.kernel.indices[index].name), written.span())?;
                self.kernel.indices[fresh].dimensions.push((tensor, level.dimension));
                repeats.push((fresh, self.diagonal(index, fresh)));
                subscripts[level.dimension] = fresh;
            }
            seen.push(index);
        }
        Ok(Place { tensor, subscripts, repeats })
    }

    fn subscript(&self, subscript: &Expr) -> Result<IndexId> {
        let name = name_of(subscript);
        match name.and_then(|name| self.lookup(&name.to_string())) {
            Some(&Binding::Index(index)) => return Ok(index),
            Some(&Binding::Value(Value::Plain(term))) => {
                if let TermKind::Index(index) = self.terms[term].kind {
                    return Ok(index);
                }
            }
            _ => {}
        }
        Err(match name.filter(|name| self.lookup(&name.to_string()).is_none()) {
            Some(name) => error(
                name,
                format!("unknown index `{name}`"),
                format!("add it to the closure's parameters, or reduce over it: `sum(|{name}| ..)`"),
            ),
            None => error(
                subscript,
                format!("`{}` is not an index", spelled(subscript)),
                "a subscript is a parameter of one of the closures; slice or `select` the operand before the call",
            ),
        })
    }
}
