use sparse_runtime::prelude::*;

#[sparse_kernel]
fn operand(a: &Csr<f64>) -> Vec<f64> {
    |i| a[i]
}

#[sparse_kernel]
fn result(a: &Csr<f64>) -> Csr<f64> {
    |i| sum(|j| a[[i, j]])
}

#[sparse_kernel]
fn scalar(a: &SparseVec<f64>) -> f64 {
    |i| a[i]
}

#[sparse_kernel]
fn no_closure(a: &SparseVec<f64>) -> Vec<f64> {
    sum(|i| a[i])
}

fn main() {}
