//! Reductions over chunks. Partial results are combined in chunk order, so they repeat.

use super::chunks::{Chunks, disjoint, lock};
use super::{Array, Operand, Outcome, Slots};
use crate::{Element, IndexType};
use std::{ops::Range, slice, sync::Mutex};

/// One worker's way to hand in a result for each chunk.
pub struct Partials<'a, R> {
    chunks: &'a Chunks,
    results: &'a Mutex<(Option<R>, Vec<Option<R>>)>,
    chunk: usize,
}

impl<R> Partials<'_, R> {
    pub fn take(&mut self) -> Option<(usize, usize)> {
        let range;
        (self.chunk, range) = self.chunks.claim()?;
        Some(range)
    }

    pub fn give(&mut self, result: R) {
        let (first, rest) = &mut *lock(self.results);
        *self.chunk.checked_sub(1).map_or(first, |k| &mut rest[k]) = Some(result);
    }
}

/// The result of each chunk, in order. A single chunk allocates nothing.
pub fn partials<R: Copy + Send>(
    chunks: &Chunks,
    worker: &(dyn Fn(&mut Partials<'_, R>) -> Outcome + Sync),
) -> Outcome<impl Iterator<Item = R> + use<R>> {
    let results = Mutex::new((None, vec![None; chunks.count() - 1]));
    disjoint(chunks, &|| worker(&mut Partials { chunks, results: &results, chunk: 0 }))?;
    let (first, rest) = std::mem::take(&mut *lock(&results));
    Ok(first.into_iter().chain(rest.into_iter().flatten()))
}

/// One worker's way to get, with each chunk, a dense block that no other chunk adds to.
pub struct Sums<'a, T, I, const N: usize> {
    chunks: &'a Chunks,
    total: Operand<T, I, N>,
    private: &'a Mutex<Vec<Option<Slots<T, N>>>>,
}

impl<T: Element, I: IndexType, const N: usize> Sums<'_, T, I, N> {
    #[allow(clippy::type_complexity)]
    pub fn take(&mut self) -> Outcome<Option<((usize, usize), Operand<T, I, N>)>> {
        let Some((chunk, range)) = self.chunks.claim() else { return Ok(None) };
        let mut block = self.total;
        if chunk > 0 {
            let order = self.order();
            let shape = order.map(|dimension| block.shape[dimension]);
            let mut slots = Slots::workspace(shape, T::ABSENT, block.flags.count() > 0)?;
            let private = slots.operand();
            (block.values, block.flags) = (private.values, private.flags);
            block.strides = super::operand::strides(block.shape, order.into_iter());
            lock(self.private)[chunk - 1] = Some(slots);
        }
        Ok(Some((range, block)))
    }

    /// The dimensions of the total, from the longest stride to the shortest.
    fn order(&self) -> [usize; N] {
        let mut order = std::array::from_fn(|k| k);
        order.sort_by_key(|&k| std::cmp::Reverse((self.total.strides[k] as isize).unsigned_abs()));
        order
    }
}

/// Runs chunks that add to any slots of `total`. The first adds to it directly.
///
/// # Safety
/// `total` is dense, initialised and mutably borrowed. If it has flags, it is row-major.
pub unsafe fn sums<T: Element, I: IndexType, const N: usize>(
    chunks: &Chunks,
    total: Operand<T, I, N>,
    worker: &(dyn Fn(&mut Sums<'_, T, I, N>) -> Outcome + Sync),
) -> Outcome {
    let private = Mutex::new(Vec::from_iter((1..chunks.count()).map(|_| None)));
    let handle = || Sums { chunks, total, private: &private };
    disjoint(chunks, &|| worker(&mut handle()))?;
    let order = handle().order();
    let (width, step) = (total.shape[order[N - 1]], total.strides[order[N - 1]]);
    for slots in lock(&private).iter_mut().flatten() {
        let part = slots.operand();
        for row in 0..part.values.count().checked_div(width).unwrap_or(0) {
            let (mut rest, mut start) = (row, 0_usize);
            for &dimension in order[..N - 1].iter().rev() {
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
