//! Counts the triangles of a graph, whichever way its edges point: `triangles [GRAPH.mtx]`.

mod common;

use sparse_runtime::prelude::*;

#[sparse_kernel]
fn triangles(a: &Csr<f64>) -> usize {
    // Each edge once, from its larger vertex.
    let lower = |i, j| j < i && (a.get([i, j]).is_some() || a.get([j, i]).is_some());
    count(|i, j, k| lower[[i, j]] && lower[[i, k]] && lower[[j, k]])
}

fn main() -> std::process::ExitCode {
    common::run(common::graph, |a| {
        println!("{} triangles", triangles(a));
        Ok(())
    })
}

#[test]
fn every_three_vertices_of_a_tournament_make_one() {
    let edges = (0..49).map(|k| (k / 7, k % 7, 1.0)).filter(|&(i, j, _)| (j + 7 - i) % 7 <= 3);
    assert_eq!(triangles(&common::matrix(7, edges)), 35);
}
