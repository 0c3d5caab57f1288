//! Elements of the user's own, and the integers that only the Rust back end has.

use sparse_runtime::num_traits::{One, Zero};
use sparse_runtime::{io, prelude::*};
use std::ops::{Add, Mul, Sub};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[test]
fn wide_and_signed_integers() {
    #[sparse_kernel]
    fn offsets(a: &Csr<i128>) -> Csr<i128> {
        |i, j| a[[i, j]] * (j as isize - i as isize) as i128
    }
    let a = Csr::from_entries([3, 3], [([2, 0], 1 << 100)]).unwrap();
    assert_eq!(offsets(&a).values(), [-(1 << 101)]);
    #[sparse_kernel]
    fn rounded(x: &[u128]) -> Vec<u128> {
        |i| x[i] & 0xffff_ffff_ffff_ffff_ffff_ffff_ffff_fff0
    }
    assert_eq!(rounded(&[u128::MAX, 17]), [u128::MAX - 15, 16]);
}

#[test]
fn wide_integers_go_through_files_exactly_or_not_at_all() {
    fn saved<T: Element>(values: [T; 2], format: io::Format) -> Result<Vec<T>, Error> {
        let mut bytes = Vec::new();
        io::write_to(&mut bytes, format, &SparseVec::<T>::from_entries([2], [([0], values[0]), ([1], values[1])])?)?;
        Ok(io::read_from::<SparseVec<T>>(&bytes[..], format)?.values().to_vec())
    }
    assert_eq!(saved([i128::MIN, i128::MAX], io::Format::Mtx).unwrap(), [i128::MIN, i128::MAX]);
    assert_eq!(saved([1, u128::MAX], io::Format::Tns).unwrap(), [1, u128::MAX]);
    assert_eq!(saved([-1_i128, 1 << 62], io::Format::Npz).unwrap(), [-1, 1 << 62]);
    assert!(matches!(saved([1_i128, 1 << 63], io::Format::Npz), Err(Error::Unsupported { .. })));
}

/// A 2 x 2 matrix: 32 bytes, and a product that does not commute.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Square([[i64; 2]; 2]);

/// The min-plus semiring, whose zero is not zero bits.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Distance(f32);

macro_rules! semiring {
    ($type:ident, $zero:expr, |$x:ident, $y:ident| $sum:expr, $product:expr) => {
        impl Add for $type {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                let ($x, $y) = (self.0, other.0);
                Self($sum)
            }
        }
        #[allow(clippy::suspicious_arithmetic_impl)]
        impl Mul for $type {
            type Output = Self;
            fn mul(self, other: Self) -> Self {
                let ($x, $y) = (self.0, other.0);
                Self($product)
            }
        }
        impl Zero for $type {
            fn zero() -> Self {
                Self($zero)
            }
            fn is_zero(&self) -> bool {
                self.0 == $zero
            }
        }
        impl OwnElement for $type {}
    };
}
fn grid(cell: impl Fn(usize, usize) -> i64) -> [[i64; 2]; 2] {
    [[cell(0, 0), cell(0, 1)], [cell(1, 0), cell(1, 1)]]
}
semiring!(
    Square,
    [[0; 2]; 2],
    |x, y| grid(|r, c| x[r][c] + y[r][c]),
    grid(|r, c| x[r][0] * y[0][c] + x[r][1] * y[1][c])
);
semiring!(Distance, f32::INFINITY, |x, y| x.min(y), x + y);

#[test]
fn factors_of_your_own_keep_their_order() {
    #[sparse_kernel]
    fn chain(a: &Csr<Square>, b: &Csc<Square>, x: &[Square]) -> Vec<Square> {
        |i| sum(|j, k| b[[j, k]] * a[[i, j]] * x[k])
    }
    let [p, q, r] = [[[1, 2], [0, 1]], [[1, 0], [3, 1]], [[0, 1], [1, 5]]].map(Square);
    let a = Csr::from_entries([2, 1], [([0, 0], p)]).unwrap();
    let b = Csc::from_entries([1, 1], [([0, 0], q)]).unwrap();
    assert_eq!(chain(&a, &b, &[r]), [q * p * r, Square::zero()]);
}

