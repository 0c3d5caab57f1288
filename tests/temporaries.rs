//! Kernels that need a temporary tensor, in each form that one can take.

use sparse_runtime::prelude::*;

const INFINITY: f64 = f64::INFINITY;

/// Row 1 is empty, the entries of row 2 cancel, and row 3 holds only a negative zero.
fn gappy() -> Csr<f64> {
    Csr::from_entries([4, 4], [([0, 0], 2.), ([0, 2], 3.), ([2, 0], 1.), ([2, 2], -1.), ([3, 3], -0.)]).unwrap()
}

fn diagonal(values: [f64; 4]) -> Csr<f64> {
    Csr::from_entries([4, 4], (0..4).map(|k| ([k, k], values[k]))).unwrap()
}

#[test]
fn an_empty_inner_sum_is_absent_and_one_that_is_zero_is_not() {
    #[sparse_kernel]
    fn by_rows(d: &Csr<f64>, a: &Csr<f64>) -> SparseVec<f64> {
        |i| sum(|j| d[[i, j]] * sum(|k| a[[j, k]]))
    }
    #[sparse_kernel]
    fn by_columns(d: &Csr<f64>, a: &Csr<f64>) -> SparseVec<f64> {
        |i| sum(|j| d[[i, j]] * sum(|k| a[[k, j]]))
    }
    let d = diagonal([2., INFINITY, 5., 7.]);
    assert_eq!(Vec::from_iter(by_rows(&d, &gappy()).iter()), [([0], 10.), ([2], 0.), ([3], 0.)]);
    assert_eq!(Vec::from_iter(by_columns(&d, &gappy()).iter()), [([0], 6.), ([2], 10.), ([3], 0.)]);
}

#[test]
fn only_an_inner_sum_with_no_term_cancels_an_infinity() {
    #[sparse_kernel]
    fn thrice(d: &Csr<f64>, a: &Csr<f64>) -> Vec<f64> {
        |i| sum(|j, k, l| d[[i, j]] * d[[j, k]] * a[[k, l]])
    }
    let found = thrice(&diagonal([2., INFINITY, INFINITY, 7.]), &gappy());
    assert_eq!((found[0], found[1], found[2].is_nan(), found[3]), (20., 0., true, 0.));
}

#[test]
fn an_empty_inner_sum_of_integers_is_absent() {
    #[sparse_kernel]
    fn by_rows(d: &Csr<i32>, a: &Csr<i32>) -> SparseVec<i32> {
        |i| sum(|j| d[[i, j]] * sum(|k| a[[j, k]]))
    }
    #[sparse_kernel]
    fn reached(d: &Csr<i32>, a: &Csr<i32>) -> usize {
        count(|i, j| d.get([i, j]).is_some() && any(|k| a.get([k, j]).is_some()))
    }
    let d = Csr::from_dense(&array![[2, 0, 0], [0, 3, 0], [0, 0, 4]]);
    let a = Csr::from_dense(&array![[1, 0, 5], [0, 0, 0], [1, 0, -1]]);
    assert_eq!(Vec::from_iter(by_rows(&d, &a).iter()), [([0], 12), ([2], 0)]);
    assert_eq!(reached(&d, &a), 2);
}

#[test]
fn an_inner_minimum_may_be_infinite_and_yet_present() {
    #[sparse_kernel]
    fn two_steps(d: &Csr<f64>, a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
        |i| min(|j| Some(d.get([i, j])? + min(|k| Some(a.get([j, k])? + x[k]))?)).unwrap_or(-1.0)
    }
    let found = two_steps(&diagonal([1.; 4]), &gappy(), &[10., 0., 20., INFINITY]);
    assert_eq!(found, [13., -1., 12., INFINITY]);
}

#[test]
fn layers_of_a_graph_network() {
    #[sparse_kernel]
    fn layer(a: &Csr<f64>, h: &Array2<f64>, w: &Array2<f64>) -> Array2<f64> {
        |i, c| sum(|j| a[[i, j]] * sum(|f| h[[j, f]] * w[[f, c]]))
    }
    #[sparse_kernel]
    fn twice(a: &Csr<f64>, h: &Array2<f64>) -> Array2<f64> {
        |i, c| sum(|j| a[[i, j]] * sum(|k| a[[j, k]] * h[[k, c]]))
    }
    #[sparse_kernel]
    fn there_and_back(a: &Csr<f64>, h: &Array2<f64>) -> Array2<f64> {
        |i, c| sum(|j| a[[i, j]] * sum(|k| a[[k, j]] * h[[k, c]]))
    }
    let a = Csr::from_dense(&array![[1., 2., 0.], [0., 0., 0.], [3., 4., 5.]]);
    let dense = a.to_dense();
    let h = Array2::from_shape_fn((3, 37), |(j, f)| (j * 5 + f % 7) as f64);
    let w = Array2::from_shape_fn((37, 21), |(f, c)| (f % 3) as f64 - c as f64);
    assert_eq!(layer(&a, &h, &w), dense.dot(&h.dot(&w)));
    let wide = Array2::from_shape_fn((37, 90), |(f, c)| (f % 3) as f64 - c as f64);
    assert_eq!(layer(&a, &h, &wide), dense.dot(&h.dot(&wide)));
    assert_eq!(twice(&a, &h), dense.dot(&dense.dot(&h)));
    assert_eq!(there_and_back(&a, &h), dense.dot(&dense.t().dot(&h)));
}

