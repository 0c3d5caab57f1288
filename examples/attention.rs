//! Sparse attention, where token `i` attends to `j` if the mask stores `[i, j]`: `attention [MASK.mtx]`.

mod common;

use sparse_runtime::prelude::*;

/// Only the products that the mask stores are computed.
#[sparse_kernel]
fn scores(mask: &Csr<f64>, queries: &Array2<f32>, keys: &Array2<f32>) -> Csr<f32> {
    let scale = (queries.ncols() as f32).sqrt();
    |i, j| mask.get([i, j]).map(|_| sum(|d| queries[[i, d]] * keys[[j, d]]) / scale)
}

/// The two reductions do not depend on `j`, so each runs once for a row.
#[sparse_kernel]
fn softmax(s: &Csr<f32>) -> Csr<f32> {
    |i, j| {
        let top = max(|k| s.get([i, k]))?;
        let total = sum(|k| Some((s.get([i, k])? - top).exp()))?;
        Some((s.get([i, j])? - top).exp() / total)
    }
}

#[sparse_kernel]
fn blend(weights: &Csr<f32>, values: &Array2<f32>) -> Array2<f32> {
    |i, d| sum(|j| weights[[i, j]] * values[[j, d]])
}

fn attend(mask: &Csr<f64>, [queries, keys, values]: &[Array2<f32>; 3]) -> Array2<f32> {
    blend(&softmax(&scores(mask, queries, keys)), values)
}

/// Made-up queries, keys and values.
fn features(tokens: usize) -> [Array2<f32>; 3] {
    [1, 2, 3].map(|seed| Array2::from_shape_fn((tokens, 64), |(i, d)| ((i * 64 + d * seed) as f32).sin()))
}

/// Each token attends to the first, to itself and to the 15 before it.
fn sliding_window() -> Csr<f64> {
    common::matrix(512, (0..512_usize).flat_map(|i| (i.saturating_sub(15)..=i).chain([0]).map(move |j| (i, j, 1.0))))
}

fn main() -> std::process::ExitCode {
    common::run(sliding_window, |mask| {
        let output = attend(mask, &features(mask.shape()[0]));
        println!("{} pairs of {} tokens attend; the output sums to {:.4}", mask.nnz(), output.nrows(), output.sum());
        Ok(())
    })
}

#[test]
fn it_agrees_with_dense_attention_under_the_mask() {
    let mask = sliding_window();
    let features = features(512);
    let [queries, keys, values] = &features;
    let weights = (queries.dot(&keys.t()) / 8.0).mapv(f32::exp) * mask.to_dense().mapv(|x| f32::from(x != 0.0));
    let expected = weights.dot(values) / weights.dot(&Array2::ones((512, 1)));
    assert!((attend(&mask, &features) - expected).iter().all(|error| error.abs() < 1e-4));
}
