//! Finds the reductions that can visit rows times columns, splits those that need not, and warns of the rest.

use super::gaps::Reduced;
use super::presence::Analysis;
use crate::expr::{Arena, Kinds, MonoidKind, Node, Op, Presence, Reduction};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet};
use crate::kernel::Warning;
use crate::plan::order;
use crate::summands;

/// Two indices whose every pair a reduction can visit. It reduces the column, and perhaps the row too.
#[derive(Clone, Copy)]
pub struct Plane {
    pub row: IndexId,
    pub column: IndexId,
}

impl Analysis<'_> {
    /// Two indices that sparse operands link, of which `index` is one, whose every pair a reduction would meet if it
    /// visited its gaps. `None` if a dense operand or the output is that large anyway.
    ///
    /// A nested reduction skips its own gaps, so its indices only link others. `max(|i| sum(|j| a[[i, j]]) - b[i])` has no
    /// such plane, and `max(|j| sum(|k| a[[i, k]] * b[[k, j]]) - x[j])` has that of `i` and `j`.
    pub(super) fn sparse_plane(&self, reduction: &Reduction, index: IndexId) -> Option<Plane> {
        let arena = &self.kernel.exprs;
        let accesses = Vec::from_iter(
            arena.accesses_under(&reduction.body().roots()).into_iter().map(|access| arena.access(access)),
        );
        let dense_output = self.head.tensor().filter(|&output| !self.kernel.tensors[output].format.is_sparse());
        let dense = accesses.iter().filter(|access| !access.is_sparse()).map(|access| access.indices());
        let paid = Vec::from_iter(dense.chain(dense_output.map(|_| IndexSet::of(&self.head.indices))));
        let is_unpaid =
            |&row: &IndexId| row != index && !paid.iter().any(|indices| indices.covers(IndexSet::of(&[row, index])));
        let mut stored = arena.sparse_accesses_under(&reduction.body().roots());
        stored.retain(|&access| arena.access(access).condition.is_none());
        let around = arena.free(reduction.guard).with(arena.free(reduction.term));
        linked(arena, &stored, index, around).iter().find(is_unpaid).map(|row| Plane { row, column: index })
    }

    /// Its plane, if some of the places that `differ` along `index` are met again for each row. Those of sparse `s` are in
    /// `|i| sum(|j| (a[[i, j]] - s[j]).powi(2))`.
    pub(super) fn broadcast_plane(&self, reduction: &Reduction, index: IndexId, differ: ExprId) -> Option<Plane> {
        let arena = &self.kernel.exprs;
        let plane = self.sparse_plane(reduction, index)?;
        let is_broadcast = |part: ExprId| {
            let accesses = arena.sparse_accesses_under(&[part]);
            arena.free(part).has(index)
                && accesses.iter().all(|&access| arena.access(access).condition.is_none())
                && linked(arena, &accesses, index, arena.free(part)) == index.into()
        };
        let alternatives = arena.parts(Op::Or, differ);
        // `any` stops at the first of them.
        let is_union = reduction.monoid.kind != MonoidKind::Any && alternatives.len() > 1;
        (is_union && arena.free(differ).has(plane.row) && alternatives.into_iter().any(is_broadcast)).then_some(plane)
    }

    /// A sum of products as a sum for each, if none of those can visit rows times columns. Of
    /// `sum(|j| a[[i, j]] * x[j] + y[i] * x[j])`, one then has the entries of `a`, and the other no sparse operand.
    pub(super) fn close_by_summands(&mut self, whole: &Reduction, plane: Plane) -> Option<Reduced> {
        let arena = &mut self.kernel.exprs;
        let mut dense = arena.accesses_under(&whole.body().roots());
        dense.retain(|&id| arena.access(id).presence == Presence::Always && arena.access(id).condition.is_none());
        let body = whole.body().map(|e| arena.given(e, &dense));
        let summands = summands::split(arena, &Reduction { guard: body.guard, term: body.value, ..whole.clone() })?;
        if !summands.iter().all(|summand| avoids(arena, summand, plane)) {
            return None;
        }

        let cliffs = self.cliffs.len();
        let notes = self.notes.len();
        let assumptions = self.assumptions.clone();
        let closed = Vec::from_iter(summands.into_iter().map(|summand| self.close(summand, true)));
        if self.cliffs.len() > cliffs {
            self.cliffs.truncate(cliffs);
            self.notes.truncate(notes);
            self.assumptions = assumptions;
            return None;
        }
        let indices = self.kernel.names(&whole.indices);
        self.note(format!("each product in the sum over {indices} is summed by itself, so that no gap is visited"));
        let arena = &mut self.kernel.exprs;
        closed.into_iter().reduce(|all, next| Reduced {
            value: arena.apply(Op::Add, &[all.value, next.value]),
            non_empty: arena.or(all.non_empty, next.non_empty),
        })
    }

    pub(super) fn warn_of_gaps(&mut self, indices: &[IndexId], why: &str) {
        self.warn(&format!(
            "this visits every `{}`, however few entries are stored: {why}",
            self.kernel.names(indices)
        ));
    }

    pub(super) fn warn_of_broadcast(&mut self, Plane { row, column }: Plane) {
        let both = self.kernel.names(&[row, column]);
        let [row, column] = [row, column].map(|index| self.kernel.names(&[index]));
        self.warn(&format!(
            "this can visit every `{both}`: what is stored along `{column}` alone counts again for each `{row}`"
        ));
    }

    fn warn(&mut self, problem: &str) {
        let span = self.terms.terms[self.blamed].span;
        let message = format!(
            "{problem}; read only stored entries with `.get(..)?`, and add what the rest come to by itself, or add the \
             option `allow_dense`"
        );
        self.cliffs.push(Warning { name: "rows_times_columns", span, message });
    }
}

/// The indices of `around` that these accesses link to `index`, directly or through a nested reduction.
fn linked(arena: &Arena, accesses: &[AccessId], index: IndexId, around: IndexSet) -> IndexSet {
    let operands = Vec::from_iter(accesses.iter().map(|&access| IndexSet::of(&arena.access(access).whole())));
    let nested = operands.iter().copied().fold(IndexSet::EMPTY, IndexSet::with).without(around);
    order::linked(&operands, index, nested).within(around)
}

/// Whether a sum needs no step for each place of the plane: entries lead it there, or its factors can be summed apart.
fn avoids(arena: &Arena, sum: &Reduction, plane: Plane) -> bool {
    let mut leaders = arena.required_accesses(sum.guard);
    leaders.retain(|&id| {
        arena.access(id).is_sparse() && arena.access(id).condition.is_none_or(|it| !it.thin_along.is_empty())
    });
    let both = IndexSet::of(&[plane.row, plane.column]);
    let is_separable = |e: ExprId| match *arena.node(e) {
        Node::Apply(op, _) => {
            matches!(op, Op::Mul | Op::Neg | Op::And) || (op == Op::Div && arena.ty(e).is(Kinds::FLOAT))
        }
        Node::If([_, _, otherwise]) => arena.is_zero(otherwise),
        Node::Reduce(id) | Node::NonEmpty(id) => {
            [sum.monoid.kind, MonoidKind::Any].contains(&arena.reduction(id).monoid.kind)
        }
        _ => false,
    };
    let has_both = |e: ExprId| arena.free(e).covers(both);
    linked(arena, &leaders, plane.column, both).has(plane.row)
        || arena.nodes_under(&sum.body().roots(), &has_both).into_iter().filter(|&e| has_both(e)).all(is_separable)
}
