//! Conjugate gradients, Gauss-Seidel smoothing and Galerkin products.

use sparse_runtime::prelude::*;
use std::hint::black_box;

#[sparse_kernel]
fn jacobi(a: &Csr<f64>, b: &[f64]) -> (Vec<f64>, Vec<f64>, f64) {
    let inverse = |i| 1.0 / a[[i, i]];
    let direction = |i| inverse[i] * b[i];
    (inverse, direction, sum(|i| direction[i] * b[i]))
}

#[sparse_kernel]
fn curvature(image: &mut [f64], a: &Csr<f64>, direction: &[f64]) -> f64 {
    |i| image[i] = sum(|j| a[[i, j]] * direction[j]);
    sum(|i| direction[i] * image[i])
}

#[sparse_kernel]
fn shrink(residual: &mut [f64], length: f64, image: &[f64], inverse: &[f64]) -> f64 {
    |i| residual[i] -= length * image[i];
    sum(|i| residual[i] * inverse[i] * residual[i])
}

#[sparse_kernel]
fn advance(x: &mut [f64], direction: &mut [f64], length: f64, keep: f64, residual: &[f64], inverse: &[f64]) {
    |i| x[i] += length * direction[i];
    |i| direction[i] = inverse[i] * residual[i] + keep * direction[i];
}

pub fn cg(a: &Csr<f64>, b: &[f64]) -> Vec<f64> {
    let (inverse, mut direction, mut size) = jacobi(a, b);
    let mut residual = b.to_vec();
    let mut x = vec![0.0; b.len()];
    let mut image = vec![0.0; b.len()];
    for _ in 0..50 {
        let length = size / curvature(&mut image, a, &direction);
        let next = shrink(&mut residual, length, &image, &inverse);
        advance(&mut x, &mut direction, length, next / size, &residual, &inverse);
        size = next;
    }
    x
}

/// The two triangles and the right side, with each row divided by its diagonal.
#[sparse_kernel]
fn triangles(a: &Csr<f64>, b: &[f64]) -> (Csr<f64>, Csr<f64>, Vec<f64>) {
    let inverse: Vec<f64> = |i| 1.0 / a[[i, i]];
    let lower = |i, j| if j < i { a[[i, j]] * inverse[i] } else { 0.0 };
    let upper = |i, j| if j > i { a[[i, j]] * inverse[i] } else { 0.0 };
    (lower, upper, |i| b[i] * inverse[i])
}

/// `rest` is the right side, less the product of `x` with the triangle that was read last. So each half reads only the other.
#[sparse_kernel]
fn sweep(x: &mut [f64], rest: &mut [f64], lower: &Csr<f64>, upper: &Csr<f64>, b: &[f64]) {
    for i in 0..b.len() {
        let product = sum(|j| lower[[i, j]] * x[j]);
        x[i] = rest[i] - product;
        rest[i] = b[i] - product;
    }
    for i in (0..b.len()).rev() {
        let product = sum(|j| upper[[i, j]] * x[j]);
        x[i] = rest[i] - product;
        rest[i] = b[i] - product;
    }
}

pub fn smooth(a: &Csr<f64>, b: &[f64]) -> Vec<f64> {
    let (lower, upper, b) = triangles(a, b);
    let mut x = vec![0.0; b.len()];
    let mut rest = b.clone();
    (0..10).for_each(|_| sweep(&mut x, &mut rest, &lower, &upper, &b));
    x
}

#[sparse_kernel]
fn coarsen(half: &mut Csr<f64>, coarse: &mut Csr<f64>, r: &Csr<f64>, a: &Csr<f64>, p: &Csr<f64>) {
    |i, l| half[[i, l]] = sum(|k| r[[i, k]] * a[[k, l]]);
    |i, j| coarse[[i, j]] = sum(|l| half[[i, l]] * p[[l, j]]);
}

/// Both targets remember their patterns.
pub fn galerkin(a: &Csr<f64>, p: &Csr<f64>) -> Result<Csr<f64>, Error> {
    let r: Csr<f64> = p.clone().transpose().convert();
    let mut half = Csr::from_entries(r.shape(), [])?;
    let mut coarse = Csr::from_entries([p.shape()[1]; 2], [])?;
    (0..5).for_each(|_| coarsen(&mut half, &mut coarse, &r, black_box(a), p));
    Ok(coarse)
}
