//! Vectors of 32-bit lanes. Merges and sorts are written once, against [`Simd`], for every instruction set.
//!
//! Whatever lies between a function that enables the instructions and an instruction itself must be
//! `#[inline(always)]`, and so cannot be a closure.

/// Defines methods whose only need is the instruction set that `self` stands for.
macro_rules! instructions {
    ($(fn $name:ident $(<const $constant:ident: u32>)? ($self:ident, $($parameter:ident: $ty:ty),*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<const $constant: u32>)? ($self, $($parameter: $ty),*) -> $result {
            // SAFETY: there is a `self` only where the processor has these instructions.
            unsafe { $body }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(neon)]
mod neon;
mod orders;

#[cfg(neon)]
pub use neon::Neon;
use std::mem::transmute_copy;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

/// Proof that the processor has an instruction set. In `bits`, the lowest is that of lane 0.
pub trait Simd: Copy {
    type Vector: Copy;
    /// An array with an item for each lane.
    type Each<X: Copy>: Copy;
    const LANES: usize;

    fn filled<X: Copy>(self, item: X) -> Self::Each<X>;
    /// Hides where a vector came from. The optimiser otherwise fuses quick shuffles into slow ones.
    fn hide(self, x: Self::Vector) -> Self::Vector;
    fn splat(self, lane: u32) -> Self::Vector;
    fn add(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    fn and(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    fn shift_left(self, x: Self::Vector, by: Self::Vector) -> Self::Vector;
    fn shift_right(self, x: Self::Vector, by: Self::Vector) -> Self::Vector;
    fn min(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    fn max(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    /// All ones where `x > y`, as signed numbers.
    fn above(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    /// The top bit of each lane.
    fn bits(self, x: Self::Vector) -> u32;
    /// The top bit of each pair of lanes.
    fn bits_of_pairs(self, x: [Self::Vector; 2]) -> u32;
    /// The bits that any lane has.
    fn union(self, x: Self::Vector) -> u32;
    /// Swaps each lane with the one whose number differs by the bits of `DISTANCE`.
    fn swap<const DISTANCE: u32>(self, x: Self::Vector) -> Self::Vector;
    /// Of each two such lanes, the lower from one vector and the upper from the other.
    fn blend<const DISTANCE: u32>(self, lower: Self::Vector, upper: Self::Vector) -> Self::Vector;
    /// Sets the lanes from `count` on, which is at most their number, to `i32::MAX`. None may be negative.
    fn pad(self, x: Self::Vector, count: usize) -> Self::Vector;
    /// The lanes that the low bits of `order` name.
    fn permute(self, x: Self::Vector, order: Self::Vector) -> Self::Vector;
    fn permute_two(self, x: [Self::Vector; 2], order: Self::Vector) -> Self::Vector;
    /// Moves the lanes that `bits` selects to the front.
    fn compress(self, x: Self::Vector, bits: u32) -> Self::Vector;
    /// As for `compress`, with one bit for each pair of lanes.
    fn compress_pairs(self, x: Self::Vector, bits: u32) -> Self::Vector;
    /// As for `compress`, with all ones after them, and then perhaps reversed.
    fn compress_padded(self, x: Self::Vector, bits: u32, is_reversed: bool) -> Self::Vector;
    /// The even lanes of two vectors, and their odd lanes.
    fn unzip(self, x: [Self::Vector; 2]) -> [Self::Vector; 2];
    fn zip(self, x: [Self::Vector; 2]) -> [Self::Vector; 2];
    /// For each lane that is `wanted`, the lane of `sorted` where its search ends, and all ones if that holds it.
    fn find(self, wanted: Self::Vector, sorted: Self::Vector) -> [Self::Vector; 2];

    /// Reads an integer of 1, 2, 4 or 8 bytes for each lane.
    ///
    /// # Safety
    /// That many can be read. They need not be aligned.
    unsafe fn load<X>(self, from: *const X) -> Self::Vector;

    /// Writes each lane as an integer of 1, 2, 4 or 8 bytes, which it must fit.
    ///
    /// # Safety
    /// That many can be written. They need not be aligned.
    unsafe fn store<X>(self, to: *mut X, x: Self::Vector);

    /// The number of each lane.
    #[inline(always)]
    fn numbers(self) -> Self::Vector {
        const NUMBERS: [u32; MOST_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        // SAFETY: a vector is at most this many integers.
        unsafe { transmute_copy(&NUMBERS) }
    }

    #[inline(always)]
    fn reversed(self, x: Self::Vector) -> Self::Vector {
        if Self::LANES > 8 { self.swap::<15>(x) } else { self.swap::<7>(x) }
    }

    /// Orders each lane with the one whose number differs by the bits of `DISTANCE`.
    #[inline(always)]
    fn exchange<const DISTANCE: u32>(self, x: Self::Vector) -> Self::Vector {
        let other = self.swap::<DISTANCE>(x);
        self.hide(self.blend::<DISTANCE>(self.min(x, other), self.max(x, other)))
    }

    /// Sorts lanes that rise and then fall, or the reverse.
    #[inline(always)]
    fn sort_bitonic(self, x: Self::Vector) -> Self::Vector {
        let x = if Self::LANES > 8 { self.exchange::<8>(x) } else { x };
        self.exchange::<1>(self.exchange::<2>(self.exchange::<4>(x)))
    }
}

/// The lanes of the widest vector.
pub(crate) const MOST_LANES: usize = 16;
