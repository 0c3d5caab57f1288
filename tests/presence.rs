//! Semirings: `get`, `match`, `?`, reductions of `Option`s, and `reduce`.

mod common;

use common::*;
use sparse_runtime::prelude::*;

#[test]
fn sparse_binary_union_of_vectors() {
    #[sparse_kernel]
    fn smaller(a: &SparseVec<i32>, b: &SparseVec<i32>) -> SparseVec<i32> {
        |i| match (a.get(i), b.get(i)) {
            (Some(x), Some(y)) => Some(x.min(y)),
            (x, y) => x.or(y),
        }
    }
    let [a, b] = [first_vector(), second_vector()].map(|x| SparseVec::from_entries([32], x).unwrap());
    let at = [[0, 1, 3, 4, 10, 11, 16, 17, 18, 20, 21, 28, 29, 31]];
    assert_stored(smaller(&a, &b).iter(), at, [1, 11, 2, 13, 14, 3, 15, 4, 16, 5, 6, 7, 8, 9]);
}

#[test]
fn sparse_binary_subsets_of_a_vector() {
    #[sparse_kernel]
    fn multiply(a: &SparseVec<f64>, b: &[f64]) -> SparseVec<f64> {
        |i| Some(a.get(i)? * b[i])
    }
    #[sparse_kernel]
    fn without(a: &SparseVec<f64>, b: &SparseVec<f64>) -> SparseVec<f64> {
        |i| if b.get(i).is_none() { a.get(i) } else { None }
    }
    #[sparse_kernel]
    fn places(a: &SparseVec<f64>) -> SparseVec<i32> {
        |i| a.get(i).map(|_| i as i32)
    }
    let [a, b] = [first_vector(), second_vector()].map(|x| SparseVec::from_entries([32], x).unwrap());
    let digits = Vec::from_iter((0..32).map(|i| f64::from(i % 10)));
    let at = [[0, 3, 11, 17, 20, 21, 28, 29, 31]];
    assert_stored(multiply(&a, &digits).iter(), at, [0., 6., 3., 28., 0., 6., 56., 72., 9.]);
    assert_stored(without(&a, &b).iter(), [[0, 11, 17, 20]], [1., 3., 4., 5.]);
    assert_stored(places(&a).iter(), at, [0, 3, 11, 17, 20, 21, 28, 29, 31]);
}

#[test]
fn sparse_binary_on_the_right_pattern() {
    #[sparse_kernel]
    fn combine(a: &Dcsr<f64>, b: &Dcsr<f64>) -> Dcsr<f64> {
        |i, j| {
            let y = b.get([i, j])?;
            if let Some(x) = a.get([i, j]) { Some(x + y) } else { Some(-y) }
        }
    }
    let [a, b] = [first_matrix(), second_matrix()].map(|x| Dcsr::from_entries([4, 8], x).unwrap());
    let at = [[0, 0, 1, 1, 2, 2], [0, 7, 0, 6, 1, 7]];
    assert_stored(combine(&a, &b).iter(), at, [7., -5., -4., -3., -2., 7.]);
}

fn overlapping_matrices() -> [Dcsr<f64>; 2] {
    let a = array![[1., 0., 3., 0.], [0., 2., 0., 0.], [0., 0., 0., 4.], [3., 4., 0., 0.]];
    let b = array![[1., 0., 1., 1.], [0., 0.5, 0., 0.], [1., 5., 2., 0.], [2., 0., 0., 0.]];
    [a, b].map(|x| Dcsr::from_dense(&x))
}

#[test]
fn sparse_binary_union_of_matrices() {
    #[sparse_kernel]
    fn add(a: &Dcsr<f64>, b: &Dcsr<f64>) -> Dcsr<f64> {
        |i, j| match (a.get([i, j]), b.get([i, j])) {
            (Some(x), Some(y)) => Some(x + y),
            (Some(x), None) => Some(x),
            (None, y) => y,
        }
    }
    #[sparse_kernel]
    fn clamped_difference(a: &Dcsr<f64>, b: &Dcsr<f64>) -> Dcsr<f64> {
        |i, j| match (a.get([i, j]), b.get([i, j])) {
            (Some(x), Some(y)) => Some((x - y).clamp(-1.0, 1.0)),
            (Some(x), None) => Some(x.clamp(-2.0, 2.0)),
            (None, Some(y)) => Some((-y).clamp(-2.0, 2.0)),
            (None, None) => None,
        }
    }
    let [a, b] = overlapping_matrices();
    let at = [[0, 0, 0, 1, 2, 2, 2, 2, 3, 3], [0, 2, 3, 1, 0, 1, 2, 3, 0, 1]];
    assert_stored(add(&a, &b).iter(), at, [2., 4., 1., 2.5, 1., 5., 2., 4., 5., 4.]);
    let differences = [0., 1., -1., 1., -1., -2., -2., 2., 1., 2.];
    assert_stored(clamped_difference(&a, &b).iter(), at, differences);
}

