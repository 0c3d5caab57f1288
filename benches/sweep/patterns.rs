//! Other patterns: short and long rows, operands that are alike or unlike, and tiny inputs.

use crate::common::Races;
use crate::common::inputs::{dense, mapped, matrix, numbers, shifted, value};
use crate::common::kernels::{abs, add, lt, mul, spmv, spmv_t, threshold};
use crate::common::plain::{self, rows};
use sparse_runtime::prelude::*;
use std::hint::black_box;

const ENTRIES: usize = 800_000;

/// Each row has `length(i)` entries, but for the few that fall together.
fn with_lengths(shape: [usize; 2], length: impl Fn(usize) -> usize) -> Csr<f64> {
    let mut below = numbers(1);
    let each = (0..shape[0]).flat_map(|i| std::iter::repeat_n(i, length(i)));
    Csr::from_entries(shape, each.map(|i| ([i, below(shape[1])], value(&mut below))))
        .expect("they are inside the shape")
}

/// Moves each entry to the column of this parity that is next to its own.
fn on_parity(a: &Csr<f64>, parity: usize) -> Csr<f64> {
    Csr::from_entries(a.shape(), a.iter().map(|([i, j], x)| ([i, j / 2 * 2 + parity], x))).expect("the width is even")
}

fn sum(x: Option<f64>, y: Option<f64>) -> Option<f64> {
    Some(x.unwrap_or(0.0) + y.unwrap_or(0.0))
}

fn race_merges(races: &mut Races, name: &str, a: &Csr<f64>, b: &Csr<f64>) {
    races.run(&format!("add, {name}"), || add(a, b), || plain::merge(rows(a), rows(b), sum));
    races.run(&format!("mul, {name}"), || mul(a, b), || plain::merge(rows(a), rows(b), |x, y| Some(x? * y?)));
}

fn race_rows(races: &mut Races, name: &str, a: &Csr<f64>) {
    let [by_row, by_column] = a.shape().map(|size| dense([size, 1], 3).column(0).to_vec());
    race_merges(races, name, a, &shifted(a, 2));
    races.run(&format!("threshold, {name}"), || threshold(a), || plain::map(rows(a), |_, _, x| (x > 0.5).then_some(x)));
    races.run(&format!("spmv, {name}"), || spmv(a, &by_column), || plain::spmv(rows(a), &by_column));
    races.run(&format!("spmv_t, {name}"), || spmv_t(a, &by_row), || plain::spmv_t(rows(a), &by_row, a.shape()[1]));
}

pub fn race_all(races: &mut Races) {
    for length in [1, 4, 10_000] {
        race_rows(races, &format!("rows of {length}"), &with_lengths([ENTRIES / length, 100_000], |_| length));
    }
    let heavy = with_lengths([ENTRIES / 32, 4_000_000], |i| if i == 7 { ENTRIES / 2 } else { 16 });
    race_rows(races, "one row with half the entries", &heavy);

    let a = matrix([ENTRIES / 16; 2], 16, 1);
    race_merges(races, "equal patterns", &a, &mapped(&a, |x| 1.0 - x));
    race_merges(races, "disjoint patterns", &on_parity(&a, 0), &on_parity(&matrix(a.shape(), 16, 2), 1));
    let long = matrix([ENTRIES / 500, 20_000], 500, 1);
    race_merges(races, "equal patterns, rows of 500", &long, &mapped(&long, |x| 1.0 - x));
    race_merges(races, "lopsided patterns", &long, &matrix(long.shape(), 8, 2));
}

/// One call is too short to time, so this makes many, and gives the last result.
fn repeated<R>(work: impl Fn() -> R) -> impl Fn() -> R {
    move || {
        (1..1000).for_each(|_| drop(black_box(work())));
        work()
    }
}

pub fn race_small(races: &mut Races) {
    let a = matrix([20, 200], 5, 1);
    let b = shifted(&a, 2);
    let x = dense([200, 1], 3).column(0).to_vec();
    let a = || black_box(&a);
    let b = || black_box(&b);
    let x = || black_box(&x);
    let less = |x: Option<f64>, y: Option<f64>| (x.unwrap_or(0.0) < y.unwrap_or(0.0)).then_some(true);
    races.run("small add", repeated(|| add(a(), b())), repeated(|| plain::merge(rows(a()), rows(b()), sum)));
    races.run(
        "small mul",
        repeated(|| mul(a(), b())),
        repeated(|| plain::merge(rows(a()), rows(b()), |x, y| Some(x? * y?))),
    );
    races.run("small lt", repeated(|| lt(a(), b())), repeated(|| plain::merge(rows(a()), rows(b()), less)));
    races.run("small abs", repeated(|| abs(a())), repeated(|| plain::map(rows(a()), |_, _, x| Some(x.abs()))));
    races.run(
        "small threshold",
        repeated(|| threshold(a())),
        repeated(|| plain::map(rows(a()), |_, _, x| (x > 0.5).then_some(x))),
    );
    races.run("small spmv", repeated(|| spmv(a(), x())), repeated(|| plain::spmv(rows(a()), x())));
    races.run(
        "small spmv_t",
        repeated(|| spmv_t(a(), &x()[..20])),
        repeated(|| plain::spmv_t(rows(a()), &x()[..20], 200)),
    );
}
