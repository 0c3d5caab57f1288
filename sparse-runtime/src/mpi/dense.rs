//! Sends rows of dense arrays: ranges of them, columns, those that a halo needs, and partial results on their way back.

use super::blocks::Move;
use super::failure::Failure;
use super::halo::{Halo, Run};
use super::messages::{Swap, Travelling, parts, parts_mut};
use super::{Ranks, Split};
use crate::error::Outcome;
use crate::{Element, Error, memory};
use ndarray::{Array, Array2, ArrayRef, ArrayView, ArrayView2, Axis, Dimension, Ix2};
use std::borrow::Cow;
use std::ops::Range;

/// The elements in a row.
fn width<T, D: Dimension>(array: &ArrayRef<T, D>) -> usize {
    array.shape()[1..].iter().product()
}

/// Names what a vote has to, before rows of it are sent.
fn step<T: Element, D: Dimension>(call: &str, array: &ArrayRef<T, D>) -> String {
    format!("{call}: rows of {} {}", width(array), T::LABEL)
}

/// Row after row.
fn elements<T: Element, D: Dimension>(array: &ArrayRef<T, D>) -> Outcome<Cow<'_, [T]>> {
    match array.as_slice() {
        Some(rows) => Ok(rows.into()),
        None => memory::collect(array.iter().copied()).map(Cow::Owned),
    }
}

pub(super) fn filled<T: Element, D: Dimension>(shape: D, value: T) -> Outcome<Array<T, D>> {
    let elements = memory::filled(memory::volume(shape.slice())?, value)?;
    Ok(Array::from_shape_vec(shape, elements).expect("there is an element for each place"))
}

/// An array with rows as long as those of `like`.
fn with_rows<T: Element, D: Dimension>(like: &ArrayRef<T, D>, rows: usize, value: T) -> Outcome<Array<T, D>> {
    let mut shape = like.raw_dim();
    shape[0] = rows;
    filled(shape, value)
}

fn slots<T, D: Dimension>(array: &mut Array<T, D>) -> &mut [T] {
    array.as_slice_mut().expect("it was made row after row")
}

/// The rows that both have, counted from the start of the first.
fn shared(rows: &Range<usize>, others: Range<usize>) -> Range<usize> {
    let clamped = |row: usize| row.clamp(rows.start, rows.end) - rows.start;
    clamped(others.start)..clamped(others.end)
}

pub(super) fn moved<T: Element, D: Dimension>(block: &ArrayRef<T, D>, how: &Move<'_>) -> Result<Array<T, D>, Error> {
    let ranks = &how.from.ranks;
    let width = width(block);
    let old = how.from.local_rows();
    let new = how.rows_for(ranks.rank());
    let buffers = with_rows(block, new.len(), T::absent()).and_then(|room| Ok((elements(block)?, room)));
    let (held, mut moved) = ranks.agree(&step(how.call, block), buffers.map_err(Failure::from))?;
    let sent = (0..ranks.count()).map(|rank| shared(&old, how.rows_for(rank)));
    let received = (0..ranks.count()).map(|rank| shared(&new, how.from.rows_of(rank)).len() * width);
    ranks.swap(Swap {
        sends: sent.map(|rows| &held[rows.start * width..rows.end * width]).enumerate().collect(),
        receives: parts_mut(slots(&mut moved), received),
    });
    Ok(moved)
}

/// This rank's rows of the transpose.
pub(super) fn transposed<T: Element>(
    call: &str,
    block: ArrayView2<'_, T>,
    rows: &Split,
    columns: &Split,
) -> Result<Array2<T>, Error> {
    let ranks = &rows.ranks;
    let own = columns.local_rows().len();
    let buffers = || {
        let by_rows = filled(Ix2(rows.rows(), own), T::absent())?;
        let mut outgoing = Vec::new();
        memory::reserve(&mut outgoing, block.len())?;
        for rank in 0..ranks.count() {
            outgoing.extend(block.slice_axis(Axis(1), columns.rows_of(rank).into()));
        }
        Outcome::Ok((outgoing, by_rows, filled(Ix2(own, rows.rows()), T::absent())?))
    };
    let (outgoing, mut by_rows, mut transposed) = ranks.agree(&step(call, &block), buffers().map_err(Failure::from))?;
    ranks.swap(Swap {
        sends: parts(&outgoing, (0..ranks.count()).map(|rank| block.nrows() * columns.rows_of(rank).len())),
        receives: parts_mut(slots(&mut by_rows), (0..ranks.count()).map(|rank| rows.rows_of(rank).len() * own)),
    });
    transposed.assign(&by_rows.t());
    Ok(transposed)
}

/// Copies some rows, one after another.
fn pick<T: Element, D: Dimension>(array: &ArrayRef<T, D>, rows: &[usize], into: &mut [T]) {
    match (array.as_slice(), width(array)) {
        (_, 0) => {}
        (Some(elements), 1) => into.iter_mut().zip(rows).for_each(|(slot, &row)| *slot = elements[row]),
        (Some(elements), width) => {
            let sources = rows.iter().map(|row| &elements[row * width..][..width]);
            into.chunks_exact_mut(width).zip(sources).for_each(|(slots, row)| slots.copy_from_slice(row));
        }
        (None, _) => {
            let sources = rows.iter().flat_map(|&row| array.slice_axis(Axis(0), (row..=row).into()));
            into.iter_mut().zip(sources).for_each(|(slot, &value)| *slot = value);
        }
    }
}

