use sparse_runtime::prelude::*;

#[sparse_kernel]
fn convolve(x: &[f64], f: &[f64]) -> Vec<f64> {
    |i| sum(|p| x[i - p] * f[p])
}

#[sparse_kernel]
fn differences(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j + 1]] - a[[i, j - 1]]
}

fn offset() -> usize {
    1
}

#[sparse_kernel(extent(i = 3))]
fn fresh_subscript(x: &SparseVec<f64>) -> SparseVec<f64> {
    |i| x[i + offset()]
}

#[sparse_kernel]
fn fresh_shift(x: &[f64]) -> Vec<f64> {
    |i| x[i + offset()]
}

#[sparse_kernel]
fn fresh_fill(x: &SparseVec<usize>) -> Filled<SparseVec<usize>> {
    |i| x[i] + offset()
}

#[sparse_kernel]
fn option_into_filled(x: &Filled<SparseVec<f64>>) -> Filled<SparseVec<f64>> {
    |i| x.get(i).map(|v| 2.0 * v)
}

fn main() {}
