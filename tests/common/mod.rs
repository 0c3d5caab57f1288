//! Inputs and assertions.
#![allow(dead_code)]

pub mod numbers;
pub mod rings;

use std::fmt::Debug;

pub type Entries<T, const N: usize> = Vec<([usize; N], T)>;

/// Pairs values with their coordinates, given as one list for each dimension.
pub fn entries<T: Copy, const N: usize, const M: usize>(coordinates: [[usize; M]; N], values: [T; M]) -> Entries<T, N> {
    (0..M).map(|k| (coordinates.map(|list| list[k]), values[k])).collect()
}

/// Checks that exactly these entries are stored, in this order.
#[track_caller]
pub fn assert_stored<T: Copy + Debug + PartialEq, const N: usize, const M: usize>(
    stored: impl IntoIterator<Item = ([usize; N], T)>,
    coordinates: [[usize; M]; N],
    values: [T; M],
) {
    assert_eq!(Vec::from_iter(stored), entries(coordinates, values));
}

/// Compares to the six significant digits that the source figures have. Zeros must be exact.
#[track_caller]
pub fn assert_close<'a, T: Copy + Into<f64> + 'a>(
    found: impl IntoIterator<Item = &'a T>,
    expected: impl IntoIterator<Item = &'a f64>,
) {
    let found: Vec<f64> = found.into_iter().map(|&x| x.into()).collect();
    let expected: Vec<f64> = expected.into_iter().copied().collect();
    let close = found.iter().zip(&expected).all(|(x, y)| (x - y).abs() <= 5e-6 * y.abs());
    assert!(close && found.len() == expected.len(), "found {found:?}, expected {expected:?}");
}

/// Nine entries of a vector of length 32.
pub fn first_vector<T: Copy + From<u8>>() -> Entries<T, 1> {
    entries([[0, 3, 11, 17, 20, 21, 28, 29, 31]], [1, 2, 3, 4, 5, 6, 7, 8, 9].map(T::from))
}

/// Ten entries of a vector of length 32, five of them where `first_vector` has one.
pub fn second_vector<T: Copy + From<u8>>() -> Entries<T, 1> {
    let values = [11, 12, 13, 14, 15, 16, 17, 18, 19, 20];
    entries([[1, 3, 4, 10, 16, 18, 21, 28, 29, 31]], values.map(T::from))
}

/// Nine entries of a 4 x 8 matrix.
pub fn first_matrix() -> Entries<f64, 2> {
    let at = [[0, 0, 1, 2, 2, 2, 3, 3, 3], [0, 1, 7, 2, 4, 7, 0, 2, 3]];
    entries(at, [1., 2., 3., 4., 5., 6., 7., 8., 9.])
}

/// Six entries of a 4 x 8 matrix, two of them where `first_matrix` has one.
pub fn second_matrix() -> Entries<f64, 2> {
    entries([[0, 0, 1, 1, 2, 2], [0, 7, 0, 6, 1, 7]], [6., 5., 4., 3., 2., 1.])
}

/// The 5 x 5 matrix of `test.mtx`, in that file's order, which is not sorted.
pub fn square_matrix() -> Entries<f64, 2> {
    let at = [[0, 0, 1, 1, 2, 3, 3, 4, 4], [0, 3, 1, 4, 2, 3, 0, 4, 1]];
    entries(at, [1.0, 1.4, 2.0, 2.5, 3.0, 4.0, 4.1, 5.0, 5.2])
}

/// The 4 x 256 matrix of `wide.mtx`.
pub fn wide_matrix<T: Copy + From<i8>>() -> Entries<T, 2> {
    let rows = [0, 0, 0, 0, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3];
    let columns = [0, 126, 127, 254, 1, 253, 2, 0, 1, 3, 98, 126, 127, 128, 249, 253, 255];
    let values = [-1, 2, -3, 4, -5, 6, -7, 8, -9, 10, -11, 12, -13, 14, -15, 16, -17];
    entries([rows, columns], values.map(T::from))
}

/// The 2 x 3 x 4 tensor of `mttkrp_b.tns`.
pub fn small_tensor() -> Entries<f64, 3> {
    let i = [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1];
    let j = [0, 0, 1, 1, 2, 2, 2, 2, 0, 0, 0, 1, 1, 1, 1, 2, 2];
    let k = [2, 3, 1, 2, 0, 1, 2, 3, 0, 2, 3, 0, 1, 2, 3, 1, 2];
    let values = [3, 63, 11, 100, 66, 61, 13, 43, 77, 10, 46, 61, 53, 3, 75, 22, 18];
    entries([i, j, k], values.map(f64::from))
}

/// Twelve entries of a vector of length 32, ending in both NaNs, both infinities and both zeros.
pub fn special_floats() -> Entries<f64, 1> {
    let nan = f64::from_bits(0x7FF0_0000_0100_0000);
    let inf = f64::INFINITY;
    let values = [-1.5, 1.5, -10.2, 11.3, 1.0, -1.0, nan, -nan, inf, -inf, -0.0, 0.0];
    entries([[0, 3, 5, 11, 13, 17, 18, 20, 21, 28, 29, 31]], values)
}
