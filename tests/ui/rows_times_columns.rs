#![deny(deprecated)]

use sparse_runtime::prelude::*;

#[sparse_kernel]
fn distances(x: &Csr<f64>, c: &Array2<f64>) -> Array2<f64> {
    |i, k| sum(|j| (x[[i, j]] - c[[k, j]]).powi(2))
}

#[sparse_kernel(allow_dense)]
fn allowed(x: &Csr<f64>, c: &Array2<f64>) -> Array2<f64> {
    |i, k| sum(|j| (x[[i, j]] - c[[k, j]]).powi(2))
}

#[sparse_kernel]
fn by_stored_entries(x: &Csr<f64>, c: &Array2<f64>) -> Array2<f64> {
    |i, k| sum(|j| c[[k, j]].powi(2)) + sum(|j| x[[i, j]] * (x[[i, j]] - 2.0 * c[[k, j]]))
}

fn main() {}
