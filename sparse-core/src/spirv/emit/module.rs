//! A SPIR-V module under construction. It notes the capabilities that its types and instructions use, so that the
//! finished module can say which features a device needs.

use super::term::Term;
use crate::expr::{Constant, Kinds, Type};
use crate::spirv::{HEADER_WORDS, PUSHED_WORDS};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, GlslStd450Op,
    MemoryModel, Op, StorageClass, Word,
};
use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeSet, HashMap};

/// What Vulkan calls each capability that a device may lack, and still run some kernels.
const FEATURES: [(Capability, &str); 5] = [
    (Capability::Float64, "shaderFloat64"),
    (Capability::Int16, "shaderInt16"),
    (Capability::Int8, "shaderInt8"),
    (Capability::StorageBuffer16BitAccess, "storageBuffer16BitAccess"),
    (Capability::StorageBuffer8BitAccess, "storageBuffer8BitAccess"),
];

/// The first words of the push constants, each a `u64`. Parameters fill the rest.
#[derive(Clone, Copy)]
pub enum PushConstant {
    /// The address of the parameters that do not fit.
    Parameters,
    /// The address of the words in which a failure is reported.
    Faults,
    Count,
    /// The first item of this dispatch, since a long phase takes several.
    First,
}

pub struct Module {
    builder: RefCell<Builder>,
    capabilities: RefCell<BTreeSet<Capability>>,
    /// The widths of the floats in use.
    floats: RefCell<BTreeSet<u32>>,
    constants: RefCell<HashMap<(Word, u64), Word>>,
    /// They have to open the function, and so are put there last.
    locals: RefCell<Vec<Instruction>>,
    globals: RefCell<Vec<Word>>,
    /// The block of push constants, and its first words.
    pushed: Cell<Word>,
    push_constants: Cell<[Word; HEADER_WORDS]>,
    built_ins: RefCell<HashMap<BuiltIn, Word>>,
    keeps_subnormals: Cell<Option<Word>>,
    /// The variable that says whether the device has cut a loop short, if there is a loop.
    was_cut: Cell<Option<Word>>,
    main: Word,
    library: Word,
}

/// A variable of the function.
#[derive(Clone, Copy)]
pub struct Local<'m> {
    module: &'m Module,
    pointer: Word,
    ty: Type,
}

impl<'m> Local<'m> {
    pub fn get(self) -> Term<'m> {
        self.module.op(Op::Load, self.ty, &[self.pointer])
    }

    pub fn set(self, value: Term<'_>) {
        self.module.effect(Op::Store, &[self.pointer, value.id], []);
    }
}

impl Module {
    pub fn new() -> Self {
        let mut builder = Builder::new();
        builder.set_version(1, 5);
        builder.memory_model(AddressingModel::PhysicalStorageBuffer64, MemoryModel::GLSL450);
        let library = builder.ext_inst_import("GLSL.std.450");
        let void = builder.type_void();
        let signature = builder.type_function(void, []);
        let main = builder.begin_function(void, None, FunctionControl::NONE, signature).expect("none is open");
        builder.begin_block(None).expect("a function is open");
        let module = Self {
            builder: builder.into(),
            capabilities: BTreeSet::from([Capability::Shader, Capability::PhysicalStorageBufferAddresses]).into(),
            floats: RefCell::default(),
            constants: RefCell::default(),
            locals: RefCell::default(),
            globals: RefCell::default(),
            pushed: Cell::default(),
            push_constants: Cell::default(),
            built_ins: RefCell::default(),
            keeps_subnormals: Cell::default(),
            was_cut: Cell::default(),
            main,
            library,
        };
        module.read_push_constants();
        module
    }

