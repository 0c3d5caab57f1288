//! PageRank over MPI ranks: `mpirun -n 3 distributed_pagerank [GRAPH.mtx]`. An entry at `[i, j]` is a link from `i` to `j`.

mod common;

use common::Outcome;
use sparse_runtime::mpi::{Distributed, Plan, Ranks, map_local, reduce_local, with_local};
use sparse_runtime::prelude::*;
use std::ops::Add;
use std::process::ExitCode;

const DAMPING: f64 = 0.85;

#[sparse_kernel]
fn degrees(a: &Csr<f64>) -> Vec<f64> {
    |i| count(|j| a.get([i, j]).is_some()) as f64
}

#[sparse_kernel]
fn dangling(degree: &[f64], score: &[f64]) -> f64 {
    sum(|i| if degree[i] == 0.0 { score[i] } else { 0.0 })
}

#[sparse_kernel]
fn step(shares: &Csr<f64>, score: &[f64], base: f64) -> Vec<f64> {
    |j| base + DAMPING * sum(|i| shares[[j, i]] * score[i])
}

#[sparse_kernel]
fn distance(x: &[f64], y: &[f64]) -> f64 {
    sum(|i| (x[i] - y[i]).abs())
}

/// Gives the scores on rank 0.
fn pagerank(ranks: &Ranks, links: Distributed<Csr<f64>>) -> Outcome<Option<Vec<f64>>> {
    let [n, columns] = links.shape()?;
    if n != columns || n == 0 {
        return Err(format!("the matrix must be square and not empty, but is {n} x {columns}").into());
    }
    // A score is a sum down a column, which no block has whole. So each link moves to the row of its target.
    let degree = map_local(&links, |_, a| Ok(degrees(a)))?;
    let mut reversed = Vec::new();
    with_local((&links, &degree), |first_row, (a, degree)| {
        reversed.extend(a.iter().map(|([i, j], _)| ([j, first_row + i], 1.0 / degree[i])));
    })?;
    drop(links);
    let shares = Distributed::<Csr<f64>>::from_entries(ranks, [n, n], reversed)?;
    let degree = degree.moved_to(shares.split())?;
    let plan = Plan::new(shares, degree.split())?;

    let mut score = Distributed::from_local(degree.split(), |rows| Ok(vec![1.0 / n as f64; rows.len()]));
    loop {
        let dangling_score =
            reduce_local((&degree, &score), |_, (degree, score)| Ok(dangling(degree, score)), f64::add)?;
        let base = (1.0 - DAMPING + DAMPING * dangling_score) / n as f64;
        let next = map_local(&plan.exchange(&score)?, |_, (shares, score)| Ok(step(shares, score, base)))?;
        if reduce_local((&next, &score), |_, (x, y)| Ok(distance(x, y)), f64::add)? < 1e-12 {
            return Ok(next.gather()?);
        }
        score = next;
    }
}

/// Each rank gives every so many of the entries.
fn shared(ranks: &Ranks, a: &Csr<f64>) -> Result<Distributed<Csr<f64>>, Error> {
    Distributed::from_entries(ranks, a.shape(), a.iter().skip(ranks.rank()).step_by(ranks.count()))
}

fn print_top(ranks: &Ranks) -> Outcome {
    let links = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => shared(ranks, &common::graph())?,
        [path] => Distributed::read(ranks, path)?,
        _ => return Err("give one matrix file, or none".into()),
    };
    if let Some(scores) = pagerank(ranks, links)? {
        let mut ranked = Vec::from_iter((1..).zip(scores));
        ranked.sort_by(|x, y| y.1.total_cmp(&x.1));
        println!("top:{}", String::from_iter(ranked.iter().take(5).map(|(vertex, _)| format!(" {vertex}"))));
    }
    Ok(())
}

fn main() -> ExitCode {
    let ranks = Ranks::start().expect("nothing else has started MPI");
    match print_top(&ranks) {
        // Every rank has the same error, so one prints it.
        Err(_) if ranks.rank() > 0 => ExitCode::FAILURE,
        outcome => common::report(|| outcome),
    }
}

#[test]
fn scores_solve_the_equations_of_a_small_graph() {
    // With 0 -> 1 and nothing out of 1: x = 0.075 + 0.425 y, and x + y = 1.
    let ranks = Ranks::start().unwrap();
    let scores = pagerank(&ranks, shared(&ranks, &common::matrix(2, [(0, 1, 9.0)])).unwrap()).unwrap();
    assert_eq!(scores.is_some(), ranks.rank() == 0);
    assert!(scores.is_none_or(|scores| distance(&scores, &[0.5 / 1.425, 0.925 / 1.425]) < 1e-9));
}
