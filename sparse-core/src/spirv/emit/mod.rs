//! Translates one phase of a schedule into a compute module, in which each invocation handles one item.

mod casts;
mod complex;
mod control;
mod floats;
mod memory;
mod module;
mod operators;
mod subnormals;
mod term;

use super::schedule::{GROUP, Meeting, Phase, Shared};
use super::{CUT_SHORT, FIRST_FAILURE};
use crate::expr::{Kinds, Op, Type};
use crate::ids::{Id, VarId};
use crate::loops::{Array, Effect, Stmt, Value, ValueKind};
use module::{Local, Module, PushConstant};
use rspirv::spirv::{self, BuiltIn, StorageClass, Word};
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use term::Term;

struct Emitter<'m> {
    module: &'m Module,
    items: &'m HashMap<Array, Type>,
    /// What stands for `usize`.
    index: Type,
    addresses: HashMap<Array, Term<'m>>,
    shared: HashMap<Array, Word>,
    /// The phase's inputs, and its item.
    given: Vec<(ValueKind, Term<'m>)>,
    locals: RefCell<HashMap<VarId, Local<'m>>>,
}

/// The type in which a module reckons what the phase has as `usize`.
#[derive(Clone, Copy)]
pub enum Width {
    Narrow,
    Full,
}

/// Each of the parameters starts on a word of 8 bytes.
pub fn emit(phase: &Phase, items: &HashMap<Array, Type>, width: Width) -> super::Module {
    let module = Module::new();
    let index = if let Width::Narrow = width { Type::U32 } else { Type::Usize };
    let [skipped, count] = [PushConstant::First, PushConstant::Count].map(|it| module.push_constant(it).cast(index));
    let first = skipped + module.first_axis(BuiltIn::WorkgroupId).cast(index) * GROUP as i64;
    let mut given = Vec::new();
    let place = match phase.subgroup {
        None => module.first_axis(BuiltIn::LocalInvocationId),
        // Vulkan does not say which invocations share a subgroup, so they are numbered by that.
        Some(var) => {
            let [size, number, lane] = [BuiltIn::SubgroupSize, BuiltIn::SubgroupId, BuiltIn::SubgroupLocalInvocationId]
                .map(|which| module.of_subgroup(which));
            given.push((ValueKind::Var(var), size.cast(index)));
            number * size + lane
        }
    };
    let item = first + place.cast(index);
    given.push((ValueKind::Var(phase.item), item));

    let (arrays, inputs) = phase.parameters();
    let mut words = 0;
    let mut next = |ty: Type| {
        words += ty.size().div_ceil(8);
        module.parameter(words - ty.size().div_ceil(8), ty)
    };
    let addresses = arrays.into_iter().map(|array| (array, next(Type::Usize))).collect();
    given.extend(inputs.into_iter().map(|input| (input.kind, next(input.ty).cast(reckoned(input.ty, index)))));
    let shared = phase.shared.iter().map(|&Shared { array, length }| {
        let item = module.ty(items[&array]);
        let length = module.bits(length as u64, Type::U32).id;
        let all = module.builder().type_array(item, length);
        (array, module.global(StorageClass::Workgroup, all))
    });
    let shared = shared.collect();
    let emitter = Emitter { module: &module, items, index, addresses, shared, given, locals: RefCell::default() };

    module.when(item.lt(count), || emitter.block(&phase.work));
    for stage in &phase.stages {
        emitter.meet(&stage.meeting);
        emitter.block(&stage.block);
    }
    if let Some(was_cut) = module.was_cut() {
        module.when(was_cut.get(), || if phase.is_bounded { module.give_up() } else { module.fail(CUT_SHORT, None) });
    }
    super::Module { may_fail: phase.may_fail(), ..module.finish(GROUP as u32) }
}

fn reckoned(ty: Type, index: Type) -> Type {
    if ty == Type::Usize { index } else { ty }
}

