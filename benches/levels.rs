//! The levels for regular patterns against `Csr` or `SparseVec` with the same entries: `cargo bench --bench levels [-- NAME..]`.

mod common;
#[path = "../tests/common/measuring.rs"]
mod measuring;

use common::inputs::{dense, matrix, stencil};
use common::{best_times, is_wanted};
use sparse_runtime::prelude::*;
use std::cell::RefCell;

macro_rules! products {
    ($($name:ident: $format:ident),*) => {$(
        #[sparse_kernel(serial)]
        fn $name(y: &mut [f64], a: &$format<f64>, x: &[f64]) {
            |i| y[i] = sum(|j| a[[i, j]] * x[j])
        }
    )*};
}
products!(by_csr: Csr, by_dia: Dia, by_banded: Banded);

macro_rules! layers {
    ($($name:ident: $format:ident),*) => {$(
        #[sparse_kernel(serial)]
        fn $name(a: &$format<f32>, x: &Array2<f32>) -> Array2<f32> {
            |i, c| sum(|j| a[[i, j]] * x[[j, c]])
        }
    )*};
}
layers!(csr_layer: Csr, pruned_layer: TwoOfFour);

macro_rules! additions {
    ($($name:ident: $format:ident),*) => {$(
        #[sparse_kernel(serial)]
        fn $name(y: &mut $format<f64>, x: &SparseVec<f64>) {
            |i| y[i] += x[i]
        }
    )*};
}
additions!(add_to_list: SparseVec, add_to_bitmap: BitmapVec);

fn row(name: &str, [usual, special]: [f64; 2]) {
    println!("| {name} | {:.1} | {:.1} | {:.2} |", usual * 1e6, special * 1e6, usual / special);
}

fn assert_near<'a, T: Real + Into<f64>>(x: impl IntoIterator<Item = &'a T>, y: impl IntoIterator<Item = &'a T>) {
    let is_near = |(&x, &y): (&T, &T)| (x - y).abs().into() <= 1e-3 * (1.0 + x.abs().into());
    assert!(x.into_iter().zip(y).all(is_near), "the two formats disagree");
}

/// The entries within `reach` of the diagonal.
fn band(size: usize, reach: usize) -> Csr<f64> {
    let row =
        |i: usize| (i.saturating_sub(reach)..size.min(i + reach + 1)).map(move |j| ([i, j], (i + j) as f64 % 7.0));
    Csr::from_entries([size; 2], (0..size).flat_map(row)).unwrap()
}

/// The five-point stencil on a square.
fn square(side: usize) -> Csr<f64> {
    let size = side * side;
    let row = |i: usize| {
        let neighbours = [i.checked_sub(side), (!i.is_multiple_of(side)).then(|| i - 1), Some(i)];
        let later = [(!(i + 1).is_multiple_of(side)).then_some(i + 1), Some(i + side).filter(|&j| j < size)];
        neighbours.into_iter().chain(later).flatten().map(move |j| ([i, j], if i == j { 4.0 } else { -1.0 }))
    };
    Csr::from_entries([size; 2], (0..size).flat_map(row)).unwrap()
}

fn times_vector<X>(
    name: &str,
    a: impl FnOnce() -> Csr<f64>,
    convert: fn(&Csr<f64>) -> X,
    by: fn(&mut [f64], &X, &[f64]),
) {
    if is_wanted(name) {
        let a = a();
        let special = convert(&a);
        let x = dense([a.shape()[1], 1], 1).into_raw_vec_and_offset().0;
        let [y, z] = [(); 2].map(|()| RefCell::new(x.clone()));
        row(name, best_times(|| by_csr(&mut y.borrow_mut(), &a, &x), || by(&mut z.borrow_mut(), &special, &x)));
        assert_near(&y.into_inner(), &z.into_inner());
    }
}

fn pruned(name: &str, size: usize) {
    if is_wanted(name) {
        let weights = dense([size; 2], 2);
        let pairs = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];
        let is_kept = |i: usize, j: usize| pairs[weights[[i, j / 4 * 4]].to_bits() as usize % 6].contains(&(j % 4));
        let kept = weights.indexed_iter().filter(|&((i, j), _)| is_kept(i, j));
        let a = Csr::from_entries([size; 2], kept.map(|((i, j), &weight)| ([i, j], weight as f32))).unwrap();
        let special: TwoOfFour<f32> = a.convert();
        let x = dense([size, 32], 3).mapv(|x| x as f32);
        assert_near(&csr_layer(&a, &x), &pruned_layer(&special, &x));
        row(name, best_times(|| csr_layer(&a, &x), || pruned_layer(&special, &x)));
    }
}

fn insertions(name: &str, size: usize) {
    if is_wanted(name) {
        let every = |step: usize| SparseVec::from_entries([size], (0..size).step_by(step).map(|i| ([i], 1.0))).unwrap();
        let list = RefCell::new(every(7));
        let bitmap = RefCell::new(every(7).convert());
        let x = every(size / 100);
        row(
            name,
            best_times(|| add_to_list(&mut list.borrow_mut(), &x), || add_to_bitmap(&mut bitmap.borrow_mut(), &x)),
        );
        assert!(list.borrow().iter().map(|entry| entry.0).eq(bitmap.borrow().iter().map(|entry| entry.0)));
    }
}

fn held_by<R>(make: impl FnOnce() -> R) -> f64 {
    let before = measuring::held();
    let _kept = make();
    (measuring::held() - before) as f64
}

fn main() {
    println!("| workload | compressed, µs | special, µs | ratio |");
    println!("| --- | ---: | ---: | ---: |");
    times_vector("`Dia` times a vector, 27 points on 60³", || stencil(60), Csr::convert, by_dia);
    times_vector("`Dia` times a vector, 5 points on 800²", || square(800), Csr::convert, by_dia);
    times_vector("`Banded` times a vector, 200,000 rows of 27", || band(200_000, 13), Csr::convert, by_banded);
    pruned("`TwoOfFour<f32>` of 1,024² times 32 columns", 1024);
    pruned("`TwoOfFour<f32>` of 4,096² times 32 columns", 4096);
    insertions("100 entries into a `BitmapVec` of 100,000", 100_000);
    insertions("100 entries into a `BitmapVec` of 10,000,000", 10_000_000);
    if is_wanted("memory") {
        let make = || matrix([100_000; 2], 32, 1);
        println!(
            "\n`Csr<()>` takes {:.2} of the memory of `Csr<f64>`.",
            held_by(|| make().map(|_| ())) / held_by(make)
        );
    }
}
