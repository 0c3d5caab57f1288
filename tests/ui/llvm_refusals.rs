use sparse_runtime::prelude::*;

fn halve(x: f64) -> f64 {
    x / 2.0
}

#[sparse_kernel(llvm)]
fn calls(x: &[f64]) -> Vec<f64> {
    |i| halve(x[i])
}

#[sparse_kernel(llvm)]
fn generic<T: Number>(x: &[T]) -> T {
    sum(|i| x[i])
}

fn main() {}
