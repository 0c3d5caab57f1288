//! Counts the triangles of a graph, whichever way its edges point: `triangles [GRAPH.mtx]`.

mod common;

use sparse_runtime::prelude::*;

/// Each edge once, from its larger vertex.
#[sparse_kernel]
fn lower(a: &Csr<f64>) -> Csr<u64> {
    |i, j| (j < i && (a.get([i, j]).is_some() || a.get([j, i]).is_some())) as u64
}

/// The first factor is a mask, so the product of `l` with its transpose is never formed.
#[sparse_kernel]
fn triangles(l: &Csr<u64>) -> u64 {
    sum(|i, j| l[[i, j]] * sum(|k| l[[i, k]] * l[[j, k]]))
}

fn main() -> std::process::ExitCode {
    common::run(common::graph, |a| {
        println!("{} triangles", triangles(&lower(a)));
        Ok(())
    })
}

#[test]
fn every_three_vertices_of_a_tournament_make_one() {
    let edges = (0..49).map(|k| (k / 7, k % 7, 1.0)).filter(|&(i, j, _)| (j + 7 - i) % 7 <= 3);
    assert_eq!(triangles(&lower(&common::matrix(7, edges))), 35);
}
