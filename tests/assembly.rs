//! Sparse targets that are filled again and again: by scatters, and by products that remember their pattern.

mod common;

use common::rings::*;
use sparse_runtime::prelude::*;

#[test]
fn a_scatter_into_a_sparse_target() {
    #[sparse_kernel]
    fn coarsen(c: &mut Csr<f64>, a: &Csr<f64>, group: &[usize]) {
        |i, j| c[[group[i], group[j]]] += a[[i, j]]
    }
    let mut c = Csr::from_entries([2, 2], []).unwrap();
    coarsen(&mut c, &small(), &[0, 0, 1]);
    assert_eq!(c.to_dense(), array![[7.0, 4.0], [2.0, 8.0]]);
    let buffers = (c.coordinates(1).as_ptr(), c.values().as_ptr());
    coarsen(&mut c, &small(), &[0, 0, 1]);
    assert_eq!((c.coordinates(1).as_ptr(), c.values().as_ptr()), buffers);
    assert_eq!(c.values(), [14.0, 8.0, 4.0, 16.0]);
}

#[test]
fn a_target_remembers_its_pattern_only_while_it_holds() {
    #[sparse_kernel]
    fn product(c: &mut Csr<f64>, a: &Csr<f64>, b: &Csr<f64>) {
        |i, j| c[[i, j]] = sum(|k| a[[i, k]] * b[[k, j]])
    }
    let (mut a, b, mut c) = (ring(100, &[1]), ring(100, &[2, 3]), Csr::from_entries([100, 100], []).unwrap());
    product(&mut c, &a, &b);
    let coordinates = c.coordinates(1).as_ptr();
    a.values_mut().fill(2.0);
    product(&mut c, &a, &b);
    assert!(c.coordinates(1).as_ptr() == coordinates && c.values() == [2.0; 200]);
    // A new pattern, perhaps at the address of the old one.
    for step in 2..20 {
        drop(std::mem::replace(&mut a, Csr::from_entries([1, 1], []).unwrap()));
        a = ring(100, &[step]);
        product(&mut c, &a, &b);
        assert!(c == ring(100, &[step + 2, step + 3]));
    }
}

#[test]
fn a_scatter_adds_only_the_entries_that_it_must() {
    macro_rules! check {
        ($ty:ty) => {{
            #[sparse_kernel]
            fn assemble(a: &mut $ty, rows: &[usize], columns: &[usize], x: &[f32]) -> Result<(), Error> {
                |e| a[[rows[e], columns[e]]] += x[e]
            }
            let mut a = <$ty>::from_entries([2, 3], [([0, 1], 1.0), ([1, 0], 2.0)]).unwrap();
            let shared = a.clone();
            assemble(&mut a, &[0, 0], &[1, 1], &[3.0, 4.0]).unwrap();
            assert_eq!(a.coordinates(1).as_ptr(), shared.coordinates(1).as_ptr());
            assemble(&mut a, &[1, 0, 1], &[2, 1, 2], &[5.0, 1.0, -5.0]).unwrap();
            assert_eq!((a.nnz(), a.to_dense()), (3, array![[0.0, 9.0, 0.0], [2.0, 0.0, 0.0]]));
            assert!(matches!(assemble(&mut a, &[0], &[3], &[1.0]), Err(Error::OutOfBounds { .. })));
            assert_eq!(shared.to_dense(), array![[0.0, 1.0, 0.0], [2.0, 0.0, 0.0]]);
        }};
    }
    check!(Csr<f32>);
    check!(Dcsc<f32>);
    check!(Coo<f32>);
}

#[test]
fn a_pattern_is_remembered_only_for_its_own_kernel() {
    #[sparse_kernel]
    fn forward(c: &mut Csr<f64>, a: &Csr<f64>, b: &Csr<f64>) {
        |i, j| c[[i, j]] = sum(|k| a[[i, k]] * b[[k, j]])
    }
    #[sparse_kernel]
    fn twice(c: &mut Csr<f64>, a: &Csr<f64>, b: &Csr<f64>) {
        |i, j| c[[i, j]] = sum(|k| a[[i, k]] * b[[k, j]]) + a[[i, j]]
    }
    #[sparse_kernel]
    fn thin(c: &mut Csr<f64>) {
        |i, j| c[[i, j]] = c.get([i, j]).filter(|_| j > 10)
    }
    let [a, b] = [ring(N, &[1]), ring(N, &[2, 3])];
    let mut c = Csr::from_entries([N; 2], []).unwrap();
    for threads in [1, 2, 5] {
        on_threads(threads, || {
            for _ in 0..2 {
                forward(&mut c, &a, &b);
                assert!(c == ring(N, &[3, 4]));
            }
            twice(&mut c, &a, &b);
            assert!(c == ring(N, &[1, 3, 4]));
            forward(&mut c, &a, &b);
            thin(&mut c);
        });
    }
}

#[test]
fn a_product_adds_to_its_target_again_and_again() {
    #[sparse_kernel]
    fn add(c: &mut Csr<f64>, a: &Csr<f64>) {
        |i, j| c[[i, j]] += sum(|k| a[[i, k]] * a[[k, j]])
    }
    let a = ring(9, &[1]);
    let mut c = ring(9, &[0]);
    (0..3).for_each(|_| add(&mut c, &a));
    assert_eq!((c.nnz(), c.get([4, 4]), c.get([4, 6])), (18, Some(1.0), Some(3.0)));
}

#[test]
fn a_target_that_comes_out_with_the_same_pattern_keeps_its_arrays() {
    #[sparse_kernel]
    fn add(c: &mut Csr<f64>, a: &Csr<f64>, b: &Csr<f64>) {
        |i, j| c[[i, j]] = a[[i, j]] + b[[i, j]]
    }
    let mut c = ring(9, &[1, 2]);
    let shared = c.clone();
    add(&mut c, &ring(9, &[1]), &ring(9, &[1, 2]));
    assert_eq!((c.coordinates(1).as_ptr(), c.get([0, 1])), (shared.coordinates(1).as_ptr(), Some(2.0)));
}
