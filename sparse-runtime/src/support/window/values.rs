//! A window's values, of any size. They go in as the arrays that a kernel's body sees, and come out as vectors to shuffle.

use super::ask_ahead;
use crate::Element;
use crate::support::{Array, simd::Simd};
use std::mem::transmute_copy;

/// A value for each lane, from inside a segment or after it.
///
/// # Safety
/// A window at `at` [`fits`](super::fits) the array.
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
pub(in crate::support) fn pin<S: Simd, T: Element>(simd: S, lanes: &mut [T]) {
    let (start, mut vector) = (lanes.as_mut_ptr().cast::<S::Vector>(), 0);
    while matches!(size_of::<T>(), 4 | 8) && vector < size_of_val(lanes) / size_of::<S::Vector>() {
        // SAFETY: the vector is inside the slice, whose elements have no padding and keep their bits.
        unsafe { start.add(vector).write_unaligned(simd.hide(start.add(vector).read_unaligned())) };
        vector += 1;
    }
}

#[inline(always)]
pub(super) fn pinned<S: Simd, T: Element>(simd: S, mut lanes: S::Each<T>) -> S::Each<T> {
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
pub(super) struct Words<S: Simd>(pub [S::Vector; 4]);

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

pub(super) use each_word;

impl<S: Simd> Words<S> {
    #[inline(always)]
    pub fn of<T: Element>(simd: S, values: S::Each<T>) -> Self {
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
    pub unsafe fn store<T: Element>(self, simd: S, to: *mut T) {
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
