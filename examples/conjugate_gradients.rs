//! Solves `a x = 1` for a symmetric, positive definite matrix, by conjugate gradients with an incomplete
//! factorisation as the preconditioner: `conjugate_gradients [MATRIX.mtx]`.

mod common;

use sparse_runtime::prelude::*;

/// ILU(0): Gaussian elimination that drops whatever the pattern has no entry for. The lower factor has ones on its diagonal.
#[sparse_kernel]
fn factorise(a: &mut Csr<f64>) {
    for i in 0..a.shape()[0] {
        for k in 0..i {
            if let Some(entry) = a.get([i, k]) {
                let factor = entry / a[[k, k]];
                a[[i, k]] = factor;
                |j| a[[i, j]] -= if j > k && a.get([i, j]).is_some() { factor * a[[k, j]] } else { 0.0 };
            }
        }
    }
}

/// Solves `l u z = residual`, and gives `residual · z`.
#[sparse_kernel]
fn precondition(z: &mut [f64], lu: &Csr<f64>, residual: &[f64]) -> f64 {
    for i in 0..z.len() {
        z[i] = residual[i] - sum(|j| if j < i { lu[[i, j]] * z[j] } else { 0.0 });
    }
    for i in (0..z.len()).rev() {
        z[i] = (z[i] - sum(|j| if j > i { lu[[i, j]] * z[j] } else { 0.0 })) / lu[[i, i]];
    }
    sum(|i| residual[i] * z[i])
}

/// Gives the curvature along the new direction.
#[sparse_kernel]
fn turn(direction: &mut [f64], image: &mut [f64], a: &Csr<f64>, z: &[f64], keep: f64) -> f64 {
    |i| direction[i] = z[i] + keep * direction[i];
    |i| image[i] = sum(|j| a[[i, j]] * direction[j]);
    sum(|i| direction[i] * image[i])
}

/// Gives the square of what is left of the residual.
#[sparse_kernel]
fn advance(x: &mut [f64], residual: &mut [f64], direction: &[f64], image: &[f64], length: f64) -> f64 {
    |i| x[i] += length * direction[i];
    |i| residual[i] -= length * image[i];
    sum(|i| residual[i] * residual[i])
}

#[sparse_kernel]
fn square(x: &[f64]) -> f64 {
    sum(|i| x[i] * x[i])
}

/// The solution, and the steps it took.
fn solve(a: &Csr<f64>, b: &[f64]) -> Option<(Vec<f64>, usize)> {
    let mut lu = a.clone();
    factorise(&mut lu);
    let tolerance = 1e-20 * square(b);
    let mut residual = b.to_vec();
    let mut previous = f64::INFINITY;
    let [mut x, mut z, mut direction, mut image] = std::array::from_fn(|_| vec![0.0; b.len()]);
    for step in 1..=10 * b.len() {
        let size = precondition(&mut z, &lu, &residual);
        let length = size / turn(&mut direction, &mut image, a, &z, size / previous);
        if advance(&mut x, &mut residual, &direction, &image, Some(length).filter(|&length| length > 0.0)?) <= tolerance
        {
            return Some((x, step));
        }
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
        println!("converged in {steps} steps, to a solution of length {:.6e}", square(&x).sqrt());
        Ok(())
    })
}

#[test]
fn the_solution_satisfies_the_system() {
    let a = laplacian();
    let (x, steps) = solve(&a, &vec![1.0; a.shape()[0]]).unwrap();
    assert!(steps < 50, "{steps}");
    assert!(a.to_dense().dot(&Array1::from(x)).iter().all(|y| (y - 1.0).abs() < 1e-8));
    assert!(solve(&common::matrix(1, [(0, 0, 0.0)]), &[1.0]).is_none());
}
