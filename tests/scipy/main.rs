//! SciPy saves every kind of file, we read each and write it in every form, and SciPy loads those.
//!
//! It runs only by name, with an interpreter that has SciPy: `PYTHON=python3 cargo test --test scipy`.

use sparse_runtime::io::{self, Readable, Writable};
use sparse_runtime::prelude::*;
use std::path::Path;
use std::process::Command;

fn peer(step: &str, folder: &Path) {
    let python = std::env::var_os("PYTHON").expect("`PYTHON` names an interpreter that has SciPy");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scipy/peer.py");
    assert!(Command::new(python).args([script, step]).arg(folder).status().unwrap().success());
}

fn copy<X: Readable + Writable>(source: &Path, names: &[&str]) {
    let value: X = io::read(source).unwrap();
    names.iter().for_each(|name| io::write(source.with_file_name(name), &value).unwrap());
}

fn matrix<T: Element>(source: &Path) {
    copy::<Csr<T>>(source, &["csr.npz", "sparse.mtx", "sparse.mtx.gz"]);
    copy::<Csc<T>>(source, &["csc.npz"]);
    copy::<Bsr<T, 3, 2>>(source, &["bsr.npz"]);
    copy::<Dia<T>>(source, &["dia.npz"]);
    copy::<Coo<T>>(source, &["coo.npz"]);
    copy::<Array2<T>>(source, &["dense.npy", "dense.mtx"]);
}

#[test]
fn files_go_from_scipy_and_back_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    peer("save", folder.path());
    for case in folder.path().read_dir().unwrap().map(Result::unwrap) {
        let source = case.path().read_dir().unwrap().next().unwrap().unwrap().path();
        let copy: fn(&Path) = match case.file_name().to_str().unwrap().split(' ').next().unwrap() {
            "vector" => |source| copy::<SparseVec<f64>>(source, &["csr.npz"]),
            "cube" => |source| copy::<Csf3<f64>>(source, &["coo.npz"]),
            "bool" => matrix::<bool>,
            "int8" => matrix::<i8>,
            "int16" => matrix::<i16>,
            "int32" => matrix::<i32>,
            "int64" => matrix::<i64>,
            "uint8" => matrix::<u8>,
            "uint16" => matrix::<u16>,
            "uint32" => matrix::<u32>,
            "uint64" => matrix::<u64>,
            "float16" => matrix::<f16>,
            "float32" => matrix::<f32>,
            "float64" => matrix::<f64>,
            "complex64" => matrix::<Complex<f32>>,
            _ => matrix::<Complex<f64>>,
        };
        copy(&source);
    }
    peer("check", folder.path());
}
