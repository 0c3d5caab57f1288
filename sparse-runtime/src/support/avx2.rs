//! The pieces of a merge that handles eight coordinates of each operand at a time.
//!
//! A step opens a [`Window`] on each segment. Every coordinate up to the smallest of their limits
//! is inside the windows, so those lanes can be matched, computed and stored without looking
//! further, and the count of them is all that the next step waits for. The kernel's body runs on
//! plain arrays of eight values, which the optimiser turns into vectors.
//!
//! Everything here must be inlined into the tuned copy of the loops, and is unsafe for that reason
//! at least: the processor must have AVX2.

use super::{Array, Writer};
use crate::{Element, IndexType};
use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute_copy};

pub const LANES: usize = 8;
/// Entries ahead that each step asks memory for.
const AHEAD: usize = 128;
/// What lanes past a segment's end compare as.
const PAST_END: i32 = i32::MAX;

/// Eight lanes from `8 - n` on are `n` zeros and then `PAST_END`.
static PADDING: [i32; 2 * LANES] = {
    let mut table = [0; 2 * LANES];
    let mut lane = LANES;
    while lane < 2 * LANES {
        table[lane] = PAST_END;
        lane += 1;
    }
    table
};

#[repr(align(32))]
struct Permutations<const N: usize>([[u32; LANES]; N]);

/// For each mask, the permutation that packs the items it selects, each `width` lanes wide. Lanes
/// left over have their top bit set, which a permutation ignores.
const fn packing<const N: usize>(width: usize, from_the_top: bool) -> Permutations<N> {
    let mut table = [[u32::MAX; LANES]; N];
    let mut mask = 0;
    while mask < N {
        let (mut lane, mut packed) = (0, 0);
        while lane < LANES {
            if mask >> (lane / width) & 1 == 1 {
                table[mask][if from_the_top { LANES - 1 - packed } else { packed }] = lane as u32;
                packed += 1;
            }
            lane += 1;
        }
        mask += 1;
    }
    Permutations(table)
}

static PACK: Permutations<256> = packing(1, false);
static PACK_REVERSED: Permutations<256> = packing(1, true);
static PACK_PAIRS: Permutations<16> = packing(2, false);

#[inline]
pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
        && is_x86_feature_detected!("lzcnt")
}

/// Whether windows can be opened on these coordinates.
#[inline(always)]
pub fn suits<I: IndexType>(_coordinates: Array<I>) -> bool {
    size_of::<I>() <= size_of::<u32>()
}

/// Whether coordinates below `extent` fit a lane, with room for a lane number if `tagged`.
#[inline(always)]
pub fn holds(extent: usize, tagged: bool) -> bool {
    extent < if tagged { 1 << 28 } else { PAST_END as usize }
}

/// Eight values, from inside a segment or after it.
///
/// # Safety
/// `at..at + 8` is inside the array.
#[inline(always)]
pub unsafe fn load<T: Element>(values: Array<T>, at: usize) -> [T; LANES] {
    values.prefetch(at + AHEAD, 1);
    // SAFETY: as the caller promises.
    unsafe { in_vectors(values.run(at, LANES).cast::<[T; LANES]>().read()) }
}

/// Holds the lanes in as many whole vectors as they fill. Between two of these the optimiser sees
/// only a loop over the lanes, and so does not split a vector to save a shuffle.
///
/// # Safety
/// The processor has AVX2.
#[inline(always)]
pub(super) unsafe fn pin<T: Element>(lanes: &mut [T]) {
    if !matches!(size_of::<T>(), 4 | 8) {
        return;
    }
    let (start, mut vector) = (lanes.as_mut_ptr().cast::<__m256i>(), 0);
    while vector < size_of_val(lanes) / size_of::<__m256i>() {
        // SAFETY: the vector is inside the slice, whose elements have no padding and keep their bits.
        unsafe { start.add(vector).write_unaligned(opaque(start.add(vector).read_unaligned())) };
        vector += 1;
    }
}

/// # Safety
/// The processor has AVX2.
#[inline(always)]
unsafe fn in_vectors<T: Element>(mut lanes: [T; LANES]) -> [T; LANES] {
    // SAFETY: as the caller promises.
    unsafe { pin(&mut lanes) };
    lanes
}

