//! The thirteen workloads that speed is judged by.

use sparse_runtime::prelude::*;

#[sparse_kernel]
pub fn lt(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> {
    |i, j| a[[i, j]] < b[[i, j]]
}

#[sparse_kernel]
pub fn add(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] + b[[i, j]]
}

#[sparse_kernel]
pub fn mul(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] * b[[i, j]]
}

#[sparse_kernel]
pub fn fused(a: &Csr<f64>, b: &Csr<f64>, c: &Csr<f64>) -> Csr<bool> {
    |i, j| (a[[i, j]] + b[[i, j]]) * c[[i, j]] > 0.25
}

#[sparse_kernel]
pub fn threshold(a: &Csr<f64>) -> Csr<f64> {
    |i, j| if a[[i, j]] > 0.5 { a[[i, j]] } else { 0.0 }
}

#[sparse_kernel]
pub fn abs(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]].abs()
}

#[sparse_kernel]
pub fn spmv(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
pub fn spmv_t(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |j| sum(|i| a[[i, j]] * x[i])
}

#[sparse_kernel]
pub fn spmm(a: &Csr<f64>, v: &Array2<f64>) -> Array2<f64> {
    |i, k| sum(|j| a[[i, j]] * v[[j, k]])
}

#[sparse_kernel]
pub fn sddmm(a: &Csr<f64>, u: &Array2<f64>, v: &Array2<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]])
}

#[sparse_kernel]
pub fn spgemm(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| sum(|k| a[[i, k]] * b[[k, j]])
}

#[sparse_kernel]
pub fn mttkrp(a: &Csf3<f64>, u: &Array2<f64>, v: &Array2<f64>) -> Array2<f64> {
    |i, r| sum(|j, k| a[[i, j, k]] * u[[j, r]] * v[[k, r]])
}

#[sparse_kernel]
pub fn conv2d(a: &Dcsr<f64>, f: &Array2<f64>) -> Dcsr<f64> {
    |i, j| sum(|p, q| a[[i + p, j + q]] * f[[p, q]])
}
