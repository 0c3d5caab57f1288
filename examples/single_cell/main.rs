//! Filters and normalises single-cell counts, and picks the genes that vary most: `single_cell [COUNTS.mtx]`.
//!
//! The file has a row for each cell. `cargo bench --bench operations -- single-cell` times it beside SciPy.

#[path = "../common/mod.rs"]
mod common;
mod pipeline;

use pipeline::{Prepared, Thresholds, prepare};
use sparse_runtime::{io, prelude::*};

fn main() -> std::process::ExitCode {
    common::report(|| {
        let counts: Csr<f64> = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
            [] => Csr::<f64>::random([2000, 5000], 0.045, 1)?.map(|x| (1.0 - x.ln()).floor()),
            [path] => io::read(path)?,
            _ => return Err("give one matrix file, or none".into()),
        };
        let thresholds = Thresholds { genes_in_a_cell: 200, cells_with_a_gene: 3, variable_genes: 2000 };
        let Prepared { logs, genes } = prepare(&counts, &thresholds)?;
        println!("from {:?} with {} entries to {:?} with {}", counts.shape(), counts.nnz(), logs.shape(), logs.nnz());
        println!("the first genes picked: {:?}", &genes[..genes.len().min(5)]);
        Ok(())
    })
}

#[test]
fn a_poor_cell_a_rare_gene_and_an_even_one_are_dropped() {
    let counts = Csr::from_dense(&array![[0.0, 5.0, 1.0, 4.0], [7.0, 0.0, 0.0, 0.0], [9.0, 5.0, 4.0, 1.0]]);
    let thresholds = Thresholds { genes_in_a_cell: 2, cells_with_a_gene: 2, variable_genes: 2 };
    let Prepared { logs, genes } = prepare(&counts, &thresholds).unwrap();
    assert_eq!(genes, [2, 3]);
    let expected = array![[1000.0, 4000.0], [4000.0, 1000.0]].mapv(f64::ln_1p);
    assert!((logs.to_dense() - expected).iter().all(|error| error.abs() < 1e-12));
}
