//! Evaluates what compiled code leaves to the runtime: the kernel's scalars, and operators that have no instruction.

use super::{Fields, Frame, with_type};
use crate::Error;
use crate::error::too_large;
use crate::jit::Argument;
use crate::support::{Outcome, Scalar, Shift};
use num_complex::{Complex32, Complex64};
use sparse_core::expr::{Op, Type};
use sparse_core::ids::ScalarId;
use sparse_core::llvm::abi::Word;
use sparse_core::text::{self, Fault, Formula};

impl Frame<'_, '_> {
    pub(super) fn scalar(&mut self, id: ScalarId) -> Outcome<Word> {
        let interface = &self.loaded.interface;
        let arguments = &*self.named().arguments;
        let kernel = &interface.name;
        let scalar = interface.scalars.iter().find(|scalar| scalar.id == id);
        let text::Scalar { formula, ty, source, .. } = scalar.expect("compiled code has its variables itself");
        if let (&Formula::Parameter(place), false) = (formula, matches!(ty, Type::Usize | Type::I128)) {
            // SAFETY: a scalar argument is its value, and then zeros.
            return Ok(unsafe { arguments[place].address().cast::<Word>().read() });
        }
        let leaf = |place: usize, dimension| {
            integer(&arguments[place], interface.parameters[place].spelling.element, dimension)
        };
        match formula.evaluate(&leaf) {
            Err(Fault::DivisionByZero) => Err(Box::new(Error::DivisionByZero { kernel: kernel.clone(), row: None })),
            Ok(extent @ ..0) if *ty == Type::Usize => {
                Err(Box::new(Error::Shape { message: format!("in `{kernel}`, the extent `{source}` is {extent}") }))
            }
            Ok(extent) if *ty == Type::Usize && extent <= u64::MAX.into() => Ok([extent as u64, 0]),
            Ok(shift) if shift.unsigned_abs() <= u64::MAX.into() => Ok(bytemuck::cast(shift)),
            _ => Err(too_large(format_args!("in `{kernel}`, `{source}` does not fit in 64 bits"))),
        }
    }
}

/// An integer argument of the type `ty`, or a tensor's size in a dimension.
fn integer(argument: &Argument<'_>, ty: Type, dimension: Option<usize>) -> i128 {
    // SAFETY: the argument has its parameter's type, which the formula was checked against.
    unsafe {
        match (dimension, ty) {
            (Some(dimension), _) => {
                Fields::new(argument.address().cast_mut(), argument.ty.rank()).shape()[dimension].exact()
            }
            (None, Type::I128) => argument.address().cast::<i128>().read_unaligned(),
            (None, _) => {
                with_type!(ty, T in [I8 i8, I16 i16, I32 i32, I64 i64, Isize isize, U8 u8, U16 u16, U32 u32, U64 u64, Usize usize] => {
                    argument.address().cast::<T>().read().exact()
                })
            }
        }
    }
}

/// # Safety
/// `operand` starts a word for each operand, which holds a value of type `ty`, and `answer` can be written.
pub(super) unsafe fn function(op: Op, ty: Type, operand: *const Word, answer: *mut Word) {
    // SAFETY: as the caller promises.
    unsafe {
        match (op, ty) {
            (Op::Norm, Type::Complex32) => {
                answer.cast::<f32>().write(Scalar::op_norm(operand.cast::<Complex32>().read()))
            }
            (Op::Norm, _) => answer.cast::<f64>().write(Scalar::op_norm(operand.cast::<Complex64>().read())),
            (Op::Div, _) => with_type!(ty, T in [Complex32 Complex32, Complex64 Complex64] => {
                answer.cast::<T>().write(T::op_div(operand.cast::<T>().read(), operand.add(1).cast::<T>().read()));
            }),
            _ => {
                with_type!(ty, T in [F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64, Complex32 Complex32, Complex64 Complex64] => {
                    let function = T::function_named(op.law().name).expect("the compiler has checked the types");
                    answer.cast::<T>().write(function(operand.cast::<T>().read()));
                })
            }
        }
    }
}
