use sparse_runtime::prelude::*;

// These are found before the type is looked up, so they read the same with and without the feature.
struct Distributed<X: ?Sized>(X);

#[sparse_kernel]
fn recurrence(x: &mut Distributed<Vec<f64>>, l: &Distributed<Csr<f64>>, n: usize) {
    for i in 0..n {
        x[i] -= sum(|j| l[[i, j]] * x[j]);
    }
}

#[sparse_kernel]
fn one_row(y: &mut Distributed<Array2<f64>>) {
    |j| y[[0, j]] = 1.0
}

#[sparse_kernel]
fn blocks(a: &Distributed<Bsr<f64, 2, 2>>) -> f64 {
    sum(|i, j| a[[i, j]])
}

#[sparse_kernel]
fn no_ranks(x: &[f64]) -> Distributed<Vec<f64>> {
    |i| x[i]
}

#[sparse_kernel]
fn borrowed(x: &Distributed<[f64]>) -> f64 {
    sum(|i| x[i])
}

#[sparse_kernel(llvm)]
fn other_back_end(x: &Distributed<Vec<f64>>) -> f64 {
    sum(|i| x[i])
}

#[sparse_kernel(strict)]
fn ordered_scatter(y: &mut Distributed<Vec<f64>>, to: &Distributed<Vec<usize>>) {
    |e| y[to[e]] += 0.1
}

#[sparse_kernel]
fn sparse_minima(y: &mut Distributed<SparseVec<i32>>, to: &Distributed<Vec<usize>>) {
    |e| y[to[e]] = y[to[e]].min(e as i32)
}

#[sparse_kernel]
fn noisy(x: &Distributed<Vec<f64>>, random: fn() -> f64) -> f64 {
    sum(|i| x[i]) * random()
}

#[sparse_kernel]
fn strided(x: &Distributed<SparseVec<f64>>, s: usize) -> Distributed<SparseVec<f64>> {
    |i| x[s * i]
}

#[sparse_kernel]
fn may_fill_up(v: &Distributed<SparseVec<f64>>, x: &[f64], s: f64) -> Csr<f64> {
    |j, k| x[j] * x[k] * sum(|i| v[i] + s)
}

fn main() {}
