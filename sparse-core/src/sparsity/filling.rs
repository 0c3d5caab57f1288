//! The check on entry that a sparse result does not fill up.
//!
//! It fails only at a place where no sparse operand has an entry and the body is not zero, and names that place. It
//! asks the cheapest question first: whether the extremes of the operands allow such a value, then whether the absent
//! value is one anywhere, and only then whether there is a gap for it.

use super::absent::{self, Split};
use super::presence::Analysis;
use crate::expr::{Node, Op, Type};
use crate::extremes;
use crate::ids::{ExprId, IndexId};

impl Analysis<'_> {
    /// Whether the body's absent value is other than zero in some gap.
    pub(super) fn fills_a_gap(&mut self, Split { absent, differs }: Split) -> ExprId {
        let indices = self.head.indices.clone();
        let arena = &mut self.kernel.exprs;
        let fills = arena.is_nonzero(absent);
        let (varying, rest): (Vec<_>, Vec<_>) = indices.iter().partition(|&&index| arena.free(fills).has(index));
        let is_gap = arena.not(differs);

        let mut questions = Vec::new();
        if varying.len() > 1 {
            questions.extend(extremes::of(self.kernel, fills).map(|fills| fills.greatest));
        }
        // Where the extremes have been asked, the scan below is no cliff, and so gets no warning.
        let cliffs = self.cliffs.len();
        let notes = self.notes.len();
        let is_bounded = questions.iter().any(|&question| !self.kernel.exprs.is_true(question));
        questions.push(self.any_or_itself(&varying, fills));
        if is_bounded {
            self.cliffs.truncate(cliffs);
            self.notes.truncate(notes);
            self.note(
                "that check asks the extremes of the operands first, and visits the gaps only if those leave it open"
                    .to_owned(),
            );
        } else if varying.len() > 1 && varying.iter().all(|&index| self.is_sparse_along(differs, index)) {
            self.warn_of_gaps(&varying, "its value where nothing is stored has to be checked at each");
        }
        questions.push(if self.surroundings.strategy.steps_in_turn {
            self.fail_in_first_gap(&varying, &rest, fills, is_gap)
        } else {
            let has_gap = self.any_or_itself(&rest, is_gap);
            let fills = self.kernel.exprs.and(fills, has_gap);
            self.any_or_itself(&varying, fills)
        });
        self.kernel.exprs.and_all(questions)
    }

    fn any_or_itself(&mut self, indices: &[IndexId], holds: ExprId) -> ExprId {
        if indices.is_empty() { holds } else { self.any(indices, holds, true) }
    }

    fn is_sparse_along(&self, differs: ExprId, index: IndexId) -> bool {
        let arena = &self.kernel.exprs;
        arena.sparse_accesses_under(&[differs]).into_iter().any(|access| arena.access(access).indices().has(index))
    }

    /// Walks the gaps where `fills` holds. It stops at the first, and so passes no more than the entries before that.
    fn fail_in_first_gap(&mut self, varying: &[IndexId], rest: &[IndexId], fills: ExprId, is_gap: ExprId) -> ExprId {
        let arena = &mut self.kernel.exprs;
        let coordinate = |&index: &IndexId| {
            let own = arena.index(index);
            let offset = self.kernel.indices[index].offset.map(|offset| arena.add(Node::Scalar(offset), Type::Usize));
            offset.map_or(own, |offset| arena.apply(Op::Add, &[own, offset]))
        };
        let place = self.head.indices.iter().map(coordinate).collect();
        let failure = arena.add(Node::FillsUp(place), Type::Bool);
        let mut found = arena.and(is_gap, failure);
        if !rest.is_empty() {
            found = arena.any(rest, found, true);
        }
        if varying.is_empty() {
            return found;
        }
        found = arena.and(fills, found);
        for &index in varying {
            let split = absent::along(arena, fills, index.into());
            if !arena.free(split.absent).has(index) && !arena.facts(split.absent).effects {
                let is_reached = arena.or(split.differs, split.absent);
                found = arena.and(is_reached, found);
            }
        }
        arena.any(varying, found, true)
    }
}
