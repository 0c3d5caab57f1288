//! Gives [`Simd`] in eight lanes, from AVX2.

use super::Simd;
use super::orders::{COMPRESS, COMPRESS_PAIRS, COMPRESS_REVERSED, LANES, PADDING};
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Self> {
        let is_found = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("lzcnt");
        is_found.then_some(Self(()))
    }

    /// Calls `work`, which must be `#[inline(always)]`, with these instructions enabled.
    #[inline(always)]
    pub fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt,lzcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `detect` found each of these features.
        unsafe { with_avx2(work) }
    }
}

#[inline(always)]
fn vector(lanes: [u32; LANES]) -> __m256i {
    // SAFETY: a vector is eight integers.
    unsafe { std::mem::transmute(lanes) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn hide(mut x: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) x, options(pure, nomem, nostack, preserves_flags)) };
    x
}

/// Keeps the optimiser from moving logic on bits back into vectors.
#[inline(always)]
fn hide_bits(mut bits: i32) -> u32 {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {0:e} */", inout(reg) bits, options(pure, nomem, nostack, preserves_flags)) };
    bits.cast_unsigned()
}

/// The low halves of both vectors, and their high halves.
#[inline]
#[target_feature(enable = "avx2")]
fn transposed([x, y]: [__m256i; 2]) -> [__m256i; 2] {
    [hide(_mm256_permute2x128_si256::<0x20>(x, y)), hide(_mm256_permute2x128_si256::<0x31>(x, y))]
}

/// In each half, the even lanes of that half of both vectors. And the odd lanes.
#[inline]
#[target_feature(enable = "avx2")]
fn dealt([x, y]: [__m256i; 2]) -> [__m256i; 2] {
    let x = _mm256_castsi256_ps(x);
    let y = _mm256_castsi256_ps(y);
    let even = _mm256_shuffle_ps::<0b10_00_10_00>(x, y);
    let odd = _mm256_shuffle_ps::<0b11_01_11_01>(x, y);
    [hide(_mm256_castps_si256(even)), hide(_mm256_castps_si256(odd))]
}

/// In each half, the lanes of that half that `order` names.
#[inline]
#[target_feature(enable = "avx2")]
fn permute_halves(x: __m256i, order: __m256i) -> __m256i {
    _mm256_castps_si256(_mm256_permutevar_ps(_mm256_castsi256_ps(x), order))
}

impl Simd for Avx2 {
    type Vector = __m256i;
    type Each<X: Copy> = [X; LANES];
    const LANES: usize = LANES;

    #[inline(always)]
    fn filled<X: Copy>(self, item: X) -> [X; LANES] {
        [item; LANES]
    }

