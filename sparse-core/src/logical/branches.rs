//! Moves the branch around a product into its reduction.
//!
//! In `if i < j { sum(|k| a[[i, k]] * a[[k, j]] * x[p[k]]) }` the gather may fail, so the sum has to wait for its branch,
//! which would then be tried for every `i` and `j`. With `i < j` in its own guard, it fails only where it would have
//! anyway. It can then be computed ahead, a row at a time, like any other product.

use super::implications::essential;
use crate::expr::{Access, Arena, Guarded, Node, Op, Reduction, Type};
use crate::ids::{ExprId, ReductionId};
use crate::kernel::Kernel;
use std::collections::HashMap;

pub fn moved_inside(kernel: &mut Kernel, mut body: Guarded) -> Guarded {
    let mut tried = Vec::new();
    while let Some(id) = waiting_joins(&kernel.exprs, body).into_iter().find(|id| !tried.contains(id))
        && !kernel.exprs.budget.is_exhausted()
    {
        tried.push(id);
        let Some(freed) = freed(kernel, body, id) else { continue };
        let arena = &mut kernel.exprs;
        let value = arena.reduced(freed.clone());
        let non_empty = arena.non_empty(freed);
        body = body.map(|e| replaced(arena, e, id, [value, non_empty]));
        let parts = essential(arena, body.guard);
        body.guard = arena.and_all(parts);
    }
    body
}

/// The reductions that have to wait for a branch, and whose outer indices come from different sparse operands.
fn waiting_joins(arena: &Arena, body: Guarded) -> Vec<ReductionId> {
    let reduction = |e: ExprId| match *arena.node(e) {
        Node::Reduce(id) | Node::NonEmpty(id) if arena.facts(e).effects => Some(id),
        _ => None,
    };
    let waiting = arena.nodes_under(&body.roots(), &|e| arena.facts(e).loops).into_iter().filter_map(reduction);
    waiting.filter(|&id| arena.joins(id, arena.outer_indices(id), Access::is_sparse)).collect()
}

/// `None` if the branch depends on more indices than the reduction does, or would not go the same way twice.
fn freed(kernel: &mut Kernel, body: Guarded, id: ReductionId) -> Option<Reduction> {
    let arena = &mut kernel.exprs;
    let wanted = Demand { arena, reduction: id, done: HashMap::new() }.in_turn(body.guard, body.value);
    let is_fresh =
        |e: ExprId| matches!(*arena.node(e), Node::Call(call, _) if kernel.calls[call].fresh_along.is_some());
    if !arena.outer_indices(id).covers(arena.free(wanted))
        || arena.nodes_under(&[wanted], &|_| true).into_iter().any(is_fresh)
    {
        return None;
    }
    let reduction = arena.reduction(id).clone();
    let parts = arena.parts(Op::And, reduction.guard);
    let (safe, waiting) = parts.split_at(parts.iter().take_while(|&&part| !arena.facts(part).effects).count());
    let safe = arena.and_all(safe.iter().copied());
    // That some term is stored goes without saying at a term that is.
    let is_stored = arena.any(&reduction.indices, safe, false);
    let wanted = arena.and(is_stored, wanted);
    let branch = essential(arena, wanted).into_iter().filter(|&part| part != is_stored);
    let guard = arena.and_all([safe].into_iter().chain(branch).chain(waiting.iter().copied()));
    Some(Reduction { guard, conditional: false, ..reduction })
}

fn replaced(arena: &mut Arena, e: ExprId, id: ReductionId, [value, non_empty]: [ExprId; 2]) -> ExprId {
    arena.rewrite(e, &mut |arena, e| match *arena.node(e) {
        Node::Reduce(other) if other == id => Some(value),
        Node::NonEmpty(other) if other == id => Some(non_empty),
        _ => None,
    })
}

/// Finds the condition on which evaluating an expression evaluates one reduction.
struct Demand<'a> {
    arena: &'a mut Arena,
    reduction: ReductionId,
    done: HashMap<ExprId, ExprId>,
}

impl Demand<'_> {
    fn of(&mut self, e: ExprId) -> ExprId {
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let wanted = match self.arena.node(e).clone() {
            _ if !self.arena.facts(e).loops || self.arena.budget.is_exhausted() => self.arena.truth(false),
            Node::Reduce(id) | Node::NonEmpty(id) if id == self.reduction => self.arena.truth(true),
            Node::Reduce(id) | Node::NonEmpty(id) => {
                let Guarded { guard, value } = self.arena.reduction(id).body();
                self.in_turn(guard, value)
            }
            Node::Apply(Op::And, sides) if self.arena.ty(e) == Type::Bool => self.in_turn(sides[0], sides[1]),
            Node::Apply(Op::Or, sides) if self.arena.ty(e) == Type::Bool => {
                let fails = self.arena.not(sides[0]);
                self.in_turn(fails, sides[1])
            }
            Node::If([condition, then, otherwise]) => {
                let fails = self.arena.not(condition);
                let either = [self.in_turn(condition, then), self.in_turn(fails, otherwise)];
                self.arena.or_all(either)
            }
            _ => {
                let each = Vec::from_iter(self.arena.children(e).into_iter().map(|child| self.of(child)));
                self.arena.or_all(each)
            }
        };
        self.done.insert(e, wanted);
        wanted
    }

    /// For `then`, which is evaluated only where `condition` holds.
    fn in_turn(&mut self, condition: ExprId, then: ExprId) -> ExprId {
        let [by_condition, by_then] = [condition, then].map(|e| self.of(e));
        let arena = &mut *self.arena;
        // Where the condition does not ask for the reduction, any value of that gives it the same answer.
        let anything = [arena.reduction(self.reduction).monoid.identity, arena.truth(false)];
        let holds = replaced(arena, condition, self.reduction, anything);
        let later = arena.and(holds, by_then);
        arena.or(by_condition, later)
    }
}
