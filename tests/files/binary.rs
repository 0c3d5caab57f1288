//! NumPy's and SciPy's files. The test `scipy` exchanges every format and dtype with SciPy itself.

use crate::{assert_refused, bytes, case, parsed};
use sparse_runtime::io::{self, Format};
use sparse_runtime::prelude::*;

fn npy(dtype: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn byte_order_and_element_order_are_followed() {
    let big = npy(">i2", "True", "(2, 2)", &[0, 1, 0, 2, 1, 0, 255, 254]);
    assert_eq!(parsed::<Array2<i32>>(Format::Npy, &big), array![[1, 256], [2, -2]]);
    assert_eq!(parsed::<Csr<f32>>(Format::Npy, &big).values(), [1., 256., 2., -2.]);
    assert_eq!(parsed::<Vec<f64>>(Format::Npy, npy("<f2", "False", "(1L,)", &[0, 0xbe])), [-1.5]);
}

#[test]
fn a_wrong_array_is_refused_with_its_cause() {
    let refused = |bytes: Vec<u8>, cause| assert_refused::<Vec<u8>>(Format::Npy, bytes, cause);
    refused(npy("|O", "False", "(1,)", &[0; 8]), "the dtype `|O`");
    refused(npy("|u1", "False", "(1000000000000,)", &[1, 2]), "1000000000000 elements declared, 2 found");
    refused(npy("|u1", "False", "(1,)", &[1, 2]), "more follows");
    refused(npy("|i1", "False", "(2,)", &[1, 255]), "at element 1, `u8` cannot hold -1");
    refused(npy("|u1", "False", "(2, 2)", &[0; 4]), "the shape [2, 2]");
    refused(b"1 2 3\n4 5 6\n".into(), "`numpy.save` did not write it");
}

#[test]
fn no_cut_or_changed_byte_is_misread() {
    let a: Csr<f64> = io::read(case("csr_f64_i32_deflate.npz")).unwrap();
    let stored = std::fs::read(case("csr_unsorted_duplicates_stored.npz")).unwrap();
    let archive = std::fs::read(case("tiny.tar.gz")).unwrap();
    let written = [Format::Npz, Format::MtxGz, Format::TnsGz, Format::MtxBz2].map(|format| (format, bytes(format, &a)));
    for (format, whole) in written.into_iter().chain([(Format::Npz, stored), (Format::TarGz, archive)]) {
        let expected: Dcsr<f64> = parsed(format, &whole);
        for at in 0..whole.len() {
            assert!(io::read_from::<Dcsr<f64>>(&whole[..at], format).is_err(), "{format:?} cut at {at}");
            let mut changed = whole.clone();
            changed[at] ^= 1;
            let read = io::read_from::<Dcsr<f64>>(&changed[..], format);
            assert!(read.ok().is_none_or(|found| found == expected), "{format:?} changed at {at}");
        }
    }
}

#[test]
fn a_fill_value_in_a_file_is_not_dropped() {
    let path = case("pydata_fill_one.npz");
    let message = io::read::<Csr<f64>>(&path).unwrap_err().to_string();
    assert!(message.contains("`fill_value` is 1.0") && message.contains("`Filled<..>`"), "{message}");

    let expected = array![[1., 1., 1.5], [0., 1., 1.]];
    assert_eq!(io::read::<Array2<f64>>(&path).unwrap(), expected);
    assert_eq!(io::read::<Filled<Csr<f64>>>(&path).unwrap().to_dense(), expected);
    assert_eq!(io::read::<Filled<Bsr<f32, 2, 2>>>(&path).unwrap().to_dense().mapv(f64::from), expected);

    let unnamed = case("pydata_0_15_fill_nan.npz");
    assert_eq!(format!("{:?}", io::read::<Vec<f64>>(&unnamed).unwrap()), "[NaN, 2.5, NaN]");
    assert!(io::read::<SparseVec<f64>>(&unnamed).unwrap_err().to_string().contains("`fill_value` is NaN"));
}

#[test]
fn a_fill_of_zero_suits_every_type() {
    assert_eq!(io::read::<Csr<f64>>(case("pydata_fill_zero.npz")).unwrap().values(), [1.5, -4.]);
    let plain = case("real_symmetric.mtx");
    assert_eq!(io::read::<Filled<Csr<f64>>>(&plain).unwrap(), Filled::new(io::read(&plain).unwrap(), 0.));
}

/// Release 0.1.0 wrote this file.
#[test]
fn a_vector_that_was_saved_as_coo_is_read() {
    assert_eq!(io::read::<SparseVec<f64>>(case("coo_vector.npz")).unwrap().to_dense(), array![0., 2.5, 0.]);
}
