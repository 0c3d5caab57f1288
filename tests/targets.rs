//! Sparse tensors as targets.

mod common;

use common::*;
use sparse_runtime::prelude::*;

#[test]
fn sparse_scale() {
    #[sparse_kernel]
    fn scale(a: &mut Csr<f32>, by: f32) {
        |i, j| a[[i, j]] *= by
    }
    let positions = [0, 3, 4, 5, 6, 8, 11, 14, 16];
    let columns = [0, 2, 7, 1, 2, 3, 1, 4, 1, 2, 5, 2, 6, 7, 2, 7];
    let values = vec![1., 1., 1., 2., 3., 4., 1., 5., 1., 1., 6., 1., 7., 1., 1., 8.];
    let mut a = Csr::from_parts([8, 8], positions.to_vec(), columns.to_vec(), values).unwrap();
    scale(&mut a, 2.0);
    assert_eq!(a.positions(1), positions);
    assert_eq!(a.coordinates(1), columns);
    assert_eq!(a.values(), [2., 2., 2., 4., 6., 8., 2., 10., 2., 2., 12., 2., 14., 2., 2., 16.]);
}

#[test]
fn sparse_tanh() {
    #[sparse_kernel]
    fn squash(a: &mut SparseVec<f64>) {
        |i| a[i] = a[i].tanh()
    }
    let at = [[0, 3, 11, 17, 20, 21, 28, 29, 31]];
    let values = [-1., 1., 2., 3., 4., 5., 6., 7., 100.];
    let mut a = SparseVec::from_entries([32], entries(at, values)).unwrap();
    squash(&mut a);
    assert_eq!(a.coordinates(0), [0, 3, 11, 17, 20, 21, 28, 29, 31]);
    // The source gives two or three digits; the rest are from a table of tanh.
    let expected = [-0.761594, 0.761594, 0.964028, 0.995055, 0.999329, 0.999909, 0.999988, 0.999998, 1.];
    assert_close(a.values(), &expected);
}

#[test]
fn rule_a_target_grows_but_a_shape_error_changes_nothing() {
    #[sparse_kernel]
    fn add_to(a: &mut SparseVec<i32>, b: &SparseVec<i32>) -> Result<(), Error> {
        |i| a[i] += b[i]
    }
    let mut a = SparseVec::from_dense(&array![0, 4, 0, 1]);
    add_to(&mut a, &SparseVec::from_dense(&array![3, -4, 0, 0])).unwrap();
    assert_stored(a.iter(), [[0, 1, 3]], [3, 0, 1]);
    let short = SparseVec::from_dense(&array![5, 5, 5]);
    assert!(matches!(add_to(&mut a, &short), Err(Error::Shape { .. })));
    assert_stored(a.iter(), [[0, 1, 3]], [3, 0, 1]);
}

#[test]
fn a_failure_leaves_a_sparse_target_as_it_was() {
    #[sparse_kernel]
    fn add(y: &mut Csr<i32>, b: &Csr<i32>, by: &[i32]) -> Result<(), Error> {
        |i, j| y[[i, j]] += b[[i, j]] / by[j]
    }
    #[sparse_kernel]
    fn replace(y: &mut Csr<i32>, b: &Csr<i32>, by: &[i32]) -> Result<(), Error> {
        |i, j| y[[i, j]] = b[[i, j]] / by[j]
    }
    #[sparse_kernel]
    fn outer(y: &mut Csr<i32, u16>, x: &SparseVec<i32>) -> Result<(), Error> {
        |i, j| y[[i, j]] = x[i] * x[j]
    }
    let before = Csr::from_dense(&array![[1, 0], [2, 0]]);
    for kernel in [add, replace] {
        let mut y = before.clone();
        let outcome = kernel(&mut y, &Csr::from_dense(&array![[4, 0], [0, 6]]), &[2, 0]);
        assert!(matches!(outcome, Err(Error::DivisionByZero { .. })));
        assert_eq!(y, before);
    }
    let mut narrow = Csr::from_entries([300; 2], [([7, 9], 5)]).unwrap();
    assert!(matches!(outer(&mut narrow, &SparseVec::from_dense(&Array1::ones(300))), Err(Error::TooLarge { .. })));
    assert_eq!(Vec::from_iter(&narrow), [([7, 9], 5)]);
}

#[test]
fn a_scattered_sum_is_subtracted() {
    #[sparse_kernel]
    fn floats(y: &mut [f32], a: &Csr<f32>, x: &[f32]) {
        |j| y[j] -= sum(|i| a[[i, j]] * x[i])
    }
    #[sparse_kernel]
    fn unsigned(y: &mut [u32], a: &Csr<u32>) {
        |j| y[j] -= sum(|i| a[[i, j]])
    }
    let mut y = vec![10., 20., 30.];
    floats(&mut y, &Csr::from_dense(&array![[1., 0., 2.], [3., 0., 0.]]), &[2., 5.]);
    assert_eq!(y, [-7., 20., 26.]);
    let mut y = vec![10, 20, 1];
    unsigned(&mut y, &Csr::from_dense(&array![[1, 0, 2], [3, 0, 0]]));
    assert_eq!(y, [6, 20, u32::MAX]);
}
