//! An outermost loop goes in. If it may run on threads, a worker function comes out, which the runtime calls on each.

use super::Emitter;
use super::ir::V;
use crate::expr::Type;
use crate::ids::VarId;
use crate::llvm::abi::{self, Chunk, Combining, LEFT, WORD};
use crate::loops::{Gather, Region, Work};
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
        self.declare(region.range[0], self.count(0));
        self.declare(region.range[1], extent);
        self.block(&region.body);
        if let Gather::Partials { merge, .. } = &region.gather {
            self.block(merge);
        }
    }

    fn parallel(&mut self, region: &Region, work: &Work) {
        let (number, captured) = (self.requests.regions.len(), Vec::from_iter(region.uses().vars));
        let (combining, slots) = match &region.gather {
            Gather::Nothing => (Combining::Nothing, self.count(0)),
            Gather::Append => (Combining::Append, self.count(0)),
            Gather::Sums(tensor, slots) => (Combining::Sums(*tensor), self.value(slots)),
            Gather::Partials { .. } => (Combining::Partials, self.count(0)),
        };
        self.requests.regions.push(abi::Region { combining, weights: work.tensors.clone() });
        let worker = self.worker(number, region, &captured);
        let environment = self.save(&captured);
        let [extent, scale, each] = [&region.extent, &work.scale, &work.per_coordinate].map(|value| self.value(value));
        self.attempt("region", &[self.count(number), worker, environment, extent, scale, each, slots]);
        if let Gather::Partials { left, merge } = &region.gather {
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
            // Through this pass a chunk's draft or private sums, or what the one before it left.
            let exchange = match region.gather {
                Gather::Sums(tensor, _) => emitter.new_operand(tensor),
                _ => emitter.words(LEFT),
            };
            let chunk = emitter.words(size_of::<Chunk>().div_ceil(WORD));
            let field = |emitter: &Self, offset: usize| chunk.offset(offset).load(emitter.int(64));
            let take = |emitter: &mut Self| {
                emitter.attempt("take", &[chunk, exchange]);
                field(emitter, offset_of!(Chunk, exists)).equals(1)
            };
            emitter.repeat(take, |emitter| {
                emitter.declare(region.range[0], field(emitter, offset_of!(Chunk, from)));
                emitter.declare(region.range[1], field(emitter, offset_of!(Chunk, to)));
                match region.gather {
                    Gather::Append => emitter.own.draft = Some(exchange.load(emitter.pointer())),
                    Gather::Sums(tensor, _) => emitter.bind_operand(tensor, exchange),
                    Gather::Nothing | Gather::Partials { .. } => {}
                }
                emitter.block(&region.body);
                if let Gather::Partials { left, .. } = &region.gather {
                    assert!(left.len() <= LEFT, "a fold leaves its value and a flag");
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
            (self.value(&crate::loops::Value::var(var, ty)), ty)
        }));
        values.resize(count, (self.count(0), Type::Usize));
        self.packed(&values)
    }

    fn restore(&mut self, vars: &[VarId], words: V<'c>) {
        for (number, &var) in vars.iter().enumerate() {
            self.declare(var, self.read(words.offset(number * WORD), self.var_type(var)));
        }
    }
}
