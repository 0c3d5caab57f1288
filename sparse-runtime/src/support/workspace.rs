//! Collects terms that arrive in any order, and hands them back as a sorted sparse tensor.
//!
//! One index whose extent is not far above the entries that the kernel handles gets a
//! [`SparseAccumulator`], once its terms have paid for that, and a [`SlotTable`] or a [`TermList`] until then. Anything else gets a hash
//! table of records, whose size follows the distinct places reached. Terms are always reduced in the order they arrive.

use super::accumulator::{self, Parts, SparseAccumulator};
use super::array::offset;
use super::slot_table::SlotTable;
use super::term_list::TermList;
use super::{Array, Operand, Outcome, Overrides, Tuning};
use crate::buffer::{Buffer, Item, Raw};
use crate::list::List;
use crate::tensor::LevelArrays;
use crate::{Element, memory};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::ptr::NonNull;

/// A dense array this long is always cheap.
const ALWAYS_DENSE: usize = 1 << 10;
/// A table this small is never shrunk.
const SMALL_TABLE: usize = 64;

/// What a kernel says of a workspace's entries.
#[derive(Clone, Copy)]
pub struct Contents {
    /// Otherwise it may be drained in any order.
    pub is_sorted: bool,
    /// Whether its elements are `bool`s, which every term sets to `true`.
    pub is_set: bool,
}

/// How the running value of a place is found.
enum Lookup {
    SlotTable(SlotTable),
    TermList(TermList),
    Accumulator(SparseAccumulator),
    /// In the `table` and the `list` of the [`Scratch`].
    Records,
}

/// The part of a workspace that does not depend on its type.
pub(crate) struct Scratch {
    pub extents: Vec<usize>,
    lookup: Lookup,
    /// Otherwise an accumulator is drained in the order in which its coordinates came.
    is_sorted: bool,
    /// The slots that the accumulator had taken in turn when it took over. From then on the kernel counts them.
    pub taken_over: usize,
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
        identity: Raw<'_>,
        budget: usize,
        Contents { is_sorted, is_set }: Contents,
        overrides: Overrides,
    ) -> Outcome<Box<Self>> {
        let is_affordable = budget > 0 && extents[0] <= budget.saturating_add(ALWAYS_DENSE).min(accumulator::LARGEST);
        let tuning = Tuning::detect(overrides);
        let lookup = match *extents {
            _ if !is_affordable || overrides.hashed => Lookup::Records,
            [extent @ ..=ALWAYS_DENSE] => {
                Lookup::Accumulator(SparseAccumulator::new(extent, element, identity, tuning)?)
            }
            [extent] if is_set && element == Item::of::<bool>() => Lookup::TermList(TermList::new(extent, tuning)?),
            [extent] => Lookup::SlotTable(SlotTable::new(extent, element, identity, tuning)?),
            _ => Lookup::Records,
        };
        Ok(Box::new(Self {
            extents: extents.to_vec(),
            lookup,
            is_sorted,
            taken_over: 0,
            table: HashTable::new(),
            list: List::new(extents.len(), element),
            levels: vec![LevelArrays::new(Item::of::<usize>()); extents.len()],
            values: Buffer::new(element),
        }))
    }

    /// `None` while a hash table is in use. The pointers stay valid for as long as `self` lives.
    #[inline(always)]
    pub fn accumulator_parts(&mut self) -> Option<Parts> {
        if let Lookup::Accumulator(accumulator) = &mut self.lookup { Some(accumulator.parts()) } else { None }
    }

    /// The address of a running value, while there is no accumulator. `None` if one has just taken over, and the value is
    /// to be found there.
    #[inline(always)]
    pub fn hashed_slot(&mut self, at: &[usize], identity: Raw<'_>) -> Outcome<Option<NonNull<u8>>> {
        match &mut self.lookup {
            Lookup::SlotTable(table) if table.has_paid_for_accumulator() => self.take_over(identity).map(|()| None),
            Lookup::SlotTable(table) => table.slot(at[0], identity).map(NonNull::new),
            Lookup::TermList(list) if list.has_paid_for_accumulator() => self.take_over(identity).map(|()| None),
            Lookup::TermList(list) => list.slot(at[0]).map(NonNull::new),
            Lookup::Records => self.record(at, identity).map(NonNull::new),
            Lookup::Accumulator(_) => unreachable!("a kernel finds the slots of an accumulator itself"),
        }
    }

    #[cold]
    fn take_over(&mut self, identity: Raw<'_>) -> Outcome {
        let (count, accumulator) = match &mut self.lookup {
            Lookup::SlotTable(table) => (table.count(), table.to_accumulator(identity)?),
            Lookup::TermList(list) => (list.settle()?, list.to_accumulator()?),
            _ => unreachable!("nothing else gives way to an accumulator"),
        };
        self.taken_over = count;
        self.lookup = Lookup::Accumulator(accumulator);
        Ok(())
    }

    #[inline(never)]
    fn record(&mut self, at: &[usize], identity: Raw<'_>) -> Outcome<*mut u8> {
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
    pub fn insert(&mut self, at: impl Fn(usize) -> usize, value: Raw<'_>) -> Outcome {
        self.list.push(at, value)
    }

    /// Moves its entries into `levels` and `values`.
    ///
    /// # Safety
    /// Its sparse accumulator, if it has one, has had `listed` slots taken in turn.
    #[inline(never)]
    pub unsafe fn drain<T: Element>(&mut self, listed: usize, identity: T) -> Outcome {
        let LevelArrays { positions, coordinates, .. } = &mut self.levels[0];
        match &mut self.lookup {
            Lookup::SlotTable(table) => table.drain(identity, coordinates, &mut self.values)?,
            Lookup::TermList(list) => list.drain(coordinates, &mut self.values)?,
            // SAFETY: the caller has counted the slots. `is_sorted` never changes.
            Lookup::Accumulator(accumulator) => unsafe {
                accumulator.drain(listed, self.is_sorted, identity, coordinates, &mut self.values)?;
            },
            Lookup::Records => return self.drain_list(),
        }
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
            self.values.push(value)?;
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
    /// As in the scratch. Here the optimiser sees that it is a constant.
    is_sorted: bool,
}

/// A workspace in use. It has no destructor and is never lent out, so it lives in registers.
pub struct Open<'a, T, const N: usize> {
    scratch: &'a mut Scratch,
    identity: T,
    accumulator: Option<Parts>,
    is_sorted: bool,
    is_direct: bool,
    stale: usize,
    /// The accumulator's slots that have been taken in turn.
    listed: usize,
}

