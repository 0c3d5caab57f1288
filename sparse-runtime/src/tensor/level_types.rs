//! A public type for each row of the table of levels, and one for blocks. The crate and its prelude export them all.

use super::Kind;
use super::levels::{Described, Description, Level, Rank};

macro_rules! define_types {
    (public { $($(#[$manual:meta])* $kind:ident $(($($number:ident),*))? in $module:ident,)* } internal $internal:tt) => {$(
        $(#[$manual])*
        #[derive(Clone, Copy, Debug)]
        pub struct $kind<const D: usize $($(, const $number: usize)*)?>;

        impl<const D: usize $($(, const $number: usize)*)?> Level for $kind<D $($(, $number)*)?> {}
        impl<const D: usize $($(, const $number: usize)*)?> Described for $kind<D $($(, $number)*)?> {
            const DESCRIPTION: Description = Description::level(Kind::$kind $(($($number),*))?, D);
            type Over<Rest: Rank> = Rest::Next;
        }
    )*};
}

sparse_levels::table!(define_types);

/// A level that stores `d % N` densely, for each coordinate `d` of dimension `D`. An earlier level
/// stores `d / N`.
#[derive(Clone, Copy, Debug)]
pub struct Block<const D: usize, const N: usize>;

impl<const D: usize, const N: usize> Level for Block<D, N> {}
impl<const D: usize, const N: usize> Described for Block<D, N> {
    const DESCRIPTION: Description = Description::block(D, N);
    type Over<Rest: Rank> = Rest;
}
