//! Bellman-Ford, as products over the min-plus semiring: `shortest_paths [GRAPH.mtx]`.

mod common;

use sparse_runtime::prelude::*;

/// The distances that improve by one more edge from those that just changed.
#[sparse_kernel]
fn improve(a: &Csr<f64>, changed: &SparseVec<f64>, distance: &[f64]) -> SparseVec<f64> {
    |j| min(|i| Some(changed.get(i)? + a.get([i, j])?)).filter(|&via| via < distance[j])
}

/// `None` if a cycle of negative length can be reached.
fn distances(a: &Csr<f64>, source: usize) -> Result<Option<Vec<f64>>, Error> {
    let mut distance = vec![f64::INFINITY; a.shape()[0]];
    let mut changed = SparseVec::from_entries([distance.len()], [([source], 0.0)])?;
    for _ in 0..distance.len() {
        changed.iter().for_each(|([j], length)| distance[j] = length);
        changed = improve(a, &changed, &distance);
        if changed.nnz() == 0 {
            return Ok(Some(distance));
        }
    }
    Ok(None)
}

fn main() -> std::process::ExitCode {
    common::run(common::graph, |a| {
        let source = a.iter().next().map_or(0, |([i, _], _)| i);
        let mut reached = distances(a, source)?.ok_or("the graph has a cycle of negative length")?;
        reached.retain(|length| length.is_finite());
        let farthest = reached.iter().copied().fold(0.0, f64::max);
        println!("vertex {} reaches {} vertices, the farthest at {farthest}", source + 1, reached.len());
        Ok(())
    })
}

#[test]
fn a_longer_route_can_be_shorter_and_a_stored_zero_is_an_edge() {
    let edges = [(0, 1, 5.), (0, 2, 1.), (2, 1, 2.), (1, 3, 0.)];
    assert_eq!(distances(&common::matrix(5, edges), 0).unwrap(), Some(vec![0., 3., 1., 3., f64::INFINITY]));
    assert_eq!(distances(&common::matrix(2, [(0, 1, 1.), (1, 0, -2.)]), 0).unwrap(), None);
}
