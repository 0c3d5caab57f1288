//! Builds CSR or CSC from entries that can be walked twice: one pass counts, and one puts each in its segment.

use super::counting::{AHEAD, advance, cursors, outer};
use super::duplicates::Merge;
use super::{Layout, Levels, Sorter, Tensor};
use crate::error::Outcome;
use crate::memory::prefetch;
use crate::{Element, Error, IndexType, memory, threads};

/// Fewer entries than this are sorted on one thread.
const WORTH_A_THREAD: usize = 1 << 16;
/// Each thread that scatters reads every entry, so more would only wait for memory.
const MOST_SCATTERING: usize = 8;

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    /// Like [`Self::assemble`], for `count` entries that are known to lie inside the shape.
    pub(crate) fn assemble_counted(
        shape: L::Shape,
        count: usize,
        entries: impl Iterator<Item = (L::Shape, T)> + Clone + Sync,
        fill: T,
        merge: impl Merge<T>,
    ) -> Result<Self, Error> {
        // Duplicates may yet bring a larger count within the limit.
        let Some(outer) = outer(L::LEVELS).filter(|_| count <= I::LIMIT) else {
            return Self::assemble_listed(shape, entries, fill, merge);
        };
        Layout::of::<L>(shape).check(I::LIMIT)?;
        let zero = I::narrow_index(0);
        let segments = shape.as_ref()[outer];
        let size = shape.as_ref()[1 - outer];

        let mut positions = cursors::<I>(segments, count, entries.clone().map(|(at, _)| at.as_ref()[outer]))?;
        let mut coordinates = memory::filled(count, zero)?;
        let mut values = memory::filled(count, T::absent())?;
        let entries = entries.map(|(at, value)| {
            let segment = at.as_ref()[outer];
            let coordinate = at.as_ref()[1 - outer];
            assert!(coordinate < size);
            Entry { segment, coordinate: I::narrow_index(coordinate), value }
        });
        let threads = match count / WORTH_A_THREAD {
            0 | 1 => 1,
            _ if !threads::are_available() => 1,
            worth => worth.min(MOST_SCATTERING).min(rayon::current_num_threads()),
        };
        scatter(&entries, threads, 0, &mut positions[1..], &mut coordinates, &mut values);

        if sort_segments(size, &positions, &mut coordinates, &mut values)? {
            let place = |segment, coordinate| if outer == 0 { [segment, coordinate] } else { [coordinate, segment] };
            merge_duplicates(&mut positions, &mut coordinates, &mut values, |segment, coordinate, total| {
                merge(&place(segment, coordinate), total)
            })?;
        }
        // SAFETY: the segments cover the slots in order, and each has rising coordinates inside the shape.
        Ok(unsafe { Self::from_valid_parts(shape, positions, coordinates, values) })
    }
}

#[derive(Clone, Copy)]
struct Entry<T, I> {
    segment: usize,
    coordinate: I,
    value: T,
}

/// Fills the segments from `first` on, and moves each of `cursors` from the start of its segment to the end. The
/// slices start at `cursors[0]`.
fn scatter<T: Element, I: IndexType>(
    entries: &(impl Iterator<Item = Entry<T, I>> + Clone + Sync),
    threads: usize,
    first: usize,
    cursors: &mut [I],
    coordinates: &mut [I],
    values: &mut [T],
) {
    let Some(base) = cursors.first().map(|start| start.widen_index()) else { return };
    let share = base + values.len() / threads * (threads / 2);
    let segments = cursors.len();
    let middle = cursors.partition_point(|start| start.widen_index() < share);
    if (1..segments).contains(&middle) {
        let slots = cursors[middle].widen_index() - base;
        let cursors = cursors.split_at_mut(middle);
        let coordinates = coordinates.split_at_mut(slots);
        let values = values.split_at_mut(slots);
        rayon::join(
            || scatter(entries, threads / 2, first, cursors.0, coordinates.0, values.0),
            || scatter(entries, threads.div_ceil(2), first + middle, cursors.1, coordinates.1, values.1),
        );
        return;
    }
    let mut place = |batch: &[Entry<T, I>]| {
        for (number, &Entry { segment, coordinate, value }) in batch.iter().enumerate() {
            if let Some(later) = batch.get(number + AHEAD) {
                let slot = cursors[later.segment].widen_index() - base;
                prefetch(coordinates.as_ptr().wrapping_add(slot).cast());
                prefetch(values.as_ptr().wrapping_add(slot).cast());
            }
            let slot = advance(&mut cursors[segment], 1) - base;
            coordinates[slot] = coordinate;
            values[slot] = value;
        }
    };
    // Which thread an entry belongs to cannot be predicted, so this thread's are collected without a branch.
    let mut batch = [Entry { segment: 0, coordinate: I::narrow_index(0), value: T::absent() }; 512];
    let left = entries.clone().fold(0, |held, Entry { segment, coordinate, value }| {
        batch[held] = Entry { segment: segment.wrapping_sub(first), coordinate, value };
        let held = held + usize::from(segment.wrapping_sub(first) < segments);
        if held < batch.len() {
            return held;
        }
        place(&batch);
        0
    });
    place(&batch[..left]);
}

/// Keeps duplicates in their order, and gives whether there are any. The slices start at `positions[0]`, and the
/// coordinates are below `size`.
fn sort_segments<T: Element, I: IndexType>(
    size: usize,
    positions: &[I],
    coordinates: &mut [I],
    values: &mut [T],
) -> Outcome<bool> {
    let offset = |position: I| position.widen_index() - positions[0].widen_index();
    if values.len() > WORTH_A_THREAD && positions.len() > 2 && threads::are_available() {
        let middle = positions.len() / 2;
        let coordinates = coordinates.split_at_mut(offset(positions[middle]));
        let values = values.split_at_mut(offset(positions[middle]));
        let (left, right) = rayon::join(
            || sort_segments(size, &positions[..=middle], coordinates.0, values.0),
            || sort_segments(size, &positions[middle..], coordinates.1, values.1),
        );
        return Ok(left? | right?);
    }
    let mut sorter = Sorter::new(size);
    let mut has_duplicates = false;
    for ends in positions.windows(2) {
        let segment = offset(ends[0])..offset(ends[1]);
        let coordinates = &mut coordinates[segment.clone()];
        let values = &mut values[segment];
        if !coordinates.is_sorted_by(|x, y| x < y) {
            sorter.sort(coordinates, values)?;
            has_duplicates |= !coordinates.is_sorted_by(|x, y| x < y);
        }
    }
    Ok(has_duplicates)
}

fn merge_duplicates<T: Element, I: IndexType>(
    positions: &mut [I],
    coordinates: &mut Vec<I>,
    values: &mut Vec<T>,
    merge: impl Fn(usize, usize, Option<T>) -> Result<T, Error>,
) -> Result<(), Error> {
    let mut next = 0;
    let mut kept = 0;
    for (segment, end) in positions[1..].iter_mut().enumerate() {
        while next < end.widen_index() {
            let coordinate = coordinates[next];
            let run = coordinates[next..end.widen_index()].iter().take_while(|&&other| other == coordinate).count();
            values[kept] = match run {
                1 => values[next],
                _ => {
                    let others = values[next + 1..next + run].iter().copied();
                    merge(segment, coordinate.widen_index(), T::total(values[next], others))?
                }
            };
            coordinates[kept] = coordinate;
            kept += 1;
            next += run;
        }
        *end = I::narrow_index(kept);
    }
    coordinates.truncate(kept);
    memory::trim(coordinates);
    values.truncate(kept);
    memory::trim(values);
    Ok(())
}
