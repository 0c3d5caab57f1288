use sparse_runtime::prelude::*;

#[sparse_kernel]
fn at_most(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> {
    |i, j| a[[i, j]] <= b[[i, j]]
}

#[sparse_kernel]
fn shifted(a: &Csr<f64>) -> Csr<f64> {
    |i, j| (a[[i, j]] + 1.0).abs()
}

#[sparse_kernel]
fn quotient(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] / b[[i, j]]
}

#[sparse_kernel]
fn target(a: &mut Csr<f64>) {
    |i, j| a[[i, j]] += 1.0
}

#[sparse_kernel]
fn always_some(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a.get([i, j]).or(Some(0.0))
}

#[sparse_kernel]
fn varying_fill(a: &Csr<f64>, t: &[f64]) -> Filled<Csr<f64>> {
    |i, j| a[[i, j]] + t[i]
}

fn main() {}