    instructions! {
        fn hide(self, x: __m256i) -> __m256i { hide(x) }
        fn splat(self, lane: u32) -> __m256i { _mm256_set1_epi32(lane.cast_signed()) }
        fn add(self, x: __m256i, y: __m256i) -> __m256i { _mm256_add_epi32(x, y) }
        fn and(self, x: __m256i, y: __m256i) -> __m256i { _mm256_and_si256(x, y) }
        fn shift_left(self, x: __m256i, by: __m256i) -> __m256i { _mm256_sllv_epi32(x, by) }
        fn shift_right(self, x: __m256i, by: __m256i) -> __m256i { _mm256_srlv_epi32(x, by) }
        fn min(self, x: __m256i, y: __m256i) -> __m256i { _mm256_min_epu32(x, y) }
        fn max(self, x: __m256i, y: __m256i) -> __m256i { _mm256_max_epu32(x, y) }
        fn above(self, x: __m256i, y: __m256i) -> __m256i { _mm256_cmpgt_epi32(x, y) }
        fn bits(self, x: __m256i) -> u32 { hide_bits(_mm256_movemask_ps(_mm256_castsi256_ps(hide(x)))) }
        fn bits_of_pairs(self, x: [__m256i; 2]) -> u32 {
            let low = _mm256_castsi256_pd(hide(x[0]));
            let high = _mm256_castsi256_pd(hide(x[1]));
            hide_bits(_mm256_movemask_pd(low)) | hide_bits(_mm256_movemask_pd(high)) << 4
        }
        fn union(self, x: __m256i) -> u32 {
            let four = _mm_or_si128(_mm256_castsi256_si128(x), _mm256_extracti128_si256::<1>(x));
            let two = _mm_or_si128(four, _mm_shuffle_epi32::<0b1110>(four));
            _mm_cvtsi128_si32(_mm_or_si128(two, _mm_shuffle_epi32::<0b01>(two))).cast_unsigned()
        }
        fn swap<const DISTANCE: u32>(self, x: __m256i) -> __m256i {
            match DISTANCE {
                1 => _mm256_shuffle_epi32::<0b10_11_00_01>(x),
                2 => _mm256_shuffle_epi32::<0b01_00_11_10>(x),
                3 => _mm256_shuffle_epi32::<0b00_01_10_11>(x),
                4 => _mm256_permute2x128_si256::<0x21>(x, hide(x)),
                _ => self.permute(x, hide(_mm256_xor_si256(self.numbers(), self.splat(DISTANCE)))),
            }
        }
        fn blend<const DISTANCE: u32>(self, lower: __m256i, upper: __m256i) -> __m256i {
            match DISTANCE {
                1 => _mm256_blend_epi32::<0xaa>(lower, upper),
                2 | 3 => _mm256_blend_epi32::<0xcc>(lower, upper),
                _ => _mm256_blend_epi32::<0xf0>(lower, upper),
            }
        }
        fn pad(self, x: __m256i, count: usize) -> __m256i {
            _mm256_or_si256(x, _mm256_loadu_si256(PADDING.as_flattened()[LANES - count..][..LANES].as_ptr().cast()))
        }
        fn permute(self, x: __m256i, order: __m256i) -> __m256i { _mm256_permutevar8x32_epi32(x, order) }
        fn permute_two(self, x: [__m256i; 2], order: __m256i) -> __m256i {
            let first = _mm256_permutevar8x32_epi32(x[0], order);
            let second = _mm256_permutevar8x32_epi32(x[1], order);
            let side = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(order));
            _mm256_castps_si256(_mm256_blendv_ps(_mm256_castsi256_ps(first), _mm256_castsi256_ps(second), side))
        }
        fn compress(self, x: __m256i, bits: u32) -> __m256i { _mm256_permutevar8x32_epi32(x, vector(COMPRESS.of(bits))) }
        fn compress_pairs(self, x: __m256i, bits: u32) -> __m256i { _mm256_permutevar8x32_epi32(x, vector(COMPRESS_PAIRS.of(bits))) }
        fn compress_padded(self, x: __m256i, bits: u32, is_reversed: bool) -> __m256i {
            let order = vector(if is_reversed { COMPRESS_REVERSED.of(bits) } else { COMPRESS.of(bits) });
            _mm256_or_si256(_mm256_permutevar8x32_epi32(x, order), _mm256_srai_epi32::<31>(order))
        }
        fn unzip(self, x: [__m256i; 2]) -> [__m256i; 2] { dealt(transposed(x)) }
        fn zip(self, x: [__m256i; 2]) -> [__m256i; 2] {
            transposed([hide(_mm256_unpacklo_epi32(x[0], x[1])), hide(_mm256_unpackhi_epi32(x[0], x[1]))])
        }
        // First which pair of lanes could hold it, and then which of the two does. Shuffles that stay
        // within halves are the quick ones.
        fn find(self, wanted: __m256i, sorted: __m256i) -> [__m256i; 2] {
            let [even, odd] = dealt(transposed([sorted, hide(sorted)]));
            let first = _mm256_cmpgt_epi32(wanted, _mm256_shuffle_epi32::<0x00>(odd));
            let second = _mm256_cmpgt_epi32(wanted, _mm256_shuffle_epi32::<0x55>(odd));
            let third = _mm256_cmpgt_epi32(wanted, _mm256_shuffle_epi32::<0xaa>(odd));
            let pair = _mm256_abs_epi32(_mm256_add_epi32(_mm256_add_epi32(first, second), third));
            let is_even = _mm256_cmpeq_epi32(wanted, permute_halves(even, pair));
            let is_odd = _mm256_cmpeq_epi32(wanted, permute_halves(odd, pair));
            [hide(_mm256_sub_epi32(_mm256_add_epi32(pair, pair), is_odd)), hide(_mm256_or_si256(is_even, is_odd))]
        }
    }

    #[inline(always)]
    unsafe fn load<X>(self, from: *const X) -> __m256i {
        // SAFETY: each arm reads eight items, for which the caller vouches, as `self` does for AVX2.
        unsafe {
            match size_of::<X>() {
                1 => _mm256_cvtepu8_epi32(_mm_loadl_epi64(from.cast())),
                2 => _mm256_cvtepu16_epi32(_mm_loadu_si128(from.cast())),
                4 => _mm256_loadu_si256(from.cast()),
                _ => self.unzip(from.cast::<[__m256i; 2]>().read_unaligned())[0],
            }
        }
    }

    #[inline(always)]
    unsafe fn store<X>(self, to: *mut X, x: __m256i) {
        // SAFETY: each arm writes eight items, for which the caller vouches, as `self` does for AVX2.
        unsafe {
            let low = _mm256_castsi256_si128(x);
            let high = _mm256_extracti128_si256::<1>(x);
            let short = _mm_packus_epi32(low, high);
            match size_of::<X>() {
                1 => _mm_storel_epi64(to.cast(), _mm_packus_epi16(short, short)),
                2 => _mm_storeu_si128(to.cast(), short),
                4 => _mm256_storeu_si256(to.cast(), x),
                _ => {
                    to.cast::<[__m256i; 2]>().write_unaligned([_mm256_cvtepu32_epi64(low), _mm256_cvtepu32_epi64(high)])
                }
            }
        }
    }
}
