//! PageRank, where an entry at `[i, j]` is a link from `i` to `j`: `pagerank [GRAPH.mtx]`.

mod common;

use sparse_runtime::prelude::*;

const DAMPING: f64 = 0.85;

#[sparse_kernel]
fn degrees(a: &Csr<f64>) -> Vec<f64> {
    |i| count(|j| a.get([i, j]).is_some()) as f64
}

/// Gives how far the ranks have moved. A vertex with no links spreads its rank evenly.
#[sparse_kernel]
fn step(rank: &mut [f64], a: &Csr<f64>, degree: &[f64]) -> f64 {
    let n = degree.len() as f64;
    let dangling = sum(|i| if degree[i] == 0.0 { rank[i] } else { 0.0 });
    let next = |j| {
        (1.0 - DAMPING + DAMPING * dangling) / n
            + DAMPING * sum(|i| a.get([i, j]).map(|_| rank[i] / degree[i])).unwrap_or(0.0)
    };
    let distance = sum(|j| (next[j] - rank[j]).abs());
    |j| rank[j] = next[j];
    distance
}

fn pagerank(a: &Csr<f64>) -> Vec<f64> {
    let degree = degrees(a);
    let mut rank = vec![1.0 / degree.len() as f64; degree.len()];
    while step(&mut rank, a, &degree) >= 1e-12 {}
    rank
}

fn main() -> std::process::ExitCode {
    common::run(common::graph, |a| {
        let mut ranked = Vec::from_iter((1..).zip(pagerank(a)));
        ranked.sort_by(|x, y| y.1.total_cmp(&x.1));
        println!("top:{}", String::from_iter(ranked.iter().take(5).map(|(vertex, _)| format!(" {vertex}"))));
        Ok(())
    })
}

#[test]
fn ranks_solve_the_equations_of_a_small_graph() {
    // With 0 -> 1 and nothing out of 1: x = 0.075 + 0.425 y, and x + y = 1.
    let rank = pagerank(&common::matrix(2, [(0, 1, 9.0)]));
    assert!((rank[0] - 0.5 / 1.425).abs() + (rank[1] - 0.925 / 1.425).abs() < 1e-9, "{rank:?}");
}
