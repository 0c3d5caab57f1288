//! A typed result of an instruction, with Rust's operators on it. Each is one instruction.

use super::module::Module;
use crate::expr::{Constant, Kinds, Type};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, Word};
use std::ops;

#[derive(Clone, Copy)]
pub struct Term<'m> {
    pub module: &'m Module,
    pub id: Word,
    pub ty: Type,
}

/// A term, or a literal that takes the type of the term beside it.
pub trait Beside<'m>: Copy {
    fn beside(self, other: Term<'m>) -> Term<'m>;
}

impl<'m> Beside<'m> for Term<'m> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'m> Beside<'m> for i64 {
    fn beside(self, other: Term<'m>) -> Term<'m> {
        other.module.constant(Constant::Int(self.into()), other.ty)
    }
}

impl<'m> Beside<'m> for f64 {
    fn beside(self, other: Term<'m>) -> Term<'m> {
        other.module.constant(Constant::Float(self), other.ty)
    }
}

/// The opcodes of an operator for floats, signed integers, unsigned ones and `bool`.
type Opcodes = [Op; 4];

impl<'m> Term<'m> {
    pub fn like(self, value: impl Beside<'m>) -> Self {
        value.beside(self)
    }

    /// The same register, as another type that it can hold.
    pub fn as_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub fn unary(self, op: Op, ty: Type) -> Self {
        self.module.op(op, ty, &[self.id])
    }

    pub fn test(self, op: Op, other: Self) -> Self {
        self.module.op(op, Type::Bool, &[self.id, other.id])
    }

    fn opcode(self, opcodes: Opcodes) -> Op {
        let kinds = [Kinds::FLOAT, Kinds::SIGNED, Kinds::UNSIGNED, Kinds::BOOL];
        opcodes[kinds.into_iter().position(|kind| self.ty.is(kind)).expect("complex numbers are taken apart")]
    }

    fn arithmetic(self, opcodes: Opcodes, other: Self) -> Self {
        let result = self.module.op(self.opcode(opcodes), self.ty, &[self.id, other.id]);
        if self.ty.is(Kinds::FLOAT) {
            self.module.builder().decorate(result.id, Decoration::NoContraction, []);
        }
        result
    }

    /// `self` is the condition. A literal may only be the second choice.
    pub fn select(self, then: Self, otherwise: impl Beside<'m>) -> Self {
        self.module.op(Op::Select, then.ty, &[self.id, then.id, then.like(otherwise).id])
    }

    /// `self`, but `other` where the condition holds.
    pub fn unless(self, condition: Self, other: impl Beside<'m>) -> Self {
        condition.select(self.like(other), self)
    }

    /// As in Rust, NaN loses.
    pub fn min(self, other: impl Beside<'m>) -> Self {
        let other = self.like(other);
        self.unless(self.or_nan(other.lt(self)), other)
    }

    pub fn max(self, other: impl Beside<'m>) -> Self {
        let other = self.like(other);
        self.unless(self.or_nan(other.gt(self)), other)
    }

    fn or_nan(self, condition: Self) -> Self {
        if self.ty.is(Kinds::FLOAT) { condition | self.is_nan() } else { condition }
    }

    pub fn is_nan(self) -> Self {
        self.unary(Op::IsNan, Type::Bool)
    }

    /// The bits of a float's register.
    pub fn bits(self) -> Self {
        self.unary(Op::Bitcast, if self.ty == Type::F64 { Type::U64 } else { Type::U32 })
    }

    pub fn with_bits_as(self, ty: Type) -> Self {
        self.unary(Op::Bitcast, ty)
    }

    pub fn join(self, im: Self) -> Self {
        let ty = if self.ty == Type::F64 { Type::Complex64 } else { Type::Complex32 };
        self.module.op(Op::CompositeConstruct, ty, &[self.id, im.id])
    }

    pub fn parts(self) -> [Self; 2] {
        let module = self.module;
        let part = self.ty.part().expect("it is complex");
        [0, 1].map(|number| {
            module.term(
                module.raw(Op::CompositeExtract, module.ty(part), &[self.id], [Operand::LiteralBit32(number)]),
                part,
            )
        })
    }
}

macro_rules! comparisons {
    ($($method:ident $($opcode:ident)*,)*) => {
        impl<'m> Term<'m> {$(
            pub fn $method(self, other: impl Beside<'m>) -> Self {
                let [x, y] = [self, self.like(other)].map(|x| if x.ty == Type::Bool { x.cast(Type::U32) } else { x });
                x.test(x.opcode([$(Op::$opcode,)* Op::Nop]), y)
            }
        )*}
    };
}

comparisons! {
    eq FOrdEqual IEqual IEqual,
    ne FUnordNotEqual INotEqual INotEqual,
    lt FOrdLessThan SLessThan ULessThan,
    le FOrdLessThanEqual SLessThanEqual ULessThanEqual,
    gt FOrdGreaterThan SGreaterThan UGreaterThan,
    ge FOrdGreaterThanEqual SGreaterThanEqual UGreaterThanEqual,
}

macro_rules! operators {
    ($($name:ident $method:ident $($opcode:ident)*,)*) => {$(
        impl<'m, Other: Beside<'m>> ops::$name<Other> for Term<'m> {
            type Output = Self;
            fn $method(self, other: Other) -> Self {
                self.arithmetic([$(Op::$opcode),*], self.like(other))
            }
        }
    )*};
}

// A divisor must not be zero, and a shift must be by less than the width.
operators! {
    Add add FAdd IAdd IAdd Nop,
    Sub sub FSub ISub ISub Nop,
    Mul mul FMul IMul IMul Nop,
    Div div FDiv SDiv UDiv Nop,
    BitAnd bitand Nop BitwiseAnd BitwiseAnd LogicalAnd,
    BitOr bitor Nop BitwiseOr BitwiseOr LogicalOr,
    BitXor bitxor Nop BitwiseXor BitwiseXor LogicalNotEqual,
    Shl shl Nop ShiftLeftLogical ShiftLeftLogical Nop,
    Shr shr Nop ShiftRightArithmetic ShiftRightLogical Nop,
}

impl ops::Not for Term<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(if self.ty == Type::Bool { Op::LogicalNot } else { Op::Not }, self.ty)
    }
}
