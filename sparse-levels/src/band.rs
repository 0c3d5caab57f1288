//! One run of coordinates in each segment. `positions` has each segment's start and its first coordinate, and then
//! where the last ends. With `positions = [0, 4, 2, 0, 2]` the first segment has 4 and 5, and the second is empty.

use crate::packing::length;
use crate::{Arrays, Index, Level, Origin, Packer, Properties, Stored};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Band;

impl Level for Band {
    const PROPERTIES: Properties = Properties {
        lists_coordinates: false,
        is_repacked: true,
        is_padded: true,
        is_regular: true,
        ..Properties::USUAL
    };

    #[inline]
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        let pair = parent.start * 2.into();
        arrays.boundary(pair.clone())..arrays.boundary(pair + 2.into())
    }

    #[inline]
    fn origin<A: Arrays>(self, arrays: &A, parent: A::Index) -> Origin<A::Index> {
        let pair = parent * 2.into();
        Origin { position: arrays.boundary(pair.clone()), coordinate: arrays.boundary(pair + 1.into()), bias: 0.into() }
    }

    #[inline]
    fn coordinate_at<A: Arrays>(self, _: &A, origin: Origin<A::Index>, position: A::Index) -> A::Index {
        origin.coordinate + (position - origin.position)
    }

    #[inline]
    fn seek<A: Arrays>(self, _: &A, origin: Origin<A::Index>, within: Range<A::Index>, target: A::Index) -> A::Index {
        let steps = target.excess(origin.coordinate).least(within.end.excess(origin.position.clone()));
        (origin.position + steps).greatest(within.start)
    }

    fn pack<P: Packer>(self, packer: &mut P) -> Result<(), P::Fault> {
        let run = |packer: &P, parent: usize| match packer.segment(parent) {
            Range { start, end } if start < end => packer.coordinate(start)..packer.coordinate(end - 1) + 1,
            _ => 0..0,
        };
        let parents = 0..packer.segment_count();
        packer.allocate(parents.clone().map(|parent| run(packer, parent).len()).fold(0, usize::saturating_add))?;
        let mut start = 0;
        for parent in parents {
            let run = run(packer, parent);
            packer.push_boundary(start)?;
            packer.push_boundary(run.start)?;
            for old in packer.segment(parent) {
                packer.place(old, start + (packer.coordinate(old) - run.start))?;
            }
            start += run.len();
        }
        packer.push_boundary(start)
    }

    fn check(self, stored: &impl Stored, segments: usize) -> Result<usize, String> {
        let wanted = segments.checked_mul(2).map(|pairs| pairs + 1);
        length(
            "positions",
            stored.boundary_count(),
            wanted,
            "a start and a first coordinate for each segment, and an end",
        )?;
        length("coordinates", stored.coordinate_count(), Some(0), "a band has none")?;
        if let first @ 1.. = stored.boundary(0) {
            return Err(format!("`positions[0]` is {first}, but must be 0"));
        }
        for at in (0..segments).map(|parent| 2 * parent) {
            let [start, first, end] = [at, at + 1, at + 2].map(|at| stored.boundary(at));
            let Some(count) = end.checked_sub(start) else {
                return Err(format!("`positions[{}]` is {end} after {start}, but starts must not decrease", at + 2));
            };
            if first.checked_add(count).is_none_or(|past| past > stored.size()) {
                let size = stored.size();
                return Err(format!("`positions[{}]` is {first}, but its run of {count} must end by {size}", at + 1));
            }
        }
        Ok(stored.boundary(2 * segments))
    }
}
