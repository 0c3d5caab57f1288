//! What the compiler presumes of a type that may be the user's own.
//!
//! An alias or a generic parameter is most often a built-in number, and even a type of the user's mostly has `0 - 0 == 0`.
//! Without such facts, `(a - b) * x` would have to visit every gap. None can be proved, so each that is used is noted, and
//! the kernel tests them on entry. Where one fails, it runs loops that were compiled *warily*, with none of them.

use super::{Arena, Constant, Kinds, Node, Op, Signature, Type};
use crate::ids::ExprId;
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Clone, PartialEq)]
pub enum Presumption {
    /// An operator on constants of the type `ty` gives `value`, of the type `result`.
    Gives { op: Op, operands: Vec<Constant>, ty: Type, value: Constant, result: Type },
    /// So its products commute, they distribute over `-`, and its operators always give the same.
    IsBuiltIn(Type),
}

/// Copies of an arena add to one list, since what is found in a copy may decide what is done with the original.
#[derive(Clone, Default)]
pub struct Presumptions {
    pub is_wary: bool,
    made: Rc<RefCell<Vec<Presumption>>>,
}

impl Presumptions {
    pub fn made(&self) -> Vec<Presumption> {
        self.made.borrow().clone()
    }

    /// Gives whether that is allowed.
    fn make(&self, presumption: Presumption) -> bool {
        let mut made = self.made.borrow_mut();
        if !self.is_wary && !made.contains(&presumption) {
            made.push(presumption);
        }
        !self.is_wary
    }

    /// Whether the type may be treated as a built-in one. Ask only where that would be used.
    pub fn is_built_in(&self, ty: Type) -> bool {
        !ty.may_be_own() || self.make(Presumption::IsBuiltIn(ty.element()))
    }

    /// As for [`Op::evaluate`], or else what every built-in type would give.
    pub(super) fn evaluate(&self, op: Op, operands: &[Constant], ty: Type, result: Type) -> Option<Constant> {
        op.evaluate(operands, ty, result).or_else(|| {
            let value = op.on_built_in_zeros(operands, ty, result)?;
            self.make(Presumption::Gives { op, operands: operands.to_vec(), ty, value, result }).then_some(value)
        })
    }
}

impl Arena {
    /// `-x` for the compiler's own use. A type of the user's may have only `-` of two operands.
    pub fn negated(&mut self, x: ExprId) -> ExprId {
        if let Node::Placed(indices, mut parts) = self.node(x).clone() {
            parts[0] = self.negated(parts[0]);
            return self.add(Node::Placed(indices, parts), self.ty(x));
        }
        let zero = self.zero(self.ty(x));
        if self.ty(x).may_be_own() { self.apply(Op::Sub, &[zero, x]) } else { self.apply(Op::Neg, &[x]) }
    }

    /// So too for `x.is_nan()`.
    pub fn is_nan(&mut self, x: ExprId) -> ExprId {
        if self.ty(x).may_be_own() { self.apply(Op::Ne, &[x, x]) } else { self.apply(Op::IsNan, &[x]) }
    }

    /// The type, if it may be the user's, that this node asks for a value of another.
    pub(super) fn asked_type(&self, node: &Node) -> Option<Type> {
        let Node::Apply(op, operands) = node else { return None };
        let leaves_its_type = matches!(op.law().signature, Signature::Test(_) | Signature::Part | Signature::Raw);
        let is_ours = matches!(op, Op::IsFalse | Op::IsZeroDivisor);
        Some(self.ty(operands[0])).filter(|ty| ty.may_be_own() && leaves_its_type && !is_ours)
    }

    /// Whether a value of the type `ty` that follows from what the type `asked` answers has to count as a call. An integer may
    /// become a subscript or a bound, which is checked once and then computed again, and the next answer may be another.
    pub(super) fn is_erratic(&self, ty: Type, asked: Option<Type>) -> bool {
        ty.is(Kinds::INTEGER) && asked.is_some_and(|asked| !self.presumptions.is_built_in(asked))
    }
}
