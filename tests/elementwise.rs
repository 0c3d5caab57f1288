//! Arithmetic, comparisons, `Filled` and plain sums, over `Dense` and `Compressed` levels.

mod common;

use common::*;
use sparse_runtime::prelude::*;

#[test]
fn sparse_cmp() {
    #[sparse_kernel]
    fn all_dense(a: &Array2<f64>, b: &Array2<f64>) -> Array2<i8> {
        |i, j| cmp::ult(a[[i, j]], b[[i, j]]) as i8
    }
    #[sparse_kernel]
    fn left_sparse(a: &Dcsr<f64>, b: &Array2<f64>) -> Dcsr<i8> {
        |i, j| cmp::ult(a[[i, j]], b[[i, j]]) as i8
    }
    #[sparse_kernel]
    fn all_sparse(a: &Dcsr<f64>, b: &Dcsr<f64>) -> Dcsr<i8> {
        |i, j| cmp::ult(a[[i, j]], b[[i, j]]) as i8
    }
    let a = array![[0., 0., 1.5, 1.], [0., 3.5, 0., 0.], [1., 5., 2., 0.], [1., 0.5, 0., 0.]];
    let b = array![[0., 1.5, 1., 1.5], [3.5, 0., 0., 0.], [5., 2., 0., 2.], [0.5, 0., 0., 0.]];
    let expected = array![[0, 1, 0, 1], [1, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0]];
    assert_eq!(all_dense(&a, &b), expected);
    let sparse = Dcsr::from_dense(&a);
    for c in [left_sparse(&sparse, &b), all_sparse(&sparse, &Dcsr::from_dense(&b))] {
        assert_eq!(c.to_dense(), expected);
        // `false` is not stored, so the last row has no entry at either level.
        assert_eq!(c.coordinates(0), [0, 1, 2]);
        assert_eq!(c.values(), [1; 5]);
    }
}

/// Two 32 x 16 operands with empty rows, negatives, ties, infinities and NaNs.
fn operands_32_by_16() -> (Array2<f32>, Array2<f32>) {
    const CYCLE: [f32; 11] = [0., -2., 0., 1.5, f32::NAN, 0., 3., 0., -0.5, f32::INFINITY, 0.];
    let operand = |empty: usize, step: usize| {
        let value = |i, j| if i % empty == 1 { 0.0 } else { CYCLE[(i * step + j * (step + 1)) % 11] };
        Array2::from_shape_fn((32, 16), |(i, j)| value(i, j))
    };
    (operand(3, 4), operand(5, 2))
}

/// The target starts out `true`, so a kernel that skips absent entries is caught.
macro_rules! unordered_less {
    ($($name:ident: $outer:ident, $inner:ident, $right:ident, $load:expr;)+) => {$(
        #[test]
        fn $name() {
            #[sparse_kernel]
            fn less(
                x: &mut Array2<bool>,
                a: &Tensor<f32, ($outer<0>, $inner<1>)>,
                b: &$right<f32>,
            ) {
                |i, j| x[[i, j]] = cmp::ult(a[[i, j]], b[[i, j]])
            }
            let (a, b) = operands_32_by_16();
            let holds = |at: (usize, usize)| a[at].is_nan() || b[at].is_nan() || a[at] < b[at];
            let expected = Array2::from_shape_fn((32, 16), holds);
            let mut x = Array2::from_elem((32, 16), true);
            less(&mut x, &Tensor::from_dense(&a), &$load(&b));
            assert_eq!(x, expected);
        }
    )+};
}

unordered_less! {
    cmp_dd: Dense, Dense, Array2, Array2::clone;
    cmp_ds: Dense, Compressed, Array2, Array2::clone;
    cmp_sd: Compressed, Dense, Array2, Array2::clone;
    cmp_ss: Compressed, Compressed, Array2, Array2::clone;
    cmp_ss_ss: Compressed, Compressed, Dcsr, Dcsr::from_dense;
}

