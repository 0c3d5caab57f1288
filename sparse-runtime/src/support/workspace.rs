//! Collects terms that arrive in any order, and hands them back as a sorted sparse tensor.
//!
//! One index whose extent is not far above the entries that the kernel handles gets a dense array
//! with a bitmap. Anything else gets a hash table, whose size follows the distinct places reached.
//! Either way terms are folded in the order they arrive.

use super::{Array, Operand, Outcome, Overrides};
use crate::error::too_large;
use crate::tensor::{LevelArrays, sort_entries};
use crate::{Element, memory};
use rustc_hash::FxHashMap;

/// A dense array this long is always cheap.
const ALWAYS_DENSE: usize = 1 << 10;
const WORD: usize = u64::BITS as usize;

pub struct Workspace<T, const N: usize> {
    extents: [usize; N],
    identity: T,
    /// One value for each coordinate, or none if the table is in use.
    dense: Vec<T>,
    /// Which of `dense` have been reached.
    reached: Vec<u64>,
    /// The words of `reached` that are not zero, in the order they became so, and a spare slot.
    words: Vec<usize>,
    /// Scratch for putting `words` in order: one bit for each word of `reached`.
    summary: Vec<u64>,
    table: FxHashMap<[usize; N], T>,
    entries: Vec<([usize; N], T)>,
    levels: [LevelArrays<usize>; N],
    values: Vec<T>,
}

impl<T: Element, const N: usize> Workspace<T, N> {
    /// `budget` is the number of entries that the kernel handles, or zero to rule a dense array out.
    pub fn new(extents: [usize; N], identity: T, budget: usize, overrides: Overrides) -> Outcome<Self> {
        let affordable = budget > 0 && extents[0] <= budget.saturating_add(ALWAYS_DENSE);
        let size = if N == 1 && affordable && !overrides.hashed { extents[0] } else { 0 };
        let words = size.div_ceil(WORD);
        Ok(Self {
            extents,
            identity,
            dense: memory::filled(size, identity)?,
            reached: memory::filled(words, 0)?,
            words: memory::filled(words + usize::from(size > 0), 0)?,
            summary: memory::filled(words.div_ceil(WORD), 0)?,
            table: FxHashMap::default(),
            entries: Vec::new(),
            levels: std::array::from_fn(|_| LevelArrays::default()),
            values: Vec::new(),
        })
    }

