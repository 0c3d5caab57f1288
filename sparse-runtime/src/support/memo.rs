//! Keeps what a call such as `random()` gave at each place, for a kernel whose loops come to a place more than once.

use super::Outcome;
use super::chunks::lock;
use crate::memory;
use rustc_hash::FxHashMap;
use std::sync::Mutex;

pub struct Memo<T, const N: usize>(Mutex<FxHashMap<[usize; N], T>>);

impl<T, const N: usize> Default for Memo<T, N> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Copy, const N: usize> Memo<T, N> {
    /// The value at these indices. If two threads make the call at once, both get the result of the first to finish.
    pub fn at(&self, indices: [usize; N], call: impl FnOnce() -> T) -> Outcome<T> {
        if let Some(&known) = lock(&self.0).get(&indices) {
            return Ok(known);
        }
        let value = call();
        let mut values = lock(&self.0);
        let count = values.len();
        values.try_reserve(1).map_err(|_| memory::exhausted(count, size_of::<([usize; N], T)>()))?;
        Ok(*values.entry(indices).or_insert(value))
    }
}
