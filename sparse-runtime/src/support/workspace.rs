//! Collects terms that arrive in any order, and hands them back as a sorted sparse tensor.
//!
//! One index whose extent is not far above the entries that the kernel handles gets a dense array
//! with a bitmap. Anything else gets a hash table, whose size follows the distinct places reached.
//! Either way terms are folded in the order they arrive.

use super::{Array, Operand, Outcome, Overrides};
use crate::buffer::{Buffer, bytes_of};
use crate::list::List;
use crate::tensor::LevelArrays;
use crate::{Element, memory};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::alloc::Layout;
use std::hash::BuildHasher;

/// A dense array this long is always cheap.
const ALWAYS_DENSE: usize = 1 << 10;
const WORD: usize = u64::BITS as usize;

/// The part of a workspace that does not depend on its type.
pub(crate) struct Scratch {
    pub extents: Vec<usize>,
    /// One value for each coordinate, or none if the table is in use.
    dense: Buffer,
    /// Which of `dense` have been reached.
    reached: Vec<u64>,
    /// The words of `reached` that are not zero, in the order they became so, and a spare slot.
    words: Vec<usize>,
    /// For putting `words` in order: one bit for each word of `reached`.
    summary: Vec<u64>,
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
        element: Layout,
        identity: &[u8],
        budget: usize,
        overrides: Overrides,
    ) -> Outcome<Box<Self>> {
        let affordable = budget > 0 && extents[0] <= budget.saturating_add(ALWAYS_DENSE);
        let size = if extents.len() == 1 && affordable && !overrides.hashed { extents[0] } else { 0 };
        let (mut dense, words) = (Buffer::new(element), size.div_ceil(WORD));
        dense.resize(size, identity)?;
        Ok(Box::new(Self {
            extents: extents.to_vec(),
            dense,
            reached: memory::filled(words, 0)?,
            words: memory::filled(words + usize::from(size > 0), 0)?,
            summary: memory::filled(words.div_ceil(WORD), 0)?,
            table: HashTable::new(),
            list: List::new(extents.len(), identity.len()),
            levels: vec![LevelArrays::new(Layout::new::<usize>()); extents.len()],
            values: Buffer::new(element),
        }))
    }

    /// The dense values, their bits, and the list of words, unless the table is in use.
    #[inline(always)]
    pub fn dense_parts(&mut self) -> Option<(*mut u8, *mut u64, *mut usize)> {
        (self.dense.len() > 0).then(|| (self.dense.start(), self.reached.as_mut_ptr(), self.words.as_mut_ptr()))
    }

    pub fn hashed_slot(&mut self, at: &[usize], identity: &[u8]) -> Outcome<*mut u8> {
        let (Self { table, list, .. }, hash) = (self, FxBuildHasher.hash_one(at));
        let record = match table.find(hash, |&record| list.key(record).iter().eq(at)) {
            Some(&record) => record,
            None => {
                list.push(|k| at[k], identity)?;
                let (record, rehash) = (table.len(), |&record: &usize| FxBuildHasher.hash_one(list.key(record)));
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

    /// Empties it into `levels` and `values`.
    ///
    /// # Safety
    /// `T` is the type of its values, and `word_count` words have been listed.
    #[inline(always)]
    pub unsafe fn drain<T: Element>(&mut self, word_count: usize, identity: T) -> Outcome {
        if self.dense.len() == 0 {
            self.drain_list()?;
            return self.close();
        }
        self.sort_words(word_count)?;
        let (to_coordinates, to_values) =
            (self.levels[0].coordinates.start().cast::<usize>(), self.values.start().cast::<T>());
        let (dense, reached, mut count) = (self.dense.start().cast::<T>(), self.reached.as_mut_ptr(), 0);
        // SAFETY: only words and bits that exist are listed, and there is room for all their bits.
        unsafe {
            for &word in &self.words[..word_count] {
                for bit in ones(reached.add(word).replace(0)) {
                    to_coordinates.add(count).write(word * WORD + bit);
                    to_values.add(count).write(dense.add(word * WORD + bit).replace(identity));
                    count += 1;
                }
            }
            self.levels[0].coordinates.set_len(count);
            self.values.set_len(count);
        }
        self.close()
    }

    /// Sorts the first `count` of `words`, and makes room for all that they can stand for.
    fn sort_words(&mut self, count: usize) -> Outcome {
        let words = &mut self.words[..count];
        // Scanning the summary costs its length however few words there are.
        if self.summary.len() > 8 * count {
            words.sort_unstable();
        } else {
            words.iter().for_each(|&word| self.summary[word / WORD] |= 1 << (word % WORD));
            let mut sorted = words.iter_mut();
            for (k, bits) in self.summary.iter_mut().enumerate() {
                ones(std::mem::take(bits)).zip(&mut sorted).for_each(|(bit, slot)| *slot = k * WORD + bit);
            }
        }
        let most = (count * WORD).min(self.dense.len());
        self.levels[0].coordinates.grow(most)?;
        self.values.grow(most)
    }

    fn drain_list(&mut self) -> Outcome {
        let hashed = self.table.len();
        self.table.clear();
        // Clearing costs the table's capacity, which one long row must not set for all others.
        self.table.shrink_to(8 * hashed.max(WORD), |_| unreachable!("it is empty"));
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
            self.values.extend(value, 1)?;
        }
        self.list.clear();
        Ok(())
    }

    fn close(&mut self) -> Outcome {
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
    is_dense: bool,
    dense: *mut T,
    reached: *mut u64,
    words: *mut usize,
    word_count: usize,
}

impl<T: Element, const N: usize> Workspace<T, N> {
    /// `budget` is the number of entries that the kernel handles, or zero to rule a dense array out.
    #[inline(always)]
    pub fn new(extents: [usize; N], identity: T, budget: usize, overrides: Overrides) -> Outcome<Self> {
        Ok(Self {
            scratch: Scratch::new(&extents, Layout::new::<T>(), bytes_of(&identity), budget, overrides)?,
            identity,
        })
    }

    #[inline(always)]
    pub fn open(&mut self) -> Open<'_, T, N> {
        let (scratch, identity) = (&mut *self.scratch, self.identity);
        let parts = scratch.dense_parts().filter(|_| N == 1);
        let (dense, reached, words) = parts.unwrap_or_default();
        Open { is_dense: parts.is_some(), scratch, identity, dense: dense.cast(), reached, words, word_count: 0 }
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
        if !self.is_dense {
            std::hint::cold_path();
            return Ok(self.scratch.hashed_slot(&{ at }, bytes_of(&{ self.identity }))?.cast());
        }
        let (coordinate, word) = (at[0], at[0] / WORD);
        // SAFETY: `dense` is as long as the extent and `reached` has a bit for each of its slots.
        // A word is listed once, so `word_count` is at most their number, and `words` has one more.
        unsafe {
            // Writing only at the first term keeps neighbours from waiting for each other's word.
            let (bits, bit) = (*self.reached.add(word), 1 << (coordinate % WORD));
            if bits & bit == 0 {
                *self.reached.add(word) = bits | bit;
                *self.words.add(self.word_count) = word;
                self.word_count += usize::from(bits == 0);
            }
            Ok(self.dense.add(coordinate))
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
        // SAFETY: it was made for `T`, and `slot` has counted the words.
        unsafe { self.scratch.drain(std::mem::take(&mut self.word_count), self.identity)? };
        // Sorting borrowed the words, which ended the old pointer's right to them.
        self.words = self.scratch.words.as_mut_ptr();
        let Scratch { extents, levels, values, .. } = &*self.scratch;
        Ok(Operand::strided(std::array::from_fn(|k| extents[k]), [0; N], Array::in_buffer(values)).with_pattern(levels))
    }
}

/// The numbers of the set bits, from the lowest.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
