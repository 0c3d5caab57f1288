//! Constructors that simplify as they build. Every rule is exact: none holds only for finite floats, or only up to the
//! sign of zero.

use super::{
    Absent, Arena, Computed, Constant, Grouping, Identity, Kinds, Meaning, Monoid, MonoidKind, Node, Op, Presence,
    Reduction, Signature, Subscript, Type,
};
use crate::ids::{AccessId, ExprId, IndexId};

impl Arena {
    pub fn constant(&mut self, value: Constant, ty: Type) -> ExprId {
        self.add(Node::Const(value.to(ty)), ty)
    }

    pub fn int(&mut self, value: i128, ty: Type) -> ExprId {
        self.constant(Constant::Int(value), ty)
    }

    pub fn zero(&mut self, ty: Type) -> ExprId {
        self.int(0, ty)
    }

    pub fn truth(&mut self, value: bool) -> ExprId {
        self.int(value.into(), Type::Bool)
    }

    pub fn read(&mut self, access: AccessId) -> ExprId {
        self.add(Node::Read(access), self.access(access).ty)
    }

    /// For a dense operand this stays a node, so that lattices show the operand, until
    /// [`settled`](Self::settled) makes it `true`.
    pub fn has(&mut self, access: AccessId) -> ExprId {
        self.add(Node::Has(self.pattern_of(access)), Type::Bool)
    }

    /// The subscript that has this value, which can neither fail, call nor loop.
    pub fn subscript(&self, value: ExprId) -> Subscript {
        Subscript { computed: Some(Computed { value, free: self.free(value) }), ..Subscript::default() }
    }

    /// A term of a reduction or a scatter with its value converted. Its place, if it has one, stays.
    pub fn converted(&mut self, term: ExprId, op: Op, ty: Type) -> ExprId {
        let Node::Placed(indices, mut parts) = self.node(term).clone() else { return self.apply_as(op, &[term], ty) };
        parts[0] = self.apply_as(op, &parts[..1], ty);
        self.add(Node::Placed(indices, parts), ty)
    }

    pub fn index(&mut self, index: IndexId) -> ExprId {
        self.add(Node::Index(index), Type::Usize)
    }

    pub fn extent(&mut self, index: IndexId) -> ExprId {
        self.add(Node::Extent(index), Type::Usize)
    }

    /// Applies an operator that gives `bool` or the type of its first operand.
    pub fn apply(&mut self, op: Op, operands: &[ExprId]) -> ExprId {
        let is_test = matches!(op.law().signature, Signature::Test(_));
        self.apply_as(op, operands, if is_test { Type::Bool } else { self.ty(operands[0]) })
    }

    pub fn apply_as(&mut self, op: Op, operands: &[ExprId], result: Type) -> ExprId {
        let law = op.law();
        let ty = self.ty(operands[0]);
        if let Some(known) = Option::<Vec<_>>::from_iter(operands.iter().map(|&x| self.known(x)))
            && let Some(value) = match law.meaning {
                Meaning::Primitive(_) => self.presumptions.evaluate(op, &known, ty, result),
                Meaning::Defined(define) => {
                    let defined = define(self, operands);
                    self.known(defined)
                }
            }
        {
            return self.constant(value, result);
        }
        if law.signature == Signature::Converts && ty == result {
            return operands[0];
        }
        match *operands {
            [x] if op == Op::Not => {
                if let Node::Apply(Op::Not, inner) = self.node(x) {
                    return inner[0];
                }
            }
            [_] if op == Op::IsFalse && ty.is(Kinds::NUMBER) => return self.truth(false),
            [_] if op == Op::IsNan && ty.is(Kinds::BITS) => return self.truth(false),
            [x, y] if ty == Type::Bool && matches!(op, Op::And | Op::Or) => return self.connect(op, x, y),
            [x, y] if ty == Type::Bool && op == Op::Ne && self.known(y).is_some() => {
                return if self.is_zero(y) { x } else { self.not(x) };
            }
            // Only subtracting +0.0 leaves every float as it is.
            [x, y] if op == Op::Sub && !ty.may_be_own() && self.known(y) == Some(Constant::zero(ty)) => return x,
            [x, y] if ty.is(Kinds::BITS) && !law.divides => {
                match (self.is_zero(x), self.is_zero(y), law.absent, law.identity) {
                    (true, _, Absent::Annihilates | Absent::AnnihilatesFromLeft, _) => return x,
                    (_, true, Absent::Annihilates, _) | (true, _, _, Identity::ZeroOnEitherSide) => return y,
                    (_, true, _, Identity::ZeroOnRight | Identity::ZeroOnEitherSide) => return x,
                    (true, ..) if op == Op::Sub => return self.apply(Op::Neg, &[y]),
                    _ => {}
                }
            }
            _ => {}
        }
        self.add(Node::Apply(op, operands.to_vec()), result)
    }

