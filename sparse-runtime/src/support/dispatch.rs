//! Chooses, at run time, between the two copies of a kernel's loops.
//!
//! The *tuned* copy assumes that dense operands have unit stride, and on x86-64 is compiled for
//! AVX2. The *general* copy takes any strides and runs on any processor.

use super::Outcome;
use std::cell::Cell;

/// Lets tests reach, with small inputs, the paths that this machine or their size would not take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides {
    /// Use the general copy of the loops.
    pub general: bool,
    /// Split any work into chunks of about this size.
    pub chunk: Option<usize>,
    /// Use workspaces that suit huge dimensions.
    pub hashed: bool,
}

thread_local! {
    static OVERRIDES: Cell<Overrides> =
        const { Cell::new(Overrides { general: false, chunk: None, hashed: false }) };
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

/// Calls `loops`, which must be `#[inline(always)]`, telling it whether it is the tuned copy.
///
/// Call this inside each thread's task: target features do not pass through rayon.
#[inline(always)]
pub fn dispatch<R>(may_be_tuned: bool, loops: impl FnOnce(bool) -> Outcome<R>) -> Outcome<R> {
    #[cfg(target_arch = "x86_64")]
    if may_be_tuned && super::avx2::is_available() {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt,lzcnt")]
        fn tuned<R>(loops: impl FnOnce(bool) -> R) -> R {
            loops(true)
        }
        // SAFETY: `is_available` found each of these features.
        return unsafe { tuned(loops) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    if may_be_tuned {
        return loops(true);
    }
    loops(false)
}
