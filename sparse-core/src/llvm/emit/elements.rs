//! How each element type is held in LLVM, with its constants and conversions.
//!
//! A `bool` is a bit in a register and a byte in memory. A 16-bit float is held as its bits, and computes in `f32`. A
//! complex number is a vector of its two parts, and is never one of several lanes.
//!
//! A `bool` is a bit in a register and a byte in memory. A 16-bit float is held as its bits, and
//! computes in `f32`. A complex number is a vector of its two parts, and is never one of several lanes.

use super::Emitter;
use super::ir::{Ty, V, vector_of};
use crate::expr::{Constant, Kinds, Type};
use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{FloatPredicate, IntPredicate};

impl<'c> Emitter<'c> {
    pub(super) fn held(&self, ty: Type) -> Ty<'c> {
        match (ty, ty.part()) {
            (_, Some(part)) => vector_of(self.held(part), 2),
            (Type::F32, _) => self.context.f32_type().into(),
            (Type::F64, _) => self.context.f64_type().into(),
            (Type::I128, _) => self.int(128).into(),
            _ => self.int(ty.bits()).into(),
        }
    }

    pub(super) fn stored(&self, ty: Type) -> Ty<'c> {
        self.held(if ty == Type::Bool { Type::U8 } else { ty })
    }

    /// A value, or a vector of them, as memory has it.
    pub(super) fn for_memory(&self, value: V<'c>, ty: Type) -> V<'c> {
        if ty == Type::Bool { value.resize(self.int(8), false) } else { value }
    }

    /// Undoes [`for_memory`](Self::for_memory).
    pub(super) fn for_register(&self, value: V<'c>, ty: Type) -> V<'c> {
        if ty == Type::Bool { value.compare(IntPredicate::NE, 0) } else { value }
    }

    pub(super) fn read(&self, address: V<'c>, ty: Type) -> V<'c> {
        self.for_register(address.load(self.stored(ty)), ty)
    }

    pub(super) fn write(&self, address: V<'c>, value: V<'c>, ty: Type) {
        address.store(self.for_memory(value, ty));
    }

    pub(super) fn constant(&self, value: Constant, ty: Type) -> V<'c> {
        let value = value.to(ty);
        if let Some(part) = ty.part() {
            let z = value.complex();
            return V::vector(&[z.re, z.im].map(|x| self.constant(Constant::Float(x), part)));
        }
        match ty.raw() {
            Some(raw) => self.constant(Constant::Int(value.raw(ty).into()), raw).reread(self.held(ty)),
            None => self.wrap(self.held(ty).const_zero()).whole(value.int()),
        }
    }

    /// A value in the type that it computes in.
    pub(super) fn widen(&self, x: V<'c>, ty: Type) -> V<'c> {
        let single = self.held(Type::F32);
        match ty {
            Type::F16 => x.reread(x.shaped(self.context.f16_type())).cast(Opcode::FPExt, x.shaped(single)),
            Type::Bf16 => (x.resize(self.int(32), false) << 16).reread(x.shaped(single)),
            _ => x,
        }
    }

    /// Undoes [`widen`](Self::widen), rounding to the nearest and then to even.
    pub(super) fn narrow(&self, x: V<'c>, ty: Type) -> V<'c> {
        const QUIET: usize = 0x40;
        match ty {
            Type::F16 => x.cast(Opcode::FPTrunc, x.shaped(self.context.f16_type())).reread(x.shaped(self.int(16))),
            // LLVM's own rounding to `bfloat` calls a routine that not every system has.
            Type::Bf16 => {
                let bits = x.reread(x.shaped(self.int(32)));
                let rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
                let is_nan = x.compare_floats(FloatPredicate::UNO, x);
                is_nan.select((bits >> 16) | QUIET, rounded).resize(self.int(16), false)
            }
            _ => x,
        }
    }

    /// Rust's `as`: a float saturates, and NaN becomes zero.
    pub(super) fn convert(&self, x: V<'c>, from: Type, to: Type) -> V<'c> {
        if from == to {
            return x;
        }
        if let Some((from, to)) = from.part().zip(to.part()) {
            return self.convert(x, from, to);
        }
        if let Some(part) = to.part() {
            return V::vector(&[self.convert(x, from, part), self.constant(Constant::Int(0), part)]);
        }
        let x = self.widen(x, from);
        let from = from.accumulator();
        let wide = to.accumulator();
        let goal = x.shaped(self.held(wide));
        let is_signed = from.is(Kinds::SIGNED);
        let converted = match (from.is(Kinds::FLOAT), wide.is(Kinds::FLOAT)) {
            _ if from == wide => x,
            (true, _) if to == Type::Bool => x.compare_floats(FloatPredicate::UNE, x.float(0.0)),
            (false, _) if to == Type::Bool => x.compare(IntPredicate::NE, 0),
            (false, false) => x.resize(self.held(to), is_signed),
            (false, true) => x.cast(if is_signed { Opcode::SIToFP } else { Opcode::UIToFP }, goal),
            (true, true) => x.cast(if wide == Type::F64 { Opcode::FPExt } else { Opcode::FPTrunc }, goal),
            (true, false) => {
                let name = if to.is(Kinds::SIGNED) { "fptosi.sat" } else { "fptoui.sat" };
                self.intrinsic(name, &[goal, x.ty()], &[x]).expect("it has a value")
            }
        };
        self.narrow(converted, to)
    }
}
