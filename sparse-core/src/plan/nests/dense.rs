//! Reductions that are computed ahead into a dense temporary, and how its reader tells which slots had a term.
//!
//! A reduction with no term is absent, so that matters as much as its value. A flag beside each slot would cost the
//! reader a second cache miss. So where it can, an empty slot holds a [`Sentinel`], which no reduction gives.

use super::reductions::{Placed, Placer};
use super::{Nest, Sink};
use crate::expr::{
    Access, Arena, Constant, Grouping, Guarded, Monoid, MonoidKind, Node, Op, Presence, Reduction, Type,
};
use crate::ids::{ExprId, IndexId, IndexSet, ReductionId};
use crate::plan::order;

/// The loops that fill a temporary, and what its reader has in place of the reduction.
pub struct Filling {
    pub nest: Nest,
    pub placed: Placed,
}

#[derive(Clone, Copy, PartialEq)]
enum Sentinel {
    /// For a sum of floats. Adding `0.0` changes no float but `-0.0`, which it turns into `0.0`.
    NegativeZero,
    /// For their minimum or maximum, which passes over a NaN.
    Nan,
    /// For `any`, whose value is whether it had a term.
    False,
}

impl Sentinel {
    fn of(arena: &Arena, monoid: Monoid) -> Option<Self> {
        match (monoid.kind, arena.ty(monoid.identity)) {
            (MonoidKind::Op(Op::Add), Type::F32 | Type::F64) => Some(Self::NegativeZero),
            (MonoidKind::Op(Op::Min | Op::Max), Type::F32 | Type::F64) => Some(Self::Nan),
            (MonoidKind::Any, _) => Some(Self::False),
            _ => None,
        }
    }

    fn value(self, arena: &mut Arena, ty: Type) -> ExprId {
        let value = match self {
            Self::NegativeZero => Constant::Float(-0.0),
            Self::Nan => Constant::Float(f64::NAN),
            Self::False => Constant::Bool(false),
        };
        arena.constant(value, ty)
    }

    /// The same number, in a form that cannot be taken for the sentinel.
    fn avoided(self, arena: &mut Arena, value: ExprId) -> ExprId {
        let zero = arena.zero(arena.ty(value));
        if self == Self::NegativeZero { arena.apply(Op::Add, &[value, zero]) } else { value }
    }

    /// The reduction, given what its slot holds.
    fn decoded(self, arena: &mut Arena, slot: ExprId, monoid: Monoid) -> Placed {
        let non_empty = self.is_not_in(arena, slot);
        Placed { value: arena.choose(non_empty, slot, monoid.identity), non_empty }
    }

    fn is_not_in(self, arena: &mut Arena, slot: ExprId) -> ExprId {
        match self {
            Self::NegativeZero => {
                let ty = arena.ty(slot);
                let raw = if ty == Type::F32 { Type::U32 } else { Type::U64 };
                let sentinel = self.value(arena, ty);
                let bits = [slot, sentinel].map(|x| arena.apply_as(Op::ToBits, &[x], raw));
                arena.apply(Op::Ne, &bits)
            }
            Self::Nan => {
                let is_empty = arena.apply(Op::IsNan, &[slot]);
                arena.not(is_empty)
            }
            Self::False => slot,
        }
    }
}

/// Whether a reduction has a term, if that depends on fewer indices than its value. A row of `A X` is empty or full as a
/// whole, for sparse `A` and dense `X`, so one test serves for all of it.
pub fn presence_of_fibres(arena: &mut Arena, id: ReductionId) -> Option<ExprId> {
    let reduction = arena.reduction(id).clone();
    if reduction.monoid.kind == MonoidKind::Any || arena.facts(reduction.guard).effects {
        return None;
    }
    let non_empty = arena.non_empty(reduction);
    let non_empty = arena.structure(non_empty);
    (!arena.free(non_empty).covers(arena.outer_indices(id))).then_some(non_empty)
}

pub struct Table<'a> {
    /// The indices of the loops that refill it.
    pub context: IndexSet,
    /// In the order of its levels.
    pub slots: &'a [IndexId],
    /// The same, in the order of the loops that fill it.
    pub loops: Vec<IndexId>,
    /// False if its reader has another way to tell the empty slots.
    pub marks_empty: bool,
}

