//! Shows what a file holds, and saves it in another format or as a picture: `convert [FROM [TO]]`.

mod common;

use common::Outcome;
use sparse_runtime::io::{self, ElementKind, Readable, Summary, Writable};
use sparse_runtime::prelude::*;
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The file itself says which type can hold it.
fn convert(from: &Path, to: Option<&Path>) -> Outcome<String> {
    let summary = io::inspect(from)?;
    let convert = match summary.element {
        ElementKind::Pattern | ElementKind::Bool => with_element::<bool>,
        ElementKind::Integer => with_element::<i64>,
        ElementKind::Unsigned => with_element::<u64>,
        ElementKind::Complex => with_element::<Complex<f64>>,
        _ => with_element::<f64>,
    };
    convert(&summary, from, to)
}

fn with_element<T: Element + Display>(summary: &Summary, from: &Path, to: Option<&Path>) -> Outcome<String> {
    match (summary.is_sparse, summary.shape.len()) {
        (true, 1) => with_type::<SparseVec<T, u64>>(from, to),
        (true, 2) => with_type::<Dcsr<T, u64>>(from, to),
        (true, 3) => with_type::<Csf3<T, u64>>(from, to),
        (false, 1) => with_type::<Array1<T>>(from, to),
        (false, 2) => with_type::<Array2<T>>(from, to),
        _ => Err(format!("this example has no type for the shape {:?}", summary.shape).into()),
    }
}

fn with_type<X: Readable + Writable + Display>(from: &Path, to: Option<&Path>) -> Outcome<String> {
    let value: X = io::read(from)?;
    match to {
        Some(to) if to.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) => {
            io::write_svg(to, &value)?
        }
        Some(to) => io::write(to, &value)?,
        None => {}
    }
    Ok(value.to_string())
}

fn main() -> std::process::ExitCode {
    common::report(|| {
        let shown = match &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..] {
            [] => common::graph().to_string(),
            [from] => convert(from, None)?,
            [from, to] => convert(from, Some(to))?,
            _ => return Err("give a file to read, and perhaps one to write".into()),
        };
        println!("{shown}");
        Ok(())
    })
}

#[test]
fn a_file_keeps_its_kind_of_element() -> Outcome {
    let folder = tempfile::tempdir()?;
    let a = Csr::<i64>::from_dense(&array![[0, i64::MAX]]);
    let [from, to] = ["a.mtx", "a.npz"].map(|name| folder.path().join(name));
    io::write(&from, &a)?;
    assert!(convert(&from, Some(&to))?.starts_with("1 x 2 Dcsr<i64, u64> with 1 entry"));
    assert_eq!(io::read::<Csr<i64>>(&to)?, a);
    Ok(())
}
