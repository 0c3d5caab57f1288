//! The integer types that hold positions and coordinates.

use std::{fmt::Debug, hash::Hash};

/// The type of a tensor's positions and coordinates: `u16`, `u32`, `u64` or `usize`.
///
/// It must hold the entry count, and the coordinates of every level that is not dense.
/// This trait is sealed.
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
/// struct Own;
/// impl sparse_runtime::IndexType for Own {}
/// ```
pub trait IndexType: Width + Debug + Ord + Hash + Send + Sync + 'static {}

/// The sealed half of [`IndexType`].
pub trait Width: crate::buffer::Buffered {
    /// The largest value, or `usize::MAX` if that is less.
    const LIMIT: usize;
    const INDEX_LABEL: &'static str;
    /// Exact up to `LIMIT`.
    fn widen_index(self) -> usize;
    /// Exact up to `LIMIT`.
    fn narrow_index(index: usize) -> Self;
}

macro_rules! index_types {
    ($($t:ident)*) => {$(
        impl IndexType for $t {}

        impl Width for $t {
            const LIMIT: usize = $t::MAX as usize;
            const INDEX_LABEL: &'static str = stringify!($t);

            #[inline(always)]
            fn widen_index(self) -> usize {
                // Saturating, so that a checker on a 32-bit target sees an oversized `u64`.
                if size_of::<$t>() > size_of::<usize>() && self > usize::MAX as $t {
                    usize::MAX
                } else {
                    self as usize
                }
            }

            #[inline(always)]
            fn narrow_index(index: usize) -> Self {
                index as $t
            }
        }
    )*};
}

index_types!(u16 u32 u64 usize);
