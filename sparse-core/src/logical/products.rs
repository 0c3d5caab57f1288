//! Reads a reduction as a sum of products over some semiring, and writes one back.

use super::implications::essential;
use crate::expr::{Arena, Grouping, Kinds, Monoid, MonoidKind, Node, Op, Reduction, Type};
use crate::ids::{ExprId, IndexId, IndexSet, ReductionId};
use crate::kernel::Kernel;

/// One reduction of a plan. It combines the product of its factors, wherever all its conditions hold. The outermost
/// may have no index left to reduce.
#[derive(Clone)]
pub struct Contraction {
    pub reduced: Vec<IndexId>,
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub enum Part {
    Condition(ExprId),
    Factor(ExprId),
    /// Only floats have these.
    Divisor(ExprId),
    /// Both a factor, and the condition that it has a term.
    Inner(Contraction),
}

impl Part {
    pub fn indices(&self, arena: &Arena) -> IndexSet {
        match self {
            &Self::Condition(e) | &Self::Factor(e) | &Self::Divisor(e) => arena.free(e),
            Self::Inner(inner) => inner.loops(arena).without(IndexSet::of(&inner.reduced)),
        }
    }

    pub fn expression(&self) -> Option<ExprId> {
        match *self {
            Self::Condition(e) | Self::Factor(e) | Self::Divisor(e) => Some(e),
            Self::Inner(_) => None,
        }
    }
}

impl Contraction {
    /// The indices that its terms range over.
    pub fn loops(&self, arena: &Arena) -> IndexSet {
        self.parts.iter().fold(IndexSet::of(&self.reduced), |all, part| all.with(part.indices(arena)))
    }

    /// Itself, and all those inside it.
    pub fn steps(&self) -> Vec<&Self> {
        let inner = self.parts.iter().filter_map(|part| if let Part::Inner(inner) = part { Some(inner) } else { None });
        inner.flat_map(Self::steps).chain([self]).collect()
    }

    /// In the order in which they are multiplied.
    pub fn factors(&self) -> Vec<ExprId> {
        let factor = |part: Part| if let Part::Factor(e) = part { Some(e) } else { None };
        self.flattened().parts.into_iter().filter_map(factor).collect()
    }

    /// The same with no inner reductions.
    pub fn flattened(&self) -> Self {
        let mut flat = Self { reduced: self.reduced.clone(), parts: Vec::new() };
        for part in &self.parts {
            match part {
                Part::Inner(inner) => {
                    let inner = inner.flattened();
                    flat.reduced.extend(inner.reduced);
                    flat.parts.extend(inner.parts);
                }
                other => flat.parts.push(other.clone()),
            }
        }
        flat
    }
}

/// A monoid, and an operator that distributes over it.
#[derive(Clone, Copy)]
pub struct Semiring {
    pub monoid: Monoid,
    pub times: Op,
}

impl Semiring {
    /// `None` if the reduction has to keep its order, or if no law is known for it.
    pub fn of(arena: &Arena, reduction: &Reduction) -> Option<Self> {
        let monoid = reduction.monoid;
        let is_real = arena.ty(monoid.identity).is(Kinds::REAL);
        let outermost = outermost_operator(arena, reduction.term, monoid);
        let times = match (monoid.kind, outermost) {
            _ if monoid.grouping != Grouping::Free => return None,
            (MonoidKind::Any, _) => Op::And,
            (MonoidKind::Op(Op::Add), _) => Op::Mul,
            (MonoidKind::Op(Op::Min), Some(Op::Max)) if is_real => Op::Max,
            (MonoidKind::Op(Op::Max), Some(Op::Min)) if is_real => Op::Min,
            (MonoidKind::Op(Op::Min | Op::Max), _) if is_real => Op::Add,
            _ => return None,
        };
        Some(Self { monoid, times })
    }

