//! Splits a sum whose term adds several products into a sum for each, so that each can be bracketed by itself.
//!
//! `(A + A A) x` becomes `A x + A A x`. A sum of plain entries is never multiplied out: that gains nothing, and
//! `a * x - a * y` can lose every digit that `a * (x - y)` has.

use crate::expr::{Arena, Grouping, Guarded, Monoid, MonoidKind, Node, Op, Reduction};
use crate::ids::{ExprId, IndexSet};

/// Each summand adds loops to the kernel.
const MOST_SUMMANDS: usize = 8;

/// `None` unless it is a sum that has a term just where one of its summands has.
pub fn split(arena: &mut Arena, whole: &Reduction) -> Option<Vec<Reduction>> {
    let is_free_sum = whole.monoid.kind == MonoidKind::Op(Op::Add) && whole.monoid.grouping == Grouping::Free;
    if !is_free_sum || whole.body().roots().iter().any(|&e| arena.facts(e).effects) {
        return None;
    }
    Splitter { arena, monoid: whole.monoid }.reduction(whole).filter(|summands| summands.len() > 1)
}

struct Splitter<'a> {
    arena: &'a mut Arena,
    monoid: Monoid,
}

/// A term as a sum of pieces, each with the condition on which it is present.
struct Pieces {
    each: Vec<Guarded>,
    /// That some piece is.
    present: ExprId,
}

impl Splitter<'_> {
    fn reduction(&mut self, whole: &Reduction) -> Option<Vec<Reduction>> {
        let Pieces { each, present } = self.pieces(whole.term)?;
        let arena = &mut *self.arena;
        let has_every_index = |piece: &Guarded| arena.free(piece.value).covers(IndexSet::of(&whole.indices));
        if each.len() == 1 || !each.iter().all(has_every_index) || arena.and(whole.guard, present) != whole.guard {
            return Some(vec![whole.clone()]);
        }
        // A piece that is present makes the whole so, and asking for that again would keep its loops.
        let implied = arena.parts(Op::And, present);
        let summand = |piece: Guarded| {
            let others = arena.parts(Op::And, whole.guard).into_iter().filter(|part| !implied.contains(part));
            Reduction {
                guard: arena.and_all([piece.guard].into_iter().chain(others)),
                term: piece.value,
                ..whole.clone()
            }
        };
        Some(each.into_iter().map(summand).collect())
    }

    /// `None` if there are too many.
    fn pieces(&mut self, term: ExprId) -> Option<Pieces> {
        self.arena.budget.check().ok()?;
        let pieces = match self.arena.node(term).clone() {
            Node::Apply(op @ (Op::Add | Op::Sub), sides)
                if sides.iter().any(|&side| is_product(self.arena, side))
                    && (op == Op::Add || self.arena.presumptions.is_built_in(self.arena.ty(term))) =>
            {
                let left = self.pieces(sides[0])?;
                let right = self.pieces(sides[1])?;
                let arena = &mut *self.arena;
                let signed = |piece: Guarded| Guarded {
                    value: if op == Op::Sub { arena.negated(piece.value) } else { piece.value },
                    ..piece
                };
                let each = left.each.into_iter().chain(right.each.into_iter().map(signed)).collect();
                Pieces { each, present: arena.or(left.present, right.present) }
            }
            Node::Apply(Op::Mul, sides) => {
                let left = self.pieces(sides[0])?;
                let right = self.pieces(sides[1])?;
                let arena = &mut *self.arena;
                let pairs = left.each.iter().flat_map(|x| right.each.iter().map(move |y| (x, y)));
                let product = |(x, y): (&Guarded, &Guarded)| Guarded {
                    guard: arena.and(x.guard, y.guard),
                    value: arena.apply(Op::Mul, &[x.value, y.value]),
                };
                Pieces { each: pairs.map(product).collect(), present: arena.and(left.present, right.present) }
            }
            Node::If([condition, then, absent]) if self.arena.is_zero(absent) => {
                let Pieces { each, present } = self.pieces(then)?;
                let arena = &mut *self.arena;
                let implied = arena.parts(Op::And, present);
                let others = arena.parts(Op::And, condition).into_iter().filter(|part| !implied.contains(part));
                let others = arena.and_all(others);
                let each =
                    each.into_iter().map(|piece| Guarded { guard: arena.and(piece.guard, others), ..piece }).collect();
                Pieces { each, present: arena.and(condition, present) }
            }
            Node::Reduce(id) if self.arena.reduction(id).monoid == self.monoid => {
                let inner = self.arena.reduction(id).clone();
                let summands = self.reduction(&inner)?;
                let arena = &mut *self.arena;
                let piece = |summand: Reduction| Guarded {
                    guard: arena.non_empty(summand.clone()),
                    value: arena.reduced(summand),
                };
                Pieces { each: summands.into_iter().map(piece).collect(), present: arena.non_empty(inner) }
            }
            node => {
                let guard = match node {
                    Node::Read(access) if self.arena.access(access).is_sparse() => self.arena.has(access),
                    _ => self.arena.truth(true),
                };
                Pieces { each: vec![Guarded { guard, value: term }], present: guard }
            }
        };
        (pieces.each.len() <= MOST_SUMMANDS).then_some(pieces)
    }
}

/// Whether it has a reduction, an outer product, or a product of sparse factors, which is what stands behind a gate.
fn is_product(arena: &Arena, e: ExprId) -> bool {
    let adds_an_index = |x: ExprId, y: ExprId| !arena.free(y).covers(arena.free(x));
    let multiplies = |e: ExprId| match arena.node(e) {
        Node::Apply(Op::Mul, sides) => adds_an_index(sides[0], sides[1]) && adds_an_index(sides[1], sides[0]),
        other => matches!(other, Node::If(_)),
    };
    arena.facts(e).loops || arena.nodes_under(&[e], &|_| true).into_iter().any(multiplies)
}
