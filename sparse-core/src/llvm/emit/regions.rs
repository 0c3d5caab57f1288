//! Outermost loops. One that may run in parallel is outlined into a worker function, which the runtime calls on each
//! thread, and which takes chunks of the range until none is left. Any other is written in place.

use super::Emitter;
use super::effects::Typed;
use super::ir::V;
use super::scope::Bound;
use crate::ids::{ScalarId, TensorId, VarId};
use crate::llvm::abi::{self, Chunk, Launch, WORD};
use crate::loops::{Combining, Region, Uses, Value, Work};
use inkwell::IntPredicate;
use inkwell::module::Linkage;
use std::mem::offset_of;

/// What a worker takes from the kernel, each in a word.
struct Captured {
    vars: Vec<VarId>,
    scalars: Vec<ScalarId>,
    /// By the addresses of their fields.
    tensors: Vec<TensorId>,
}

impl<'c> Emitter<'c> {
    pub(super) fn region(&mut self, region: &Region) {
        if let Some(work) = &region.work {
            return self.parallel(region, work);
        }
        self.scoped(|emitter| {
            emitter.statements(&region.setup);
            let extent = emitter.value(&region.extent);
            emitter.declare(region.range.start, emitter.count(0));
            emitter.declare(region.range.end, extent);
            emitter.block(&region.body);
        });
        self.block(&region.combining.merge);
    }

    fn parallel(&mut self, region: &Region, work: &Work) {
        let Combining { appends, sums, left, merge } = &region.combining;
        let totals = Vec::from_iter(sums.iter().map(|sums| sums.tensor));
        let Uses { vars, scalars, mut tensors, .. } = region.uses();
        tensors.extend(&totals);
        let captured =
            Captured { vars: Vec::from_iter(vars), scalars: Vec::from_iter(scalars), tensors: Vec::from_iter(tensors) };
        let number = self.requests.regions.len();
        let described = work.weights.iter().map(|weight| weight.tensor).chain(totals.iter().copied());
        let described = Vec::from_iter(described.map(|tensor| self.operand(tensor).address));
        self.requests.regions.push(abi::Region { weights: work.weights.clone(), sums: totals, left: left.len() });

        let worker = self.worker(number, region, &captured);
        let partial = self.words(left.len());
        let slots = Value::sum(sums.iter().map(|sums| sums.slots.clone()));
        let launch = self.room_for::<Launch>();
        let fields = [
            (offset_of!(Launch, worker), worker),
            (offset_of!(Launch, captured), self.capture(&captured)),
            (offset_of!(Launch, extent), self.value(&region.extent)),
            (offset_of!(Launch, scale), self.value(&work.scale)),
            (offset_of!(Launch, per_coordinate), self.value(&work.per_coordinate)),
            (offset_of!(Launch, slots), self.value(&slots)),
            (offset_of!(Launch, builder), appends.map_or(self.null(), |tensor| self.builder_of(tensor))),
            (offset_of!(Launch, tensors), self.array(&described)),
            (offset_of!(Launch, left), partial),
        ];
        fields.into_iter().for_each(|(offset, value)| launch.offset(offset).store(value));
        self.attempt("region", &[self.count(number), launch]);
        if left.is_empty() {
            return self.block(merge);
        }
        let word = self.int(64).into();
        let has_more = self.variable(self.count(1), "has_more");
        self.repeat(
            |_| has_more.load(word).compare(IntPredicate::NE, 0),
            |emitter| {
                emitter.restore(left, partial);
                emitter.block(merge);
                let arguments = [emitter.parameter(0), partial, emitter.count(left.len())];
                has_more.store(emitter.service("partial", word, &arguments));
            },
        );
    }

    fn worker(&mut self, number: usize, region: &Region, captured: &Captured) -> V<'c> {
        let Combining { appends, sums, left, .. } = &region.combining;
        self.function(&format!("worker{number}"), Linkage::Internal, |emitter| {
            emitter.unpack(captured);
            emitter.statements(&region.setup);
            let chunk = emitter.room_for::<Chunk>();
            let count = |emitter: &Self, offset: usize| chunk.offset(offset).load(emitter.int(64));
            let address = |emitter: &Self, offset: usize| chunk.offset(offset).load(emitter.pointer());
            let take = |emitter: &mut Self| {
                emitter.attempt("take", &[chunk]);
                count(emitter, offset_of!(Chunk, exists)).equals(1)
            };
            emitter.repeat(take, |emitter| {
                emitter.declare(region.range.start, count(emitter, offset_of!(Chunk, from)));
                emitter.declare(region.range.end, count(emitter, offset_of!(Chunk, to)));
                if let Some(tensor) = *appends {
                    let builder = address(emitter, offset_of!(Chunk, builder));
                    emitter.local.scope.bind(tensor, Bound::Builder(builder));
                }
                for (place, sums) in sums.iter().enumerate() {
                    let part = emitter.new_operand(sums.tensor);
                    emitter.attempt("sums", &[chunk, emitter.count(place), part]);
                    emitter.bind_operand(sums.tensor, part);
                }
                emitter.block(&region.body);
                let values = emitter.saved(left);
                emitter.pack(address(emitter, offset_of!(Chunk, left)), &values);
            });
        })
    }

    /// The address of the words that a worker [unpacks](Self::unpack).
    fn capture(&mut self, Captured { vars, scalars, tensors }: &Captured) -> V<'c> {
        let mut values = self.saved(vars);
        values
            .extend(scalars.iter().map(|id| Typed { value: self.local.scalars[id], ty: self.kernel.scalars[*id].ty }));
        let words = self.words(values.len() + tensors.len());
        self.pack(words, &values);
        for (number, &tensor) in (values.len()..).zip(tensors) {
            words.offset(number * WORD).store(self.operand(tensor).address);
        }
        words
    }

    fn unpack(&mut self, Captured { vars, scalars, tensors }: &Captured) {
        let words = self.parameter(1);
        self.restore(vars, words);
        for (number, &id) in (vars.len()..).zip(scalars) {
            self.local.scalars.insert(id, self.read(words.offset(number * WORD), self.kernel.scalars[id].ty));
        }
        for (number, &tensor) in (vars.len() + scalars.len()..).zip(tensors) {
            self.bind_operand(tensor, words.offset(number * WORD).load(self.pointer()));
        }
    }

    fn saved(&mut self, vars: &[VarId]) -> Vec<Typed<'c>> {
        Vec::from_iter(vars.iter().map(|&var| {
            let ty = self.var_type(var);
            Typed { value: self.value(&Value::var(var, ty)), ty }
        }))
    }

    fn restore(&mut self, vars: &[VarId], words: V<'c>) {
        for (number, &var) in vars.iter().enumerate() {
            self.declare(var, self.read(words.offset(number * WORD), self.var_type(var)));
        }
    }
}
