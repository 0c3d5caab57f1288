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

#[sparse_kernel]
fn operand_on_the_host(x: &Gpu<Vec<f32>>) -> f32 {
    let weights: Vec<f32> = vec![1.0; 3];
    sum(|i| weights[i] * x[i])
}

#[sparse_kernel]
fn local_on_the_host(x: &Gpu<Vec<f32>>) -> f32 {
    let squares: Vec<f32> = |i| x[i] * x[i];
    sum(|i| squares[i])
}

#[sparse_kernel]
fn call_before_the_operand(tensors: &(Gpu<Vec<f32>>,)) -> f32 {
    let x: &Gpu<Vec<f32>> = &tensors.0;
    sum(|i| f32::cbrt(i as f32) * x[i])
}

#[sparse_kernel]
fn recurrence(x: &mut Gpu<Vec<f32>>) {
    for i in 1..x.len() {
        x[i] += x[i - 1];
    }
}

fn main() {}
