use sparse_runtime::prelude::*;

unsafe fn reckless(x: f64) -> f64 {
    x
}

#[sparse_kernel]
fn calling(a: &SparseVec<f64>) -> Vec<f64> {
    |i| reckless(a[i])
}

fn main() {}
