use sparse_runtime::prelude::*;

#[sparse_kernel]
fn two_places(a: &Csr<f64>) -> usize {
    argmax(|i, j| a[[i, j]])
}

#[sparse_kernel]
fn counting_numbers(a: &SparseVec<f64>) -> usize {
    count(|i| a[i])
}

#[sparse_kernel]
fn no_identity(a: &SparseVec<f64>) -> f64 {
    reduce(|x, y| x + y, |i| a[i])
}

#[sparse_kernel]
fn step_reads(a: &SparseVec<f64>) -> Vec<f64> {
    |k| reduce(0.0, |x, y| x + y * a[k], |i| a[i])
}

#[sparse_kernel]
fn step_varies(a: &Csr<f64>) -> Vec<f64> {
    |i| reduce(i as f64, |x, y| x + y, |j| a[[i, j]])
}

#[sparse_kernel]
fn step_reduces(a: &SparseVec<f64>) -> f64 {
    reduce(sum(|k| a[k]), |x, y| x + y, |i| a[i])
}

fn main() {}
