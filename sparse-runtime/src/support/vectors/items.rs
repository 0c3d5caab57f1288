//! An element in each lane, of any size. A kernel's body sees them as an array, and shuffles see them as vectors.

use super::ask_ahead;
use crate::Element;
use crate::support::{Array, simd::Simd};
use std::mem::transmute_copy;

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

#[derive(Clone, Copy)]
pub struct Items<S: Simd, T: Element> {
    pub(super) simd: S,
    pub lanes: S::Each<T>,
}

impl<S: Simd, T: Element> Items<S, T> {
    #[inline(always)]
    pub fn splat(simd: S, item: T) -> Self {
        Self { simd, lanes: simd.filled(item) }
    }

    /// # Safety
    /// The array is still borrowed, and has a value for each lane from `at` on.
    #[inline(always)]
    pub unsafe fn load(simd: S, values: Array<T>, at: usize) -> Self {
        // SAFETY: the caller vouches for a value for each lane.
        let lanes = unsafe {
            let start = values.run(at, S::LANES);
            ask_ahead(start, S::LANES);
            start.cast::<S::Each<T>>().read()
        };
        Self { simd, lanes: pinned::<S, T>(simd, lanes) }
    }

    /// The lanes that `order` names, and zero where `flags` is clear.
    ///
    /// # Safety
    /// Each lane of `flags` is all ones or all zeros.
    #[inline(always)]
    pub unsafe fn align(mut self, order: S::Vector, flags: S::Vector) -> Self {
        let simd = self.simd;
        let Words(words) = Words::of::<T>(simd, self.lanes);
        let moved: Words<S> = each_word!(|word| simd.and(simd.permute(words[word], order), flags));
        // SAFETY: each lane holds one of the values, or zero, which is a value of every element.
        unsafe { moved.store(simd, (&raw mut self.lanes).cast::<T>()) };
        self
    }

    /// The lanes that the low bits of `order` name, where those of `high` are numbered after these.
    #[inline(always)]
    pub fn permute_two(mut self, high: Self, order: S::Vector) -> Self {
        let simd = self.simd;
        let Words(low) = Words::of::<T>(simd, pinned::<S, T>(simd, self.lanes));
        let Words(high) = Words::of::<T>(simd, pinned::<S, T>(simd, high.lanes));
        let moved: Words<S> = each_word!(|word| simd.permute_two([low[word], high[word]], order));
        // SAFETY: each lane holds one of the values, as all its words come from one lane.
        unsafe { moved.store(simd, (&raw mut self.lanes).cast::<T>()) };
        self
    }
}

/// Holds the lanes in as many whole vectors as they fill. Between two of these the optimiser sees
/// only a loop over the lanes, and so does not split a vector to save a shuffle.
#[inline(always)]
pub(in crate::support) fn pin<S: Simd, T: Element>(simd: S, lanes: &mut [T]) {
    let start = lanes.as_mut_ptr().cast::<S::Vector>();
    let mut vector = 0;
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

/// Values, with each of their 32-bit words in a vector of its own, so that they move as coordinates do.
/// A value that is smaller is widened, and the vectors past its size are spare.
#[derive(Clone, Copy)]
pub(super) struct Words<S: Simd>(pub [S::Vector; 4]);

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
                let first = simd.unzip(first);
                let second = simd.unzip(second);
                let even = simd.unzip([first[0], second[0]]);
                let odd = simd.unzip([first[1], second[1]]);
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
                let even = simd.zip([words[0], words[2]]);
                let odd = simd.zip([words[1], words[3]]);
                let halves = [simd.zip([even[0], odd[0]]), simd.zip([even[1], odd[1]])];
                to.cast::<[[S::Vector; 2]; 2]>().write_unaligned(halves);
            }
        }
    }
}
