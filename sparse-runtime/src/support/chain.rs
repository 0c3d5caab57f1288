//! Builds one sparse result from chunks on several threads.
//!
//! A worker builds each chunk as a small tensor of its own, a *fragment*, and publishes its sizes.
//! Once every earlier chunk has done so the fragment's place is known, and its worker copies it
//! there, usually while it is still in cache. Until then the worker keeps it and carries on.

use super::chunks::{Chunks, disjoint, lock};
use super::forecast::Forecast;
use super::{Builder, Outcome};
use crate::tensor::{Kind, MAX_RANK, Storage};
use crate::{Element, IndexType, memory};
use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::{Mutex, PoisonError, RwLock};

/// The length of each array, or where a fragment's part of it starts.
#[derive(Clone, Copy, Default)]
struct Sizes {
    positions: [usize; MAX_RANK],
    coordinates: [usize; MAX_RANK],
    values: usize,
}

impl Sizes {
    /// The closing position of each level is left out, since the next fragment starts there. So is
    /// the first level's one segment, which all fragments share.
    fn of<T, I>(fragment: &Storage<T, I>) -> Self {
        let mut sizes = Self { values: fragment.values.len(), ..Self::default() };
        for (k, level) in fragment.levels.iter().enumerate() {
            sizes.positions[k] = if k == 0 { 0 } else { level.positions.len().saturating_sub(1) };
            sizes.coordinates[k] = level.coordinates.len();
        }
        sizes
    }

    fn plus(self, other: Self) -> Self {
        Self {
            positions: std::array::from_fn(|k| self.positions[k] + other.positions[k]),
            coordinates: std::array::from_fn(|k| self.coordinates[k] + other.coordinates[k]),
            values: self.values + other.values,
        }
    }
}

#[repr(transparent)]
struct Slot<X>(UnsafeCell<MaybeUninit<X>>);

// SAFETY: slots are written only by `Pieced::place`, whose callers use disjoint ranges.
unsafe impl<X: Send> Sync for Slot<X> {}

/// An array that threads fill in disjoint pieces, in any order. Growing it takes the write lock.
struct Pieced<X>(RwLock<Vec<Slot<X>>>);

impl<X: Copy> Pieced<X> {
    fn new(buffer: Vec<X>) -> Self {
        let mut buffer = ManuallyDrop::new(buffer);
        let (start, capacity) = (buffer.as_mut_ptr().cast(), buffer.capacity());
        // SAFETY: a slot has the layout of `X`, and needs no initialising.
        Self(RwLock::new(unsafe { Vec::from_raw_parts(start, capacity, capacity) }))
    }

    fn grow(&self, len: usize) -> Outcome {
        let mut slots = self.0.write().unwrap_or_else(PoisonError::into_inner);
        memory::grow(&mut slots, len)?;
        let capacity = slots.capacity();
        // SAFETY: a slot needs no initialising.
        unsafe { slots.set_len(capacity) };
        Ok(())
    }

    /// # Safety
    /// No other call writes to any of `at..at + piece.len()`.
    unsafe fn place(&self, at: usize, piece: &[X], map: impl Fn(X) -> X) -> Outcome {
        let read = || self.0.read().unwrap_or_else(PoisonError::into_inner);
        let end = at + piece.len();
        if read().len() < end {
            self.grow(end)?;
        }
        let slots = read();
        let start = UnsafeCell::raw_get(slots[at..end].as_ptr().cast::<UnsafeCell<MaybeUninit<X>>>());
        // SAFETY: the range is in bounds and inside `UnsafeCell`s, the read lock keeps it in place,
        // and the caller makes it this thread's alone.
        let range = unsafe { std::slice::from_raw_parts_mut(start, piece.len()) };
        for (slot, &item) in range.iter_mut().zip(piece) {
            slot.write(map(item));
        }
        Ok(())
    }

    /// # Safety
    /// All of `0..len` has been placed.
    unsafe fn into_vec(self, len: usize) -> Vec<X> {
        let mut slots = ManuallyDrop::new(self.0.into_inner().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: a slot has the layout of `X`, and the first `len` are initialised.
        unsafe { Vec::from_raw_parts(slots.as_mut_ptr().cast(), len, slots.capacity()) }
    }
}

struct Ledger<T, I> {
    sizes: Vec<Option<Sizes>>,
    /// Where each chunk starts, as far as that is known.
    starts: Vec<Sizes>,
    /// Fragments whose workers finished before their place was known.
    left_over: Vec<(usize, Storage<T, I>)>,
    forecast: Forecast,
}

struct Whole<T, I> {
    /// The positions and coordinates of each level.
    levels: Vec<[Pieced<I>; 2]>,
    values: Pieced<T>,
    ledger: Mutex<Ledger<T, I>>,
}

impl<T: Element, I: IndexType> Whole<T, I> {
    fn publish(&self, chunk: usize, sizes: Sizes) {
        let ledger = &mut *lock(&self.ledger);
        ledger.sizes[chunk] = Some(sizes);
        while let Some(&Some(sizes)) = ledger.sizes.get(ledger.starts.len() - 1) {
            let end = ledger.starts[ledger.starts.len() - 1].plus(sizes);
            ledger.starts.push(end);
            if let (Some(more), Some([_, coordinates])) = (ledger.forecast.after(end.values), self.levels.last()) {
                // This is only an estimate, so having no room for it is no failure.
                let is_listed = end.coordinates[self.levels.len() - 1] > 0;
                let _ = self
                    .values
                    .grow(end.values + more)
                    .and_then(|()| coordinates.grow((end.values + more) * usize::from(is_listed)));
            }
        }
    }

