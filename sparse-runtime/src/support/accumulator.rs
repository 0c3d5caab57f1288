//! The sparse accumulator of Gilbert, Moler and Schreiber: a workspace over one index, with an array as long as that
//! index's extent. It takes terms in any order, and is drained in order of coordinate.
//!
//! Where terms reach few of the coordinates, each takes the next *slot* when its first term comes, and
//! the list of them is sorted. Only four bytes for each coordinate then compete for the cache. Where they
//! reach many, the accumulator is *direct*: each has a fixed slot, a term takes no branch, and a scan finds them.
//!
//! If it may be drained in any order, it is never direct, and its slots are not cleared. Their numbers count on from one
//! fill to the next instead, so those of earlier fills are known to be *stale*.

use super::{Outcome, Tuning};
#[cfg(vectors)]
use super::{simd::Simd, sort};
use crate::buffer::{Buffer, Item, Raw};
use crate::{Element, memory};
use std::slice;

/// The largest extent that an accumulator can have.
pub(super) const LARGEST: usize = i32::MAX as usize - 1;
/// A vector's lanes, which may be read or written after the last item.
pub(crate) const SLACK: usize = 16;
const WORD: usize = u64::BITS as usize;
/// Sorting a coordinate takes about as long as scanning this many, and so does listing it.
const SCANNED: usize = 24;

/// The arrays of a sparse accumulator, for a kernel to keep in registers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Parts {
    /// For each coordinate, its slot plus the last stale number. Without a slot it has no more than that number.
    pub slots: *mut u32,
    /// For each slot from 1 on, its coordinate. Item 0 holds until the next drain. It says whether a sorted
    /// accumulator is direct, and is the last stale number of any other.
    pub coordinates: *mut u32,
    /// For each slot. Those that are not in use hold the identity.
    pub values: *mut u8,
}

pub(super) struct SparseAccumulator {
    tuning: Tuning,
    slots: Vec<u32>,
    coordinates: Vec<u32>,
    values: Buffer,
    /// A budget for scanning. Each entry drained adds to it, each drain takes the extent from it, and the accumulator
    /// is direct only while it lasts. So the time spent scanning stays proportional to the entries.
    credit: usize,
    bitmap: Bitmap,
}

/// For sorting without vectors.
struct Bitmap {
    /// A bit for each coordinate.
    bits: Vec<u64>,
    /// A bit for each word of `bits`.
    summary: Vec<u64>,
}

impl SparseAccumulator {
    pub fn new(extent: usize, element: Item, identity: Raw<'_>, tuning: Tuning) -> Outcome<Self> {
        let mut values = Buffer::new(element);
        let words = if tuning.has_vectors() { 0 } else { extent.div_ceil(WORD) };
        values.resize(1 + extent, identity)?;
        Ok(Self {
            tuning,
            slots: memory::filled(extent.next_multiple_of(SLACK), 0)?,
            coordinates: memory::filled(1 + extent + SLACK, 0)?,
            values,
            credit: 0,
            bitmap: Bitmap { bits: memory::filled(words, 0)?, summary: memory::filled(words.div_ceil(WORD), 0)? },
        })
    }