/// One bit for each lane whose integer, all ones or all zeros, is set. Choosing integers as wide as
/// the values that were compared saves the optimiser from narrowing them.
///
/// # Safety
/// The processor has AVX2, and `M` is `i32` or `i64`.
#[inline(always)]
pub unsafe fn bits<M: Copy>(lanes: [M; LANES]) -> u32 {
    // SAFETY: the array is one vector or two, as its size says.
    unsafe {
        if size_of::<M>() == 4 {
            return mask(transmute_copy(&lanes));
        }
        let [low, high]: [__m256i; 2] = transmute_copy(&lanes);
        let [low, high] = [_mm256_castsi256_pd(opaque(low)), _mm256_castsi256_pd(opaque(high))];
        opaque_bits(_mm256_movemask_pd(low)) | opaque_bits(_mm256_movemask_pd(high)) << 4
    }
}

#[derive(Clone, Copy)]
pub struct Window {
    /// As stored, so that even lanes past the segment hold coordinates inside the shape.
    stored: __m256i,
    padded: __m256i,
    /// Every coordinate of the segment up to this one is in the window.
    pub limit: u32,
    /// How many lanes are inside the segment.
    inside: usize,
}

impl Window {
    /// # Safety
    /// The processor has AVX2, [`suits`] and [`holds`] agree, `at <= end`, and `at..at + 8` is
    /// inside the array.
    #[inline(always)]
    pub unsafe fn open<I: IndexType>(coordinates: Array<I>, at: usize, end: usize) -> Self {
        coordinates.prefetch(at + AHEAD, 1);
        let (left, inside) = (end - at, LANES.min(end - at));
        // SAFETY: the caller vouches for eight coordinates, and `PADDING` has eight lanes from any
        // offset up to eight.
        unsafe {
            let start = coordinates.run(at, LANES);
            let stored = match size_of::<I>() {
                2 => _mm256_cvtepu16_epi32(_mm_loadu_si128(start.cast())),
                _ => _mm256_loadu_si256(start.cast()),
            };
            let padding = _mm256_loadu_si256(PADDING.as_ptr().add(LANES - inside).cast());
            let last = coordinates.index(at + LANES - 1) as u32;
            let limit = super::select(left > LANES, last, PAST_END as u32 - 1);
            Self { stored, padded: _mm256_or_si256(stored, padding), limit, inside }
        }
    }

    /// The lanes whose coordinates are at most `limit`, which are the first ones, and their number.
    ///
    /// # Safety
    /// The processor has AVX2.
    #[inline(always)]
    pub unsafe fn up_to(self, limit: u32) -> (u32, usize) {
        // SAFETY: as the caller promises.
        let lanes = unsafe { mask(_mm256_cmpgt_epi32(_mm256_set1_epi32(limit as i32 + 1), self.padded)) };
        (lanes, lanes.count_ones() as usize)
    }

    /// The lanes that are inside the segment, and their number.
    #[inline(always)]
    pub fn all(self) -> (u32, usize) {
        ((1 << self.inside) - 1, self.inside)
    }

    #[inline(always)]
    pub fn coordinates(self) -> [u32; LANES] {
        // SAFETY: a vector is eight integers.
        unsafe { transmute_copy(&self.stored) }
    }

    /// Looks each of this window's coordinates up in `other`: first which pair of lanes could hold
    /// it, and then which of the two does. Shuffles that stay within 128 bits are the quick ones.
    ///
    /// # Safety
    /// The processor has AVX2.
    #[inline(always)]
    pub unsafe fn find_in(self, other: Self) -> Found {
        // SAFETY: as the caller promises.
        unsafe {
            let (wanted, twin) = (self.padded, opaque(other.padded));
            let low = _mm256_castsi256_ps(opaque(_mm256_permute2x128_si256::<0x20>(other.padded, twin)));
            let high = _mm256_castsi256_ps(opaque(_mm256_permute2x128_si256::<0x31>(other.padded, twin)));
            let passed =
                [_mm256_permute_ps::<0x55>(low), _mm256_permute_ps::<0xff>(low), _mm256_permute_ps::<0x55>(high)];
            let mut pair = _mm256_setzero_si256();
            for last in passed {
                pair = _mm256_sub_epi32(pair, _mm256_cmpgt_epi32(wanted, _mm256_castps_si256(last)));
            }
            let even = _mm256_permutevar_ps(_mm256_shuffle_ps::<0b10_00_10_00>(low, high), pair);
            let odd = _mm256_permutevar_ps(_mm256_shuffle_ps::<0b11_01_11_01>(low, high), pair);
            let is_even = _mm256_cmpeq_epi32(wanted, _mm256_castps_si256(even));
            let is_odd = _mm256_cmpeq_epi32(wanted, _mm256_castps_si256(odd));
            let rank = _mm256_sub_epi32(_mm256_add_epi32(pair, pair), is_odd);
            Found { rank: opaque(rank), equal: opaque(_mm256_or_si256(is_even, is_odd)) }
        }
    }
}

