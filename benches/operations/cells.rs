//! The example `single_cell` beside its twin in SciPy, from the file to the picked genes.

#[path = "../../examples/single_cell/pipeline.rs"]
#[allow(dead_code, reason = "only the matrix is compared")]
mod pipeline;

use crate::common::inputs::numbers;
use crate::race::Table;
use pipeline::{Thresholds, prepare};
use sparse_runtime::{io, prelude::*};

const TWIN: &str = "
def single_cell(path):
    a = scipy.io.mmread(path, spmatrix=False).tocsr()
    a = a[np.diff(a.indptr) >= 200]
    a = a[:, np.flatnonzero(np.bincount(a.indices, minlength=a.shape[1]) >= 3)]
    a.data = np.log1p(a.data * np.repeat(1e4 / a.sum(axis=1), np.diff(a.indptr)))
    total = np.bincount(a.indices, a.data, a.shape[1])
    dispersion = np.bincount(a.indices, a.data**2, a.shape[1]) / total - total / a.shape[0]
    return a[:, np.sort(np.argsort(-dispersion, kind='stable')[:2000])]";

/// 10,000 cells with 100 to 900 counts each, of 20,000 genes whose odds fall with their rank.
fn counts() -> Csr<f64> {
    const GENES: usize = 20_000;
    let mut below = numbers(7);
    let cells = Vec::from_iter((0..10_000).flat_map(|cell| std::iter::repeat_n(cell, 100 + below(800))));
    let mut gene = || (20.0 * 1001_f64.powf(below(1 << 30) as f64 / f64::from(1 << 30)) - 20.0) as usize * 7919 % GENES;
    Csr::from_entries([10_000, GENES], cells.into_iter().map(|cell| ([cell, gene()], 1.0))).expect("they are inside")
}

pub fn race(table: &mut Table) {
    let folder = tempfile::tempdir().expect("there is a folder");
    let path = folder.path().join("counts.mtx");
    let counts = counts();
    io::write(&path, &counts).expect("the folder can be written to");
    table.input = "counts";
    table.operand_bytes = std::fs::metadata(&path).expect("it is there").len() as usize;
    table.scipy.run(&format!("exec({TWIN:?})"));
    let thresholds = Thresholds { genes_in_a_cell: 200, cells_with_a_gene: 3, variable_genes: 2000 };
    let ours = || io::read(&path).and_then(|counts| prepare(&counts, &thresholds)).expect("it is a matrix").logs;
    table.race("single-cell pipeline", ours, &format!("single_cell({path:?})"), None);
}
