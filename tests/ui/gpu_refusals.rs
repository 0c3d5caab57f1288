use sparse_runtime::prelude::*;

// These are found before the type is looked up, so they read the same with and without the feature.
struct Gpu<X>(X);
type Weight = f32;

#[sparse_kernel]
fn transcendental(a: &Gpu<Csr<f64>>) -> Gpu<Csr<f64>> {
    |i, j| a[[i, j]].tanh()
}

#[sparse_kernel]
fn call(a: &Gpu<Csr<f32>>) -> Gpu<Csr<f32>> {
    |i, j| a[[i, j]].cbrt()
}

#[sparse_kernel]
fn mixed(a: &Gpu<Csr<f32>>, x: &[f32]) -> Gpu<Vec<f32>> {
    |i| sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
fn sparse_target(a: &mut Gpu<Csr<f32>>) {
    |i, j| a[[i, j]] *= 2.0
}

#[sparse_kernel]
fn alias(x: &Gpu<Vec<Weight>>) -> Gpu<Vec<Weight>> {
    |i| x[i]
}

#[sparse_kernel(extent(i = n))]
fn nowhere(n: usize) -> Gpu<Vec<f32>> {
    |i| i as f32
}

#[sparse_kernel(llvm)]
fn both(x: &Gpu<Vec<f32>>) -> f32 {
    sum(|i| x[i])
}

fn main() {}