/// For each lane of one window, the lane of another that has its coordinate, if one does.
#[derive(Clone, Copy)]
pub struct Found {
    rank: __m256i,
    equal: __m256i,
}

impl Found {
    /// The lanes that found a match.
    ///
    /// # Safety
    /// The processor has AVX2.
    #[inline(always)]
    pub unsafe fn lanes(self) -> u32 {
        // SAFETY: as the caller promises.
        unsafe { mask(self.equal) }
    }

    /// For each lane, all ones if it found a match and zero if not.
    #[inline(always)]
    pub fn flags(self) -> [i32; LANES] {
        // SAFETY: a vector is eight integers.
        unsafe { transmute_copy(&self.equal) }
    }

    /// For each lane, the lane of the other window where its search ended.
    #[inline(always)]
    pub fn ranks(self) -> [u32; LANES] {
        // SAFETY: a vector is eight integers.
        unsafe { transmute_copy(&self.rank) }
    }

    /// The lanes of the other window that were matched.
    ///
    /// # Safety
    /// The processor has AVX2.
    #[inline(always)]
    pub unsafe fn partners(self) -> u32 {
        // SAFETY: as the caller promises.
        unsafe {
            let bits = _mm256_sllv_epi32(_mm256_srli_epi32::<31>(self.equal), self.rank);
            let four = _mm_or_si128(_mm256_castsi256_si128(bits), _mm256_extracti128_si256::<1>(bits));
            let two = _mm_or_si128(four, _mm_shuffle_epi32::<0b1110>(four));
            _mm_cvtsi128_si32(_mm_or_si128(two, _mm_shuffle_epi32::<0b01>(two))) as u32
        }
    }

    /// Moves the other window's values to the lanes that they match. Other lanes get zero.
    ///
    /// # Safety
    /// The processor has AVX2.
    #[inline(always)]
    pub unsafe fn align<T: Element>(self, values: [T; LANES]) -> [T; LANES] {
        // SAFETY: an element has no padding and its zero is all zero bits. The array is one vector
        // or two, as its size says.
        unsafe {
            match size_of::<T>() {
                4 => {
                    let moved = _mm256_permutevar8x32_epi32(transmute_copy(&values), self.rank);
                    transmute_copy(&_mm256_and_si256(moved, self.equal))
                }
                8 => {
                    // The low and the high halves of the values move apart, as 32-bit lanes.
                    let [low, high] = split(transmute_copy(&values));
                    let low = _mm256_and_si256(_mm256_permutevar8x32_epi32(low, self.rank), self.equal);
                    let high = _mm256_and_si256(_mm256_permutevar8x32_epi32(high, self.rank), self.equal);
                    transmute_copy(&join([low, high]))
                }
                _ => {
                    let (ranks, flags, mut moved) = (self.ranks(), self.flags(), values);
                    for lane in 0..LANES {
                        let value = values[ranks[lane] as usize % LANES];
                        moved[lane] = super::select(flags[lane] != 0, value, T::ABSENT);
                    }
                    moved
                }
            }
        }
    }
}

/// The values that a step stores.
#[derive(Clone, Copy)]
pub enum Values<T, const SIDES: usize> {
    /// One for every entry, as when a comparison stores only `true`.
    Same(T),
    Lanes([[T; LANES]; SIDES]),
}

impl<T: Element, I: IndexType> Writer<T, I> {
    /// Appends the lanes of `window` that `keep` selects.
    ///
    /// # Safety
    /// The processor has AVX2, and as for [`push`](Self::push).
    #[inline(always)]
    pub unsafe fn pack(&mut self, window: Window, keep: u32, values: Values<T, 1>) {
        let keep = keep as u8;
        // SAFETY: each store ends within eight slots of the entries kept so far, and `reserve` left
        // more spare ones than that. The values are one vector or two, as their size says.
        unsafe {
            let order = permutation(&PACK, keep);
            self.store_coordinates(0, _mm256_permutevar8x32_epi32(window.stored, order));
            let to = self.values.add(self.len);
            match (values, size_of::<T>()) {
                (Values::Same(value), _) => to.cast::<[T; LANES]>().write([value; LANES]),
                (Values::Lanes([lanes]), 4) => {
                    let packed = _mm256_permutevar8x32_epi32(transmute_copy(&in_vectors(lanes)), order);
                    _mm256_storeu_si256(to.cast(), packed);
                }
                (Values::Lanes([lanes]), 8) => {
                    let [low, high]: [__m256i; 2] = transmute_copy(&in_vectors(lanes));
                    let low = _mm256_permutevar8x32_epi32(low, permutation(&PACK_PAIRS, keep & 15));
                    let high = _mm256_permutevar8x32_epi32(high, permutation(&PACK_PAIRS, keep >> 4));
                    _mm256_storeu_si256(to.cast(), low);
                    _mm256_storeu_si256(to.add((keep & 15).count_ones() as usize).cast(), high);
                }
                (Values::Lanes([lanes]), _) => {
                    for (slot, &lane) in PACK.0[usize::from(keep)].iter().enumerate() {
                        to.add(slot).write(lanes[lane as usize % LANES]);
                    }
                }
            }
        }
        self.advance(keep.count_ones());
    }

