//! Splits an outer loop into chunks of equal work, and runs them on rayon.
//!
//! Chunks depend only on the input and the thread count. No worker ever waits for another, so a
//! kernel cannot deadlock: not inside rayon, not when a chunk fails or panics, and not when an
//! opaque call uses rayon itself.

use super::{Outcome, Overrides, crew};
use crate::tensor::first_where;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Below this much work, about one unit for each entry read, waking a thread costs more than it saves.
const PARALLEL_FROM: usize = 1 << 17;
/// The result of a chunk this size is still in cache when it is copied into place.
const CHUNK: usize = 1 << 16;
const MOST_CHUNKS: usize = 1 << 12;

/// What a loop needs of its chunks, besides equal work.
#[derive(Clone, Copy)]
pub enum Split {
    Freely,
    /// Every chunk needs this many slots of its own, so there is at most one for each thread.
    Private(usize),
    /// The first chunks show how large the result will be, so even one thread takes several.
    Paced,
    /// So too, and each is converted to blocks. It has to be small, and to start at a multiple of this.
    Blocks(usize),
}

#[derive(Clone, Copy)]
pub struct Chunk {
    pub number: usize,
    pub start: usize,
    pub end: usize,
}

pub struct Chunks {
    extent: usize,
    /// Where each chunk but the first starts. Empty, and unallocated, for a serial loop.
    starts: Vec<usize>,
}

impl Chunks {
    /// `work_before(c)` measures the coordinates below `c`, in units that each cost `scale`.
    pub fn split(extent: usize, scale: usize, split: Split, work_before: &dyn Fn(usize) -> usize) -> Self {
        let units = work_before(extent);
        let work = units.saturating_mul(scale);
        let count = match Overrides::current().chunk {
            Some(chunk) => work / chunk,
            None if work < PARALLEL_FROM => 1,
            None => match (rayon::current_num_threads(), split) {
                (_, Split::Blocks(_)) => (work / CHUNK).max(super::forecast::STRETCHES),
                (1, Split::Paced) => super::forecast::STRETCHES,
                (1, _) => 1,
                (threads, Split::Private(slots)) => threads.min(work / CHUNK).min(work / slots.max(1) / 2),
                (threads, _) => (work / CHUNK).max(threads.min(work / (CHUNK / 4))),
            },
        };
        let count = count.min(MOST_CHUNKS);
        let block = if let Split::Blocks(size) = split { size } else { 1 };
        let mut starts = Vec::new();
        for chunk in 1..count {
            let wanted = (units as u128 * chunk as u128 / count as u128) as usize;
            let previous = starts.last().copied().unwrap_or(0);
            let low = first_where(previous..extent, |coordinate| work_before(coordinate) >= wanted);
            let start = low - low % block;
            if previous < start && start < extent {
                starts.push(start);
            }
        }
        Self { extent, starts }
    }

    pub(crate) fn count(&self) -> usize {
        self.starts.len() + 1
    }

    fn get(&self, number: usize) -> Chunk {
        let start = number.checked_sub(1).map_or(0, |earlier| self.starts[earlier]);
        Chunk { number, start, end: self.starts.get(number).copied().unwrap_or(self.extent) }
    }
}

/// Neighbouring chunks, which are claimed from the front. It has a cache line of its own.
#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

/// A worker's way to the chunks that no other has. It starts with its own share, and then helps with the next.
///
/// A thread thus gets the same rows in each pass, and finds in its own cache what it left there in the last.
pub struct Queue<'a> {
    chunks: &'a Chunks,
    shares: &'a [Share],
    own: usize,
    emptied: usize,
}

impl Queue<'_> {
    pub fn claim(&mut self) -> Option<Chunk> {
        while self.emptied < self.shares.len() {
            let share = &self.shares[(self.own + self.emptied) % self.shares.len()];
            let number = share.next.fetch_add(1, Ordering::Relaxed);
            if number < share.end {
                return Some(self.chunks.get(number));
            }
            self.emptied += 1;
        }
        None
    }
}

type Worker<'a> = &'a (dyn Fn(Queue<'_>) -> Outcome + Sync);

/// Runs `worker` on this thread and as many others as can help. Each claims chunks until none is
/// left, and the first failure stops them claiming more.
pub fn disjoint(chunks: &Chunks, worker: Worker<'_>) -> Outcome {
    let count = chunks.count();
    let threads = threads_for(chunks);
    if threads == 1 {
        return alone(chunks, worker);
    }
    let share = |seat: usize| Share { next: (count * seat / threads).into(), end: count * (seat + 1) / threads };
    run(chunks, &Vec::from_iter((0..threads).map(share)), worker)
}

/// The same, where the chunks are claimed from the first to the last.
pub(super) fn in_order(chunks: &Chunks, worker: Worker<'_>) -> Outcome {
    run(chunks, &[Share { next: 0.into(), end: chunks.count() }], worker)
}

/// The same, on this thread alone.
pub(super) fn alone(chunks: &Chunks, worker: impl FnOnce(Queue<'_>) -> Outcome) -> Outcome {
    worker(Queue { chunks, shares: &[Share { next: 0.into(), end: chunks.count() }], own: 0, emptied: 0 })
}

/// One chunk does not start rayon's pool.
fn threads_for(chunks: &Chunks) -> usize {
    if chunks.count() == 1 { 1 } else { rayon::current_num_threads().min(chunks.count()) }
}

fn run(chunks: &Chunks, shares: &[Share], worker: Worker<'_>) -> Outcome {
    let outcome = Mutex::new(Ok(()));
    crew::share(threads_for(chunks), &|seat| {
        if let Err(error) = worker(Queue { chunks, shares, own: seat, emptied: 0 }) {
            shares.iter().for_each(|share| share.next.store(share.end, Ordering::Relaxed));
            *lock(&outcome) = Err(error);
        }
    });
    outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// No user code runs under a lock, so poison can only follow a panic that is already on its way.
pub(super) fn lock<X>(mutex: &Mutex<X>) -> MutexGuard<'_, X> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_range_with_equal_work() {
        let work_before = |c: usize| c * c;
        let overrides = Overrides { chunk: Some(2500), ..Overrides::default() };
        let chunks = overrides.during(|| Chunks::split(100, 1, Split::Freely, &work_before));
        let ranges =
            Vec::from_iter((0..chunks.count()).map(|number| chunks.get(number)).map(|chunk| (chunk.start, chunk.end)));
        assert_eq!(ranges, [(0, 50), (50, 71), (71, 87), (87, 100)]);
    }
}
