//! What kernels send, and what they keep.

use crate::{assert_whole, both, largest, measuring, total, vector};
use sparse_runtime::mpi::{Distributed, Ranks};
use sparse_runtime::prelude::*;
use std::collections::BTreeSet;

type Matrix = Distributed<Csr<f64>>;
type Vector = Distributed<Vec<f64>>;

#[sparse_kernel]
pub fn spmv(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> Result<Distributed<Vec<f64>>, Error> {
    |i| sum(|j| a[[i, j]] * x[j])
}

pub fn check_all(ranks: &Ranks) {
    only_touched_rows_travel(ranks);
    a_transpose_sends_its_places_once(ranks);
    a_pattern_that_changes_on_one_rank_gets_a_new_plan(ranks);
    no_rank_holds_a_whole_vector(ranks);
}

/// The bytes that all ranks send in a second call, but for their votes.
fn sent_by<R>(ranks: &Ranks, call: impl Fn() -> R) -> usize {
    call();
    let before = ranks.bytes_sent() - ranks.bytes_voted();
    call();
    total(ranks, ranks.bytes_sent() - ranks.bytes_voted() - before)
}

fn only_touched_rows_travel(ranks: &Ranks) {
    #[sparse_kernel]
    fn transposed(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> Distributed<Vec<f64>> {
        |j| sum(|i| a[[i, j]] * x[i])
    }
    #[sparse_kernel]
    fn jacobi(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> Distributed<Vec<f64>> {
        |i| (x[i] - sum(|j| if j != i { a[[i, j]] * x[j] } else { 0.0 })) / a[[i, i]]
    }
    #[sparse_kernel]
    fn scaled(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> Distributed<Csr<f64>> {
        |i, j| x[i] * a[[i, j]] * x[j]
    }
    #[sparse_kernel]
    fn twice(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> Distributed<Vec<f64>> {
        |i| sum(|j, k| a[[i, j]] * a[[j, k]] * x[k])
    }
    #[sparse_kernel]
    fn local(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> Distributed<Csr<f64>> {
        |i, j| if i < j { a[[i, j]] * x[i] / max(|k| a[[i, k]]) } else { 0.0 }
    }
    let (whole, a): (_, Matrix) = both(ranks, [300, 300], 400, 6);
    let x: Vector = vector(a.split(), &[1.0; 300]);
    let rows = a.split().local_rows();
    let touched = whole.iter().filter(|([i, j], _)| rows.contains(i) && !rows.contains(j));
    let needed = total(ranks, BTreeSet::from_iter(touched.map(|([_, j], _)| j)).len());
    assert_eq!(needed > 0, ranks.count() > 1);
    assert_eq!(sent_by(ranks, || spmv(&a, &x)), 8 * needed);
    assert_eq!(sent_by(ranks, || transposed(&a, &x)), 8 * needed);
    assert_eq!(sent_by(ranks, || jacobi(&a, &x)), 8 * needed);
    assert_eq!(sent_by(ranks, || local(&a, &x)), 0);
    // The inner sums travel with a flag each, which says that a row was not empty.
    assert_eq!(sent_by(ranks, || twice(&a, &x)), (8 + 8 + 1) * needed);
    // The result has the pattern of `a`, and so its plans.
    assert_eq!(sent_by(ranks, || spmv(&scaled(&a, &x), &x)), 2 * 8 * needed);
}

fn a_transpose_sends_its_places_once(ranks: &Ranks) {
    #[sparse_kernel]
    fn symmetric(a: &Distributed<Csr<f64>>) -> Distributed<Csr<f64>> {
        |i, j| a[[i, j]] + a[[j, i]]
    }
    let (whole, a) = both(ranks, [100, 100], 400, 6);
    let rows = a.split().local_rows();
    let leaving = whole.iter().filter(|([i, j], _)| rows.contains(i) && !rows.contains(j)).count();
    assert_eq!(sent_by(ranks, || symmetric(&a)), 8 * total(ranks, leaving));
}

fn a_pattern_that_changes_on_one_rank_gets_a_new_plan(ranks: &Ranks) {
    let (mut whole, a) = both(ranks, [50, 50], 60, 1);
    let values = Vec::from_iter((0..50).map(f64::from));
    let x = vector(a.split(), &values);
    assert_whole(ranks, &spmv(&a, &x).unwrap(), whole.dot(&values));
    let changed = Distributed::from_local(a.split(), |rows| {
        let mut block = a.local().1.clone();
        if rows.contains(&0) {
            (0..50).try_for_each(|j| block.insert([0, j], 1.0).map(drop))?;
        }
        Ok(block)
    });
    (0..50).for_each(|j| _ = whole.insert([0, j], 1.0).unwrap());
    for _ in 0..2 {
        assert_whole(ranks, &spmv(&changed, &x).unwrap(), whole.dot(&values));
        spmv(&a, &x).unwrap();
    }
}

fn no_rank_holds_a_whole_vector(ranks: &Ranks) {
    const ROWS: usize = 60_000;
    let band = (ranks.rank()..ROWS - 1).step_by(ranks.count()).flat_map(|i| [([i, i + 1], 1.0), ([i + 1, i], 1.0)]);
    let a = Distributed::from_entries(ranks, [ROWS; 2], band).unwrap();
    let x = vector(a.split(), &vec![1.0; ROWS]);
    spmv(&a, &x).unwrap();
    let (peak, _) = measuring::peak_during(|| spmv(&a, &x).unwrap());
    // That is the result, so not even a rank's own rows of `x` are copied.
    assert!(largest(ranks, peak) < 9 * ROWS / ranks.count(), "{peak} bytes");
}