    pub fn builder(&self) -> RefMut<'_, Builder> {
        self.builder.borrow_mut()
    }

    pub fn needs(&self, capability: Capability) {
        self.capabilities.borrow_mut().insert(capability);
    }

    /// The type that a value has in registers. There, the 16-bit floats are `f32`s that they can hold.
    pub fn ty(&self, ty: Type) -> Word {
        if let Some(part) = ty.part() {
            let part = self.ty(part);
            return self.builder().type_vector(part, 2);
        }
        match (ty.is(Kinds::FLOAT), ty.bits()) {
            (_, 1) => return self.builder().type_bool(),
            (true, 64) => self.needs(Capability::Float64),
            (false, 64) => self.needs(Capability::Int64),
            (false, 16) => self.needs(Capability::Int16),
            (false, 8) => self.needs(Capability::Int8),
            _ => {}
        }
        if ty.is(Kinds::FLOAT) {
            self.floats.borrow_mut().insert(ty.bits().max(32));
            return self.builder().type_float(ty.bits().max(32), None);
        }
        self.builder().type_int(ty.bits(), 0)
    }

    pub fn pointer(&self, class: StorageClass, to: Word) -> Word {
        self.builder().type_pointer(None, class, to)
    }

    fn append(&self, instruction: Instruction) {
        self.builder().insert_into_block(InsertPoint::End, instruction).expect("a block is open");
    }

    /// An instruction with a result, whose operands are `ids` and then `more`.
    pub fn raw(&self, op: Op, ty: Word, ids: &[Word], more: impl IntoIterator<Item = Operand>) -> Word {
        let id = self.builder().id();
        self.append(Instruction::new(
            op,
            Some(ty),
            Some(id),
            ids.iter().map(|&id| Operand::IdRef(id)).chain(more).collect(),
        ));
        id
    }

    pub fn op(&self, op: Op, ty: Type, ids: &[Word]) -> Term<'_> {
        self.term(self.raw(op, self.ty(ty), ids, []), ty)
    }

    pub fn effect(&self, op: Op, ids: &[Word], more: impl IntoIterator<Item = Operand>) {
        self.append(Instruction::new(op, None, None, ids.iter().map(|&id| Operand::IdRef(id)).chain(more).collect()));
    }

    pub fn term(&self, id: Word, ty: Type) -> Term<'_> {
        Term { module: self, id, ty }
    }

    pub fn call(&self, function: GlslStd450Op, operands: &[Term<'_>]) -> Term<'_> {
        let ty = operands[0].ty;
        let ids = operands.iter().map(|operand| Operand::IdRef(operand.id));
        let more = [Operand::LiteralExtInstInteger(function as u32)].into_iter().chain(ids);
        self.term(self.raw(Op::ExtInst, self.ty(ty), &[self.library], more), ty)
    }

    /// An integer or a `bool` with these bits.
    pub fn bits(&self, bits: u64, ty: Type) -> Term<'_> {
        let word = self.ty(ty);
        let bits = bits & (u64::MAX >> (64 - ty.bits()));
        let id = *self.constants.borrow_mut().entry((word, bits)).or_insert_with(|| match (ty.bits(), bits) {
            (1, 0) => self.builder().constant_false(word),
            (1, _) => self.builder().constant_true(word),
            (64, _) => self.builder().constant_bit64(word, bits),
            _ => self.builder().constant_bit32(word, bits as u32),
        });
        self.term(id, ty)
    }

    /// Drivers simplify `x * 0.0` and its like whatever they are told, so they are shown no float constant.
    pub fn constant(&self, value: Constant, ty: Type) -> Term<'_> {
        if let Some(part) = ty.part() {
            let [re, im] = [value.complex().re, value.complex().im].map(|x| self.constant(Constant::Float(x), part));
            return re.join(im);
        }
        if !ty.is(Kinds::FLOAT) {
            return self.bits(value.to(ty).int() as u64, ty);
        }
        let (wide, raw) = if ty == Type::F64 { (ty, Type::U64) } else { (Type::F32, Type::U32) };
        // No count has its top bit set, which the driver cannot know.
        let zero = self.push_constant(PushConstant::Count) >> 63;
        (self.bits(value.to(ty).raw(wide), raw) | zero.cast(raw)).with_bits_as(ty)
    }

    pub fn global(&self, class: StorageClass, ty: Word) -> Word {
        let pointer = self.pointer(class, ty);
        let id = self.builder().id();
        let operands = vec![Operand::StorageClass(class)];
        self.builder().insert_types_global_values(
            InsertPoint::End,
            Instruction::new(Op::Variable, Some(pointer), Some(id), operands),
        );
        self.globals.borrow_mut().push(id);
        id
    }

    /// It starts as zero.
    pub fn local(&self, ty: Type) -> Local<'_> {
        let word = self.ty(ty);
        let zero = match ty.is(Kinds::BITS) {
            true => self.bits(0, ty).id,
            false => {
                *self.constants.borrow_mut().entry((word, 0)).or_insert_with(|| self.builder().constant_null(word))
            }
        };
        let to = self.pointer(StorageClass::Function, word);
        let pointer = self.builder().id();
        let operands = vec![Operand::StorageClass(StorageClass::Function), Operand::IdRef(zero)];
        self.locals.borrow_mut().push(Instruction::new(Op::Variable, Some(to), Some(pointer), operands));
        Local { module: self, pointer, ty }
    }

    pub fn variable(&self, start: Term<'_>) -> Local<'_> {
        let local = self.local(start.ty);
        local.set(start);
        local
    }

    fn read_push_constants(&self) {
        let word = self.ty(Type::Usize);
        let block = self.builder().type_struct([word; PUSHED_WORDS]);
        self.builder().decorate(block, Decoration::Block, []);
        for field in 0..PUSHED_WORDS as u32 {
            self.builder().member_decorate(block, field, Decoration::Offset, [Operand::LiteralBit32(8 * field)]);
        }
        self.pushed.set(self.global(StorageClass::PushConstant, block));
        self.push_constants.set(std::array::from_fn(|field| self.pushed_word(field).id));
    }

    pub fn pushed_word(&self, field: usize) -> Term<'_> {
        let to = self.pointer(StorageClass::PushConstant, self.ty(Type::Usize));
        let pointer = self.raw(Op::AccessChain, to, &[self.pushed.get(), self.bits(field as u64, Type::U32).id], []);
        self.op(Op::Load, Type::Usize, &[pointer])
    }

    pub fn push_constant(&self, field: PushConstant) -> Term<'_> {
        self.term(self.push_constants.get()[field as usize], Type::Usize)
    }

    fn built_in(&self, which: BuiltIn, ty: Word) -> Word {
        let variable = *self.built_ins.borrow_mut().entry(which).or_insert_with(|| {
            let variable = self.global(StorageClass::Input, ty);
            self.builder().decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(which)]);
            variable
        });
        self.raw(Op::Load, ty, &[variable], [])
    }

    pub fn first_axis(&self, which: BuiltIn) -> Term<'_> {
        let word = self.ty(Type::U32);
        let vector = self.builder().type_vector(word, 3);
        let all = self.built_in(which, vector);
        self.term(self.raw(Op::CompositeExtract, word, &[all], [Operand::LiteralBit32(0)]), Type::U32)
    }

    pub fn of_subgroup(&self, which: BuiltIn) -> Term<'_> {
        self.needs(Capability::GroupNonUniform);
        self.term(self.built_in(which, self.ty(Type::U32)), Type::U32)
    }

    /// The specialization constant that the runtime sets once it has asked the device to keep them.
    pub fn keeps_subnormals(&self) -> Term<'_> {
        let id = self.keeps_subnormals.get().unwrap_or_else(|| {
            let truth = self.ty(Type::Bool);
            let id = self.builder().spec_constant_false(truth);
            self.builder().decorate(id, Decoration::SpecId, [Operand::LiteralBit32(0)]);
            id
        });
        self.keeps_subnormals.set(Some(id));
        self.term(id, Type::Bool)
    }

    /// Like [`was_cut`](Self::was_cut), but declares it if need be.
    pub fn cut_flag(&self) -> Local<'_> {
        let flag = self.was_cut().unwrap_or_else(|| self.local(Type::Bool));
        self.was_cut.set(Some(flag.pointer));
        flag
    }

    pub fn was_cut(&self) -> Option<Local<'_>> {
        self.was_cut.get().map(|pointer| Local { module: self, pointer, ty: Type::Bool })
    }

    pub fn finish(self, group: u32) -> crate::spirv::Module {
        let mut builder = self.builder.into_inner();
        let mut capabilities = self.capabilities.into_inner();
        builder.ret().and_then(|()| builder.end_function()).expect("a block is open");
        builder.entry_point(ExecutionModel::GLCompute, self.main, "main", self.globals.into_inner());
        builder.execution_mode(self.main, ExecutionMode::LocalSize, [group, 1, 1]);
        let mut features =
            Vec::from_iter(FEATURES.iter().filter(|row| capabilities.contains(&row.0)).map(|row| row.1.to_owned()));
        for width in self.floats.into_inner() {
            features.extend(
                ["SignedZeroInfNanPreserve", "RoundingModeRTE"].map(|mode| format!("shader{mode}Float{width}")),
            );
            capabilities.extend([Capability::SignedZeroInfNanPreserve, Capability::RoundingModeRTE]);
            builder.execution_mode(self.main, ExecutionMode::SignedZeroInfNanPreserve, [width]);
            builder.execution_mode(self.main, ExecutionMode::RoundingModeRTE, [width]);
        }
        capabilities.into_iter().for_each(|capability| builder.capability(capability));
        let mut module = builder.module();
        module.functions[0].blocks[0].instructions.splice(..0, self.locals.into_inner());
        crate::spirv::Module { words: module.assemble(), features, may_fail: true }
    }
}
