//! Chooses how a local tensor with no type is stored.
//!
//! | It is stored | As | For example |
//! | --- | --- | --- |
//! | everywhere | a dense array | `x[i] * 2.0` |
//! | along at most one sparse index, whose range the kernel pays for anyway | the same, and another of flags | `A x`, `A X` |
//! | just where an operand is | values beside that operand's index arrays | `a[[i, j]] * x[j]` |
//! | anywhere else | compressed levels, in the order that suits its operands | `A B` |

use super::presence::Analysis;
use super::{Outcome, patterns, witnesses};
use crate::expr::{Guarded, Node, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{ExprId, IndexId, IndexSet, ScalarId, TensorId};
use crate::kernel::{Assignee, Head, Kernel, Place, Returned, Role, Scalar, Statement, Tensor};
use crate::plan::order;
use std::collections::HashSet;

pub struct Local {
    /// As its formula does, so that it means the same whether it is built or not.
    pub reads_sparse: bool,
    /// Whether it lacks entries only where sparse operands do, or its formula gives `None`.
    pub has_true_gaps: bool,
    /// If it is dense, and yet may lack entries.
    pub(super) held: Option<Held>,
}

/// What says where a dense local tensor has entries.
pub enum Held {
    /// It is of `bool`s, and stores the true ones.
    Value,
    /// It has all of them or none.
    Variable(ScalarId),
    /// A dense tensor of `bool`s, over these dimensions of it.
    Flags(TensorId, Vec<usize>),
}

impl Held {
    /// Whether there is an entry at the place that has this `value`. `flag` reads the flags there.
    pub fn at(
        &self,
        kernel: &mut Kernel,
        value: ExprId,
        flag: impl FnOnce(&mut Kernel, TensorId, &[usize]) -> ExprId,
    ) -> ExprId {
        match *self {
            Self::Value => value,
            Self::Variable(variable) => kernel.exprs.add(Node::Scalar(variable), Type::Bool),
            Self::Flags(flags, ref dimensions) => flag(kernel, flags, dimensions),
        }
    }
}

impl<'a> Analysis<'a> {
    pub(super) fn held(&self, tensor: TensorId) -> Option<&'a Held> {
        self.surroundings.locals.get(&tensor)?.held.as_ref()
    }

    /// Gives the tensor its format. Also gives the statement that sets its flags, which comes after its own.
    pub(super) fn store(&mut self, tensor: TensorId) -> (Local, Option<Statement<Outcome>>) {
        let body = self.assigned.body;
        let reads_sparse = body.parts().into_iter().any(|part| self.reads_sparse[part]);
        let local = Local { reads_sparse, has_true_gaps: self.has_true_gaps(body), held: None };
        let entry = self.as_stored(body);
        let body = witnesses::simplified(self.kernel, Guarded { guard: entry.stored, value: entry.value });
        let indices = &self.head.indices;
        let sequence = if self.assigned.top.is_some() { &indices[..] } else { &[] };
        let loops = order::choose(self.kernel, &[], indices, sequence, &body.roots());
        if self.assigned.top.is_none() && suits_dense(self.kernel, indices, body) {
            self.kernel.tensors[tensor].format = in_order(LevelKind::Dense, indices, &loops);
            if let Some(stored) = self.as_flags(tensor, body) {
                let (held, statement) = self.hold(tensor, stored).unzip();
                return (Local { held, ..local }, statement.flatten());
            }
        }
        self.kernel.tensors[tensor].format = self.sparse_format(&loops, body.guard);
        (local, None)
    }

    /// The guard, in a form that a later statement can evaluate. `None` if it would have to call or add up again.
    fn as_flags(&mut self, tensor: TensorId, body: Guarded) -> Option<ExprId> {
        let own = self.kernel.access(&Place::whole(tensor, &self.head.indices));
        let arena = &mut self.kernel.exprs;
        let stored = arena.read(own);
        let is_plain = self.assigned.body.some.is_none();
        if is_plain && arena.ty(stored) == Type::Bool {
            return Some(stored);
        }
        let is_value = |e: ExprId| is_plain && e == body.value;
        let guard = arena.rewrite(body.guard, &mut |_, e| is_value(e).then_some(stored));
        let guard = arena.structure(guard);
        let is_costly = |e: ExprId| arena.facts(e).effects || matches!(arena.node(e), Node::Reduce(_));
        (!arena.nodes_under(&[guard], &|_| true).into_iter().any(is_costly)).then_some(guard)
    }

    /// `None` if it is stored everywhere.
    fn hold(&mut self, tensor: TensorId, stored: ExprId) -> Option<(Held, Option<Statement<Outcome>>)> {
        let kernel = &mut *self.kernel;
        match *kernel.exprs.node(stored) {
            _ if kernel.exprs.is_true(stored) => return None,
            Node::Read(access) if kernel.exprs.access(access).tensor == tensor => return Some((Held::Value, None)),
            _ => {}
        }
        let outcome = Outcome::of(Guarded { guard: kernel.exprs.truth(true), value: stored });
        let name = format!("{}_is_stored", kernel.tensors[tensor].name);
        let indices = kernel.exprs.free(stored).pick(&self.head.indices);
        if indices.is_empty() {
            let variable = Scalar { source: quote::quote!(is_stored), is_variable: true, ty: Type::Bool, after: 0 };
            let variable = kernel.scalars.add(variable);
            let head = Head { assignee: Assignee::Variable(variable), indices, ..self.head.clone() };
            return Some((Held::Variable(variable), Some(Statement::Action(head, outcome))));
        }
        let loops = IndexSet::of(&indices).pick(&kernel.tensors[tensor].format.in_level_order(&self.head.indices));
        let flags = Tensor::new(name, Role::Result, in_order(LevelKind::Dense, &indices, &loops), Type::Bool);
        let flags = kernel.tensors.add(Tensor { indices: indices.clone(), is_open: true, ..flags });
        let dimensions = indices.iter().map(|&index| dimension_of(&self.head.indices, index)).collect();
        Some((Held::Flags(flags, dimensions), Some(Statement::Action(self.head.making(flags, &indices), outcome))))
    }

    fn sparse_format(&mut self, loops: &[IndexId], guard: ExprId) -> Format {
        let indices = &self.head.indices;
        for model in self.kernel.exprs.sparse_accesses_under(&[guard]) {
            let Some(loops) = self.kernel.level_indices(model).filter(|_| self.assigned.top.is_none()) else {
                continue;
            };
            let has_its_indices = loops.len() == indices.len() && IndexSet::of(&loops) == IndexSet::of(indices);
            let Some(condition) = patterns::follows(self.kernel, guard, model) else { continue };
            // Even with no entries, such a format may have to store some.
            let may_pad = self.kernel.format_of(model).is_repacked() && !self.kernel.exprs.is_true(condition);
            if has_its_indices && !may_pad {
                let mut format = Format { container: Container::Tensor, ..self.kernel.format_of(model).clone() };
                format
                    .levels
                    .iter_mut()
                    .zip(loops)
                    .for_each(|(level, index)| level.dimension = dimension_of(indices, index));
                return format;
            }
        }
        let mut format = in_order(LevelKind::Compressed, indices, loops);
        if loops.len() > 1 && is_affordable(self.kernel, loops[0], guard) {
            format.levels[0].kind = LevelKind::Dense;
        }
        Format { index_type: self.kernel.index_type_along(indices), ..format }
    }
}

