//! Exactly `N` of every `M` coordinates, so every segment is equally long and there are no `positions`. If the size is
//! no multiple of `M`, the last group has as many as it can, up to `N`.

use crate::packing::{evenly, length, rising};
use crate::{Arrays, Index, Level, Packer, Properties, Stored};
use std::ops::Range;

/// `N` and `M`.
#[derive(Clone, Copy)]
pub struct Structured(pub usize, pub usize);

impl Structured {
    /// The positions in a segment.
    #[inline]
    fn width<I: Index>(self, size: I) -> I {
        let Self(kept, group) = self;
        size.clone() / group.into() * kept.into() + (size % group.into()).least(kept.into())
    }

    /// The coordinates of each group, and how many of them it stores.
    fn groups(self, size: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
        let Self(kept, group) = self;
        (0..size).step_by(group).map(move |first| (first..first + group.min(size - first), kept.min(size - first)))
    }
}

impl Level for Structured {
    const PROPERTIES: Properties =
        Properties { lists_segments: false, is_repacked: true, is_padded: true, is_regular: true, ..Properties::USUAL };

    #[inline]
    fn segment<A: Arrays>(self, arrays: &A, parent: Range<A::Index>) -> Range<A::Index> {
        let width = self.width(arrays.size());
        let start = parent.start * width.clone();
        start.clone()..start + width
    }

    /// A group with too few entries is padded at its lowest free coordinates. In one with too many, blank ones give way,
    /// so that padding never keeps out an entry.
    fn pack<P: Packer>(self, packer: &mut P) -> Result<(), P::Fault> {
        packer.allocate(packer.segment_count().saturating_mul(self.width(packer.size())))?;
        let mut new = 0;
        let mut entries = Vec::new();
        for parent in 0..packer.segment_count() {
            let mut left = packer.segment(parent).peekable();
            for (group, count) in self.groups(packer.size()) {
                entries.clear();
                entries.extend(std::iter::from_fn(|| left.next_if(|&old| packer.coordinate(old) < group.end)));
                if entries.len() > count {
                    entries.retain(|&old| !packer.is_blank(old));
                }
                let Some(mut padding) = count.checked_sub(entries.len()) else {
                    let Self(kept, size) = self;
                    let found = entries.len();
                    let rule = format!("only {kept} of every {size} coordinates can be stored");
                    return Err(
                        packer.refusal(format!("segment {parent} has {found} entries in {group:?}, but {rule}"))
                    );
                };
                let mut entries = entries.iter().copied().peekable();
                let mut free = group.start;
                for _ in 0..count {
                    match entries.next_if(|&old| padding == 0 || packer.coordinate(old) == free) {
                        Some(old) => {
                            free = packer.coordinate(old);
                            packer.place(old, new)?;
                        }
                        None => padding -= 1,
                    }
                    packer.push_coordinate(free)?;
                    free += 1;
                    new += 1;
                }
            }
        }
        Ok(())
    }

    fn check(self, stored: &impl Stored, segments: usize) -> Result<usize, String> {
        let Self(kept, size) = self;
        let positions = evenly(segments, self.width(stored.size()))?;
        length("positions", stored.boundary_count(), Some(0), "this kind of level has none")?;
        length("coordinates", stored.coordinate_count(), Some(positions), &format!("{kept} of every {size}"))?;
        let mut start = 0;
        while start < positions {
            for (group, count) in self.groups(stored.size()) {
                rising(stored, start..start + count, group)?;
                start += count;
            }
        }
        Ok(positions)
    }
}
