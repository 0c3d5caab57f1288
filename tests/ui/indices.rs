use sparse_runtime::prelude::*;

#[sparse_kernel]
fn unknown(a: &Csr<f64>) -> Vec<f64> {
    |i| a[[i, j]]
}

#[sparse_kernel]
fn unsized_index(x: &[f64]) -> Array2<f64> {
    |i, j| x[i]
}

#[sparse_kernel]
fn twice(a: &Csr<f64>) -> Csr<f64> {
    |i, i| a[[i, i]]
}

#[sparse_kernel]
fn pattern(a: &Csr<f64>) -> Vec<f64> {
    |(i, j)| a[[i, j]]
}

fn main() {}
