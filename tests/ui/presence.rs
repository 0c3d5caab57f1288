use sparse_runtime::prelude::*;

#[sparse_kernel]
fn dense_result(a: &SparseVec<f64>) -> Vec<f64> {
    |i| a.get(i)
}

#[sparse_kernel]
fn as_a_number(a: &SparseVec<f64>) -> SparseVec<f64> {
    |i| a.get(i) * 2.0
}

#[sparse_kernel]
fn trying_a_number(a: &SparseVec<f64>) -> SparseVec<f64> {
    |i| Some(a[i]?)
}

#[sparse_kernel]
fn no_some(a: &SparseVec<f64>) -> SparseVec<f64> {
    |i| a.get(i)? * 2.0
}

#[sparse_kernel]
fn unwrapping(a: &SparseVec<f64>) -> Vec<f64> {
    |i| a.get(i).unwrap()
}

#[sparse_kernel]
fn missing_arm(a: &SparseVec<f64>) -> SparseVec<f64> {
    |i| match a.get(i) {
        Some(x) => Some(x),
    }
}

#[sparse_kernel]
fn mixed_arms(a: &SparseVec<f64>) -> SparseVec<f64> {
    |i| if a[i] > 0.0 { a.get(i) } else { 0.0 }
}

#[sparse_kernel]
fn refutable(a: &SparseVec<f64>) -> SparseVec<f64> {
    |i| {
        let Some(x) = a.get(i);
        x
    }
}

#[sparse_kernel]
fn optional_scalar(a: &SparseVec<f64>) -> Option<f64> {
    max(|i| a.get(i))
}

fn main() {}
