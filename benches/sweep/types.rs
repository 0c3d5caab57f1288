//! Other elements, indices and formats.

use crate::common::Races;
use crate::common::inputs::{dense, fibres, mapped, matrix, numbers, shifted};
use crate::common::plain::{self, rows};
use sparse_runtime::prelude::*;

const SIZE: usize = 50_000;

/// `$value` makes an element from a multiple of 1/512. `$add` and `$mul` are the plain loop's operators.
macro_rules! race_type {
    ($races:ident, $name:literal, $T:ty, $I:ty, $value:expr, $add:expr, $mul:expr) => {{
        #[sparse_kernel]
        fn add(a: &Csr<$T, $I>, b: &Csr<$T, $I>) -> Csr<$T, $I> {
            |i, j| a[[i, j]] + b[[i, j]]
        }
        #[sparse_kernel]
        fn mul(a: &Csr<$T, $I>, b: &Csr<$T, $I>) -> Csr<$T, $I> {
            |i, j| a[[i, j]] * b[[i, j]]
        }
        #[sparse_kernel]
        fn spmv(a: &Csr<$T, $I>, x: &[$T]) -> Vec<$T> {
            |i| sum(|j| a[[i, j]] * x[j])
        }
        let a = matrix([SIZE; 2], 16, 1);
        let [a, b] = [&a, &shifted(&a, 2)].map(|operand| mapped::<$T, $I>(operand, $value));
        let x = Vec::from_iter(dense([SIZE, 1], 3).into_iter().map($value));
        let zero = <$T>::default();
        let sum = |x: Option<$T>, y: Option<$T>| Some($add(x.unwrap_or(zero), y.unwrap_or(zero)));
        let step = |total, j: usize, value| $add(total, $mul(value, x[j]));
        $races.run(concat!("add, ", $name), || add(&a, &b), || plain::merge(rows(&a), rows(&b), sum));
        $races.run(
            concat!("mul, ", $name),
            || mul(&a, &b),
            || plain::merge(rows(&a), rows(&b), |x, y| Some($mul(x?, y?))),
        );
        $races.run(concat!("spmv, ", $name), || spmv(&a, &x), || plain::reduce_rows(rows(&a), zero, step));
    }};
}

macro_rules! race_format {
    ($races:ident, $name:literal, $format:ty, [$($index:ident),*], $a:expr, $b:expr, $merge:expr) => {{
        #[sparse_kernel]
        fn add(a: &$format, b: &$format) -> $format {
            |$($index),*| a[[$($index),*]] + b[[$($index),*]]
        }
        #[sparse_kernel]
        fn mul(a: &$format, b: &$format) -> $format {
            |$($index),*| a[[$($index),*]] * b[[$($index),*]]
        }
        let first: $format = $a;
        let second: $format = $b;
        let sum = |x: Option<f64>, y: Option<f64>| Some(x.unwrap_or(0.0) + y.unwrap_or(0.0));
        $races.run(concat!("add, ", $name), || add(&first, &second), || $merge(&first, &second, sum));
        $races.run(concat!("mul, ", $name), || mul(&first, &second), || $merge(&first, &second, |x: Option<f64>, y: Option<f64>| Some(x? * y?)));
    }};
}

#[sparse_kernel]
fn spmv_csc(a: &Csc<f64>, x: &[f64]) -> Vec<f64> {
    |i| sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
fn spmv_dcsr(a: &Dcsr<f64>, x: &[f64]) -> Vec<f64> {
    |i| sum(|j| a[[i, j]] * x[j])
}

pub fn race_all(races: &mut Races) {
    use std::ops::{Add, Mul};
    race_type!(races, "f32", f32, u32, |x| (x * 16.0).round() as f32, f32::add, f32::mul);
    race_type!(races, "i32", i32, u32, |x| (x * 512.0) as i32, i32::wrapping_add, i32::wrapping_mul);
    race_type!(races, "i8", i8, u32, |x| (x * 64.0) as i8, i8::wrapping_add, i8::wrapping_mul);
    race_type!(races, "complex", Complex<f64>, u32, |x| Complex::new(x, 1.0 - x), Complex::add, Complex::mul);
    race_type!(races, "u64 indices", f64, u64, |x| x, f64::add, f64::mul);
    race_type!(races, "usize indices", f64, usize, |x| x, f64::add, f64::mul);

    let a = matrix([SIZE; 2], 16, 1);
    let x = dense([SIZE, 1], 3).column(0).to_vec();
    let b = shifted(&a, 2);
    let columns: Csc<f64> = a.convert();
    let listed: Dcsr<f64> = a.convert();
    race_format!(races, "Csc", Csc<f64>, [i, j], a.convert(), b.convert(), |a, b, body| plain::merge(
        rows(a),
        rows(b),
        body
    ));
    race_format!(races, "Dcsr", Dcsr<f64>, [i, j], a.convert(), b.convert(), plain::merge_levels);
    races.run("spmv, Csc", || spmv_csc(&columns, &x), || plain::spmv_t(rows(&columns), &x, SIZE));
    races.run(
        "spmv, Dcsr",
        || spmv_dcsr(&listed, &x),
        || {
            let mut y = vec![0.0; SIZE];
            let level = rows(&listed);
            for (row, &i) in listed.coordinates(0).iter().enumerate() {
                y[i as usize] = level.entries(row).map(|(j, value)| value * x[j]).sum();
            }
            y
        },
    );

    let a = fibres([2_000, 3_000, 4_000], 100_000, 4);
    let mut below = numbers(5);
    let moved = a.iter().map(|([i, j, k], x)| ([i, j, if below(2) == 0 { k } else { below(4_000) }], x));
    let b = Csf3::from_entries(a.shape(), moved).expect("the entries are inside the shape");
    race_format!(races, "Csf3", Csf3<f64>, [i, j, k], a, b, plain::merge_levels);
}
