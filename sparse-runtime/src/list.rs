//! Entries in any order, and a stable sort of them that is linear unless their range is huge.
#![allow(unsafe_code)]

use crate::buffer::{Buffer, Item, Raw};
use crate::error::Outcome;
use crate::memory;
use crate::memory::prefetch;

/// A counting sort is used while its counters are at most this many times the entries.
const COUNTERS_PER_ENTRY: usize = 4;
/// So few entries are soonest sorted by comparing every pair, which needs no branch.
const FEW: usize = 32;
/// How many records ahead to ask for the place that one will go to.
const AHEAD: usize = 16;
/// Records are padded to one of these lengths, and the sort is compiled for each. The last holds a
/// key of as many indices as a kernel can have.
const RECORD_LENS: [usize; 6] = [2, 3, 4, 8, 16, 132];

/// Records of equal length: a key, and then the bytes of a value in whole words.
///
/// A value of the user's own type is no mere bytes, and may be of any size. It lies apart, and its record has its number.
pub(crate) struct List {
    words: Vec<usize>,
    key_len: usize,
    record_len: usize,
    /// It has the values' type, even if none lies there.
    apart: Buffer,
}

impl List {
    pub fn new(key_len: usize, item: Item) -> Self {
        let value_size = if item.is_own() { size_of::<usize>() } else { item.size() };
        let needed = key_len + value_size.div_ceil(size_of::<usize>());
        let record_len = RECORD_LENS.into_iter().find(|&len| len >= needed).expect("no key is that long");
        Self { words: Vec::new(), key_len, record_len, apart: Buffer::new(item) }
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.record_len
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.apart.clear();
    }

    pub fn reserve(&mut self, records: usize) -> Outcome {
        memory::reserve(&mut self.words, records.saturating_mul(self.record_len))
    }

    #[inline]
    pub fn push(&mut self, key: impl Fn(usize) -> usize, value: Raw<'_>) -> Outcome {
        assert!(value.item() == self.apart.item());
        let number = self.apart.len();
        if value.item().is_own() {
            self.apart.push(value)?;
        }
        let start = self.words.len();
        if self.words.capacity() - start < self.record_len {
            memory::grow(&mut self.words, start + self.record_len)?;
        }
        self.words.extend((0..self.record_len).map(|k| if k < self.key_len { key(k) } else { 0 }));
        let room = &mut self.words[start + self.key_len..];
        if value.item().is_own() {
            room[0] = number;
        } else {
            // SAFETY: `new` has left room for a value of this type. It is built in, so its bytes make valid words.
            unsafe { value.copy_to(room.as_mut_ptr().cast()) };
        }
        Ok(())
    }

    pub fn key(&self, record: usize) -> &[usize] {
        &self.words[record * self.record_len..][..self.key_len]
    }

    /// It may not be aligned. Whatever is written there must be a value of the type.
    pub fn value_start(&mut self, record: usize) -> *mut u8 {
        let room = &mut self.words[record * self.record_len + self.key_len..];
        let item = self.apart.item();
        if item.is_own() { self.apart.start().wrapping_add(room[0] * item.size()) } else { room.as_mut_ptr().cast() }
    }

    /// Each key and value, with how much of the key it shares with the one before.
    pub fn iter(&self) -> impl Iterator<Item = (&[usize], Raw<'_>, usize)> + Clone {
        let mut previous: &[usize] = &[];
        self.words.chunks_exact(self.record_len).map(move |record| {
            let (key, value) = record.split_at(self.key_len);
            let shared = std::mem::replace(&mut previous, key).iter().zip(key).take_while(|(x, y)| x == y).count();
            let item = self.apart.item();
            let value = match item.is_own() {
                true => self.apart.at(value[0]),
                // SAFETY: `push` has put a value of this type there, and a sort moves whole records.
                false => unsafe { Raw::at(value.as_ptr().cast(), item) },
            };
            (key, value, shared)
        })
    }

    /// Each part of a key is below its size.
    pub fn sort(&mut self, sizes: &[usize]) -> Outcome {
        let sort = match self.record_len {
            2 => sort::<2>,
            3 => sort::<3>,
            4 => sort::<4>,
            8 => sort::<8>,
            16 => sort::<16>,
            _ => sort::<132>,
        };
        sort(&mut self.words, sizes)
    }
}

fn sort<const LEN: usize>(words: &mut [usize], sizes: &[usize]) -> Outcome {
    sort_from::<LEN>(words.as_chunks_mut().0, sizes, 0, &mut Vec::new())
}

/// The keys agree before `part`.
fn sort_from<const LEN: usize>(
    records: &mut [[usize; LEN]],
    sizes: &[usize],
    part: usize,
    old: &mut Vec<[usize; LEN]>,
) -> Outcome {
    if !records.is_sorted_by_key(|record| record[part]) {
        old.clear();
        memory::reserve(old, records.len())?;
        old.extend_from_slice(records);
        if records.len() <= FEW && sizes[part] <= i32::MAX as usize / FEW {
            place_by_rank(old, records, part);
        } else if sizes[part] / COUNTERS_PER_ENTRY <= records.len() {
            place_by_count(old, records, part, sizes[part])?;
        } else {
            let mut order = Vec::new();
            memory::reserve(&mut order, old.len())?;
            order.extend(old.iter().map(|record| record[part]).zip(0..));
            order.sort_unstable();
            records.iter_mut().zip(order).for_each(|(record, (_, from))| *record = old[from]);
        }
    }
    if part + 1 < sizes.len() {
        for run in records.chunk_by_mut(|x, y| x[part] == y[part]).filter(|run| run.len() > 1) {
            sort_from(run, sizes, part + 1, old)?;
        }
    }
    Ok(())
}

fn place_by_rank<const LEN: usize>(from: &[[usize; LEN]], to: &mut [[usize; LEN]], part: usize) {
    // Each key carries its place, so that of equal ones the earlier comes first.
    let mut keys = [i32::MAX; FEW];
    from.iter().enumerate().for_each(|(at, record)| keys[at] = (record[part] * FEW + at) as i32);
    for (record, key) in from.iter().zip(keys) {
        to[keys.iter().map(|&other| u32::from(other < key)).sum::<u32>() as usize] = *record;
    }
}

fn place_by_count<const LEN: usize>(
    from: &[[usize; LEN]],
    to: &mut [[usize; LEN]],
    part: usize,
    size: usize,
) -> Outcome {
    let mut next = memory::filled(size + 1, 0)?;
    from.iter().for_each(|record| next[record[part] + 1] += 1);
    (1..next.len()).for_each(|k| next[k] += next[k - 1]);
    for (at, record) in from.iter().enumerate() {
        prefetch(to.as_ptr().wrapping_add(next[from.get(at + AHEAD).unwrap_or(record)[part]]).cast());
        to[next[record[part]]] = *record;
        next[record[part]] += 1;
    }
    Ok(())
}
