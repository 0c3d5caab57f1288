//! Natural spellings beside their twins, the same work as an expert would spell it: `cargo bench --bench twins [-- NAME..]`.

#[path = "../common/mod.rs"]
mod common;
mod kernels;
#[path = "../../tests/common/measuring.rs"]
mod measuring;

use common::inputs::{dense, mapped, matrix, power_law};
use common::kernels::{spgemm, spmm, spmv, spmv_t};
use common::{best_times, is_wanted};
use kernels::*;
use sparse_runtime::prelude::*;
use std::hint::black_box;

/// Checks that the two agree, and prints their row.
fn compare<X: Send, Y: Send>(
    name: &str,
    natural: impl Fn() -> X + Sync,
    twin: impl Fn() -> Y + Sync,
    agree: impl Fn(X, Y) -> bool,
) {
    assert!(agree(natural(), twin()), "the results of {name} differ");
    let natural_peak = peak(&natural);
    let twin_peak = peak(&twin);
    let [natural, twin] = best_times(natural, twin);
    println!(
        "| {name} | {:.3} | {:.2} | {:.3} | {:.2} |",
        natural * 1e3,
        natural / twin,
        natural_peak as f64 / 1e6,
        natural_peak as f64 / twin_peak as f64
    );
}

/// On one thread, since on several it depends on which takes which chunk.
fn peak<R: Send>(work: impl Fn() -> R + Send) -> usize {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can be started");
    pool.install(move || measuring::peak_during(work).0)
}

fn equal<X: PartialEq>(found: X, expected: X) -> bool {
    found == expected
}

/// Sums that are grouped differently round differently.
fn close(found: &[f64], expected: &[f64]) -> bool {
    found.len() == expected.len() && found.iter().zip(expected).all(|(x, y)| (x - y).abs() <= 1e-9 * (1.0 + y.abs()))
}

/// The five-point Laplacian of a square grid.
fn grid(side: usize) -> Csr<f64> {
    let neighbours =
        |at: usize| [(!at.is_multiple_of(side)).then(|| at - 1), at.checked_sub(side)].into_iter().flatten();
    let edges = (0..side * side).flat_map(|at| neighbours(at).flat_map(move |other| [[at, other], [other, at]]));
    let entries = edges.map(|place| (place, -1.0)).chain((0..side * side).map(|at| ([at, at], 4.0)));
    Csr::from_entries([side * side; 2], entries).expect("the entries are inside the shape")
}

fn galerkin(name: &str) {
    const SIDE: usize = 350;
    let a = grid(SIDE);
    let coarse = SIDE.div_ceil(3);
    let aggregates = (0..SIDE * SIDE).map(|at| ([at, at / SIDE / 3 * coarse + at % SIDE / 3], 1.0));
    let p = spgemm(&a, &Csr::from_entries([SIDE * SIDE, coarse * coarse], aggregates).expect("they are inside"));
    let r = transposed(&p);
    compare(&format!("{name}, to the left"), || bracketed_left(&r, &a, &p), || spgemm(&r, &spgemm(&a, &p)), equal);
    compare(&format!("{name}, to the right"), || bracketed_right(&r, &a, &p), || spgemm(&r, &spgemm(&a, &p)), equal);
}

fn chain(name: &str) {
    let a = power_law(18, 4 << 20);
    let x = vec![0.25; a.shape()[1]];
    compare(name, || walks(&a, &x), || spmv(&a, &spmv(&a, &spmv(&a, &x))), |x, y| close(&x, &y));
}

fn columns(name: &str) {
    let a: Csr<f64> = mapped(&matrix([2_000_000; 2], 10, 1), |x| x + 2.0);
    compare(name, || normalised(&a), || divided(&a, &column_sums(&a)), |x, y| close(x.values(), y.values()));
}

