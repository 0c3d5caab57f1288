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

mod compressed;
mod dense;
mod interval;
mod level;
mod loose;
mod non_unique;
mod singleton;

pub use level::{Arrays, Index, Level, Properties};
use std::ops::Range;

/// The table of levels, which it hands to another macro. Each row has a level's name, its module and its manual.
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
            }
            internal {
                Interval in interval,
            }
        }
    };
}

macro_rules! define_kinds {
    (
        public { $($(#[$manual:meta])* $public:ident in $public_module:ident,)* }
        internal { $($internal:ident in $internal_module:ident,)* }
    ) => {
        define_kinds!($($public in $public_module,)* $($internal in $internal_module,)*);

        impl Kind {
            /// The level that users spell with this name.
            pub fn named(name: &str) -> Option<Self> {
                [$(Self::$public),*].into_iter().find(|kind| kind.name() == name)
            }
        }
    };
    ($($kind:ident in $module:ident,)*) => {
        /// A row of the table. Its methods are those of that [`Level`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($kind),* }

        impl Kind {
            pub const fn name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($kind)),* }
            }

            #[inline]
            pub const fn properties(self) -> Properties {
                match self { $(Self::$kind => $module::$kind::PROPERTIES),* }
            }

            #[inline]
            pub fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
                match self { $(Self::$kind => $module::$kind::segment(arrays, parent)),* }
            }

            #[inline]
            pub fn coordinate_at<A: Arrays>(self, arrays: &A, start: A::Index, position: A::Index) -> A::Index {
                match self { $(Self::$kind => $module::$kind::coordinate_at(arrays, start, position)),* }
            }

            #[inline]
            pub fn locate<A: Arrays>(self, arrays: &A, parent: A::Index, coordinate: A::Index) -> Option<A::Index> {
                match self { $(Self::$kind => $module::$kind::locate(arrays, parent, coordinate)),* }
            }

            #[inline]
            pub fn seek<A: Arrays>(self, arrays: &A, start: A::Index, within: Range<A::Index>, target: A::Index) -> A::Index {
                match self { $(Self::$kind => $module::$kind::seek(arrays, start, within, target)),* }
            }

            #[inline]
            pub fn boundary_count<I: Index>(self, segments: I) -> I {
                match self { $(Self::$kind => $module::$kind::boundary_count(segments)),* }
            }

            #[inline]
            pub fn segments_before<I: Index>(self, boundary: I) -> I {
                match self { $(Self::$kind => $module::$kind::segments_before(boundary)),* }
            }
        }
    };
}

table!(define_kinds);

impl Kind {
    /// Whether a level of this kind may come straight after `above`. A level that repeats its coordinates leaves it
    /// to a branchless one to tell the repeats apart, and a branchless one needs such repeats to hang from.
    pub const fn may_follow(self, above: Self) -> bool {
        let above = above.properties();
        above.is_branchless || above.is_unique != self.properties().is_branchless
    }
}

#[cfg(test)]
mod tests;
