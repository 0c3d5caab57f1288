//! Collects terms that arrive in any order, and hands them back as a sorted sparse tensor.
//!
//! One index whose extent is not far above the entries that the kernel handles gets a
//! [`SparseAccumulator`]. Anything else gets a hash table, whose size follows the distinct places reached.
//! Either way terms are reduced in the order they arrive.

use super::accumulator::{self, Parts, SparseAccumulator};
use super::{Array, Operand, Outcome, Overrides, Tuning};
use crate::buffer::{Buffer, Item};
use crate::list::List;
use crate::tensor::LevelArrays;
use crate::{Element, memory};
use bytemuck::bytes_of;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// A dense array this long is always cheap.
const ALWAYS_DENSE: usize = 1 << 10;
/// A table this small is never shrunk.
const SMALL_TABLE: usize = 64;

/// The part of a workspace that does not depend on its type.
pub(crate) struct Scratch {
    pub extents: Vec<usize>,
    /// `None` if the table is in use.
    accumulator: Option<SparseAccumulator>,
    /// The numbers of the records of `list`, by their keys.
    table: HashTable<usize>,
    list: List,
    /// The tensor that it was last drained into.
    pub levels: Vec<LevelArrays>,
    pub values: Buffer,
}

impl Scratch {
    pub fn new(
        extents: &[usize],
        element: Item,
        identity: &[u8],
        budget: usize,
        overrides: Overrides,
    ) -> Outcome<Box<Self>> {
        let is_affordable = budget > 0 && extents[0] <= budget.saturating_add(ALWAYS_DENSE).min(accumulator::LARGEST);
        let has_accumulator = extents.len() == 1 && is_affordable && !overrides.hashed;
        Ok(Box::new(Self {
            extents: extents.to_vec(),
            accumulator: has_accumulator
                .then(|| SparseAccumulator::new(extents[0], element, identity, Tuning::detect(overrides)))
                .transpose()?,
            table: HashTable::new(),
            list: List::new(extents.len(), element.size()),
            levels: vec![LevelArrays::new(Item::of::<usize>()); extents.len()],
            values: Buffer::new(element),
        }))
    }

    /// `None` if the table is in use. The pointers stay valid for as long as `self` lives.
    #[inline(always)]
    pub fn accumulator_parts(&mut self) -> Option<Parts> {
        self.accumulator.as_mut().map(SparseAccumulator::parts)
    }

    pub fn hashed_slot(&mut self, at: &[usize], identity: &[u8]) -> Outcome<*mut u8> {
        let Self { table, list, .. } = self;
        let hash = FxBuildHasher.hash_one(at);
        let record = match table.find(hash, |&record| list.key(record).iter().eq(at)) {
            Some(&record) => record,
            None => {
                list.push(|k| at[k], identity)?;
                let record = table.len();
                let rehash = |&record: &usize| FxBuildHasher.hash_one(list.key(record));
                table.try_reserve(1, rehash).map_err(|_| memory::exhausted(record, size_of::<usize>()))?;
                *table.insert_unique(hash, record, rehash).get()
            }
        };
        Ok(list.value_start(record))
    }

    #[inline]
    pub fn insert(&mut self, at: impl Fn(usize) -> usize, value: &[u8]) -> Outcome {
        self.list.push(at, value)
    }

    /// Moves its entries into `levels` and `values`.
    ///
    /// # Safety
    /// Its sparse accumulator, if it has one, has had `listed` slots taken in turn.
    #[inline(never)]
    pub unsafe fn drain<T: Element>(&mut self, listed: usize, identity: T) -> Outcome {
        let Some(accumulator) = &mut self.accumulator else { return self.drain_list() };
        let LevelArrays { positions, coordinates, .. } = &mut self.levels[0];
        // SAFETY: the caller has counted the slots.
        unsafe { accumulator.drain(listed, identity, coordinates, &mut self.values)? };
        positions.clear();
        let mut positions = positions.typed::<usize>();
        positions.push(0)?;
        positions.push(coordinates.len())
    }

