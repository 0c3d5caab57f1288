use sparse_runtime::prelude::*;

#[sparse_kernel(dropzeros)]
fn unknown(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]]
}

#[sparse_kernel(serial = true)]
fn valued(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]]
}

#[sparse_kernel(strict, strict)]
fn repeated(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]]
}

#[sparse_kernel(extent(k = 3))]
fn no_such_index(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]]
}

#[sparse_kernel(returns)]
fn no_type(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]]
}

fn main() {}