#[test]
fn sparse_binary_overlap_and_its_complement() {
    #[sparse_kernel]
    fn equal(a: &Dcsr<f64>, b: &Dcsr<f64>) -> Dcsr<i8> {
        |i, j| Some((a.get([i, j])? == b.get([i, j])?) as i8)
    }
    #[sparse_kernel]
    fn one_sided(a: &Dcsr<f64>, b: &Dcsr<f64>) -> Dcsr<f64> {
        |i, j| match (a.get([i, j]), b.get([i, j])) {
            (Some(x), None) => Some(x),
            (None, Some(y)) => Some(-y),
            _ => None,
        }
    }
    let [a, b] = overlapping_matrices();
    assert_eq!(equal(&a, &b).to_dense(), array![[1, 0, 0, 0], [0; 4], [0; 4], [0; 4]]);
    let x = one_sided(&a, &b);
    assert_eq!(x.coordinates(0), [0, 2, 3]);
    let at = [[0, 2, 2, 2, 2, 3], [3, 0, 1, 2, 3, 1]];
    assert_stored(x.iter(), at, [-1., -1., -5., -2., 4., 4.]);
}

#[test]
fn sparse_select() {
    #[sparse_kernel]
    fn at_least_one(a: &SparseVec<f64>) -> SparseVec<f64> {
        |i| a.get(i).filter(|&x| x >= 1.0)
    }
    #[sparse_kernel]
    fn upper_triangle(a: &Csr<f64>) -> Csr<f64> {
        |i, j| (j > i).then_some(a.get([i, j])?)
    }
    let v = entries([[1, 3, 5, 7, 9]], [1., 2., -4., 0., 5.]);
    let x = at_least_one(&SparseVec::from_entries([10], v).unwrap());
    assert_stored(x.iter(), [[1, 3, 9]], [1., 2., 5.]);
    let a = entries([[0, 1, 2, 2, 3, 3, 4], [3, 4, 1, 3, 3, 4, 2]], [1., 2., 3., 4., 5., 6., 7.]);
    let x = upper_triangle(&Csr::from_entries([5, 5], a).unwrap());
    assert_stored(x.iter(), [[0, 1, 2, 3], [3, 4, 3, 4]], [1., 2., 4., 6.]);
}

#[test]
fn sparse_sign() {
    #[sparse_kernel]
    fn sign(a: &SparseVec<f64>) -> SparseVec<f64> {
        |i| a.get(i).map(|x| if cmp::one(x, 0.0) { x.signum() } else { x })
    }
    let x = sign(&SparseVec::from_entries([32], special_floats()).unwrap());
    assert_eq!(x.coordinates(0), [0, 3, 5, 11, 13, 17, 18, 20, 21, 28, 29, 31]);
    let expected = "[-1.0, 1.0, -1.0, 1.0, 1.0, -1.0, NaN, NaN, 1.0, -1.0, -0.0, 0.0]";
    assert_eq!(format!("{:?}", x.values()), expected);
    assert!(x.values()[6].is_sign_positive() && x.values()[7].is_sign_negative());
}

