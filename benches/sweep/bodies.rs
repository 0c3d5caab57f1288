//! Other bodies: wide unions, other operators, semirings, masks, calls and dense widths.

use crate::common::Races;
use crate::common::inputs::{dense, mapped, matrix, shifted};
use crate::common::kernels::{sddmm, spmm};
use crate::common::plain::{self, rows};
use sparse_runtime::prelude::*;

const SIZE: usize = 50_000;

macro_rules! race_union {
    ($races:ident, $all:ident, $first:ident $(+ $other:ident)*) => {{
        #[sparse_kernel]
        #[allow(clippy::too_many_arguments)]
        fn add($first: &Csr<f64>, $($other: &Csr<f64>),*) -> Csr<f64> {
            |i, j| $first[[i, j]] $(+ $other[[i, j]])*
        }
        let [$first, $($other,)* ..] = &$all;
        let operands = [rows($first), $(rows($other)),*];
        $races.run(&format!("union of {}", operands.len()), || add($first, $($other),*), || plain::add_all(operands));
    }};
}

#[sparse_kernel]
fn differ(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> {
    |i, j| a[[i, j]] != b[[i, j]]
}

#[sparse_kernel]
fn greater(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| a[[i, j]].max(b[[i, j]])
}

#[sparse_kernel]
fn relax(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| min(|j| Some(a.get([i, j])? + x[j])).unwrap_or(f64::INFINITY)
}

#[sparse_kernel]
fn routes(a: &Csr<f64>) -> Csr<f64> {
    |i, j| min(|k| Some(a.get([i, k])? + a.get([k, j])?))
}

#[sparse_kernel]
fn masked(a: &Csr<f64>, mask: &Csr<bool>) -> Csr<f64> {
    |i, j| a.get([i, j]).filter(|_| mask[[i, j]])
}

#[sparse_kernel]
fn unmasked(a: &Csr<f64>, mask: &Csr<bool>) -> Csr<f64> {
    |i, j| a.get([i, j]).filter(|_| mask.get([i, j]).is_none())
}

#[sparse_kernel]
fn masked_product(a: &Csr<f64>) -> Csr<f64> {
    |i, j| sum(|k| Some(a.get([i, k])? * a.get([j, k])?)).filter(|_| a.get([i, j]).is_some())
}

#[inline(never)]
fn blend(x: f64, y: f64) -> f64 {
    0.25 * x + 0.75 * y
}

#[sparse_kernel]
fn call_on_either(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| blend(a[[i, j]], b[[i, j]])
}

#[sparse_kernel]
fn call_on_both(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    |i, j| Some(blend(a.get([i, j])?, b.get([i, j])?))
}

pub fn race_all(races: &mut Races) {
    let a = matrix([SIZE; 2], 16, 1);
    let all: [_; 8] = std::array::from_fn(|seed| shifted(&a, 2 + seed as u64));
    race_union!(races, all, a + b + c);
    race_union!(races, all, a + b + c + d);
    race_union!(races, all, a + b + c + d + e + f);
    race_union!(races, all, a + b + c + d + e + f + g + h);

    let a = &a;
    let b = &all[0];
    let x = dense([SIZE, 1], 3).column(0).to_vec();
    let mask = &mapped::<bool, u32>(b, |x| x > -0.5);
    let value = |x: Option<f64>| x.unwrap_or(0.0);
    races.run("!=", || differ(a, b), || plain::merge(rows(a), rows(b), |x, y| (value(x) != value(y)).then_some(true)));
    races.run("max", || greater(a, b), || plain::merge(rows(a), rows(b), |x, y| Some(value(x).max(value(y)))));
    races.run(
        "min-plus spmv",
        || relax(a, &x),
        || plain::reduce_rows(rows(a), f64::INFINITY, |least, j, value| least.min(value + x[j])),
    );
    races.run(
        "mask",
        || masked(a, mask),
        || plain::merge(rows(a), rows(mask), |x, keep| x.filter(|_| keep == Some(true))),
    );
    races.run(
        "complemented mask",
        || unmasked(a, mask),
        || plain::merge(rows(a), rows(mask), |x, keep| x.filter(|_| keep.is_none())),
    );
    races.run(
        "call on a union",
        || call_on_either(a, b),
        || plain::merge(rows(a), rows(b), |x, y| Some(blend(value(x), value(y)))),
    );
    races.run(
        "call on an intersection",
        || call_on_both(a, b),
        || plain::merge(rows(a), rows(b), |x, y| Some(blend(x?, y?))),
    );
    let graph = &matrix([10_000; 2], 12, 6);
    races.run("min-plus product", || routes(graph), || plain::product(graph, graph, f64::min, |x, y| x + y));
    races.run("masked product", || masked_product(graph), || plain::masked_product(graph));

    for width in [1, 3, 20, 100] {
        let u = &dense([SIZE, width], 4);
        let v = &dense([SIZE, width], 5);
        races.run(&format!("spmm, width {width}"), || spmm(a, v), || plain::spmm(a, v));
        races.run(&format!("sddmm, width {width}"), || sddmm(a, u, v), || plain::sddmm(a, u, v));
    }
}
