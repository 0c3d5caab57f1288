//! Times kernels against the plain loops that one would write by hand: `cargo bench [-- NAME..]`.
//!
//! Each row checks that the two agree, and gives the best time of each from alternating runs.
//! Kernels use every core unless `RAYON_NUM_THREADS` says otherwise; the plain loops use one.

mod formats;
mod inputs;
mod plain;

use inputs::{dense, matrix, shifted};
use sparse_runtime::prelude::*;
use std::hint::black_box;
use std::time::{Duration, Instant};

#[sparse_kernel]
fn lt(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> {
    |i, j| a[[i, j]] < b[[i, j]]
}

#[sparse_kernel]
fn add(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] + b[[i, j]]
}

#[sparse_kernel]
fn mul(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] * b[[i, j]]
}

#[sparse_kernel]
fn fused(a: &Csr<f64>, b: &Csr<f64>, c: &Csr<f64>) -> Csr<bool> {
    |i, j| (a[[i, j]] + b[[i, j]]) * c[[i, j]] > 0.25
}

#[sparse_kernel]
fn threshold(a: &Csr<f64>) -> Csr<f64> {
    |i, j| if a[[i, j]] > 0.5 { a[[i, j]] } else { 0.0 }
}

#[sparse_kernel]
fn abs(a: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]].abs()
}

#[sparse_kernel]
fn spmv(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
fn spmv_t(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |j| sum(|i| a[[i, j]] * x[i])
}

#[sparse_kernel]
fn spmm(a: &Csr<f64>, v: &Array2<f64>) -> Array2<f64> {
    |i, k| sum(|j| a[[i, j]] * v[[j, k]])
}

#[sparse_kernel]
fn sddmm(a: &Csr<f64>, u: &Array2<f64>, v: &Array2<f64>) -> Csr<f64> {
    |i, j| a[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]])
}

#[sparse_kernel]
fn spgemm(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| sum(|k| a[[i, k]] * b[[k, j]])
}

#[sparse_kernel]
fn mttkrp(a: &Csf3<f64>, u: &Array2<f64>, v: &Array2<f64>) -> Array2<f64> {
    |i, r| sum(|j, k| a[[i, j, k]] * u[[j, r]] * v[[k, r]])
}

#[sparse_kernel]
fn conv2d(a: &Dcsr<f64>, f: &Array2<f64>) -> Dcsr<f64> {
    |i, j| sum(|p, q| a[[i + p, j + q]] * f[[p, q]])
}

fn main() {
    println!("| workload | input | ours, ms | other, ms | speed-up |\n| --- | --- | ---: | ---: | ---: |");
    for (input, rows, columns, length) in [("16 a row", 100_000, 100_000, 16), ("500 a row", 4_000, 100_000, 500)] {
        let a = matrix([rows, columns], length, 1);
        let (b, c, u, v) = (shifted(&a, 2), shifted(&a, 3), dense([rows, 32], 4), dense([columns, 32], 5));
        let (x, y) = (v.column(0).to_vec(), u.column(0).to_vec());
        let value = |x: Option<f64>| x.unwrap_or(0.0);
        race("lt", input, || lt(&a, &b), || plain::merge(&a, &b, |x, y| (value(x) < value(y)).then_some(true)));
        race("add", input, || add(&a, &b), || plain::merge(&a, &b, |x, y| Some(value(x) + value(y))));
        race("mul", input, || mul(&a, &b), || plain::merge(&a, &b, |x, y| Some(x? * y?)));
        race("fused", input, || fused(&a, &b, &c), || plain::fused(&a, &b, &c));
        race("threshold", input, || threshold(&a), || plain::map(&a, |_, _, x| (x > 0.5).then_some(x)));
        race("abs", input, || abs(&a), || plain::map(&a, |_, _, x| Some(x.abs())));
        race("spmv", input, || spmv(&a, &x), || plain::spmv(&a, &x));
        race("spmv_t", input, || spmv_t(&a, &y), || plain::spmv_t(&a, &y));
        race("spmm", input, || spmm(&a, &v), || plain::spmm(&a, &v));
        race("sddmm", input, || sddmm(&a, &u, &v), || plain::map(&a, |i, j, x| Some(x * u.row(i).dot(&v.row(j)))));
    }
    let a = matrix([50_000; 2], 12, 6);
    race("spgemm", "12 a row", || spgemm(&a, &a), || plain::spgemm(&a, &a));
    let (a, u, v) = (inputs::fibres([5_000, 8_000, 12_000], 7), dense([8_000, 16], 8), dense([12_000, 16], 9));
    race("mttkrp", "8 a fibre", || mttkrp(&a, &u, &v), || plain::mttkrp(&a, &u, &v));
    let (a, f): (Dcsr<f64>, _) = (matrix([2048; 2], 20, 10).convert(), dense([3, 3], 11));
    race("conv2d", "1% of 2048 x 2048", || conv2d(&a, &f), || plain::conv2d(&a, &f));
    formats::race_all();
}

fn race<Ours, Other: PartialEq<Ours>>(name: &str, input: &str, kernel: impl Fn() -> Ours, other: impl Fn() -> Other) {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    if !wanted.is_empty() && !wanted.iter().any(|wanted| wanted == name) {
        return;
    }
    assert!(other() == kernel(), "the results of {name} differ");
    let (start, mut ours, mut theirs) = (Instant::now(), f64::INFINITY, f64::INFINITY);
    while start.elapsed() < Duration::from_secs(1) {
        (ours, theirs) = (ours.min(milliseconds(&kernel)), theirs.min(milliseconds(&other)));
    }
    println!("| {name} | {input} | {ours:.2} | {theirs:.2} | {:.2} |", theirs / ours);
}

/// Freeing the result is not timed.
fn milliseconds<R>(work: impl Fn() -> R) -> f64 {
    let start = Instant::now();
    let _result = black_box(work());
    start.elapsed().as_secs_f64() * 1e3
}
