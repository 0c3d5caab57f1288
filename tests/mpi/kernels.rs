//! The same kernels on blocks and on whole matrices, and what they send.

use crate::{assert_whole, both, numbers, vector};
use sparse_runtime::mpi::{Distributed, Plan, Ranks, Split, map_local, reduce_local, with_local};
use sparse_runtime::prelude::*;
use std::collections::BTreeSet;
use std::ops::Add;

#[sparse_kernel]
pub fn less(a: &Csr<f64>, b: &Csr<f64>) -> Result<Csr<bool>, Error> {
    |i, j| a[[i, j]] < b[[i, j]]
}

#[sparse_kernel]
fn at_most(a: &Csr<f64>, b: &Csr<f64>) -> Filled<Csr<bool>> {
    |i, j| a[[i, j]] <= b[[i, j]]
}

#[sparse_kernel]
fn row_maxima(a: &Csr<f64>) -> Vec<f64> {
    |i| max(|j| a[[i, j]])
}

#[sparse_kernel]
fn scale_rows(a: &mut Csr<f64>, factor: &[f64]) {
    |i, j| a[[i, j]] *= factor[i]
}

#[sparse_kernel]
fn diagonal(a: &Csr<f64>, first_row: usize) -> Vec<f64> {
    |i| sum(|j| if first_row + i == j { a[[i, j]] } else { 0.0 })
}

#[sparse_kernel]
fn total(a: &Csr<f64>) -> f64 {
    sum(|i, j| a[[i, j]])
}

#[sparse_kernel]
fn least(x: &[f64]) -> f64 {
    min(|i| x[i])
}

