//! Splits `sum(|j, k| p + q)` into `sum(|j, k| p) + sum(|j, k| q)`, so that each product can be bracketed by itself.
//!
//! A product is never multiplied out over a sum inside it. `a * x - a * y` can lose every digit that `a * (x - y)` has.

use crate::expr::{Arena, Grouping, MonoidKind, Node, Op, Reduction};
use crate::ids::{ExprId, IndexSet, ReductionId};

/// Each summand adds loops to the kernel.
const MOST_SUMMANDS: usize = 8;

pub struct Split {
    pub summands: Vec<Reduction>,
    pub value: ExprId,
    pub non_empty: ExprId,
}

/// `None` unless it is a sum over several indices, and has a term just where one of its summands has.
pub fn split(arena: &mut Arena, id: ReductionId) -> Option<Split> {
    let whole = arena.reduction(id).clone();
    let is_free_sum = whole.monoid.kind == MonoidKind::Op(Op::Add) && whole.monoid.grouping == Grouping::Free;
    if !is_free_sum || whole.indices.len() < 2 || whole.body().roots().iter().any(|&e| arena.facts(e).effects) {
        return None;
    }
    let mut summands = Vec::new();
    let value = apart(arena, &whole, whole.term, &mut summands)?;
    let guard = arena.or_all(summands.iter().map(|summand| summand.guard));
    let each = Vec::from_iter(summands.iter().map(|summand| arena.non_empty(summand.clone())));
    (summands.len() > 1 && guard == whole.guard).then(|| Split { summands, value, non_empty: arena.or_all(each) })
}

/// The sum of one part of the term.
fn apart(arena: &mut Arena, whole: &Reduction, term: ExprId, summands: &mut Vec<Reduction>) -> Option<ExprId> {
    match arena.node(term).clone() {
        _ if summands.len() == MOST_SUMMANDS || !arena.free(term).covers(IndexSet::of(&whole.indices)) => None,
        Node::Apply(op @ (Op::Add | Op::Sub), sides) => {
            let sums = [apart(arena, whole, sides[0], summands)?, apart(arena, whole, sides[1], summands)?];
            Some(arena.apply(op, &sums))
        }
        Node::If([guard, _, absent]) if arena.is_zero(absent) => {
            let summand = Reduction { guard, term, ..whole.clone() };
            summands.push(summand.clone());
            Some(arena.reduced(summand))
        }
        _ => None,
    }
}
