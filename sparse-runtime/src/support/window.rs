//! The pieces of a merge that handles a vector of each operand's coordinates at a time.
//!
//! A step opens a [`Window`] on each segment. Every coordinate up to the smallest of their limits
//! is inside the windows, so those lanes can be matched, computed and stored without looking
//! further, and the count of them is all that the next step waits for. The kernel's body runs on
//! plain arrays of values, which the optimiser turns into vectors.

use super::simd::Simd;
use super::{Array, Writer, prefetch};
use crate::{Element, IndexType};
use std::mem::transmute_copy;

/// Bytes ahead that each step asks memory for.
const AHEAD: usize = 1024;
const LINE: usize = 64;
/// What lanes past a segment's end compare as.
const PAST_END: u32 = i32::MAX as u32;

/// The bits of a lane's number, among those of two windows.
#[inline(always)]
fn tag_bits<S: Simd>() -> u32 {
    S::LANES.trailing_zeros() + 1
}

/// Whether coordinates below `extent` fit a lane, with room for a lane's number if `tagged`.
#[inline(always)]
pub fn holds<S: Simd>(_: S, extent: usize, tagged: bool) -> bool {
    extent < if tagged { 1 << (u32::BITS - tag_bits::<S>()) } else { PAST_END as usize }
}

/// Whether a window at `at` lies inside the array.
#[inline(always)]
pub fn fits<S: Simd, I: IndexType>(_: S, coordinates: Array<I>, at: usize) -> bool {
    at + S::LANES <= coordinates.count()
}

#[inline(always)]
pub fn filled<S: Simd, X: Copy>(simd: S, item: X) -> S::Each<X> {
    simd.filled(item)
}

/// Asks for as many lines as `count` items fill, some way after `items`.
#[inline(always)]
fn ask_ahead<X>(items: *const X, count: usize) {
    let mut offset = 0;
    while offset < count * size_of::<X>() {
        prefetch(items.cast::<i8>().wrapping_add(AHEAD + offset));
        offset += LINE;
    }
}

/// A value for each lane, from inside a segment or after it.
///
/// # Safety
/// A window at `at` [`fits`] the array.
#[inline(always)]
pub unsafe fn load<S: Simd, T: Element>(simd: S, values: Array<T>, at: usize) -> S::Each<T> {
    // SAFETY: as the caller promises.
    let start = unsafe { values.run(at, S::LANES) };
    ask_ahead(start, S::LANES);
    // SAFETY: as above.
    pinned::<S, T>(simd, unsafe { start.cast::<S::Each<T>>().read() })
}

/// Holds the lanes in as many whole vectors as they fill. Between two of these the optimiser sees
/// only a loop over the lanes, and so does not split a vector to save a shuffle.
#[inline(always)]
pub(super) fn pin<S: Simd, T: Element>(simd: S, lanes: &mut [T]) {
    let (start, mut vector) = (lanes.as_mut_ptr().cast::<S::Vector>(), 0);
    while matches!(size_of::<T>(), 4 | 8) && vector < size_of_val(lanes) / size_of::<S::Vector>() {
        // SAFETY: the vector is inside the slice, whose elements have no padding and keep their bits.
        unsafe { start.add(vector).write_unaligned(simd.hide(start.add(vector).read_unaligned())) };
        vector += 1;
    }
}

#[inline(always)]
fn pinned<S: Simd, T: Element>(simd: S, mut lanes: S::Each<T>) -> S::Each<T> {
    // SAFETY: it is an array of this many.
    pin(simd, unsafe { std::slice::from_raw_parts_mut((&raw mut lanes).cast::<T>(), S::LANES) });
    lanes
}

/// One bit for each lane whose integer, all ones or all zeros, is set. Choosing integers as wide as
/// the values that were compared saves the optimiser from narrowing them.
///
/// # Safety
/// `M` is `i32` or `i64`.
#[inline(always)]
pub unsafe fn bits<S: Simd, M: Copy>(simd: S, lanes: S::Each<M>) -> u32 {
    // SAFETY: the array is one vector or two, as its size says.
    unsafe {
        if size_of::<M>() == 4 { simd.bits(transmute_copy(&lanes)) } else { simd.bits_of_pairs(transmute_copy(&lanes)) }
    }
}

