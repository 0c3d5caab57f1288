//! Prints an outermost loop. Its range is split into chunks for threads, and its body is compiled once for each kind of
//! processor.

use crate::Emitter;
use crate::names::{code, local, operand};
use proc_macro2::TokenStream;
use sparse_core::ids::TensorId;
use sparse_core::loops::{Combining, Region, Work};

impl Emitter<'_> {
    pub fn region(&self, region: &Region) -> TokenStream {
        let extent = self.value(&region.extent);
        let from = local("var", region.range.start);
        let to = local("var", region.range.end);
        let setup = self.block(&region.setup);
        let body = self.block(&region.body);
        let (left, merge) = match &region.combining {
            Combining::Partials { left, merge } => {
                (Vec::from_iter(left.iter().map(|&var| local("var", var))), self.block(merge))
            }
            _ => Default::default(),
        };
        let left = code!((#(#left,)*));
        // Without threads, what the kernel calls need not be `Sync`.
        let Some(work) = &region.work else {
            let loops = self.dispatched(region, &code!(#setup let (#from, #to) = (0, #extent); #body), &left);
            return code!({ let #left = #loops?; #merge });
        };
        let worker = |pattern: TokenStream, take: TokenStream, start: TokenStream, end: TokenStream| {
            let chunks = code!(#setup while let ::core::option::Option::Some(#pattern) = #take { #start #body #end });
            self.dispatched(region, &chunks, &code!(()))
        };
        let range = code!((#from, #to));
        let nothing = TokenStream::new;
        let run = match &region.combining {
            Combining::Nothing => {
                let worker = worker(range, code!(__chunks.take()), nothing(), nothing());
                code!(__rt::disjoint(&__chunks, &|| #worker)?;)
            }
            &Combining::Append(tensor) => {
                let builder = local("builder", tensor);
                let worker = worker(code!((#range, #builder)), code!(__task.take()?), nothing(), nothing());
                code!(__rt::append(&__chunks, #builder, &|__task| #worker)?;)
            }
            &Combining::Sums { tensor, .. } => {
                let total = operand(tensor);
                let is_strided = region.uses().strided.contains(&tensor);
                let start = if is_strided { assume_unit(tensor) } else { nothing() };
                let worker = worker(code!((#range, #total)), code!(__task.take(#total)?), start, nothing());
                code!(__rt::sums(&__chunks, #total, &|__task| #worker)?;)
            }
            Combining::Partials { .. } => {
                let worker = worker(range, code!(__task.take()), nothing(), code!(__task.give(#left);));
                code!(for #left in __rt::partials(&__chunks, &|__task| #worker)? { #merge })
            }
        };
        let chunks = self.chunks(region, work);
        code!({ let __chunks = #chunks; #run })
    }

    fn chunks(&self, region: &Region, work: &Work) -> TokenStream {
        let extent = self.value(&region.extent);
        let scale = self.value(&work.scale);
        let each = self.value(&work.per_coordinate);
        let split = match &region.combining {
            Combining::Sums { slots, .. } => {
                let slots = self.value(slots);
                code!(__rt::Split::Private(#slots))
            }
            &Combining::Append(tensor) => {
                let builder = local("builder", tensor);
                code!(#builder.split())
            }
            _ => code!(__rt::Split::Freely),
        };
        let tensors = work.weights.iter().map(|weight| operand(weight.tensor));
        let strides = work.weights.iter().map(|weight| weight.stride);
        code!(__rt::Chunks::split(#extent, #scale, #split, &|__at| {
            __at.saturating_mul(#each) #(.saturating_add(#tensors.entries_before(__at.saturating_mul(#strides))))*
        }))
    }

    /// Runs `loops` in the copy that suits the processor and the strides, and gives `result`.
    fn dispatched(&self, region: &Region, loops: &TokenStream, result: &TokenStream) -> TokenStream {
        let uses = region.uses();
        // The optimiser must assume that any store changes what a closure has only borrowed.
        let borrowed = uses.vars.iter().map(|&var| local("var", var));
        let borrowed = borrowed.chain(uses.scalars.iter().map(|&scalar| local("scalar", scalar)));
        let borrowed = Vec::from_iter(borrowed.chain(uses.tensors.iter().map(|&tensor| operand(tensor))));
        let strided = uses.strided.iter().map(|&tensor| operand(tensor));
        let units = uses.strided.iter().copied().map(assume_unit);
        let is_wide = uses.wide_vectors;
        code!(__rt::dispatch::<#is_wide, _>(
            __overrides,
            true #(&& #strided.is_unit())*,
            #[inline(always)]
            |__tuning| {
                let __tuned = __tuning.is_tuned();
                #(let #borrowed = #borrowed;)*
                #(#units)*
                #loops
                ::core::result::Result::Ok(#result)
            },
        ))
    }
}

fn assume_unit(tensor: TensorId) -> TokenStream {
    let operand = operand(tensor);
    code!(let #operand = #operand.assuming(__tuned);)
}
