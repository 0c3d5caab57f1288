//! Times the workloads against plain loops, and against the memory's bandwidth: `cargo bench --bench kernels [-- NAME..]`.
//!
//! Kernels use every core unless `RAYON_NUM_THREADS` says otherwise. The plain loops use one.

#[path = "../common/mod.rs"]
mod common;
mod formats;
mod limits;

use common::inputs::{Operands, dense, fibres, matrix};
use common::plain::{self, rows};
use common::{Races, kernels::*};
use sparse_runtime::prelude::*;

fn main() {
    let mut races = Races::against("plain loop");
    for (input, shape, length) in [("16 a row", [100_000; 2], 16), ("500 a row", [4_000, 100_000], 500)] {
        let Operands { a, b, c, u, v, by_row, by_column } = &Operands::around(matrix(shape, length, 1));
        let value = |x: Option<f64>| x.unwrap_or(0.0);
        let name = |workload: &str| format!("{workload}, {input}");
        races.run(
            &name("lt"),
            || lt(a, b),
            || plain::merge(rows(a), rows(b), |x, y| (value(x) < value(y)).then_some(true)),
        );
        races.run(&name("add"), || add(a, b), || plain::merge(rows(a), rows(b), |x, y| Some(value(x) + value(y))));
        races.run(&name("mul"), || mul(a, b), || plain::merge(rows(a), rows(b), |x, y| Some(x? * y?)));
        races.run(&name("fused"), || fused(a, b, c), || plain::fused(a, b, c));
        races.run(&name("threshold"), || threshold(a), || plain::map(rows(a), |_, _, x| (x > 0.5).then_some(x)));
        races.run(&name("abs"), || abs(a), || plain::map(rows(a), |_, _, x| Some(x.abs())));
        races.run(&name("spmv"), || spmv(a, by_column), || plain::spmv(rows(a), by_column));
        races.run(&name("spmv_t"), || spmv_t(a, by_row), || plain::spmv_t(rows(a), by_row, shape[1]));
        races.run(&name("spmm"), || spmm(a, v), || plain::spmm(a, v));
        races.run(&name("sddmm"), || sddmm(a, u, v), || plain::sddmm(a, u, v));
    }
    let a = matrix([50_000; 2], 12, 6);
    races.run("spgemm, 12 a row", || spgemm(&a, &a), || plain::product(&a, &a, |x, y| x + y, |x, y| x * y));
    let a = fibres([5_000, 8_000, 12_000], 250_000, 7);
    let u = dense([8_000, 16], 8);
    let v = dense([12_000, 16], 9);
    races.run("mttkrp, 8 a fibre", || mttkrp(&a, &u, &v), || plain::mttkrp(&a, &u, &v));
    let a: Dcsr<f64> = matrix([2048; 2], 20, 10).convert();
    let f = dense([3, 3], 11);
    races.run("conv2d, 1% of 2048 x 2048", || conv2d(&a, &f), || plain::conv2d(&a, &f));
    races.summarise();
    formats::race_all();
    limits::measure_all();
}