    /// Copies the fragment of a published chunk into place, if its place is known yet.
    fn place(&self, chunk: usize, fragment: &Storage<T, I>) -> Outcome<bool> {
        let Some(start) = lock(&self.ledger).starts.get(chunk).copied() else { return Ok(false) };
        let sizes = Sizes::of(fragment);
        // SAFETY: `starts` are running sums of these sizes, so the ranges of chunks are disjoint,
        // and each chunk has one fragment, which is placed once.
        unsafe {
            for (k, (level, [positions, coordinates])) in fragment.levels.iter().zip(&self.levels).enumerate() {
                let base = start.coordinates[k];
                Storage::<T, I>::check_count(base + sizes.coordinates[k])?;
                let shift = |position: I| I::narrow_index(position.widen_index() + base);
                positions.place(start.positions[k], &level.positions[..sizes.positions[k]], shift)?;
                coordinates.place(base, &level.coordinates, |coordinate| coordinate)?;
            }
            self.values.place(start.values, &fragment.values, |value| value)?;
        }
        Ok(true)
    }
}

/// One worker's way to get, with each chunk, a builder for it.
pub struct Appender<'a, T, I> {
    chunks: &'a Chunks,
    builder: &'a mut Builder<T, I>,
    /// `None` if there is one thread, and `builder` is the result itself.
    whole: Option<&'a Whole<T, I>>,
    chunk: Option<usize>,
    waiting: VecDeque<(usize, Storage<T, I>)>,
    spare: Vec<Storage<T, I>>,
    forecast: Forecast,
}

impl<'a, T: Element, I: IndexType> Appender<'a, T, I> {
    fn new(chunks: &'a Chunks, builder: &'a mut Builder<T, I>, whole: Option<&'a Whole<T, I>>) -> Self {
        let forecast = Forecast::new(chunks, builder.split());
        Self { chunks, builder, whole, chunk: None, waiting: VecDeque::new(), spare: Vec::new(), forecast }
    }

    /// Ends the previous chunk and starts another.
    #[allow(clippy::type_complexity)]
    #[inline(never)]
    pub fn take(&mut self) -> Outcome<Option<((usize, usize), &mut Builder<T, I>)>> {
        if self.whole.is_none() && self.chunk.is_some() {
            let more = self.forecast.after(self.builder.stored());
            self.builder.expect_more(more.unwrap_or(0));
        }
        if let (Some(whole), Some(chunk)) = (self.whole, self.chunk.take()) {
            self.builder.storage.close(&self.builder.layout, self.builder.fill)?;
            whole.publish(chunk, Sizes::of(&self.builder.storage));
            let next = self.spare.pop().unwrap_or_else(Storage::new);
            self.waiting.push_back((chunk, std::mem::replace(&mut self.builder.storage, next)));
            while let Some((chunk, fragment)) = self.waiting.front_mut()
                && whole.place(*chunk, fragment)?
            {
                fragment.clear();
                std::mem::swap(fragment, &mut self.builder.storage);
                self.spare.extend(self.waiting.pop_front().map(|(_, unused)| unused));
            }
        }
        let Some((chunk, (start, end))) = self.chunks.claim() else { return Ok(None) };
        self.chunk = Some(chunk);
        if self.whole.is_some() && self.builder.layout.levels[0].kind == Kind::Dense {
            (self.builder.origin, self.builder.layout.sizes[0]) = (start, end - start);
        }
        Ok(Some(((start, end), self.builder)))
    }
}

/// Runs chunks that each append their part of `result`, which must be empty.
pub fn append<T: Element, I: IndexType>(
    chunks: &Chunks,
    result: &mut Builder<T, I>,
    worker: &(dyn Fn(&mut Appender<'_, T, I>) -> Outcome + Sync),
) -> Outcome {
    if chunks.count() == 1 || rayon::current_num_threads() == 1 {
        return worker(&mut Appender::new(chunks, result, None));
    }
    let result_split = result.split();
    let (layout, fill, storage) = (result.layout, result.fill, &mut result.storage);
    let pieced = |buffer: &mut Vec<I>| Pieced::new(std::mem::take(buffer));
    let levels = storage.levels[..layout.levels.len()].iter_mut();
    let whole = Whole {
        levels: levels.map(|level| [pieced(&mut level.positions), pieced(&mut level.coordinates)]).collect(),
        values: Pieced::new(std::mem::take(&mut storage.values)),
        ledger: Mutex::new(Ledger {
            sizes: vec![None; chunks.count()],
            starts: vec![Sizes::default()],
            left_over: Vec::new(),
            forecast: Forecast::new(chunks, result_split),
        }),
    };
    disjoint(chunks, &|| {
        let mut builder = Builder { layout, storage: Storage::new(), fill, origin: 0 };
        let mut appender = Appender::new(chunks, &mut builder, Some(&whole));
        worker(&mut appender)?;
        lock(&whole.ledger).left_over.extend(appender.waiting);
        Ok(())
    })?;

    let total = lock(&whole.ledger).starts[chunks.count()];
    let left_over = std::mem::take(&mut lock(&whole.ledger).left_over);
    for (chunk, fragment) in left_over {
        whole.place(chunk, &fragment)?;
    }
    // SAFETY: `total` exists, so every chunk was published. Its worker then placed it or left it
    // over, and those have just been placed.
    unsafe {
        for (k, [positions, coordinates]) in whole.levels.into_iter().enumerate() {
            storage.levels[k].positions = positions.into_vec(total.positions[k]);
            storage.levels[k].coordinates = coordinates.into_vec(total.coordinates[k]);
        }
        storage.values = whole.values.into_vec(total.values);
    }
    if layout.levels[0].kind == Kind::Compressed {
        memory::push(&mut storage.levels[0].positions, I::narrow_index(0))?;
    }
    Ok(())
}
