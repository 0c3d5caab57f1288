//! Builds one sparse result from chunks on several threads.
//!
//! A worker builds each chunk as a small tensor of its own, a *fragment*, and publishes its sizes.
//! Once every earlier chunk has done so the fragment's place is known, and its worker copies it
//! there, usually while it is still in cache. Until then the worker keeps it and carries on.
//!
//! For a result with blocks, a fragment is put in those first. One thread then builds fragments too.

use super::builder::UntypedBuilder;
use super::chunks::{Chunk, Chunks, Queue, alone, in_order, lock};
use super::forecast::Forecast;
use super::{Builder, Outcome};
use crate::buffer::SharedBuffer;
use crate::tensor::{MAX_RANK, Storage, check_count};
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Mutex;

/// The positions and the coordinates of each level, and then the values.
const ARRAYS: usize = 2 * MAX_RANK + 1;
const VALUES: usize = ARRAYS - 1;

/// The length of each array, or where a fragment's part of it starts.
type Sizes = [usize; ARRAYS];

/// How much a fragment adds to each array of the result.
///
/// The closing position of each level is left out, since the next fragment starts there. So is the
/// first level's one segment, which all fragments share.
fn sizes(fragment: &mut Storage) -> Sizes {
    let mut sizes = [0; ARRAYS];
    for (k, buffer) in fragment.buffers().enumerate().skip(1) {
        sizes[k] = buffer.len().saturating_sub(is_positions(k).into());
    }
    sizes
}

fn is_positions(array: usize) -> bool {
    array.is_multiple_of(2) && array != VALUES
}

struct Fragment {
    chunk: usize,
    storage: Storage,
}

/// Where each chunk's fragment goes in the result: a prefix sum of sizes that arrive in any order.
struct ChunkOffsets {
    sizes: Vec<Option<Sizes>>,
    /// Where each chunk starts, as far as that is known.
    starts: Vec<Sizes>,
    /// Fragments whose workers finished before their place was known.
    left_over: Vec<Fragment>,
    forecast: Forecast,
}

struct Whole {
    arrays: Vec<SharedBuffer>,
    offsets: Mutex<ChunkOffsets>,
}

impl Whole {
    fn publish(&self, chunk: usize, sizes: Sizes) {
        let offsets = &mut *lock(&self.offsets);
        offsets.sizes[chunk] = Some(sizes);
        while let Some(&Some(sizes)) = offsets.sizes.get(offsets.starts.len() - 1) {
            let end: Sizes = std::array::from_fn(|k| offsets.starts[offsets.starts.len() - 1][k] + sizes[k]);
            offsets.starts.push(end);
            if let Some(more) = offsets.forecast.after(end[VALUES]) {
                // This is only an estimate, so having no room for it is no failure.
                let in_step = self.arrays.iter().zip(end).filter(|&(_, len)| len == end[VALUES]);
                in_step.for_each(|(array, len)| _ = array.reserve(len + more));
            }
        }
    }

    /// Copies the fragment of a published chunk into place, if its place is known yet.
    fn place(&self, fragment: &mut Fragment) -> Outcome<bool> {
        let Some(starts) = lock(&self.offsets).starts.get(fragment.chunk).copied() else { return Ok(false) };
        let sizes = sizes(&mut fragment.storage);
        let limit = fragment.storage.index_limit();
        for (k, piece) in fragment.storage.buffers().enumerate().filter(|&(k, _)| sizes[k] > 0) {
            let shift = if is_positions(k) { starts[k + 1] } else { 0 };
            check_count(if k % 2 == 1 { starts[k] + sizes[k] } else { 0 }, limit)?;
            // SAFETY: `starts` are running sums of these sizes, so the ranges of chunks are disjoint,
            // and each chunk has one fragment, which is placed once.
            unsafe { self.arrays[k].place(starts[k], piece, sizes[k], shift)? };
        }
        Ok(true)
    }
}

/// One worker's state.
pub(crate) struct Task<'a> {
    queue: Queue<'a>,
    /// For the chunk that was last taken.
    pub builder: &'a mut UntypedBuilder,
    /// `None` if there are no fragments, and `builder` is the result itself.
    whole: Option<&'a Whole>,
    chunk: Option<usize>,
    waiting: VecDeque<Fragment>,
    spare: Vec<Storage>,
    forecast: Forecast,
}

impl<'a> Task<'a> {
    fn new(chunks: &Chunks, queue: Queue<'a>, builder: &'a mut UntypedBuilder, whole: Option<&'a Whole>) -> Self {
        let forecast = Forecast::new(chunks, builder.split());
        Self { queue, builder, whole, chunk: None, waiting: VecDeque::new(), spare: Vec::new(), forecast }
    }

