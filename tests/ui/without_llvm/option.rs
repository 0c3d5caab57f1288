use sparse_runtime::prelude::*;

#[sparse_kernel(llvm)]
fn total(x: &[f64]) -> f64 {
    sum(|i| x[i])
}

fn main() {}
