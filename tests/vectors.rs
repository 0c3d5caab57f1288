//! The loops that work in vectors, on rows long enough to fill them, against a dense oracle.
//!
//! Each kernel runs with the widest vectors, with those of AVX2, and with none. The LLVM back end keeps the
//! vectors of a kernel's first call, so the cases differ in which comes first.

mod common;

use common::numbers::numbers;
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;
use std::collections::BTreeMap;

const WIDE_FIRST: [bool; 2] = [false, true];
const NARROW_FIRST: [bool; 2] = [true, false];

fn each_tuning(order: [bool; 2], check: impl Fn()) {
    order.into_iter().for_each(|narrow| Overrides { narrow, ..Overrides::default() }.during(&check));
    Overrides { general: true, ..Overrides::default() }.during(&check);
}

type Entries<T> = BTreeMap<[usize; 2], T>;

const ROWS: usize = 24;
const SPAN: usize = 90;

/// Rows of every length from empty to full, in the last columns of `width`. Some values are zero.
fn entries<T>(seed: u64, width: usize, value: impl Fn(i8) -> T) -> Entries<T> {
    let mut below = numbers(seed);
    let mut entries = Entries::new();
    for i in 0..ROWS {
        let percent = [0, 2, 10, 18, 35, 60, 100][below(7)];
        for j in width - SPAN..width {
            if below(100) < percent {
                entries.insert([i, j], value(below(9) as i8 - 4));
            }
        }
    }
    entries
}

/// What `body` gives wherever any operand has an entry, in order.
fn expected<T: Copy, R, const N: usize>(
    operands: [&Entries<T>; N],
    body: impl Fn([usize; 2], [Option<T>; N]) -> Option<R>,
) -> Vec<([usize; 2], R)> {
    let places = std::collections::BTreeSet::from_iter(operands.iter().flat_map(|operand| operand.keys().copied()));
    places
        .into_iter()
        .filter_map(|at| Some((at, body(at, operands.map(|operand| operand.get(&at).copied()))?)))
        .collect()
}

macro_rules! merges {
    ($($name:ident: $T:ty, $I:ident, $order:ident, $value:expr, $widths:expr;)*) => {$(
        #[test]
        fn $name() {
            #[sparse_kernel]
            fn difference(a: &Csr<$T, $I>, b: &Csr<$T, $I>) -> Csr<$T, $I> {
                |i, j| a[[i, j]] - b[[i, j]]
            }
            #[sparse_kernel]
            fn product(a: &Csr<$T, $I>, b: &Csr<$T, $I>) -> Csr<$T, $I> {
                |i, j| a[[i, j]] * b[[i, j]]
            }
            #[sparse_kernel]
            fn three(a: &Csr<$T, $I>, b: &Csr<$T, $I>, c: &Csr<$T, $I>) -> Csr<$T, $I> {
                |i, j| a[[i, j]] * b[[i, j]] - c[[i, j]]
            }
            for (seed, width) in (0..).step_by(3).zip($widths) {
                let [x, y, z] = &[0, 1, 2].map(|number| entries::<$T>(seed + number, width, $value));
                let [a, b, c] = &[x, y, z].map(|operand| Csr::from_entries([ROWS, width], operand.clone()).unwrap());
                let read = Option::<$T>::unwrap_or_default;
                let both = |x: Option<$T>, y: Option<$T>| Some(x? * y?);
                each_tuning($order, || {
                    assert_eq!(Vec::from_iter(&difference(a, b)), expected([x, y], |_, [x, y]| Some(read(x) - read(y))));
                    assert_eq!(Vec::from_iter(&product(a, b)), expected([x, y], |_, [x, y]| both(x, y)));
                    let body = |_, [x, y, z]: [Option<$T>; 3]| both(x, y).or(z).map(|_| read(both(x, y)) - read(z));
                    assert_eq!(Vec::from_iter(&three(a, b, c)), expected([x, y, z], body));
                });
            }
        }
    )*};
}

// The widths lie on either side of what a lane holds, with a lane's number and without.
merges! {
    bytes_with_short_indices: i8, u16, WIDE_FIRST, |x| x, [SPAN, 1 << 16];
    shorts: i16, u32, NARROW_FIRST, i16::from, [SPAN, 1 << 32];
    singles_with_long_indices: f32, u64, WIDE_FIRST, f32::from, [SPAN, (1 << 31) - 2, 1 << 31, 1 << 40];
    doubles: f64, u32, WIDE_FIRST, f64::from, [SPAN, (1 << 27) - 1, (1 << 27) + 9, (1 << 28) + 9];
    longs: i64, usize, NARROW_FIRST, |x| i64::from(x) * 0x1001_0001, [SPAN, (1 << 28) - 1, (1 << 28) + 9];
    complex: Complex<f64>, u32, WIDE_FIRST, |x| Complex::new(f64::from(x) / 3.0, f64::from(x * x) / 7.0), [SPAN];
}

