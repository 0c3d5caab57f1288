//! PageRank over MPI ranks: `mpirun -n 3 distributed_pagerank [GRAPH.mtx]`. Its kernels are those of `pagerank`, with other
//! types.

mod common;

use common::Outcome;
use sparse_runtime::mpi::{Distributed, Ranks};
use sparse_runtime::prelude::*;
use std::process::ExitCode;

const DAMPING: f64 = 0.85;

#[sparse_kernel]
fn degrees(a: &Distributed<Csr<f64>>) -> Result<Distributed<Vec<f64>>, Error> {
    |i| count(|j| a.get([i, j]).is_some()) as f64
}

/// Gives how far the ranks have moved. A vertex with no links spreads its rank evenly.
#[sparse_kernel]
fn step(
    rank: &mut Distributed<Vec<f64>>,
    a: &Distributed<Csr<f64>>,
    degree: &Distributed<Vec<f64>>,
) -> Result<f64, Error> {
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

/// Only the first process gets the result.
fn pagerank(a: &Distributed<Csr<f64>>) -> Outcome<Option<Vec<f64>>> {
    let [n, columns] = a.shape();
    if n != columns || n == 0 {
        return Err(format!("the matrix must be square and not empty, but is {n} x {columns}").into());
    }
    let degree = degrees(a)?;
    let mut rank = Distributed::from_local(a.split(), |rows| Ok(vec![1.0 / n as f64; rows.len()]));
    while step(&mut rank, a, &degree)? >= 1e-12 {}
    Ok(rank.gather()?)
}

/// Each process gives every so many of the entries.
fn shared(ranks: &Ranks, a: &Csr<f64>) -> Result<Distributed<Csr<f64>>, Error> {
    Distributed::from_entries(ranks, a.shape(), a.iter().skip(ranks.rank()).step_by(ranks.count()))
}

fn print_top(ranks: &Ranks) -> Outcome {
    let a = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => shared(ranks, &common::graph())?,
        [path] => Distributed::read(ranks, path)?,
        _ => return Err("give one matrix file, or none".into()),
    };
    if let Some(scores) = pagerank(&a)? {
        let mut ranked = Vec::from_iter((1..).zip(scores));
        ranked.sort_by(|x, y| y.1.total_cmp(&x.1));
        println!("top:{}", String::from_iter(ranked.iter().take(5).map(|(vertex, _)| format!(" {vertex}"))));
    }
    Ok(())
}

fn main() -> ExitCode {
    let ranks = Ranks::start().expect("nothing else has started MPI");
    match print_top(&ranks) {
        // Every process has the same error, so one prints it.
        Err(_) if ranks.rank() > 0 => ExitCode::FAILURE,
        outcome => common::report(|| outcome),
    }
}

#[test]
fn ranks_solve_the_equations_of_a_small_graph() {
    // With 0 -> 1 and nothing out of 1: x = 0.075 + 0.425 y, and x + y = 1.
    let ranks = Ranks::start().unwrap();
    let rank = pagerank(&shared(&ranks, &common::matrix(2, [(0, 1, 9.0)])).unwrap()).unwrap().unwrap();
    assert!((rank[0] - 0.5 / 1.425).abs() + (rank[1] - 0.925 / 1.425).abs() < 1e-9, "{rank:?}");
}
