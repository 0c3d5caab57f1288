use sparse_runtime::prelude::*;

#[sparse_kernel]
fn two_unsized(a: &SparseVec<f64>) -> Vec<f64> {
    |i| sum(|p| a[i + p])
}

#[sparse_kernel]
fn only_padded(a: &SparseVec<f64>) -> SparseVec<f64> {
    |i| a.get(i + 1)
}

#[sparse_kernel]
fn fraction(x: &[f64], at: &[f64]) -> Vec<f64> {
    |i| x[at[i]]
}

#[sparse_kernel]
fn enormous(x: &[f64]) -> Vec<f64> {
    |i| x[10_000_000_000 * i]
}

#[sparse_kernel]
fn range(x: &[f64]) -> f64 {
    x[1..3]
}

#[sparse_kernel(extent(i = 2, i = 3))]
fn two_extents(x: &[f64]) -> Vec<f64> {
    |i| x[i]
}

fn main() {}
