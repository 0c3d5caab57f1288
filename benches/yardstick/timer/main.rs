//! Times one workload on one input, for `compare_kernels.py`: `timer WORKLOAD FOLDER BUDGET_SECONDS`.

mod arrays;
#[path = "../../common/kernels.rs"]
mod kernels;

use arrays::{Input, Output};
use sparse_runtime::prelude::*;
use std::{hint::black_box, time::Instant};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, workload, folder, budget] = &Vec::from_iter(std::env::args())[..] else {
        eprintln!("usage: timer WORKLOAD FOLDER BUDGET_SECONDS");
        return Ok(());
    };
    let input = Input(folder.clone());
    let budget = budget.parse()?;
    // The operands are read before the timing starts.
    macro_rules! time {
        ($kernel:ident($($operand:ident = $read:expr),*)) => {{
            $(let $operand = $read;)*
            measure(budget, || kernels::$kernel($(&$operand),*))
        }};
    }
    match workload.as_str() {
        "lt" => time!(lt(a = input.csr(""), b = input.csr(".b"))),
        "add" => time!(add(a = input.csr(""), b = input.csr(".b"))),
        "mul" => time!(mul(a = input.csr(""), b = input.csr(".b"))),
        "fused" => time!(fused(a = input.csr(""), b = input.csr(".b"), c = input.csr(".c"))),
        "abs" => time!(abs(a = input.csr(""))),
        "threshold" => time!(threshold(a = input.csr(""))),
        "spmv" => time!(spmv(a = input.csr(""), x = input.values(".x"))),
        "spmv_t" => time!(spmv_t(a = input.csr(""), x = input.values(".xt"))),
        "spmm" => time!(spmm(a = input.csr(""), v = input.matrix(".v"))),
        "sddmm" => time!(sddmm(a = input.csr(""), u = input.matrix(".u"), v = input.matrix(".v"))),
        "spgemm" => {
            let a = input.csr("");
            measure(budget, || kernels::spgemm(&a, &a));
        }
        "conv2d" => {
            let image = Dcsr::from_entries(input.shape(""), input.compressed_entries())?;
            time!(conv2d(a = image, filter = input.matrix(".f")));
        }
        "mttkrp" => {
            let tensor = Csf3::from_entries(input.shape(""), input.compressed_entries())?;
            time!(mttkrp(a = tensor, u = input.matrix(".u"), v = input.matrix(".v")));
        }
        _ => return Err(format!("no workload is called `{workload}`").into()),
    }
    Ok(())
}

/// Prints the best time of at least three runs, with facts about the last result.
fn measure<R: Output>(budget: f64, kernel: impl Fn() -> R) {
    let mut best = f64::INFINITY;
    let mut spent = 0.0;
    let mut runs = 0;
    let result = loop {
        let start = Instant::now();
        let result = black_box(kernel());
        let seconds = start.elapsed().as_secs_f64();
        best = best.min(seconds);
        spent += seconds;
        runs += 1;
        if runs >= 3 && spent >= budget {
            break result;
        }
    };
    let entries: Vec<_> = result.entries().filter(|&(_, value)| value != 0.0).collect();
    assert!(entries.is_sorted_by(|x, y| x.0 < y.0), "the result is not sorted");
    let checksum: f64 = entries.iter().map(|&(at, value)| value * (at % 1009 + 1) as f64).sum();
    println!(r#"{{"seconds": {best}, "nnz": {}, "checksum": {checksum}}}"#, entries.len());
}
