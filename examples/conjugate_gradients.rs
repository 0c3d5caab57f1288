//! Solves `a x = 1` for a symmetric, positive definite matrix: `conjugate_gradients [MATRIX.mtx]`.

mod common;

use sparse_runtime::prelude::*;

#[sparse_kernel]
fn multiply(y: &mut [f64], a: &Csr<f64>, x: &[f64]) {
    |i| y[i] = sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
fn dot(x: &[f64], y: &[f64]) -> f64 {
    sum(|i| x[i] * y[i])
}

#[sparse_kernel]
fn combine(y: &mut [f64], keep: f64, x: &[f64], scale: f64) {
    |i| y[i] = keep * y[i] + scale * x[i]
}

#[sparse_kernel]
fn diagonal(a: &Csr<f64>) -> Vec<f64> {
    |i| a[[i, i]]
}

#[sparse_kernel]
fn precondition(z: &mut [f64], residual: &[f64], diagonal: &[f64]) {
    |i| z[i] = residual[i] / diagonal[i]
}

/// The solution, and the steps it took. No step allocates.
fn solve(a: &Csr<f64>, b: &[f64]) -> Option<(Vec<f64>, usize)> {
    let diagonal = diagonal(a);
    let mut residual = b.to_vec();
    let mut previous = f64::INFINITY;
    let [mut x, mut z, mut direction, mut image] = std::array::from_fn(|_| vec![0.0; b.len()]);
    for step in 0..10 * b.len() {
        if dot(&residual, &residual) <= 1e-20 * dot(b, b) {
            return Some((x, step));
        }
        precondition(&mut z, &residual, &diagonal);
        let size = dot(&residual, &z);
        combine(&mut direction, size / previous, &z, 1.0);
        multiply(&mut image, a, &direction);
        let length = Some(size / dot(&direction, &image)).filter(|&length| length > 0.0)?;
        combine(&mut x, 1.0, &direction, length);
        combine(&mut residual, 1.0, &image, -length);
        previous = size;
    }
    None
}

/// The five-point Laplacian of a square grid.
fn laplacian() -> Csr<f64> {
    const SIDE: usize = 40;
    let neighbours =
        (0..SIDE * SIDE).flat_map(|i| [(i, i + 1, (i + 1) % SIDE > 0), (i, i + SIDE, i / SIDE + 1 < SIDE)]);
    let both_ways = neighbours.filter(|link| link.2).flat_map(|(i, j, _)| [(i, j, -1.0), (j, i, -1.0)]);
    common::matrix(SIDE * SIDE, both_ways.chain((0..SIDE * SIDE).map(|i| (i, i, 4.0))))
}

fn main() -> std::process::ExitCode {
    common::run(laplacian, |a| {
        let (x, steps) = solve(a, &vec![1.0; a.shape()[0]])
            .ok_or("it does not converge: is the matrix symmetric and positive definite?")?;
        println!("converged in {steps} steps, to a solution of length {:.6e}", dot(&x, &x).sqrt());
        Ok(())
    })
}

#[test]
fn the_solution_satisfies_the_system() {
    let a = laplacian();
    let (x, _) = solve(&a, &vec![1.0; a.shape()[0]]).unwrap();
    assert!(a.to_dense().dot(&Array1::from(x)).iter().all(|y| (y - 1.0).abs() < 1e-8));
    assert!(solve(&common::matrix(1, [(0, 0, 0.0)]), &[1.0]).is_none());
}