/// The rows of a dense operand that a halo needs, which may still be on their way.
pub struct Exchange<'a, T, D> {
    /// It comes first, so that it is dropped before the buffers.
    travelling: Travelling,
    _outgoing: Vec<T>,
    /// One for each of the halo's columns.
    rows: Array<T, D>,
    /// Those that this rank's share of the columns covers.
    own: ArrayView<'a, T, D>,
}

impl<'a, T: Element, D: Dimension> Exchange<'a, T, D> {
    /// `own` is this rank's block of the operand.
    pub(super) fn start(ranks: &Ranks, call: &str, halo: &Halo, own: ArrayView<'a, T, D>) -> Result<Self, Error> {
        let width = width(&own);
        let is_other = |rank: usize| usize::from(rank != ranks.rank());
        let sent = || halo.wanted().iter().enumerate().map(|(rank, rows)| is_other(rank) * rows.len() * width);
        let received = (0..ranks.count()).map(|rank| halo.owned_by(rank).len() * width);
        let buffers = with_rows(&own, halo.count(), T::absent())
            .and_then(|rows| Ok((memory::filled(sent().sum(), T::absent())?, rows)));
        let (mut outgoing, mut rows) = ranks.agree(&step(call, &own), buffers.map_err(Failure::from))?;

        let mut receives = parts_mut(slots(&mut rows), received);
        let mut packed = parts_mut(&mut outgoing, sent());
        packed[ranks.rank()] = receives.remove(ranks.rank());
        packed.into_iter().for_each(|(rank, slots)| pick(&own, &halo.wanted()[rank], slots));
        let swap = Swap { sends: parts(&outgoing, sent()), receives };
        // SAFETY: both buffers are on the heap, and are dropped after `travelling`. Only `rows` reads them, once it has waited.
        let travelling = unsafe { ranks.post(swap) };
        Ok(Self { travelling, _outgoing: outgoing, rows, own })
    }

    /// For an operand that every rank holds whole.
    pub(super) fn picked(halo: &Halo, whole: ArrayView<'a, T, D>) -> Outcome<Self> {
        let mut rows = with_rows(&whole, halo.count(), T::absent())?;
        pick(&whole, halo.remote_columns(), slots(&mut rows));
        let own = whole.slice_axis_move(Axis(0), halo.own_columns().into());
        Ok(Self { travelling: Travelling::default(), _outgoing: Vec::new(), rows, own })
    }

    /// Numbered as the run's columns are. It waits for them if it has to.
    pub fn rows(&mut self, run: &Run) -> ArrayView<'_, T, D> {
        if run.is_interior {
            return self.own.view();
        }
        drop(std::mem::take(&mut self.travelling));
        self.rows.view()
    }
}

/// Which rows of a result the ranks' partial results have.
pub(super) enum Covers<'a> {
    /// One for each column of the halo.
    Halo(&'a Halo),
    All,
}

/// Combines the ranks' partial results in their order, and gives each rank its own rows.
pub(super) fn reduce_scatter<T: Element, D: Dimension>(
    call: &str,
    partial: &ArrayRef<T, D>,
    covers: Covers<'_>,
    split: &Split,
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> Result<Array<T, D>, Error> {
    let ranks = &split.ranks;
    let width = width(partial);
    let own = split.local_rows().len();
    let (sent, received): (Vec<_>, Vec<_>) = (0..ranks.count())
        .map(|rank| match covers {
            Covers::Halo(halo) => (halo.owned_by(rank).len() * width, halo.wanted()[rank].len() * width),
            Covers::All => (split.rows_of(rank).len() * width, own * width),
        })
        .unzip();
    let from_others = || received.iter().enumerate().map(|(rank, &count)| if rank == ranks.rank() { 0 } else { count });
    let buffers = with_rows(partial, own, identity)
        .and_then(|totals| Ok((elements(partial)?, memory::filled(from_others().sum(), identity)?, totals)));
    let (outgoing, mut incoming, mut totals) = ranks.agree(&step(call, partial), buffers.map_err(Failure::from))?;

    let mut sends = parts(&outgoing, sent.into_iter());
    let kept = sends.remove(ranks.rank());
    ranks.swap(Swap { sends, receives: parts_mut(&mut incoming, from_others()) });
    let mut arrived = parts(&incoming, from_others());
    arrived[ranks.rank()] = kept;

    let slots = slots(&mut totals);
    let add = |totals: &mut [T], terms: &[T]| {
        totals.iter_mut().zip(terms).for_each(|(total, &term)| *total = combine(*total, term));
    };
    for (rank, terms) in arrived.into_iter().filter(|(_, terms)| !terms.is_empty()) {
        match covers {
            Covers::All => add(slots, terms),
            Covers::Halo(halo) if width == 1 => {
                halo.wanted()[rank].iter().zip(terms).for_each(|(&row, &term)| slots[row] = combine(slots[row], term));
            }
            Covers::Halo(halo) => {
                let rows = halo.wanted()[rank].iter().zip(terms.chunks_exact(width));
                rows.for_each(|(row, terms)| add(&mut slots[row * width..], terms));
            }
        }
    }
    Ok(totals)
}

/// What `min` or `max` passes over, given the `extreme` that it starts from. For floats that is NaN, since an infinity would
/// take the place of a NaN.
pub fn ignored_by<T: Element>(extreme: T) -> T {
    if T::INTEGERS.is_none() && !T::IS_BOOL { T::cast_f64(f64::NAN) } else { extreme }
}
