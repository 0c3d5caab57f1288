use sparse_runtime::prelude::*;

type Graph = Csc<f64>;

#[sparse_kernel]
fn copy(#[format(Csr<f64>)] a: &Graph) -> Vec<f64> {
    |i| sum(|j| a[[i, j]])
}

fn main() {}