    /// Appends, in order, the lanes that `keep` selects from two windows. No coordinate is selected
    /// in both.
    ///
    /// # Safety
    /// The processor has AVX2, [`holds`] agrees (as `tagged`, for [`Values::Lanes`]), and as for
    /// [`push`](Self::push).
    #[inline(always)]
    pub unsafe fn interleave(&mut self, windows: [Window; 2], keep: [u32; 2], values: Values<T, 2>) {
        let [mut rising, mut falling] = [windows[0].stored, windows[1].stored];
        // SAFETY: each store ends within sixteen slots of the entries kept so far, which is what
        // `reserve` left spare. A tag is four bits, and there are sixteen values.
        unsafe {
            if let Values::Lanes(_) = values {
                // Each coordinate carries the number of its lane through the sort.
                let tags = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
                rising = opaque(_mm256_or_si256(_mm256_slli_epi32::<4>(rising), tags));
                let tags = _mm256_setr_epi32(8, 9, 10, 11, 12, 13, 14, 15);
                falling = opaque(_mm256_or_si256(_mm256_slli_epi32::<4>(falling), tags));
            }
            let rising = packed_and_padded(rising, permutation(&PACK, keep[0] as u8));
            let falling = packed_and_padded(falling, permutation(&PACK_REVERSED, keep[1] as u8));
            let sorted =
                [sort_bitonic(_mm256_min_epu32(rising, falling)), sort_bitonic(_mm256_max_epu32(rising, falling))];
            let to = self.values.add(self.len);
            match values {
                Values::Same(value) => {
                    self.store_coordinates(0, sorted[0]);
                    self.store_coordinates(LANES, sorted[1]);
                    to.cast::<[T; 2 * LANES]>().write([value; 2 * LANES]);
                }
                Values::Lanes([first, second]) => {
                    let sides = [in_vectors(first), in_vectors(second)];
                    self.store_coordinates(0, _mm256_srli_epi32::<4>(sorted[0]));
                    self.store_coordinates(LANES, _mm256_srli_epi32::<4>(sorted[1]));
                    to.cast::<[T; LANES]>().write(gather(sides, sorted[0]));
                    to.add(LANES).cast::<[T; LANES]>().write(gather(sides, sorted[1]));
                }
            }
        }
        self.advance((keep[0] | keep[1] << LANES).count_ones());
    }

    /// # Safety
    /// The processor has AVX2, and there are eight slots from `offset` past the entries kept.
    #[inline(always)]
    unsafe fn store_coordinates(&mut self, offset: usize, coordinates: __m256i) {
        // SAFETY: as the caller promises. A vector is eight integers.
        unsafe {
            let to = self.coordinates.add(self.len + offset);
            if size_of::<I>() == size_of::<u32>() {
                return _mm256_storeu_si256(to.cast(), coordinates);
            }
            let lanes: [u32; LANES] = transmute_copy(&coordinates);
            for (lane, &coordinate) in lanes.iter().enumerate() {
                to.add(lane).write(I::narrow_index(coordinate as usize));
            }
        }
    }

    #[inline(always)]
    fn advance(&mut self, kept: u32) {
        self.len += kept as usize;
        debug_assert!(self.len <= self.end);
    }
}