    /// Gives the first slots of a new accumulator to these distinct coordinates, each with the bytes of its value.
    pub fn start_with<'a>(&mut self, entries: impl Iterator<Item = (usize, Raw<'a>)>) {
        let item = self.values.item();
        for (slot, (coordinate, value)) in (1..).zip(entries) {
            self.slots[coordinate] = slot as u32;
            self.coordinates[slot] = coordinate as u32;
            assert!(slot < self.values.len() && item == value.item());
            // SAFETY: the slot exists and the value has its type, as just checked. That is borrowed from elsewhere.
            unsafe { value.copy_to(self.values.start().add(slot * item.size())) };
        }
    }

    #[inline(always)]
    pub fn parts(&mut self) -> Parts {
        Parts {
            slots: self.slots.as_mut_ptr(),
            coordinates: self.coordinates.as_mut_ptr(),
            values: self.values.start(),
        }
    }

    /// Lists its coordinates in order, and gives their number.
    ///
    /// # Safety
    /// `listed` slots have been taken in turn.
    unsafe fn sort(&mut self, listed: usize) -> usize {
        // SAFETY: as the caller promises.
        unsafe {
            match self.tuning {
                #[cfg(target_arch = "x86_64")]
                Tuning::Avx512(simd) => simd.enable(
                    #[inline(always)]
                    || self.sort_in_vectors(simd, listed),
                ),
                #[cfg(target_arch = "x86_64")]
                Tuning::Avx2(simd) => simd.enable(
                    #[inline(always)]
                    || self.sort_in_vectors(simd, listed),
                ),
                #[cfg(neon)]
                Tuning::Neon(simd) => self.sort_in_vectors(simd, listed),
                _ => {
                    sort_by_bits(slice::from_raw_parts_mut(self.parts().coordinates.add(1), listed), &mut self.bitmap);
                    listed
                }
            }
        }
    }

    /// # Safety
    /// As for `sort`.
    #[cfg(vectors)]
    #[inline(always)]
    unsafe fn sort_in_vectors<S: Simd>(&mut self, simd: S, listed: usize) -> usize {
        const { assert!(sort::SLACK <= SLACK) };
        let Parts { slots, coordinates, .. } = self.parts();
        let extent = self.slots.len();
        // SAFETY: the list has room for every coordinate, and the slack.
        unsafe {
            let count = if *coordinates != 0 || extent / SCANNED < listed {
                sort::scan(simd, slice::from_raw_parts(slots, extent), coordinates.add(1))
            } else {
                sort::sort(simd, coordinates.add(1), listed);
                listed
            };
            let earned = self.credit.saturating_add(count.saturating_mul(2 * SCANNED));
            self.credit = earned.saturating_sub(extent).min(extent.saturating_mul(SCANNED));
            coordinates.write(u32::from(earned >= extent));
            count
        }
    }

    /// Makes the slots of a fill stale, and leaves numbers enough for the next.
    fn outdate(&mut self, count: usize) {
        let stale = self.coordinates[0] as usize + count;
        if stale <= u32::MAX as usize - self.slots.len() {
            self.coordinates[0] = stale as u32;
        } else {
            self.coordinates[0] = 0;
            self.slots.fill(0);
        }
    }

    /// Moves its entries into two buffers, in place of what they held. Unless they are to be sorted, they come in the
    /// order of their first terms.
    ///
    /// # Safety
    /// `listed` slots have been taken in turn. `is_sorted` is the same at every drain.
    #[inline(always)]
    pub unsafe fn drain<T: Element>(
        &mut self,
        listed: usize,
        is_sorted: bool,
        identity: T,
        to_coordinates: &mut Buffer,
        to_values: &mut Buffer,
    ) -> Outcome {
        // SAFETY: as the caller promises. Only a sort makes the accumulator direct.
        let count = if is_sorted { unsafe { self.sort(listed) } } else { listed };
        to_coordinates.clear();
        to_coordinates.grow(count)?;
        to_values.clear();
        to_values.grow(count)?;
        let mut typed_coordinates = to_coordinates.typed::<usize>();
        let mut typed_values = to_values.typed::<T>();
        let coordinate_room = &mut typed_coordinates.spare_capacity_mut()[..count];
        let value_room = &mut typed_values.spare_capacity_mut()[..count];
        let Parts { slots, coordinates, values } = self.parts();
        assert!(self.values.item() == Item::of::<T>());
        let values = values.cast::<T>();
        // SAFETY: `count` coordinates are listed, each of which has a slot, and the slots hold `T`, as just checked.
        // Unsorted, they have the slots from 1 on. Either way writes the first `count` items of both buffers.
        unsafe {
            let coordinates = slice::from_raw_parts(coordinates.add(1), count).iter().map(|&it| it as usize);
            if is_sorted {
                for (coordinate, (to_coordinate, to_value)) in
                    coordinates.zip(coordinate_room.iter_mut().zip(value_room))
                {
                    let slot = slots.add(coordinate).replace(0) as usize;
                    to_coordinate.write(coordinate);
                    to_value.write(values.add(slot).replace(identity));
                }
            } else {
                let values = slice::from_raw_parts_mut(values.add(1), count);
                value_room.write_copy_of_slice(values);
                values.fill(identity);
                for (to_coordinate, coordinate) in coordinate_room.iter_mut().zip(coordinates) {
                    to_coordinate.write(coordinate);
                }
                self.outdate(count);
            }
            to_coordinates.set_len(count);
            to_values.set_len(count);
        }
        Ok(())
    }
}

/// Sorts distinct coordinates. The bits are clear before and after.
fn sort_by_bits(coordinates: &mut [u32], Bitmap { bits, summary }: &mut Bitmap) {
    // Reading the summary costs its length, however few coordinates there are.
    if summary.len() > 8 * coordinates.len() {
        return coordinates.sort_unstable();
    }
    for &coordinate in &*coordinates {
        let word = coordinate as usize / WORD;
        bits[word] |= 1 << (coordinate as usize % WORD);
        summary[word / WORD] |= 1 << (word % WORD);
    }
    let mut sorted = coordinates.iter_mut();
    for (group, words) in summary.iter_mut().enumerate() {
        for word in ones(std::mem::take(words)).map(|word| group * WORD + word) {
            ones(std::mem::take(&mut bits[word]))
                .zip(&mut sorted)
                .for_each(|(bit, slot)| *slot = (word * WORD + bit) as u32);
        }
    }
}

/// The numbers of the set bits, from the lowest.
#[inline]
pub(super) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_cleared_before_their_numbers_run_out() {
        let mut accumulator = SparseAccumulator::new(16, Item::of::<u8>(), Raw::of(&0_u8), Tuning::General).unwrap();
        accumulator.slots[3] = 1;
        accumulator.outdate(u32::MAX as usize - 16);
        assert_eq!((accumulator.coordinates[0], accumulator.slots[3]), (u32::MAX - 16, 1));
        accumulator.outdate(1);
        assert_eq!((accumulator.coordinates[0], accumulator.slots[3]), (0, 0));
    }
}
