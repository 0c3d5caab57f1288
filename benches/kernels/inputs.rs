//! Seeded inputs. Values are multiples of 1/512, so no sum rounds and results compare exactly.

use sparse_runtime::prelude::*;

/// A source of numbers below any bound: Knuth's linear congruential generator.
pub fn numbers(mut state: u64) -> impl FnMut(usize) -> usize {
    move |bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    }
}

pub fn value(below: &mut impl FnMut(usize) -> usize) -> f64 {
    (below(1025) as f64 - 512.0) / 512.0
}

/// Rows have `length` entries on average.
pub fn matrix(shape: [usize; 2], length: usize, seed: u64) -> Csr<f64> {
    let mut below = numbers(seed);
    let entries = (0..shape[0] * length).map(|_| (shape.map(&mut below), value(&mut below)));
    Csr::from_entries(shape, entries).expect("the entries are inside the shape")
}

/// Keeps half of the places of `a`, and moves the others within their rows.
pub fn shifted(a: &Csr<f64>, seed: u64) -> Csr<f64> {
    let mut below = numbers(seed);
    let entries =
        a.iter().map(|([i, j], _)| ([i, if below(2) == 0 { j } else { below(a.shape()[1]) }], value(&mut below)));
    Csr::from_entries(a.shape(), entries).expect("the entries are inside the shape")
}

pub fn dense(shape: [usize; 2], seed: u64) -> Array2<f64> {
    let mut below = numbers(seed);
    Array2::from_shape_simple_fn(shape, || value(&mut below))
}

/// Two million entries, in fibres of eight.
pub fn fibres(shape: [usize; 3], seed: u64) -> Csf3<f64> {
    let mut below = numbers(seed);
    let entries = (0..250_000).flat_map(|_| {
        let [i, j, _] = shape.map(&mut below);
        [(); 8].map(|()| ([i, j, below(shape[2])], value(&mut below)))
    });
    Csf3::from_entries(shape, entries).expect("the entries are inside the shape")
}