/// Values, with each of their 32-bit words in a vector of its own, so that they move as coordinates do.
/// A value that is smaller is widened, and the vectors past its size are spare.
#[derive(Clone, Copy)]
struct Words<S: Simd>([S::Vector; 4]);

/// Evaluates `$each` for the number of each vector of [`Words`].
macro_rules! each_word {
    (|$word:ident| $each:expr) => {
        Words([each_word!($word 0 $each), each_word!($word 1 $each), each_word!($word 2 $each), each_word!($word 3 $each)])
    };
    ($word:ident $number:literal $each:expr) => {{
        let $word = $number;
        $each
    }};
}

impl<S: Simd> Words<S> {
    #[inline(always)]
    fn of<T: Element>(simd: S, values: S::Each<T>) -> Self {
        // SAFETY: an element has no padding, and the values are as many vectors as their size says.
        unsafe {
            if const { size_of::<T>() <= 4 } {
                Self([simd.load((&raw const values).cast::<T>()); 4])
            } else if const { size_of::<T>() == 8 } {
                let [low, high] = simd.unzip(transmute_copy(&values));
                Self([low, high, low, high])
            } else {
                let [first, second]: [[S::Vector; 2]; 2] = transmute_copy(&values);
                let (first, second) = (simd.unzip(first), simd.unzip(second));
                let (even, odd) = (simd.unzip([first[0], second[0]]), simd.unzip([first[1], second[1]]));
                Self([even[0], odd[0], even[1], odd[1]])
            }
        }
    }

