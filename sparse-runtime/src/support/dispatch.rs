//! Chooses, at run time, among the copies of a kernel's loops.
//!
//! A *tuned* copy assumes that dense operands have unit stride, and on x86-64 is compiled for AVX2
//! or AVX-512. On AArch64 it uses NEON. The *general* copy takes any strides and runs on any processor.

use super::Outcome;
#[cfg(neon)]
use super::simd::Neon;
#[cfg(target_arch = "x86_64")]
use super::simd::{Avx2, Avx512};
use std::cell::Cell;

/// Lets tests reach, with small inputs, the paths that this machine or their size would not take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides {
    /// Use the general copy of the loops.
    pub general: bool,
    /// Use no vectors wider than those of AVX2.
    pub narrow: bool,
    /// Split any work into chunks of about this size.
    pub chunk: Option<usize>,
    /// Use workspaces that suit huge dimensions.
    pub hashed: bool,
}

thread_local! {
    static OVERRIDES: Cell<Overrides> =
        const { Cell::new(Overrides { general: false, narrow: false, chunk: None, hashed: false }) };
}

impl Overrides {
    /// Applies to the kernels that `work` calls on this thread.
    pub fn during<R>(self, work: impl FnOnce() -> R) -> R {
        let before = OVERRIDES.replace(self);
        let result = work();
        OVERRIDES.set(before);
        result
    }

    #[inline]
    pub fn current() -> Self {
        OVERRIDES.get()
    }
}

/// What a copy of the loops is compiled for.
#[derive(Clone, Copy)]
pub enum Tuning {
    General,
    #[cfg(not(vectors))]
    UnitStrides,
    #[cfg(neon)]
    Neon(Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl Tuning {
    /// The best that this processor can run.
    #[inline]
    pub fn detect(overrides: Overrides) -> Self {
        #[cfg(target_arch = "x86_64")]
        let best = Avx2::detect().map_or(Self::General, |narrow| {
            Avx512::detect(narrow).filter(|_| !overrides.narrow).map_or(Self::Avx2(narrow), Self::Avx512)
        });
        #[cfg(neon)]
        let best = Self::Neon(Neon);
        #[cfg(not(vectors))]
        let best = Self::UnitStrides;
        if overrides.general { Self::General } else { best }
    }

    pub(super) fn has_vectors(self) -> bool {
        cfg!(vectors) && self.is_tuned()
    }

    #[inline(always)]
    pub fn is_tuned(self) -> bool {
        !matches!(self, Self::General)
    }
}

/// Calls `loops`, which must be `#[inline(always)]`, telling it which copy it is. Only loops that gain
/// from `WIDE` vectors get a copy for them.
///
/// Call this inside each thread's task: target features do not pass through rayon.
#[inline(always)]
pub fn dispatch<const WIDE: bool, R>(
    overrides: Overrides,
    has_unit_strides: bool,
    loops: impl FnOnce(Tuning) -> Outcome<R>,
) -> Outcome<R> {
    match Tuning::detect(Overrides {
        general: overrides.general || !has_unit_strides,
        narrow: overrides.narrow || !WIDE,
        ..overrides
    }) {
        #[cfg(target_arch = "x86_64")]
        Tuning::Avx512(simd) if const { WIDE } => simd.enable(
            #[inline(always)]
            || loops(Tuning::Avx512(simd)),
        ),
        #[cfg(target_arch = "x86_64")]
        Tuning::Avx2(simd) => simd.enable(
            #[inline(always)]
            || loops(Tuning::Avx2(simd)),
        ),
        #[cfg(neon)]
        Tuning::Neon(simd) => loops(Tuning::Neon(simd)),
        #[cfg(not(vectors))]
        Tuning::UnitStrides => loops(Tuning::UnitStrides),
        _ => loops(Tuning::General),
    }
}

/// Calls only the general copy, for a build with no optimiser.
#[inline(always)]
pub fn untuned<R>(loops: impl FnOnce(Tuning) -> Outcome<R>) -> Outcome<R> {
    loops(Tuning::General)
}
