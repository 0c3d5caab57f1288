//! The instructions for each operator, on scalars or on vectors.
//!
//! Each is total, as in the runtime's `Scalar`: nothing here can trap or give poison. An operator with no instruction
//! is computed by that trait itself, through a service.

use super::Emitter;
use super::ir::V;
use crate::expr::{Constant, Kinds, Op, Signature, Type};
use crate::llvm::abi::WORD;
use crate::loops::Value;
use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{FloatPredicate, IntPredicate};

/// Whether the operator takes vectors of this type, and not only scalars.
pub fn has_vector_form(op: Op, ty: Type) -> bool {
    !ty.is(Kinds::COMPLEX) && !is_a_service(op) && !matches!(op, Op::Join | Op::Powi)
}

fn is_a_service(op: Op) -> bool {
    op.law().is_transcendental && float_intrinsic(op).is_none()
}

fn float_intrinsic(op: Op) -> Option<&'static str> {
    match op {
        Op::Abs => Some("fabs"),
        Op::Ln => Some("log"),
        Op::Powf => Some("pow"),
        Op::Ceil | Op::Floor | Op::Round | Op::Trunc => Some(op.law().name),
        Op::Sqrt | Op::Exp | Op::Sin | Op::Cos | Op::Tan | Op::Tanh => Some(op.law().name),
        _ => None,
    }
}

fn float_predicate(op: Op) -> Option<FloatPredicate> {
    Some(match op {
        Op::Eq => FloatPredicate::OEQ,
        Op::Gt => FloatPredicate::OGT,
        Op::Ge => FloatPredicate::OGE,
        Op::Lt => FloatPredicate::OLT,
        Op::Le => FloatPredicate::OLE,
        Op::One => FloatPredicate::ONE,
        Op::Ord => FloatPredicate::ORD,
        Op::Ueq => FloatPredicate::UEQ,
        Op::Ugt => FloatPredicate::UGT,
        Op::Uge => FloatPredicate::UGE,
        Op::Ult => FloatPredicate::ULT,
        Op::Ule => FloatPredicate::ULE,
        Op::Ne => FloatPredicate::UNE,
        Op::Uno | Op::IsNan => FloatPredicate::UNO,
        _ => return None,
    })
}

