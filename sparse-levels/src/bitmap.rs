//! The positions of a dense level, and a bit for each that says whether it is in use. The bits are in `coordinates`, 16
//! to an item, lowest first, so that they lie alike in every index type.

use crate::dense::Dense;
use crate::packing::{evenly, length};
use crate::{Arrays, Index, Level, Origin, Packer, Properties, Stored};
use std::ops::Range;

const BITS: usize = u16::BITS as usize;

#[derive(Clone, Copy)]
pub struct Bitmap;

impl Level for Bitmap {
    const PROPERTIES: Properties =
        Properties { is_located: true, is_compact: false, is_repacked: true, ..Properties::UNLISTED };

    #[inline]
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        Dense.segment(arrays, parent)
    }

    #[inline]
    fn origin<A: Arrays>(self, arrays: &A, parent: A::Index) -> Origin<A::Index> {
        Dense.origin(arrays, parent)
    }

    #[inline]
    fn coordinate_at<A: Arrays>(self, arrays: &A, origin: Origin<A::Index>, position: A::Index) -> A::Index {
        Dense.coordinate_at(arrays, origin, position)
    }

    #[inline]
    fn locate<A: Arrays>(self, arrays: &A, parent: A::Index, coordinate: A::Index) -> Option<A::Index> {
        Dense.locate(arrays, parent, coordinate)
    }

    #[inline]
    fn holds<A: Arrays>(self, arrays: &A, position: A::Index) -> A::Index {
        arrays.coordinate(position.clone() / BITS.into()).bit(position % BITS.into())
    }

    #[inline]
    fn mark(self, position: usize) -> Option<(usize, usize)> {
        Some((position / BITS, 1 << (position % BITS)))
    }

    #[inline]
    fn seek<A: Arrays>(
        self,
        arrays: &A,
        origin: Origin<A::Index>,
        within: Range<A::Index>,
        target: A::Index,
    ) -> A::Index {
        Dense.seek(arrays, origin, within, target)
    }

    fn pack<P: Packer>(self, packer: &mut P) -> Result<(), P::Fault> {
        let positions = packer.segment_count().saturating_mul(packer.size());
        packer.allocate(positions)?;
        let mut written = 0;
        let mut item = 0;
        for parent in 0..packer.segment_count() {
            for old in packer.segment(parent) {
                let new = parent * packer.size() + packer.coordinate(old);
                (written..new / BITS).try_for_each(|_| packer.push_coordinate(std::mem::take(&mut item)))?;
                written = new / BITS;
                item |= 1 << (new % BITS);
                packer.place(old, new)?;
            }
        }
        (written..positions.div_ceil(BITS)).try_for_each(|_| packer.push_coordinate(std::mem::take(&mut item)))
    }

    fn check(self, stored: &impl Stored, segments: usize) -> Result<usize, String> {
        let positions = evenly(segments, stored.size())?;
        length("positions", stored.boundary_count(), Some(0), "a bitmap has none")?;
        length("coordinates", stored.coordinate_count(), Some(positions.div_ceil(BITS)), "one for every 16 slots")?;
        match (0..stored.coordinate_count()).find(|&at| stored.coordinate(at) >> BITS != 0) {
            Some(at) => Err(format!("`coordinates[{at}]` is {}, but may use only 16 bits", stored.coordinate(at))),
            None => Ok(positions),
        }
    }
}
