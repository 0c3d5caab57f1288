use sparse_runtime::prelude::*;

#[sparse_kernel]
fn operands(a: &Csr<f64>, b: &Csr<f32>) -> Csr<f64> {
    |i, j| a[[i, j]] + b[[i, j]]
}

#[sparse_kernel]
fn result(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] < b[[i, j]]
}

#[sparse_kernel]
fn fraction(a: &Csr<i32>) -> Csr<i32> {
    |i, j| a[[i, j]] * 0.5
}

#[sparse_kernel]
fn out_of_range(a: &Csr<u8>) -> Csr<u8> {
    |i, j| a[[i, j]] * 300
}

#[sparse_kernel]
fn method(a: &Csr<i32>) -> Csr<i32> {
    |i, j| a[[i, j]].sqrt()
}

#[sparse_kernel]
fn complex_order(a: &Csr<Complex<f64>>) -> Csr<bool> {
    |i, j| a[[i, j]] > 0
}

#[sparse_kernel]
fn predicate(a: &Csr<i32>) -> Csr<bool> {
    |i, j| cmp::olt(a[[i, j]], 0)
}

#[sparse_kernel]
fn condition(a: &Csr<i32>) -> Csr<i32> {
    |i, j| if a[[i, j]] { 1 } else { 0 }
}

fn main() {}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point(f64, f64);

#[sparse_kernel]
fn not_an_element(a: &Csr<Point>, x: &[Point]) -> (Csr<Point>, Vec<Point>) {
    (|i, j| sum(|k| a[[i, k]] * a[[k, j]]) - a[[i, j]], |i| sum(|j| a[[i, j]] * x[j]))
}

#[sparse_kernel]
fn dense_pattern(x: &[()]) -> usize {
    count(|i| x[i])
}

#[sparse_kernel]
fn values_of_a_pattern(a: &mut SparseVec<()>, at: &[usize]) {
    |e| a[at[e]] ^= true
}