impl<'c> Emitter<'c> {
    /// `ty` is the type of the first operand.
    pub(super) fn apply(&mut self, op: Op, ty: Type, result: Type, x: &[V<'c>]) -> V<'c> {
        match op {
            Op::Cast | Op::Widen | Op::Narrow | Op::ToDouble | Op::FromDouble => self.convert(x[0], ty, result),
            Op::Div if ty.is(Kinds::COMPLEX) => self.quotient(ty, x),
            Op::Join => V::vector(x),
            Op::ToBits => x[0].reread(x[0].shaped(self.held(result))),
            _ if ty.is(Kinds::COMPLEX) => self.complex(op, x).unwrap_or_else(|| self.library(op, ty, result, x)),
            _ if is_a_service(op) => self.library(op, ty, result, x),
            _ if ty.is(Kinds::FLOAT) => {
                let floats = if matches!(op.law().signature, Signature::Counted(_)) { 1 } else { x.len() };
                let wide = Vec::from_iter(x[..floats].iter().map(|&x| self.widen(x, ty)).chain(x[floats..].to_vec()));
                self.narrow(self.float(op, &wide), result)
            }
            _ => self.integer(op, ty, x),
        }
    }

    /// `running + x * y`, rounded once where the processor does that as fast.
    pub(super) fn add_product(&mut self, ty: Type, running: V<'c>, x: V<'c>, y: V<'c>) -> V<'c> {
        if matches!(ty, Type::F32 | Type::F64) {
            return self.builtin("fmuladd", &[x, y, running]);
        }
        let product = self.apply(Op::Mul, ty, ty, &[x, y]);
        self.apply(Op::Add, ty, ty, &[running, product])
    }

    fn integer(&self, op: Op, ty: Type, operands: &[V<'c>]) -> V<'c> {
        let x = operands[0];
        let y = operands[operands.len() - 1];
        let is_signed = ty.is(Kinds::SIGNED);
        let by_sign = |signed, unsigned| x.compare(if is_signed { signed } else { unsigned }, y);
        let amount = || y.resize(self.held(ty), false) & (ty.bits() as usize - 1);
        match op {
            Op::Add if ty == Type::Bool => x | y,
            Op::Add => x + y,
            Op::Sub => x - y,
            Op::Mul => x * y,
            Op::Div | Op::Rem => divide(op, x, y, is_signed),
            Op::Neg => x.whole(0) - x,
            Op::And => x & y,
            Op::Or => x | y,
            Op::Xor => x.op(Opcode::Xor, y),
            Op::Not => !x,
            Op::Shl => x << amount(),
            Op::Shr => x.op(if is_signed { Opcode::AShr } else { Opcode::LShr }, amount()),
            Op::Eq => x.equals(y),
            Op::Ne => x.compare(IntPredicate::NE, y),
            Op::Lt => by_sign(IntPredicate::SLT, IntPredicate::ULT),
            Op::Le => by_sign(IntPredicate::SLE, IntPredicate::ULE),
            Op::Gt => by_sign(IntPredicate::SGT, IntPredicate::UGT),
            Op::Ge => by_sign(IntPredicate::SGE, IntPredicate::UGE),
            Op::Min => self.builtin(if is_signed { "smin" } else { "umin" }, operands),
            Op::Max => self.builtin(if is_signed { "smax" } else { "umax" }, operands),
            // The flag says that the least value is no poison.
            Op::Abs if is_signed => self.builtin("abs", &[x, self.constant(Constant::Bool(false), Type::Bool)]),
            Op::Abs => x,
            Op::Signum if is_signed => self.builtin("smin", &[self.builtin("smax", &[x, x.whole(-1)]), x.whole(1)]),
            Op::Signum => self.builtin("umin", &[x, x.whole(1)]),
            _ => unreachable!("the types have been checked"),
        }
    }

    fn float(&self, op: Op, operands: &[V<'c>]) -> V<'c> {
        let x = operands[0];
        let y = operands[operands.len() - 1];
        if let Some(predicate) = float_predicate(op) {
            return x.compare_floats(predicate, y);
        }
        let is_nan = || x.compare_floats(FloatPredicate::UNO, x);
        match op {
            Op::Add => x.op(Opcode::FAdd, y),
            Op::Sub => x.op(Opcode::FSub, y),
            Op::Mul => x.op(Opcode::FMul, y),
            Op::Div => x.op(Opcode::FDiv, y),
            Op::Rem => x.op(Opcode::FRem, y),
            Op::Neg => x.negated(),
            // `llvm.minnum` need not ignore a signalling NaN.
            Op::Min => is_nan().select(y, y.compare_floats(FloatPredicate::OLT, x).select(y, x)),
            Op::Max => is_nan().select(y, y.compare_floats(FloatPredicate::OGT, x).select(y, x)),
            Op::Signum => is_nan().select(x.float(f64::NAN), self.builtin("copysign", &[x.float(1.0), x])),
            Op::IsFinite => self.builtin("fabs", operands).compare_floats(FloatPredicate::OLT, x.float(f64::INFINITY)),
            Op::Powi => self.intrinsic("powi", &[x.ty(), y.ty()], operands).expect("it has a value"),
            _ => self.builtin(float_intrinsic(op).expect("the types have been checked"), operands),
        }
    }

    /// The formulas are those of `num_complex`, so that both back ends round alike.
    fn complex(&self, op: Op, operands: &[V<'c>]) -> Option<V<'c>> {
        let z = operands[0];
        let w = operands[operands.len() - 1];
        let [a, b] = [0, 1].map(|part| z.lane(part));
        let [c, d] = [0, 1].map(|part| w.lane(part));
        let sum =
            |opcode, [p, q]: [V<'c>; 2], [r, s]: [V<'c>; 2]| p.op(Opcode::FMul, q).op(opcode, r.op(Opcode::FMul, s));
        Some(match op {
            Op::Add | Op::Sub | Op::Neg => self.float(op, operands),
            Op::Mul => V::vector(&[sum(Opcode::FSub, [a, c], [b, d]), sum(Opcode::FAdd, [a, d], [b, c])]),
            Op::Div => V::vector(&[sum(Opcode::FAdd, [a, c], [b, d]), sum(Opcode::FSub, [b, c], [a, d])])
                .op(Opcode::FDiv, sum(Opcode::FAdd, [c, c], [d, d]).splat(2)),
            Op::Eq => self.float(op, &[a, c]) & self.float(op, &[b, d]),
            Op::Ne | Op::IsNan => self.float(op, &[a, c]) | self.float(op, &[b, d]),
            Op::Re => a,
            Op::Im => b,
            Op::Conj => V::vector(&[a, b.negated()]),
            _ => return None,
        })
    }

    /// The runtime takes over where a product of two parts could leave the range.
    fn quotient(&mut self, ty: Type, operands: &[V<'c>]) -> V<'c> {
        let limit = ty.part().expect("it is complex").safe_factor();
        let is_extreme = |part: V<'c>| {
            let size = self.float(Op::Abs, &[part]);
            let is_tiny =
                self.float(Op::Lt, &[size, size.float(1.0 / limit)]) & self.float(Op::Ne, &[size, size.float(0.0)]);
            is_tiny | self.float(Op::Gt, &[size, size.float(limit)])
        };
        let parts = operands.iter().flat_map(|z| [z.lane(0), z.lane(1)]);
        let is_extreme = parts.map(is_extreme).reduce(|x, y| x | y).expect("there are two operands");
        let plain = self.complex(Op::Div, operands).expect("it has a formula");
        let quotient = self.variable(plain, "quotient");
        self.rarely(is_extreme, |emitter| quotient.store(emitter.library(Op::Div, ty, ty, operands)));
        quotient.load(plain.ty())
    }

    /// An elementary function of one number or two.
    pub(super) fn routine(&self, op: Op, ty: Type, operands: &[V<'c>]) -> V<'c> {
        let [x, y] = [operands[0], operands[operands.len() - 1]];
        self.service(if ty == Type::F32 { "single" } else { "double" }, x.ty(), &[self.routine_number(op), x, y])
    }

    pub(super) fn batch(&mut self, op: Op, arguments: &[Value], count: &Value) {
        let arrays = Vec::from_iter(arguments.iter().filter_map(Value::variable).map(|array| self.memory(array)));
        let count = self.value(count);
        let service = if arguments[0].ty == Type::F32 { "singles" } else { "doubles" };
        let second = arrays.get(1).copied().unwrap_or(self.null());
        self.service(service, self.pointer(), &[self.routine_number(op), arrays[0], second, count]);
    }

    fn routine_number(&self, op: Op) -> V<'c> {
        self.count(Op::ELEMENTARY.iter().position(|&other| other == op).expect("it is elementary"))
    }

    fn library(&mut self, op: Op, ty: Type, result: Type, operands: &[V<'c>]) -> V<'c> {
        let number = self.count(self.requests.functions.len());
        let words = self.words(operands.len() + 1);
        let answer = words.offset(operands.len() * WORD);
        self.requests.functions.push((op, ty));
        operands.iter().enumerate().for_each(|(place, &x)| self.write(words.offset(place * WORD), x, ty));
        self.attempt("function", &[number, words, answer]);
        self.read(answer, result)
    }
}

/// A zero divisor gives zero, as the kernel has tested for it. The least value over -1 wraps.
fn divide<'c>(op: Op, x: V<'c>, y: V<'c>, is_signed: bool) -> V<'c> {
    let is_zero = y.equals(0);
    let is_minus_one = y.equals(y.whole(-1));
    let safe = if is_signed { is_zero | is_minus_one } else { is_zero }.select(y.whole(1), y);
    match (op, is_signed) {
        (Op::Div, true) => is_zero.select(y, is_minus_one.select(x.whole(0) - x, x.op(Opcode::SDiv, safe))),
        (Op::Div, false) => is_zero.select(y, x.op(Opcode::UDiv, safe)),
        (_, true) => x.op(Opcode::SRem, safe),
        (_, false) => x.op(Opcode::URem, safe),
    }
}
