//! Ranges, padding and gathers at their edges, and windows over shapes too large to walk.

use sparse_runtime::prelude::*;

const HUGE: usize = 1 << 40;

fn vector() -> SparseVec<i32> {
    SparseVec::from_dense(&array![1, 0, 3, 0, 5])
}

#[test]
fn an_unsized_index_takes_the_largest_range_that_fits() {
    #[sparse_kernel]
    fn valid(a: &SparseVec<i32>, f: &[i32]) -> Vec<i32> {
        |i| sum(|p| a[2 * i + 2 * p] * f[p])
    }
    #[sparse_kernel]
    fn differences(a: &SparseVec<i32>) -> SparseVec<i32> {
        |i| a[i + 3] - a[i + 1]
    }
    #[sparse_kernel]
    fn reversed(a: &SparseVec<i32>, from: isize) -> Vec<i32> {
        |i| a[from - i]
    }
    assert_eq!(valid(&vector(), &[10, 1]), [13, 35]);
    assert_eq!(valid(&vector(), &[1; 4]), [0; 0]);
    assert_eq!(Vec::from_iter(&differences(&vector())), [([1], 2)]);
    assert_eq!([4, 2].map(|from| reversed(&vector(), from)), [vec![5, 0, 3, 0, 1], vec![3, 0, 1]]);
}

#[test]
fn a_subscript_that_could_leave_its_dimension_is_refused_on_entry() {
    #[sparse_kernel]
    fn lagged(y: &mut [i32], a: &SparseVec<i32>, lag: i64) -> Result<(), Error> {
        |i| y[i] = a[i - lag]
    }
    let mut y = [7; 3];
    for lag in [1, -3, i64::MIN, i64::MAX] {
        let error = lagged(&mut y, &vector(), lag).unwrap_err();
        assert!(matches!(error, Error::Shape { .. }) && error.to_string().contains("`i - lag`"), "{error}");
    }
    assert_eq!(y, [7; 3]);
    lagged(&mut y, &vector(), -2).unwrap();
    assert_eq!(y, [3, 0, 5]);
}

#[test]
fn get_pads_however_far_the_subscript_strays() {
    const RADIUS: usize = 1;
    #[sparse_kernel(extent(i = 7))]
    fn padded(a: &SparseVec<i32>, x: &[i32], shift: usize) -> Vec<i32> {
        |i| {
            let at = i + 1;
            a.get(i + shift - RADIUS).unwrap_or(-1) + x.get(i).unwrap_or(0) + x.get(at).unwrap_or(0)
        }
    }
    assert_eq!(padded(&vector(), &[100, 200], 0), [299, 201, -1, 3, -1, 5, -1]);
    assert_eq!(padded(&vector(), &[], usize::MAX), [-1; 7]);
}

#[test]
fn gathers_are_checked_where_they_are_read() {
    #[sparse_kernel]
    fn rows(x: &Array2<i32>, from: &[i8]) -> Result<Array2<i32>, Error> {
        |i, k| x[[from[i], k]]
    }
    #[sparse_kernel]
    fn looked_up(labels: &SparseVec<i32>, table: &[f64]) -> Result<SparseVec<f64>, Error> {
        |i| labels.get(i).map(|label| table[label - 1])
    }
    let x = array![[1, 2], [3, 4]];
    assert_eq!(rows(&x, &[1, 1, 0]).unwrap(), array![[3, 4], [3, 4], [1, 2]]);
    for from in [2, -1] {
        let error = rows(&x, &[0, from]).unwrap_err();
        assert!(
            matches!(error, Error::OutOfBounds { .. }) && error.to_string().contains(&format!("subscript {from} ")),
            "{error}"
        );
    }
    assert_eq!(looked_up(&vector(), &[0.5, 1., 2., 4., 8.]).unwrap().values(), [0.5, 2., 8.]);
    assert!(looked_up(&vector(), &[0.; 4]).is_err());
}

fn specks() -> Dcsr<i32, u64> {
    Dcsr::from_entries([HUGE; 2], [([0, 1], -2), ([5, 5], 3), ([HUGE - 1, HUGE / 2], 4)]).unwrap()
}

