//! Helpers for a sum whose terms may be regrouped: a fused multiply-add, masking of lanes, and hints that keep the
//! lanes in vectors.

use super::Tuning;
use crate::Element;
use std::mem::transmute_copy;

/// `running + x * y`, rounded once where the processor can do that as fast.
#[inline(always)]
pub fn add_product<T: Element>(tuned: bool, running: T, x: T, y: T) -> T {
    if tuned && cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        return T::fused_add(running, x, y);
    }
    T::op_add(running, T::op_mul(x, y))
}

/// The same for a type that may be the user's, which only `multiply` can multiply.
#[inline(always)]
pub fn add_product_by<T: Element>(tuned: bool, running: T, x: T, y: T, multiply: impl FnOnce(T, T) -> T) -> T {
    if tuned && !T::IS_OWN && cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        return T::fused_add(running, x, y);
    }
    T::op_add(running, multiply(x, y))
}

/// Makes the optimiser keep the first `count` lanes in whole vectors, in order. Left to itself, it often
/// pairs lanes in a way that takes a shuffle for every load.
#[inline(always)]
pub fn in_vectors<T: Element, const N: usize>(tuning: Tuning, lanes: &mut [T; N], count: usize) {
    #[cfg(target_arch = "x86_64")]
    match tuning {
        _ if T::IS_OWN => {}
        Tuning::Avx512(simd) if count * size_of::<T>() >= 64 => super::vectors::pin(simd, &mut lanes[..count]),
        Tuning::Avx512(simd) => super::vectors::pin(simd.narrow(), &mut lanes[..count]),
        Tuning::Avx2(simd) => super::vectors::pin(simd, &mut lanes[..count]),
        Tuning::General => {}
    }
    #[cfg(neon)]
    if let (Tuning::Neon(simd), false) = (tuning, T::IS_OWN) {
        super::vectors::pin(simd, &mut lanes[..count]);
    }
    let _ = (tuning, lanes, count);
}

/// `term`, or zero if it is in one of the first `skipped` lanes of four.
///
/// A table gives the masks of all four lanes in one load, and cannot be compiled to a branch.
#[inline(always)]
pub fn skipping<T: Element>(term: T, lane: usize, skipped: usize) -> T {
    static NARROW: [u32; 8] = [0, 0, 0, 0, !0, !0, !0, !0];
    static WIDE: [u64; 8] = [0, 0, 0, 0, !0, !0, !0, !0];
    let start = 4 - skipped.min(4);
    // SAFETY: a built-in element has no padding, the integer has its size, and its zero is all zero bits.
    unsafe {
        match size_of::<T>() {
            4 if !T::IS_OWN => transmute_copy(&(transmute_copy::<T, u32>(&term) & NARROW[start..][lane])),
            8 if !T::IS_OWN => transmute_copy(&(transmute_copy::<T, u64>(&term) & WIDE[start..][lane])),
            _ => super::select(lane < skipped, T::absent(), term),
        }
    }
}

/// The condition, with a hint that it is mostly false.
#[inline(always)]
pub fn seldom(condition: bool) -> bool {
    if condition {
        std::hint::cold_path();
    }
    condition
}
