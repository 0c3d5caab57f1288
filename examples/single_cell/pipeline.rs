//! The first steps of a single-cell analysis, on counts with a row for each cell and a column for each gene.

use sparse_runtime::prelude::*;

pub struct Thresholds {
    /// A cell is kept if it has this many genes.
    pub genes_in_a_cell: usize,
    /// A gene is kept if this many of those cells have it.
    pub cells_with_a_gene: usize,
    /// How many genes are picked in the end.
    pub variable_genes: usize,
}

pub struct Prepared {
    /// `ln(1 + x)` of each count as a share of 10,000, for the kept cells and the picked genes.
    pub logs: Csr<f64>,
    /// The columns of those genes in the counts.
    pub genes: Vec<usize>,
}

#[sparse_kernel]
fn genes_by_cell(counts: &Csr<f64>) -> Vec<usize> {
    |i| count(|j| counts[[i, j]] > 0.0)
}

#[sparse_kernel]
fn cells_by_gene(counts: &Csr<f64>) -> Vec<usize> {
    |j| count(|i| counts[[i, j]] > 0.0)
}

/// Also gives each gene's variance over its mean.
#[sparse_kernel]
fn normalise(counts: &Csr<f64>) -> (Csr<f64>, Vec<f64>) {
    let cells = counts.shape()[0] as f64;
    let logs = |i, j| (counts[[i, j]] * (10_000.0 / sum(|k| counts[[i, k]]))).ln_1p();
    let total = |j| sum(|i| logs[[i, j]]);
    (logs, |j| sum(|i| logs[[i, j]] * logs[[i, j]]) / total[j] - total[j] / cells)
}

fn at_least(numbers: &[usize], least: usize) -> Vec<usize> {
    (0..numbers.len()).filter(|&k| numbers[k] >= least).collect()
}

pub fn prepare(counts: &Csr<f64>, thresholds: &Thresholds) -> Result<Prepared, Error> {
    let counts = counts.select(0, &at_least(&genes_by_cell(counts), thresholds.genes_in_a_cell))?;
    let genes = at_least(&cells_by_gene(&counts), thresholds.cells_with_a_gene);
    let (logs, dispersion) = normalise(&counts.select(1, &genes)?);

    let mut picked = Vec::from_iter(0..genes.len());
    picked.sort_by(|&x, &y| dispersion[y].total_cmp(&dispersion[x]));
    picked.truncate(thresholds.variable_genes);
    picked.sort_unstable();
    Ok(Prepared { logs: logs.select(1, &picked)?, genes: picked.iter().map(|&k| genes[k]).collect() })
}
