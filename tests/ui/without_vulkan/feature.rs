use sparse_runtime::prelude::*;

struct Gpu<X>(X);

#[sparse_kernel]
fn total(x: &Gpu<Vec<f32>>) -> f32 {
    sum(|i| x[i])
}

fn main() {}
