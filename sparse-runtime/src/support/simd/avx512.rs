//! Gives [`Simd`] in sixteen lanes, from AVX-512. The optimiser keeps masks that pass from one method to the next in
//! mask registers.

use super::{Avx2, Simd};
use std::arch::x86_64::*;

const LANES: usize = 16;

#[derive(Clone, Copy)]
pub struct Avx512(Avx2);

impl Avx512 {
    #[inline]
    pub fn detect(narrow: Avx2) -> Option<Self> {
        let is_found = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        is_found.then_some(Self(narrow))
    }

    #[inline(always)]
    pub fn narrow(self) -> Avx2 {
        self.0
    }

    /// Calls `work`, which must be `#[inline(always)]`, with these instructions enabled.
    #[inline(always)]
    pub fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,fma,bmi1,bmi2,popcnt,lzcnt")]
        fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `detect` found each of these features, or was given proof of it.
        unsafe { with_avx512(work) }
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn hide(mut x: __m512i) -> __m512i {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {0} */", inout(zmm_reg) x, options(pure, nomem, nostack, preserves_flags)) };
    x
}

/// A blend by a mask that is known becomes a shuffle, and not part of the instruction before.
#[inline]
#[target_feature(enable = "avx512f")]
fn hide_mask(mut mask: __mmask16) -> __mmask16 {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {0} */", inout(kreg) mask, options(pure, nomem, nostack, preserves_flags)) };
    mask
}

/// One step of a binary search in every lane.
#[inline]
#[target_feature(enable = "avx512f")]
fn bisect(wanted: __m512i, sorted: __m512i, rank: __m512i, step: i32) -> __m512i {
    let probe = _mm512_permutexvar_epi32(_mm512_or_si512(rank, _mm512_set1_epi32(step - 1)), sorted);
    hide(_mm512_mask_or_epi32(rank, _mm512_cmpgt_epi32_mask(wanted, probe), rank, hide(_mm512_set1_epi32(step))))
}

impl Simd for Avx512 {
    type Vector = __m512i;
    type Each<X: Copy> = [X; LANES];
    const LANES: usize = LANES;

    #[inline(always)]
    fn filled<X: Copy>(self, item: X) -> [X; LANES] {
        [item; LANES]
    }