#[test]
fn pooling_a_huge_image_visits_only_its_pixels() {
    #[sparse_kernel(extent(p = 2, q = 2))]
    fn largest(a: &Dcsr<i32, u64>) -> Dcsr<i32, u64> {
        |i, j| max(|p, q| a[[2 * i + p, 2 * j + q]])
    }
    #[sparse_kernel(extent(p = 2, q = 2))]
    fn largest_stored(a: &Dcsr<i32, u64>) -> Coo<i32, u64> {
        |i, j| max(|p, q| a.get([2 * i + p, 2 * j + q]).filter(|_| a[[2 * i + p, 2 * j + q]] != 0))
    }
    let last = [HUGE / 2 - 1, HUGE / 4];
    assert_eq!(Vec::from_iter(&largest(&specks())), [([0, 0], 0), ([2, 2], 3), (last, 4)]);
    assert_eq!(Vec::from_iter(&largest_stored(&specks())), [([0, 0], -2), ([2, 2], 3), (last, 4)]);
}

#[test]
fn slices_flips_stencils_and_traces_of_a_huge_matrix() {
    #[sparse_kernel]
    fn flipped(a: &Dcsr<i32, u64>) -> Dcsc<i32, u64> {
        |i, j| a[[HUGE - 1 - i, 5 * j]]
    }
    #[sparse_kernel(extent(i = HUGE, j = HUGE))]
    fn stencil(a: &Dcsr<i32, u64>) -> Dcsr<i32, u64> {
        |i, j| a.get([i - 1, j]).unwrap_or(0) - a.get([i, j + 1]).unwrap_or(0)
    }
    #[sparse_kernel]
    fn trace(a: &Dcsr<i32, u64>) -> i32 {
        sum(|i| a[[i, i]]) + a[[0, 1]]
    }
    #[sparse_kernel]
    fn column(a: &Dcsr<i32, u64>) -> SparseVec<i32, u64> {
        |i| a[[i, 5]]
    }
    #[sparse_kernel]
    fn energy(a: &Dcsr<i32, u64>, f: &Array2<i32>) -> i32 {
        sum(|i, j| sum(|p, q| a[[i + p, j + q]] * f[[p, q]]).abs())
    }
    let a = specks();
    assert_eq!(Vec::from_iter(&flipped(&a)), [([HUGE - 6, 1], 3)]);
    assert_eq!(stencil(&a).values(), [2, -2, -3, 3, -4]);
    assert_eq!((trace(&a), Vec::from_iter(&column(&a))), (1, vec![([5], 3)]));
    assert_eq!(energy(&a, &Array2::ones((2, 2))), 2 * 2 + 4 * 3 + 2 * 4);
}

#[test]
fn huge_convolutions_in_one_and_three_dimensions() {
    #[sparse_kernel]
    fn line(a: &SparseVec<i32, u64>, f: &SparseVec<i32>) -> SparseVec<i32, u64> {
        |i| sum(|p| a[i + 2 - p] * f[p])
    }
    #[sparse_kernel]
    fn volume(a: &Coo3<i32, u64>, f: &Array3<i32>) -> Csf3<i32, u64> {
        |i, j, k| sum(|p, q, r| a[[i + 2 * p, j + q, 3 * k + r]] * f[[p, q, r]])
    }
    let a = SparseVec::from_entries([HUGE], [([HUGE / 2], 10)]).unwrap();
    assert_eq!(line(&a, &SparseVec::from_dense(&array![1, 0, 3])).values(), [10, 30]);
    let a = Coo3::from_entries([HUGE; 3], [([HUGE / 2, 0, 7], 10)]).unwrap();
    let x = volume(&a, &Array3::from_shape_fn((2, 2, 2), |(p, q, r)| (4 * p + 2 * q + r) as i32));
    assert_eq!(Vec::from_iter(&x), [([HUGE / 2 - 2, 0, 2], 50), ([HUGE / 2, 0, 2], 10)]);
}
