//! PageRank, breadth-first search, triangles and walks.

use sparse_runtime::prelude::*;

#[sparse_kernel]
fn shares(a: &Csr<f64>) -> Vec<f64> {
    |i| 0.85 / count(|j| a.get([i, j]).is_some()) as f64
}

#[sparse_kernel]
fn reversed(a: &Csr<f64>) -> Csr<()> {
    |j, i| a.get([i, j]).is_some()
}

#[sparse_kernel]
fn spread(rank: &mut [f64], incoming: &Csr<()>, share: &[f64]) {
    let base = 0.15 / share.len() as f64;
    let given: Vec<f64> = |i| share[i] * rank[i];
    |j| rank[j] = base + sum(|i| if incoming[[j, i]] { given[i] } else { 0.0 });
}

pub fn pagerank(a: &Csr<f64>) -> Vec<f64> {
    let share = shares(a);
    let incoming = reversed(a);
    let mut rank = vec![1.0 / share.len() as f64; share.len()];
    (0..30).for_each(|_| spread(&mut rank, &incoming, &share));
    rank
}

#[sparse_kernel]
fn push(depth: &mut [i32], a: &Csr<f64>, frontier: &SparseVec<bool>, level: i32) -> SparseVec<bool> {
    let next = |j| depth[j] < 0 && any(|i| frontier[i] && a.get([i, j]).is_some());
    |j| depth[j] += if next[j] { level + 2 } else { 0 };
    next
}

#[sparse_kernel]
fn pull(depth: &mut [i32], a: &Csr<f64>, level: i32) -> SparseVec<bool> {
    let next = |j| depth[j] < 0 && any(|i| a.get([j, i]).is_some() && depth[i] == level);
    |j| depth[j] += if next[j] { level + 2 } else { 0 };
    next
}

/// The graph is undirected.
pub fn depths(a: &Csr<f64>, source: usize) -> Result<Vec<i32>, Error> {
    let mut depth = vec![-1; a.shape()[0]];
    let mut frontier = SparseVec::from_entries([depth.len()], [([source], true)])?;
    depth[source] = 0;
    for level in 0.. {
        frontier = match frontier.nnz() {
            0 => break,
            size if size > depth.len() / 200 => pull(&mut depth, a, level),
            _ => push(&mut depth, a, &frontier, level),
        };
    }
    Ok(depth)
}

#[sparse_kernel]
pub fn triangles(a: &Csr<f64>) -> usize {
    let degree: Vec<u32> = |i| count(|j| a.get([i, j]).is_some()) as u32;
    let up = |i, j| a.get([i, j]).is_some() && (degree[i] < degree[j] || degree[i] == degree[j] && i < j);
    count(|i, j, k| up[[i, j]] && up[[i, k]] && up[[j, k]])
}

#[sparse_kernel]
pub fn chain(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| sum(|j, k, l| a[[i, j]] * a[[j, k]] * a[[k, l]] * x[l])
}
