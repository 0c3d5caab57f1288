//! Compiles a kernel from the command line, and runs it on matrices from files.
//!
//! ```sh
//! cargo run --release --features llvm --example eval -- '|i, j| a[[i, j]] < b[[i, j]]' a.mtx b.mtx
//! ```

use sparse_runtime::jit::{Argument, Kernel};
use sparse_runtime::prelude::*;
use std::process::ExitCode;
use std::time::Instant;

const USAGE: &str = "usage: eval [--lattices | --ir] KERNEL [FILE | NUMBER]..

KERNEL is a function over `&Csr<f64>` and `f64` with one result, or only its body.
Then the files are called a, b, c and so on. --lattices and --ir print those instead of running it.";

/// The results that a bare body may have, from the most to the least sparse.
const RESULTS: [&str; 10] = [
    "Csr<f64>",
    "Csr<bool>",
    "Filled<Csr<f64>>",
    "Filled<Csr<bool>>",
    "Vec<f64>",
    "Vec<bool>",
    "Vec<usize>",
    "f64",
    "bool",
    "usize",
];
const SHOWN: usize = 10;

type Failure = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    match run(&Vec::from_iter(std::env::args().skip(1))) {
        Ok(report) => println!("{report}"),
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn run(arguments: &[String]) -> Result<String, Failure> {
    let (flags, arguments): (Vec<_>, Vec<_>) =
        arguments.iter().map(String::as_str).partition(|word| word.starts_with("--"));
    let (text, inputs) = arguments.split_first().ok_or(USAGE)?;
    let source = function(text, inputs)?;
    match flags[..] {
        [] => evaluate(&source, inputs),
        ["--lattices"] => Ok(sparse_core::explain(&source)?),
        ["--ir"] => Ok(sparse_core::llvm::ir(&source)?),
        _ => Err(USAGE.into()),
    }
}

/// Gives a bare body a signature, with the first result that suits it.
fn function(text: &str, inputs: &[&str]) -> Result<String, Failure> {
    if text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "fn") {
        return Ok(text.to_owned());
    }
    let types = inputs.iter().map(|input| if input.parse::<f64>().is_ok() { "f64" } else { "&Csr<f64>" });
    // With no inputs there is nothing to run, but there may be something to print.
    let types = if inputs.is_empty() { vec!["&Csr<f64>"; 8] } else { types.collect() };
    let parameters = Vec::from_iter(('a'..='z').zip(types).map(|(name, ty)| format!("{name}: {ty}"))).join(", ");
    let mut mistakes = Vec::new();
    for result in RESULTS {
        let source = format!("fn kernel({parameters}) -> {result} {{\n{text}\n}}");
        match sparse_core::llvm::ir(&source) {
            Ok(_) => return Ok(source),
            Err(mistake) => mistakes.push(mistake),
        }
    }
    // A wrong guess at the result is found sooner than the real mistake is, or at the body's start.
    let mut mistake = mistakes.into_iter().rev().max_by_key(|mistake| (mistake.line, mistake.column)).ok_or(USAGE)?;
    mistake.line = mistake.line.max(2) - 1;
    Err(mistake.into())
}

fn evaluate(source: &str, inputs: &[&str]) -> Result<String, Failure> {
    let start = Instant::now();
    let kernel = Kernel::compile(source)?;
    let compiling = start.elapsed();
    let files = inputs.iter().filter(|input| input.parse::<f64>().is_err());
    let matrices = files.map(sparse_runtime::io::read).collect::<Result<Vec<Csr<f64>>, _>>()?;
    let mut matrices = matrices.iter();
    let arguments = inputs.iter().filter_map(|input| {
        input.parse::<f64>().map(Argument::from).ok().or_else(|| matrices.next().map(Argument::from))
    });
    let arguments = Vec::from_iter(arguments);
    let start = Instant::now();
    let result = match kernel.signature().result().to_string().as_str() {
        "Csr<f64>" => kernel.call::<Csr<f64>>(arguments)?.to_string(),
        "Csr<bool>" => kernel.call::<Csr<bool>>(arguments)?.to_string(),
        "Filled<Csr<f64>>" => kernel.call::<Filled<Csr<f64>>>(arguments)?.to_string(),
        "Filled<Csr<bool>>" => kernel.call::<Filled<Csr<bool>>>(arguments)?.to_string(),
        "Vec<f64>" => vector(&kernel.call::<Vec<f64>>(arguments)?),
        "Vec<bool>" => vector(&kernel.call::<Vec<bool>>(arguments)?),
        "Vec<usize>" => vector(&kernel.call::<Vec<usize>>(arguments)?),
        "f64" => format!("{:?}", kernel.call::<f64>(arguments)?),
        "bool" => kernel.call::<bool>(arguments)?.to_string(),
        "usize" => kernel.call::<usize>(arguments)?.to_string(),
        other => return Err(format!("this example cannot show `{other}`; use one of {}", RESULTS.join(", ")).into()),
    };
    Ok(format!("{}\n{result}\ncompiled in {compiling:.1?}, and ran in {:.1?}", kernel.signature(), start.elapsed()))
}

fn vector<T: Element>(x: &[T]) -> String {
    format!("{} values, from {:?}", x.len(), &x[..x.len().min(SHOWN)])
}

#[test]
fn it_runs_prints_and_reports_mistakes() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/cases/real_general_unsorted.mtx");
    let eval = |arguments: &[&str]| {
        run(&Vec::from_iter(arguments.iter().map(|&word| word.to_owned()))).unwrap_or_else(|error| error.to_string())
    };
    let a: Csr<f64> = sparse_runtime::io::read(file).unwrap();
    let positive = a.values().iter().filter(|&&x| x > 0.0).count();
    assert!(eval(&["count(|i, j| a[[i, j]] > b)", file, "0"]).contains(&format!("-> usize\n{positive}\n")));
    assert!(eval(&["|i, j| a[[i, j]] <= b[[i, j]]", file, file]).contains("with 0 entries, and true elsewhere"));
    let doubled = eval(&["fn twice(m: &Csr<f64>) -> Csr<f64> { |i, j| 2.0 * m[[i, j]] }", file]);
    assert!(doubled.contains(&format!(" {:?} ", 2.0 * a.values()[0])), "{doubled}");
    let program = "let squares = |i, j| a[[i, j]] * a[[i, j]]; count(|i, j| squares[[i, j]] < 0.0)";
    assert!(eval(&[program, file]).contains("-> usize\n0\n"));
    assert!(eval(&["--lattices", "|i, j| a[[i, j]] < b[[i, j]]"]).contains("only a is stored: a[i, j] < 0.0"));
    assert!(eval(&["--ir", "|i, j| a[[i, j]] < b[[i, j]]"]).contains("fcmp olt"));
    assert!(eval(&["|i, j| a[[i, k]]", file]).starts_with("line 1, column 14: unknown index `k`"));
    assert!(eval(&["|i, j| a[[i, j]]", "missing.mtx"]).starts_with("missing.mtx: "));
}
