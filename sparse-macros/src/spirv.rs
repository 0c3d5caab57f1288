//! Expands a kernel for a device. Its SPIR-V modules are embedded as byte strings, and each step of its schedule
//! becomes a call to the runtime's `Job`.

use crate::Emitter;
use crate::names::{code, key, local, operand};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use sparse_core::Compiled;
use sparse_core::ids::Id;
use sparse_core::kernel::Returned;
use sparse_core::loops::Value;
use sparse_core::spirv::schedule::library::{self, DIGIT, SCANNED};
use sparse_core::spirv::schedule::{GROUP, Phase, Step};
use sparse_core::spirv::{CUT_SHORT, FIRST_FAILURE, HEADER_WORDS, Module, PUSHED_WORDS, Width, emit};

pub fn function_body(compiled: &Compiled) -> syn::Result<TokenStream> {
    let schedule = compiled.schedule()?;
    let emitter = Emitter { on_device: Some(&schedule.items), ..Emitter::on_host(compiled) };
    let mut host = Host { emitter: &emitter, modules: Vec::new() };
    let steps = host.steps(&schedule.steps);
    let name = &compiled.kernel().name;
    let modules = host.modules.iter().map(literal);
    let parameters = compiled.kernel().parameters();
    let bindings = parameters.map(|(id, tensor)| {
        let operand = operand(id);
        let source = local("source", id);
        let name = &tensor.name;
        let rank = tensor.format.rank();
        let number = id.number();
        code!(let #operand = __job.bind::<_, #rank>(#number, #name, #source)?;)
    });
    let (first, _) = compiled.kernel().parameters().next().expect("the parser has found a tensor on a device");
    let first = local("source", first);
    Ok(emitter.function_body(code! {
        let __tuned = false;
        __rt::attempt(|| unsafe {
            use __rt::Module;
            let __job = __rt::Job::new(#name, #first.device(), const { &[#(#modules),*] })?;
            #(#bindings)*
            #steps
        })
    }))
}

/// The modules and the numbers that the runtime shares with the compiler.
pub fn device_library() -> TokenStream {
    let (phases, items) = library::library();
    let modules = phases.iter().map(|(name, phase)| {
        let name = Ident::new(name, Span::call_site());
        let module = literal(&emit(phase, &items, Width::Full));
        code!(const #name: Module = #module;)
    });
    let codes = [("CUT_SHORT", CUT_SHORT), ("FIRST_FAILURE", FIRST_FAILURE)];
    let sizes = [
        ("GROUP", GROUP),
        ("SCANNED", SCANNED),
        ("DIGIT", DIGIT),
        ("HEADER_WORDS", HEADER_WORDS),
        ("PUSHED_WORDS", PUSHED_WORDS),
    ];
    let numbers = codes.map(|(name, code)| (name, code as usize)).into_iter().chain(sizes).map(|(name, number)| {
        let name = Ident::new(name, Span::call_site());
        code!(pub(super) const #name: usize = #number;)
    });
    modules.chain(numbers).collect()
}

/// A byte string takes rustc much less time than a list of words.
fn literal(Module { words, features, may_fail }: &Module) -> TokenStream {
    let bytes = Literal::byte_string(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
    code!(Module { bytes: #bytes, features: &[#(#features),*], may_fail: #may_fail })
}

struct Host<'a> {
    emitter: &'a Emitter<'a>,
    modules: Vec<Module>,
}

impl Host<'_> {
    fn steps(&mut self, steps: &[Step]) -> TokenStream {
        steps.iter().map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &Step) -> TokenStream {
        let emitter = self.emitter;
        let call = |method: TokenStream, arguments: &[TokenStream]| code!(__job.#method(#(#arguments),*)?;);
        match step {
            Step::Host(stmt) => emitter.block(std::slice::from_ref(stmt)),
            Step::If(condition, then, otherwise) => {
                let condition = emitter.value(condition);
                let then = self.steps(then);
                let otherwise = self.steps(otherwise);
                code!(if #condition { #then } else { #otherwise })
            }
            Step::While(condition, body) => {
                let condition = emitter.value(condition);
                let body = self.steps(body);
                code!(while #condition { #body })
            }
            Step::Admit(tensor, shape) => {
                let ty = emitter.owned(*tensor);
                let number = tensor.number();
                let shape = emitter.values(shape);
                code!(__job.admit::<#ty>(#number, &[#(#shape),*])?;)
            }
            Step::Fits(tensor, count) => {
                let number = tensor.number();
                call(code!(fits), &[code!(#number), emitter.value(count)])
            }
            Step::Repack(tensor, _, fill) => {
                // On a device, a pattern has `bool`s.
                let format = &emitter.kernel.tensors[*tensor].format;
                let runtime = emitter.runtime();
                let levels = emitter.levels(*tensor);
                let index = &format.index_type;
                let bools = code!(#runtime::Tensor<::core::primitive::bool, #levels, #index>);
                let ty = if format.is_pattern { bools } else { emitter.owned(*tensor) };
                let number = tensor.number();
                let fill = emitter.value(fill);
                code!(__job.repack::<#ty>(#number, #fill)?;)
            }
            Step::Reserve(array, count) => {
                let item = emitter.on_device.expect("it is for a device")[array].size();
                call(code!(reserve), &[key(*array), emitter.value(count), code!(#item)])
            }
            Step::Zero(array) => call(code!(zero), &[key(*array)]),
            Step::Release(array) => {
                let array = key(*array);
                code!(__job.release(#array);)
            }
            Step::Share { from, to } => {
                let from = key(*from);
                let to = key(*to);
                code!(__job.share(#from, #to);)
            }
            Step::Describe { number, failure, later } => {
                let failure = emitter.failure(*failure, later);
                code!(__job.describe(#number, #failure);)
            }
            Step::Run(phase) => call(code!(run), &self.phase(phase)),
            Step::Kept { array, patterns, numbers, steps } => {
                let array = key(*array);
                let patterns = patterns.iter().copied().map(key);
                let numbers = emitter.values(numbers);
                let steps = self.steps(steps);
                code!(__job.kept(#array, &[#(#patterns),*], &[#(#numbers),*], || { #steps ::core::result::Result::Ok(()) })?;)
            }
            Step::Scan(array) => call(code!(scan), &[key(*array)]),
            Step::Locate { offsets, total, firsts } => {
                call(code!(locate), &[key(*offsets), emitter.value(total), key(*firsts)])
            }
            Step::Sort { keys, order } => {
                let arrays = keys.iter().map(|&(array, _)| key(array));
                let bounds = keys.iter().map(|(_, bound)| emitter.value(bound));
                call(code!(sort), &[code!(&[#((#arrays, #bounds)),*]), key(*order)])
            }
            Step::Check => call(code!(check), &[]),
            Step::Return(values) => self.results(values),
        }
    }

    /// Its number among the kernel's.
    fn module(&mut self, phase: &Phase, width: Width) -> usize {
        let module = emit(phase, self.emitter.on_device.expect("it is for a device"), width);
        self.modules.iter().position(|other| *other == module).unwrap_or_else(|| {
            self.modules.push(module);
            self.modules.len() - 1
        })
    }

    fn phase(&mut self, phase: &Phase) -> [TokenStream; 5] {
        let full = self.module(phase, Width::Full);
        let mut number = code!(#full);
        if phase.is_narrow.truth().is_none() {
            let narrow = self.module(phase, Width::Narrow);
            let is_narrow = self.emitter.value(&phase.is_narrow);
            number = code!(if #is_narrow { #narrow } else { #full });
        }
        let (arrays, inputs) = phase.parameters();
        let arrays = arrays.into_iter().map(key);
        let inputs = self.emitter.values(&inputs);
        [
            number,
            self.emitter.value(&phase.count),
            self.emitter.value(&phase.steps),
            code!(&[#(#arrays),*]),
            code!(&[#(__rt::Input::new(&#inputs)),*]),
        ]
    }

    fn results(&self, values: &[Value]) -> TokenStream {
        let emitter = self.emitter;
        let each = emitter.kernel.results.iter().zip(emitter.values(values)).map(|(result, value)| match *result {
            Returned::Tensor(tensor) => {
                let ty = emitter.owned(tensor);
                let number = tensor.number();
                let fill = if emitter.kernel.tensors[tensor].format.is_pattern { code!(()) } else { value };
                code!(__job.take::<#ty>(#number, #fill))
            }
            Returned::Variable(_) => value,
        });
        let success = emitter.success(each);
        code!(__job.check()?; #success)
    }
}
