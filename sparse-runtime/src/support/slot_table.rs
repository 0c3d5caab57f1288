//! What a workspace over one index uses until its terms have paid for a [`SparseAccumulator`]: a hash table whose size
//! follows the coordinates reached. So a call with few terms costs only those.
//!
//! Terms often reach neighbouring coordinates, as they do in a mesh or a band. The keys are therefore *groups* of
//! coordinates, which leaves fewer to find and to sort. A group takes the next *page* of slots when its first term comes.

use super::accumulator::{SLACK, SparseAccumulator, ones};
use super::{Outcome, Tuning, keys};
use crate::buffer::{Buffer, Item, Raw};
use crate::{Element, memory};

/// The coordinates of a group.
const GROUP: usize = u8::BITS as usize;
/// Looking in a bucket takes about as long as making this many coordinates of an accumulator.
const COORDINATES_PER_LOOK: usize = 16;
const FEWEST_BUCKETS: usize = 1 << 8;
/// Growing moves every key, so it is done in large steps.
const GROWTH: usize = 4;
/// A collision is a mispredicted branch, so there are this many buckets for each page.
const BUCKETS_PER_PAGE: usize = 4;

#[derive(Clone, Copy, Default)]
struct Bucket {
    /// The number of a group plus one, or zero if the bucket is empty.
    key: u32,
    page: u32,
}

pub(super) struct SlotTable {
    extent: usize,
    tuning: Tuning,
    /// A power of two of them. A key that finds its bucket taken tries the next.
    buckets: Vec<Bucket>,
    /// For each page, the number of its group. The slack follows.
    groups: Vec<u32>,
    /// For each page, a bit for each slot that has had a term.
    reached: Vec<u8>,
    /// For each slot. Those that have had no term hold the identity.
    values: Buffer,
    /// The pages in use.
    listed: usize,
    /// How many more buckets terms may look in before they have paid for the accumulator. Collisions count, so keys that
    /// hash badly soon get that.
    looks_left: isize,
}

impl SlotTable {
    /// `extent` is one that an accumulator can have.
    pub fn new(extent: usize, element: Item, identity: Raw<'_>, tuning: Tuning) -> Outcome<Self> {
        let mut table = Self {
            extent,
            tuning,
            buckets: Vec::new(),
            groups: Vec::new(),
            reached: Vec::new(),
            values: Buffer::new(element),
            listed: 0,
            looks_left: (extent / COORDINATES_PER_LOOK).cast_signed(),
        };
        table.grow_to(FEWEST_BUCKETS, identity)?;
        Ok(table)
    }

    #[inline(always)]
    pub fn has_paid_for_accumulator(&self) -> bool {
        self.looks_left < 0
    }

    /// The address of a coordinate's running value. It lasts until the table is next used.
    #[inline(always)]
    pub fn slot(&mut self, coordinate: usize, identity: Raw<'_>) -> Outcome<*mut u8> {
        let group = (coordinate / GROUP) as u32;
        let mut at = first_bucket(group + 1, self.buckets.len());
        let page = loop {
            self.looks_left -= 1;
            match self.buckets[at] {
                Bucket { key, page } if key == group + 1 => break page as usize,
                Bucket { key: 0, .. } => break self.new_page(group, at, identity)?,
                _ => at = next_bucket(at, self.buckets.len()),
            }
        };
        self.reached[page] |= 1 << (coordinate % GROUP);
        Ok(self.values.start().wrapping_add((page * GROUP + coordinate % GROUP) * self.values.item().size()))
    }

    /// `at` is the empty bucket that the group's key leads to. A page is always left for the next.
    #[inline(always)]
    fn new_page(&mut self, group: u32, at: usize, identity: Raw<'_>) -> Outcome<usize> {
        let page = self.listed;
        self.buckets[at] = Bucket { key: group + 1, page: page as u32 };
        self.groups[page] = group;
        self.listed += 1;
        if self.listed == self.reached.len() {
            self.grow_to(GROWTH * self.buckets.len(), identity)?;
        }
        Ok(page)
    }

    #[cold]
    fn grow_to(&mut self, count: usize, identity: Raw<'_>) -> Outcome {
        let mut buckets = memory::filled(count, Bucket::default())?;
        for (page, &group) in (0..).zip(&self.groups[..self.listed]) {
            let at = find(&buckets, group + 1, 0);
            buckets[at] = Bucket { key: group + 1, page };
        }
        let pages = count / BUCKETS_PER_PAGE;
        self.values.resize(pages * GROUP, identity)?;
        memory::reserve(&mut self.groups, pages + SLACK)?;
        memory::reserve(&mut self.reached, pages)?;
        self.groups.resize(pages + SLACK, 0);
        self.reached.resize(pages, 0);
        self.buckets = buckets;
        Ok(())
    }

    /// The coordinates that have had a term.
    pub fn count(&self) -> usize {
        self.reached[..self.listed].iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// An accumulator whose first slots have the same entries.
    pub fn to_accumulator(&self, identity: Raw<'_>) -> Outcome<SparseAccumulator> {
        let mut accumulator = SparseAccumulator::new(self.extent, self.values.item(), identity, self.tuning)?;
        accumulator.start_with((0..self.listed).flat_map(|page| {
            let first = self.groups[page] as usize * GROUP;
            ones(self.reached[page].into()).map(move |bit| (first + bit, self.values.at(page * GROUP + bit)))
        }));
        Ok(accumulator)
    }

    /// Moves its entries, in order, into two buffers, in place of what they held.
    pub fn drain<T: Element>(&mut self, identity: T, to_coordinates: &mut Buffer, to_values: &mut Buffer) -> Outcome {
        let count = self.count();
        to_coordinates.resize(count, Raw::of(&0_usize))?;
        to_values.resize(count, Raw::of(&identity))?;
        keys::sort(self.tuning, &mut self.groups[..self.listed + SLACK]);
        let mut room = to_coordinates.view_mut::<usize>().iter_mut().zip(to_values.view_mut::<T>());
        let values = self.values.view_mut::<T>();
        for &group in &self.groups[..std::mem::take(&mut self.listed)] {
            let at = find(&self.buckets, group + 1, group + 1);
            let page = std::mem::take(&mut self.buckets[at]).page as usize;
            let reached = std::mem::take(&mut self.reached[page]);
            for (bit, (to_coordinate, to_value)) in ones(reached.into()).zip(&mut room) {
                *to_coordinate = group as usize * GROUP + bit;
                *to_value = std::mem::replace(&mut values[page * GROUP + bit], identity);
            }
        }
        Ok(())
    }
}

/// Fibonacci hashing, which spreads keys that are evenly spaced, as those of a mesh are.
#[inline(always)]
fn first_bucket(key: u32, buckets: usize) -> usize {
    const GOLDEN: u32 = 0x9E37_79B9;
    ((u64::from(key.wrapping_mul(GOLDEN)) * buckets as u64) >> u32::BITS) as usize
}

#[inline(always)]
fn next_bucket(at: usize, buckets: usize) -> usize {
    (at + 1) & (buckets - 1)
}

/// The first bucket on the way of `key` that holds `wanted`. There has to be one. Draining looks for keys past buckets
/// that it has emptied, and so never has to clear the whole table.
#[inline(always)]
fn find(buckets: &[Bucket], key: u32, wanted: u32) -> usize {
    let mut at = first_bucket(key, buckets.len());
    while buckets[at].key != wanted {
        at = next_bucket(at, buckets.len());
    }
    at
}
