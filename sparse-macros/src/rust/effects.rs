//! Effects of the loop IR, as the calls to the runtime that write, allocate, fail or finish.

use crate::Emitter;
use crate::names::{array, code, local, operand};
use proc_macro2::{Ident, Span, TokenStream};
use sparse_core::expr::Type;
use sparse_core::format::Container;
use sparse_core::ids::{FailureId, TensorId};
use sparse_core::kernel::{Returned, Role};
use sparse_core::loops::{Allocation, Effect, Failure, Finished, Value};

impl Emitter<'_> {
    pub fn effect(&self, effect: &Effect) -> TokenStream {
        if let Effect::Check { failure, fails, numbers } = effect {
            let fails = self.value(fails);
            let failure = self.failure(*failure, numbers);
            return code!(if #fails { __rt::fail(#failure)?; });
        }
        let builder = |tensor: TensorId| local("builder", tensor);
        let call = |receiver: &dyn quote::ToTokens, method: TokenStream| code!(#receiver.#method;);
        match effect.map(|operand| self.value(operand)) {
            Effect::Store { array: into, at, value, when: None } => call(&array(into), code!(store(#at, #value))),
            Effect::Store { array: into, at, value, when: Some(when) } => {
                call(&array(into), code!(store_if(#at, #value, #when)))
            }
            Effect::Prefetch { array: from, at, count } => call(&array(from), code!(prefetch(#at, #count))),
            Effect::Batch { op, arguments, count } => {
                let routine = super::values::routine(op);
                code!(__rt::elementary::each(#routine, [#(&mut #arguments),*], #count);)
            }
            Effect::Check { .. } => unreachable!("its numbers have to be widened, as they were above"),
            Effect::Allocate { tensor, shape, allocation } => self.allocate(tensor, &shape, allocation),
            Effect::Open { tensor, level, parent } => call(&builder(tensor), code!(open(#level, #parent)?)),
            Effect::Keep { tensor, level, coordinate } => call(&builder(tensor), code!(keep(#level, #coordinate)?)),
            Effect::Put { tensor, position, value } => call(&builder(tensor), code!(set(#position, #value)?)),
            Effect::Push { tensor, coordinate, value, keep } => {
                call(&local("writer", tensor), code!(push(#coordinate, #value, #keep)))
            }
            Effect::Insert { tensor, at, value } => call(&local("storage", tensor), code!(insert([#(#at),*], #value)?)),
            Effect::Drain(tensor) => {
                let workspace = local("storage", tensor);
                let operand = operand(tensor);
                code!(let #operand = #workspace.drain()?;)
            }
            Effect::Transpose { tensor, source, has_values } => {
                let source = operand(source);
                call(&builder(tensor), code!(transpose(#source, #has_values)?))
            }
            Effect::Seal(tensor) => {
                let builder = builder(tensor);
                let rank = self.kernel.tensors[tensor].format.rank();
                let operand = operand(tensor);
                code!(let #operand = #builder.seal::<#rank>()?;)
            }
            Effect::Finish { tensor, source, fill } => self.finish(tensor, source, fill),
            Effect::Reopen(tensor) => self.operand_of(tensor),
            Effect::Free(tensor) if self.kernel.tensors[tensor].role == Role::Result => {
                let made = local("made", tensor);
                code!(::core::mem::drop(#made.take());)
            }
            Effect::Free(tensor) => {
                let storage = local("storage", tensor);
                code!(::core::mem::drop(#storage);)
            }
            Effect::FindDiagonal { table, source } => {
                let table = operand(table);
                let source = self.stored(source);
                code!(let #table = __rt::Operand::slice(__rt::diagonal(#source)?);)
            }
            Effect::Remember { tensor, key } => {
                let target = self.stored(tensor);
                code!(__rt::remember(#target, &[#(#key),*]);)
            }
            Effect::Return(scalars) => self.returned(scalars),
        }
    }

    fn returned(&self, scalars: Vec<TokenStream>) -> TokenStream {
        let mut scalars = scalars.into_iter();
        let each = self.kernel.results.iter().map(|result| match *result {
            Returned::Tensor(tensor) => {
                let made = local("made", tensor);
                code!(::core::option::Option::unwrap(#made))
            }
            Returned::Variable(_) => scalars.next().expect("each is given"),
        });
        self.success(each)
    }

    /// The outcome of a kernel that gives `each` result.
    pub fn success(&self, each: impl Iterator<Item = TokenStream>) -> TokenStream {
        let results = if self.kernel.results.len() == 1 && !self.kernel.returns_tuple {
            code!(#(#each)*)
        } else {
            code!((#(#each,)*))
        };
        code!(let __results = #results; ::core::result::Result::Ok(__results))
    }

    /// The arguments of the runtime's `fail`.
    pub fn failure(&self, id: FailureId, numbers: &[Value]) -> TokenStream {
        let Failure { kind, pieces } = &self.program.failures[id];
        let kind = Ident::new(&format!("{kind:?}"), Span::mixed_site());
        let numbers = numbers.iter().map(|number| self.value(&number.cast(Type::I128)));
        code!(__rt::FailureKind::#kind, &[#(#pieces),*], &[#(#numbers),*])
    }

    fn allocate(&self, id: TensorId, sizes: &[TokenStream], allocation: Allocation<TokenStream>) -> TokenStream {
        let tensor = &self.kernel.tensors[id];
        let rank = tensor.format.rank();
        let element = self.inferred(tensor.element);
        let storage = local("storage", id);
        let levels = self.levels(id);
        let shape = code!([#(#sizes),*]);
        let slots = |constructor: TokenStream| {
            let operand = operand(id);
            code! {
                let mut #storage = __rt::Slots::<#element, #rank>::#constructor;
                let #operand = #storage.operand();
            }
        };
        match allocation {
            Allocation::Dense if !tensor.format.is_packed() => slots(code!(blocked::<#levels>(#shape)?)),
            Allocation::Dense => {
                let order = tensor.format.levels.iter().map(|level| level.dimension);
                slots(code!(dense(#shape, [#(#order),*])?))
            }
            Allocation::Like(model) => {
                let model = operand(model);
                let zeroed = (!tensor.format.is_packed()).then(|| code!(.zeroed()));
                slots(code!(counted(#shape, #model.values.count())? #zeroed))
            }
            Allocation::Window(count) => slots(code!(counted(#shape, #count)?)),
            Allocation::Best(count) => code!(let mut #storage = __rt::Best::<#element>::new(#shape, #count);),
            Allocation::Accumulators { identity, is_flagged } => {
                slots(code!(workspace(#shape, #identity, #is_flagged)?))
            }
            Allocation::List { .. } => unreachable!("only a grid has them"),
            Allocation::Workspace { identity, affordable, is_sorted, is_set } => {
                let contents = code!(__rt::Contents { is_sorted: #is_sorted, is_set: #is_set });
                let mode = local("mode", id);
                code! {
                    let mut #storage =
                        __rt::Workspace::<#element, #rank>::new(#shape, #identity, #affordable, #contents, __overrides)?;
                    let mut #storage = #storage.open();
                    let #mode = __rt::Mode::Any;
                }
            }
            Allocation::Builder { fill, entries } => {
                // Without its blocks, a result may need larger indices than its own.
                let has_blocks = !tensor.format.blocks.is_empty();
                let index = if has_blocks { self.ty(Type::Usize) } else { tensor.format.index_type.clone() };
                let builder = local("builder", id);
                let kept_shape = local("shape", id);
                code! {
                    let #kept_shape = #shape;
                    let mut #storage = __rt::Builder::<#element, #index>::new::<#levels>(#kept_shape, #fill, #entries)?;
                    let #builder = &mut #storage;
                }
            }
        }
    }

    fn finish(&self, id: TensorId, source: Finished<TokenStream>, fill: Option<TokenStream>) -> TokenStream {
        let tensor = &self.kernel.tensors[id];
        let storage = local("storage", id);
        let levels = self.levels(id);
        let index = &tensor.format.index_type;
        if tensor.is_target() {
            let target = local("source", id);
            let method = if matches!(source, Finished::Inserted) { code!(insert_into) } else { code!(replace) };
            return code!(#storage.#method(#target)?;);
        }
        let stored = match (source, tensor.format.container) {
            (Finished::Built, _) => {
                let shape = local("shape", id);
                code!(#storage.finish::<#levels, #index>(#shape)?)
            }
            (Finished::Like { model, is_written }, _) => {
                let model = self.stored(model);
                code!(#storage.into_pattern_of::<#levels, _, _, #index>(#model, #is_written)?)
            }
            (_, Container::Slice | Container::Vec) => code!(#storage.into_vec()),
            (_, Container::Array) => code!(#storage.into_array()),
            (_, Container::Tensor | Container::Filled | Container::View) => {
                code!(#storage.into_tensor::<#levels, #index>())
            }
        };
        let stored = if tensor.format.is_pattern { code!(#stored.map(|_| ())) } else { stored };
        let runtime = self.runtime();
        let whole = fill.map_or(stored.clone(), |fill| code!(#runtime::Filled::new(#stored, #fill)));
        let made = local("made", id);
        code!(#made = ::core::option::Option::Some(#whole);)
    }
}
