//! Every file in `cases` against `expected.json`, which has its shape and entries, or the line of its fault.

use crate::case;
use serde_json::{Map, Value, json};
use sparse_runtime::io::{self, ElementKind, Summary};
use sparse_runtime::{Levels, prelude::*};

fn expectations() -> Map<String, Value> {
    serde_json::from_slice(&std::fs::read(case("expected.json")).unwrap()).unwrap()
}

fn float(x: f64) -> Value {
    if x.is_finite() { x.into() } else { x.to_string().to_lowercase().into() }
}

fn entries<T: Element>(name: &str, rank: usize, spell: fn(T) -> Value) -> Vec<Value> {
    fn listed<T: Element, L: Levels>(a: Tensor<T, L, u64>, spell: fn(T) -> Value) -> Vec<Value> {
        a.iter().map(|(at, x)| at.as_ref().iter().map(|&index| index.into()).chain([spell(x)]).collect()).collect()
    }
    match rank {
        1 => io::read(case(name)).map(|a: SparseVec<T, _>| listed(a, spell)),
        2 => io::read(case(name)).map(|a: Dcsr<T, _>| listed(a, spell)),
        3 => io::read(case(name)).map(|a: Coo3<T, _>| listed(a, spell)),
        _ => io::read(case(name)).map(|a: Csf4<T, _>| listed(a, spell)),
    }
    .unwrap()
}

#[test]
fn each_good_file_gives_its_shape_and_entries() {
    for (name, expected) in expectations().iter().filter(|(name, _)| !name.starts_with("bad_")) {
        let Summary { shape, element, .. } = io::inspect(case(name)).unwrap();
        let rank = shape.len();
        let is_float = expected["entries"][0][rank].is_f64();
        let found = match element {
            ElementKind::Complex => entries(name, rank, |z: Complex<f64>| json!([float(z.re), float(z.im)])),
            ElementKind::Bool => entries::<bool>(name, rank, Value::from),
            ElementKind::Unsigned => entries::<u64>(name, rank, Value::from),
            ElementKind::Pattern | ElementKind::Integer if !is_float => entries::<i64>(name, rank, Value::from),
            _ => entries(name, rank, float),
        };
        assert_eq!(json!({ "shape": shape, "entries": found }), *expected, "{name}");
    }
}

#[test]
fn each_bad_file_is_refused_with_its_path_line_and_cause() {
    let causes = [
        ("bad_claims_1e15_entries.mtx", "1000000000000000 entries declared, 2 found"),
        ("bad_cut_mid_line.mtx", "the value is missing"),
        ("bad_decimal_comma.mtx", "`3,25` is not a number; write decimals with a point"),
        ("bad_fraction_in_integer.mtx", "`2.75` is not an integer"),
        ("bad_index_out_of_range.mtx", "the column index 5 exceeds its dimension's size, 3"),
        ("bad_no_banner.mtx", "starts with a banner"),
        ("bad_ragged.tns", "4 fields expected, 3 found"),
        ("bad_too_many_entries.mtx", "more entries than the 2 declared"),
        ("bad_truncated.mtx", "4 entries declared, 2 found"),
        ("bad_zero_based.mtx", "the row index is 0, but indices start at 1"),
        ("bad_zero_based.tns", "index is 0, but indices start at 1"),
    ];
    let expected = expectations();
    assert!(expected.keys().filter(|name| name.starts_with("bad_")).eq(causes.map(|(name, _)| name)));
    for (name, cause) in causes {
        let read = match name.ends_with(".tns") {
            true => io::read::<Csf3<f64>>(case(name)).map(drop),
            false => io::read::<Csr<f64>>(case(name)).map(drop),
        };
        let message = read.unwrap_err().to_string();
        let place = format!("{}, line {}: ", case(name).display(), expected[name]["line"]);
        assert!(message.starts_with(&place) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_reads_the_same_into_every_type() {
    let square: Array2<f64> = io::read(case("real_symmetric.mtx")).unwrap();
    let rows: Csr<f64> = io::read(case("real_symmetric.mtx")).unwrap();
    let columns: Csc<f64, u16> = io::read(case("real_symmetric.mtx")).unwrap();
    assert_eq!(rows.values(), [4., -1., -1., 0.25, 0.25, 6.]);
    assert_eq!([rows.to_dense(), columns.to_dense()], [&square; 2]);
    assert_eq!(io::read::<Bsr<f64, 2, 2>>(case("real_symmetric.mtx")).unwrap().to_dense(), square);
    assert_eq!(io::read::<Array2<f32>>(case("array_real_general.mtx")).unwrap(), array![[1., 0., 3.], [4., 5., -6.]]);
    for name in ["vector_array.mtx", "vector_coordinate.mtx"] {
        let dense: Vec<f64> = io::read(case(name)).unwrap();
        assert_eq!(io::read::<SparseVec<f64>>(case(name)).unwrap().to_dense().to_vec(), dense);
        assert_eq!(io::read::<Array2<f64>>(case(name)).unwrap().column(0).to_vec(), dense);
    }
}

#[test]
fn a_missing_file_a_narrow_index_type_and_another_extension_are_named() {
    let read = |name| io::read::<Csr<f64>>(case(name)).unwrap_err();
    assert!(matches!(read("missing.mtx"), Error::Io { path, .. } if path == case("missing.mtx")));
    assert!(matches!(read("wide_5e9_columns.mtx"), Error::TooLarge { message, .. } if message.contains("wide_5e9")));
    assert!(matches!(read("expected.json"), Error::Unsupported { message, .. } if message.contains(".mtx.gz")));
}