impl<'m> Emitter<'m> {
    fn local(&self, var: VarId, ty: Type) -> Local<'m> {
        *self.locals.borrow_mut().entry(var).or_insert_with(|| self.module.local(reckoned(ty, self.index)))
    }

    fn meet(&self, meeting: &Meeting) {
        match meeting {
            Meeting::None => {}
            Meeting::Barrier => self.module.barrier(),
            Meeting::Shuffle { distance, from, into } => {
                let size = self.module.of_subgroup(BuiltIn::SubgroupSize);
                self.module.when(size.gt(*distance as i64), || {
                    for (from, into) in from.iter().zip(into) {
                        let into = self.local(into.variable().expect("it is one"), into.ty);
                        into.set(self.value(from).shuffled_up(*distance));
                    }
                });
            }
        }
    }

    fn block(&self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&self, stmt: &Stmt) {
        let module = self.module;
        match stmt {
            Stmt::Let(var, value) => self.local(*var, value.ty).set(self.value(value)),
            Stmt::Set(place, value) => {
                self.local(place.variable().expect("it is one"), place.ty).set(self.value(value))
            }
            Stmt::If(condition, then, otherwise) => {
                module.branch(self.value(condition), || self.block(then), || self.block(otherwise))
            }
            Stmt::While(condition, body) => module.repeat(|| self.value(condition), || self.block(body)),
            Stmt::Do(effect) => self.effect(effect.map(|operand| self.value(operand))),
            _ => unreachable!("a phase has no such statement"),
        }
    }

    fn effect(&self, effect: Effect<Term<'m>>) {
        match effect {
            Effect::Store { array, at, value, when: None } => {
                let item = value.cast(self.items[&array]);
                match self.in_group(array, at) {
                    Some(pointer) => self.module.effect(spirv::Op::Store, &[pointer, item.id], []),
                    None => self.module.store(self.address(array, at), item),
                }
            }
            Effect::Check { failure, fails, numbers } => self
                .module
                .when(fails, || self.module.fail(FIRST_FAILURE + failure.number() as u32, numbers.first().copied())),
            _ => unreachable!("the host does the others"),
        }
    }

    fn in_group(&self, array: Array, at: Term<'m>) -> Option<Word> {
        let all = *self.shared.get(&array)?;
        let module = self.module;
        let pointer = module.pointer(StorageClass::Workgroup, module.ty(self.items[&array]));
        Some(module.raw(spirv::Op::AccessChain, pointer, &[all, at.cast(Type::U32).id], []))
    }

    fn address(&self, array: Array, at: Term<'m>) -> Term<'m> {
        self.addresses[&array] + (at.cast(Type::Usize) << i64::from(self.items[&array].size().ilog2()))
    }

    fn load(&self, array: Array, ty: Type, at: Term<'m>, when: Option<Term<'m>>) -> Term<'m> {
        let module = self.module;
        let stored = self.items[&array];
        match (self.in_group(array, at), when) {
            (Some(pointer), _) => module.op(spirv::Op::Load, stored, &[pointer]).cast(ty),
            (None, None) => module.load(self.address(array, at), stored).cast(ty),
            // The report of a failure is always safe to read, so reading that instead saves a branch.
            (None, Some(when)) => {
                let address = when.select(self.address(array, at), module.push_constant(PushConstant::Faults));
                when.select(module.load(address, stored).cast(ty), 0)
            }
        }
    }

    fn seek(&self, array: Array, range: Range<Term<'m>>, target: Term<'m>) -> Term<'m> {
        let [low, high] = [range.start, range.end].map(|end| self.module.variable(end));
        self.module.repeat(
            || low.get().lt(high.get()),
            || {
                let middle = (low.get() + high.get()) >> 1;
                let is_below = self.load(array, self.index, middle, None).lt(target);
                low.set(low.get().unless(is_below, middle + 1));
                high.set(middle.unless(is_below, high.get()));
            },
        );
        low.get()
    }

    fn values(&self, values: &[Value]) -> Vec<Term<'m>> {
        values.iter().map(|value| self.value(value)).collect()
    }

    fn value(&self, value: &Value) -> Term<'m> {
        if let Some(&(_, term)) = self.given.iter().find(|(given, _)| *given == value.kind) {
            return term;
        }
        let x = self.values(&value.operands);
        let ty = reckoned(value.ty, self.index);
        match value.kind {
            // What is past every count stays so.
            ValueKind::Const(number) if ty != value.ty => {
                self.module.bits(number.int().min(u32::MAX.into()) as u64, ty)
            }
            ValueKind::Const(constant) => self.module.constant(constant, ty),
            ValueKind::Var(var) => self.local(var, ty).get(),
            ValueKind::Load(array) => self.load(array, ty, x[0], x.get(1).copied()),
            ValueKind::Seek { array, .. } => self.seek(array, x[0]..x[1], x[2]),
            ValueKind::Apply(op @ (Op::Div | Op::Rem))
                if ty.is(Kinds::UNSIGNED) && value.operands[1].truth() == Some(true) =>
            {
                self.module.op(if op == Op::Div { spirv::Op::UDiv } else { spirv::Op::UMod }, ty, &[x[0].id, x[1].id])
            }
            ValueKind::Apply(op) => operators::apply(op, ty, &x),
            ValueKind::Seldom => x[0],
            ValueKind::Accumulate => operators::apply(Op::Add, ty, &x),
            ValueKind::Select => x[0].select(x[1], x[2]),
            _ => unreachable!("a phase has no such value"),
        }
    }
}
