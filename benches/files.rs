//! Times loading five million entries from Matrix Market text into CSR, against sprs and SciPy.
//!
//! SciPy is timed if `PYTHON` names an interpreter that has it. Each gets its best time from alternating runs.

#[allow(dead_code)]
#[path = "common/inputs.rs"]
mod inputs;

use sparse_runtime::{io, prelude::*};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SIZE: usize = 500_000;
const COUNT: usize = 5_000_000;

/// The first load pays for imports, so the second is timed.
const SCIPY: &str = "
import sys, time, scipy.io
for _ in range(2):
    start = time.perf_counter()
    a = scipy.io.mmread(sys.argv[1]).tocsr()
    seconds = time.perf_counter() - start
print(seconds, a.nnz)";

fn main() -> Outcome {
    let folder = tempfile::tempdir()?;
    let mut below = inputs::numbers(1);
    let path = folder.path().join("a.mtx");
    let mut entries = Vec::from_iter((0..COUNT).map(|_| ([SIZE; 2].map(&mut below), below(1 << 30) as f64 / 7e8)));
    println!("| order of the entries | ours, s | against sprs | against SciPy |\n| --- | ---: | ---: | ---: |");
    for (order, axis) in [("random", None), ("by column", Some(1)), ("by row", Some(0))] {
        if let Some(axis) = axis {
            entries.sort_by_key(|(at, _)| at[axis]);
        }
        save(&path, &entries)?;
        let mut best = [f64::INFINITY; 3];
        for _ in 0..3 {
            best.iter_mut().zip(race(&path)?).for_each(|(best, seconds)| *best = best.min(seconds));
        }
        let [ours, sprs, scipy] = best;
        let scipy = if scipy.is_finite() { format!("{:.2}", scipy / ours) } else { "not run".into() };
        println!("| {order} | {ours:.2} | {:.2} | {scipy} |", sprs / ours);
    }
    Ok(())
}

fn save(path: &Path, entries: &[([usize; 2], f64)]) -> std::io::Result<()> {
    let mut file = std::io::BufWriter::new(std::fs::File::create(path)?);
    writeln!(file, "%%MatrixMarket matrix coordinate real general\n{SIZE} {SIZE} {COUNT}")?;
    entries.iter().try_for_each(|([i, j], x)| writeln!(file, "{} {} {x}", i + 1, j + 1))?;
    file.flush()
}

/// The seconds that we, sprs and SciPy take.
fn race(path: &Path) -> Outcome<[f64; 3]> {
    let start = Instant::now();
    let ours: Csr<f64> = io::read(path)?;
    let our_time = start.elapsed();
    let start = Instant::now();
    let theirs: sprs::CsMatI<f64, u32> = sprs::io::read_matrix_market::<f64, u32, _>(path)?.to_csr();
    let sprs = start.elapsed();
    assert!(ours.coordinates(1) == theirs.indices() && ours.values() == theirs.data(), "the matrices differ");

    let mut scipy = f64::INFINITY;
    if let Some(python) = std::env::var_os("PYTHON") {
        let output = Command::new(python).args(["-c", SCIPY]).arg(path).output()?;
        let text = String::from_utf8(output.stdout)?;
        let (seconds, count) = text.trim().split_once(' ').ok_or_else(|| output.stderr.escape_ascii().to_string())?;
        assert_eq!(count.parse::<usize>()?, ours.nnz());
        scipy = seconds.parse()?;
    }
    Ok([our_time.as_secs_f64(), sprs.as_secs_f64(), scipy])
}
