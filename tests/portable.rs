//! Known answers with only 32-bit elements, which every device has.

mod common;

use common::*;
use sparse_runtime::prelude::*;
use std::cmp::Ordering;

/// Runs a kernel on the local variables that are named like its parameters.
macro_rules! call {
    (($($name:ident: $format:ident<$t:ident>),+) -> [$($result:tt)+] $body:tt) => {{
        #[sparse_kernel]
        fn kernel($($name: &$format<$t>),+) -> Result<$($result)+, Error> $body
        kernel($(&$name),+)
    }};
}

#[test]
fn unordered_less_of_4_by_4() {
    let a = array![[0., 0., 1.5, 1.], [0., 3.5, 0., 0.], [1., 5., 2., 0.], [1., 0.5, 0., 0.]];
    let d = array![[0., 1.5, 1., 1.5], [3.5, 0., 0., 0.], [5., 2., 0., 2.], [0.5, 0., 0., 0.]];
    let a = Dcsr::from_dense(&a);
    let b = Dcsr::from_dense(&d);
    let sparse = call!((a: Dcsr<f32>, b: Dcsr<f32>) -> [Dcsr<i32>] {
        |i, j| cmp::ult(a[[i, j]], b[[i, j]]) as i32
    });
    let mixed = call!((a: Dcsr<f32>, d: Array2<f32>) -> [Dcsr<i32>] {
        |i, j| cmp::ult(a[[i, j]], d[[i, j]]) as i32
    });
    for x in [sparse, mixed] {
        assert_stored(x.unwrap().iter(), [[0, 0, 1, 2, 2], [1, 3, 0, 0, 3]], [1; 5]);
    }
}

/// `None` is an absent entry.
const FLOATS: [Option<f32>; 7] =
    [None, Some(0.), Some(-0.), Some(-2.5), Some(1.5), Some(f32::NAN), Some(f32::INFINITY)];
const SIGNED: [Option<i32>; 6] = [None, Some(0), Some(-3), Some(7), Some(i32::MIN), Some(i32::MAX)];
const UNSIGNED: [Option<u32>; 5] = [None, Some(0), Some(7), Some(1 << 31), Some(u32::MAX)];

/// An operand that takes its state from the row (0) or from the column (1).
fn operand<T: Copy>(states: &[Option<T>], dimension: usize) -> Entries<T, 2> {
    let everywhere = (0..states.len().pow(2)).map(|k| [k / states.len(), k % states.len()]);
    everywhere.filter_map(|at| Some((at, states[at[dimension]]?))).collect()
}

/// Whether each state relates to each other in one of the given ways. `?` is unordered.
fn truth<T: Copy + Default + PartialOrd>(states: &[Option<T>], holds_for: &str) -> Array2<bool> {
    Array2::from_shape_fn([states.len(); 2], |(i, j)| {
        let [x, y] = [i, j].map(|k| states[k].unwrap_or_default());
        holds_for.contains(match x.partial_cmp(&y) {
            Some(Ordering::Less) => '<',
            Some(Ordering::Equal) => '=',
            Some(Ordering::Greater) => '>',
            None => '?',
        })
    })
}

macro_rules! compare {
    ($t:ident, $a:ident, $b:ident, $predicate:ident) => {
        call!(($a: Csr<$t>, $b: Csr<$t>) -> [Filled<Csr<bool>>] {
            |i, j| cmp::$predicate($a[[i, j]], $b[[i, j]])
        })
    };
    ($t:ident, $a:ident, $b:ident, $operator:tt) => {
        call!(($a: Csr<$t>, $b: Csr<$t>) -> [Filled<Csr<bool>>] {
            |i, j| $a[[i, j]] $operator $b[[i, j]]
        })
    };
}

macro_rules! truth_tables {
    ($t:ident, $states:ident: $($name:ident $op:tt $holds_for:literal,)+) => {$(
        #[test]
        fn $name() {
            let load = |side| Csr::from_entries([$states.len(); 2], operand(&$states, side));
            let a = load(0).unwrap();
            let b = load(1).unwrap();
            let truth = truth(&$states, $holds_for);
            let x = compare!($t, a, b, $op).unwrap();
            assert_eq!(x.to_dense(), truth);
            assert_eq!(x.fill(), truth[[0, 0]]);
            assert_eq!(x.stored().nnz(), truth.iter().filter(|&&holds| holds != x.fill()).count());
        }
    )+};
}

truth_tables! { f32, FLOATS:
    float_oeq oeq "=",   float_ueq ueq "=?",   float_ogt ogt ">",   float_ugt ugt ">?",
    float_oge oge ">=",  float_uge uge ">=?",  float_olt olt "<",   float_ult ult "<?",
    float_ole ole "<=",  float_ule ule "<=?",  float_one one "<>",  float_une une "<>?",
    float_ord ord "<=>", float_uno uno "?",
}

truth_tables! { i32, SIGNED:
    integer_eq == "=", integer_ne != "<>",
    signed_lt < "<", signed_le <= "<=", signed_gt > ">", signed_ge >= ">=",
}

truth_tables! { u32, UNSIGNED:
    unsigned_lt < "<", unsigned_le <= "<=", unsigned_gt > ">", unsigned_ge >= ">=",
}