#[test]
fn columns_are_normalised_however_many_there_are() {
    #[sparse_kernel]
    fn normalised(a: &Csr<f64, u64>) -> Csr<f64, u64> {
        |i, j| a[[i, j]] / sum(|k| a[[k, j]])
    }
    #[sparse_kernel]
    fn total(a: &Csr<f64, u64>) -> f64 {
        sum(|i, j| a[[i, j]] / sum(|k| a[[k, j]]))
    }
    for columns in [3, 1 << 40] {
        let a = Csr::from_entries([2, columns], [([0, 0], 1.), ([0, columns - 1], 5.), ([1, 0], 3.)]).unwrap();
        assert_eq!(normalised(&a).values(), [0.25, 1., 0.75]);
        assert_eq!(total(&a), 2.);
    }
}

/// It has empty rows and columns, and some that are long.
fn uneven(rows: usize, columns: usize) -> Array2<f64> {
    let is_stored = |i: usize, j: usize| i % 5 != 1 && j % 7 != 3 && (i == 2 || (i * 3 + j * j).is_multiple_of(4));
    Array2::from_shape_fn((rows, columns), |(i, j)| if is_stored(i, j) { (1 + i + 2 * j) as f64 } else { 0. })
}

#[test]
fn transposes_of_each_format() {
    #[sparse_kernel]
    fn rows(a: &Csr<f64>) -> Csr<f64> {
        |i, j| a[[j, i]]
    }
    #[sparse_kernel]
    fn doubly_compressed(a: &Dcsr<f64, u64>) -> Csc<f64> {
        |i, j| a[[i, j]]
    }
    #[sparse_kernel]
    fn list(a: &Coo<f64>) -> Csr<f64, u64> {
        |i, j| a[[j, i]]
    }
    #[sparse_kernel]
    fn added(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
        |i, j| a[[i, j]] + b[[j, i]]
    }
    for dense in [uneven(23, 41), uneven(2, 0), Array2::zeros((3, 4))] {
        let transposed = Csr::from_dense(&dense.t());
        assert_eq!(rows(&Csr::from_dense(&dense)), transposed);
        assert_eq!(doubly_compressed(&Dcsr::from_dense(&dense)), Csc::from_dense(&dense));
        assert_eq!(list(&Coo::from_dense(&dense)), Csr::from_dense(&dense.t()));
        assert_eq!(added(&Csr::from_dense(&dense), &transposed), Csr::from_dense(&(&dense * 2.)));
    }
}

#[test]
fn a_product_with_a_transpose_however_wide_that_is() {
    #[sparse_kernel]
    fn gram(a: &Csr<f64, u64>) -> Csr<f64, u64> {
        |i, j| sum(|k| a[[i, k]] * a[[j, k]])
    }
    for columns in [3, 1 << 40] {
        let a = Csr::from_entries([2, columns], [([0, 0], 1.), ([0, columns - 1], 5.), ([1, 0], 3.)]).unwrap();
        assert_eq!(gram(&a).to_dense(), array![[26., 3.], [3., 9.]]);
    }
}

#[test]
fn chains_of_products_bracketed_either_way() {
    #[sparse_kernel]
    fn left(r: &Csr<f64>, a: &Csr<f64>, p: &Csr<f64>) -> Csr<f64> {
        |i, j| sum(|l| sum(|k| r[[i, k]] * a[[k, l]]) * p[[l, j]])
    }
    #[sparse_kernel]
    fn right(r: &Csr<f64>, a: &Csr<f64>, p: &Csr<f64>) -> Csr<f64> {
        |i, j| sum(|k| r[[i, k]] * sum(|l| a[[k, l]] * p[[l, j]]))
    }
    #[sparse_kernel]
    fn galerkin(a: &Dcsr<f64>, p: &Csr<f64>) -> Csr<f64> {
        |i, j| sum(|k| p[[k, i]] * sum(|l| a[[k, l]] * p[[l, j]]))
    }
    let dense = [uneven(30, 9).reversed_axes(), uneven(30, 30), uneven(30, 9)];
    let expected = Csr::from_dense(&dense[0].dot(&dense[1]).dot(&dense[2]));
    let [r, a, p] = dense.each_ref().map(|matrix| Csr::from_dense(matrix));
    assert_eq!(left(&r, &a, &p), expected);
    assert_eq!(right(&r, &a, &p), expected);
    assert_eq!(galerkin(&a.convert(), &p), expected);
}
