//! How near each workload comes to the bandwidth of memory.
//!
//! A workload must read its operands once and write its result once. Those bytes, over its time, are set
//! against the triad `a = b + 3c`, which is timed in turn with it and on as many threads.

use crate::common::inputs::{Bytes, Operands, dense, fibres, matrix};
use crate::common::{best_times, is_wanted, kernels::*};
use rayon::prelude::*;
use sparse_runtime::prelude::*;
use std::cell::RefCell;

/// The elements of each of the triad's arrays, which no cache holds.
const ELEMENTS: usize = 1 << 24;

struct Triad(RefCell<Vec<f64>>, Vec<f64>, Vec<f64>);

impl Triad {
    fn run(&self) {
        let piece = ELEMENTS / rayon::current_num_threads();
        let mut sums = self.0.borrow_mut();
        sums.par_chunks_mut(piece).zip(self.1.par_chunks(piece)).zip(self.2.par_chunks(piece)).for_each(
            |((a, b), c)| {
                a.iter_mut().zip(b).zip(c).for_each(|((a, b), c)| *a = b + 3.0 * c);
            },
        );
    }

    /// `read` is the bytes of the operands, less any that the result shares.
    fn compare<R: Bytes>(&self, name: &str, read: isize, kernel: impl Fn() -> R) {
        if is_wanted(&format!("{name} bandwidth")) {
            let bytes = (read + kernel().bytes().cast_signed()) as f64;
            let [kernel_seconds, triad_seconds] = best_times(kernel, || self.run());
            let achieved = bytes / kernel_seconds / 1e9;
            let triad = (3 * ELEMENTS * size_of::<f64>()) as f64 / triad_seconds / 1e9;
            println!("| {name} | {:.0} | {achieved:.1} | {triad:.1} | {:.2} |", bytes / 1e6, achieved / triad);
        }
    }
}

pub fn measure_all() {
    println!("\n| workload | must move, MB | GB/s | triad, GB/s | share |\n| --- | ---: | ---: | ---: | ---: |");
    let triad = Triad(RefCell::new(vec![1.0; ELEMENTS]), vec![2.0; ELEMENTS], vec![3.0; ELEMENTS]);
    let all = |operands: &[&dyn Bytes]| operands.iter().map(|operand| operand.bytes().cast_signed()).sum::<isize>();
    let Operands { a, b, c, u, v, by_row, by_column } = &Operands::around(matrix([100_000; 2], 16, 1));
    let pattern = (a.bytes() - size_of_val(a.values())).cast_signed();
    triad.compare("lt", all(&[a, b]), || lt(a, b));
    triad.compare("add", all(&[a, b]), || add(a, b));
    triad.compare("mul", all(&[a, b]), || mul(a, b));
    triad.compare("fused", all(&[a, b, c]), || fused(a, b, c));
    triad.compare("threshold", all(&[a]), || threshold(a));
    triad.compare("abs", all(&[a]) - 2 * pattern, || abs(a));
    triad.compare("spmv", all(&[a, by_column]), || spmv(a, by_column));
    triad.compare("spmv_t", all(&[a, by_row]), || spmv_t(a, by_row));
    triad.compare("spmm", all(&[a, v]), || spmm(a, v));
    triad.compare("sddmm", all(&[a, u, v]) - pattern, || sddmm(a, u, v));
    triad.compare("spgemm", all(&[a]), || spgemm(a, a));
    let a = fibres([5_000, 8_000, 12_000], 250_000, 7);
    let u = dense([8_000, 16], 8);
    let v = dense([12_000, 16], 9);
    triad.compare("mttkrp", all(&[&a, &u, &v]), || mttkrp(&a, &u, &v));
    let a: Dcsr<f64> = matrix([2048; 2], 20, 10).convert();
    let f = dense([3, 3], 11);
    triad.compare("conv2d", all(&[&a, &f]), || conv2d(&a, &f));
}