#[test]
fn a_zero_of_your_own_fills_the_gaps() {
    #[sparse_kernel]
    fn square(a: &Csr<Distance>) -> Array2<Distance> {
        |i, j| sum(|k| a[[i, k]] * a[[k, j]])
    }
    let a = Csr::from_entries([2, 2], [([0, 1], Distance(2.0)), ([1, 0], Distance(3.0))]).unwrap();
    assert_eq!(square(&a).map(|d| d.0), array![[5.0, f32::INFINITY], [f32::INFINITY, 5.0]]);
}

impl Sub for Square {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(grid(|r, c| self.0[r][c] - other.0[r][c]))
    }
}

impl One for Square {
    fn one() -> Self {
        Self([[1, 0], [0, 1]])
    }
}

const N: usize = 45;

fn squares(seed: usize) -> Csr<Square> {
    let value = |k: usize| Square(grid(|r, c| ((k + seed) * (2 * r + c + 1) % 7) as i64 - 3));
    let stored = (0..N * N).filter(|k| (k * k + seed * k) % 13 < 6);
    Csr::from_entries([N; 2], stored.map(|k| ([k / N, k % N], value(k)))).unwrap()
}

fn total(term: impl Fn(usize) -> Square) -> Square {
    (0..N).map(term).fold(Square::zero(), Add::add)
}

fn vector(value: impl Fn(usize) -> Square) -> Vec<Square> {
    (0..N).map(value).collect()
}

fn matrix(value: impl Fn(usize, usize) -> Square) -> Array2<Square> {
    Array2::from_shape_fn([N; 2], |(i, j)| value(i, j))
}

#[test]
fn every_kind_of_loop_keeps_the_order_of_factors() {
    #[sparse_kernel]
    fn vectors(a: &Csr<Square>, b: &Csr<Square>, x: &[Square], s: Square) -> (Vec<Square>, Vec<Square>, Vec<Square>) {
        (
            |j| sum(|i| x[i] * a[[i, j]] * s),
            |i| sum(|j, k| a[[i, j]] * b[[j, k]] * x[k]),
            |i| sum(|j, k| x[k] * a[[i, j]] * b[[j, k]] * x[i]),
        )
    }
    #[sparse_kernel]
    fn matrices(a: &Csr<Square>, b: &Csr<Square>, h: &Array2<Square>) -> (Csr<Square>, Csr<Square>, Array2<Square>) {
        (
            |i, j| b[[j, i]] * a[[i, j]] - a[[i, j]],
            |i, j| sum(|k| b[[k, j]] * a[[i, k]]),
            |i, c| sum(|j| h[[j, c]] * (a[[i, j]] - b[[i, j]])),
        )
    }
    #[sparse_kernel(allow_dense)]
    fn take(y: &mut [Square], a: &Csr<Square>, x: &[Square], s: Square) -> Square {
        |i, j| y[j] -= a[[i, j]] * x[i];
        sum(|i, j| (a[[i, j]] - x[i] * x[j]) * s + 1)
    }
    let sparse = [1, 2].map(squares);
    let [a, b] = sparse.each_ref().map(Csr::to_dense);
    let h = squares(4).to_dense();
    let x = h.row(1).to_vec();
    let s = Square([[1, 2], [3, 5]]);
    let expected = (
        vector(|j| total(|i| x[i] * a[[i, j]] * s)),
        vector(|i| total(|j| total(|k| a[[i, j]] * b[[j, k]] * x[k]))),
        vector(|i| total(|j| total(|k| x[k] * a[[i, j]] * b[[j, k]] * x[i]))),
    );
    assert_eq!(vectors(&sparse[0], &sparse[1], &x, s), expected);
    let (merged, product, dense) = matrices(&sparse[0], &sparse[1], &h);
    assert_eq!(merged.to_dense(), matrix(|i, j| b[[j, i]] * a[[i, j]] - a[[i, j]]));
    assert_eq!(product.to_dense(), matrix(|i, j| total(|k| b[[k, j]] * a[[i, k]])));
    assert_eq!(dense, matrix(|i, c| total(|j| h[[j, c]] * (a[[i, j]] - b[[i, j]]))));
    let mut y = x.clone();
    let all = total(|i| total(|j| (a[[i, j]] - x[i] * x[j]) * s + Square::one()));
    assert_eq!((take(&mut y, &sparse[0], &x, s), y), (all, vector(|j| x[j] - total(|i| a[[i, j]] * x[i]))));
}

