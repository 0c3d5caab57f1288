//! Matrices whose products are known in closed form, and pools to multiply them in.

use sparse_runtime::prelude::*;

/// Large enough to be split among threads, and into many blocks.
pub const N: usize = 100_000;

pub fn small() -> Csr<f64> {
    Csr::from_dense(&array![[2.0, 0.0, 4.0], [1.0, 4.0, 0.0], [0.0, 2.0, 8.0]])
}

/// Row `i` has ones in the columns `(i + step) % n`.
pub fn ring(n: usize, steps: &[usize]) -> Csr<f64> {
    let row = |i: usize| steps.iter().map(move |step| ([i, (i + step) % n], 1.0));
    Csr::from_entries([n, n], (0..n).flat_map(row)).unwrap()
}

pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