    /// `x & y` or `x | y`, without the parts of `y` that `x` already settles.
    fn connect(&mut self, op: Op, x: ExprId, y: ExprId) -> ExprId {
        let deciding = Constant::Bool(op == Op::Or);
        for (this, other) in [(x, y), (y, x)] {
            if let Some(value) = self.known(this) {
                return if value == deciding { this } else { other };
            }
        }
        let dual = if op == Op::Or { Op::And } else { Op::Or };
        let mut parts = self.parts(op, x);
        let mut whole = x;
        for part in self.parts(op, y) {
            let absorbed = self.parts(dual, part).iter().any(|inner| parts.contains(inner));
            if !absorbed && !parts.contains(&part) {
                parts.push(part);
                whole = self.add(Node::Apply(op, vec![whole, part]), Type::Bool);
            }
        }
        whole
    }

    /// The operands of a chain of one operator, from left to right.
    pub fn parts(&self, op: Op, e: ExprId) -> Vec<ExprId> {
        match self.node(e) {
            Node::Apply(found, operands) if *found == op => operands.iter().flat_map(|&x| self.parts(op, x)).collect(),
            _ => vec![e],
        }
    }

    pub fn and(&mut self, x: ExprId, y: ExprId) -> ExprId {
        self.apply(Op::And, &[x, y])
    }

    pub fn or(&mut self, x: ExprId, y: ExprId) -> ExprId {
        self.apply(Op::Or, &[x, y])
    }

    pub fn and_all(&mut self, parts: impl IntoIterator<Item = ExprId>) -> ExprId {
        let always = self.truth(true);
        parts.into_iter().fold(always, |all, part| self.and(all, part))
    }

    pub fn or_all(&mut self, parts: impl IntoIterator<Item = ExprId>) -> ExprId {
        let none = self.truth(false);
        parts.into_iter().fold(none, |all, part| self.or(all, part))
    }

    pub fn not(&mut self, x: ExprId) -> ExprId {
        self.apply(Op::Not, &[x])
    }

    pub fn is_nonzero(&mut self, x: ExprId) -> ExprId {
        let zero = self.zero(self.ty(x));
        self.apply(Op::Ne, &[x, zero])
    }

    pub fn choose(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        if let Some(known) = self.known(condition) {
            return if known.is_zero() { otherwise } else { then };
        }
        if then == otherwise && !self.facts(condition).effects {
            return then;
        }
        if let (&Node::NonEmpty(found), &Node::Reduce(reduction)) = (self.node(condition), self.node(then))
            && found == reduction
            && self.reduction(reduction).monoid.identity == otherwise
        {
            return then;
        }
        match (self.known(then), self.known(otherwise)) {
            (_, Some(Constant::Bool(false))) => self.and(condition, then),
            (Some(Constant::Bool(true)), _) => self.or(condition, otherwise),
            (Some(Constant::Bool(false)), _) => {
                let negated = self.not(condition);
                self.and(negated, otherwise)
            }
            (_, Some(Constant::Bool(true))) => {
                let negated = self.not(condition);
                self.or(negated, then)
            }
            _ => self.add(Node::If([condition, then, otherwise]), self.ty(then)),
        }
    }

