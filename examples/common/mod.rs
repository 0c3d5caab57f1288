//! What the examples share: their input, and how they report a failure.
#![allow(dead_code)]

use sparse_runtime::prelude::*;
use std::process::ExitCode;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Runs `example` on the file that the command names, or else on `built_in`.
pub fn run(built_in: fn() -> Csr<f64>, example: fn(&Csr<f64>) -> Outcome) -> ExitCode {
    report(|| match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => example(&built_in()),
        [path] => example(&square(sparse_runtime::io::read(path)?)?),
        _ => Err("give one matrix file, or none".into()),
    })
}

pub fn report(work: impl FnOnce() -> Outcome) -> ExitCode {
    let Err(error) = work() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn square(a: Csr<f64>) -> Outcome<Csr<f64>> {
    match a.shape() {
        [rows, columns] if rows == columns && rows > 0 => Ok(a),
        [rows, columns] => Err(format!("the matrix must be square and not empty, but is {rows} x {columns}").into()),
    }
}

/// A square matrix from `(row, column, value)`s.
pub fn matrix(size: usize, entries: impl IntoIterator<Item = (usize, usize, f64)>) -> Csr<f64> {
    Csr::from_entries([size; 2], entries.into_iter().map(|(i, j, x)| ([i, j], x))).expect("the entries are inside it")
}

/// A directed graph in which each vertex has three weighted edges, more of them to early vertices.
pub fn graph() -> Csr<f64> {
    const VERTICES: usize = 2000;
    let edges = |i: usize| [(i, (i + 1) % VERTICES, 1.0), (i, i / 2, 2.5), (i, (i * i + 7) % VERTICES, 4.0)];
    matrix(VERTICES, (0..VERTICES).flat_map(edges))
}
