//! From the loop IR to an LLVM module.
//!
//! The module has the function `kernel`, and a worker for each region that may run on threads.
//! Each takes a frame of the runtime's, and gives an error or null. Whatever does not depend on the
//! kernel's body is left to the runtime's [services](super::abi::Services).

mod control;
mod effects;
mod elements;
mod ir;
mod lanes;
mod operands;
mod operators;
mod output;
mod regions;
mod scope;
mod shuffles;
mod statements;
mod values;
mod vectors;
mod workspaces;

use super::Assumptions;
use super::abi::{Requests, WORD};
use crate::ids::{LabelId, ScalarId, TensorId, VarId};
use crate::kernel::Kernel;
use crate::loops::{Program, Vector};
use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicType, IntType};
use inkwell::values::{BasicValue, FunctionValue};
use ir::{Ty, V, built};
use lanes::Lanes;
use std::collections::HashMap;

pub const ENTRY: &std::ffi::CStr = c"kernel";

struct Emitter<'c> {
    context: &'c Context,
    builder: &'c Builder<'c>,
    module: Module<'c>,
    kernel: &'c Kernel,
    program: &'c Program,
    assumptions: Assumptions,
    requests: Requests,
    /// The function that is being written.
    local: Function<'c>,
}

#[derive(Default)]
struct Function<'c> {
    value: Option<FunctionValue<'c>>,
    vars: HashMap<VarId, Binding<'c>>,
    scalars: HashMap<ScalarId, V<'c>>,
    scope: scope::Scope<'c>,
    labels: HashMap<LabelId, BasicBlock<'c>>,
    vectors: HashMap<Vector, V<'c>>,
    writers: HashMap<TensorId, output::Writer<'c>>,
    /// How many steps are being written at once.
    width: usize,
}

