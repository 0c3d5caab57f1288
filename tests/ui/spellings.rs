use sparse_runtime::prelude::*;

type Graph = Csr<f64>;

type Rows = (Dense<0>, Compressed<1>);

#[sparse_kernel]
fn operand(a: &Graph) -> Csr<f64> {
    |i, j| a[[i, j]]
}

#[sparse_kernel]
fn result(a: &Csr<f64>) -> Graph {
    |i, j| a[[i, j]]
}

#[sparse_kernel]
fn levels(a: &Tensor<f64, Rows>) -> Csr<f64> {
    |i, j| a[[i, j]]
}

#[sparse_kernel]
fn by_value(a: Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]]
}

#[sparse_kernel]
fn dimension(a: &Tensor<f64, (Dense<0>, Compressed<2>)>) -> Csr<f64> {
    |i, j| a[[i, j]]
}

fn main() {}
