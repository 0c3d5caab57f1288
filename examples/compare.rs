//! Compares two sparse matrices entry by entry: `compare [A.mtx [B.mtx]]`.
//!
//! With one file it compares the matrix with its transpose, and with none it uses built-in data.

mod common;

use common::Outcome;
use sparse_runtime::{io, prelude::*};
use std::time::Instant;

/// Declares a kernel, and keeps its text for `explain`.
macro_rules! with_source {
    ($name:ident: $kernel:item) => {
        #[sparse_kernel]
        $kernel
        const $name: &str = stringify!($kernel);
    };
}

with_source! { LESS:
    fn less(a: &Csr<f64>, b: &Csr<f64>) -> Result<Csr<bool>, Error> {
        |i, j| a[[i, j]] < b[[i, j]]
    }
}

/// This is true where both are absent, so the result carries a fill value.
#[sparse_kernel]
fn at_most(a: &Csr<f64>, b: &Csr<f64>) -> Result<Filled<Csr<bool>>, Error> {
    |i, j| a[[i, j]] <= b[[i, j]]
}

fn main() -> std::process::ExitCode {
    common::report(|| {
        let (a, b) = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
            [] => (banded(1), banded(2)),
            [path] => with_transpose(io::read(path)?)?,
            [first, second] => (io::read(first)?, io::read(second)?),
            _ => return Err("give one or two Matrix Market files, or none".into()),
        };
        compare(&a, &b)
    })
}

fn compare(a: &Csr<f64>, b: &Csr<f64>) -> Outcome {
    let (smaller, time) = timed(|| less(a, b))?;
    let (not_larger, filled_time) = timed(|| at_most(a, b))?;
    let explained = sparse_core::explain(LESS)?;
    println!("{}", explained.split("\n\n").find(|section| section.starts_with("lattices")).unwrap_or(&explained));
    println!("\na < b: {smaller}\n");
    println!("a and b have {} and {} entries", a.nnz(), b.nnz());
    println!("a < b is true {} times ({time:.2} ms)", smaller.nnz());
    println!("a <= b is false {} times, and true everywhere else ({filled_time:.2} ms)", not_larger.stored().nnz());
    Ok(())
}

fn with_transpose(a: Csr<f64>) -> Result<(Csr<f64>, Csr<f64>), Error> {
    let transpose = a.clone().transpose().try_convert()?;
    Ok((a, transpose))
}

/// The result, and the best of five times in milliseconds.
fn timed<R>(kernel: impl Fn() -> Result<R, Error>) -> Result<(R, f64), Error> {
    let mut best = f64::INFINITY;
    for _ in 0..5 {
        let start = Instant::now();
        let _result = kernel()?;
        best = best.min(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok((kernel()?, best))
}

/// About a million entries in five bands, scattered by `seed`.
fn banded(seed: usize) -> Csr<f64> {
    const SIZE: usize = 100_000;
    let entries = (0..10 * SIZE).map(|k| {
        let i = k / 10;
        let noise = ((k + seed * 7919) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40;
        (i, (i + k % 5 * SIZE / 5 + noise as usize % 5) % SIZE, (noise % 201) as f64 - 100.0)
    });
    common::matrix(SIZE, entries)
}

#[test]
fn a_matrix_is_compared_with_its_transpose() -> Outcome {
    let (a, b) = with_transpose(Csr::from_dense(&array![[0., 2., -1.], [3., 0., 0.], [0., 0., 5.]]))?;
    assert_eq!(Vec::from_iter(&less(&a, &b)?), [([0, 1], true), ([0, 2], true)]);
    compare(&a, &b)
}

#[test]
fn shapes_that_differ_give_a_message() {
    let message = compare(&common::matrix(2, []), &common::matrix(3, [])).unwrap_err().to_string();
    assert!(message.contains("[2, 2]") && message.contains("[3, 3]"), "{message}");
}