    #[inline(always)]
    pub fn open(&mut self) -> Open<'_, T, N> {
        let (dense, reached, words) = (self.dense.as_mut_ptr(), self.reached.as_mut_ptr(), self.words.as_mut_ptr());
        Open { is_dense: N == 1 && !self.dense.is_empty(), dense, reached, words, word_count: 0, workspace: self }
    }

    #[inline(never)]
    fn hashed_slot(&mut self, at: [usize; N]) -> Outcome<&mut T> {
        let count = self.table.len();
        if count == self.table.capacity() {
            let bytes = count.saturating_mul(4 * size_of::<([usize; N], T)>());
            if !memory::fits(bytes) || self.table.try_reserve(1).is_err() {
                return Err(too_large(format_args!("there is not enough memory for {count} entries")));
            }
        }
        Ok(self.table.entry(at).or_insert(self.identity))
    }

    /// `word_count` is how many of `words` are in use.
    #[inline(always)]
    fn drain(&mut self, word_count: usize) -> Outcome<Operand<T, usize, N>> {
        self.values.clear();
        for level in &mut self.levels {
            level.positions.clear();
            level.coordinates.clear();
        }
        self.levels[0].open(0)?;
        if N == 1 && !self.dense.is_empty() {
            self.drain_dense(word_count)?
        } else {
            self.drain_entries()?
        }
        let mut segments = 1;
        for level in &mut self.levels {
            level.open(segments)?;
            segments = level.coordinates.len();
        }
        let values = Array::of(&self.values);
        Ok(Operand::strided(self.extents, [0; N], values).with_pattern(&self.levels))
    }

    #[inline(always)]
    fn drain_dense(&mut self, word_count: usize) -> Outcome {
        let words = &mut self.words[..word_count];
        // Scanning the summary costs its length however few words there are.
        if self.summary.len() > 8 * words.len() {
            words.sort_unstable();
        } else {
            for &word in words.iter() {
                self.summary[word / WORD] |= 1 << (word % WORD);
            }
            let mut sorted = words.iter_mut();
            for (k, bits) in self.summary.iter_mut().enumerate() {
                for (bit, slot) in ones(std::mem::take(bits)).zip(&mut sorted) {
                    *slot = k * WORD + bit;
                }
            }
        }
        let coordinates = &mut self.levels[0].coordinates;
        let most = (words.len() * WORD).min(self.dense.len());
        if most > coordinates.capacity().min(self.values.capacity()) {
            memory::grow(coordinates, most)?;
            memory::grow(&mut self.values, most)?;
        }
        let (dense, identity) = (self.dense.as_mut_ptr(), self.identity);
        let (places, values, mut count) = (coordinates.as_mut_ptr(), self.values.as_mut_ptr(), 0);
        // SAFETY: `slot` listed only words and bits that exist, and at most `most` bits are set.
        unsafe {
            for &word in words.iter() {
                for bit in ones(std::mem::take(self.reached.get_unchecked_mut(word))) {
                    let slot = dense.add(word * WORD + bit);
                    places.add(count).write(word * WORD + bit);
                    values.add(count).write(slot.replace(identity));
                    count += 1;
                }
            }
            coordinates.set_len(count);
            self.values.set_len(count);
        }
        Ok(())
    }

    #[inline(never)]
    fn drain_entries(&mut self) -> Outcome {
        let hashed = self.table.len();
        if hashed > 0 {
            memory::grow(&mut self.entries, hashed)?;
            self.entries.extend(self.table.drain());
            // Draining costs the table's capacity, which one long row must not set for all others.
            self.table.shrink_to(8 * hashed);
        }
        sort_entries(&mut self.entries, self.extents[0])?;
        memory::grow(&mut self.values, self.entries.len())?;
        memory::grow(&mut self.levels[N - 1].coordinates, self.entries.len())?;
        let mut previous = None::<[usize; N]>;
        for (at, value) in self.entries.drain(..) {
            let shared = previous.map_or(0, |last| (0..N - 1).take_while(|&k| last[k] == at[k]).count());
            for (k, &coordinate) in at.iter().enumerate().skip(shared) {
                if k > shared {
                    let parent = self.levels[k - 1].coordinates.len() - 1;
                    self.levels[k].open(parent)?;
                }
                memory::push(&mut self.levels[k].coordinates, coordinate)?;
            }
            self.values.push(value);
            previous = Some(at);
        }
        Ok(())
    }
}

/// A workspace in use. It has no destructor and is never lent out, so it lives in registers.
pub struct Open<'a, T, const N: usize> {
    workspace: &'a mut Workspace<T, N>,
    is_dense: bool,
    dense: *mut T,
    reached: *mut u64,
    words: *mut usize,
    word_count: usize,
}

impl<T: Element, const N: usize> Open<'_, T, N> {
    /// The running value at `at`, which starts as the identity.
    ///
    /// # Safety
    /// `at` is within the extents.
    #[inline(always)]
    pub unsafe fn slot(&mut self, at: [usize; N]) -> Outcome<&mut T> {
        if !self.is_dense {
            std::hint::cold_path();
            return self.workspace.hashed_slot(at);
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
            Ok(&mut *self.dense.add(coordinate))
        }
    }

    /// Adds an entry at a place that gets no other.
    #[inline(always)]
    pub fn insert(&mut self, at: [usize; N], value: T) -> Outcome {
        memory::push(&mut self.workspace.entries, (at, value))
    }

    /// Empties the workspace into a tensor of compressed levels, which lasts until the next call.
    #[inline(always)]
    pub fn drain(&mut self) -> Outcome<Operand<T, usize, N>> {
        let drained = self.workspace.drain(std::mem::take(&mut self.word_count));
        // Draining borrowed the arrays, which ended the right of these pointers to them.
        let Open { dense, reached, words, .. } = self.workspace.open();
        (self.dense, self.reached, self.words) = (dense, reached, words);
        drained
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