/// Stores an inner reduction in each slot.
pub fn tabulated(placer: &mut Placer<'_>, reduction: &Reduction, table: Table<'_>) -> Filling {
    let Table { context, slots, loops, marks_empty } = table;
    let monoid = reduction.monoid;
    let arena = &mut placer.kernel.exprs;
    let non_empty = arena.non_empty(reduction.clone());
    let value = if monoid.kind == MonoidKind::Any { non_empty } else { arena.reduced(reduction.clone()) };
    let ty = arena.ty(value);
    // A product of dense matrices has terms in every slot or in none.
    let is_uniform = !marks_empty || !arena.facts(non_empty).loops;
    let sentinel = Sentinel::of(arena, monoid).filter(|_| !is_uniform);
    let is_flagged = !is_uniform && sentinel.is_none();

    let access = placer.dense_temporary(slots, ty, if is_flagged { Presence::Flagged } else { Presence::Always });
    let arena = &mut placer.kernel.exprs;
    let access = arena.add_access(Access { context, ..arena.access(access).clone() });
    let slot = arena.read(access);
    if is_flagged {
        // Each slot gets at most one term, which takes the place of the identity.
        let [_, term] = arena.arguments(ty);
        let sink = Sink::Scatter { access, monoid: Monoid { kind: MonoidKind::Other, step: term, ..monoid } };
        let nest = Nest { loops, body: Guarded { guard: non_empty, value }, sink };
        return Filling { nest, placed: Placed { value: slot, non_empty: arena.has(access) } };
    }
    let (stored, placed) = match sentinel {
        Some(sentinel) => {
            let found = sentinel.avoided(arena, value);
            let empty = sentinel.value(arena, ty);
            (arena.choose(non_empty, found, empty), sentinel.decoded(arena, slot, monoid))
        }
        None => (value, Placed { value: slot, non_empty }),
    };
    let body = Guarded { guard: arena.truth(true), value: stored };
    Filling { nest: Nest { loops, body, sink: Sink::Store(access) }, placed }
}

/// Sends each term to its slot. Unless the slots are read again and again, flags serve: they cost nothing if nothing
/// asks for them.
pub fn scattered(placer: &mut Placer<'_>, reduction: &Reduction, slots: &[IndexId], is_read_often: bool) -> Filling {
    let mut monoid = reduction.monoid;
    let mut body = reduction.body();
    let ty = placer.kernel.exprs.ty(monoid.identity);
    // A slot whose only term is a NaN would look empty.
    let sentinel =
        Sentinel::of(&placer.kernel.exprs, monoid).filter(|&sentinel| is_read_often && sentinel != Sentinel::Nan);
    let access = placer.dense_temporary(slots, ty, sentinel.map_or(Presence::Flagged, |_| Presence::Always));
    let arena = &mut placer.kernel.exprs;
    let slot = arena.read(access);
    let placed = match sentinel {
        Some(sentinel) => {
            body.value = sentinel.avoided(arena, body.value);
            monoid.identity = sentinel.value(arena, ty);
            sentinel.decoded(arena, slot, reduction.monoid)
        }
        None => Placed { value: slot, non_empty: arena.has(access) },
    };
    let loops = order::for_reduction(placer.kernel, &[], slots, reduction, &[slot]);
    Filling { nest: Nest { loops, body, sink: Sink::Scatter { access, monoid } }, placed }
}

/// An inner sum, with no test of each term's slot if those that are empty multiply their terms by zero.
///
/// Such a term adds nothing, unless another factor is infinite or NaN. The sum is then NaN, and is made again with the
/// tests. So a chain of products costs what its steps would as separate kernels.
pub fn untested(arena: &mut Arena, sum: &Reduction) -> Option<Placed> {
    let innermost = IndexSet::from(*sum.indices.last()?);
    let is_needless = |arena: &mut Arena, test: ExprId| {
        let is_slot = |&e: &ExprId| matches!(arena.node(e), Node::Read(_)) && arena.free(e) == innermost;
        let Some(slot) = arena.nodes_outside_reductions(&[test]).into_iter().find(is_slot) else { return false };
        matches!(arena.ty(slot), Type::F32 | Type::F64)
            && Sentinel::NegativeZero.is_not_in(arena, slot) == test
            && is_factor(arena, slot, sum.term)
    };
    let is_simple = |e: ExprId| !arena.facts(e).effects && !arena.facts(e).loops;
    if sum.monoid.grouping != Grouping::Free
        || !sum.monoid.adds_freely()
        || !sum.body().roots().into_iter().all(is_simple)
    {
        return None;
    }
    let tests = Vec::from_iter(arena.parts(Op::And, sum.guard).into_iter().filter(|&test| is_needless(arena, test)));
    if tests.is_empty() {
        return None;
    }
    let Guarded { guard, value: term } =
        sum.body().map(|e| arena.rewrite(e, &mut |arena, e| tests.contains(&e).then(|| arena.truth(true))));
    let quick = arena.reduced(Reduction { guard, term, ..sum.clone() });
    let tested = arena.reduced(sum.clone());
    let is_nan = arena.apply(Op::IsNan, &[quick]);
    let zero = arena.zero(arena.ty(quick));
    let size = arena.apply(Op::Abs, &[quick]);
    let has_a_term = arena.apply(Op::Lt, &[zero, size]);
    let finds_a_term = arena.any(&sum.indices, sum.guard, sum.conditional);
    Some(Placed { value: arena.choose(is_nan, tested, quick), non_empty: arena.or(has_a_term, finds_a_term) })
}

/// Whether `term` is zero or NaN wherever `factor` is zero.
fn is_factor(arena: &Arena, factor: ExprId, term: ExprId) -> bool {
    match arena.node(term) {
        _ if term == factor || arena.budget.is_exhausted() => term == factor,
        Node::Apply(Op::Mul, sides) => sides.iter().any(|&side| is_factor(arena, factor, side)),
        Node::Apply(Op::Div | Op::Neg | Op::FromDouble, operands) => is_factor(arena, factor, operands[0]),
        &Node::If([_, then, otherwise]) => arena.is_zero(otherwise) && is_factor(arena, factor, then),
        _ => false,
    }
}
