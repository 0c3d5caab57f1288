//! What ten times the entries cost in time and in memory: `cargo bench --bench scale [-- NAME..]`. It needs 6 GB.

mod common;
#[path = "../tests/common/measuring.rs"]
mod measuring;

use common::inputs::{Bytes, Operands, dense, fibres, matrix};
use common::{best_times, is_wanted, kernels::*};
use sparse_runtime::prelude::*;

/// `read` gives the bytes of the operands.
fn compare<X, R: Bytes>(name: &str, inputs: &[X; 2], read: impl Fn(&X) -> usize, kernel: impl Fn(&X) -> R) {
    if is_wanted(name) {
        let (peak, result) = measuring::peak_during(|| kernel(&inputs[1]).bytes());
        let held = (read(&inputs[1]) + peak) as f64 / (read(&inputs[1]) + result) as f64;
        let [small, large] = best_times(|| kernel(&inputs[0]), || kernel(&inputs[1]));
        println!("| {name} | {:.1} | {:.1} | {:.2} | {held:.2} |", small * 1e3, large * 1e3, large / small / 10.0);
    }
}

fn main() {
    println!("| workload | ms | ten times, ms | time for an entry | peak over operands and result |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    let all = &[1, 10].map(|scale| Operands::around(matrix([scale * 100_000; 2], 16, 1)));
    let one = |inputs: &Operands| inputs.a.bytes();
    let two = |inputs: &Operands| inputs.a.bytes() + inputs.b.bytes();
    compare("lt", all, two, |inputs| lt(&inputs.a, &inputs.b));
    compare("add", all, two, |inputs| add(&inputs.a, &inputs.b));
    compare("mul", all, two, |inputs| mul(&inputs.a, &inputs.b));
    compare("fused", all, |inputs| two(inputs) + inputs.c.bytes(), |inputs| fused(&inputs.a, &inputs.b, &inputs.c));
    compare("threshold", all, one, |inputs| threshold(&inputs.a));
    compare("abs", all, one, |inputs| abs(&inputs.a));
    compare("spmv", all, |inputs| one(inputs) + inputs.by_column.bytes(), |inputs| spmv(&inputs.a, &inputs.by_column));
    compare("spmv_t", all, |inputs| one(inputs) + inputs.by_row.bytes(), |inputs| spmv_t(&inputs.a, &inputs.by_row));
    compare("spmm", all, |inputs| one(inputs) + inputs.v.bytes(), |inputs| spmm(&inputs.a, &inputs.v));
    compare(
        "sddmm",
        all,
        |inputs| one(inputs) + inputs.u.bytes() + inputs.v.bytes(),
        |inputs| sddmm(&inputs.a, &inputs.u, &inputs.v),
    );
    compare("spgemm", all, one, |inputs| spgemm(&inputs.a, &inputs.a));

    let u = dense([8_000, 16], 8);
    let v = dense([12_000, 16], 9);
    let f = dense([3, 3], 11);
    let tensors = &[1, 10].map(|scale| fibres([scale * 5_000, 8_000, 12_000], scale * 250_000, 7));
    compare("mttkrp", tensors, |a| a.bytes() + u.bytes() + v.bytes(), |a| mttkrp(a, &u, &v));
    let images: &[Dcsr<f64>; 2] = &[1, 10].map(|scale| matrix([scale * 2048, 2048], 20, 10).convert());
    compare("conv2d", images, Bytes::bytes, |a| conv2d(a, &f));
}
