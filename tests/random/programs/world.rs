//! The state of the oracle.

use super::Index;
use crate::formats::{Data, places};
use std::collections::HashMap;

pub struct World {
    pub tensors: Vec<Data>,
    pub scalars: HashMap<usize, f64>,
    pub indices: HashMap<usize, usize>,
    /// Of all the numbers so far, and of the sums of the sizes of a sum's terms.
    pub largest: f64,
}

impl World {
    pub fn of(inputs: &[Data]) -> Self {
        Self { tensors: inputs.to_vec(), scalars: HashMap::new(), indices: HashMap::new(), largest: 0.0 }
    }

    pub(super) fn size(&self, index: Index) -> usize {
        self.tensors[index.axis].shape[0]
    }

    pub fn noted(&mut self, value: f64) -> f64 {
        self.largest = self.largest.max(if value.is_nan() { f64::INFINITY } else { value.abs() });
        value
    }

    pub fn get(&self, tensor: usize, at: &[usize]) -> Option<f64> {
        self.tensors[tensor].entries.get(at).copied()
    }

    pub fn set(&mut self, tensor: usize, at: Vec<usize>, value: f64) {
        let value = self.noted(value);
        self.tensors[tensor].entries.insert(at, value);
    }

    /// What `step` gives for each value of the indices, in order.
    pub(super) fn each<R>(&mut self, indices: &[Index], mut step: impl FnMut(&mut Self) -> R) -> Vec<(Vec<usize>, R)> {
        let shape = Vec::from_iter(indices.iter().map(|&index| self.size(index)));
        let results = places(&shape).into_iter().map(|at| {
            self.indices.extend(indices.iter().map(|index| index.number).zip(at.iter().copied()));
            (at, step(self))
        });
        results.collect()
    }
}
