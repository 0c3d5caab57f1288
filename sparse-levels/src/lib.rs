//! The levels that a sparse tensor is stored in, described once for the compiler and the runtime.
//!
//! A level holds one dimension. Beneath each *position* of the level above it has a *segment*: a range of its own
//! positions, each of which stands for a *coordinate*. Within a segment, coordinates never decrease.
//!
//! Each level says what it is like, in [`Properties`], and what it can do, in the methods of [`Level`]. Those are
//! written over any [`Index`]. The runtime calls them with numbers, and the compiler with the expressions that it
//! is generating, so the two cannot disagree. The scheme follows Chou, Kjolstad and Amarasinghe, "Format Abstraction
//! for Sparse Tensor Algebra Compilers".
#![forbid(unsafe_code)]

mod band;
mod bitmap;
mod compressed;
mod dense;
mod diagonals;
mod interval;
mod level;
mod loose;
mod non_unique;
mod packing;
mod singleton;
mod stencil;
mod structured;

pub use level::{Arrays, Index, Level, Origin, Properties};
pub use packing::{Packer, Stored, length};
use std::ops::Range;
pub use stencil::{LONGEST_STENCIL, STENCIL_ROWS, is_stencil};

/// The table of levels, which it hands to another macro. Each row has a level's manual, its name, any numbers that
/// follow its dimension, and its module.
#[macro_export]
macro_rules! table {
    ($reader:ident) => {
        $reader! {
            public {
                /// A level that stores every coordinate of dimension `D`.
                Dense in dense,
                /// A level that stores positions, and the sorted, unique coordinates of dimension `D` in use.
                Compressed in compressed,
                /// Like [`Compressed`], but its positions hold a start and an end for each segment, so gaps may
                /// lie between segments.
                Loose in loose,
                /// The first level of a coordinate list: positions, and the coordinate of every entry in
                /// dimension `D`. [`Singleton`] levels follow it.
                NonUnique in non_unique,
                /// A later level of a coordinate list: the coordinate of every entry in dimension `D`.
                Singleton in singleton,
                /// A level that stores a bit and a slot for every coordinate of dimension `D`. An entry is found or
                /// added in constant time.
                Bitmap in bitmap,
                /// A level that stores one run of coordinates of dimension `D` in each segment, and no array of them.
                Band in band,
                /// The second level of a matrix, after a [`Dense`] one, that stores whole diagonals by their offsets.
                Diagonals in diagonals,
                /// A level that stores exactly `N` of every `M` coordinates of dimension `D`.
                Structured(N, M) in structured,
            }
            internal {
                Interval in interval,
            }
        }
    };
}

/// Writes a method of [`Kind`] that calls the one of its [`Level`].
macro_rules! forward {
    ([$($kind:ident $(($($number:ident),*))? in $module:ident,)*] $this:ident.$method:ident $arguments:tt) => {
        match $this { $(Self::$kind $(($($number),*))? => $module::$kind $(($($number),*))?.$method $arguments),* }
    };
}

macro_rules! count {
    ($number:ident) => {
        usize
    };
}

