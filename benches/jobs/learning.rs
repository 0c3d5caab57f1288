//! Attention with its gradients, single-cell statistics and nearest neighbours.

use sparse_runtime::prelude::*;

#[sparse_kernel(gradient(attend_back(q, k, v)))]
fn attend(a: &Csr<f64>, q: &Array2<f32>, k: &Array2<f32>, v: &Array2<f32>) -> Array2<f32> {
    let score = |i, j| a.get([i, j]).map(|_| sum(|c| q[[i, c]] * k[[j, c]]));
    let power = |i, j| Some((score.get([i, j])? - max(|l| score.get([i, l]))?).exp());
    let weight = |i, j| power[[i, j]] / sum(|l| power[[i, l]]);
    |i, c| sum(|j| weight[[i, j]] * v[[j, c]])
}

/// The output, and the gradients of `q`, `k` and `v` for the output's gradient `g`.
pub fn attention(a: &Csr<f64>, q: &Array2<f32>, k: &Array2<f32>, v: &Array2<f32>, g: &Array2<f32>) -> [Array2<f32>; 4] {
    let output = attend(a, q, k, v);
    let (dq, dk, dv) = attend_back(a, q, k, v, g);
    [output, dq, dk, dv]
}

#[sparse_kernel]
pub fn cells(a: &Csr<f64>) -> (Csr<f64>, Vec<f64>, Vec<f64>) {
    let n = a.shape()[0] as f64;
    let logs = |i, j| (a[[i, j]] * (10_000.0 / sum(|k| a[[i, k]]))).ln_1p();
    let mean = |j| sum(|i| logs[[i, j]]) / n;
    (logs, mean, |j| sum(|i| logs[[i, j]] * logs[[i, j]]) / n - mean[j] * mean[j])
}

#[sparse_kernel]
pub fn neighbours(a: &Csr<f64>) -> Csr<f64> {
    |i, j| top(10, j, sum(|k| a[[i, k]] * a[[j, k]]))
}