/// The values named by the low four bits of each lane of `tags`.
///
/// # Safety
/// The processor has AVX2.
#[inline(always)]
unsafe fn gather<T: Element>(sides: [[T; LANES]; 2], tags: __m256i) -> [T; LANES] {
    /// Picks 32-bit lanes from two vectors.
    #[inline(always)]
    unsafe fn pick(first: __m256i, second: __m256i, tags: __m256i) -> __m256i {
        // SAFETY: as for `gather`.
        unsafe {
            let side = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(tags));
            let first = _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(first, tags));
            let second = _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(second, tags));
            _mm256_castps_si256(_mm256_blendv_ps(first, second, side))
        }
    }
    // SAFETY: an element has no padding, and the values are as many vectors as their size says.
    unsafe {
        if size_of::<T>() == 4 {
            let [first, second]: [__m256i; 2] = transmute_copy(&sides);
            return transmute_copy(&pick(first, second, tags));
        }
        if size_of::<T>() == 8 {
            let ([first_low, first_high], [second_low, second_high]) =
                (split(transmute_copy(&sides[0])), split(transmute_copy(&sides[1])));
            return transmute_copy(&join([pick(first_low, second_low, tags), pick(first_high, second_high, tags)]));
        }
        let tags: [u32; LANES] = transmute_copy(&tags);
        let mut picked = [MaybeUninit::<T>::uninit(); LANES];
        for lane in 0..LANES {
            picked[lane].write(sides.as_flattened()[tags[lane] as usize % (2 * LANES)]);
        }
        transmute_copy(&picked)
    }
}

/// # Safety
/// The processor has AVX2.
#[inline(always)]
unsafe fn mask(lanes: __m256i) -> u32 {
    // SAFETY: as the caller promises.
    unsafe { opaque_bits(_mm256_movemask_ps(_mm256_castsi256_ps(opaque(lanes)))) }
}

/// Keeps the optimiser from moving logic on masks back into vectors.
#[inline(always)]
fn opaque_bits(mut bits: i32) -> u32 {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {0:e} */", inout(reg) bits, options(pure, nomem, nostack, preserves_flags)) };
    bits as u32
}

/// Hides where a vector came from. The optimiser otherwise narrows masks to 16 bits and widens them
/// again, and fuses quick shuffles into slow ones.
#[inline]
#[target_feature(enable = "avx2")]
fn opaque(mut lanes: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) lanes, options(pure, nomem, nostack, preserves_flags)) };
    lanes
}

#[inline(always)]
fn permutation<const N: usize>(table: &Permutations<N>, mask: u8) -> __m256i {
    // SAFETY: a vector is eight integers.
    unsafe { transmute_copy(&table.0[usize::from(mask)]) }
}

/// # Safety
/// The processor has AVX2.
#[inline(always)]
unsafe fn packed_and_padded(lanes: __m256i, order: __m256i) -> __m256i {
    // SAFETY: as the caller promises.
    unsafe { _mm256_or_si256(_mm256_permutevar8x32_epi32(lanes, order), _mm256_srai_epi32::<31>(order)) }
}

/// Sorts lanes that rise and then fall, or the reverse.
///
/// # Safety
/// The processor has AVX2.
#[inline(always)]
unsafe fn sort_bitonic(x: __m256i) -> __m256i {
    // SAFETY: as the caller promises.
    unsafe {
        let y = _mm256_permute2x128_si256::<0x21>(x, opaque(x));
        let x = _mm256_blend_epi32::<0b1111_0000>(_mm256_min_epu32(x, y), _mm256_max_epu32(x, y));
        let y = _mm256_shuffle_epi32::<0b01_00_11_10>(x);
        let x = _mm256_blend_epi32::<0b1100_1100>(_mm256_min_epu32(x, y), _mm256_max_epu32(x, y));
        let y = _mm256_shuffle_epi32::<0b10_11_00_01>(x);
        _mm256_blend_epi32::<0b1010_1010>(_mm256_min_epu32(x, y), _mm256_max_epu32(x, y))
    }
}

/// Eight 64-bit values as their low halves and their high halves.
///
/// # Safety
/// The processor has AVX2.
#[inline(always)]
unsafe fn split([first, second]: [__m256i; 2]) -> [__m256i; 2] {
    // SAFETY: as the caller promises.
    unsafe {
        let x = _mm256_castsi256_ps(opaque(_mm256_permute2x128_si256::<0x20>(first, second)));
        let y = _mm256_castsi256_ps(opaque(_mm256_permute2x128_si256::<0x31>(first, second)));
        [
            opaque(_mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(x, y))),
            opaque(_mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(x, y))),
        ]
    }
}

/// Undoes [`split`].
///
/// # Safety
/// The processor has AVX2.
#[inline(always)]
unsafe fn join([low, high]: [__m256i; 2]) -> [__m256i; 2] {
    // SAFETY: as the caller promises.
    unsafe {
        let (x, y) = (opaque(_mm256_unpacklo_epi32(low, high)), opaque(_mm256_unpackhi_epi32(low, high)));
        [opaque(_mm256_permute2x128_si256::<0x20>(x, y)), opaque(_mm256_permute2x128_si256::<0x31>(x, y))]
    }
}
