//! Builds the normal equations of ridge regression with a kernel, and factors them with faer: `factor [FILE]`.

mod common;

use common::Outcome;
use faer::prelude::Solve;
use faer::sparse::SparseColMatRef;
use faer::{ColMut, Side};
use sparse_runtime::prelude::*;

const RIDGE: f64 = 0.1;

#[sparse_kernel]
fn normal_matrix(a: &Csr<f64>) -> Csc<f64> {
    |i, j| sum(|k| a[[k, i]] * a[[k, j]]) + if i == j { RIDGE } else { 0.0 }
}

#[sparse_kernel]
fn column_sums(a: &Csr<f64>) -> Vec<f64> {
    |j| sum(|i| a[[i, j]])
}

#[sparse_kernel]
fn largest_residual(m: &Csc<f64>, x: &[f64], b: &[f64]) -> f64 {
    max(|i| (sum(|j| m[[i, j]] * x[j]) - b[i]).abs())
}

/// The weights that bring each row of `a` nearest to 1, and how well they solve their equations.
fn fit(a: &Csr<f64>) -> Outcome<(Vec<f64>, f64)> {
    let m = normal_matrix(a);
    let b = column_sums(a);
    // faer reads the kernel's result where it lies.
    let cholesky = SparseColMatRef::try_from(m.view())?.sp_cholesky(Side::Lower)?;
    let mut x = b.clone();
    cholesky.solve_in_place(ColMut::from_slice_mut(&mut x));
    let residual = largest_residual(&m, &x, &b);
    Ok((x, residual))
}

fn main() -> std::process::ExitCode {
    common::run(common::graph, |a| {
        let (x, residual) = fit(a)?;
        println!("{} weights, from {:.4?}, with a residual of at most {residual:.1e}", x.len(), &x[..x.len().min(3)]);
        Ok(())
    })
}

#[test]
fn the_weights_solve_the_normal_equations() -> Outcome {
    let (x, _) = fit(&Csr::from_dense(&array![[2., 0.], [0., -1.]]))?;
    assert!((x[0] - 2. / 4.1).abs() < 1e-14 && (x[1] + 1. / 1.1).abs() < 1e-14, "{x:?}");
    assert!(fit(&common::graph())?.1 < 1e-10);
    Ok(())
}
