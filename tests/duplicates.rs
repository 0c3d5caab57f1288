//! Entries that share a place, by every way into a tensor.
#![forbid(unsafe_code)]

use sparse_runtime::io::{self, Format};
use sparse_runtime::prelude::*;

/// What each constructor stores at `[1, 2]` when it is given these terms for it, between two other entries.
fn totals<T: Element>(terms: &[T]) -> [Result<T, Error>; 4] {
    let other = terms[0];
    let entries = || [([1, 3], other)].into_iter().chain(terms.iter().map(|&x| ([1, 2], x))).chain([([1, 0], other)]);
    let middle = |dense: Array2<T>| {
        assert_eq!([dense[[1, 0]], dense[[1, 3]]], [other; 2]);
        dense[[1, 2]]
    };
    let positions = vec![0, 0, terms.len() as u32 + 2];
    let (coordinates, values) = entries().map(|([_, j], x)| (j as u32, x)).unzip();
    [
        Csr::<T>::from_entries([2, 4], entries()).map(|a| middle(a.to_dense())),
        Coo::<T>::from_entries([2, 4], entries()).map(|a| middle(a.to_dense())),
        Bsr::<T, 2, 2>::from_entries([2, 4], entries()).map(|a| middle(a.to_dense())),
        Csr::from_parts([2, 4], positions, coordinates, values).map(|a| middle(a.to_dense())),
    ]
}

/// Compares as text, which tells -0.0 from 0.0.
#[track_caller]
fn assert_total<T: Element>(terms: &[T], expected: T) {
    assert_eq!(format!("{:?}", totals(terms).map(Result::unwrap)), format!("{:?}", [expected; 4]));
}

#[track_caller]
fn assert_overflows<T: Element>(terms: &[T]) {
    for total in totals(terms) {
        let is_named = |message: &str| message.starts_with("the duplicates at [1, 2] overflow");
        assert!(matches!(&total, Err(Error::TooLarge { message, .. }) if is_named(message)), "{total:?}");
    }
}

#[test]
fn duplicates_neither_wrap_nor_stall() {
    let wrapped = SparseVec::<u8>::from_entries([1], [([0], 200), ([0], 100)]);
    assert!(matches!(wrapped, Err(Error::TooLarge { .. })));
    let ones = SparseVec::<f16>::from_entries([1], vec![([0], f16::ONE); 5000]).unwrap();
    assert_eq!(ones.values(), [f16::from_f32(5000.0)]);
}

#[test]
fn only_the_total_of_integers_has_to_fit() {
    for terms in [[100_i8, 100, -100], [100, -100, 100], [-100, 100, 100]] {
        assert_total(&terms, 100);
    }
    assert_total(&[i64::MAX, i64::MAX, i64::MIN, i64::MIN], -2);
    assert_total(&[200_u8, 55], 255);
    assert_overflows(&[200_u8, 56]);
    assert_overflows(&[-100_i8, -29]);
    assert_overflows(&[u64::MAX, 1]);
    assert_total(&[false, true, true], true);
}

#[test]
fn floats_are_rounded_once() {
    assert_total(&[f16::ONE; 5000], f16::from_f32(5000.0));
    assert_total(&[bf16::ONE; 1024], bf16::from_f32(1024.0));
    assert_total(&[f16::MAX, f16::MAX, -f16::MAX], f16::MAX);
    // 2^24 is where adding one no longer changes an `f32`.
    assert_total(&[16_777_216_f32, 1.0, 1.0], 16_777_218.0);
    let one = Complex::new(1_f32, -1.0);
    assert_total(&[one * 16_777_216.0, one, one], one * 16_777_218.0);
    assert_total(&[Complex::new(0.1, 1.0), Complex::new(0.2, 2.0)], Complex::new(0.1 + 0.2, 3.0));
}

#[test]
fn floats_keep_their_infinities_and_signed_zeros() {
    assert_total(&[f32::MAX; 2], f32::INFINITY);
    assert_total(&[Complex::new(1.0, f32::MAX); 2], Complex::new(2.0, f32::INFINITY));
    assert_total(&[f64::INFINITY, f64::NEG_INFINITY], f64::NAN);
    assert_total(&[-0.0_f64; 2], -0.0);
}

#[test]
fn files_sum_as_constructors_do() {
    let fitting = "1 2 100\n1 2 100\n1 2 -100\n".as_bytes();
    assert_eq!(io::read_from::<Csr<i8>>(fitting, Format::Tns).unwrap().values(), [100]);
    assert_eq!(io::read_from::<Array2<i8>>(fitting, Format::Tns).unwrap(), array![[0, 100]]);
    let overflowing = io::read_from::<Csc<u8>>("1 2 200\n1 2 100\n".as_bytes(), Format::Tns);
    assert!(matches!(overflowing, Err(Error::TooLarge { .. })));
    let ones = io::read_from::<Csr<f16>>("1 1 1\n".repeat(5000).as_bytes(), Format::Tns).unwrap();
    assert_eq!(ones.values(), [f16::from_f32(5000.0)]);
}