    /// # Safety
    /// There is room for a value for each lane, and each lane holds one of `T`.
    #[inline(always)]
    unsafe fn store<T: Element>(self, simd: S, to: *mut T) {
        let Self(words) = self;
        // SAFETY: as the caller promises.
        unsafe {
            if const { size_of::<T>() <= 4 } {
                simd.store(to, words[0]);
            } else if const { size_of::<T>() == 8 } {
                to.cast::<[S::Vector; 2]>().write_unaligned(simd.zip([words[0], words[1]]));
            } else {
                let (even, odd) = (simd.zip([words[0], words[2]]), simd.zip([words[1], words[3]]));
                let halves = [simd.zip([even[0], odd[0]]), simd.zip([even[1], odd[1]])];
                to.cast::<[[S::Vector; 2]; 2]>().write_unaligned(halves);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Window<S: Simd> {
    simd: S,
    /// Even lanes past the segment hold coordinates inside the shape.
    stored: S::Vector,
    padded: S::Vector,
    /// Every coordinate of the segment up to this one is in the window.
    pub limit: u32,
    /// How many lanes are inside the segment.
    inside: usize,
}

impl<S: Simd> Window<S> {
    /// # Safety
    /// [`holds`] and [`fits`] agree, and `at <= end`.
    #[inline(always)]
    pub unsafe fn open<I: IndexType>(simd: S, coordinates: Array<I>, at: usize, end: usize) -> Self {
        let (left, inside) = (end - at, S::LANES.min(end - at));
        // SAFETY: the caller vouches for a coordinate for each lane.
        unsafe {
            let start = coordinates.run(at, S::LANES);
            ask_ahead(start, S::LANES);
            let (stored, last) = (simd.load(start), coordinates.index(at + S::LANES - 1) as u32);
            let limit = super::select(left > S::LANES, last, PAST_END - 1);
            Self { simd, stored, padded: simd.pad(stored, inside), limit, inside }
        }
    }

    /// The lanes whose coordinates are at most `limit`, which are the first ones, and their number.
    #[inline(always)]
    pub fn up_to(self, limit: u32) -> (u32, usize) {
        let lanes = self.simd.bits(self.simd.above(self.simd.splat(limit + 1), self.padded));
        (lanes, lanes.count_ones() as usize)
    }

    /// The lanes that are inside the segment, and their number.
    #[inline(always)]
    pub fn all(self) -> (u32, usize) {
        ((1 << self.inside) - 1, self.inside)
    }

    #[inline(always)]
    pub fn coordinates(self) -> S::Each<u32> {
        // SAFETY: a vector is an integer for each lane.
        unsafe { transmute_copy(&self.stored) }
    }

    /// Looks each of this window's coordinates up in `other`.
    #[inline(always)]
    pub fn find_in(self, other: Self) -> Found<S> {
        let [rank, equal] = self.simd.find(self.padded, other.padded);
        Found { simd: self.simd, rank, equal }
    }

    /// The least coordinates of two windows, each once. Since each has the least of its segment, no other is less.
    #[inline(always)]
    pub fn merged(self, other: Self) -> Self {
        let simd = self.simd;
        let falling = simd.compress_padded(other.padded, !other.find_in(self).lanes(), true);
        let padded = simd.sort_bitonic(simd.min(self.padded, falling));
        let is_inside = simd.above(simd.splat(PAST_END), padded);
        let inside = simd.bits(is_inside).count_ones() as usize;
        Self { simd, stored: simd.and(padded, is_inside), padded, limit: PAST_END - 1, inside }
    }

    /// How many lanes are among those of a window that this one was merged into.
    #[inline(always)]
    pub fn count_within(self, merged: Self) -> usize {
        let simd = self.simd;
        let last = simd.min(simd.permute(merged.padded, simd.splat(S::LANES as u32 - 1)), simd.splat(PAST_END - 1));
        S::LANES - simd.bits(simd.above(self.padded, last)).count_ones() as usize
    }

    /// Each coordinate above the number of its lane, counted from `first`.
    #[inline(always)]
    fn tagged(self, first: usize) -> S::Vector {
        let (simd, first) = (self.simd, first as u32);
        let tags = simd.add(simd.numbers(), simd.splat(first));
        simd.hide(simd.add(simd.shift_left(self.stored, simd.splat(tag_bits::<S>())), tags))
    }
}

/// For each lane of one window, the lane of another that has its coordinate, if one does.
#[derive(Clone, Copy)]
pub struct Found<S: Simd> {
    simd: S,
    rank: S::Vector,
    equal: S::Vector,
}

impl<S: Simd> Found<S> {
    /// The lanes that found a match.
    #[inline(always)]
    pub fn lanes(self) -> u32 {
        self.simd.bits(self.equal)
    }

    /// For each lane, all ones if it found a match and zero if not.
    #[inline(always)]
    pub fn flags(self) -> S::Each<i32> {
        // SAFETY: a vector is an integer for each lane.
        unsafe { transmute_copy(&self.equal) }
    }

    /// The lanes of the other window that were matched.
    #[inline(always)]
    pub fn partners(self) -> u32 {
        let simd = self.simd;
        simd.union(simd.and(simd.shift_left(simd.splat(1), self.rank), self.equal))
    }

    /// Moves the other window's values, which came from `_array`, to the lanes that they match. Other lanes get zero.
    #[inline(always)]
    pub fn align<T: Element>(self, _array: Array<T>, mut values: S::Each<T>) -> S::Each<T> {
        let (simd, Words(words)) = (self.simd, Words::of::<T>(self.simd, values));
        let moved: Words<S> = each_word!(|word| simd.and(simd.permute(words[word], self.rank), self.equal));
        // SAFETY: each lane holds one of the values, or zero, which is a value of every element.
        unsafe { moved.store(simd, (&raw mut values).cast::<T>()) };
        values
    }
}

/// The values that a step stores.
#[derive(Clone, Copy)]
pub enum Values<T, Each, const SIDES: usize> {
    /// One for every entry, as when a comparison stores only `true`.
    Same(T),
    Lanes([Each; SIDES]),
}

impl<T: Element, I: IndexType> Writer<T, I> {
    /// Appends the lanes of `window` that `keep` selects.
    ///
    /// # Safety
    /// As for [`push`](Self::push).
    #[inline(always)]
    pub unsafe fn pack<S: Simd>(&mut self, window: Window<S>, keep: u32, values: Values<T, S::Each<T>, 1>) {
        let (simd, half) = (window.simd, S::LANES / 2);
        // SAFETY: each store ends within a vector of the entries kept so far, and `reserve` left
        // more spare slots than that. Values of eight bytes are two vectors.
        unsafe {
            let (coordinates, to) = self.next(half);
            simd.store(coordinates, simd.compress(window.stored, keep));
            match values {
                Values::Same(value) => to.cast::<S::Each<T>>().write(simd.filled(value)),
                Values::Lanes([lanes]) if const { size_of::<T>() == 8 } => {
                    let [low, high]: [S::Vector; 2] = transmute_copy(&pinned::<S, T>(simd, lanes));
                    let after_low = to.add((keep & ((1 << half) - 1)).count_ones() as usize);
                    to.cast::<S::Vector>().write_unaligned(simd.compress_pairs(low, keep));
                    after_low.cast::<S::Vector>().write_unaligned(simd.compress_pairs(high, keep >> half));
                }
                Values::Lanes([lanes]) => {
                    let Words(words) = Words::of::<T>(simd, pinned::<S, T>(simd, lanes));
                    let packed: Words<S> = each_word!(|word| simd.compress(words[word], keep));
                    packed.store(simd, to);
                }
            }
        }
        self.advance(keep.count_ones());
    }

    /// Appends, in order, the lanes that `keep` selects from two windows. No coordinate is selected
    /// in both.
    ///
    /// # Safety
    /// [`holds`] agrees (as `tagged`, for [`Values::Lanes`]), and as for [`push`](Self::push).
    #[inline(always)]
    pub unsafe fn interleave<S: Simd>(
        &mut self,
        windows: [Window<S>; 2],
        keep: [u32; 2],
        values: Values<T, S::Each<T>, 2>,
    ) {
        let simd = windows[0].simd;
        let [rising, falling] = match values {
            Values::Same(_) => [windows[0].stored, windows[1].stored],
            Values::Lanes(_) => [windows[0].tagged(0), windows[1].tagged(S::LANES)],
        };
        let (rising, falling) =
            (simd.compress_padded(rising, keep[0], false), simd.compress_padded(falling, keep[1], true));
        let (low, high) = (simd.sort_bitonic(simd.min(rising, falling)), simd.sort_bitonic(simd.max(rising, falling)));
        // SAFETY: each store ends within two vectors of the entries kept so far, which is what `reserve`
        // left spare. A tag names one of the values.
        unsafe {
            let (coordinates, to) = self.next(S::LANES);
            match values {
                Values::Same(value) => {
                    simd.store(coordinates, low);
                    // With this branch, the upper half is sorted only if it is needed.
                    if (keep[0] | keep[1] << S::LANES).count_ones() as usize > S::LANES {
                        simd.store(coordinates.add(S::LANES), high);
                    }
                    to.cast::<[S::Each<T>; 2]>().write([simd.filled(value); 2]);
                }
                Values::Lanes([first, second]) => {
                    let Words(first) = Words::of::<T>(simd, pinned::<S, T>(simd, first));
                    let Words(second) = Words::of::<T>(simd, pinned::<S, T>(simd, second));
                    let early: Words<S> = each_word!(|word| simd.permute_two([first[word], second[word]], low));
                    let late: Words<S> = each_word!(|word| simd.permute_two([first[word], second[word]], high));
                    let tag_bits = simd.splat(tag_bits::<S>());
                    simd.store(coordinates, simd.shift_right(low, tag_bits));
                    simd.store(coordinates.add(S::LANES), simd.shift_right(high, tag_bits));
                    early.store(simd, to);
                    late.store(simd, to.add(S::LANES));
                }
            }
        }
        self.advance((keep[0] | keep[1] << S::LANES).count_ones());
    }

    /// Where the next entry goes. It asks memory for later ones, about `count` for each step.
    ///
    /// # Safety
    /// As for [`push`](Self::push).
    #[inline(always)]
    unsafe fn next(&self, count: usize) -> (*mut I, *mut T) {
        // SAFETY: there is room after the entries so far.
        let (coordinates, values) = unsafe { (self.coordinates.add(self.len), self.values.add(self.len)) };
        ask_ahead(coordinates, count);
        ask_ahead(values, count);
        (coordinates, values)
    }

    #[inline(always)]
    fn advance(&mut self, kept: u32) {
        self.len += kept as usize;
        debug_assert!(self.len <= self.end);
    }
}