    /// `value` where `condition` holds, and zero elsewhere.
    pub fn gate(&mut self, condition: ExprId, value: ExprId) -> ExprId {
        let zero = self.zero(self.ty(value));
        self.choose(condition, value, zero)
    }

    pub fn arguments(&mut self, ty: Type) -> [ExprId; 2] {
        [0, 1].map(|number| self.add(Node::Argument(number), ty))
    }

    /// The reduction of an operator that is associative and commutative.
    pub fn monoid(&mut self, op: Op, ty: Type, grouping: Grouping) -> Monoid {
        let zero = self.zero(ty);
        let identity = match op {
            Op::Mul => self.int(1, ty),
            Op::And => self.not(zero),
            Op::Min => self.apply(Op::Highest, &[zero]),
            Op::Max => self.apply(Op::Lowest, &[zero]),
            _ => zero,
        };
        let arguments = self.arguments(ty);
        Monoid { kind: MonoidKind::Op(op), identity, step: self.apply(op, &arguments), grouping }
    }

    /// For slots that get at most one term, which takes the place of zero.
    pub fn replacing(&mut self, ty: Type) -> Monoid {
        let [_, term] = self.arguments(ty);
        Monoid { kind: MonoidKind::Other, identity: self.zero(ty), step: term, grouping: Grouping::Free }
    }

    /// The reduction that only asks whether there is a term.
    pub fn deciding(&mut self) -> Monoid {
        Monoid { kind: MonoidKind::Any, identity: self.truth(false), step: self.truth(true), grouping: Grouping::Free }
    }

    /// One step of a reduction, from `running` with `term`.
    pub fn step(&mut self, monoid: Monoid, running: ExprId, term: ExprId) -> ExprId {
        if running == monoid.identity && self.ty(term).is(Kinds::BITS) {
            return term;
        }
        self.rewrite(monoid.step, &mut |arena, e| match *arena.node(e) {
            Node::Argument(number) => Some([running, term][number]),
            _ => None,
        })
    }

    pub fn reduced(&mut self, reduction: Reduction) -> ExprId {
        let identity = reduction.monoid.identity;
        if self.is_zero(reduction.guard) || (reduction.term == identity && !self.facts(reduction.guard).effects) {
            return identity;
        }
        let id = self.add_reduction(reduction);
        self.add(Node::Reduce(id), self.ty(identity))
    }

    pub fn non_empty(&mut self, reduction: Reduction) -> ExprId {
        if self.is_zero(reduction.guard) {
            return reduction.guard;
        }
        let everywhere = self.settled(reduction.guard);
        if self.is_true(everywhere) {
            return reduction.indices.iter().fold(everywhere, |all, &index| {
                let extent = self.extent(index);
                let some = self.is_nonzero(extent);
                self.and(all, some)
            });
        }
        let id = self.add_reduction(reduction);
        self.add(Node::NonEmpty(id), Type::Bool)
    }

    /// Whether `guard` holds for any value of `indices`.
    pub fn any(&mut self, indices: &[IndexId], guard: ExprId, conditional: bool) -> ExprId {
        let monoid = self.deciding();
        let term = self.truth(true);
        self.non_empty(Reduction { indices: indices.to_vec(), guard, term, monoid, conditional })
    }

    pub fn repeat(&mut self, monoid: Monoid, term: ExprId, count: ExprId) -> ExprId {
        if term == monoid.identity || self.is_zero(count) {
            return monoid.identity;
        }
        self.add(Node::Repeat { monoid, term, count }, self.ty(term))
    }

    /// The expression, knowing that a dense operand stores everything.
    pub fn settled(&mut self, e: ExprId) -> ExprId {
        self.rewrite(e, &mut |arena, e| match *arena.node(e) {
            Node::Has(access) if arena.access(access).presence == Presence::Always => Some(arena.truth(true)),
            Node::Reduce(_) | Node::NonEmpty(_) => Some(e),
            _ => None,
        })
    }
}
