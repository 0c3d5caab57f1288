//! The end of a step. Windows, their values and the lanes to keep go in, and are appended to the result in order.

use super::values::{Words, each_word, pinned};
use super::{Window, ask_ahead, tag_bits};
use crate::support::{Writer, simd::Simd};
use crate::{Element, IndexType};
use std::mem::transmute_copy;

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
    /// [`holds`](super::holds) agrees (as `tagged`, for [`Values::Lanes`]), and as for [`push`](Self::push).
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
