//! Answers at coordinates that no buffer could follow, which the runtime's builders, workspaces and chunks must
//! handle too. `costs` counts the steps that such kernels take.

mod common;

use common::*;
use sparse_runtime::prelude::*;

/// Too large for any loop or buffer to follow.
const HUGE: usize = 1 << 40;

const MIDDLE: usize = HUGE / 2;
const LAST: usize = HUGE - 1;

fn huge_pair() -> [Dcsr<f64, u64>; 2] {
    let a = entries([[0, MIDDLE, MIDDLE, LAST], [LAST, 3, MIDDLE, 0]], [1., -2., 3., 4.]);
    let b = entries([[0, 3, MIDDLE, LAST], [LAST, 7, MIDDLE, 7]], [5., 6., 3., -7.]);
    [a, b].map(|x| Dcsr::from_entries([HUGE; 2], x).unwrap())
}

#[test]
fn comparisons_visit_only_stored_entries() {
    #[sparse_kernel]
    fn less(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> Dcsr<bool, u64> {
        |i, j| a[[i, j]] < b[[i, j]]
    }
    #[sparse_kernel]
    fn at_most(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> Filled<Dcsr<bool, u64>> {
        |i, j| a[[i, j]] <= b[[i, j]]
    }
    let [a, b] = huge_pair();
    assert_stored(less(&a, &b).iter(), [[0, 3, MIDDLE], [LAST, 7, 3]], [true; 3]);
    let x = at_most(&a, &b);
    assert!(x.fill());
    assert_stored(x.stored().iter(), [[LAST, LAST], [0, 7]], [false; 2]);
}

#[test]
fn all_counts_its_gaps() {
    #[sparse_kernel]
    fn at_most(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> bool {
        all(|i, j| a[[i, j]] <= b[[i, j]])
    }
    let [a, b] = huge_pair();
    assert_eq!([at_most(&a, &a), at_most(&a, &b)], [true, false]);
}

#[test]
fn variance_counts_its_gaps() {
    #[sparse_kernel]
    fn squares_about(a: &SparseVec<f64, u64>, centre: f64) -> f64 {
        sum(|i| (a[i] - centre).powi(2))
    }
    let a = SparseVec::from_entries([HUGE], [([4], 3.), ([LAST], 8.)]).unwrap();
    assert_eq!(squares_about(&a, 3.), (9 * (HUGE - 2) + 25) as f64);
}

#[test]
fn a_product_needs_no_scratch_as_wide_as_a_row() {
    #[sparse_kernel]
    fn matmul(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> Dcsr<f64, u64> {
        |i, j| sum(|k| a[[i, k]] * b[[k, j]])
    }
    let [a, b] = huge_pair();
    let at = [[0, MIDDLE, MIDDLE, LAST], [7, 7, MIDDLE, LAST]];
    assert_stored(matmul(&a, &b).iter(), at, [-7., -12., 9., 20.]);
}

#[test]
fn a_transposed_copy_needs_no_scratch_as_long_as_a_column() {
    #[sparse_kernel]
    fn add_transposed(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> Dcsr<f64, u64> {
        |i, j| a[[i, j]] + b[[j, i]]
    }
    let [a, b] = huge_pair();
    let at = [[0, 7, 7, MIDDLE, MIDDLE, LAST], [LAST, 3, LAST, 3, MIDDLE, 0]];
    assert_stored(add_transposed(&a, &b).iter(), at, [1., 6., -7., -2., 6., 9.]);
}

#[test]
fn a_window_visits_only_positions_near_an_entry() {
    #[sparse_kernel]
    fn conv2d(image: &Dcsr<i32, u64>, filter: &Array2<i32>) -> Dcsr<i32, u64> {
        |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
    }
    let image = Dcsr::from_entries([HUGE; 2], [([MIDDLE, 5], 10), ([LAST, LAST], 1)]).unwrap();
    let x = conv2d(&image, &array![[1, 2], [3, 4]]);
    assert_eq!(x.shape(), [LAST; 2]);
    let at = [[MIDDLE - 1, MIDDLE - 1, MIDDLE, MIDDLE, LAST - 1], [4, 5, 4, 5, LAST - 1]];
    assert_stored(x.iter(), at, [40, 30, 20, 10, 4]);
}