    fn drain_list(&mut self) -> Outcome {
        let hashed = self.table.len();
        self.table.clear();
        // Clearing costs the table's capacity, which one long row must not set for all others.
        self.table.shrink_to(8 * hashed.max(SMALL_TABLE), |_| unreachable!("it is empty"));
        self.list.sort(&self.extents)?;
        self.levels.iter_mut().flat_map(LevelArrays::buffers).chain([&mut self.values]).for_each(Buffer::clear);
        self.values.grow(self.list.len())?;
        self.levels[self.extents.len() - 1].coordinates.grow(self.list.len())?;
        for (at, value, shared) in self.list.iter() {
            for (k, &coordinate) in at.iter().enumerate().skip(shared) {
                if k > shared {
                    let parent = self.levels[k - 1].coordinates.len() - 1;
                    self.levels[k].open(parent)?;
                }
                self.levels[k].coordinates.push_index(coordinate)?;
            }
            self.values.push_bytes(value)?;
        }
        self.list.clear();
        self.levels[0].positions.resize_indices(1, 0)?;
        let mut segments = 1;
        for level in &mut self.levels {
            level.open(segments)?;
            segments = level.coordinates.len();
        }
        Ok(())
    }
}

pub struct Workspace<T, const N: usize> {
    scratch: Box<Scratch>,
    identity: T,
}

/// A workspace in use. It has no destructor and is never lent out, so it lives in registers.
pub struct Open<'a, T, const N: usize> {
    scratch: &'a mut Scratch,
    identity: T,
    accumulator: Option<Parts>,
    is_direct: bool,
    /// The accumulator's slots that have been taken in turn.
    listed: usize,
}

impl<T: Element, const N: usize> Workspace<T, N> {
    /// `budget` is the number of entries that the kernel handles, or zero to rule a dense array out.
    #[inline(always)]
    pub fn new(extents: [usize; N], identity: T, budget: usize, overrides: Overrides) -> Outcome<Self> {
        Ok(Self { scratch: Scratch::new(&extents, Item::of::<T>(), bytes_of(&identity), budget, overrides)?, identity })
    }

    #[inline(always)]
    pub fn open(&mut self) -> Open<'_, T, N> {
        let scratch = &mut *self.scratch;
        let identity = self.identity;
        Open {
            accumulator: scratch.accumulator_parts().filter(|_| N == 1),
            scratch,
            identity,
            is_direct: false,
            listed: 0,
        }
    }
}

impl<T: Element, const N: usize> Open<'_, T, N> {
    /// The running value at `at`, which starts as the identity. It may not be aligned, and lasts
    /// until the workspace is next used.
    ///
    /// # Safety
    /// `at` is within the extents.
    #[inline(always)]
    pub unsafe fn slot(&mut self, at: [usize; N]) -> Outcome<*mut T> {
        let Some(Parts { slots, coordinates, values }) = self.accumulator else {
            std::hint::cold_path();
            return Ok(self.scratch.hashed_slot(&{ at }, bytes_of(&{ self.identity }))?.cast());
        };
        // SAFETY: there is a slot for each coordinate within the extent, and none takes a second.
        unsafe {
            let coordinate = at[0];
            let values = values.cast::<T>();
            if self.is_direct {
                slots.add(coordinate).write(coordinate as u32 + 1);
                return Ok(values.add(coordinate + 1));
            }
            let mut slot = *slots.add(coordinate) as usize;
            if slot == 0 {
                self.listed += 1;
                slot = self.listed;
                slots.add(coordinate).write(slot as u32);
                coordinates.add(slot).write(coordinate as u32);
            }
            Ok(values.add(slot))
        }
    }

    /// Adds an entry at a place that gets no other.
    #[inline(always)]
    pub fn insert(&mut self, at: [usize; N], value: T) -> Outcome {
        self.scratch.insert(|k| at[k], bytes_of(&value))
    }

    /// Empties the workspace into a tensor of compressed levels, which lasts until the next call.
    #[inline(always)]
    pub fn drain(&mut self) -> Outcome<Operand<T, usize, N>> {
        // SAFETY: `slot` has counted the slots in `listed`. The accumulator's coordinates start with the flag that is read.
        unsafe {
            self.scratch.drain(std::mem::take(&mut self.listed), self.identity)?;
            self.is_direct = self.accumulator.is_some_and(|parts| *parts.coordinates != 0);
        }
        let Scratch { extents, levels, values, .. } = &*self.scratch;
        Ok(Operand::strided(std::array::from_fn(|k| extents[k]), [0; N], Array::in_buffer(values)).with_pattern(levels))
    }
}