impl<T: Element, const N: usize> Workspace<T, N> {
    /// `budget` is the number of entries that the kernel handles, or zero to rule a dense array out.
    #[inline(always)]
    pub fn new(
        extents: [usize; N],
        identity: T,
        budget: usize,
        contents: Contents,
        overrides: Overrides,
    ) -> Outcome<Self> {
        let scratch = Scratch::new(&extents, Item::of::<T>(), Raw::of(&identity), budget, contents, overrides)?;
        Ok(Self { scratch, identity, is_sorted: contents.is_sorted })
    }

    #[inline(always)]
    pub fn open(&mut self) -> Open<'_, T, N> {
        let scratch = &mut *self.scratch;
        let Self { identity, is_sorted, .. } = *self;
        Open {
            accumulator: scratch.accumulator_parts(),
            scratch,
            identity,
            is_sorted,
            is_direct: false,
            stale: 0,
            listed: 0,
        }
    }
}

/// How a workspace finds its slots. Once that is not by hashing, it stays the same until the next drain, so a loop can ask
/// before its first step and make no call.
#[derive(Clone, Copy)]
pub enum Mode {
    Any,
    InTurn,
    Direct,
}

impl<T: Element, const N: usize> Open<'_, T, N> {
    #[inline(always)]
    pub fn mode(&self) -> Mode {
        match self.accumulator {
            Some(_) if self.is_direct => Mode::Direct,
            Some(_) => Mode::InTurn,
            None => {
                std::hint::cold_path();
                Mode::Any
            }
        }
    }

    /// The running value at `at`, which starts as the identity. It may not be aligned, and lasts
    /// until the workspace is next used.
    ///
    /// # Safety
    /// `at` is within the extents. `mode` is `Any`, or what [`mode`](Self::mode) has given since the last drain.
    #[inline(always)]
    pub unsafe fn slot(&mut self, mode: Mode, at: [usize; N]) -> Outcome<*mut T> {
        let Parts { slots, coordinates, values } = match self.accumulator {
            Some(parts) if N == 1 => parts,
            // SAFETY: the other modes are given only for an accumulator, which has one index and is never given up.
            _ if !matches!(mode, Mode::Any) => unsafe { std::hint::unreachable_unchecked() },
            _ => {
                std::hint::cold_path();
                if let Some(place) = self.scratch.hashed_slot(&{ at }, Raw::of(&{ self.identity }))? {
                    return Ok(place.as_ptr().cast());
                }
                self.listed = self.scratch.taken_over;
                *self.accumulator.insert(self.scratch.accumulator_parts().expect("it has just taken over"))
            }
        };
        // SAFETY: there is a slot for each coordinate within the extent, and none takes a second.
        unsafe {
            let coordinate = at[0];
            let values = values.cast::<T>();
            if matches!((mode, self.is_direct), (Mode::Direct, _) | (Mode::Any, true)) {
                *offset(slots, coordinate) = coordinate as u32 + 1;
                return Ok(offset(values, coordinate + 1));
            }
            let number = *offset(slots, coordinate) as usize;
            if !self.is_sorted {
                // Nothing but `top` leaves a row unsorted, and whether a term of such a long row is a first cannot be predicted.
                let is_first = number <= self.stale;
                *offset(coordinates, self.listed + 1) = coordinate as u32;
                self.listed += usize::from(is_first);
                let number = super::select(is_first, self.stale + self.listed, number);
                *offset(slots, coordinate) = number as u32;
                return Ok(offset(values, number - self.stale));
            }
            if number > self.stale {
                return Ok(offset(values, number - self.stale));
            }
            self.listed += 1;
            *offset(slots, coordinate) = (self.stale + self.listed) as u32;
            *offset(coordinates, self.listed) = coordinate as u32;
            Ok(offset(values, self.listed))
        }
    }

    /// Adds an entry at a place that gets no other.
    #[inline(always)]
    pub fn insert(&mut self, at: [usize; N], value: T) -> Outcome {
        self.scratch.insert(|k| at[k], Raw::of(&value))
    }

    /// Empties the workspace into a tensor of compressed levels, which lasts until the next call.
    #[inline(always)]
    pub fn drain(&mut self) -> Outcome<Operand<T, usize, N>> {
        // SAFETY: `slot` has counted the slots in `listed`. The accumulator's coordinates start with the item that is read.
        unsafe {
            self.scratch.drain(std::mem::take(&mut self.listed), self.identity)?;
            let header = self.accumulator.map_or(0, |parts| *parts.coordinates);
            if self.is_sorted {
                self.is_direct = header != 0;
            } else {
                self.stale = header as usize;
            }
        }
        let Scratch { extents, levels, values, .. } = &*self.scratch;
        Ok(Operand::strided(std::array::from_fn(|k| extents[k]), [0; N], Array::in_buffer(values)).with_pattern(levels))
    }
}
