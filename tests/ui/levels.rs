use sparse_runtime::prelude::*;

const SIDE: usize = 4;

#[sparse_kernel]
fn named_block(a: &Bsr<f64, SIDE, SIDE>) -> f64 {
    sum(|i, j| a[[i, j]])
}

#[sparse_kernel]
fn early_block(a: &Tensor<f64, (Block<0, 2>, Compressed<0>)>) -> f64 {
    sum(|i| a[i])
}

#[sparse_kernel]
fn stray_singleton(a: &Tensor<f64, (Dense<0>, Singleton<1>)>) -> f64 {
    sum(|i, j| a[[i, j]])
}

fn main() {}