fn dimension_of(indices: &[IndexId], index: IndexId) -> usize {
    indices.iter().position(|&other| other == index).expect("it is one of them")
}

fn in_order(kind: LevelKind, indices: &[IndexId], loops: &[IndexId]) -> Format {
    let mut format = Format::uniform(Container::Tensor, kind, indices.len());
    format.levels.iter_mut().zip(loops).for_each(|(level, &index)| level.dimension = dimension_of(indices, index));
    format
}

fn suits_dense(kernel: &mut Kernel, indices: &[IndexId], body: Guarded) -> bool {
    let sparse = kernel.exprs.sparse_accesses_under(&body.roots());
    let reached = sparse.iter().fold(IndexSet::EMPTY, |all, &access| all.with(kernel.exprs.access(access).indices()));
    let elsewhere = kernel.exprs.without(body.guard, &|_, access| access.is_sparse());
    let is_everywhere = !kernel.exprs.is_zero(elsewhere);
    let is_as_large = |&access: &_| {
        let access = kernel.exprs.access(access);
        !access.is_sparse() && access.indices().covers(IndexSet::of(indices))
    };
    match reached.pick(indices)[..] {
        [] => true,
        [index] => is_everywhere || is_affordable(kernel, index, body.guard),
        _ => is_everywhere && kernel.exprs.accesses_under(&body.roots()).iter().any(is_as_large),
    }
}

