//! Shows what a file holds, and saves it in another format or as a picture:
//! `convert [--zero-based] [--name NAME] [--edges] [FROM [TO]]`.

mod common;

use common::Outcome;
use sparse_runtime::io::{self, ElementKind, Options, Readable, Summary, Writable};
use sparse_runtime::prelude::*;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

const USAGE: &str = "the arguments are: [--zero-based] [--name NAME] [--edges] FROM [TO]";

struct Job {
    from: PathBuf,
    to: Option<PathBuf>,
    options: Options,
    /// The first vertex, if the file is an edge list.
    first_vertex: Option<usize>,
}

impl Job {
    fn parse(arguments: impl IntoIterator<Item = OsString>) -> Outcome<Self> {
        let mut arguments = arguments.into_iter();
        let mut paths = Vec::new();
        let mut is_zero_based = false;
        let mut is_edge_list = false;
        let mut name = None;
        while let Some(argument) = arguments.next() {
            match argument.to_str() {
                Some("--zero-based") => is_zero_based = true,
                Some("--edges") => is_edge_list = true,
                Some("--name") => name = Some(arguments.next().ok_or(USAGE)?),
                Some(flag) if flag.starts_with("--") => return Err(USAGE.into()),
                _ => paths.push(PathBuf::from(argument)),
            }
        }
        let options = if is_zero_based { Options::new().zero_based() } else { Options::new() };
        let options = match name {
            Some(_) if is_edge_list => return Err("an edge list holds one matrix, so it takes no `--name`".into()),
            Some(name) => options.named(name.to_string_lossy()),
            None => options,
        };
        let ([from] | [from, _]) = &paths[..] else { return Err(USAGE.into()) };
        let first_vertex = is_edge_list.then_some(usize::from(!is_zero_based));
        Ok(Self { from: from.clone(), to: paths.get(1).cloned(), options, first_vertex })
    }
}

/// The file itself says which type can hold it, unless it is an edge list.
fn convert(job: &Job) -> Outcome<String> {
    if let Some(first) = job.first_vertex {
        return save(&io::read_edges::<Dcsr<f64, u64>>(&job.from, first)?, job.to.as_deref());
    }
    let summary = job.options.inspect(&job.from)?;
    let convert = match summary.element {
        ElementKind::Pattern | ElementKind::Bool => with_element::<bool>,
        ElementKind::Integer => with_element::<i64>,
        ElementKind::Unsigned => with_element::<u64>,
        ElementKind::Complex => with_element::<Complex<f64>>,
        _ => with_element::<f64>,
    };
    convert(&summary, job)
}

fn with_element<T: Element + Display>(summary: &Summary, job: &Job) -> Outcome<String> {
    match (summary.is_sparse, summary.shape.len()) {
        (true, 1) => with_type::<SparseVec<T, u64>>(job),
        (true, 2) => with_type::<Dcsr<T, u64>>(job),
        (true, 3) => with_type::<Csf3<T, u64>>(job),
        (false, 1) => with_type::<Array1<T>>(job),
        (false, 2) => with_type::<Array2<T>>(job),
        _ => Err(format!("this example has no type for the shape {:?}", summary.shape).into()),
    }
}

fn with_type<X: Readable + Writable + Display>(job: &Job) -> Outcome<String> {
    save(&job.options.read::<X>(&job.from)?, job.to.as_deref())
}

/// Gives what to show of the value.
fn save(value: &(impl Writable + Display), to: Option<&Path>) -> Outcome<String> {
    match to {
        Some(to) if to.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) => {
            io::write_svg(to, value)?
        }
        Some(to) => io::write(to, value)?,
        None => {}
    }
    Ok(value.to_string())
}

fn main() -> std::process::ExitCode {
    common::report(|| {
        let arguments = std::env::args_os().skip(1);
        let shown = if arguments.len() == 0 { common::graph().to_string() } else { convert(&Job::parse(arguments)?)? };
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
    assert!(convert(&Job::parse([from.into(), to.clone().into()])?)?.starts_with("1 x 2 Dcsr<i64, u64> with 1 entry"));
    assert_eq!(io::read::<Csr<i64>>(&to)?, a);
    Ok(())
}

#[test]
fn flags_say_how_to_read_a_file() -> Outcome {
    let run = |flags: &[&str], name: &str| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/cases").join(name);
        convert(&Job::parse(flags.iter().map(OsString::from).chain([path.into()]))?)
    };
    assert!(run(&["--edges", "--zero-based"], "snap.txt")?.starts_with("3 x 3"));
    assert!(run(&["--name", "attr"], "graph_underscores.npz")?.starts_with("3 x 2"));
    assert!(run(&["--zero-based"], "bad_zero_based.tns").is_ok() && run(&[], "bad_zero_based.tns").is_err());
    Ok(())
}
