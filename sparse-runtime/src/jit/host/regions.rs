//! Splits a region into chunks, and runs its worker on rayon, each time with a frame of its own.

use super::{Call, Fields, Frame, Temporary, with_type};
use crate::support::builder::UntypedBuilder;
use crate::support::chain::chain;
use crate::support::partials::add_to;
use crate::support::{self, Chunks, Outcome, Split};
use sparse_core::llvm::abi::{self, Chunk, Combining, LEFT, Word};
use sparse_core::loops::Weight;

/// Ends a worker's chunk and gives it the next, if any is left. It takes the address where the worker leaves a partial
/// result, or finds the fields of its private sums.
pub(super) type NextChunk<'a> = dyn FnMut(*mut u8) -> Outcome<Option<Claimed>> + 'a;

#[derive(Clone, Copy, Default)]
pub(super) struct Claimed {
    from: usize,
    to: usize,
    /// For the chunk's part of a sparse output, if there is one.
    builder: Option<*mut UntypedBuilder>,
}

impl Claimed {
    fn range((from, to): (usize, usize)) -> Self {
        Self { from, to, builder: None }
    }
}

pub(super) struct Work {
    pub extent: usize,
    pub scale: usize,
    pub per_coordinate: usize,
    /// How many slots each chunk's private sums would take.
    pub slots: usize,
}

struct Worker<'a> {
    call: &'a Call<'a>,
    outer: &'a [Temporary],
    function: abi::Function,
    captured: *const Word,
}

// SAFETY: nothing writes the captured variables while the workers run.
unsafe impl Sync for Worker<'_> {}

impl Worker<'_> {
    fn run(&self, next_chunk: &mut NextChunk<'_>) -> Outcome {
        let mut next_chunk = |exchange| next_chunk(exchange);
        let mut frame = Frame::new(self.call, self.outer, std::ptr::null_mut());
        frame.next_chunk = Some(&mut next_chunk);
        // SAFETY: `region`, which alone makes workers, was promised this function and what it captures.
        unsafe { frame.enter(self.function, self.captured) }
    }
}

impl Frame<'_> {
    /// # Safety
    /// Compiled code asks for this, with the worker of the region with this number and its variables.
    pub(super) unsafe fn region(
        &mut self,
        number: usize,
        function: abi::Function,
        captured: *const Word,
        work: Work,
    ) -> Outcome {
        let call = self.call;
        let builder = self.builder;
        let abi::Region { combining, weights } = &call.requests.regions[number];
        let split = match combining {
            Combining::Sums(_) => Split::Private(work.slots),
            // SAFETY: a region that appends comes after its builder's allocation.
            Combining::Append => unsafe { (*builder).split() },
            Combining::Nothing | Combining::Partials => Split::Freely,
        };
        let chunks = &Chunks::split(work.extent, work.scale, split, &|at| {
            let entries = weights.iter().map(|&Weight { tensor, stride }| {
                with_type!(call.interface.tensors[tensor].index, I in [U16 u16, U32 u32, U64 u64, Usize usize] => {
                    // SAFETY: it is a sparse tensor with this index type, which is not being written.
                    unsafe { self.fields(tensor).structure::<I>().entries_before(at.saturating_mul(stride)) }
                })
            });
            entries.fold(at.saturating_mul(work.per_coordinate), usize::saturating_add)
        });
        let worker = Worker { call, outer: &self.temporaries, function, captured };
        match *combining {
            Combining::Nothing => {
                support::disjoint(chunks, &|| worker.run(&mut |_| Ok(chunks.take().map(Claimed::range))))
            }
            // SAFETY: a region that appends comes after its builder's allocation, and the kernel waits for this call.
            Combining::Append => chain(chunks, unsafe { &mut *builder }, &|task| {
                worker.run(&mut |_| {
                    Ok(task.take()?.map(|(from, to)| Claimed { from, to, builder: Some(&raw mut *task.builder) }))
                })
            }),
            Combining::Sums(tensor) => {
                let total = self.fields(tensor);
                let stored = &call.interface.tensors[tensor];
                // SAFETY: the total is dense, initialised and being written, and a worker has room for its fields.
                with_type!(stored.element, T in elements => unsafe {
                    add_to::<T>(chunks, total.block(), &|task| {
                        worker.run(&mut |exchange| {
                            let claim = task.claim()?;
                            claim.inspect(|&(_, block)| Fields::new(exchange, stored.rank).write_block(block));
                            Ok(claim.map(|(range, _)| Claimed::range(range)))
                        })
                    })
                })
            }
            Combining::Partials => {
                let results = support::partials(chunks, &|task| {
                    let mut has_run = false;
                    worker.run(&mut |exchange| {
                        if std::mem::replace(&mut has_run, true) {
                            // SAFETY: a worker writes what a chunk leaves before it asks for another.
                            task.give(unsafe { exchange.cast::<[Word; LEFT]>().read() });
                        }
                        Ok(task.take().map(Claimed::range))
                    })
                })?;
                self.partials = Some(results);
                Ok(())
            }
        }
    }

    /// # Safety
    /// A worker asks for this, and `exchange` has room for what its region exchanges.
    pub(super) unsafe fn take(&mut self, exchange: *mut u8) -> Outcome<Chunk> {
        let next = self.next_chunk.as_mut().expect("only a worker takes chunks")(exchange)?;
        let Claimed { from, to, builder } = next.unwrap_or_default();
        if let Some(builder) = builder {
            self.builder = builder;
            // SAFETY: as the caller promises.
            unsafe { exchange.cast::<*mut UntypedBuilder>().write(builder) };
        }
        Ok(Chunk { exists: next.is_some().into(), from, to })
    }
}