#[sparse_kernel(strict)]
fn add_product(y: &mut [f64], a: &Csr<f64>, x: &[f64]) {
    |i| y[i] += sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
fn spmm(a: &Csr<f64>, v: &Array2<f64>) -> Array2<f64> {
    |i, k| sum(|j| a[[i, j]] * v[[j, k]])
}

#[sparse_kernel]
fn largest_term(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| max(|j| a[[i, j]] * x[j])
}

pub fn check_all(ranks: &Ranks) {
    // Among them are more ranks than rows or columns, and no entries.
    let mut below = numbers(5);
    let drawn = (0..20).map(|_| ([1 + below(40), 1 + below(40)], below(200)));
    let fixed = [([0, 0], 0), ([0, 5], 0), ([5, 0], 0), ([1, 1], 1), ([2, 9], 7), ([9, 2], 7), ([7, 7], 0)];
    for (seed, (shape, count)) in (0..).step_by(2).zip(fixed.into_iter().chain(drawn)) {
        local_steps_send_nothing(ranks, shape, count, seed);
        products_are_those_of_one_process(ranks, shape, count, seed);
    }
    only_touched_rows_are_sent(ranks);
    a_row_keeps_its_gaps(ranks);
}

fn local_steps_send_nothing(ranks: &Ranks, shape: [usize; 2], count: usize, seed: u64) {
    let (mut x, mut a) = both(ranks, shape, count, seed);
    let (y, b) = both(ranks, shape, count, seed + 1);
    let b = b.moved_to(a.split()).unwrap();
    let sent = ranks.bytes_sent();
    let below = map_local((&a, &b), |_, (a, b)| less(a, b)).unwrap();
    let filled = map_local((&a, &b), |_, (a, b)| Ok(at_most(a, b))).unwrap();
    let maxima = map_local(&b, |_, b| Ok(row_maxima(b))).unwrap();
    let middle = map_local(&b, |first_row, b| Ok(diagonal(b, first_row))).unwrap();
    with_local((&mut a, &maxima), |_, (a, factor)| scale_rows(a, factor)).unwrap();
    assert_eq!(ranks.bytes_sent(), sent);

    assert_whole(ranks, &below, less(&x, &y).unwrap());
    assert_whole(ranks, &filled, at_most(&x, &y));
    assert_whole(ranks, &maxima, row_maxima(&y));
    assert_whole(ranks, &middle, diagonal(&y, 0));
    assert_eq!(reduce_local(&b, |_, b| Ok(total(b)), f64::add).unwrap(), total(&y));
    assert_eq!(reduce_local(&maxima, |_, x| Ok(least(x)), f64::min).unwrap(), least(&row_maxima(&y)));
    scale_rows(&mut x, &row_maxima(&y));
    assert_whole(ranks, &a, x);
}

fn products_are_those_of_one_process(ranks: &Ranks, shape: [usize; 2], count: usize, seed: u64) {
    let (whole, a) = both(ranks, shape, count, seed);
    let columns = Split::even(ranks, shape[1]).unwrap();
    let mut expected = vec![0.5; shape[0]];
    let mut y = vector(a.split(), &expected);
    let plan = Plan::new(a, &columns).unwrap();
    // These round, so the results are equal only if the terms keep their order.
    for step in 1..3 {
        let x = Vec::from_iter((0..shape[1]).map(|j| 1.0 / (step + j) as f64));
        let exchanged = plan.exchange(&vector(&columns, &x)).unwrap();
        with_local((&mut y, &exchanged), |_, (y, (a, x))| add_product(y, a, x)).unwrap();
        add_product(&mut expected, &whole, &x);
    }
    assert_whole(ranks, &y, expected);
    for width in [0, 3] {
        let rows = |first: usize, count| Array2::from_shape_fn([count, width], |(j, k)| ((first + j) * 3 + k) as f64);
        let v = Distributed::from_local(&columns, |range| Ok(rows(range.start, range.len())));
        let product = map_local(&plan.exchange(&v).unwrap(), |_, (a, v)| Ok(spmm(a, v))).unwrap();
        assert_whole(ranks, &product, spmm(&whole, &rows(0, shape[1])));
    }
    assert_whole(ranks, &plan.into_matrix(), whole);
}

fn only_touched_rows_are_sent(ranks: &Ranks) {
    let (whole, a) = both(ranks, [300, 300], 400, 6);
    let x = vector(a.split(), &[1.0; 300]);
    let local_rows = a.split().local_rows();
    let touched = whole.iter().filter(|([i, j], _)| local_rows.contains(i) && !local_rows.contains(j));
    let needed = BTreeSet::from_iter(touched.map(|([_, j], _)| j)).len();
    let plan = Plan::new(a, x.split()).unwrap();
    let sent_by = |call: &dyn Fn()| {
        let before = ranks.bytes_sent();
        call();
        ranks.bytes_sent() - before
    };
    let sent = sent_by(&|| drop(plan.exchange(&x).unwrap())) - sent_by(&|| ranks.check().unwrap());
    let [sent, needed] = [sent, needed].map(|count| reduce_local(&x, |_, _| Ok(count), usize::add).unwrap());
    assert_eq!((sent, needed > 0), (needed * size_of::<f64>(), ranks.count() > 1));
}

/// The first row has an entry in each column that its rank owns or fetches, but not in the last.
fn a_row_keeps_its_gaps(ranks: &Ranks) {
    let entries = (0..5).map(|j| ([0, j], -1.0)).chain((0..6).map(|j| ([1, j], -1.0))).filter(|_| ranks.rank() == 0);
    let a = Distributed::<Csr<f64>>::from_entries(ranks, [2, 6], entries).unwrap();
    let a = a.moved_to(&Split::even(ranks, 2).unwrap()).unwrap();
    let x = vector(&Split::even(ranks, 6).unwrap(), &[2.0; 6]);
    let plan = Plan::new(a, x.split()).unwrap();
    let largest = map_local(&plan.exchange(&x).unwrap(), |_, (a, x)| Ok(largest_term(a, x))).unwrap();
    assert_whole(ranks, &largest, vec![0.0, -2.0]);
}
