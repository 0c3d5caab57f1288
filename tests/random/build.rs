//! Writes the parts of the tests that rustc has to compile: random kernels, and the types and tests for LLVM.
#![allow(dead_code)]

mod draw;
mod formats;
mod kernels;
mod optionals;
mod oracle;
mod subscripts;
#[path = "../llvm/suite.rs"]
mod suite;
mod terms;

use formats::{Format, Ty};
use std::fmt::{self, Write};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=SPARSE_SEED\ncargo::rerun-if-env-changed=SPARSE_COMPILED");
    println!("cargo::rerun-if-changed=tests/random");
    let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    for (name, text) in [("kernels.rs", kernels()?), ("listed.rs", listed()?), ("suite.rs", suite::modules()?)] {
        std::fs::write(folder.join(name), text)?;
    }
    Ok(())
}

fn kernels() -> Result<String, fmt::Error> {
    let mut table = String::new();
    for seed in draw::seeds("SPARSE_COMPILED", 150) {
        let kernel = kernels::Kernel::draw(seed, kernels::Style::Any);
        // The interpreter's test judges the refusals.
        if sparse_core::explain(&kernel.source).is_err() {
            continue;
        }
        let has_target = kernel.source.contains("t0: &mut");
        let arguments = kernel.parameters.iter().enumerate().skip(has_target.into()).map(|(number, parameter)| {
            match parameter.format {
                Format::Scalar => format!("Stored::load(&inputs[{number}]), "),
                Format::View(name) => {
                    format!("{}::load(&inputs[{number}]).view(), ", name.trim_end_matches("View"))
                }
                _ => format!("&Stored::load(&inputs[{number}]), "),
            }
        });
        let arguments = String::from_iter(arguments) + "sizes";
        let call = match has_target {
            true => format!("let mut y = Stored::load(&inputs[0]);\nkernel(&mut y, {arguments}).map(|()| y.save())"),
            false => format!("kernel({arguments}).map(|y| y.save())"),
        };
        let unused = if kernel.parameters.is_empty() { "_" } else { "" };
        writeln!(table, "({seed}, |{unused}inputs, sizes| {{\n{}\n{call}\n}}),", kernel.source)?;
    }
    Ok(format!("&[\n{table}]"))
}

fn listed() -> Result<String, fmt::Error> {
    let mut formats = vec![Format::Scalar, Format::Vec, Format::View("CsrView"), Format::View("CscView")];
    for rank in 1..=3 {
        formats.extend([vec![Format::Array(rank)], Format::listed(rank, false), Format::listed(rank, true)].concat());
    }
    let mut table = String::new();
    for format in formats {
        for spelled in [Ty::Bool, Ty::U8, Ty::I32, Ty::F32, Ty::F64].map(|ty| format.spelled(ty)) {
            let (owner, ways) = (
                spelled.replace("View", ""),
                match format {
                    Format::Scalar => "|&x| x.into(), None",
                    Format::View(_) => "|x| x.view().into(), None",
                    _ if format.is_filled() => "|x| x.into(), None",
                    _ => "|x| x.into(), Some(|x| x.into())",
                },
            );
            writeln!(table, "({spelled:?}, |data| Box::new(Held(<{owner}>::load(data), {ways})), call::<{owner}>),")?;
        }
    }
    Ok(format!("&[\n{table}]"))
}
