//! `select`, in every kind of format.

use sparse_runtime::Levels;
use sparse_runtime::prelude::*;

/// Compares the slices along each axis with those of the dense array.
fn check<L: Levels<Shape = [usize; 2], Dim = sparse_runtime::ndarray::Ix2>>() {
    let entries = (0..35).filter(|k| k % 3 > 0 && k / 7 != 2).map(|k| ([k / 7, k % 7], k as i32));
    let a = Tensor::<i32, L, u32>::from_entries([5, 7], entries).unwrap();
    for axis in 0..2 {
        for indices in [&[][..], &[2], &[4, 0, 2, 4, 1]] {
            let expected = a.to_dense().select(sparse_runtime::ndarray::Axis(axis), indices);
            assert_eq!(a.select(axis, indices).unwrap().to_dense(), expected);
        }
    }
}

#[test]
fn slices_are_those_of_the_dense_array() {
    check::<(Dense<0>, Compressed<1>)>();
    check::<(Dense<1>, Loose<0>)>();
    check::<(Compressed<1>, Compressed<0>)>();
    check::<(Compressed<0>, Dense<1>)>();
    check::<(NonUnique<0>, Singleton<1>)>();
    check::<(Dense<0>, Compressed<1>, Block<0, 2>, Block<1, 3>)>();
    check::<(Compressed<1>, Compressed<0>, Block<0, 2>, Block<1, 3>)>();
}

/// Reading every entry for each slice would take hours.
#[test]
fn a_slice_along_the_first_level_reads_no_other() {
    const SIZE: usize = 200_000;
    let diagonal = (0..SIZE).map(|k| ([k; 2], k));
    let columns = Csc::<usize>::from_entries([SIZE; 2], diagonal).unwrap();
    let cube = Csf3::<usize>::from_entries([SIZE; 3], (0..SIZE).map(|k| ([k; 3], k))).unwrap();
    for k in (0..SIZE).step_by(10) {
        assert_eq!(Vec::from_iter(&cube.select(0, &[k]).unwrap()), [([0, k, k], k)]);
        assert_eq!(Vec::from_iter(&columns.select(1, &[k]).unwrap()), [([k, 0], k)]);
    }
}