#[test]
fn sparse_abs_of_floats() {
    #[sparse_kernel]
    fn magnitude(a: &SparseVec<f64>) -> SparseVec<f64> {
        |i| a[i].abs()
    }
    let x = magnitude(&SparseVec::from_entries([32], special_floats()).unwrap());
    assert_eq!(x.coordinates(0), [0, 3, 5, 11, 13, 17, 18, 20, 21, 28, 29, 31]);
    let expected = "[1.5, 1.5, 10.2, 11.3, 1.0, 1.0, NaN, NaN, inf, inf, 0.0, 0.0]";
    assert_eq!(format!("{:?}", x.values()), expected);
    assert!(x.values().iter().all(|value| value.is_sign_positive()));
}

#[test]
fn sparse_abs_of_integers() {
    #[sparse_kernel]
    fn magnitude(a: &SparseVec<i32>) -> SparseVec<i32> {
        |i| a[i].abs()
    }
    let at = [[0, 3, 5, 11, 13, 17, 18, 21, 31]];
    let values = [i32::MIN, -2147483647, -1000, -1, 0, 1, 1000, 2147483646, 2147483647];
    let x = magnitude(&SparseVec::from_entries([32], entries(at, values)).unwrap());
    let expected = [i32::MIN, 2147483647, 1000, 1, 0, 1, 1000, 2147483646, 2147483647];
    assert_stored(x.iter(), at, expected);
}

