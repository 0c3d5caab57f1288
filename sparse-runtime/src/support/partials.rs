//! Parallel reductions. Partial results are combined in chunk order, whichever thread finishes first, so the same
//! chunks always give the same total.

use super::chunks::{Chunks, disjoint, lock};
use super::operand::nest;
use super::{Array, Operand, Outcome, Slots};
use crate::{Element, IndexType, memory};
use std::sync::{Mutex, PoisonError};
use std::{iter, ops::Range, option, slice, vec};

/// The first chunk's result is apart, so that a single chunk allocates nothing.
struct ByChunk<R> {
    first: Option<R>,
    rest: Vec<Option<R>>,
}

/// One worker's way to hand in a result for each chunk.
pub struct Partials<'a, R> {
    chunks: &'a Chunks,
    results: &'a Mutex<ByChunk<R>>,
    chunk: usize,
}

impl<R> Partials<'_, R> {
    pub fn take(&mut self) -> Option<(usize, usize)> {
        let range;
        (self.chunk, range) = self.chunks.claim()?;
        Some(range)
    }

    pub fn give(&mut self, result: R) {
        let ByChunk { first, rest } = &mut *lock(self.results);
        *self.chunk.checked_sub(1).map_or(first, |k| &mut rest[k]) = Some(result);
    }
}

pub type Results<R> = iter::Chain<option::IntoIter<R>, iter::Flatten<vec::IntoIter<Option<R>>>>;

/// The result of each chunk, in order.
pub fn partials<R: Copy + Send>(
    chunks: &Chunks,
    worker: &(dyn Fn(&mut Partials<'_, R>) -> Outcome + Sync),
) -> Outcome<Results<R>> {
    let results = Mutex::new(ByChunk { first: None, rest: vec![None; chunks.count() - 1] });
    disjoint(chunks, &|| worker(&mut Partials { chunks, results: &results, chunk: 0 }))?;
    let ByChunk { first, rest } = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(first.into_iter().chain(rest.into_iter().flatten()))
}

/// Dense slots, with a flag for each or for none.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a, T> {
    pub shape: &'a [usize],
    pub strides: &'a [usize],
    pub values: Array<T>,
    pub flags: Array<bool>,
}

type Claim<X> = Outcome<Option<((usize, usize), X)>>;

/// One worker's way to get, with each chunk, a dense block that no other chunk adds to.
pub struct Sums<'a, T> {
    chunks: &'a Chunks,
    total: Block<'a, T>,
    private_strides: &'a [usize],
    private: &'a Mutex<Vec<Option<Slots<T, 1>>>>,
}

impl<'a, T: Element> Sums<'a, T> {
    /// `total` is what was given to [`sums`].
    #[inline]
    pub fn take<I: IndexType, const N: usize>(&mut self, total: Operand<T, I, N>) -> Claim<Operand<T, I, N>> {
        Ok(self.claim()?.map(|(range, Block { strides, values, flags, .. })| {
            let mut private = total;
            private.strides = std::array::from_fn(|k| strides[k]);
            private.values = values;
            private.flags = flags;
            (range, private)
        }))
    }

    pub(crate) fn claim(&mut self) -> Claim<Block<'a, T>> {
        let Some((chunk, range)) = self.chunks.claim() else { return Ok(None) };
        if chunk == 0 {
            return Ok(Some((range, self.total)));
        }
        // A slot of the total that is `-0.0` for having no term has to stay so.
        let volume = memory::volume(self.total.shape)?;
        let mut slots = Slots::workspace([volume], T::ADDS_NOTHING, self.total.flags.count() > 0)?;
        let Operand { values, flags, .. } = slots.operand();
        lock(self.private)[chunk - 1] = Some(slots);
        Ok(Some((range, Block { strides: self.private_strides, values, flags, ..self.total })))
    }
}

/// Runs chunks that add to any slots of `total`. The first adds to it directly.
///
/// # Safety
/// `total` is dense, initialised and mutably borrowed.
#[inline]
pub unsafe fn sums<T: Element, I: IndexType, const N: usize>(
    chunks: &Chunks,
    total: Operand<T, I, N>,
    worker: &(dyn Fn(&mut Sums<'_, T>) -> Outcome + Sync),
) -> Outcome {
    let Operand { shape, strides, values, flags, .. } = total;
    // SAFETY: as the caller promises.
    unsafe { add_to(chunks, Block { shape: &shape, strides: &strides, values, flags }, worker) }
}

/// # Safety
/// As for [`sums`].
pub(crate) unsafe fn add_to<T: Element>(
    chunks: &Chunks,
    total: Block<'_, T>,
    worker: &(dyn Fn(&mut Sums<'_, T>) -> Outcome + Sync),
) -> Outcome {
    let private = &Mutex::new(Vec::from_iter((1..chunks.count()).map(|_| None)));
    if chunks.count() == 1 {
        return worker(&mut Sums { chunks, total, private_strides: &[], private });
    }
    // A private block nests its dimensions as the total does. Those of size 1 have any stride, and go outermost.
    let mut order = Vec::from_iter(0..total.shape.len());
    let mut strides = total.strides.to_vec();
    order.sort_by_key(|&k| (total.shape[k] > 1, std::cmp::Reverse(total.strides[k].cast_signed().unsigned_abs())));
    nest(&mut strides, total.shape, order.iter().copied());
    disjoint(chunks, &|| worker(&mut Sums { chunks, total, private_strides: &strides, private }))?;

    let (&last, outer) = order.split_last().expect("a tensor has a dimension");
    let width = total.shape[last];
    let step = total.strides[last];
    for part in lock(private).iter_mut().flatten().map(Slots::operand) {
        for row in 0..part.values.count().checked_div(width).unwrap_or(0) {
            let mut rest = row;
            let mut start = 0_usize;
            for &dimension in outer.iter().rev() {
                let coordinate = rest % total.shape[dimension];
                start = start.wrapping_add(coordinate.wrapping_mul(total.strides[dimension]));
                rest /= total.shape[dimension];
            }
            // SAFETY: both rows are those of one place in the shape, both blocks are initialised,
            // and the workers have finished.
            unsafe {
                add_row(total.values, start, step, part.values, row * width..(row + 1) * width);
                if part.flags.count() > 0 {
                    add_row(total.flags, start, step, part.flags, row * width..(row + 1) * width);
                }
            }
        }
    }
    Ok(())
}

/// Adds a run of `part` to every `step`th slot of `total` from `start`.
///
/// # Safety
/// Those slots exist, are initialised and are this thread's alone. The run is not empty.
unsafe fn add_row<T: Element>(total: Array<T>, start: usize, step: usize, part: Array<T>, run: Range<usize>) {
    // SAFETY: as the caller promises. As slices, the rows are known not to overlap, and add in vectors.
    unsafe {
        let terms = slice::from_raw_parts(part.run(run.start, run.len()), run.len());
        if step == 1 {
            let sums = slice::from_raw_parts_mut(total.run(start, run.len()), run.len());
            return sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = T::op_add(*sum, term));
        }
        for (k, &term) in terms.iter().enumerate() {
            let at = start.wrapping_add(k.wrapping_mul(step));
            total.store(at, T::op_add(total.load(at), term));
        }
    }
}
