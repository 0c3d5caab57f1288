//! Distributed matrices on 1, 2 and 3 ranks, against the results of one process.
//!
//! MPI starts once in a process. So each test here has `mpirun` start this program again, to run itself on each rank.

mod building;
mod failures;
mod kernels;
#[path = "../common/measuring.rs"]
mod measuring;
#[path = "../common/mpirun.rs"]
mod mpirun;
#[path = "../common/numbers.rs"]
mod numbers;
mod sending;

use mpirun::{folder, launch};
use numbers::numbers;
use sparse_runtime::mpi::{Distributed, Ranks, Rows, Split};
use sparse_runtime::prelude::*;
use std::fmt::Debug;

/// Early rows are longer. Values are small integers, so sums of them are exact in any order.
fn entries(shape: [usize; 2], count: usize, seed: u64) -> Vec<([usize; 2], f64)> {
    let mut below = numbers(seed);
    (0..count).map(|_| ([below(shape[0]).min(below(shape[0])), below(shape[1])], below(9) as f64 - 4.0)).collect()
}

/// The same matrix on one process and on all, each of which gives entries of every row.
fn both(ranks: &Ranks, shape: [usize; 2], count: usize, seed: u64) -> (Csr<f64>, Distributed<Csr<f64>>) {
    let all = entries(shape, count, seed);
    let local = all.iter().copied().skip(ranks.rank()).step_by(ranks.count());
    (Csr::from_entries(shape, all.clone()).unwrap(), Distributed::from_entries(ranks, shape, local).unwrap())
}

fn vector<T: Element>(split: &Split, whole: &[T]) -> Distributed<Vec<T>> {
    Distributed::from_local(split, |rows| Ok(whole[rows].to_vec()))
}

fn split_like(split: &Split, whole: &Array2<f64>) -> Distributed<Array2<f64>> {
    Distributed::from_local(split, |rows| Ok(whole.slice(sparse_runtime::ndarray::s![rows, ..]).to_owned()))
}

/// A vector with each rank's number.
fn each(ranks: &Ranks, own: usize) -> Distributed<Vec<usize>> {
    Distributed::from_local(&Split::even(ranks, ranks.count()).unwrap(), |_| Ok(vec![own]))
}

#[sparse_kernel]
fn sum_and_max(x: &Distributed<Vec<usize>>) -> (usize, usize) {
    (sum(|i| x[i]), max(|i| x[i]))
}

fn total(ranks: &Ranks, own: usize) -> usize {
    sum_and_max(&each(ranks, own)).0
}

fn largest(ranks: &Ranks, own: usize) -> usize {
    sum_and_max(&each(ranks, own)).1
}

#[track_caller]
fn assert_whole<B: Rows + PartialEq + Debug>(ranks: &Ranks, found: &Distributed<B>, expected: B) {
    assert_eq!(found.gather().unwrap(), (ranks.rank() == 0).then_some(expected));
}

fn on_each_rank() {
    let ranks = Ranks::start().unwrap();
    assert!(matches!(Ranks::start(), Err(Error::Unsupported { .. })));
    building::check_all(&ranks);
    kernels::check_all(&ranks);
    sending::check_all(&ranks);
    failures::check_all(&ranks);
    // Messages are now cut as those of more than 2^31 bytes are, and in the middle of elements.
    ranks.limit_messages(13).unwrap();
    kernels::check_all(&ranks);
}

#[test]
fn one_rank() {
    launch(1, "one_rank", on_each_rank);
}

#[test]
fn two_ranks() {
    launch(2, "two_ranks", on_each_rank);
}

#[test]
fn three_ranks() {
    launch(3, "three_ranks", on_each_rank);
}
