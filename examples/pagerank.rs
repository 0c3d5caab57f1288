//! PageRank, where an entry at `[i, j]` is a link from `i` to `j`: `pagerank [GRAPH.mtx]`.

mod common;

use sparse_runtime::prelude::*;

const DAMPING: f64 = 0.85;

#[sparse_kernel]
fn degrees(a: &Csr<f64>) -> Vec<f64> {
    |i| count(|j| a.get([i, j]).is_some()) as f64
}

/// A vertex with no links spreads its rank evenly.
#[sparse_kernel]
fn step(a: &Csr<f64>, degree: &[f64], rank: &[f64]) -> Vec<f64> {
    let n = rank.len() as f64;
    |j| {
        let linked = sum(|i| a.get([i, j]).map(|_| rank[i] / degree[i])).unwrap_or(0.0);
        let dangling = sum(|i| if degree[i] == 0.0 { rank[i] } else { 0.0 });
        (1.0 - DAMPING) / n + DAMPING * (linked + dangling / n)
    }
}

#[sparse_kernel]
fn distance(x: &[f64], y: &[f64]) -> f64 {
    sum(|i| (x[i] - y[i]).abs())
}

fn pagerank(a: &Csr<f64>) -> Vec<f64> {
    let degree = degrees(a);
    let mut rank = vec![1.0 / degree.len() as f64; degree.len()];
    loop {
        let next = step(a, &degree, &rank);
        if distance(&next, &rank) < 1e-12 {
            return next;
        }
        rank = next;
    }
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
    assert!(distance(&rank, &[0.5 / 1.425, 0.925 / 1.425]) < 1e-9, "{rank:?}");
}