    instructions! {
        fn hide(self, x: __m512i) -> __m512i { hide(x) }
        fn splat(self, lane: u32) -> __m512i { _mm512_set1_epi32(lane.cast_signed()) }
        fn add(self, x: __m512i, y: __m512i) -> __m512i { _mm512_add_epi32(x, y) }
        fn and(self, x: __m512i, y: __m512i) -> __m512i { _mm512_and_epi32(x, y) }
        fn shift_left(self, x: __m512i, by: __m512i) -> __m512i { _mm512_sllv_epi32(x, by) }
        fn shift_right(self, x: __m512i, by: __m512i) -> __m512i { _mm512_srlv_epi32(x, by) }
        fn min(self, x: __m512i, y: __m512i) -> __m512i { _mm512_min_epu32(x, y) }
        fn max(self, x: __m512i, y: __m512i) -> __m512i { _mm512_max_epu32(x, y) }
        fn above(self, x: __m512i, y: __m512i) -> __m512i { _mm512_movm_epi32(_mm512_cmpgt_epi32_mask(x, y)) }
        fn bits(self, x: __m512i) -> u32 { _mm512_movepi32_mask(x).into() }
        fn bits_of_pairs(self, x: [__m512i; 2]) -> u32 {
            _mm512_kunpackb(_mm512_movepi64_mask(x[1]).into(), _mm512_movepi64_mask(x[0]).into()).into()
        }
        fn union(self, x: __m512i) -> u32 { _mm512_reduce_or_epi32(x).cast_unsigned() }
        fn swap<const DISTANCE: u32>(self, x: __m512i) -> __m512i {
            match DISTANCE {
                1 => _mm512_shuffle_epi32::<0b10_11_00_01>(x),
                2 => _mm512_shuffle_epi32::<0b01_00_11_10>(x),
                3 => _mm512_shuffle_epi32::<0b00_01_10_11>(x),
                _ => self.permute(x, hide(_mm512_xor_si512(self.numbers(), self.splat(DISTANCE)))),
            }
        }
        fn blend<const DISTANCE: u32>(self, lower: __m512i, upper: __m512i) -> __m512i {
            _mm512_mask_blend_epi32(hide_mask(const { [0xaaaa, 0xcccc, 0xf0f0, 0xff00][DISTANCE.ilog2() as usize] }), lower, upper)
        }
        fn pad(self, x: __m512i, count: usize) -> __m512i {
            _mm512_mask_mov_epi32(_mm512_set1_epi32(i32::MAX), _bzhi_u32(u32::MAX, count as u32) as u16, x)
        }
        fn permute(self, x: __m512i, order: __m512i) -> __m512i { _mm512_permutexvar_epi32(order, x) }
        fn permute_two(self, x: [__m512i; 2], order: __m512i) -> __m512i { _mm512_permutex2var_epi32(x[0], order, x[1]) }
        fn compress(self, x: __m512i, bits: u32) -> __m512i { _mm512_mask_compress_epi32(x, bits as u16, x) }
        fn compress_pairs(self, x: __m512i, bits: u32) -> __m512i { _mm512_mask_compress_epi64(x, bits as u8, x) }
        fn compress_padded(self, x: __m512i, bits: u32, is_reversed: bool) -> __m512i {
            let packed = _mm512_mask_compress_epi32(_mm512_set1_epi32(-1), bits as u16, x);
            if is_reversed { self.reversed(packed) } else { packed }
        }
        fn unzip(self, x: [__m512i; 2]) -> [__m512i; 2] {
            let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
            let odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
            [hide(self.permute_two(x, even)), hide(self.permute_two(x, odd))]
        }
        fn zip(self, x: [__m512i; 2]) -> [__m512i; 2] {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [hide(self.permute_two(x, low)), hide(self.permute_two(x, high))]
        }
        fn find(self, wanted: __m512i, sorted: __m512i) -> [__m512i; 2] {
            let middle = _mm512_permutexvar_epi32(hide(_mm512_set1_epi32(7)), sorted);
            let half = hide(_mm512_maskz_mov_epi32(_mm512_cmpgt_epi32_mask(wanted, middle), _mm512_set1_epi32(8)));
            let rank = bisect(wanted, sorted, bisect(wanted, sorted, bisect(wanted, sorted, half, 4), 2), 1);
            [rank, _mm512_movm_epi32(_mm512_cmpeq_epi32_mask(wanted, _mm512_permutexvar_epi32(rank, sorted)))]
        }
    }

    #[inline(always)]
    unsafe fn load<X>(self, from: *const X) -> __m512i {
        // SAFETY: each arm reads sixteen items, for which the caller vouches, as `self` does for AVX-512.
        unsafe {
            match size_of::<X>() {
                1 => _mm512_cvtepu8_epi32(_mm_loadu_si128(from.cast())),
                2 => _mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast())),
                4 => _mm512_loadu_si512(from.cast()),
                _ => self.unzip(from.cast::<[__m512i; 2]>().read_unaligned())[0],
            }
        }
    }

    #[inline(always)]
    unsafe fn store<X>(self, to: *mut X, x: __m512i) {
        // SAFETY: each arm writes sixteen items, for which the caller vouches, as `self` does for AVX-512.
        unsafe {
            match size_of::<X>() {
                1 => _mm_storeu_si128(to.cast(), _mm512_cvtepi32_epi8(x)),
                2 => _mm256_storeu_si256(to.cast(), _mm512_cvtepi32_epi16(x)),
                4 => _mm512_storeu_si512(to.cast(), x),
                _ => to.cast::<[__m512i; 2]>().write_unaligned(self.zip([x, _mm512_setzero_si512()])),
            }
        }
    }
}