    /// Ends the previous chunk and starts another.
    pub fn take(&mut self) -> Outcome<Option<Chunk>> {
        match (self.whole, self.chunk.take()) {
            (Some(whole), Some(chunk)) => self.hand_in(whole, chunk)?,
            (None, Some(_)) => {
                self.builder.expect_more(self.forecast.after(self.builder.storage.values.len()).unwrap_or(0))
            }
            (_, None) => {}
        }
        let Some(chunk @ Chunk { number, start, end }) = self.queue.claim() else { return Ok(None) };
        let top = self.builder.layout.levels[0];
        if self.whole.is_some() && !top.is_sparse() {
            self.builder.origin = start;
            self.builder.layout.shape[top.dimension] = end - start;
        }
        self.chunk = Some(number);
        Ok(Some(chunk))
    }

    fn hand_in(&mut self, whole: &Whole, chunk: usize) -> Outcome {
        self.builder.close()?;
        self.builder.gather_blocks(self.builder.storage.index())?;
        whole.publish(chunk, sizes(&mut self.builder.storage));
        let next = self.spare.pop().unwrap_or_else(|| self.builder.storage.fresh());
        self.waiting.push_back(Fragment { chunk, storage: std::mem::replace(&mut self.builder.storage, next) });
        while let Some(fragment) = self.waiting.front_mut()
            && whole.place(fragment)?
        {
            fragment.storage.clear();
            std::mem::swap(&mut fragment.storage, &mut self.builder.storage);
            self.spare.extend(self.waiting.pop_front().map(|unused| unused.storage));
        }
        Ok(())
    }
}

/// One worker's way to get, with each chunk, a builder for it.
pub struct Appender<'a, 'b, T, I>(&'a mut Task<'b>, PhantomData<(T, I)>);

impl<T, I> Appender<'_, '_, T, I> {
    #[inline(always)]
    pub fn take(&mut self) -> Outcome<Option<(Chunk, &mut Builder<T, I>)>> {
        let chunk = self.0.take()?;
        // SAFETY: only `append` makes an appender, and its tasks build in the result or in storages of the same types.
        let builder = unsafe { Builder::from_untyped_mut(self.0.builder) };
        Ok(chunk.map(|chunk| (chunk, builder)))
    }
}

/// Runs chunks that each append their part of `result`, which must be empty.
#[inline(always)]
pub fn append<T, I>(
    chunks: &Chunks,
    result: &mut Builder<T, I>,
    worker: &(impl Fn(&mut Appender<'_, '_, T, I>) -> Outcome + Sync),
) -> Outcome {
    // SAFETY: `chain` puts back buffers of the types that it took, and workers see only typed builders.
    let result = unsafe { result.as_untyped_mut() };
    chain(chunks, result, &|task| worker(&mut Appender(task, PhantomData)))
}

/// [`append`], for any types.
pub(crate) fn chain(
    chunks: &Chunks,
    result: &mut UntypedBuilder,
    worker: &(dyn Fn(&mut Task<'_>) -> Outcome + Sync),
) -> Outcome {
    if chunks.count() == 1 || (rayon::current_num_threads() == 1 && result.blocked.is_none()) {
        return alone(chunks, |queue| worker(&mut Task::new(chunks, queue, result, None)));
    }
    let forecast = Forecast::new(chunks, result.split());
    let offsets =
        ChunkOffsets { sizes: vec![None; chunks.count()], starts: vec![[0; ARRAYS]], left_over: Vec::new(), forecast };
    let arrays = result.storage.buffers().map(|buffer| SharedBuffer::new(buffer.take())).collect();
    let whole = Whole { arrays, offsets: Mutex::new(offsets) };
    in_order(chunks, &|queue| {
        let mut builder = result.fresh();
        let mut task = Task::new(chunks, queue, &mut builder, Some(&whole));
        worker(&mut task)?;
        lock(&whole.offsets).left_over.extend(task.waiting);
        Ok(())
    })?;

    let total = lock(&whole.offsets).starts[chunks.count()];
    let left_over = std::mem::take(&mut lock(&whole.offsets).left_over);
    for mut fragment in left_over {
        whole.place(&mut fragment)?;
    }
    for ((buffer, array), len) in result.storage.buffers().zip(whole.arrays).zip(total) {
        // SAFETY: `total` exists, so every chunk was published. Its worker then placed it or left it
        // over, and those have just been placed.
        *buffer = unsafe { array.finish(len) };
    }
    if let Some(levels) = result.blocked.take() {
        result.layout.levels = levels;
    }
    if result.layout.levels[0].is_sparse() { result.storage.levels[0].positions.push_index(0) } else { Ok(()) }
}
