//! Sparse attention, where token `i` attends to `j` if the mask stores `[i, j]`: `attention [MASK.mtx]`.

mod common;

use sparse_runtime::prelude::*;

/// Only the products that the mask stores are computed. It is one pass, and no more than a few rows of scores ever exist.
#[sparse_kernel]
fn attend(mask: &Csr<f64>, queries: &Array2<f32>, keys: &Array2<f32>, values: &Array2<f32>) -> Array2<f32> {
    let scale = (queries.ncols() as f32).sqrt();
    let score = |i, j| mask.get([i, j]).map(|_| sum(|d| queries[[i, d]] * keys[[j, d]]) / scale);
    let power = |i, j| Some((score.get([i, j])? - max(|k| score.get([i, k]))?).exp());
    let weight = |i, j| power[[i, j]] / sum(|k| power[[i, k]]);
    |i, d| sum(|j| weight[[i, j]] * values[[j, d]])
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
        let [queries, keys, values] = &features(mask.shape()[0]);
        let output = attend(mask, queries, keys, values);
        println!("{} pairs of {} tokens attend; the output sums to {:.4}", mask.nnz(), output.nrows(), output.sum());
        Ok(())
    })
}

#[test]
fn it_agrees_with_dense_attention_under_the_mask() {
    let mask = sliding_window();
    let [queries, keys, values] = &features(512);
    let weights = (queries.dot(&keys.t()) / 8.0).mapv(f32::exp) * mask.to_dense().mapv(|x| f32::from(x != 0.0));
    let expected = weights.dot(values) / weights.dot(&Array2::ones((512, 1)));
    assert!((attend(&mask, queries, keys, values) - expected).iter().all(|error| error.abs() < 1e-4));
}
