//! Judges gaps by the extremes of the operands, so that they need not be visited.
//!
//! Each rule here makes an assumption that one pass over the operands can test, and that usually holds. The kernel is
//! analysed once with such assumptions and once without, and chooses between the two on entry.
//!
//! | In | It assumes | So that |
//! | --- | --- | --- |
//! | `min(\|j\| a[[i, j]] + d[j])`, with a fill | the fill plus any of `d` is infinite | no gap can be the least |
//! | `count(\|j\| a[[i, j]] > x[i] + x[j])` | no gap passes the test | none is counted |
//! | `a[[i, k]].min(b[[k, j]])` | no entry is negative | a gap in either gives zero, as in a product |

use super::presence::{Analysis, Entry};
use crate::expr::{Kinds, Monoid, MonoidKind, Node, Op};
use crate::extremes;
use crate::ids::ExprId;

impl Analysis<'_> {
    /// Gives whether the analysis may go on as if `condition` held.
    fn assume(&mut self, condition: Option<ExprId>, what: String) -> bool {
        let Some((assumptions, condition)) = self.assumptions.as_mut().zip(condition) else { return false };
        if self.kernel.exprs.is_zero(condition) {
            return false;
        }
        assumptions.push(condition);
        self.note(format!("the extremes of the operands are found on entry, and if they show that {what}"));
        true
    }

    /// Whether a reduction's guard can be taken as false in all its gaps, where it is `gap_guard`.
    pub(super) fn assume_no_term(&mut self, gap_guard: ExprId) -> bool {
        if self.assumptions.is_none() {
            return false;
        }
        let never = extremes::of(self.kernel, gap_guard).map(|guard| self.kernel.exprs.not(guard.greatest));
        self.assume(never, format!("`{}` is always false, no gap is visited", self.kernel.show(gap_guard)))
    }

    /// Whether its term can be taken as the identity in all its gaps, where it is `gap`.
    pub(super) fn assume_identity(&mut self, gap: ExprId, monoid: Monoid) -> bool {
        if self.assumptions.is_none() || !self.may_be_constant(gap) {
            return false;
        }
        let is_identity = extremes::of(self.kernel, gap).and_then(|term| {
            let arena = &mut self.kernel.exprs;
            let at_least = arena.apply(Op::Ge, &[term.least, monoid.identity]);
            let at_most = arena.apply(Op::Le, &[term.greatest, monoid.identity]);
            let is_number = arena.not(term.may_be_nan);
            // An extreme passes over a NaN.
            match monoid.kind {
                MonoidKind::Op(Op::Min) => Some(at_least),
                MonoidKind::Op(Op::Max) => Some(at_most),
                MonoidKind::Op(_) => Some(arena.and_all([at_least, at_most, is_number])),
                _ => None,
            }
        });
        self.assume(is_identity, format!("`{}` never counts, no gap is visited", self.kernel.show(gap)))
    }

    /// Whether it has something that gives one value for many: a fill, which may be infinite, a branch or an extreme.
    /// `c[j] * c[j]` is zero everywhere only by accident, which is not worth a second plan.
    fn may_be_constant(&self, e: ExprId) -> bool {
        let arena = &self.kernel.exprs;
        let flattens =
            |e: ExprId| matches!(arena.node(e), Node::Fill(_) | Node::If(_) | Node::Apply(Op::Min | Op::Max, _));
        arena.nodes_outside_reductions(&[e]).into_iter().any(|e| flattens(e) || arena.ty(e).is(Kinds::BOOL))
    }

    /// Whether `min` or `max` of two sparse operands can be taken as absent where either is. That matters only if each
    /// has an index that the other lacks, since the union of their entries is then rows times columns.
    pub(super) fn assume_conjunction(&mut self, op: Op, operands: &[Entry]) -> bool {
        let arena = &self.kernel.exprs;
        let (Some(_), Op::Min | Op::Max, &[x, y]) = (&self.assumptions, op, operands) else { return false };
        let is_sparse = |entry: Entry| !arena.sparse_accesses_under(&[entry.present]).is_empty();
        let is_join =
            !arena.free(x.value).covers(arena.free(y.value)) && !arena.free(y.value).covers(arena.free(x.value));
        if !is_sparse(x) || !is_sparse(y) || !is_join {
            return false;
        }
        let mut has_sign = |entry: Entry| {
            let found = extremes::of(self.kernel, entry.value)?;
            let arena = &mut self.kernel.exprs;
            let zero = arena.zero(arena.ty(entry.value));
            Some(arena.apply(Op::Le, &if op == Op::Min { [zero, found.least] } else { [found.greatest, zero] }))
        };
        let both = has_sign(x).zip(has_sign(y)).map(|(first, second)| self.kernel.exprs.and(first, second));
        let sign = if op == Op::Min { "negative" } else { "positive" };
        self.assume(both, format!("no operand of `{}` is {sign}, it is absent where either is", op.law().name))
    }
}
