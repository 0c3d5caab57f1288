//! Outermost loops. One that may run in parallel is outlined into a worker function, which the runtime calls on each
//! thread, and which takes chunks of the range until none is left. Any other is written in place.

use super::Emitter;
use super::effects::Typed;
use super::ir::V;
use crate::expr::Type;
use crate::ids::VarId;
use crate::llvm::abi::{self, Chunk, LEFT, WORD};
use crate::loops::{Combining, Region, Value, Work};
use inkwell::IntPredicate;
use inkwell::module::Linkage;
use std::mem::offset_of;

impl<'c> Emitter<'c> {
    pub(super) fn region(&mut self, region: &Region) {
        if let Some(work) = &region.work {
            return self.parallel(region, work);
        }
        self.block(&region.setup);
        let extent = self.value(&region.extent);
        self.declare(region.range.start, self.count(0));
        self.declare(region.range.end, extent);
        self.block(&region.body);
        if let Combining::Partials { merge, .. } = &region.combining {
            self.block(merge);
        }
    }

    fn parallel(&mut self, region: &Region, work: &Work) {
        let number = self.requests.regions.len();
        let captured = Vec::from_iter(region.uses().vars);
        let (combining, slots) = match &region.combining {
            Combining::Nothing => (abi::Combining::Nothing, self.count(0)),
            Combining::Append(_) => (abi::Combining::Append, self.count(0)),
            Combining::Sums { tensor, slots } => (abi::Combining::Sums(*tensor), self.value(slots)),
            Combining::Partials { .. } => (abi::Combining::Partials, self.count(0)),
        };
        self.requests.regions.push(abi::Region { combining, weights: work.weights.clone() });
        let worker = self.worker(number, region, &captured);
        let environment = self.save(&captured);
        let [extent, scale, each] = [&region.extent, &work.scale, &work.per_coordinate].map(|value| self.value(value));
        self.attempt("region", &[self.count(number), worker, environment, extent, scale, each, slots]);
        if let Combining::Partials { left, merge } = &region.combining {
            let words = self.words(LEFT);
            self.repeat(
                |emitter| {
                    emitter.service("partial", extent.ty(), &[emitter.parameter(0), words]).compare(IntPredicate::NE, 0)
                },
                |emitter| {
                    emitter.restore(left, words);
                    emitter.block(merge);
                },
            );
        }
    }

    fn worker(&mut self, number: usize, region: &Region, captured: &[VarId]) -> V<'c> {
        let uses = region.uses();
        self.function(&format!("worker{number}"), Linkage::Internal, |emitter| {
            emitter.restore(captured, emitter.parameter(1));
            emitter.fetch_scalars(uses.scalars);
            uses.tensors.into_iter().for_each(|tensor| emitter.fetch_operand(tensor));
            emitter.block(&region.setup);
            // Through this pass a chunk's builder or private sums, or what the one before it left.
            let exchange = match region.combining {
                Combining::Sums { tensor, .. } => emitter.new_operand(tensor),
                _ => emitter.words(LEFT),
            };
            let chunk = emitter.words(size_of::<Chunk>().div_ceil(WORD));
            let field = |emitter: &Self, offset: usize| chunk.offset(offset).load(emitter.int(64));
            let take = |emitter: &mut Self| {
                emitter.attempt("take", &[chunk, exchange]);
                field(emitter, offset_of!(Chunk, exists)).equals(1)
            };
            emitter.repeat(take, |emitter| {
                emitter.declare(region.range.start, field(emitter, offset_of!(Chunk, from)));
                emitter.declare(region.range.end, field(emitter, offset_of!(Chunk, to)));
                match region.combining {
                    Combining::Append(tensor) => {
                        _ = emitter.local.builders.insert(tensor, exchange.load(emitter.pointer()))
                    }
                    Combining::Sums { tensor, .. } => emitter.bind_operand(tensor, exchange),
                    Combining::Nothing | Combining::Partials { .. } => {}
                }
                emitter.block(&region.body);
                if let Combining::Partials { left, .. } = &region.combining {
                    assert!(left.len() <= LEFT, "a reduction leaves its value and a flag");
                    exchange.store(emitter.save_as(left, LEFT).load(emitter.int(8 * (LEFT * WORD) as u32)));
                }
            });
        })
    }

    fn save(&mut self, vars: &[VarId]) -> V<'c> {
        self.save_as(vars, vars.len())
    }

    /// The address of `count` words, of which the first hold these variables.
    fn save_as(&mut self, vars: &[VarId], count: usize) -> V<'c> {
        let mut values = Vec::from_iter(vars.iter().map(|&var| {
            let ty = self.var_type(var);
            Typed { value: self.value(&Value::var(var, ty)), ty }
        }));
        values.resize(count, Typed { value: self.count(0), ty: Type::Usize });
        self.packed(&values)
    }

    fn restore(&mut self, vars: &[VarId], words: V<'c>) {
        for (number, &var) in vars.iter().enumerate() {
            self.declare(var, self.read(words.offset(number * WORD), self.var_type(var)));
        }
    }
}
