//! Splits a region into chunks, and runs its worker on rayon, each time with a frame of its own.

use super::sums::{self, AnySums};
use super::{Fields, Frame, Loaded, Role, with_type};
use crate::support::builder::UntypedBuilder;
use crate::support::chain::chain;
use crate::support::{self, Chunk, Chunks, Outcome, Overrides, Split};
use sparse_core::llvm::abi::{self, Launch, Word};
use sparse_core::loops::Weight;
use std::{ffi::c_void, ptr, slice};

/// Ends a worker's chunk and gives it the next, if any is left.
type NextChunk<'a> = dyn FnMut() -> Outcome<Option<Claimed>> + 'a;

struct Claimed {
    chunk: Chunk,
    /// For the chunk's part of the tensor that the region appends to, or null.
    builder: *mut UntypedBuilder,
}

/// What the workers of one run of a region share.
struct Run<'r> {
    loaded: &'r Loaded,
    overrides: Overrides,
    region: &'r abi::Region,
    launch: &'r Launch,
    /// The fields of each tensor that the chunks add to.
    totals: &'r [*mut c_void],
    /// One for each of those, or none if the only chunk adds to the totals themselves.
    sums: &'r [Box<dyn AnySums>],
    /// Room for what each chunk but the first leaves.
    left: *mut Word,
}

// SAFETY: while the workers run, nothing writes the launch, what it captures or the fields of the totals, and each chunk
// has words of its own to leave.
unsafe impl Sync for Run<'_> {}

/// A worker's part in a run.
pub(super) struct Chunking<'w> {
    run: &'w Run<'w>,
    next: &'w mut NextChunk<'w>,
}

impl Run<'_> {
    fn work(&self, next: &mut NextChunk<'_>) -> Outcome {
        let mut next = || next();
        let role = Role::Worker(Chunking { run: self, next: &mut next });
        // SAFETY: `region`, which alone makes runs, was promised this worker and what it captures.
        unsafe { Frame::new(self.loaded, self.overrides, role).enter(self.launch.worker, self.launch.captured) }
    }
}

impl Chunking<'_> {
    pub fn take(&mut self) -> Outcome<abi::Chunk> {
        let Run { region, launch, left, .. } = self.run;
        let Some(Claimed { chunk: Chunk { number, start, end }, builder }) = (self.next)()? else {
            return Ok(abi::Chunk {
                exists: 0,
                number: 0,
                from: 0,
                to: 0,
                builder: ptr::null_mut(),
                left: ptr::null_mut(),
            });
        };
        let left = number.checked_sub(1).map_or(launch.left, |earlier| left.wrapping_add(earlier * region.left));
        Ok(abi::Chunk { exists: 1, number, from: start, to: end, builder: builder.cast(), left })
    }

    /// # Safety
    /// `answer` has room for the fields of the region's sum at this place.
    pub unsafe fn sums(&self, chunk: &abi::Chunk, place: usize, answer: *mut u8) -> Outcome {
        let Run { loaded, region, totals, sums, .. } = self.run;
        let rank = loaded.formats[region.sums[place]].rank();
        let fields = Fields::new(answer, rank);
        let chunk = Chunk { number: chunk.number, start: chunk.from, end: chunk.to };
        // SAFETY: as the caller promises, and the launch gave the fields of that total.
        unsafe {
            fields.copy_from(Fields::new(totals[place].cast(), rank));
            sums.get(place).map_or(Ok(()), |sums| sums.redirect(chunk, fields))
        }
    }
}

impl<'f> Frame<'f, '_> {
    pub(super) fn chunking(&mut self) -> &mut Chunking<'f> {
        let Role::Worker(chunking) = &mut self.role else { unreachable!("only a worker has chunks") };
        chunking
    }

    /// Fills `answer` with what the next chunk of the last region left, if there is one.
    pub(super) fn partial(&mut self, answer: &mut [Word]) -> bool {
        answer.iter_mut().all(|word| self.partials.next().map(|left| *word = left).is_some())
    }

    /// # Safety
    /// Compiled code asks for this, with a launch of the region with this number.
    pub(super) unsafe fn region(&mut self, number: usize, launch: &Launch) -> Outcome {
        let Self { loaded, overrides, .. } = *self;
        let region = &loaded.requests.regions[number];
        let fields = |tensor, address: *mut c_void| Fields::new(address.cast(), loaded.formats[tensor].rank());
        // SAFETY: the launch has an address for each, and its builder is null or one that nothing uses until this returns.
        let ((weighed, totals), builder) = unsafe {
            let tensors = slice::from_raw_parts(launch.tensors, region.weights.len() + region.sums.len());
            (tensors.split_at(region.weights.len()), launch.builder.cast::<UntypedBuilder>().as_mut())
        };
        let split = match &builder {
            _ if !totals.is_empty() => Split::Private(launch.slots),
            Some(builder) => builder.split(),
            None => Split::Freely,
        };
        let chunks = &Chunks::split(launch.extent, launch.scale, split, &|at| {
            let entries = region.weights.iter().zip(weighed).map(|(&Weight { tensor, stride }, &address)| {
                with_type!(loaded.formats[tensor].index, I in indices => {
                    // SAFETY: it is a sparse tensor with this index type, whose pattern is not being written.
                    unsafe { fields(tensor, address).structure::<I>().entries_before(at.saturating_mul(stride)) }
                })
            });
            entries.fold(at.saturating_mul(launch.per_coordinate), usize::saturating_add)
        });

        // A single chunk allocates nothing.
        let shared = region.sums.iter().zip(totals).filter(|_| chunks.count() > 1);
        let sums = Vec::from_iter(shared.map(|(&tensor, &address)| {
            // SAFETY: a total is dense, and only the waiting kernel writes its fields.
            unsafe { sums::new(loaded.formats[tensor].element, chunks, fields(tensor, address)) }
        }));
        let mut left = vec![Word::default(); (chunks.count() - 1) * region.left];
        let run = Run { loaded, overrides, region, launch, totals, sums: &sums, left: left.as_mut_ptr() };
        match builder {
            Some(builder) => chain(chunks, builder, &|task| {
                run.work(&mut || Ok(task.take()?.map(|chunk| Claimed { chunk, builder: &raw mut *task.builder })))
            }),
            None => support::disjoint(chunks, &|mut queue| {
                run.work(&mut || Ok(queue.claim().map(|chunk| Claimed { chunk, builder: ptr::null_mut() })))
            }),
        }?;
        // SAFETY: the chunks have finished, and the kernel has initialised each total and is writing it.
        sums.into_iter().for_each(|sums| unsafe { sums.add_to_total() });
        self.partials = left.into_iter();
        Ok(())
    }
}