fn graph_layer(name: &str) {
    let a = matrix([50_000; 2], 16, 1);
    let h = dense([50_000, 64], 2);
    let w = dense([64, 32], 3);
    compare(&format!("{name}, narrowing"), || layer(&a, &h, &w), || spmm(&a, &dense_product(&h, &w)), equal);
    let w = dense([64, 128], 3);
    compare(&format!("{name}, widening"), || layer(&a, &h, &w), || dense_product(&spmm(&a, &h), &w), equal);
}

fn two_hops(name: &str) {
    let a = matrix([50_000; 2], 16, 1);
    let h = dense([50_000, 32], 2);
    compare(name, || twice(&a, &h), || spmm(&a, &spmm(&a, &h)), equal);
}

fn normal_equations(name: &str) {
    let a = matrix([200_000, 100_000], 16, 1);
    let x = vec![0.25; a.shape()[1]];
    compare(name, || there_and_back(&a, &x), || spmv_t(&a, &spmv(&a, &x)), equal);
}

fn threshold(name: &str) {
    let a = grid(350);
    let d = vec![4.0; a.shape()[0]];
    compare(name, || strong(&a, &d, 0.1), || strong_where_stored(&a, &d, 0.1), equal);
}

/// The twin is the same call on a small graph. A call is too short to time alone.
fn search(name: &str) {
    let [large, small] = [2000, 20].map(|side| {
        let frontier = SparseVec::from_entries([side * side], [([side + 1], true)]).expect("it is inside");
        let a = grid(side);
        let seen = vec![false; side * side];
        move || (0..1000).map(|_| step(black_box(&a), &frontier, &seen).nnz()).sum::<usize>()
    });
    compare(name, large, small, equal);
}

fn selection(name: &str) {
    let [large, small] = [1415, 20].map(|side| {
        let a = grid(side);
        let rows = [side + 1, 5 * side + 2, 9 * side + 3];
        move || (0..1000).map(|_| black_box(&a).select(0, &rows).expect("they are inside").nnz()).sum::<usize>()
    });
    compare(name, large, small, equal);
}

fn transpose(name: &str) {
    let a = matrix([2_000_000; 2], 10, 1);
    compare(name, || transposed(&a), || -> Csc<f64> { a.convert() }, |x, y| x.values() == y.values());
}

fn blocks(name: &str) {
    let [a, b] = [1, 2].map(|seed| -> Bsr<f64, 4, 4> { matrix([400_000; 2], 2, seed).convert() });
    compare(name, || sum_in_blocks(&a, &b), || sum_in_rows(&a, &b).convert(), equal);
}

fn band(name: &str) {
    const N: usize = 2_000_000;
    let listed = || {
        let beside = |i: usize| [([i, i - 1], -1.0), ([i - 1, i], -1.0)];
        Csr::from_entries([N; 2], (0..N).map(|i| ([i, i], 2.0)).chain((1..N).flat_map(beside)))
            .expect("they are inside")
    };
    compare(name, || tridiagonal(N), listed, equal);
}

fn heads(name: &str) {
    let a = matrix([100_000; 2], 16, 1);
    let s = dense([100_000, 8], 2);
    compare(name, || heads_by_get(&a, &s), || heads_by_product(&a, &s), equal);
}

type Row = fn(&str);

fn main() {
    println!("| formula | ms | over the twin's | peak MB | over the twin's |\n| --- | ---: | ---: | ---: | ---: |");
    let rows: [(&str, Row); 13] = [
        ("R A P", galerkin),
        ("A A A x", chain),
        ("normalised columns", columns),
        ("A (H W)", graph_layer),
        ("A A H", two_hops),
        ("A^T A x", normal_equations),
        ("a varying threshold", threshold),
        ("1,000 steps from one vertex", search),
        ("1,000 selections of three rows", selection),
        ("a transpose", transpose),
        ("a sum in blocks", blocks),
        ("a tridiagonal", band),
        ("attention heads", heads),
    ];
    rows.into_iter().filter(|(name, _)| is_wanted(name)).for_each(|(name, row)| row(name));
}