macro_rules! define_kinds {
    (
        public { $($(#[$manual:meta])* $public:ident $(($($number:ident),*))? in $public_module:ident,)* }
        internal { $($internal:ident in $internal_module:ident,)* }
    ) => {
        define_kinds!([$($public $(($($number),*))? in $public_module,)* $($internal in $internal_module,)*]);

        #[allow(non_snake_case)]
        impl Kind {
            /// The level that users spell with this name, and these numbers after its dimension.
            pub fn named(name: &str, numbers: &[usize]) -> Option<Self> {
                match (name, numbers) {
                    $((stringify!($public), &[$($($number),*)?]) => Some(Self::$public $(($($number),*))?),)*
                    _ => None,
                }
            }
        }
    };
    ([$($kind:ident $(($($number:ident),*))? in $module:ident,)*]) => {
        /// A row of the table. Its methods are those of that [`Level`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($kind $(($(count!($number)),*))?),* }

        #[allow(non_snake_case)]
        impl Kind {
            pub const fn name(self) -> &'static str {
                match self { $(Self::$kind { .. } => stringify!($kind)),* }
            }

            /// Those that follow its dimension.
            pub fn numbers(self) -> Vec<usize> {
                match self { $(Self::$kind $(($($number),*))? => vec![$($($number),*)?]),* }
            }

            #[inline]
            pub const fn properties(self) -> Properties {
                match self { $(Self::$kind { .. } => $module::$kind::PROPERTIES),* }
            }
        }

        define_methods!([$($kind $(($($number),*))? in $module,)*]);
    };
}

macro_rules! define_methods {
    ($rows:tt) => {
        #[allow(non_snake_case)]
        impl Kind {
            #[inline]
            pub fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
                forward!($rows self.segment(arrays, parent))
            }

            #[inline]
            pub fn origin<A: Arrays>(self, arrays: &A, parent: A::Index) -> Origin<A::Index> {
                forward!($rows self.origin(arrays, parent))
            }

            #[inline]
            pub fn coordinate_at<A: Arrays>(self, arrays: &A, origin: Origin<A::Index>, position: A::Index) -> A::Index {
                forward!($rows self.coordinate_at(arrays, origin, position))
            }

            #[inline]
            pub fn locate<A: Arrays>(self, arrays: &A, parent: A::Index, coordinate: A::Index) -> Option<A::Index> {
                forward!($rows self.locate(arrays, parent, coordinate))
            }

            #[inline]
            pub fn holds<A: Arrays>(self, arrays: &A, position: A::Index) -> A::Index {
                forward!($rows self.holds(arrays, position))
            }

            #[inline]
            pub fn mark(self, position: usize) -> Option<(usize, usize)> {
                forward!($rows self.mark(position))
            }

            #[inline]
            pub fn seek<A: Arrays>(self, arrays: &A, origin: Origin<A::Index>, within: Range<A::Index>, target: A::Index) -> A::Index {
                forward!($rows self.seek(arrays, origin, within, target))
            }

            #[inline]
            pub fn boundary_count<I: Index>(self, segments: I) -> I {
                forward!($rows self.boundary_count(segments))
            }

            #[inline]
            pub fn segments_before<I: Index>(self, boundary: I) -> I {
                forward!($rows self.segments_before(boundary))
            }

            pub fn pack<P: Packer>(self, packer: &mut P) -> Result<(), P::Fault> {
                forward!($rows self.pack(packer))
            }

            pub fn check(self, stored: &impl Stored, segments: usize) -> Result<usize, String> {
                forward!($rows self.check(stored, segments))
            }
        }
    };
}

table!(define_kinds);

impl Kind {
    /// The kind that it is appended to as, while a tensor is being built.
    pub const fn built_as(self) -> Self {
        if self.properties().is_repacked { Self::Compressed } else { self }
    }

    /// The rule that a level of this kind would break, beneath these. A block counts as a dense level.
    pub const fn misfit(self, above: &[Self]) -> Option<&'static str> {
        let own = self.properties();
        let parent = match above {
            [.., parent] => parent.properties(),
            [] => Self::Dense.properties(),
        };
        let mut is_beneath_padding = false;
        let mut rest = above;
        while let [first, later @ ..] = rest {
            is_beneath_padding |= first.properties().is_padded;
            rest = later;
        }
        match self {
            // A level that repeats its coordinates leaves it to a branchless one to tell the repeats apart.
            _ if !parent.is_branchless && parent.is_unique == own.is_branchless => {
                Some("`Singleton` levels, and only they, follow a `NonUnique` one")
            }
            _ if is_beneath_padding && !own.is_full => Some("only dense levels and blocks may follow one that pads"),
            _ if own.is_relative && !(above.len() == 1 && parent.is_full) => {
                Some("`Diagonals` must be the second level, after a `Dense` one")
            }
            Self::Structured(kept, group) if kept == 0 || kept > group => {
                Some("`Structured<D, N, M>` needs an `N` from 1 to `M`")
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests;