#[test]
fn sparse_reduce_custom() {
    #[sparse_kernel]
    fn min_plus(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
        |i, j| min(|k| Some(a.get([i, k])? + b.get([k, j])?))
    }
    #[sparse_kernel]
    fn by_columns(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
        |i, j| reduce(f64::INFINITY, |x, y| x.min(y), |k| Some(a.get([i, k])? + b.get([j, k])?))
    }
    let at = [[0, 0, 1, 2, 2, 2, 3, 3, 3], [0, 1, 0, 2, 3, 4, 0, 2, 3]];
    let a = Csr::from_entries([4, 5], entries(at, [1., 2., 3., 4., 5., 6., 7., 8., 9.])).unwrap();
    let rows = [0, 1, 2, 2, 3, 4];
    let columns = [0, 3, 0, 3, 1, 1];
    let values = [6., 5., 4., 3., 2., 11.];
    let b = Csr::from_entries([5, 4], entries([rows, columns], values)).unwrap();
    let transposed = Csr::from_entries([4, 5], entries([columns, rows], values)).unwrap();
    for c in [min_plus(&a, &b), by_columns(&a, &transposed)] {
        assert_eq!(c.positions(1), [0, 2, 3, 6, 9]);
        assert_eq!(c.coordinates(1), [0, 3, 0, 0, 1, 3, 0, 1, 3]);
        assert_eq!(c.values(), [7., 7., 9., 8., 7., 7., 12., 11., 11.]);
    }
}

#[test]
fn sparse_reduce_custom_sum() {
    #[sparse_kernel]
    fn present(a: &SparseVec<i32>) -> i32 {
        1 + sum(|i| a.get(i).map(|_| 2)).unwrap_or(0)
    }
    #[sparse_kernel]
    fn absent(a: &SparseVec<i32>) -> i32 {
        1 + sum(|i| a.get(i).is_none().then_some(3)).unwrap_or(0)
    }
    #[sparse_kernel]
    fn either(a: &SparseVec<i32>) -> i32 {
        1 + sum(|i| a.get(i).map_or(3, |_| 2))
    }
    let a = SparseVec::from_entries([8], [([4], 99), ([6], 999)]).unwrap();
    assert_eq!([present(&a), absent(&a), either(&a)], [5, 19, 23]);
    assert_eq!(present(&SparseVec::from_entries([8], []).unwrap()), 1);
}

#[test]
fn sparse_reductions_min() {
    #[sparse_kernel]
    fn of_stored(a: &SparseVec<i32>) -> i32 {
        min(|i| a.get(i)).unwrap_or(999)
    }
    #[sparse_kernel]
    fn of_all(a: &SparseVec<i32>) -> i32 {
        min(|i| a[i])
    }
    let gaps = [2, 2, 7, 2, 2, 2, 2, 2, 0, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 0, 9, 2, 2, 2, 2, 0, 5, 1, 7, 3];
    let full = [2, 2, 7, 2, 2, 2, 2, 2, 2, 2, 2, 4, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 7, 2, 2, 2, 2, 2, 2, 1, 7, 3];
    let [gaps, full] = [gaps, full].map(|x| SparseVec::from_dense(&Array1::from_iter(x)));
    let stored_zero = SparseVec::from_entries([32], [([1], 0), ([7], 22)]).unwrap();
    assert_eq!([&gaps, &full, &stored_zero].map(of_stored), [1, 1, 0]);
    assert_eq!([&gaps, &full, &stored_zero].map(of_all), [0, 1, 0]);
}

#[test]
fn sparse_reductions_bitwise() {
    #[sparse_kernel]
    fn or(start: i32, a: &SparseVec<i32>) -> i32 {
        start | reduce(0, |acc, x| acc | x, |i| a[i])
    }
    #[sparse_kernel]
    fn xor(start: i32, a: &SparseVec<i32>) -> i32 {
        start ^ reduce(0, |acc, x| acc ^ x, |i| a[i])
    }
    let a = SparseVec::from_entries([32], entries([[1, 6, 12, 19, 30]], [2, 1, 4, 3, 9])).unwrap();
    assert_eq!([or(7, &a), xor(7, &a)], [15, 10]);
}

#[test]
fn rule_only_stored_edges_count_in_shortest_paths() {
    #[sparse_kernel]
    fn relax(a: &Csr<f64>, d: &[f64]) -> Vec<f64> {
        |i| min(|j| Some(a.get([i, j])? + d[j])).map_or(d[i], |via| via.min(d[i]))
    }
    // Row `i` holds the edges into `i`. The one from 2 to 3 is free, and nothing reaches 4.
    let edges = entries([[1, 2, 2, 3], [0, 0, 1, 2]], [1., 5., 2., 0.]);
    let a = Csr::from_entries([5, 5], edges).unwrap();
    let far = f64::INFINITY;
    let mut d = vec![0., far, far, far, far];
    for expected in [[0., 1., 5., far, far], [0., 1., 3., 5., far], [0., 1., 3., 3., far]] {
        d = relax(&a, &d);
        assert_eq!(d, expected);
    }
}
