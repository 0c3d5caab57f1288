use sparse_runtime::prelude::*;

#[sparse_kernel]
fn and_a_result(y: &mut [f64], x: &[f64]) -> f64 {
    |i| y[i] = x[i]
}

#[sparse_kernel]
fn neither(x: &[f64]) {
    |i| x[i]
}

#[sparse_kernel]
fn not_assigned(y: &mut [f64], x: &[f64]) {
    |i| y[i] + x[i]
}

#[sparse_kernel]
fn elsewhere(y: &mut Array2<f64>) {
    |i, j| y[[i, j]] = y[[j, i]]
}

#[sparse_kernel]
fn filled(y: &mut Filled<Csr<f64>>) {
    |i, j| y[[i, j]] *= 2.0
}

#[sparse_kernel]
fn lent(y: &mut [f64]) {
    |i| y[i] = f64::max(y[i], y.len() as f64)
}

fn main() {}