#[test]
fn abs_of_floats() {
    let at = [[0, 3, 5, 18, 20, 28, 29, 31]];
    let values = [-1.5, 1.5, -10.2, f32::NAN, -f32::NAN, f32::NEG_INFINITY, -0., 0.];
    let a = SparseVec::from_entries([32], entries(at, values)).unwrap();
    let x = call!((a: SparseVec<f32>) -> [SparseVec<f32>] { |i| a[i].abs() }).unwrap();
    assert_eq!(x.coordinates(0), a.coordinates(0));
    assert_eq!(format!("{:?}", x.values()), "[1.5, 1.5, 10.2, NaN, NaN, inf, 0.0, 0.0]");
    assert!(x.values().iter().all(|value| value.is_sign_positive()));
}

#[test]
fn abs_of_integers() {
    let at = [[0, 3, 5, 13, 17, 31]];
    let a = entries(at, [i32::MIN, -i32::MAX, -1000, 0, 1, i32::MAX]);
    let a = SparseVec::from_entries([32], a).unwrap();
    let x = call!((a: SparseVec<i32>) -> [SparseVec<i32>] { |i| a[i].abs() }).unwrap();
    assert_stored(x.iter(), at, [i32::MIN, i32::MAX, 1000, 0, 1, i32::MAX]);
}

#[test]
fn convolution_of_8_by_8() {
    let image = Dcsr::from_dense(&array![
        [1, 2, 3, 4, 0, 6, 7, 8],
        [2, 2, 4, 4, 0, 0, 6, 8],
        [2, 2, 4, 4, 0, 0, 6, 8],
        [2, 2, 3, 4, 0, 0, 7, 8],
        [1, 3, 3, 4, 0, 0, 6, 8],
        [3, 2, 3, 4, 0, 0, 7, 8],
        [1, 3, 3, 4, 3, 6, 6, 8],
        [1, 3, 3, 4, 3, 0, 7, 8],
    ]);
    let filter = array![[1, 0, -1], [0, 0, 0], [-1, 0, 1]];
    let x = call!((image: Dcsr<i32>, filter: Array2<i32>) -> [Dcsr<i32>] {
        |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
    });
    let expected = [
        [0, 0, -1, -6, -1, 6],
        [-1, 0, 1, 0, 1, 0],
        [0, -1, 1, 0, 0, 0],
        [-1, 0, 0, 0, 0, 0],
        [0, 0, 3, 6, -3, -6],
        [2, -1, 3, 0, -3, 0],
    ];
    let x = x.unwrap();
    assert_eq!((x.shape(), x.values()), ([6, 6], expected.as_flattened()));
}

#[test]
fn spmv_and_a_vector_of_the_wrong_length() {
    let a = Csr::from_entries([4, 256], wide_matrix()).unwrap();
    let spmv = |x: Vec<i32>| {
        call!((a: Csr<i32>, x: Vec<i32>) -> [Vec<i32>] {
            |i| sum(|j| a[[i, j]] * x[j])
        })
    };
    assert_eq!(spmv((1..=256).collect()).unwrap(), [889, 1514, -21, -3431]);
    assert!(matches!(spmv((1..=255).collect()), Err(Error::Shape { .. })));
}

#[test]
fn spgemm() {
    let a = Csr::from_dense(&array![[1., 2., 0.], [0., 0., 0.], [0., 3., -1.]]);
    let b = Csr::from_dense(&array![[0., 0., 4.], [5., 0., 0.5], [15., 7., 0.]]);
    let x = call!((a: Csr<f32>, b: Csr<f32>) -> [Csr<f32>] { |i, j| sum(|k| a[[i, k]] * b[[k, j]]) });
    assert_stored(x.unwrap().iter(), [[0, 0, 2, 2, 2], [0, 2, 0, 1, 2]], [10., 5., 0., -7., 1.5]);
}

#[test]
fn sddmm() {
    let s = Csr::from_dense(&array![[0., 2., 0.], [0., 0., 0.], [0.5, 0., -1.]]);
    let a = Array2::from_shape_fn((3, 10), |(i, _)| (i + 1) as f32);
    let b = Array2::from_shape_fn((10, 3), |(k, j)| (k + j) as f32);
    let x = call!((s: Csr<f32>, a: Array2<f32>, b: Array2<f32>) -> [Csr<f32>] {
        |i, j| s[[i, j]] * sum(|k| a[[i, k]] * b[[k, j]])
    });
    assert_stored(x.unwrap().iter(), [[0, 2, 2], [1, 0, 2]], [110., 67.5, -195.]);
}

#[test]
fn integer_division_fails_only_under_a_stored_entry() {
    let a = Csr::from_dense(&array![[-7, 0, i32::MIN], [9, 0, 0]]);
    let divide = |by: Vec<i32>| {
        call!((a: Csr<i32>, by: Vec<i32>) -> [Csr<i32>] {
            |i, j| a[[i, j]] / by[j]
        })
    };
    assert_eq!(divide(vec![2, 0, 4]).unwrap().values(), [-3, i32::MIN / 4, 4]);
    assert!(matches!(divide(vec![2, 1, 0]), Err(Error::DivisionByZero { .. })));
}