/// Operand states, `None` for absent, and how each (row) relates to each (column).
/// `?` is unordered. The relations are written out by hand, never computed.
struct Relations<T, const N: usize>([(Option<T>, &'static str); N]);

const FLOATS: Relations<f64, 7> = Relations([
    (None, /*                */ "===><?<"),
    (Some(0.0), /*           */ "===><?<"),
    (Some(-0.0), /*          */ "===><?<"),
    (Some(-2.5), /*          */ "<<<=<?<"),
    (Some(1.5), /*           */ ">>>>=?<"),
    (Some(f64::NAN), /*      */ "???????"),
    (Some(f64::INFINITY), /* */ ">>>>>?="),
]);

const SIGNED: Relations<i32, 6> = Relations([
    (None, /*           */ "==><><"),
    (Some(0), /*        */ "==><><"),
    (Some(-3), /*       */ "<<=<><"),
    (Some(7), /*        */ ">>>=><"),
    (Some(i32::MIN), /* */ "<<<<=<"),
    (Some(i32::MAX), /* */ ">>>>>="),
]);

/// The last two would be negative if compared as signed.
const UNSIGNED: Relations<u32, 5> = Relations([
    (None, /*           */ "==<<<"),
    (Some(0), /*        */ "==<<<"),
    (Some(7), /*        */ ">>=<<"),
    (Some(1 << 31), /*  */ ">>>=<"),
    (Some(u32::MAX), /* */ ">>>>="),
]);

impl<T: Copy, const N: usize> Relations<T, N> {
    /// An operand that takes its state from the row (0) or from the column (1).
    fn operand(&self, dimension: usize) -> Entries<T, 2> {
        let everywhere = (0..N * N).map(|k| [k / N, k % N]);
        everywhere.filter_map(|at| Some((at, self.0[at[dimension]].0?))).collect()
    }

    fn truth(&self, holds_for: &str) -> Array2<bool> {
        Array2::from_shape_fn((N, N), |(i, j)| holds_for.contains(&self.0[i].1[j..=j]))
    }
}

/// What a result with this fill should store.
fn differing(truth: &Array2<bool>, fill: bool) -> Entries<bool, 2> {
    truth.indexed_iter().filter(|(_, x)| **x != fill).map(|((i, j), &x)| ([i, j], x)).collect()
}

macro_rules! comparison {
    ($name:ident, $t:ident, $right:ident, $predicate:ident, $($result:tt)+) => {
        #[sparse_kernel]
        fn $name(a: &Csr<$t>, b: &$right<$t>) -> $($result)+ {
            |i, j| cmp::$predicate(a[[i, j]], b[[i, j]])
        }
    };
    ($name:ident, $t:ident, $right:ident, $operator:tt, $($result:tt)+) => {
        #[sparse_kernel]
        fn $name(a: &Csr<$t>, b: &$right<$t>) -> $($result)+ {
            |i, j| a[[i, j]] $operator b[[i, j]]
        }
    };
}

/// One test for each comparison, given the relations it holds for. Those marked `sparse` are false
/// between two absent entries, so they can also return a plain `Csr<bool>`.
macro_rules! truth_tables {
    ($t:ident, $table:ident: $($name:ident $op:tt $holds_for:literal $($sparse:ident)?,)+) => {$(
        #[test]
        fn $name() {
            let truth = $table.truth($holds_for);
            let load = |side| Csr::<$t>::from_entries([truth.nrows(); 2], $table.operand(side));
            let a = load(0).unwrap();
            let b = load(1).unwrap();

            comparison!(dense, $t, Csr, $op, Array2<bool>);
            assert_eq!(dense(&a, &b), truth);

            comparison!(mixed, $t, Array2, $op, Csr<bool>);
            assert_eq!(Vec::from_iter(mixed(&a, &b.to_dense()).iter()), differing(&truth, false));

            comparison!(filled, $t, Csr, $op, Filled<Csr<bool>>);
            let c = filled(&a, &b);
            assert_eq!(c.fill(), truth[[0, 0]]);
            assert_eq!(c.to_dense(), truth);
            assert_eq!(Vec::from_iter(c.stored().iter()), differing(&truth, c.fill()));
            $(
                comparison!($sparse, $t, Csr, $op, Csr<bool>);
                assert_eq!(Vec::from_iter($sparse(&a, &b).iter()), differing(&truth, false));
            )?
        }
    )+};
}

truth_tables! { f64, FLOATS:
    float_oeq oeq "=",          float_ueq ueq "=?",
    float_ogt ogt ">" sparse,   float_ugt ugt ">?" sparse,
    float_oge oge ">=",         float_uge uge ">=?",
    float_olt olt "<" sparse,   float_ult ult "<?" sparse,
    float_ole ole "<=",         float_ule ule "<=?",
    float_one one "<>" sparse,  float_une une "<>?" sparse,
    float_ord ord "<=>",        float_uno uno "?" sparse,
    float_lt < "<" sparse,      float_le <= "<=",
    float_gt > ">" sparse,      float_ge >= ">=",
    float_ne != "<>?" sparse,   float_eq == "=",
}

truth_tables! { i32, SIGNED:
    signed_lt < "<" sparse,     signed_le <= "<=",
    signed_gt > ">" sparse,     signed_ge >= ">=",
    signed_ne != "<>" sparse,   signed_eq == "=",
}

truth_tables! { u32, UNSIGNED:
    unsigned_lt < "<" sparse,   unsigned_le <= "<=",
    unsigned_gt > ">" sparse,   unsigned_ge >= ">=",
    unsigned_ne != "<>" sparse, unsigned_eq == "=",
}

#[test]
fn sparse_vector_ops() {
    #[sparse_kernel]
    fn doubled(a: &SparseVec<f64>) -> SparseVec<f64> {
        |i| a[i] * 2.0
    }
    #[sparse_kernel]
    fn add(a: &SparseVec<f64>, b: &SparseVec<f64>) -> SparseVec<f64> {
        |i| a[i] + b[i]
    }
    #[sparse_kernel]
    fn multiply(a: &SparseVec<f64>, b: &SparseVec<f64>) -> SparseVec<f64> {
        |i| a[i] * b[i]
    }
    #[sparse_kernel]
    fn multiply_dense(a: &SparseVec<f64>, b: &SparseVec<f64>) -> Tensor<f64, (Dense<0>,)> {
        |i| a[i] * b[i]
    }
    #[sparse_kernel]
    fn dot(start: f64, a: &SparseVec<f64>, b: &SparseVec<f64>) -> f64 {
        start + sum(|i| a[i] * b[i])
    }
    let a = doubled(&SparseVec::from_entries([32], first_vector()).unwrap());
    let b = SparseVec::from_entries([32], second_vector()).unwrap();
    let at = [[0, 3, 11, 17, 20, 21, 28, 29, 31]];
    assert_stored(a.iter(), at, [2., 4., 6., 8., 10., 12., 14., 16., 18.]);

    let union = [[0, 1, 3, 4, 10, 11, 16, 17, 18, 20, 21, 28, 29, 31]];
    let sums = [2., 11., 16., 13., 14., 6., 15., 8., 16., 10., 29., 32., 35., 38.];
    assert_stored(add(&a, &b).iter(), union, sums);
    let products = multiply(&a, &b);
    assert_stored(products.iter(), [[3, 21, 28, 29, 31]], [48., 204., 252., 304., 360.]);
    assert_eq!(multiply_dense(&a, &b).values(), products.to_dense().to_vec());
    assert_close(&[dot(1.1, &a, &b)], &[1169.1]);
}

#[test]
fn sparse_cast() {
    macro_rules! cast {
        ($input:ident: $from:ident $(as $via:ident)* => $to:ident) => {{
            #[sparse_kernel]
            fn cast(a: &SparseVec<$from>) -> Vec<$to> {
                |i| a[i] $(as $via)* as $to
            }
            cast(&SparseVec::from_dense(&$input))
        }};
    }
    #[sparse_kernel]
    fn bits(a: &SparseVec<f32>) -> Vec<i32> {
        |i| a[i].to_bits() as i32
    }
    let ints = array![-4, -3, -2, -1, 0, 1, 2, 3, 4, 305];
    let singles = array![-4.4, -3.3, -2.2, -1.1, 0.0, 1.1, 2.2, 3.3, 4.4, 305.5];
    let doubles = array![-4.4, -3.3, -2.2, -1.1, 0.0, 1.1, 2.2, 3.3, 4.4, 305.5];
    let large = array![4294967295., 4294967294., 4294967293., 4294967292., 0., 1.1, 2.2, 3.3, 4.4, 305.5];

    assert_eq!(cast!(ints: i32 => f32), [-4., -3., -2., -1., 0., 1., 2., 3., 4., 305.]);
    assert_eq!(cast!(ints: i32 => i64), [-4, -3, -2, -1, 0, 1, 2, 3, 4, 305]);
    assert_eq!(cast!(ints: i32 => i8), [-4, -3, -2, -1, 0, 1, 2, 3, 4, 49]);
    let top = 4294967296.;
    assert_eq!(cast!(ints: i32 as u32 => f32), [top, top, top, top, 0., 1., 2., 3., 4., 305.]);
    let widened = [4294967292, 4294967293, 4294967294, 4294967295, 0, 1, 2, 3, 4, 305];
    assert_eq!(cast!(ints: i32 as u32 => i64), widened);
    assert_eq!(cast!(singles: f32 => i32), [-4, -3, -2, -1, 0, 1, 2, 3, 4, 305]);
    assert_close(&cast!(singles: f32 => f64), &doubles);
    assert_eq!(cast!(doubles: f64 => f32), singles.to_vec());
    let truncated = [4294967295, 4294967294, 4294967293, 4294967292, 0, 1, 2, 3, 4, 305];
    assert_eq!(cast!(large: f64 => u32), truncated);
    let x = bits(&SparseVec::from_dense(&singles));
    assert_eq!(x[..5], [-1064514355, -1068289229, -1072902963, -1081291571, 0]);
    assert_eq!(x[5..], [1066192077, 1074580685, 1079194419, 1082969293, 1134084096]);
}

#[test]
fn sparse_index_of_vectors() {
    #[sparse_kernel]
    fn times(a: &SparseVec<i64>) -> SparseVec<i64> {
        |i| a[i] * i as i64
    }
    #[sparse_kernel(allow_dense)]
    fn plus(a: &SparseVec<i64>) -> SparseVec<i64> {
        |i| a[i] + i as i64
    }
    let few = SparseVec::from_entries([8], [([2], 10), ([4], 20)]).unwrap();
    let full = SparseVec::from_dense(&array![1, 2, 4, 8, 16, 32, 64, 128]);
    assert_stored(times(&few).iter(), [[2, 4]], [20, 80]);
    assert_eq!(plus(&few).to_dense(), array![0, 1, 12, 3, 24, 5, 6, 7]);
    assert_eq!(times(&full).values(), [0, 2, 8, 24, 64, 160, 384, 896]);
    assert_eq!(plus(&full).values(), [1, 3, 6, 11, 20, 37, 70, 135]);
}

#[test]
fn sparse_index_of_matrices() {
    #[sparse_kernel]
    fn times(a: &Dcsr<i64>) -> Dcsr<i64> {
        |i, j| j as i64 * (i as i64 * a[[i, j]])
    }
    #[sparse_kernel(allow_dense)]
    fn plus_row(a: &Dcsr<f32>) -> Dcsr<f32> {
        |i, j| a[[i, j]] + i as f32
    }
    let few = Dcsr::from_entries([3, 4], [([1, 1], 10), ([2, 3], 20)]).unwrap();
    let full = Dcsr::from_dense(&array![[1, 1, 1, 1], [1, 2, 1, 1], [1, 1, 3, 4]]);
    assert_stored(times(&few).iter(), [[1, 2], [1, 3]], [10, 120]);
    assert_eq!(times(&full).values(), [0, 0, 0, 0, 0, 2, 2, 3, 0, 2, 12, 24]);
    let a = Dcsr::from_entries([2, 3], [([0, 1], 10.), ([1, 2], 41.)]).unwrap();
    assert_eq!(plus_row(&a).to_dense(), array![[0., 10., 0.], [1., 1., 42.]]);
}

#[test]
fn dense_output() {
    #[sparse_kernel]
    fn doubled(a: &Csr<f64>) -> Tensor<f64, (Dense<0>, Dense<1>)> {
        |i, j| a[[i, j]] * 2.0
    }
    let x = doubled(&Csr::from_entries([5, 5], square_matrix()).unwrap());
    let expected = [
        [2., 0., 0., 2.8, 0.],
        [0., 4., 0., 0., 5.],
        [0., 0., 6., 0., 0.],
        [8.2, 0., 0., 8., 0.],
        [0., 10.4, 0., 0., 10.],
    ];
    assert_eq!(x.values(), expected.as_flattened());
}

#[test]
fn sparse_semiring_select() {
    #[sparse_kernel]
    fn choose(mask: &Array2<bool>, a: &Dcsr<f64>, b: &Dcsr<f64>) -> Dcsr<f64> {
        |i, j| if mask[[i, j]] { a[[i, j]] } else { b[[i, j]] }
    }
    let diagonal = Array2::from_shape_fn((5, 5), |(i, j)| i == j);
    let a = entries([[0, 1, 2, 3, 4], [0, 1, 2, 3, 4]], [0.1, 1.1, 2.1, 3.1, 4.1]);
    let b = entries([[0, 1, 2, 3, 4], [1, 2, 3, 4, 4]], [1.1, 2.2, 3.3, 4.4, 5.5]);
    let [a, b] = [a, b].map(|x| Dcsr::from_entries([5, 5], x).unwrap());
    let at = [[0, 0, 1, 1, 2, 2, 3, 3, 4], [0, 1, 1, 2, 2, 3, 3, 4, 4]];
    let values = [0.1, 1.1, 1.1, 2.2, 2.1, 3.3, 3.1, 4.4, 4.1];
    assert_stored(choose(&diagonal, &a, &b).iter(), at, values);
}

#[test]
fn sparse_dot() {
    #[sparse_kernel]
    fn dot(a: &SparseVec<f32>, b: &SparseVec<f32>) -> f32 {
        sum(|i| a[i] * b[i])
    }
    let a = entries([[0, 1, 22, 23, 1022]], [1., 2., 3., 4., 5.]);
    let b = entries([[22, 1022, 1023]], [6., 7., 8.]);
    let [a, b] = [a, b].map(|x| SparseVec::from_entries([1024], x).unwrap());
    assert_eq!(dot(&a, &b), 53.0);
}

#[test]
fn sparse_sum() {
    #[sparse_kernel]
    fn total(a: &Dcsr<f64>) -> f64 {
        sum(|i, j| a[[i, j]])
    }
    let a = entries([[0, 0, 1, 1, 2, 3, 4], [0, 2, 1, 3, 2, 3, 4]], [5., 4.1, 3., 2., 1., 4., 5.]);
    assert_close(&[total(&Dcsr::from_entries([5, 5], a).unwrap())], &[24.1]);
}

#[test]
fn sparse_matvec() {
    #[sparse_kernel]
    fn accumulate(y: &mut [i32], a: &Csr<i32>, x: &[i32]) {
        |i| y[i] += sum(|j| a[[i, j]] * x[j])
    }
    let a = Csr::from_entries([4, 256], wide_matrix()).unwrap();
    let x = Vec::from_iter(1..=256);
    let mut y = [0; 4];
    accumulate(&mut y, &a, &x);
    assert_eq!(y, [889, 1514, -21, -3431]);
    accumulate(&mut y, &a, &x);
    assert_eq!(y, [1778, 3028, -42, -6862]);
}

#[test]
fn rule_an_absent_factor_cancels_nan_but_a_stored_zero_does_not() {
    #[sparse_kernel]
    fn multiply(a: &SparseVec<f64>, x: &[f64]) -> Vec<f64> {
        |i| a[i] * x[i]
    }
    let a = SparseVec::from_entries([4], [([2], 0.0), ([3], 2.0)]).unwrap();
    let y = multiply(&a, &[f64::NAN, f64::INFINITY, f64::INFINITY, 4.0]);
    assert_eq!((y[0], y[1], y[2].is_nan(), y[3]), (0.0, 0.0, true, 8.0));
}

#[test]
fn rule_an_absent_dividend_stays_absent() {
    #[sparse_kernel]
    fn divide_rows(a: &Csr<f64>, by: &[f64]) -> Csr<f64> {
        |i, j| a[[i, j]] / by[i]
    }
    let x = divide_rows(&Csr::from_dense(&array![[1., 3.], [0., 0.], [0., 5.]]), &[4., 0., 0.]);
    assert_eq!([x.get([0, 0]), x.get([0, 1])], [Some(0.25), Some(0.75)]);
    assert_eq!(x.get([2, 1]), Some(f64::INFINITY));
    assert_eq!(x.nnz(), 3);
}

#[test]
fn rule_computed_zeros_are_stored_unless_dropped() {
    #[sparse_kernel]
    fn keeping(a: &SparseVec<i32>, b: &SparseVec<i32>) -> SparseVec<i32> {
        |i| a[i] - b[i]
    }
    #[sparse_kernel(drop_zeros)]
    fn dropping(a: &SparseVec<i32>, b: &SparseVec<i32>) -> SparseVec<i32> {
        |i| a[i] - b[i]
    }
    let a = SparseVec::from_dense(&array![5, 0, 0, i32::MIN]);
    let b = SparseVec::from_dense(&array![5, 0, 2, 1]);
    assert_stored(keeping(&a, &b).iter(), [[0, 2, 3]], [0, -2, i32::MAX]);
    assert_stored(dropping(&a, &b).iter(), [[2, 3]], [-2, i32::MAX]);
}

#[test]
fn rule_a_result_that_would_densify_is_an_error() {
    #[sparse_kernel]
    fn above(a: &Csr<f64>, threshold: f64) -> Result<Csr<bool>, Error> {
        |i, j| a[[i, j]] > threshold
    }
    #[sparse_kernel]
    fn above_by_row(a: &Csr<f64>, thresholds: &[f64]) -> Result<Csr<bool>, Error> {
        |i, j| a[[i, j]] > thresholds[i]
    }
    #[sparse_kernel]
    fn plus_column(a: &Csr<f64>) -> Result<Csr<f64>, Error> {
        |i, j| a[[i, j]] + j as f64
    }
    let a = Csr::from_dense(&array![[2., 0.], [-3., 0.5]]);
    assert_stored(above_by_row(&a, &[3., 0.]).unwrap().iter(), [[1], [1]], [true]);
    assert!(matches!(above_by_row(&a, &[-1., 0.]), Err(Error::Densifies { .. })));
    assert!(matches!(plus_column(&a), Err(Error::Densifies { .. })));
    assert_stored(above(&a, 1.0).unwrap().iter(), [[0], [0]], [true]);
    assert!(matches!(above(&a, -1.0), Err(Error::Densifies { .. })));
}

#[test]
fn rule_extents_must_agree() {
    #[sparse_kernel]
    fn add(a: &SparseVec<i32>, b: &[i32]) -> Result<Vec<i32>, Error> {
        |i| a[i] + b[i]
    }
    let a = SparseVec::from_dense(&array![0, 4, 0]);
    assert_eq!(add(&a, &[1, 2, 3]).unwrap(), [1, 6, 3]);
    assert!(matches!(add(&a, &[1, 2]), Err(Error::Shape { .. })));
    assert!(matches!(add(&a, &[1, 2, 3, 4]), Err(Error::Shape { .. })));
}

#[test]
fn rule_a_fill_passes_from_kernel_to_kernel() {
    #[sparse_kernel]
    fn plus_one(a: &Csr<f64>) -> Filled<Csr<f64>> {
        |i, j| a[[i, j]] + 1.0
    }
    #[sparse_kernel]
    fn multiply(a: &Filled<Csr<f64>>, b: &Csr<f64>) -> Array2<f64> {
        |i, j| a[[i, j]] * b[[i, j]]
    }
    let x = plus_one(&Csr::from_dense(&array![[2., 0., 0.], [0., -1., 0.]]));
    assert_eq!(x.fill(), 1.0);
    assert_stored(x.stored().iter(), [[0, 1], [0, 1]], [3., 0.]);
    let b = Csr::from_dense(&array![[5., 7., 0.], [0., 4., 0.]]);
    assert_eq!(multiply(&x, &b), array![[15., 7., 0.], [0., 0., 0.]]);
}

#[test]
fn rule_integer_division_by_zero_is_an_error_only_where_it_is_evaluated() {
    #[sparse_kernel]
    fn divide(a: &SparseVec<i32>, by: &[i32]) -> Result<SparseVec<i32>, Error> {
        |i| a[i] / by[i]
    }
    #[sparse_kernel]
    fn guarded(a: &SparseVec<i32>, by: &[i32]) -> Result<Vec<i32>, Error> {
        |i| if by[i] == 0 { -1 } else { a[i] / by[i] }
    }
    let a = SparseVec::from_dense(&array![-7, 0, 9]);
    assert_stored(divide(&a, &[2, 0, 3]).unwrap().iter(), [[0, 2]], [-3, 3]);
    assert!(matches!(divide(&a, &[2, 1, 0]), Err(Error::DivisionByZero { .. })));
    assert_eq!(guarded(&a, &[2, 1, 0]).unwrap(), [-3, 0, -1]);
}