/// A sparse first level may lead the loops past nearly all of a range, as a search from one vertex does. So may
/// the row that a variable picks.
fn is_affordable(kernel: &Kernel, index: IndexId, guard: ExprId) -> bool {
    let is_one_row = |access| kernel.exprs.access(access).subscripts.iter().any(|it| kernel.has_variable(it));
    let may_be_tiny = |&access: &_| kernel.format_of(access).levels[0].is_iterated() || is_one_row(access);
    kernel.is_paid_for(index) && !kernel.exprs.sparse_accesses_under(&[guard]).iter().any(may_be_tiny)
}

/// Returns a dense local tensor itself, where a result would only be a copy of it.
pub fn hand_over(kernel: &mut Kernel, statements: &mut Vec<Statement<Outcome>>) {
    statements.retain(|statement| {
        let Statement::Action(head, outcome) = statement else { return true };
        let (Some(place), &Node::Read(read)) = (head.place(), kernel.exprs.node(outcome.body.value)) else {
            return true;
        };
        let local = kernel.exprs.access(read).tensor;
        let format = kernel.tensors[place.tensor].format.clone();
        let is_copy = kernel.tensors[local].is_open
            && kernel.level_indices(read).is_some()
            && kernel.exprs.access(read).subscripts == place.subscripts
            && kernel.tensors[local].format.levels == format.levels
            && !format.is_sparse()
            && format.blocks.is_empty()
            && outcome.fill.is_none();
        let Some(result) =
            kernel.results.iter_mut().find(|result| is_copy && **result == Returned::Tensor(place.tensor))
        else {
            return true;
        };
        *result = Returned::Tensor(local);
        kernel.tensors[local].format = format;
        kernel.tensors[local].is_open = false;
        false
    });
}

/// Removes each local tensor that nothing needs, and marks the tensors that are made and then read.
pub fn drop_unread(kernel: &mut Kernel, statements: &mut Vec<Statement<Outcome>>) {
    let mut read = HashSet::new();
    statements.reverse();
    statements.retain(|statement| {
        let roots = Vec::from_iter(statement.actions().into_iter().flat_map(|(_, outcome)| outcome.roots()));
        let is_unwanted = |tensor: TensorId| {
            kernel.tensors[tensor].role == Role::Result
                && !read.contains(&tensor)
                && !kernel.results.contains(&Returned::Tensor(tensor))
        };
        if matches!(statement, Statement::Action(head, _) if head.tensor().is_some_and(is_unwanted))
            && !kernel.exprs.have_effects(&roots)
        {
            return false;
        }
        read.extend(kernel.uses(&roots).into_iter().filter_map(|used| kernel.tensor_used(used)));
        true
    });
    statements.reverse();
    for tensor in read {
        kernel.tensors[tensor].is_read = kernel.tensors[tensor].role == Role::Result;
    }
}