    /// The reduction as it is written, with those inside it that belong to the same semiring.
    pub fn read(self, kernel: &mut Kernel, reduction: &Reduction) -> Contraction {
        let conditions = kernel.exprs.parts(Op::And, reduction.guard);
        let mut parts = Vec::from_iter(essential(&kernel.exprs, reduction.guard).into_iter().map(Part::Condition));
        if self.times != Op::And {
            Reader { kernel, semiring: self, conditions: &conditions, parts: &mut parts }.factors(reduction.term);
        }
        for place in 0..parts.len() {
            if let Some(id) = self.inner_reduction(&mut kernel.exprs, &parts, place) {
                let inner = kernel.exprs.reduction(id).clone();
                let non_empty = kernel.exprs.non_empty(inner.clone());
                let always = kernel.exprs.truth(true);
                for part in parts.iter_mut().filter(|part| matches!(part, &&mut Part::Condition(e) if e == non_empty)) {
                    *part = Part::Condition(always);
                }
                parts[place] = Part::Inner(self.read(kernel, &inner));
            }
        }
        parts.retain(|part| !matches!(*part, Part::Condition(e) if kernel.exprs.is_true(e)));
        Contraction { reduced: reduction.indices.clone(), parts }
    }

    /// The reduction at this place, if its terms can be multiplied out.
    fn inner_reduction(self, arena: &mut Arena, parts: &[Part], place: usize) -> Option<ReductionId> {
        let id = match (&parts[place], arena.node(parts[place].expression()?)) {
            _ if arena.budget.is_exhausted() => return None,
            (Part::Factor(_), &Node::Reduce(id)) if arena.reduction(id).monoid == self.monoid => id,
            (Part::Condition(_), &Node::NonEmpty(id)) if self.times == Op::And => id,
            _ => return None,
        };
        let inner = arena.reduction(id).clone();
        let non_empty = arena.non_empty(inner.clone());
        let is_condition = |e: ExprId| parts.iter().any(|part| matches!(*part, Part::Condition(other) if other == e));
        // Unless the product asks for a term, an empty sum is a zero in it, where multiplying out would leave a gap.
        let is_asked_for = arena.is_true(non_empty) || arena.parts(Op::And, non_empty).into_iter().all(is_condition);
        let has_effects = inner.body().roots().iter().any(|&e| arena.facts(e).effects);
        // In `let s = sum(|k| ..); s * s`, the two have one index between them.
        let indices = IndexSet::of(&inner.indices);
        let is_other_use = |(other, part): (usize, &Part)| {
            other != place && !matches!(*part, Part::Condition(e) if e == non_empty) && binds(arena, part, indices)
        };
        (is_asked_for && !has_effects && !parts.iter().enumerate().any(is_other_use)).then_some(id)
    }

