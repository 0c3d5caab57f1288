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
        let Combining { appends, sums, left, merge } = &region.combining;
        let has_partials = !left.is_empty();
        let left = left.iter().map(|&var| local("var", var));
        let left = code!((#(#left,)*));
        let merge = self.block(merge);
        // Without threads, what the kernel calls need not be `Sync`.
        let Some(work) = &region.work else {
            let loops = self.dispatched(region, &code!(#setup let (#from, #to) = (0_usize, #extent); #body), &left);
            return code!({ let #left = #loops?; #merge });
        };

        let copies = Vec::from_iter(sums.iter().map(|sums| local("sums", sums.tensor)));
        let totals = Vec::from_iter(sums.iter().map(|sums| operand(sums.tensor)));
        let strided = region.uses().strided;
        let units = sums.iter().filter(|sums| strided.contains(&sums.tensor)).map(|sums| assume_unit(sums.tensor));
        let give = has_partials.then(|| code!(__partials.give(__chunk, #left);));
        let each = code! {
            let (#from, #to) = (__chunk.start, __chunk.end);
            #(let #totals = #copies.part(__chunk, #totals)?;)*
            #(#units)*
            #body
            #give
        };
        let worker = |pattern: TokenStream, take: TokenStream| {
            let chunks = code!(#setup while let ::core::option::Option::Some(#pattern) = #take { #each });
            self.dispatched(region, &chunks, &code!(()))
        };
        let run = match *appends {
            Some(tensor) => {
                let builder = local("builder", tensor);
                let worker = worker(code!((__chunk, #builder)), code!(__task.take()?));
                code!(__rt::append(&__chunks, #builder, &|__task| #worker)?;)
            }
            None => {
                let worker = worker(code!(__chunk), code!(__queue.claim()));
                code!(__rt::disjoint(&__chunks, &|mut __queue| #worker)?;)
            }
        };
        let chunks = self.chunks(region, work);
        let partials = has_partials.then(|| code!(let __partials = __rt::Partials::new(&__chunks);));
        let merged = has_partials.then(|| code!(for #left in __partials.in_order() { #merge }));
        code!({
            let __chunks = #chunks;
            #partials
            #(let #copies = __rt::Sums::new(&__chunks, &#totals);)*
            #run
            #(#copies.add_up();)*
            #merged
        })
    }

    fn chunks(&self, region: &Region, work: &Work) -> TokenStream {
        let extent = self.value(&region.extent);
        let scale = self.value(&work.scale);
        let each = self.value(&work.per_coordinate);
        let slots = region.combining.sums.iter().map(|sums| sums.slots.clone()).reduce(|all, slots| all + slots);
        let split =
            match (slots.map(|slots| self.value(&slots)), region.combining.appends.map(|it| local("builder", it))) {
                (Some(slots), _) => code!(__rt::Split::Private(#slots)),
                (None, Some(builder)) => code!(#builder.split()),
                (None, None) => code!(__rt::Split::Freely),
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
        let (dispatch, arguments) = match self.kernel.options.is_unoptimised {
            true => (code!(__rt::untuned), code!()),
            false => (code!(__rt::dispatch::<#is_wide, _>), code!(__overrides, true #(&& #strided.is_unit())*,)),
        };
        code!(#dispatch(
            #arguments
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
