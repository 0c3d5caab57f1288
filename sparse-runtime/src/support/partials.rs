//! Parallel reductions. Partial results are combined in chunk order, whichever thread finishes first, so the same
//! chunks always give the same total.

use super::chunks::{Chunk, Chunks, lock};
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

/// Takes a result from each chunk.
pub struct Partials<R>(Mutex<ByChunk<R>>);

pub type Results<R> = iter::Chain<option::IntoIter<R>, iter::Flatten<vec::IntoIter<Option<R>>>>;

impl<R: Copy> Partials<R> {
    pub fn new(chunks: &Chunks) -> Self {
        Self(Mutex::new(ByChunk { first: None, rest: vec![None; chunks.count() - 1] }))
    }

    pub fn give(&self, chunk: Chunk, result: R) {
        let ByChunk { first, rest } = &mut *lock(&self.0);
        *chunk.number.checked_sub(1).map_or(first, |k| &mut rest[k]) = Some(result);
    }

    pub fn in_order(self) -> Results<R> {
        let ByChunk { first, rest } = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        first.into_iter().chain(rest.into_iter().flatten())
    }
}

/// Dense slots, with a flag for each or for none.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a, T> {
    pub shape: &'a [usize],
    pub strides: &'a [usize],
    pub values: Array<T>,
    pub flags: Array<bool>,
}

/// Gives each chunk a dense block that no other adds to. The first gets the total itself.
pub struct Sums<'a, T> {
    total: Block<'a, T>,
    /// The dimensions as the total nests them, which a private block does too. Both are empty for one chunk.
    order: Vec<usize>,
    private_strides: Vec<usize>,
    private: Mutex<Vec<Option<Slots<T, 1>>>>,
}

impl<'a, T: Element> Sums<'a, T> {
    #[inline]
    pub fn new<I: IndexType, const N: usize>(chunks: &Chunks, total: &'a Operand<T, I, N>) -> Self {
        Self::of(
            chunks,
            Block { shape: &total.shape, strides: &total.strides, values: total.values, flags: total.flags },
        )
    }

    pub(crate) fn of(chunks: &Chunks, total: Block<'a, T>) -> Self {
        let rank = if chunks.count() == 1 { 0 } else { total.shape.len() };
        let mut order = Vec::from_iter(0..rank);
        let mut private_strides = total.strides[..rank].to_vec();
        // Dimensions of size 1 have any stride, and go outermost.
        order.sort_by_key(|&k| (total.shape[k] > 1, std::cmp::Reverse(total.strides[k].cast_signed().unsigned_abs())));
        nest(&mut private_strides, total.shape, order.iter().copied());
        Self { total, order, private_strides, private: Mutex::new((1..chunks.count()).map(|_| None).collect()) }
    }

    /// `total` is what was given to [`new`](Self::new).
    #[inline]
    pub fn part<I: IndexType, const N: usize>(
        &self,
        chunk: Chunk,
        total: Operand<T, I, N>,
    ) -> Outcome<Operand<T, I, N>> {
        let Block { strides, values, flags, .. } = self.block(chunk)?;
        Ok(Operand { strides: std::array::from_fn(|k| strides[k]), values, flags, ..total })
    }

    /// Each chunk asks once.
    pub(crate) fn block(&self, chunk: Chunk) -> Outcome<Block<'_, T>> {
        let Some(place) = chunk.number.checked_sub(1) else { return Ok(self.total) };
        // A slot of the total that is `-0.0` for having no term has to stay so.
        let volume = memory::volume(self.total.shape)?;
        let mut slots = Slots::workspace([volume], T::adds_nothing(), self.total.flags.count() > 0)?;
        let Operand { values, flags, .. } = slots.operand();
        lock(&self.private)[place] = Some(slots);
        Ok(Block { strides: &self.private_strides, values, flags, ..self.total })
    }

    /// Adds the private blocks to the total.
    ///
    /// # Safety
    /// The total is dense, initialised and mutably borrowed, and the chunks have finished.
    pub unsafe fn add_up(self) {
        let total = self.total;
        let Some((&last, outer)) = self.order.split_last() else { return };
        let width = total.shape[last];
        let step = total.strides[last];
        for part in lock(&self.private).iter_mut().flatten().map(Slots::operand) {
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
    }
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
