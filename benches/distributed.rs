//! `spmv` on a 27-point stencil, on two ranks and on two threads: `cargo bench --features mpi --bench distributed`.

mod common;
#[path = "../tests/common/measuring.rs"]
mod measuring;
#[path = "../tests/common/mpirun.rs"]
mod mpirun;

use common::{kernels::spmv, seconds};
use sparse_runtime::mpi::{Distributed, Plan, Ranks, map_local, reduce_local};
use sparse_runtime::prelude::*;
use std::ops::Add;

const SIDE: usize = 80;
const ROWS: usize = SIDE * SIDE * SIDE;
/// A run is this many products in a row, so that ranks cannot hide their waiting for each other.
const STEPS: usize = 20;
const RUNS: usize = 5;
const ROUNDS: usize = 3;
const AS_RANK: &str = "as-a-rank";

fn stencil(rows: impl Iterator<Item = usize>) -> impl Iterator<Item = ([usize; 2], f64)> {
    let near = |at: usize| at.saturating_sub(1)..SIDE.min(at + 2);
    rows.flat_map(move |i| {
        let planes = near(i / SIDE / SIDE).flat_map(move |z| near(i / SIDE % SIDE).map(move |y| z * SIDE + y));
        planes.flat_map(move |line| near(i % SIDE).map(move |x| ([i, line * SIDE + x], (x % 3) as f64)))
    })
}

fn input(i: usize) -> f64 {
    (i % 7) as f64
}

/// Seconds for a step, in the best run.
fn best<R>(step: impl Fn() -> R) -> f64 {
    let run = || seconds(|| (0..STEPS).for_each(|_| drop(std::hint::black_box(step()))));
    (0..RUNS).map(|_| run()).fold(f64::INFINITY, f64::min) / STEPS as f64
}

/// Prints the worst of the ranks' times, bytes held and bytes sent, and the sum of the product.
fn as_rank() -> Result<(), Error> {
    let ranks = Ranks::start()?;
    let before = measuring::held();
    let a =
        Distributed::<Csr<f64>>::from_entries(&ranks, [ROWS; 2], stencil((ranks.rank()..ROWS).step_by(ranks.count())))?;
    let split = a.split().clone();
    let plan = Plan::new(a, &split)?;
    let held = measuring::held() - before;
    let x = Distributed::from_local(&split, |rows| Ok(Vec::from_iter(rows.map(input))));
    let step = || map_local(&plan.exchange(&x)?, |_, (a, x)| Ok(spmv(a, x)));
    let before = ranks.bytes_sent();
    let y = step()?;
    let after = ranks.bytes_sent();
    let total = reduce_local(&y, |_, y| Ok(y.iter().sum()), f64::add)?;
    let worst = |local: f64| reduce_local(&x, |_, _| Ok(local), f64::max);
    let time = worst(best(step))?;
    let held = worst(held as f64)?;
    let sent = worst((after - before) as f64)?;
    if ranks.rank() == 0 {
        println!("{time} {held} {sent} {total}");
    }
    Ok(())
}

fn on_ranks() -> [f64; 4] {
    let output =
        mpirun::mpirun(2).arg(AS_RANK).env("RAYON_NUM_THREADS", "1").output().expect("`mpirun` must be installed");
    let figures = Vec::from_iter(String::from_utf8_lossy(&output.stdout).split_whitespace().flat_map(str::parse));
    figures.try_into().unwrap_or_else(|_| panic!("the ranks failed: {}", String::from_utf8_lossy(&output.stderr)))
}

fn main() -> Result<(), Error> {
    if std::env::args().any(|argument| argument == AS_RANK) {
        return as_rank();
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).use_current_thread().build_global();
    pool.expect("nothing has used rayon yet");
    let x = Vec::from_iter((0..ROWS).map(input));
    let before = measuring::held();
    let a = Csr::<f64>::from_entries([ROWS; 2], stencil(0..ROWS))?;
    let whole = (measuring::held() - before) as f64;
    println!("{ROWS} rows, {} entries, {:.0} MB\n", a.nnz(), whole / 1e6);
    println!(
        "| two threads, ms | two ranks, ms | speed of the ranks | a rank's share of memory | bytes that it sends |"
    );
    println!("| ---: | ---: | ---: | ---: | ---: |");
    for _ in 0..ROUNDS {
        let threads = best(|| spmv(&a, &x));
        let [ranks, held, sent, total] = on_ranks();
        assert_eq!(total, spmv(&a, &x).iter().sum(), "the products differ");
        println!(
            "| {:.2} | {:.2} | {:.2} | {:.2} | {sent} |",
            threads * 1e3,
            ranks * 1e3,
            threads / ranks,
            held / whole
        );
    }
    Ok(())
}
