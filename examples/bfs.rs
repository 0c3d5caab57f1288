//! Breadth-first search from the first vertex that has an edge: `bfs [GRAPH.mtx]`.

mod common;

use sparse_runtime::prelude::*;

/// Marks the frontier as seen, and gives the vertices that it has an edge to and that are not.
#[sparse_kernel]
fn expand(seen: &mut [bool], a: &Csr<f64>, frontier: &SparseVec<bool>) -> SparseVec<bool> {
    |i| seen[i] |= frontier[i];
    |j| !seen[j] && any(|i| frontier[i] && a.get([i, j]).is_some())
}

/// The vertices at each distance from `source`.
fn search(a: &Csr<f64>, source: usize) -> Result<Vec<SparseVec<bool>>, Error> {
    let mut seen = vec![false; a.shape()[0]];
    let mut layers = Vec::new();
    let mut frontier = SparseVec::from_entries([seen.len()], [([source], true)])?;
    while frontier.nnz() > 0 {
        let next = expand(&mut seen, a, &frontier);
        layers.push(std::mem::replace(&mut frontier, next));
    }
    Ok(layers)
}

fn main() -> std::process::ExitCode {
    common::run(common::graph, |a| {
        let source = a.iter().next().map_or(0, |([i, _], _)| i);
        let sizes = Vec::from_iter(search(a, source)?.iter().map(SparseVec::nnz));
        println!("vertices at each distance from vertex {}: {sizes:?}", source + 1);
        Ok(())
    })
}

#[test]
fn layers_follow_edges_forwards_and_never_revisit() {
    let a = common::matrix(6, [(0, 1, 1.), (0, 2, 0.), (1, 3, 1.), (2, 3, 1.), (3, 0, 1.), (3, 4, 1.), (5, 0, 1.)]);
    let layers = Vec::from_iter(search(&a, 0).unwrap().iter().map(|layer| layer.coordinates(0).to_vec()));
    assert_eq!(layers, [vec![0], vec![1, 2], vec![3], vec![4]]);
}
