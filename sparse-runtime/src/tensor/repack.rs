//! Gives a level that was built as a compressed one the layout of its own kind, and moves what lies beneath it.

use super::{Layout, LevelArrays, Storage, check_count};
use crate::buffer::{Buffer, IndexBuffer, Item, Raw};
use crate::error::{Outcome, too_large};
use crate::{Error, memory};
use sparse_levels::Packer;
use std::ops::Range;

struct Repacker<'a> {
    level: usize,
    size: usize,
    old: LevelArrays,
    new: &'a mut LevelArrays,
    /// The slots of the dense levels beneath each position, down to the next sparse level or the values.
    width: usize,
    /// How many of those there will be in all.
    slots: usize,
    beneath: Beneath<'a>,
}

enum Beneath<'a> {
    Values {
        old: Buffer,
        new: &'a mut Buffer,
        fill: Raw<'a>,
    },
    /// The positions of a compressed level.
    Segments {
        old: IndexBuffer,
        new: &'a mut IndexBuffer,
    },
}

impl Storage {
    /// The storage is closed, and the sparse levels from this one down are all compressed ones.
    pub(super) fn repack(&mut self, layout: &Layout, level: usize, fill: Raw<'_>) -> Outcome {
        let index = self.index();
        let later = level + 1..layout.levels.len();
        let next = later.clone().find(|&k| layout.levels[k].is_sparse());
        let width = (later.start..next.unwrap_or(later.end)).try_fold(1, |slots, k| layout.below(slots, k))?;
        let (above, below) = self.levels.split_at_mut(layout.levels[level].arrays + 1);
        let beneath = match next {
            Some(next) => {
                let new = &mut below[layout.levels[next].arrays - above.len()].positions;
                Beneath::Segments { old: new.take(), new }
            }
            None => Beneath::Values { old: self.values.take(), new: &mut self.values, fill },
        };
        let new = above.last_mut().expect("it has the level");
        let old = std::mem::replace(new, LevelArrays::new(index));
        let mut repacker = Repacker { level, size: layout.size(level), old, new, width, slots: 0, beneath };
        layout.levels[level].kind.pack(&mut repacker)?;
        match repacker.beneath {
            Beneath::Values { new, fill, .. } => new.resize(repacker.slots, fill),
            Beneath::Segments { old, new } => new.resize_indices(repacker.slots + 1, old.index(old.len() - 1)),
        }
    }
}

impl Repacker<'_> {
    fn slots_of(&self, position: usize) -> Range<usize> {
        position * self.width..(position + 1) * self.width
    }
}

fn push(array: &mut IndexBuffer, item: usize) -> Outcome {
    check_count(item, array.index_limit())?;
    array.push_index(item)
}

impl Packer for Repacker<'_> {
    type Fault = Box<Error>;

    fn size(&self) -> usize {
        self.size
    }

    fn segment_count(&self) -> usize {
        self.old.positions.len() - 1
    }

    fn segment(&self, parent: usize) -> Range<usize> {
        self.old.positions.index(parent)..self.old.positions.index(parent + 1)
    }

    fn coordinate(&self, position: usize) -> usize {
        self.old.coordinates.index(position)
    }

    fn is_blank(&self, position: usize) -> bool {
        let Beneath::Values { old, fill, .. } = &self.beneath else { return false };
        // An entry of a pattern is no zero, though it equals the fill.
        old.item() != Item::of::<()>() && self.slots_of(position).all(|slot| old.at(slot) == *fill)
    }

    fn allocate(&mut self, positions: usize) -> Outcome {
        self.slots = memory::volume(&[positions, self.width])?;
        match &mut self.beneath {
            Beneath::Values { new, .. } => new.reserve(self.slots),
            Beneath::Segments { new, .. } => new.reserve(self.slots + 1),
        }
        .map_err(|_| {
            too_large(format_args!("there is not enough memory for the {positions} slots of level {}", self.level))
        })
    }

    fn place(&mut self, from: usize, to: usize) -> Outcome {
        let [from, to] = [from, to].map(|position| self.slots_of(position));
        match &mut self.beneath {
            Beneath::Values { old, new, fill } => {
                new.resize(to.start, *fill)?;
                from.into_iter().try_for_each(|slot| new.push(old.at(slot)))
            }
            Beneath::Segments { old, new } => {
                new.resize_indices(to.start, old.index(from.start))?;
                from.into_iter().try_for_each(|slot| new.push_index(old.index(slot)))
            }
        }
    }

    fn push_boundary(&mut self, item: usize) -> Outcome {
        push(&mut self.new.positions, item)
    }

    fn push_coordinate(&mut self, item: usize) -> Outcome {
        push(&mut self.new.coordinates, item)
    }

    fn refusal(&self, rule: String) -> Box<Error> {
        Box::new(super::check::in_level(self.level, rule))
    }
}
