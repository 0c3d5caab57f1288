//! Runs the kernels of `spellings.rs` beside the same text as plain Rust.
// A small sample of spellings may leave some of the names that they can use unused.
#![allow(dead_code)]

use crate::draw::Draw;
use sparse_runtime::prelude::*;

/// The range of every index.
const SIZE: usize = 4;

type Whole = i64;
type Function = fn(&Array2<i64>, &[i64], i64, i64, usize) -> Vec<i64>;

struct Pair {
    seed: u64,
    kernel: Function,
    plain: Function,
}

fn sum(term: impl Fn(usize) -> i64) -> i64 {
    (0..SIZE).map(term).sum()
}

fn max(term: impl Fn(usize) -> i64) -> i64 {
    (0..SIZE).map(term).max().unwrap()
}

/// A function that kernels call opaquely.
fn offset(x: i64) -> i64 {
    x % 101 + 1
}

// No one would write these by hand.
#[allow(unused, clippy::all)]
static PAIRS: &[Pair] = include!(concat!(env!("OUT_DIR"), "/spellings.rs"));

#[test]
fn a_kernel_gives_what_rustc_gives_for_its_text() {
    for Pair { seed, kernel, plain } in PAIRS {
        let mut draw = Draw(*seed);
        let mut small = || draw.below(19) as i64 - 9;
        for _ in 0..4 {
            let a = Array2::from_shape_simple_fn([SIZE; 2], &mut small);
            let x = [(); SIZE].map(|()| small());
            let [s, t] = [small(), small()];
            assert_eq!(kernel(&a, &x, s, t, SIZE), plain(&a, &x, s, t, SIZE), "{}", crate::spellings::pair(*seed));
        }
    }
}
