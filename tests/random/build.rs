//! Writes the random kernels that the `random` test compiles.
#![allow(dead_code)]

mod draw;
mod formats;
mod kernels;
mod optionals;
mod oracle;
mod subscripts;
mod terms;

use std::fmt::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=SPARSE_SEED\ncargo::rerun-if-env-changed=SPARSE_COMPILED");
    println!("cargo::rerun-if-changed=tests/random");
    let mut table = String::new();
    for seed in draw::seeds("SPARSE_COMPILED", 150) {
        let kernel = kernels::Kernel::draw(seed);
        // The interpreter's test judges the refusals.
        if sparse_core::explain(&kernel.source).is_err() {
            continue;
        }
        let has_target = kernel.source.contains("t0: &mut");
        let arguments = kernel.parameters.iter().enumerate().skip(has_target.into()).map(|(number, parameter)| {
            match parameter.format {
                formats::Format::Scalar => format!("Stored::load(&inputs[{number}]), "),
                formats::Format::View(name) => {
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
    Ok(std::fs::write(std::env::var("OUT_DIR")? + "/kernels.rs", format!("&[\n{table}]"))?)
}
