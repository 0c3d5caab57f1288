//! Keeps what a call such as `random()` gave at each place, for a kernel whose loops come to a place more than once.

use super::Outcome;
use super::chunks::lock;
use crate::buffer::Raw;
use crate::{Element, memory};
use rustc_hash::FxHashMap;
use std::sync::Mutex;

pub struct Memo<T, const N: usize>(Mutex<FxHashMap<[u128; N], T>>);

impl<T, const N: usize> Default for Memo<T, N> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Copy, const N: usize> Memo<T, N> {
    /// The value for these arguments, among which are the indices. If two threads make the call at once, both get the result of the first to finish.
    pub fn at(&self, arguments: [u128; N], call: impl FnOnce() -> T) -> Outcome<T> {
        if let Some(&known) = lock(&self.0).get(&arguments) {
            return Ok(known);
        }
        let value = call();
        let mut values = lock(&self.0);
        let count = values.len();
        values.try_reserve(1).map_err(|_| memory::exhausted(count, size_of::<([u128; N], T)>()))?;
        Ok(*values.entry(arguments).or_insert(value))
    }
}

/// An argument as part of a key. A call on the zeros of a gap must not answer for one on an entry at the same indices.
pub fn memo_key<T: Element>(argument: T) -> u128 {
    const { assert!(!T::IS_OWN, "a call that is made afresh cannot take an element of your own") };
    let mut key = 0_u128;
    // SAFETY: a built-in type is no larger than the key, and has no padding.
    unsafe { Raw::of(&argument).copy_to(std::ptr::from_mut(&mut key).cast()) };
    key
}
