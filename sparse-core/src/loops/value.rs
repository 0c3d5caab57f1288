//! The values of the loop IR, with constructors that simplify what is known.

use super::{Array, Part};
use crate::expr::{Constant, Kinds, Op, Type};
use crate::ids::{CallId, ScalarId, TensorId, VarId};
use std::ops;

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub kind: ValueKind,
    pub ty: Type,
    pub operands: Vec<Value>,
}

/// Every operand is evaluated. Each kind says what its operands are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueKind {
    Const(Constant),
    Var(VarId),
    /// The lane's number.
    Lane(VarId),
    Scalar(ScalarId),
    Ask(Query),
    /// Offset, and perhaps a condition. If that is false, nothing is read and the value is zero.
    Load(Array),
    /// From, to, target: the first position whose coordinate is at least the target, or else `to`.
    /// Only if it `repeats` may a coordinate be there twice.
    Seek {
        array: Array,
        repeats: bool,
    },
    Apply(Op),
    /// Condition, then, otherwise.
    Select,
    /// Running value, term. An addition that may be fused with a product in the term.
    Accumulate,
    /// Term, lane, count. Zero in the first `count` of four lanes, and otherwise the term.
    Skipping,
    /// A condition. It is mostly false, so the code should be laid out for that.
    Seldom,
    Call(CallId),
    /// The numbers of a key, as `u64`s. Whether that was the last to be remembered with the pattern of this sparse target.
    Recalls(TensorId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Query {
    Size(TensorId, usize),
    /// A negative stride wraps around.
    Stride(TensorId, usize),
    Fill(TensorId),
    /// What the positions of a view count from.
    Base(TensorId),
    Count(Array),
    /// No more of its entries than this share a coordinate in its last level.
    Crowding(TensorId),
    /// Whether the second level of this matrix is known to be [a stencil](sparse_levels::is_stencil). A back end may wait until
    /// it has been asked a few times before it looks.
    IsStencil(TensorId),
    /// Whether its generic elements are integers or doubles. Only the Rust back end has any that are generic.
    IsWide(TensorId),
    /// A `u64` that stands for the pattern of a sparse parameter, and that no other pattern ever has.
    Identity(TensorId),
    /// The coordinates so far in this level of a tensor that is being built.
    Appended(TensorId, usize),
    /// The coordinate that has position 0 in the dense first level of this chunk of it.
    Origin(TensorId),
    /// Its values so far.
    Stored(TensorId),
    /// How many a vector has. Only inside [`Simd`](super::Stmt::Simd).
    Lanes,
    /// Whether this copy of the loops has wide vectors, and unit strides along last dimensions.
    Tuned,
    /// The number of this step among all that run at once. Where they run in turn, it is 0.
    Item,
}

impl Value {
    pub fn new(kind: ValueKind, ty: Type, operands: Vec<Self>) -> Self {
        Self { kind, ty, operands }
    }

    pub fn constant(value: Constant, ty: Type) -> Self {
        Self::new(ValueKind::Const(value.to(ty)), ty, Vec::new())
    }

    pub fn int(number: i128, ty: Type) -> Self {
        Self::constant(Constant::Int(number), ty)
    }

    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(true.into(), |all, condition| all & condition)
    }

    pub fn sum(counts: impl IntoIterator<Item = Self>) -> Self {
        counts.into_iter().fold(0.into(), |sum, count| sum + count)
    }

    pub fn zero(ty: Type) -> Self {
        Self::constant(Constant::Int(0), ty)
    }

    /// A coordinate beyond every other.
    pub fn past() -> Self {
        Self::constant(Constant::extreme(Type::Usize, true), Type::Usize)
    }

    pub fn var(var: VarId, ty: Type) -> Self {
        Self::new(ValueKind::Var(var), ty, Vec::new())
    }

    /// A query whose answer is a count.
    pub fn ask(query: Query) -> Self {
        Self::new(ValueKind::Ask(query), Type::Usize, Vec::new())
    }

    pub fn tuned() -> Self {
        Self::new(ValueKind::Ask(Query::Tuned), Type::Bool, Vec::new())
    }

    pub fn entries(tensor: TensorId) -> Self {
        Self::ask(Query::Count(Array { tensor, part: Part::Values }))
    }

    /// Whether the segments of a level have fewer than `length` of these coordinates, on average.
    pub fn are_shorter(coordinates: Array, length: usize) -> Self {
        let Part::Coordinates(level) = coordinates.part else { unreachable!("only coordinates lie in segments") };
        let positions = Array { part: Part::Positions(level), ..coordinates };
        (Self::ask(Query::Count(coordinates)) / length).below(&Self::ask(Query::Count(positions)))
    }

    pub fn load(array: Array, ty: Type, at: Self, when: Self) -> Self {
        match when.truth() {
            Some(true) => Self::new(ValueKind::Load(array), ty, vec![at]),
            Some(false) => Self::zero(ty),
            None => Self::new(ValueKind::Load(array), ty, vec![at, when]),
        }
    }

    /// An item of a level's positions or coordinates.
    pub fn index(array: Array, at: Self) -> Self {
        Self::load(array, Type::Usize, at, true.into())
    }

    pub fn known(&self) -> Option<Constant> {
        if let ValueKind::Const(value) = self.kind { Some(value) } else { None }
    }

    pub fn truth(&self) -> Option<bool> {
        self.known().map(|value| !value.is_zero())
    }

    /// The variable that this is, or is a lane of.
    pub fn variable(&self) -> Option<VarId> {
        if let ValueKind::Var(var) | ValueKind::Lane(var) = self.kind { Some(var) } else { None }
    }

    pub fn size(&self) -> usize {
        1 + self.operands.iter().map(Self::size).sum::<usize>()
    }

    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    /// Calls `visit` on every value inside, and then on this one.
    pub fn each(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        self.operands.iter_mut().for_each(|operand| operand.each(visit));
        visit(self);
    }

    pub fn apply(op: Op, ty: Type, mut operands: Vec<Self>) -> Self {
        if let Some(known) = Option::<Vec<_>>::from_iter(operands.iter().map(Self::known))
            && let Some(value) = op.evaluate(&known, operands[0].ty, ty)
        {
            return Self::constant(value, ty);
        }
        if (op == Op::Cast && operands[0].ty == ty) || (matches!(op, Op::And | Op::Or) && operands[0] == operands[1]) {
            return operands.swap_remove(0);
        }
        if ty.is(Kinds::BITS) && operands.len() == 2 {
            for side in [1, 0] {
                match (op, operands[side].known().map(Constant::int), ty) {
                    (Op::Mul | Op::And, Some(0), _) | (Op::Or, Some(1), Type::Bool) => {
                        return operands.swap_remove(side);
                    }
                    (Op::Add | Op::Or, Some(0), _) | (Op::Mul, Some(1), _) | (Op::And, Some(1), Type::Bool) => {
                        return operands.swap_remove(1 - side);
                    }
                    (Op::Sub, Some(0), _) | (Op::Div, Some(1), _) if side == 1 => return operands.swap_remove(0),
                    (Op::Rem, Some(1), _) if side == 1 => return Self::zero(ty),
                    _ => {}
                }
            }
        }
        Self::new(ValueKind::Apply(op), ty, operands)
    }

    pub fn select(self, then: Self, otherwise: Self) -> Self {
        match self.truth() {
            Some(true) => then,
            Some(false) => otherwise,
            None if then == otherwise => then,
            None => Self::new(ValueKind::Select, then.ty, vec![self, then, otherwise]),
        }
    }

    pub fn accumulate(self, term: Self) -> Self {
        Self::new(ValueKind::Accumulate, self.ty, vec![self, term])
    }

    pub fn seldom(self) -> Self {
        Self::new(ValueKind::Seldom, Type::Bool, vec![self])
    }

    pub fn compare(&self, op: Op, other: &Self) -> Self {
        Self::apply(op, Type::Bool, vec![self.clone(), other.clone()])
    }

    /// The number that is as far from the end of the range as this is from its start.
    pub fn mirrored(self, range: &std::ops::Range<Self>) -> Self {
        range.end.clone() - 1 - (self - range.start.clone())
    }

    pub fn below(&self, other: &Self) -> Self {
        self.compare(Op::Lt, other)
    }

    pub fn min(self, other: Self) -> Self {
        Self::apply(Op::Min, self.ty, vec![self, other])
    }

    pub fn max(self, other: Self) -> Self {
        Self::apply(Op::Max, self.ty, vec![self, other])
    }

    /// One for `true`.
    pub fn as_count(&self) -> Self {
        self.cast(Type::Usize)
    }

    pub fn cast(&self, ty: Type) -> Self {
        Self::apply(Op::Cast, ty, vec![self.clone()])
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::constant(Constant::Int(count as i128), Type::Usize)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::constant(Constant::Bool(truth), Type::Bool)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<Other: Into<Value>> ops::$name<Other> for Value {
            type Output = Self;
            fn $method(self, other: Other) -> Self {
                Self::apply(Op::$op, self.ty, vec![self, other.into()])
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem, BitAnd bitand And, BitOr bitor Or,);
operators!(BitXor bitxor Xor, Shl shl Shl,);

impl ops::Not for Value {
    type Output = Self;
    fn not(self) -> Self {
        Self::apply(Op::Not, self.ty, vec![self])
    }
}

impl sparse_levels::Index for Value {
    fn least(self, other: Self) -> Self {
        self.min(other)
    }

    fn greatest(self, other: Self) -> Self {
        self.max(other)
    }

    fn bit(self, number: Self) -> Self {
        Self::apply(Op::Shr, self.ty, vec![self, number.cast(Type::U32)]) & 1
    }
}
