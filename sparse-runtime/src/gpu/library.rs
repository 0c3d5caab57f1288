//! Scans and sorts, from phases that the compiler writes when this crate is built.

use super::pipelines::Module;
use super::pool::DeviceBuffer;
use super::queue::{Items, Queue};
use crate::error::{Outcome, too_large};

sparse_macros::device_library!();

const WORD: usize = size_of::<u64>();
/// The bits of a key that a pair holds, above those of its entry's number.
const HALF: usize = 32;

impl Queue {
    /// # Safety
    /// These are the parameters that the module takes, and the arrays are as long as it needs.
    unsafe fn run(&mut self, module: &Module, count: usize, arrays: &[&DeviceBuffer], numbers: &[usize]) -> Outcome {
        let words = arrays.iter().map(|array| array.address()).chain(numbers.iter().map(|&number| number as u64));
        // SAFETY: the macro wrote the module, and the caller vouches for the rest.
        unsafe { self.dispatch(module, Items { count, steps: 1 }, &Vec::from_iter(words.flat_map(u64::to_le_bytes))) }
    }

    /// Replaces each word by the sum of those before it.
    pub fn scan(&mut self, items: &DeviceBuffer) -> Outcome {
        assert_eq!(items.item, WORD);
        let tiles = items.count.div_ceil(GROUP * SCANNED);
        let sums = self.reserve(tiles, WORD)?;
        // SAFETY: there is a sum for each tile, and each item is tested against the count.
        unsafe { self.run(&SCAN_TILES, items.count.div_ceil(SCANNED), &[items, &sums], &[items.count])? };
        if tiles <= 1 {
            return Ok(());
        }
        self.scan(&sums)?;
        // SAFETY: as above.
        unsafe { self.run(&OFFSET_TILES, items.count, &[items, &sums], &[]) }
    }

    /// For the first item of each group and one more, which of the scanned counts holds it.
    pub fn locate(&mut self, offsets: &DeviceBuffer, total: usize) -> Outcome<DeviceBuffer> {
        assert_eq!(offsets.item, WORD);
        let firsts = self.reserve(total.div_ceil(GROUP) + 1, WORD)?;
        // SAFETY: the search reads no offset past the one after its last count.
        unsafe { self.run(&LOCATE, firsts.count, &[offsets, &firsts], &[offsets.count.saturating_sub(2)])? };
        Ok(firsts)
    }

    /// A stable radix sort. Each key comes with a bound. The low half of each word that it gives is an entry's number.
    pub fn sort(&mut self, keys: &[(&DeviceBuffer, usize)]) -> Outcome<DeviceBuffer> {
        let count = keys[0].0.count;
        assert!(keys.iter().all(|(key, _)| (key.count, key.item) == (count, WORD)));
        if count > u32::MAX as usize {
            return Err(too_large(format_args!("{count} entries are too many for a device to sort")));
        }
        let groups = count.div_ceil(GROUP);
        let mut is_begun = false;
        let mut pairs = self.reserve(count, WORD)?;
        let mut moved = self.reserve(count, WORD)?;
        let counts = self.reserve(groups << DIGIT, WORD)?;
        for &(key, bound) in keys.iter().rev() {
            let bits = bound.saturating_sub(1).checked_ilog2().map_or(1, |highest| highest as usize + 1);
            for low in (0..bits).step_by(HALF) {
                // SAFETY: the pairs number the entries, and scanned counts of digits give each pair a slot of its own.
                unsafe {
                    self.run(&LOAD_KEYS, count, &[key, &pairs], &[low, is_begun.into()])?;
                    for shift in (HALF..HALF + (bits - low).min(HALF)).step_by(DIGIT) {
                        self.run(&COUNT_DIGITS, count, &[&pairs, &counts], &[shift, groups])?;
                        self.scan(&counts)?;
                        self.run(&MOVE_DIGITS, count, &[&pairs, &counts, &moved], &[shift, groups, count])?;
                        std::mem::swap(&mut pairs, &mut moved);
                    }
                }
                is_begun = true;
            }
        }
        Ok(pairs)
    }
}
