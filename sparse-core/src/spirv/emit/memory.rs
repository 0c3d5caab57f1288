//! Reads and writes of device memory. They go by address and not through descriptors, so no limit on bindings applies.

use super::casts::is_half;
use super::module::{Module, PushConstant};
use super::term::Term;
use crate::expr::{Kinds, Type};
use crate::spirv::{CUT_SHORT, HEADER_WORDS, PUSHED_WORDS};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word};

/// The integer that holds an item in memory, if its register is wider.
fn narrow_bits(ty: Type) -> Option<u32> {
    (ty == Type::Bool || is_half(ty)).then(|| 8 * ty.size() as u32)
}

fn aligned(ty: Type) -> [Operand; 2] {
    [Operand::MemoryAccess(MemoryAccess::ALIGNED), Operand::LiteralBit32(ty.size() as u32)]
}

impl Module {
    /// A pointer to an item, and the type that it points to.
    fn at(&self, address: Term<'_>, ty: Type) -> (Word, Word) {
        match ty.size() {
            1 => self.needs(Capability::StorageBuffer8BitAccess),
            2 => self.needs(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let stored = narrow_bits(ty).map_or_else(|| self.ty(ty), |bits| self.builder().type_int(bits, 0));
        (
            self.raw(Op::ConvertUToPtr, self.pointer(StorageClass::PhysicalStorageBuffer, stored), &[address.id], []),
            stored,
        )
    }

    pub fn load<'m>(&'m self, address: Term<'m>, ty: Type) -> Term<'m> {
        if let Some(part) = ty.part() {
            return self.load(address, part).join(self.load(address + part.size() as i64, part));
        }
        let (pointer, stored) = self.at(address, ty);
        let id = self.raw(Op::Load, stored, &[pointer], aligned(ty));
        if narrow_bits(ty).is_some() { self.op(Op::UConvert, Type::U32, &[id]).unpacked(ty) } else { self.term(id, ty) }
    }

    pub fn store(&self, address: Term<'_>, value: Term<'_>) {
        if let Some(part) = value.ty.part() {
            let [re, im] = value.parts();
            self.store(address, re);
            return self.store(address + part.size() as i64, im);
        }
        let (pointer, stored) = self.at(address, value.ty);
        let id = match value.ty {
            Type::Bool => self.raw(Op::UConvert, stored, &[value.cast(Type::U32).id], []),
            ty if is_half(ty) => self.raw(Op::UConvert, stored, &[value.half_bits(ty).id], []),
            _ => value.id,
        };
        self.effect(Op::Store, &[pointer, id], aligned(value.ty));
    }

    /// The value at the start of a parameter's words.
    pub fn parameter(&self, word: usize, ty: Type) -> Term<'_> {
        let bits = match (HEADER_WORDS + word).checked_sub(PUSHED_WORDS) {
            None => self.pushed_word(HEADER_WORDS + word),
            Some(beyond) => self.load(self.push_constant(PushConstant::Parameters) + 8 * beyond as i64, Type::Usize),
        };
        match ty {
            Type::Complex64 => bits.with_bits_as(Type::F64).join(self.parameter(word + 1, Type::F64)),
            Type::Complex32 => {
                bits.cast(Type::U32).unpacked(Type::F32).join((bits >> 32).cast(Type::U32).unpacked(Type::F32))
            }
            Type::F64 => bits.with_bits_as(ty),
            _ if ty.size() == 8 => bits.cast(ty),
            _ => bits.cast(Type::U32).unpacked(ty),
        }
    }

    pub fn barrier(&self) {
        let group = self.bits(Scope::Workgroup as u64, Type::U32).id;
        let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        self.effect(Op::ControlBarrier, &[group, group, self.bits(semantics.bits().into(), Type::U32).id], []);
    }

    /// Says that a loop was cut short where no call may be waiting to hear of it. Nothing clears that.
    pub fn give_up(&self) {
        self.store(self.push_constant(PushConstant::Faults) + 16, self.bits(1, Type::U32));
    }

    /// The first failure wins, since it may cause later ones. A loop that was cut short may cause any.
    pub fn fail(&self, code: u32, detail: Option<Term<'_>>) {
        let faults = self.push_constant(PushConstant::Faults);
        let number = |number: u32| self.bits(number.into(), Type::U32).id;
        let pointer = self.at(faults, Type::U32).0;
        let device = number(Scope::Device as u32);
        let none = number(0);
        let earlier = match code {
            CUT_SHORT => self.op(Op::AtomicExchange, Type::U32, &[pointer, device, none, number(code)]),
            _ => self.op(Op::AtomicCompareExchange, Type::U32, &[pointer, device, none, none, number(code), none]),
        };
        if let Some(detail) = detail {
            self.when(earlier.eq(0), || self.store(faults + 8, detail));
        }
    }
}

impl Term<'_> {
    /// The narrow value whose bits this `u32` holds.
    fn unpacked(self, ty: Type) -> Self {
        match ty {
            Type::F32 => self.with_bits_as(ty),
            _ if ty.is(Kinds::FLOAT) => self.half_with_bits(ty),
            _ => self.cast(ty),
        }
    }

    /// The value of the invocation that is so far before this one in its subgroup. It moves as words of 32 bits, which needs
    /// no further feature.
    pub fn shuffled_up(self, distance: usize) -> Self {
        let module = self.module;
        let moved = |word: Self| {
            module.needs(Capability::GroupNonUniformShuffleRelative);
            let [scope, distance] = [Scope::Subgroup as u64, distance as u64].map(|it| module.bits(it, Type::U32).id);
            module.op(Op::GroupNonUniformShuffleUp, Type::U32, &[scope, word.cast(Type::U32).id, distance])
        };
        match self.ty {
            ty if ty.is(Kinds::COMPLEX) => {
                let [re, im] = self.parts().map(|part| part.shuffled_up(distance));
                re.join(im)
            }
            ty if ty.is(Kinds::FLOAT) => self.bits().shuffled_up(distance).with_bits_as(ty),
            ty if ty.size() == 8 => (moved(self >> 32).cast(ty) << 32) | moved(self).cast(ty),
            ty => moved(self).cast(ty),
        }
    }
}
