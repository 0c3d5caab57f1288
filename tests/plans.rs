//! Kernels that do not run as they are written still give what they say, whichever way is chosen on entry.

use sparse_runtime::prelude::*;

/// It has about one entry in `spacing` places, and some empty rows.
fn matrix(shape: [usize; 2], spacing: usize) -> Array2<f64> {
    let is_stored = |i: usize, j: usize| i % 5 != 1 && (i * 3 + j * j + j).is_multiple_of(spacing);
    Array2::from_shape_fn(shape, |(i, j)| if is_stored(i, j) { (1 + (i + 2 * j) % 4) as f64 } else { 0. })
}

#[test]
fn a_chain_of_matrices_from_either_end() {
    #[sparse_kernel]
    fn chain(a: &Csr<f64>, b: &Csr<f64>, c: &Csr<f64>) -> Csr<f64> {
        |i, j| sum(|k, l| a[[i, k]] * b[[k, l]] * c[[l, j]])
    }
    for [p, q, r, s] in [[1, 30, 30, 30], [30, 30, 30, 1], [30, 1, 30, 1], [9, 9, 9, 9], [4, 0, 4, 4]] {
        let [a, b, c] = [[p, q], [q, r], [r, s]].map(|shape| matrix(shape, 3));
        let found = chain(&Csr::from_dense(&a), &Csr::from_dense(&b), &Csr::from_dense(&c));
        assert_eq!(found, Csr::from_dense(&a.dot(&b).dot(&c)));
    }
}

#[test]
fn a_chain_to_a_vector_beneath_few_entries_or_many() {
    #[sparse_kernel]
    fn chain(a: &Csr<f64>, b: &Csr<f64>, x: &[f64]) -> Vec<f64> {
        |i| sum(|j, k| a[[i, j]] * b[[j, k]] * x[k] / 2.0)
    }
    let b = matrix([40, 40], 2);
    let x = Array1::from_shape_fn(40, |k| k as f64);
    for a in [matrix([40, 40], 2), matrix([2, 40], 41)] {
        let found = chain(&Csr::from_dense(&a), &Csr::from_dense(&b), x.as_slice().unwrap());
        assert_eq!(found, (a.dot(&b.dot(&x)) / 2.).to_vec());
    }
}

#[test]
fn a_factor_with_no_term_to_multiply_stays_absent() {
    #[sparse_kernel]
    fn scaled(a: &Csr<f64>, y: &[f64]) -> Array2<f64> {
        |i, c| sum(|j| a[[i, j]] * y[c])
    }
    let found = scaled(&Csr::from_dense(&array![[1., 2.], [0., 0.]]), &[2., f64::INFINITY]);
    assert_eq!(found, array![[6., f64::INFINITY], [0., 0.]]);
}

#[test]
fn a_min_plus_chain_of_integers_that_wrap_is_not_factored() {
    #[sparse_kernel]
    fn two_steps(a: &Csr<i32>, d: &[i32]) -> Vec<i32> {
        |i| min(|j, k| Some(a.get([i, j])? + a.get([j, k])? + d[k])).unwrap_or(-1)
    }
    let a = Csr::from_dense(&array![[0, 5, 0], [1, 0, 1], [0, 0, 0]]);
    assert_eq!(two_steps(&a, &[10, 20, 7]), [13, 26, -1]);
    assert_eq!(two_steps(&a, &[10, 20, i32::MAX - 2]), [i32::MIN + 3, 26, -1]);
}

#[test]
fn an_extreme_of_sums_is_one_of_its_terms() {
    #[sparse_kernel]
    fn best(u: &[f64], v: &[f64], w: &[f64]) -> Vec<usize> {
        |i| argmax(|j| v[j] + u[i] + w[j])
    }
    #[sparse_kernel]
    fn by_way_of(a: &Csr<f64>, b: &Csr<f64>, d: &[f64]) -> Vec<usize> {
        |i| argmin(|k| Some(min(|j| Some(a.get([i, j])? + b.get([j, k])?))? + d[k])).unwrap_or(99)
    }
    #[sparse_kernel]
    fn ties(x: &[f64], y: &[f64]) -> Vec<usize> {
        |i| count(|j| x[j] + y[i] + y[j] == max(|k| x[k] + y[i] + y[k]))
    }
    assert_eq!(best(&[0.1], &[-5., 0.2], &[-5., 0.3]), [1]);
    assert_eq!(by_way_of(&Csr::from_dense(&array![[0.1]]), &Csr::from_dense(&array![[0., 0.2]]), &[0., 0.3]), [1]);
    assert_eq!(ties(&[0.6, 0.6], &[-0.7, 0.1]), [1, 1]);
}

#[test]
fn a_factored_minimum_passes_over_nan() {
    #[sparse_kernel]
    fn least(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
        |i, j| min(|k| Some(a.get([i, k])? + b.get([i, j])?))
    }
    let found = least(&Csr::from_dense(&array![[1., 2.]]), &Csr::from_dense(&array![[f64::NAN, 5.]]));
    assert_eq!(found.values(), [f64::INFINITY, 6.]);
}

