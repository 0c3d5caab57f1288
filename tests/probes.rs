//! Intersections that mark one segment and probe it, against plain loops.
//!
//! Rows run from empty to full and some values are zero, so that each kernel probes, merges and gallops in one call.

mod common;

use common::numbers::numbers;
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;
use std::collections::BTreeMap;

const SIZE: usize = 130;

type Entries = BTreeMap<[usize; 2], i32>;

fn entries(seed: u64) -> Entries {
    let mut below = numbers(seed);
    let mut entries = Entries::new();
    for i in 0..SIZE {
        let percent = [0, 1, 1, 3, 10, 30, 100][below(7)];
        for j in 0..SIZE {
            if below(100) < percent {
                entries.insert([i, j], below(5) as i32 - 1);
            }
        }
    }
    entries
}

fn row(entries: &Entries, i: usize) -> impl Iterator<Item = (usize, i32)> {
    entries.range([i, 0]..[i + 1, 0]).map(|(&[_, j], &value)| (j, value))
}

/// The values of row `i` of `a` and row `j` of `b`, wherever both have an entry.
fn pairs(a: &Entries, i: usize, b: &Entries, j: usize) -> impl Iterator<Item = (i32, i32)> {
    row(a, i).filter_map(move |(k, value)| Some((value, *b.get(&[j, k])?)))
}

fn csr<T: Element>(entries: &Entries, convert: fn(i32) -> T) -> Csr<T> {
    Csr::from_entries([SIZE; 2], entries.iter().map(|(&at, &value)| (at, convert(value)))).unwrap()
}

fn whole_and_in_chunks(check: impl Fn()) {
    check();
    Overrides { chunk: Some(500), general: true, ..Overrides::default() }.during(&check);
}

#[test]
fn triangles() {
    #[sparse_kernel]
    fn true_ones(a: &Csr<bool>) -> usize {
        count(|i, j, k| a[[i, j]] && a[[i, k]] && a[[j, k]])
    }
    #[sparse_kernel]
    fn stored_ones(a: &Csr<f64>) -> usize {
        count(|i, j, k| a.get([i, j]).is_some() && a.get([i, k]).is_some() && a.get([j, k]).is_some())
    }
    #[sparse_kernel]
    fn weight(a: &Csr<f64>) -> f64 {
        sum(|i, j, k| a[[i, j]] * a[[i, k]] * a[[j, k]])
    }
    let a = &entries(1);
    let products =
        Vec::from_iter(a.iter().flat_map(|(&[i, j], &first)| pairs(a, i, a, j).map(move |(x, y)| first * x * y)));
    let truths = csr(a, |value| value != 0);
    let floats = csr(a, f64::from);
    whole_and_in_chunks(|| {
        assert_eq!(true_ones(&truths), products.iter().filter(|&&product| product != 0).count());
        assert_eq!(stored_ones(&floats), products.len());
        assert_eq!(weight(&floats), f64::from(products.iter().sum::<i32>()));
    });
}

#[test]
fn a_masked_product_is_stored_only_where_rows_meet() {
    #[sparse_kernel]
    fn masked(m: &Csr<i32>, a: &Csr<i32>, b: &Csr<i32>) -> Csr<i32> {
        |i, j| Some(m.get([i, j])? * sum(|k| Some(a.get([i, k])? * b.get([j, k])?))?)
    }
    let [m, a, b] = [2, 3, 4].map(entries);
    let entry = |(&[i, j], mask): (&[usize; 2], &i32)| {
        Some(([i, j], mask * pairs(&a, i, &b, j).map(|(x, y)| x * y).reduce(|x, y| x + y)?))
    };
    let expected = Vec::from_iter(m.iter().filter_map(entry));
    let [m, a, b] = [&m, &a, &b].map(|entries| csr(entries, i32::from));
    whole_and_in_chunks(|| assert_eq!(Vec::from_iter(&masked(&m, &a, &b)), expected));
}

#[test]
fn a_sparse_vector_meets_every_row() {
    #[sparse_kernel]
    fn product(a: &Csr<f64>, x: &SparseVec<f64>) -> Vec<f64> {
        |i| sum(|j| a[[i, j]] * x[j])
    }
    #[sparse_kernel]
    fn scaled(a: &Csr<f64>, x: &SparseVec<f64>) -> Csr<f64> {
        |i, j| a[[i, j]] * x[j]
    }
    let a = &entries(5);
    for step in [1, 3, SIZE] {
        let x = &Entries::from_iter((0..SIZE).step_by(step).map(|j| ([0, j], j as i32 % 4)));
        let sums = Vec::from_iter((0..SIZE).map(|i| f64::from(pairs(a, i, x, 0).map(|(x, y)| x * y).sum::<i32>())));
        let products = a.iter().filter_map(|(&[i, j], value)| Some(([i, j], f64::from(value * x.get(&[0, j])?))));
        let products = Vec::from_iter(products);
        let vector = SparseVec::from_entries([SIZE], row(x, 0).map(|(j, value)| ([j], f64::from(value)))).unwrap();
        let matrix = csr(a, f64::from);
        whole_and_in_chunks(|| {
            assert_eq!(product(&matrix, &vector), sums);
            assert_eq!(Vec::from_iter(&scaled(&matrix, &vector)), products);
        });
    }
}

#[test]
fn an_infinity_that_meets_no_mark_is_no_term() {
    #[sparse_kernel]
    fn product(a: &Csr<f64>, x: &SparseVec<f64>) -> Vec<f64> {
        |i| sum(|j| a[[i, j]] * x[j])
    }
    let values = (0..80).map(|k| ([k / 10, k % 10], if k % 2 == 0 { 1. } else { f64::INFINITY }));
    let a = Csr::from_entries([8, 10], values).unwrap();
    let x = SparseVec::from_entries([10], (0..5).map(|k| ([2 * k], 2.))).unwrap();
    assert_eq!(product(&a, &x), [10.; 8]);
}