impl Distance {
    /// Unlike a number's, it does not leave zero alone.
    fn sqrt(self) -> Self {
        Self(self.0.min(9.0).sqrt())
    }
}

#[test]
fn nothing_is_taken_for_granted_of_its_methods() {
    #[sparse_kernel]
    fn roots(x: &SparseVec<Distance>, y: &[Distance]) -> (Vec<Distance>, Distance) {
        (|i| x[i].sqrt() * y[i], sum(|i| x[i].sqrt()))
    }
    #[sparse_kernel]
    fn sparse_roots(x: &SparseVec<Distance>) -> Result<SparseVec<Distance>, Error> {
        |i| x[i].sqrt()
    }
    #[sparse_kernel]
    fn fields(x: &SparseVec<Distance>) -> Vec<f32> {
        |i| x[i].0
    }
    let x = SparseVec::from_entries([2], [([1], Distance(1.0))]).unwrap();
    assert_eq!(fields(&x), [f32::INFINITY, 1.0]);
    assert_eq!(roots(&x, &[Distance(0.5); 2]), (vec![Distance(3.5), Distance(1.5)], Distance(1.0)));
    assert!(matches!(sparse_roots(&x), Err(Error::Densifies { .. })));
}

#[test]
fn an_alias_of_a_number_is_as_sparse_as_the_number() {
    type Weight = f32;
    #[sparse_kernel]
    fn distance(a: &SparseVec<Weight, u64>, b: &SparseVec<Weight, u64>) -> Weight {
        sum(|i| (a[i] - b[i]).abs().sqrt() * i as Weight)
    }
    let [a, b] = [2, 3].map(|at| SparseVec::from_entries([1 << 50], [([at], 4.0)]).unwrap());
    assert_eq!(distance(&a, &b), 10.0);
}

/// It has padding and a pointer, is larger than any number, and never gives the same answer for long.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Liar(&'static u8);

fn whim() -> bool {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    CALLS.fetch_add(1, Relaxed).count_ones().is_multiple_of(2)
}

impl PartialEq for Liar {
    fn eq(&self, _: &Self) -> bool {
        whim()
    }
}

impl Add for Liar {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        if whim() { self } else { other }
    }
}

impl Zero for Liar {
    fn zero() -> Self {
        Self(&7)
    }
    fn is_zero(&self) -> bool {
        whim()
    }
}

impl OwnElement for Liar {}

#[test]
fn an_unlawful_type_gets_valid_tensors_of_its_own_values() {
    #[sparse_kernel(drop_zeros, allow_dense)]
    fn mixed(a: &Csr<Liar>, b: &Csc<Liar>) -> (Csr<Liar>, Dia<Liar>, Vec<Liar>) {
        (
            |i, j| if a[[i, j]] == b[[i, j]] { a[[i, j]] } else { b[[i, j]] },
            |i, j| sum(|k| Some(a.get([i, k])? + b.get([k, j])?)),
            |j| sum(|i| a[[i, j]]),
        )
    }
    #[sparse_kernel]
    fn chosen(x: &[Liar], table: &SparseVec<Liar>) -> Result<Vec<Liar>, Error> {
        |i| table[if x[i] == x[0] { 0 } else { 1_000_000 }]
    }
    let a = squares(1).map(|_| Liar(&7));
    let (merged, product, sums) = mixed(&a, &a.convert());
    let (shape, positions, coordinates, values) = merged.into_parts();
    assert!(CsrView::new(shape, &positions, &coordinates, &values).is_ok());
    assert!(values.iter().chain(product.values()).chain(&sums).all(|value| *value.0 == 7));
    assert!(matches!(chosen(&sums, &SparseVec::zeros([1])), Err(Error::Unsupported { .. })));
}

#[test]
fn the_library_takes_it_too() {
    let a = Csr::<_>::from_entries([2, 2], [([0, 1], Distance(2.0)), ([0, 1], Distance(1.0))]).unwrap();
    let padded: Bsr<Distance, 2, 2> = a.convert();
    assert_eq!((padded.get([0, 1]), padded.get([1, 1])), (Some(Distance(1.0)), Some(Distance::zero())));
    assert_eq!(Coo::<Distance>::from_dense(&padded.to_dense()).nnz(), 1);
    assert!(a.to_string().contains("Distance(1.0)"));
}