#[test]
fn a_period_of_zero_is_a_division_by_zero() {
    #[sparse_kernel(extent(i = x.len()))]
    fn rotated(x: &[f64], n: usize) -> Result<Vec<f64>, Error> {
        |i| sum(|j| if j == (i + 1) % n { x[j] } else { 0.0 })
    }
    assert_eq!(rotated(&[1., 2., 3.], 3).unwrap(), [2., 3., 1.]);
    assert!(matches!(rotated(&[1., 2., 3.], 0), Err(Error::DivisionByZero { .. })));
}

#[test]
fn max_min_with_and_without_negative_entries() {
    #[sparse_kernel]
    fn widest(a: &Csr<f64>, b: &Csr<f64>) -> Array2<f64> {
        |i, j| max(|k| a[[i, k]].min(b[[k, j]]))
    }
    let b = Csr::from_dense(&array![[3., 0.], [1., 0.]]);
    assert_eq!(widest(&Csr::from_dense(&array![[2., 5.], [0., 0.]]), &b), array![[2., 0.], [0., 0.]]);
    assert_eq!(widest(&Csr::from_dense(&array![[-2., -5.], [0., 0.]]), &b), array![[-2., -2.], [0., 0.]]);
}

#[test]
fn gaps_count_if_the_extremes_allow_it() {
    #[sparse_kernel]
    fn above(a: &Csr<f64>, x: &[f64]) -> Vec<u32> {
        |i| count(|j| a[[i, j]] > x[i] + x[j]) as u32
    }
    let a = Csr::from_dense(&array![[0., 5., 0.], [0., 0., 0.], [1., 0., 0.]]);
    assert_eq!(above(&a, &[1., 2., 3.]), [1, 0, 0]);
    assert_eq!(above(&a, &[1., -2., 3.]), [1, 2, 0]);
    assert_eq!(above(&a, &[1., f64::NAN, -3.]), [1, 0, 2]);
}

#[test]
fn a_sparse_matrix_less_one_of_low_rank() {
    #[sparse_kernel]
    fn modular(a: &Csr<i32>, d: &[i32], x: &[i32]) -> Vec<i32> {
        |i| sum(|j| (a[[i, j]] - d[i] * d[j]) * x[j])
    }
    #[sparse_kernel]
    fn centred(a: &Csr<f32>, x: &[f32]) -> Vec<f32> {
        |i| sum(|j| (a[[i, j]] - sum(|k| a[[k, j]]) / 2.0) * x[j])
    }
    assert_eq!(modular(&Csr::from_dense(&array![[0, 5], [0, 0]]), &[1, 2], &[3, 4]), [9, -22]);
    let a = Csr::from_dense(&array![[2., 0., 6.], [0., 0., 0.]]);
    assert_eq!(centred(&a, &[1., f32::NAN, 2.]), [7., -7.]);
    assert_eq!(centred(&Csr::from_dense(&array![[0., 0.]]), &[1., 2.]), [0.]);
}

#[test]
fn bands_and_labels() {
    #[sparse_kernel(extent(i = n, j = n))]
    fn band(n: usize, w: usize) -> Csr<f64> {
        |i, j| if i <= j && j < i + w || i == j + 2 { (1 + i) as f64 } else { 0.0 }
    }
    #[sparse_kernel(extent(c = 3))]
    fn votes(a: &Csr<f64>, label: &[usize]) -> Csr<u32> {
        |i, c| sum(|j| (a[[i, j]] != 0.0 && label[j] == c).then_some(1))
    }
    assert_eq!(band(3, 2), Csr::from_dense(&array![[1., 1., 0.], [0., 2., 2.], [3., 0., 3.]]));
    assert_eq!(band(3, 0).nnz(), 1);
    let a = Csr::from_dense(&array![[1., 1., 1., 1.], [0., 1., 0., 0.]]);
    assert_eq!(votes(&a, &[2, 0, 2, usize::MAX]), Csr::from_dense(&array![[1, 0, 2], [1, 0, 0]]));
}

#[test]
fn densifies_names_a_gap_that_is_not_zero() {
    #[sparse_runtime::sparse_kernel]
    fn above(a: &Csr<f64>, x: &[f64]) -> Result<Csr<bool>, Error> {
        |i, j| a[[i, j]] > x[i] + x[j]
    }
    let x = [1., -0.5];
    // The one place with a negative threshold has an entry.
    assert_eq!(above(&Csr::from_dense(&array![[0., 1.], [0., 1.]]), &x).unwrap().nnz(), 2);
    let error = above(&Csr::from_dense(&array![[0., 1.], [1., 0.]]), &x).unwrap_err();
    assert!(matches!(&error, Error::Densifies { place, .. } if place == &[1, 1]));
    assert!(["[1, 1]", "`.get(..)?`", "`Filled<..>`"].iter().all(|word| error.to_string().contains(word)));
}