#[derive(Clone)]
enum Binding<'c> {
    /// The address of a variable, or of an array of lanes.
    Memory(V<'c>),
    Fixed(Lanes<'c>),
}

/// `finish` is given the module, which has not been verified.
pub fn emit<R>(
    kernel: &Kernel,
    program: &Program,
    assumptions: Assumptions,
    finish: impl FnOnce(&Module<'_>) -> R,
) -> (R, Requests) {
    let context = &Context::create();
    let builder = &context.create_builder();
    let module = context.create_module("sparse");
    let requests = Requests { failures: program.failures.clone(), ..Requests::default() };
    let local = Function::default();
    let mut emitter = Emitter { context, builder, module, kernel, program, assumptions, requests, local };
    emitter.function(ENTRY.to_str().expect("it is ASCII"), Linkage::External, |emitter| {
        emitter.fetch_scalars(kernel.given_scalars().map(|(id, _)| id));
        kernel.parameters().for_each(|(id, _)| emitter.fetch_operand(id));
        emitter.block(&program.body);
    });
    (finish(&emitter.module), emitter.requests)
}

impl<'c> Emitter<'c> {
    /// Writes a function of a frame and an environment, and then goes back to the one before.
    fn function(&mut self, name: &str, linkage: Linkage, write: impl FnOnce(&mut Self)) -> V<'c> {
        let ty = self.pointer().fn_type(&[self.pointer().into(); 2], false);
        let function = self.module.add_function(name, ty, Some(linkage));
        function.add_attribute(AttributeLoc::Function, self.attribute("nounwind"));
        // Without probes, a large frame could step over a stack's guard page. Windows always has them, and would take this
        // value for the name of a function to call.
        if !cfg!(windows) {
            function.add_attribute(
                AttributeLoc::Function,
                self.context.create_string_attribute("probe-stack", "inline-asm"),
            );
        }
        let outer = std::mem::replace(&mut self.local, Function { value: Some(function), ..Function::default() });
        let resume = self.builder.get_insert_block();
        let [variables, start] = ["variables", "start"].map(|name| self.new_block(name));
        self.builder.position_at_end(start);
        write(self);
        built(self.builder.build_return(Some(&self.pointer().const_zero())));
        self.builder.position_at_end(variables);
        self.jump(start);
        resume.into_iter().for_each(|block| self.builder.position_at_end(block));
        self.local = outer;
        self.wrap(function.as_global_value())
    }

    /// Its value is zero, which for `memory` means none.
    fn attribute(&self, name: &str) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0)
    }

    fn current(&self) -> FunctionValue<'c> {
        self.local.value.expect("a function is being written")
    }

    fn parameter(&self, number: u32) -> V<'c> {
        self.wrap(self.current().get_nth_param(number).expect("a function has two parameters"))
    }

    fn wrap(&self, raw: impl BasicValue<'c>) -> V<'c> {
        V { builder: self.builder, raw: raw.as_basic_value_enum() }
    }

    fn pointer(&self) -> Ty<'c> {
        self.context.ptr_type(AddressSpace::default()).into()
    }

    fn null(&self) -> V<'c> {
        self.wrap(self.pointer().const_zero())
    }

    fn int(&self, bits: u32) -> IntType<'c> {
        let bits = bits.try_into().expect("an integer has bits");
        self.context.custom_width_int_type(bits).expect("it is not too wide")
    }

    fn count(&self, number: usize) -> V<'c> {
        self.wrap(self.int(64).const_int(number as u64, false))
    }

    /// Memory that lasts as long as the function. The optimiser keeps it in registers if it can.
    fn stack_slot(&self, ty: impl BasicType<'c>, name: &str) -> V<'c> {
        let builder = self.context.create_builder();
        builder.position_at_end(self.current().get_first_basic_block().expect("the first block holds the variables"));
        self.wrap(built(builder.build_alloca(ty, name)))
    }

    fn variable(&self, start: V<'c>, name: &str) -> V<'c> {
        let address = self.stack_slot(start.ty(), name);
        address.store(start);
        address
    }

    /// Room for this many of the runtime's [`Word`](super::abi::Word)s.
    fn words(&self, count: usize) -> V<'c> {
        self.stack_slot(self.int(64).array_type((count * WORD / 8) as u32), "words")
    }

    /// Room for one of the structures that the runtime shares.
    fn room_for<X>(&self) -> V<'c> {
        self.words(size_of::<X>().div_ceil(WORD))
    }

    /// The address of these numbers or addresses, each of 64 bits.
    fn array(&self, items: &[V<'c>]) -> V<'c> {
        let array = self.stack_slot(self.int(64).array_type(items.len() as u32), "array");
        items.iter().enumerate().for_each(|(number, &item)| array.offset(8 * number).store(item));
        array
    }

    /// A constant that lasts as long as the code.
    fn table(&self, name: &str, make: impl FnOnce() -> Vec<u32>) -> V<'c> {
        self.wrap(self.module.get_global(name).unwrap_or_else(|| {
            let items = Vec::from_iter(make().into_iter().map(|item| self.int(32).const_int(item.into(), false)));
            let items = self.int(32).const_array(&items);
            let global = self.module.add_global(items.get_type(), None, name);
            global.set_initializer(&items);
            global.set_constant(true);
            global.set_linkage(Linkage::Private);
            global.set_alignment(32);
            global
        }))
    }

    fn call(&self, function: FunctionValue<'c>, arguments: &[V<'c>]) -> Option<V<'c>> {
        let arguments = Vec::from_iter(arguments.iter().map(|argument| argument.raw.into()));
        built(self.builder.build_call(function, &arguments, "")).try_as_basic_value().basic().map(|raw| self.wrap(raw))
    }

    /// `overloads` are the types that LLVM spells in the name.
    fn intrinsic(&self, name: &str, overloads: &[Ty<'c>], arguments: &[V<'c>]) -> Option<V<'c>> {
        let found = Intrinsic::find(&format!("llvm.{name}"));
        let function = found.and_then(|found| found.get_declaration(&self.module, overloads));
        self.call(function.expect("LLVM has the intrinsic"), arguments)
    }

    /// An intrinsic that is spelled with the type of its first operand, and has a value.
    fn builtin(&self, name: &str, arguments: &[V<'c>]) -> V<'c> {
        self.intrinsic(name, &[arguments[0].ty()], arguments).expect("it has a value")
    }

    fn service(&self, name: &str, result: Ty<'c>, arguments: &[V<'c>]) -> V<'c> {
        let name = super::abi::symbol(name, arguments.len());
        let function = self.module.get_function(name).unwrap_or_else(|| {
            let parameters = Vec::from_iter(arguments.iter().map(|argument| argument.ty().into()));
            let function = self.module.add_function(name, result.fn_type(&parameters, false), None);
            function.add_attribute(AttributeLoc::Function, self.attribute("nounwind"));
            function
        });
        self.call(function, arguments).expect("every service has a value")
    }

    /// Calls a service with the frame, and returns from the function if it fails.
    fn attempt(&mut self, name: &str, arguments: &[V<'c>]) {
        let error = self.service(name, self.pointer(), &[&[self.parameter(0)], arguments].concat());
        self.rarely(!error.is_null(), |emitter| {
            built(emitter.builder.build_return(Some(&error.raw)));
            emitter.unreached();
        });
    }
}
