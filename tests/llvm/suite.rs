//! For the build script: the behavioural tests again, with the option `llvm` on their kernels.
//!
//! A kernel that needs the Rust back end is left alone if it is written `#[sparse_runtime::sparse_kernel]`.

use std::{fs, io};

const FILES: [&str; 14] = [
    "affine",
    "buffers",
    "costs",
    "elements",
    "elementwise",
    "failures",
    "formats",
    "language",
    "presence",
    "reductions",
    "reports",
    "subscripts",
    "targets",
    "threads",
];

pub fn modules() -> io::Result<String> {
    FILES.into_iter().map(module).collect()
}

fn module(name: &str) -> io::Result<String> {
    println!("cargo::rerun-if-changed=tests/{name}.rs");
    let source = fs::read_to_string(format!("tests/{name}.rs"))?
        .replace("#[sparse_kernel(", "#[sparse_kernel(llvm, ")
        .replace("#[sparse_kernel]", "#[sparse_kernel(llvm)]")
        .replace("mod common;", "use crate::common;");
    Ok(format!("mod {name} {{\n{source}}}\n"))
}