    /// `rewrite` is applied to each condition and factor.
    pub fn write(
        self,
        kernel: &mut Kernel,
        contraction: &Contraction,
        conditional: bool,
        rewrite: &mut dyn FnMut(&mut Kernel, ExprId) -> ExprId,
    ) -> Reduction {
        let mut conditions = Vec::new();
        let mut factors = Vec::new();
        let mut divisors = Vec::new();
        for part in &contraction.parts {
            match *part {
                Part::Condition(e) => conditions.push(rewrite(kernel, e)),
                Part::Factor(e) => factors.push(rewrite(kernel, e)),
                Part::Divisor(e) => divisors.push(rewrite(kernel, e)),
                Part::Inner(ref inner) => {
                    let reduction = self.write(kernel, inner, conditional, rewrite);
                    conditions.push(kernel.exprs.non_empty(reduction.clone()));
                    if reduction.monoid.kind != MonoidKind::Any {
                        factors.push(kernel.exprs.reduced(reduction));
                    }
                }
            }
        }
        let arena = &mut kernel.exprs;
        // With no factor, a sum counts its terms, and anything else only asks whether there is one.
        let (monoid, product) = match factors.into_iter().reduce(|all, factor| arena.apply(self.times, &[all, factor]))
        {
            Some(product) => (self.monoid, product),
            None if self.times == Op::Mul => (self.monoid, arena.int(1, arena.ty(self.monoid.identity))),
            None => (arena.deciding(), arena.truth(true)),
        };
        let term = divisors.into_iter().fold(product, |all, divisor| arena.apply(Op::Div, &[all, divisor]));
        Reduction { indices: contraction.reduced.clone(), guard: arena.and_all(conditions), term, monoid, conditional }
    }
}

/// That of a term, inside any reductions of the same monoid, and inside the gates that make an absent value zero.
fn outermost_operator(arena: &Arena, term: ExprId, monoid: Monoid) -> Option<Op> {
    match *arena.node(term) {
        Node::Apply(op, _) => Some(op),
        Node::If([_, then, _]) => outermost_operator(arena, then, monoid),
        Node::Reduce(id) if arena.reduction(id).monoid == monoid => {
            outermost_operator(arena, arena.reduction(id).term, monoid)
        }
        _ => None,
    }
}

/// Whether the part has a reduction over one of these indices.
fn binds(arena: &Arena, part: &Part, indices: IndexSet) -> bool {
    let Part::Inner(inner) = part else {
        let is_over_one = |e: ExprId| matches!(*arena.node(e), Node::Reduce(id) | Node::NonEmpty(id) if IndexSet::of(&arena.reduction(id).indices).meets(indices));
        return arena.nodes_under(part.expression().as_slice(), &|e| arena.facts(e).loops).into_iter().any(is_over_one);
    };
    IndexSet::of(&inner.reduced).meets(indices) || inner.parts.iter().any(|part| binds(arena, part, indices))
}

/// A product with more factors than this keeps the rest together.
const MOST_PARTS: usize = 48;

struct Reader<'a> {
    kernel: &'a mut Kernel,
    semiring: Semiring,
    /// The term is evaluated only where these hold.
    conditions: &'a [ExprId],
    parts: &'a mut Vec<Part>,
}

impl Reader<'_> {
    fn holds(&self, condition: ExprId) -> bool {
        let is_known = |part: ExprId| self.conditions.contains(&part) || self.kernel.goes_without_saying(part);
        self.kernel.exprs.parts(Op::And, condition).into_iter().all(is_known)
    }

    /// A factor that is narrower than the sum, as an `f16` is, is widened by itself.
    fn factors(&mut self, e: ExprId) {
        let times = self.semiring.times;
        let ty = self.kernel.exprs.ty(self.semiring.monoid.identity);
        let widened = |arena: &mut Arena, e: ExprId| arena.apply_as(Op::Widen, &[e], ty);
        let is_float = self.kernel.exprs.ty(e).is(Kinds::FLOAT);
        match self.kernel.exprs.node(e).clone() {
            _ if self.parts.len() > MOST_PARTS => self.parts.push(Part::Factor(widened(&mut self.kernel.exprs, e))),
            Node::If([condition, then, _]) if self.holds(condition) => self.factors(then),
            Node::Apply(op, operands) if op == times || op == Op::Widen => {
                operands.into_iter().for_each(|operand| self.factors(operand))
            }
            Node::Apply(Op::Narrow, operands) if self.kernel.exprs.ty(operands[0]) == ty => self.factors(operands[0]),
            Node::Apply(Op::Cast, operands)
                if times == Op::Mul && self.kernel.exprs.ty(operands[0]) == Type::Bool && self.holds(operands[0]) => {}
            Node::Apply(Op::Div, operands) if times == Op::Mul && is_float => {
                self.factors(operands[0]);
                self.parts.push(Part::Divisor(widened(&mut self.kernel.exprs, operands[1])));
            }
            Node::Apply(Op::Neg, operands) if times == Op::Mul && (is_float || ty.is(Kinds::INTEGER)) => {
                self.factors(operands[0]);
                self.parts.push(Part::Factor(self.kernel.exprs.int(-1, ty)));
            }
            Node::Apply(Op::Sub, operands) if times == Op::Add && is_float => {
                self.factors(operands[0]);
                self.parts.push(Part::Factor(self.kernel.exprs.apply(Op::Neg, &operands[1..])));
            }
            _ => self.parts.push(Part::Factor(widened(&mut self.kernel.exprs, e))),
        }
    }
}
