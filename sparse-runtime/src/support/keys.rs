//! Sorts 32-bit keys, in vectors where the processor has them.

use super::Tuning;
use super::accumulator::SLACK;
#[cfg(vectors)]
use super::{simd::Simd, sort};

/// Sorts all of `keys` but the last [`SLACK`], which are overwritten.
pub(crate) fn sort(tuning: Tuning, keys: &mut [u32]) {
    let count = keys.len() - SLACK;
    match tuning {
        #[cfg(target_arch = "x86_64")]
        Tuning::Avx512(simd) => simd.enable(
            #[inline(always)]
            || sort_in_vectors(simd, keys, count),
        ),
        #[cfg(target_arch = "x86_64")]
        Tuning::Avx2(simd) => simd.enable(
            #[inline(always)]
            || sort_in_vectors(simd, keys, count),
        ),
        #[cfg(neon)]
        Tuning::Neon(simd) => sort_in_vectors(simd, keys, count),
        _ => keys[..count].sort_unstable(),
    }
}

#[cfg(vectors)]
#[inline(always)]
fn sort_in_vectors(simd: impl Simd, keys: &mut [u32], count: usize) {
    let items = keys[..count + sort::SLACK].as_mut_ptr();
    // SAFETY: the slicing has checked that the slack follows the items.
    unsafe { sort::sort(simd, items, count) };
}
