//! A matrix that proves to be a stencil has its rows summed abreast from its third use on. No bit of a result may show that.

mod common;

use common::numbers::numbers;
use sparse_runtime::prelude::*;
use sparse_runtime::support::{Overrides, is_stencil};
use std::fmt::Debug;

/// Lines of `width` rows, whose ends lack the entries that would leave the line. The first and last rows are empty, and
/// the values make every sum round.
fn grid(width: usize, lines: usize, offsets: &[isize]) -> Vec<([usize; 2], f64)> {
    let mut below = numbers(width as u64);
    let rows = width * lines;
    let margin = offsets.iter().map(|offset| offset.unsigned_abs()).max().unwrap();
    let places =
        (margin..rows - margin).flat_map(|i| offsets.iter().map(move |&offset| [i, i.wrapping_add_signed(offset)]));
    let inside = places.filter(|&[i, j]| i.abs_diff(j) > 1 || i / width == j / width);
    inside.map(|at| (at, (below(2001) as f64 - 1000.0) / 997.0)).collect()
}

fn vector(length: usize) -> Vec<f64> {
    (0..length).map(|j| 1.0 / (j % 89 + 3) as f64).collect()
}

/// Calls the kernel until the pattern has been examined, and then again.
#[track_caller]
fn unchanging<R: PartialEq + Debug>(kernel: impl Fn() -> R) -> R {
    let first = kernel();
    (0..3).for_each(|call| assert!(kernel() == first, "call {call} after the first differs"));
    first
}

#[sparse_kernel]
fn product(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
    |i| sum(|j| a[[i, j]] * x[j])
}

#[track_caller]
fn check_product(a: &Csr<f64>) {
    let x = vector(a.shape()[1]);
    let mut expected = vec![0.0; a.shape()[0]];
    a.iter().for_each(|([i, j], value)| expected[i] += value * x[j]);
    let found = unchanging(|| product(a, &x));
    assert!(found.iter().zip(&expected).all(|(x, y)| (x - y).abs() < 1e-13));
}

#[test]
fn rows_of_every_length_that_has_lanes() {
    for length in [2, 3, 4, 5, 7, 8, 9, 12, 27, 64, 65] {
        // Shorter rows are summed in lanes only in a large matrix.
        let entries = if length <= 8 { 150_000 } else { 60_000 };
        let offsets = Vec::from_iter((0..length).map(|k| if k < 3 { k - 1 } else { 2 * k - 3 }));
        let lines = entries / 29 / length as usize;
        let a = Csr::from_entries([29 * lines; 2], grid(29, lines, &offsets)).unwrap();
        Overrides { chunk: Some(7000), ..Overrides::default() }.during(|| check_product(&a));
        assert_eq!(length <= 64, (0..3).any(|_| is_stencil(&a)), "rows of {length}");
    }
}

const NINE: [isize; 9] = [-41, -40, -39, -1, 0, 1, 39, 40, 41];

#[test]
fn other_bodies_types_and_passes() {
    #[sparse_kernel]
    fn curvature(image: &mut [f64], a: &Csr<f64>, x: &[f64]) -> f64 {
        |i| image[i] += sum(|j| a[[i, j]] * (x[j] - x[i]));
        sum(|i| x[i] * image[i])
    }
    #[sparse_kernel]
    fn by_columns(a: &Csc<f32, u16>, x: &[f32]) -> SparseVec<f32> {
        |j| sum(|i| a[[i, j]] * x[i])
    }
    #[sparse_kernel]
    fn moments(a: &Csr<()>) -> Vec<usize> {
        |i| sum(|j| if a[[i, j]] { i * j } else { 0 })
    }
    let entries = grid(40, 30, &NINE);
    let a = Csr::from_entries([1200; 2], entries.clone()).unwrap();
    let x = vector(1200);
    unchanging(|| {
        let mut image = x.clone();
        (curvature(&mut image, &a, &x), image)
    });

    let single = Csc::from_entries([1200; 2], entries.iter().map(|&([i, j], value)| ([j, i], value as f32))).unwrap();
    let narrow = Vec::from_iter(x.iter().map(|&x| x as f32));
    let found = unchanging(|| by_columns(&single, &narrow).to_dense());
    assert!(found.iter().zip(product(&a, &x)).all(|(&x, y)| (f64::from(x) - y).abs() < 1e-5));

    let mut expected = vec![0; 1200];
    entries.iter().for_each(|&([i, j], _)| expected[i] += i * j);
    assert_eq!(unchanging(|| moments(&a.map(|_| ()))), expected);
}

#[test]
fn one_row_out_of_line_rules_a_stencil_out() {
    let mut entries = grid(40, 30, &NINE);
    let moved = entries.iter().position(|&(at, _)| at == [620, 659]).unwrap();
    entries[moved].0 = [620, 650];
    let a = Csr::from_entries([1200; 2], entries).unwrap();
    check_product(&a);
    assert!(!is_stencil(&a));
}

#[test]
fn a_changed_pattern_is_examined_again() {
    #[sparse_kernel]
    fn assign(target: &mut Csr<f64>, a: &Csr<f64>) {
        |i, j| target[[i, j]] = a[[i, j]]
    }
    let stencil = || {
        let a = Csr::from_entries([1200; 2], grid(40, 30, &NINE)).unwrap();
        check_product(&a);
        assert!(is_stencil(&a));
        a
    };
    let mut edited = stencil();
    edited.retain(|at, _| at != [620, 659]);
    edited.insert([620, 650], 3.0).unwrap();
    check_product(&edited);

    let mut assigned = stencil();
    assign(&mut assigned, &edited);
    check_product(&assigned);
}
