//! An effect of the loop IR goes in, and the call to the runtime that writes, allocates, fails or finishes comes out.

use crate::Emitter;
use crate::names::{array, code, local, operand};
use proc_macro2::TokenStream;
use sparse_core::expr::Type;
use sparse_core::format::Container;
use sparse_core::ids::{FailureId, TensorId};
use sparse_core::kernel::Role;
use sparse_core::loops::{Allocation, Effect, Failure, Finish, Value};

impl Emitter<'_> {
    pub fn effect(&self, effect: Effect, values: &[Value]) -> TokenStream {
        let operands = &self.values(values);
        let all = code!(#(#operands),*);
        match effect {
            Effect::Store(into) => {
                let (into, method) = (array(into), if operands.len() > 2 { code!(store_if) } else { code!(store) });
                code!(#into.#method(#all);)
            }
            Effect::Prefetch(from) => {
                let from = array(from);
                code!(#from.prefetch(#all);)
            }
            Effect::Check(id) => {
                let (fails, failure) = (&operands[0], self.failure(id, &values[1..]));
                code!(if #fails { __rt::fail(#failure)?; })
            }
            Effect::Allocate(tensor, allocation) => self.allocate(tensor, allocation, operands),
            Effect::Open(level) => code!(__builder.open(#level, #all)?;),
            Effect::Keep(level) => code!(__builder.keep(#level, #all)?;),
            Effect::Put => code!(__builder.set(#all)?;),
            Effect::Push => code!(__writer.push(#all);),
            Effect::Insert(tensor) => {
                let (workspace, (value, at)) =
                    (local("storage", tensor), operands.split_last().expect("it has a value"));
                code!(#workspace.insert([#(#at),*], #value)?;)
            }
            Effect::Drain(tensor) => {
                let (workspace, operand) = (local("storage", tensor), operand(tensor));
                code!(let #operand = #workspace.drain()?;)
            }
            Effect::Finish(finish) => {
                let result = self.kernel.output.map_or(all, |output| self.finish(output, finish, operands));
                code!(let __result = #result; ::core::result::Result::Ok(__result))
            }
        }
    }

    /// The arguments of the runtime's `fail`.
    pub fn failure(&self, id: FailureId, numbers: &[Value]) -> TokenStream {
        let Failure { variant, pieces } = &self.program.failures[id];
        let numbers = numbers.iter().map(|number| self.value(&number.cast(Type::I128)));
        code!(#variant, &[#(#pieces),*], &[#(#numbers),*])
    }

    fn allocate(&self, id: TensorId, allocation: Allocation, operands: &[TokenStream]) -> TokenStream {
        let tensor = &self.kernel.tensors[id];
        let (rank, element) = (tensor.format.rank(), self.ty(tensor.element));
        // Without its blocks, a result may need larger indices than its own.
        let index =
            if tensor.format.blocks.is_empty() { tensor.format.index_type.clone() } else { self.ty(Type::Usize) };
        let storage = local("storage", id);
        let own = operand(id);
        let levels = self.levels(id);
        let (sizes, rest) = operands.split_at(rank);
        let shape = code!([#(#sizes),*]);
        let slots = |constructor: TokenStream| {
            code! {
                let mut #storage = __rt::Slots::<#element, #rank>::#constructor;
                let #own = #storage.operand();
            }
        };
        match allocation {
            Allocation::Dense if !tensor.format.is_packed() => slots(code!(blocked::<#levels>(#shape)?)),
            Allocation::Dense => {
                let order = tensor.format.levels.iter().map(|level| level.dimension);
                slots(code!(dense(#shape, [#(#order),*])?))
            }
            Allocation::Like(model) => {
                let (model, zeroed) = (operand(model), (!tensor.format.is_packed()).then(|| code!(.zeroed())));
                slots(code!(counted(#shape, #model.values.count())? #zeroed))
            }
            Allocation::Accumulators { flagged } => slots(code!(workspace(#shape, #(#rest,)* #flagged)?)),
            Allocation::List { .. } => unreachable!("only a grid has them"),
            Allocation::Workspace => {
                code! {
                    let mut #storage = __rt::Workspace::<#element, #rank>::new(#shape, #(#rest,)* __overrides)?;
                    let mut #storage = #storage.open();
                }
            }
            Allocation::Builder => code! {
                let __shape = #shape;
                let mut #storage = __rt::Builder::<#element, #index>::new::<#levels>(__shape, #(#rest),*)?;
                let __builder = &mut #storage;
            },
        }
    }

    fn finish(&self, id: TensorId, finish: Finish, operands: &[TokenStream]) -> TokenStream {
        let tensor = &self.kernel.tensors[id];
        let (storage, source, levels) = (local("storage", id), local("source", id), self.levels(id));
        let (is_target, index) = (tensor.role != Role::Result, &tensor.format.index_type);
        let stored = match (finish, tensor.format.container) {
            (Finish::Built, _) if is_target => code!(#storage.replace(#source)?),
            (Finish::Built, _) => code!(#storage.finish::<#levels, #index>(__shape)?),
            _ if is_target => code!(()),
            (Finish::Like(model), _) => {
                let (is_filled, holds) =
                    (self.kernel.tensors[model].format.container == Container::Filled, &operands[0]);
                let (model, stored) = (local("source", model), is_filled.then(|| code!(.stored())));
                code!(#storage.into_pattern_of::<#levels, _, _, #index>(#model #stored, #holds)?)
            }
            (_, Container::Slice | Container::Vec) => code!(#storage.into_vec()),
            (_, Container::Array) => code!(#storage.into_array()),
            (_, Container::Tensor | Container::Filled | Container::View) => {
                code!(#storage.into_tensor::<#levels, #index>())
            }
        };
        let (runtime, fill) = (self.runtime(), operands.last());
        if tensor.format.container == Container::Filled { code!(#runtime::Filled::new(#stored, #fill)) } else { stored }
    }
}
