//! `io::read` on every file that `expected.json` lists.

use serde_json::{Value, json};
use sparse_runtime::io;
use sparse_runtime::prelude::*;
use std::path::{Path, PathBuf};

fn given(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{name}", env!("CARGO_PKG_NAME")))
}

fn float(x: f64) -> Value {
    if x.is_finite() { json!(x) } else { json!(x.to_string().to_lowercase()) }
}

/// A shape and its entries, in the form of `expected.json`.
fn contents<const N: usize>(shape: [usize; N], entries: impl Iterator<Item = ([usize; N], Value)>) -> Value {
    let entry = |(at, x): ([usize; N], _)| Value::from_iter(at.map(Value::from).into_iter().chain([x]));
    json!({ "shape": shape.to_vec(), "entries": Value::from_iter(entries.map(entry)) })
}

/// Reads `array` files as dense arrays and all others as compressed tensors of the given rank.
macro_rules! read_as {
    ($t:ty, $json:expr, $name:ident, $rank:ident) => {
        match ($name.contains("array"), $rank) {
            (true, 1) => io::read(given($name)).map(|x: Vec<$t>| {
                contents([x.len()], x.iter().enumerate().map(|(i, &x)| ([i], $json(x))))
            }),
            (true, _) => io::read(given($name)).map(|x: Array2<$t>| {
                contents(x.dim().into(), x.indexed_iter().map(|(at, &x)| (at.into(), $json(x))))
            }),
            (_, 1) => read_as!(SparseVec<$t>, $json, $name),
            _ => read_as!(Dcsr<$t, u64>, $json, $name),
        }
    };
    ($format:ty, $json:expr, $name:ident) => {
        io::read(given($name))
            .map(|x: $format| contents(x.shape(), x.iter().map(|(at, x)| (at, $json(x)))))
    };
}

/// Reads a file with the element type that its expected values have.
fn read(name: &str, expected: &Value) -> Result<Value, Error> {
    let rank = expected["shape"].as_array().unwrap().len();
    let complex = |z: Complex<f64>| json!([float(z.re), float(z.im)]);
    match &expected["entries"][0][rank] {
        Value::Array(_) => read_as!(Complex<f64>, complex, name, rank),
        Value::Bool(_) => read_as!(bool, Value::from, name, rank),
        x if x.is_i64() => read_as!(i64, Value::from, name, rank),
        x if x.is_u64() => read_as!(u64, Value::from, name, rank),
        _ if name.contains("f32") => read_as!(f32, |x| float(f64::from(x)), name, rank),
        _ => read_as!(f64, float, name, rank),
    }
}

fn without_zeros(mut contents: Value) -> Value {
    let zeros = [json!(0), json!(0.0), json!([0.0, 0.0])];
    let entries = contents["entries"].as_array_mut().unwrap();
    entries.retain(|entry| !zeros.contains(entry.as_array().unwrap().last().unwrap()));
    contents
}

/// Runs `check` on each file whose name `matches`, and reports all the failures together.
fn check_files(matches: impl Fn(&str) -> bool, check: fn(&str, Value) -> Result<(), String>) {
    let text = std::fs::read_to_string(given("expected.json")).unwrap();
    let mut files: serde_json::Map<String, Value> = serde_json::from_str(&text).unwrap();
    files.retain(|name, _| matches(name));
    assert!(!files.is_empty());
    let failure = |(name, expected): (String, _)| Some(format!("{name}: {}\n", check(&name, expected).err()?));
    let failures = String::from_iter(files.into_iter().filter_map(failure));
    assert!(failures.is_empty(), "{failures}");
}

/// Explicit zeros must be kept. Those that only pad an array or a block are not compared.
fn reads_right(name: &str, mut expected: Value) -> Result<(), String> {
    let mut found = read(name, &expected).map_err(|error| error.to_string())?;
    if name.contains("array") || name.contains("bsr") {
        [found, expected] = [found, expected].map(without_zeros);
    }
    if found == expected { Ok(()) } else { Err(format!("found {found}, expected {expected}")) }
}

#[test]
fn matrix_market_files() {
    check_files(|name| name.contains(".mtx") && !name.starts_with("bad_"), reads_right);
}

#[test]
fn a_bad_file_is_refused_with_its_line_number() {
    fn is_refused(name: &str, expected: Value) -> Result<(), String> {
        let error = match name {
            _ if name.contains("integer") => io::read(given(name)).map(|_: Csr<i64>| ()),
            _ => io::read(given(name)).map(|_: Csr<f64>| ()),
        };
        let message = error.err().ok_or("it was read")?.to_string();
        let line = expected["line"].to_string();
        let after_path = message.replace(given(name).to_str().unwrap(), "").replace(name, "");
        let names_line = after_path.split(|c: char| !c.is_ascii_digit()).any(|x| x == line);
        if names_line { Ok(()) } else { Err(format!("`{message}` does not name line {line}")) }
    }
    check_files(|name| name.starts_with("bad_"), is_refused);
}

#[test]
fn a_missing_file_and_a_narrow_index_type_are_errors() {
    let missing: Result<Csr<f64>, Error> = io::read(scratch("missing.mtx"));
    assert!(matches!(missing, Err(Error::Io { .. })));
    let wide: Result<Csr<f64, u32>, Error> = io::read(given("wide_5e9_columns.mtx"));
    assert!(matches!(wide, Err(Error::TooLarge { .. })));
}

#[test]
fn mirroring_stores_both_triangles_and_the_diagonal_once() {
    let symmetric: Csr<f64> = io::read(given("real_symmetric.mtx")).unwrap();
    let skew: Csc<i64> = io::read(given("integer_skew_symmetric.mtx")).unwrap();
    assert_eq!(symmetric.values(), [4., -1., -1., 0.25, 0.25, 6.]);
    assert_eq!(skew.values(), [5, -5, -9007199254740993, 9007199254740993]);
}