#[test]
fn bodies_that_filter_and_read_their_indices() {
    #[sparse_kernel]
    fn less(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> {
        |i, j| a[[i, j]] < b[[i, j]]
    }
    #[sparse_kernel]
    fn above(a: &Csr<f64>, x: &[f64]) -> Csr<f64> {
        |i, j| a.get([i, j]).filter(|&value| value > x[j] && i != j / 2)
    }
    #[sparse_kernel]
    fn votes(a: &Csr<f64>, b: &Dcsr<f64>, c: &Csr<f64>, d: &Csr<f64>, x: &[f64]) -> Dcsr<bool> {
        |i, j| (a[[i, j]] + b[[i, j]] + c[[i, j]] + d[[i, j]]) * x[j] > 1.0
    }
    let limits = Vec::from_iter((0..SPAN).map(|j| (j % 5) as f64 - 2.0));
    for seed in [10, 20, 30] {
        let all = &[0, 1, 2, 3].map(|number| entries(seed + number, SPAN, f64::from));
        let [a, b, c, d] = &all.clone().map(|operand| Csr::from_entries([ROWS, SPAN], operand).unwrap());
        each_tuning(NARROW_FIRST, || {
            let is_less = |_, [x, y]: [Option<f64>; 2]| (x.unwrap_or(0.0) < y.unwrap_or(0.0)).then_some(true);
            assert_eq!(Vec::from_iter(&less(a, b)), expected([&all[0], &all[1]], is_less));
            let is_above = |[i, j]: [usize; 2], [x]: [Option<f64>; 1]| x.filter(|&x| x > limits[j] && i != j / 2);
            assert_eq!(Vec::from_iter(&above(a, &limits)), expected([&all[0]], is_above));
            let wins = |[_, j]: [usize; 2], each: [Option<f64>; 4]| {
                (each.iter().flatten().sum::<f64>() * limits[j] > 1.0).then_some(true)
            };
            assert_eq!(Vec::from_iter(&votes(a, &b.convert(), c, d, &limits)), expected(all.each_ref(), wins));
        });
    }
}

#[test]
fn patterns_that_are_equal_for_a_while() {
    #[sparse_kernel]
    fn difference(a: &Csr<i32>, b: &Csr<i32>) -> Csr<i32> {
        |i, j| a[[i, j]] - b[[i, j]]
    }
    let x = entries(70, SPAN, i32::from);
    // Odd rows have their third entry a column earlier, if that is free. They still start and end alike.
    let mut y = Entries::from_iter(x.iter().map(|(&at, value)| (at, value * 3 + 1)));
    for i in (1..ROWS).step_by(2) {
        if let Some((&[_, j], _)) =
            x.range([i, 0]..[i + 1, 0]).nth(2).filter(|(at, _)| !x.contains_key(&[i, at[1] - 1]))
        {
            let value = y.remove(&[i, j]).unwrap();
            y.insert([i, j - 1], value);
        }
    }
    assert!(x.keys().ne(y.keys()));
    let [a, b] = [&x, &y].map(|operand| Csr::from_entries([ROWS, SPAN], operand.clone()).unwrap());
    let wanted = expected([&x, &y], |_, [x, y]| Some(x.unwrap_or(0) - y.unwrap_or(0)));
    each_tuning(WIDE_FIRST, || assert_eq!(Vec::from_iter(&difference(&a, &b)), wanted));
}

#[test]
fn a_workspace_sorts_rows_of_every_length() {
    #[sparse_kernel]
    fn routes(a: &Csr<i32>, b: &Csr<i32>) -> Csr<i32> {
        |i, j| min(|k| Some(a.get([i, k])? + b.get([k, j])?))
    }
    // Rows grow and then shrink, so that they are sorted, scanned, tallied directly, and sorted again.
    const WIDTH: usize = 6000;
    let mut below = numbers(7);
    let lengths = (0..40).chain([100, 200, 400, 1500]).chain([1; 40]).chain([17, 33]);
    let mut x = Entries::new();
    let mut y = Entries::new();
    y.extend((0..WIDTH).map(|entry| ([entry / 3, below(WIDTH)], below(99) as i32)));
    for (i, length) in lengths.enumerate() {
        x.extend((0..length).map(|_| ([i, below(WIDTH / 3)], below(99) as i32)));
    }
    let mut least = Entries::new();
    for (&[i, k], first) in &x {
        for (&[_, j], second) in y.range([k, 0]..[k + 1, 0]) {
            least.entry([i, j]).and_modify(|old: &mut i32| *old = (first + second).min(*old)).or_insert(first + second);
        }
    }
    let a = Csr::from_entries([90, WIDTH / 3], x).unwrap();
    let b = Csr::from_entries([WIDTH / 3, WIDTH], y).unwrap();
    each_tuning(WIDE_FIRST, || assert_eq!(Entries::from_iter(&routes(&a, &b)), least));
}

#[test]
fn a_workspace_keeps_its_terms_when_its_array_takes_over() {
    #[sparse_kernel(strict)]
    fn step(a: &Csr<i32>, x: &SparseVec<i32>) -> SparseVec<i32> {
        |j| sum(|i| x[i] * a[[i, j]])
    }
    // The fewest terms stay in the first table, more make it grow, and the most go on in the array.
    const WIDTH: usize = 100_000;
    let mut below = numbers(3);
    let links = Entries::from_iter((0..20_000).map(|entry| ([entry / 10, below(WIDTH / 11) * 11], below(9) as i32)));
    let a = Csr::from_entries([2000, WIDTH], links.clone()).unwrap();
    for rows in [0, 1, 13, 14, 60, 400, 2000] {
        let x = SparseVec::from_entries([2000], (0..rows).map(|i| ([i], i as i32))).unwrap();
        let mut sums = BTreeMap::new();
        for (&[i, j], value) in links.range(..[rows, 0]) {
            *sums.entry([j]).or_insert(0) += i as i32 * value;
        }
        each_tuning(WIDE_FIRST, || assert_eq!(Vec::from_iter(&step(&a, &x)), Vec::from_iter(sums.clone())));
    }
}

#[test]
fn dense_rows_of_every_width() {
    #[sparse_kernel]
    fn spmm(a: &Csr<f64>, v: &Array2<f64>) -> Array2<f64> {
        |i, k| sum(|j| a[[i, j]] * v[[j, k]])
    }
    #[sparse_kernel]
    fn sddmm(a: &Csr<f64>, u: &Array2<f64>, v: &Array2<f64>) -> Csr<f64> {
        |i, j| a[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]])
    }
    let a = Csr::from_entries([ROWS, SPAN], entries(40, SPAN, f64::from)).unwrap();
    for width in [1, 3, 4, 7, 16, 21, 32, 55] {
        let [u, v] =
            [ROWS, SPAN].map(|rows| Array2::from_shape_fn([rows, width], |(i, k)| ((i * 7 + k * k) % 11) as f64));
        let product = a.to_dense().dot(&v);
        let dots = a.to_dense() * u.dot(&v.t());
        each_tuning(WIDE_FIRST, || {
            assert_eq!((spmm(&a, &v), sddmm(&a, &u, &v).to_dense()), (product.clone(), dots.clone()))
        });
    }
}

