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
use crate::expr::{Monoid, MonoidKind, Node, Op};
use crate::extremes;
use crate::ids::{ExprId, IndexSet};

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
        if self.assumptions.is_none() || !self.may_be_constant(gap_guard) {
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

    /// Whether it has something that gives one value for many: a fill, which may be infinite, an extreme, or a threshold on
    /// values. `c[j] * c[j]` is zero everywhere only by accident, and `j <= i` is never false everywhere.
    fn may_be_constant(&self, e: ExprId) -> bool {
        let arena = &self.kernel.exprs;
        let has_index = |e: ExprId| {
            arena.nodes_outside_reductions(&[e]).into_iter().any(|e| matches!(arena.node(e), Node::Index(_)))
        };
        let flattens = |e: ExprId| match arena.node(e) {
            Node::Fill(_) | Node::Apply(Op::Min | Op::Max, _) => true,
            Node::Apply(Op::Lt | Op::Le | Op::Gt | Op::Ge, _) => !has_index(e),
            _ => false,
        };
        arena.nodes_outside_reductions(&[e]).into_iter().any(flattens)
    }

    /// Whether `min` or `max` can be taken as absent where either operand is. That matters if each is sparse and has an
    /// index that the other lacks, since the union of their entries is then rows times columns. It also matters if a
    /// sparse matrix meets a dense vector along a reduced index, since the gaps' value then varies.
    pub(super) fn assume_conjunction(&mut self, op: Op, operands: &[Entry]) -> bool {
        let arena = &self.kernel.exprs;
        let (Some(_), Op::Min | Op::Max, &[x, y]) = (&self.assumptions, op, operands) else { return false };
        let is_sparse = |entry: Entry| !arena.sparse_accesses_under(&[entry.present]).is_empty();
        let lacks_an_index = |entry: Entry, other: Entry| !arena.free(entry.value).covers(arena.free(other.value));
        let is_reduced = |entry: Entry| !IndexSet::of(&self.head.indices).covers(arena.free(entry.value));
        let matters = match (is_sparse(x), is_sparse(y)) {
            (true, true) => lacks_an_index(x, y) && lacks_an_index(y, x),
            (true, false) => lacks_an_index(y, x) && is_reduced(y),
            (false, true) => lacks_an_index(x, y) && is_reduced(x),
            (false, false) => false,
        };
        if !matters {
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
