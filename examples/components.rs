//! Finds the connected components of a graph, whichever way its edges point: `components [GRAPH.mtx]`.

mod common;

use sparse_runtime::prelude::*;

/// Hooks each tree onto the lowest that it has an edge with, and halves every path to a root. Gives whether anything changed.
#[sparse_kernel]
fn hook(parent: &mut [usize], a: &Csr<f64>) -> bool {
    let old: Vec<usize> = |i| parent[i];
    |i, j| parent[old[i]] = parent[old[i]].min(a.get([i, j]).map(|_| old[j])?);
    |i, j| parent[old[j]] = parent[old[j]].min(a.get([i, j]).map(|_| old[i])?);
    let grandparent = |i| parent[parent[i]];
    |i| parent[i] = grandparent[i];
    any(|i| parent[i] != old[i])
}

/// The lowest vertex of each vertex's component.
fn components(a: &Csr<f64>) -> Vec<usize> {
    let mut parent = Vec::from_iter(0..a.shape()[0]);
    while hook(&mut parent, a) {}
    parent
}

#[sparse_kernel]
fn tally(sizes: &mut [usize], label: &[usize]) -> (usize, usize) {
    |i| sizes[label[i]] += 1;
    (count(|c| sizes[c] > 0), max(|c| sizes[c]))
}

fn main() -> std::process::ExitCode {
    common::run(common::graph, |a| {
        let (count, largest) = tally(&mut vec![0; a.shape()[0]], &components(a));
        println!("components: {count}; vertices in the largest: {largest}");
        Ok(())
    })
}

#[test]
fn each_vertex_is_labelled_with_the_lowest_that_it_is_joined_to() {
    let labels = components(&common::matrix(8, [(7, 5, 1.), (5, 3, 1.), (1, 7, 1.), (6, 0, 1.), (6, 4, 1.)]));
    assert_eq!(labels, [0, 1, 2, 1, 0, 1, 0, 1]);
    assert_eq!(tally(&mut [0; 8], &labels), (3, 4));
}