#[test]
fn steps_that_share_a_dense_sum_keep_their_order() {
    #[sparse_kernel]
    fn kept(a: &Csr<f32>, u: &Array2<f32>, v: &Array2<f32>) -> Csr<f32> {
        |i, j| {
            let dot = a[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]]);
            if dot > 0.0 { dot } else { 0.0 }
        }
    }
    #[sparse_kernel]
    fn row_maxima(a: &Csr<f32>, u: &Array2<f32>, v: &Array2<f32>) -> Vec<f32> {
        |i| max(|j| (a[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]])).abs())
    }
    #[sparse_kernel]
    fn column_sums(a: &Csr<f32>, u: &Array2<f32>, v: &Array2<f32>) -> Vec<f32> {
        |j| sum(|i| (a[[i, j]] * sum(|k| u[[i, k]] * v[[j, k]])).abs())
    }
    let a = Csr::from_entries([ROWS, SPAN], entries(60, SPAN, f32::from)).unwrap();
    for width in [0, 2, 4, 11, 24] {
        let [u, v] =
            [ROWS, SPAN].map(|rows| Array2::from_shape_fn([rows, width], |(i, k)| ((i * 7 + k * k) % 11) as f32));
        let dots = a.to_dense() * u.dot(&v.t());
        let sizes = dots.mapv(f32::abs);
        each_tuning(NARROW_FIRST, || {
            assert_eq!(kept(&a, &u, &v).to_dense(), dots.mapv(|dot| dot.max(0.0)));
            assert_eq!(
                row_maxima(&a, &u, &v),
                Vec::from_iter(sizes.outer_iter().map(|row| row.fold(0.0, |x, y| y.max(x))))
            );
            assert_eq!(column_sums(&a, &u, &v), Array1::ones(ROWS).dot(&sizes).to_vec());
        });
    }
}

#[test]
fn a_scatter_reduces_each_term_once() {
    #[sparse_kernel]
    fn add_columns(y: &mut [f64], a: &Csr<f64>, x: &[f64]) {
        |j| y[j] += sum(|i| a[[i, j]] * x[i])
    }
    let a = Csr::from_entries([ROWS, SPAN], entries(50, SPAN, f64::from)).unwrap();
    let x = Array1::from_shape_fn(ROWS, |i| i as f64 + 1.0);
    each_tuning(WIDE_FIRST, || {
        let mut y = [0.5; SPAN];
        add_columns(&mut y, &a, x.as_slice().unwrap());
        assert_eq!(y[..], (x.dot(&a.to_dense()) + 0.5).to_vec());
    });
}
