//! What the column of derivatives in the table of operators is written with.

use super::{Op, Type};
use crate::ids::TermId;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// Takes the gradient of the operator's result, its operands and that result. Gives the gradient of each operand, as far as
/// the last that is a float.
///
/// The first is only ever multiplied or divided, so where it is absent they are too, whatever their other factors are.
pub type Derivative = for<'a> fn(Symbol<'a>, &[Symbol<'a>], Symbol<'a>) -> Vec<Symbol<'a>>;

/// Makes the terms that [`Symbol`]s stand for.
pub trait Algebra {
    fn ty(&self, term: TermId) -> Type;
    fn apply(&self, op: Op, operands: &[TermId], ty: Type) -> TermId;
    fn whole_number(&self, number: i128, like: TermId) -> TermId;
    /// It is absent where the dividend is, even if the divisor is sparse.
    fn quotient(&self, dividend: TermId, divisor: TermId) -> TermId;
    fn choose(&self, condition: TermId, then: TermId, otherwise: TermId) -> TermId;
    /// It is absent where the condition is false.
    fn only(&self, term: TermId, condition: TermId) -> TermId;
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub algebra: &'a dyn Algebra,
    pub term: TermId,
}

impl Symbol<'_> {
    fn with(self, term: TermId) -> Self {
        Self { term, ..self }
    }

    /// The operator's result, if that has the type of this first operand.
    pub fn apply(self, op: Op, others: &[Self]) -> Self {
        self.typed(op, others, self.algebra.ty(self.term))
    }

    pub fn test(self, op: Op, others: &[Self]) -> Self {
        self.typed(op, others, Type::Bool)
    }

    pub fn cast_like(self, model: Self) -> Self {
        self.typed(Op::Cast, &[], self.algebra.ty(model.term))
    }

    fn typed(self, op: Op, others: &[Self], ty: Type) -> Self {
        let operands = Vec::from_iter([self].iter().chain(others).map(|symbol| symbol.term));
        self.with(self.algebra.apply(op, &operands, ty))
    }

    /// A number of its type.
    pub fn number(self, number: i128) -> Self {
        self.with(self.algebra.whole_number(number, self.term))
    }

    pub fn is_nonzero(self) -> Self {
        self.test(Op::Ne, &[self.number(0)])
    }

    /// The product with a factor that may have overflowed. Zero stays zero, so the tails of `1 / (1 + exp(-x))` are flat.
    pub fn times_unbounded(self, factor: Self) -> Self {
        let is_zero = self.test(Op::Eq, &[self.number(0)]);
        let finite = factor.apply(Op::Min, &[self.number(1)]);
        self * self.with(self.algebra.choose(is_zero.term, finite.term, factor.term))
    }

    pub fn only(self, condition: Self) -> Self {
        self.with(self.algebra.only(self.term, condition.term))
    }

    pub fn unless(self, condition: Self) -> Self {
        self.only(condition.test(Op::Not, &[]))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Symbol<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.apply(Op::$name, &[other])
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

impl Div for Symbol<'_> {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        self.with(self.algebra.quotient(self.term, divisor.term))
    }
}

impl Neg for Symbol<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Op::Neg, &[])
    }
}

/// That of `min` and `max`: all goes to the operand that was chosen, the first of equals.
pub fn to_the_chosen<'a>(g: Symbol<'a>, x: &[Symbol<'a>], result: Symbol<'a>) -> Vec<Symbol<'a>> {
    let is_first = x[0].test(Op::Eq, &[result]);
    vec![g.only(is_first), g.unless(is_first)]
}
