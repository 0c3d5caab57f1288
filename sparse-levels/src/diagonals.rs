//! Whole diagonals of a matrix. `positions` is `[below, above]`: how far they reach on either side of the main one.
//! `coordinates` has the offset of each, plus `below`. So `[1, 2]` and `[0, 1, 3]` are the offsets -1, 0 and 2.
//!
//! Each row has a position for every diagonal, and its segment is those that lie inside the matrix. A row's values are
//! thus neighbours, as in any other level.

use crate::packing::{evenly, length, rising};
use crate::{Arrays, Index, Level, Origin, Packer, Properties, Stored};
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Diagonals;

impl Level for Diagonals {
    const PROPERTIES: Properties = Properties {
        is_compact: false,
        is_repacked: true,
        is_padded: true,
        is_relative: true,
        is_regular: true,
        ..Properties::UNLISTED
    };

    /// No more diagonals can miss a row than it is near an edge, so for most rows both searches are over nothing.
    #[inline]
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        let row = parent.start;
        let count = arrays.coordinate_count();
        let [below, above] = [0, 1].map(|at| arrays.boundary(at.into()));
        let short = below.clone().excess(row.clone());
        let over = (row.clone() + above + 1.into()).excess(arrays.size());
        let first = arrays.search(0.into()..short.clone().least(count.clone()), short);
        let past =
            arrays.search(count.clone().excess(over)..count.clone(), (arrays.size() + below).excess(row.clone()));
        let start = row * count;
        start.clone() + first..start + past
    }

    #[inline]
    fn origin<A: Arrays>(self, arrays: &A, row: A::Index) -> Origin<A::Index> {
        Origin { position: row.clone() * arrays.coordinate_count(), coordinate: row, bias: arrays.boundary(0.into()) }
    }

    #[inline]
    fn coordinate_at<A: Arrays>(self, arrays: &A, origin: Origin<A::Index>, position: A::Index) -> A::Index {
        arrays.coordinate(position - origin.position) + origin.coordinate - origin.bias
    }

    #[inline]
    fn seek<A: Arrays>(
        self,
        arrays: &A,
        origin: Origin<A::Index>,
        within: Range<A::Index>,
        target: A::Index,
    ) -> A::Index {
        let Origin { position, coordinate, bias } = origin;
        let among = within.start - position.clone()..within.end - position.clone();
        position + arrays.search(among, (target.least(arrays.size()) + bias).excess(coordinate))
    }

    fn pack<P: Packer>(self, packer: &mut P) -> Result<(), P::Fault> {
        let rows = packer.segment_count();
        // Offsets from the lowest that there could be.
        let raised = |packer: &P, row: usize, old: usize| packer.coordinate(old) as u128 + (rows - row) as u128;
        let mut offsets = BTreeSet::new();
        (0..rows).for_each(|row| offsets.extend(packer.segment(row).map(|old| raised(packer, row, old))));
        let main = rows as u128;
        let lowest = offsets.first().map_or(main, |&first| first.min(main));
        let highest = offsets.last().map_or(main, |&last| last.max(main));
        if !fits(packer.size(), rows) {
            return Err(packer.refusal(TOO_LARGE.to_owned()));
        }
        packer.allocate(rows.saturating_mul(offsets.len()))?;
        packer.push_boundary((main - lowest) as usize)?;
        packer.push_boundary((highest - main) as usize)?;
        offsets.iter().try_for_each(|offset| packer.push_coordinate((offset - lowest) as usize))?;
        let offsets = Vec::from_iter(offsets);
        for row in 0..rows {
            let mut number = 0;
            for old in packer.segment(row) {
                let wanted = raised(packer, row, old);
                number += offsets[number..].iter().take_while(|&&offset| offset < wanted).count();
                packer.place(old, row * offsets.len() + number)?;
            }
        }
        Ok(())
    }

    fn check(self, stored: &impl Stored, segments: usize) -> Result<usize, String> {
        length(
            "positions",
            stored.boundary_count(),
            Some(2),
            "how far the diagonals reach below and above the main one",
        )?;
        let [below, above] = [0, 1].map(|at| stored.boundary(at));
        let [rows, columns] = [segments, stored.size()];
        if !fits(columns, rows) {
            return Err(TOO_LARGE.to_owned());
        }
        if below > rows || above > columns {
            return Err(format!("`positions` is [{below}, {above}], but must be at most [{rows}, {columns}]"));
        }
        rising(stored, 0..stored.coordinate_count(), 0..below + above + 1)?;
        evenly(segments, stored.coordinate_count())
    }
}

const TOO_LARGE: &str = "the sizes of a matrix of diagonals must add up to less than `isize::MAX`";

/// Whether no sum above can overflow.
fn fits(columns: usize, rows: usize) -> bool {
    columns.saturating_add(rows) < isize::MAX as usize
}
