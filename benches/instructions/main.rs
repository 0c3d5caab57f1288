//! Runs one workload a few times, so that `count` can have qemu count its instructions: `instructions WORKLOAD LOOPS CALLS`.
//!
//! `LOOPS` is `portable` or `vectors`. It prints the entries of the first operand.

#[path = "../common/mod.rs"]
mod common;

use common::{inputs, kernels};
use sparse_runtime::support::Overrides;
use std::hint::black_box;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, workload, loops, calls] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: instructions WORKLOAD LOOPS CALLS".into());
    };
    let a = inputs::matrix([128, 4096], 16, 1);
    let [b, c] = [2, 3].map(|seed| inputs::shifted(&a, seed));
    let x = vec![0.5; 4096];
    let call: &dyn Fn() = match workload.as_str() {
        "lt" => &|| drop(black_box(kernels::lt(&a, &b))),
        "add" => &|| drop(black_box(kernels::add(&a, &b))),
        "mul" => &|| drop(black_box(kernels::mul(&a, &b))),
        "fused" => &|| drop(black_box(kernels::fused(&a, &b, &c))),
        "threshold" => &|| drop(black_box(kernels::threshold(&a))),
        "spmv" => &|| drop(black_box(kernels::spmv(&a, &x))),
        _ => return Err(format!("`{workload}` is not counted").into()),
    };
    let calls: usize = calls.parse()?;
    Overrides { general: loops == "portable", ..Overrides::default() }.during(|| (0..calls).for_each(|_| call()));
    println!("{}", a.nnz());
    Ok(())
}
