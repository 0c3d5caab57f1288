//! Files whose names promise another format than they have.

use crate::{assert_refused, bytes, case, gzipped, parsed};
use sparse_runtime::io::{self, Format};
use sparse_runtime::prelude::*;

const MATRIX_MARKET: &str = "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 3 1.5\n";

#[test]
fn a_file_under_the_wrong_extension_is_named() {
    for (name, cause) in [("matrix_market.tns", "Matrix Market"), ("gzipped.mtx", "gzip")] {
        for error in [io::read::<Csr<f64>>(case(name)).unwrap_err(), io::inspect(case(name)).unwrap_err()] {
            assert!(matches!(&error, Error::Parse { message, .. } if message.contains(cause)), "{error}");
        }
    }
}

#[test]
fn every_format_under_every_other_extension_is_named() {
    let a = Csr::<f64>::from_dense(&array![[0., 0., 1.5], [-4., 0., 0.]]);
    let files = [
        (Format::Mtx, bytes(Format::Mtx, &a), "Matrix Market"),
        (Format::MtxGz, bytes(Format::MtxGz, &a), "gzip"),
        (Format::Tns, bytes(Format::Tns, &a), "FROSTT"),
        (Format::TnsGz, bytes(Format::TnsGz, &a), "gzip"),
        (Format::Npz, bytes(Format::Npz, &a), "is a zip archive"),
        (Format::Npy, bytes(Format::Npy, &a.to_dense()), "is a NumPy array"),
    ];
    for (format, file, name) in &files {
        for &(other, ..) in files.iter().filter(|(other, ..)| other != format) {
            // FROSTT has no signature, so these can only say what the file is not.
            let cause = match (format, other) {
                (Format::Tns, Format::MtxGz | Format::TnsGz) => "not compressed as its name says",
                (Format::Tns, Format::Npz) => "not a zip archive",
                (Format::Tns, Format::Npy) => "`numpy.save` did not write it",
                (Format::MtxGz, Format::TnsGz) => "Matrix Market",
                (Format::TnsGz, Format::MtxGz) => "FROSTT",
                _ => name,
            };
            assert_refused::<Csr<f64>>(other, file, cause);
        }
    }
}

#[test]
fn a_banner_is_found_wherever_it_would_pass_for_a_comment() {
    for before in ["\u{feff}", "\n\n  ", "# A note.\n"] {
        assert_refused::<Csr<f64>>(Format::Tns, format!("{before}{MATRIX_MARKET}"), "Matrix Market banner");
    }
    assert_refused::<Csr<f64>>(Format::Tns, MATRIX_MARKET[1..].to_lowercase(), "Matrix Market banner");
    assert_eq!(parsed::<Csr<f64>>(Format::Tns, "% MatrixMarket was the source.\n1 3 1.5\n").values(), [1.5]);
}

#[test]
fn other_compressions_are_named() {
    let twice = gzipped(&gzipped(MATRIX_MARKET.as_bytes()));
    assert_refused::<Csr<f64>>(Format::MtxGz, twice, "what gzip holds here is not `.mtx`: it is compressed with gzip");
    assert_refused::<Csr<f64>>(Format::MtxGz, b"BZh91AY&SY", "bzip2");
    assert_refused::<Csr<f64>>(Format::Tns, b"\xfd7zXZ\0", "xz");
    assert_refused::<Csr<f64>>(Format::Mtx, b"\x28\xb5\x2f\xfd", "Zstandard");
}
