//! Each formula as one would say it, and the steps of its twin.

use sparse_runtime::prelude::*;

#[sparse_kernel]
pub fn bracketed_left(r: &Csr<f64>, a: &Csr<f64>, p: &Csr<f64>) -> Csr<f64> {
    |i, j| sum(|l| sum(|k| r[[i, k]] * a[[k, l]]) * p[[l, j]])
}

#[sparse_kernel]
pub fn bracketed_right(r: &Csr<f64>, a: &Csr<f64>, p: &Csr<f64>) -> Csr<f64> {
    |i, j| sum(|k| r[[i, k]] * sum(|l| a[[k, l]] * p[[l, j]]))
}

#[sparse_kernel]
pub fn walks(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| sum(|j, k, l| a[[i, j]] * a[[j, k]] * a[[k, l]] * x[l])
}

#[sparse_kernel]
pub fn normalised(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] / sum(|k| a[[k, j]])
}

#[sparse_kernel]
pub fn column_sums(a: &Csr<f64>) -> Vec<f64> {
    |j| sum(|i| a[[i, j]])
}

#[sparse_kernel]
pub fn divided(a: &Csr<f64>, x: &[f64]) -> Csr<f64> {
    |i, j| a[[i, j]] / x[j]
}

#[sparse_kernel]
pub fn layer(a: &Csr<f64>, h: &Array2<f64>, w: &Array2<f64>) -> Array2<f64> {
    |i, c| sum(|j| a[[i, j]] * sum(|f| h[[j, f]] * w[[f, c]]))
}

#[sparse_kernel]
pub fn dense_product(h: &Array2<f64>, w: &Array2<f64>) -> Array2<f64> {
    |j, c| sum(|f| h[[j, f]] * w[[f, c]])
}

#[sparse_kernel]
pub fn twice(a: &Csr<f64>, h: &Array2<f64>) -> Array2<f64> {
    |i, c| sum(|j, k| a[[i, j]] * a[[j, k]] * h[[k, c]])
}

#[sparse_kernel]
pub fn there_and_back(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |j| sum(|i, k| a[[i, j]] * a[[i, k]] * x[k])
}

#[sparse_kernel]
pub fn strong(a: &Csr<f64>, d: &[f64], t: f64) -> Csr<bool> {
    |i, j| a[[i, j]].abs() > t * (d[i] * d[j]).abs().sqrt()
}

#[sparse_kernel]
pub fn strong_where_stored(a: &Csr<f64>, d: &[f64], t: f64) -> Csr<bool> {
    |i, j| a.get([i, j]).is_some() && a[[i, j]].abs() > t * (d[i] * d[j]).abs().sqrt()
}

#[sparse_kernel]
pub fn step(a: &Csr<f64>, frontier: &SparseVec<bool>, seen: &[bool]) -> SparseVec<bool> {
    |j| !seen[j] && any(|i| frontier[i] && a.get([i, j]).is_some())
}

#[sparse_kernel]
pub fn transposed(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[j, i]]
}

#[sparse_kernel]
pub fn sum_in_blocks(a: &Bsr<f64, 4, 4>, b: &Bsr<f64, 4, 4>) -> Bsr<f64, 4, 4> {
    |i, j| a[[i, j]] + b[[i, j]]
}

#[sparse_kernel]
pub fn sum_in_rows(a: &Bsr<f64, 4, 4>, b: &Bsr<f64, 4, 4>) -> Csr<f64> {
    |i, j| a[[i, j]] + b[[i, j]]
}

#[sparse_kernel(extent(i = n, j = n))]
pub fn tridiagonal(n: usize) -> Csr<f64> {
    |i, j| {
        if i == j {
            2.0
        } else if i == j + 1 || i + 1 == j {
            -1.0
        } else {
            0.0
        }
    }
}

#[sparse_kernel]
pub fn heads_by_get(a: &Csr<f64>, s: &Array2<f64>) -> Tensor<f64, (Dense<0>, Compressed<1>, Dense<2>)> {
    |i, j, h| a.get([i, j]).map(|x| x * (s[[i, h]] + s[[j, h]]))
}

#[sparse_kernel]
pub fn heads_by_product(a: &Csr<f64>, s: &Array2<f64>) -> Tensor<f64, (Dense<0>, Compressed<1>, Dense<2>)> {
    |i, j, h| a[[i, j]] * (s[[i, h]] + s[[j, h]])
}
