//! Entries in any order, and a stable sort of them that is linear unless their range is huge.

use crate::buffer::copy_bytes;
use crate::error::Outcome;
use crate::memory;

/// A counting sort is used while its counters are at most this many times the entries.
const COUNTERS_PER_ENTRY: usize = 4;
/// So few entries are sooner compared than counted.
const FEW: usize = 48;

/// Records of equal length: a key, and then the bytes of a value in whole words.
pub(crate) struct List {
    words: Vec<usize>,
    key_len: usize,
    value_size: usize,
    record_len: usize,
}

impl List {
    pub fn new(key_len: usize, value_size: usize) -> Self {
        Self { words: Vec::new(), key_len, value_size, record_len: key_len + value_size.div_ceil(size_of::<usize>()) }
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.record_len
    }

    pub fn clear(&mut self) {
        self.words.clear();
    }

    pub fn reserve(&mut self, records: usize) -> Outcome {
        memory::reserve(&mut self.words, records.saturating_mul(self.record_len))
    }

    #[inline]
    pub fn push(&mut self, key: impl Fn(usize) -> usize, value: &[u8]) -> Outcome {
        assert_eq!(value.len(), self.value_size);
        let start = self.words.len();
        if self.words.capacity() - start < self.record_len {
            memory::grow(&mut self.words, start + self.record_len)?;
        }
        for k in 0..self.record_len {
            self.words.push(if k < self.key_len { key(k) } else { 0 });
        }
        // SAFETY: the words after the key hold at least `value_size` bytes.
        unsafe { copy_bytes(value, self.words[start + self.key_len..].as_mut_ptr().cast()) };
        Ok(())
    }

    pub fn key(&self, record: usize) -> &[usize] {
        &self.words[record * self.record_len..][..self.key_len]
    }

    /// It is aligned only as a word is.
    pub fn value_start(&mut self, record: usize) -> *mut u8 {
        self.words[record * self.record_len + self.key_len..].as_mut_ptr().cast()
    }

    /// Each key and value, with how much of the key it shares with the one before.
    pub fn iter(&self) -> impl Iterator<Item = (&[usize], &[u8], usize)> {
        let mut previous: &[usize] = &[];
        self.words.chunks_exact(self.record_len).map(move |record| {
            let (key, value) = record.split_at(self.key_len);
            let shared = std::mem::replace(&mut previous, key).iter().zip(key).take_while(|(x, y)| x == y).count();
            // SAFETY: the words are initialised, and hold at least this many bytes.
            (key, unsafe { std::slice::from_raw_parts(value.as_ptr().cast(), self.value_size) }, shared)
        })
    }

    /// Each part of a key is below its size.
    pub fn sort(&mut self, sizes: &[usize]) -> Outcome {
        let mut sorter = Sorter { sizes, record_len: self.record_len, scratch: Vec::new(), order: Vec::new() };
        sorter.sort(&mut self.words, 0)
    }
}

struct Sorter<'a> {
    sizes: &'a [usize],
    record_len: usize,
    scratch: Vec<usize>,
    order: Vec<(usize, usize)>,
}

impl Sorter<'_> {
    /// The keys agree before `part`.
    fn sort(&mut self, words: &mut [usize], part: usize) -> Outcome {
        let (len, key) = (self.record_len, part..self.sizes.len());
        if words.chunks_exact(len).is_sorted_by(|x, y| x[key.clone()].iter().le(&y[key.clone()])) {
            return Ok(());
        }
        let count = words.len() / len;
        self.scratch.clear();
        memory::reserve(&mut self.scratch, words.len())?;
        self.scratch.extend_from_slice(words);
        let records = self.scratch.chunks_exact(len);
        let mut place = |at: usize, record: &[usize]| {
            words[at * len..][..len].iter_mut().zip(record).for_each(|(to, from)| *to = *from)
        };
        if count <= FEW || self.sizes[part] / COUNTERS_PER_ENTRY > count {
            self.order.clear();
            memory::reserve(&mut self.order, count)?;
            self.order.extend(records.map(|record| record[part]).zip(0..));
            self.order.sort_unstable();
            self.order.iter().enumerate().for_each(|(at, &(_, from))| place(at, &self.scratch[from * len..]));
        } else {
            let mut next = memory::filled(self.sizes[part] + 1, 0)?;
            records.clone().for_each(|record| next[record[part] + 1] += 1);
            (1..next.len()).for_each(|k| next[k] += next[k - 1]);
            for record in records {
                place(next[record[part]], record);
                next[record[part]] += 1;
            }
        }
        let mut rest = if key.len() > 1 { words } else { &mut [] };
        while let Some(&first) = rest.get(part) {
            let equal = rest.chunks_exact(len).take_while(|record| record[part] == first).count();
            let run;
            (run, rest) = rest.split_at_mut(equal * len);
            self.sort(run, part + 1)?;
        }
        Ok(())
    }
}
