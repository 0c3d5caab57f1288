//! For the build script: the behavioural tests again, with their kernels on another back end.
//!
//! A kernel that needs the Rust back end is left alone if it is written `#[sparse_runtime::sparse_kernel]`.

use std::{fs, io};

const ANSWERS: [&str; 20] = [
    "affine",
    "elements",
    "elementwise",
    "failures",
    "formats",
    "gradients",
    "huge",
    "language",
    "levels",
    "patterns",
    "plans",
    "portable",
    "presence",
    "programs",
    "reductions",
    "reports",
    "scopes",
    "subscripts",
    "targets",
    "temporaries",
];
/// These are about the host's own memory, threads and vectors, or about what only the host can run.
const HOST: [&str; 9] =
    ["assembly", "batches", "buffers", "probes", "recurrences", "rounding", "stencils", "threads", "vectors"];

pub fn for_llvm() -> io::Result<String> {
    ANSWERS.into_iter().chain(HOST).map(|name| module(name, "sparse_kernel(llvm,")).collect()
}

pub fn for_vulkan() -> io::Result<String> {
    // A device visits the gaps that the host judges by their extremes, and so is warned.
    let lints = |name| if name == "plans" { "#[expect(deprecated)]\n" } else { "" };
    ANSWERS.into_iter().map(|name| Ok(lints(name).to_owned() + &module(name, "on_device::on_device(")?)).collect()
}

/// `attribute` is open, for the kernel's own options.
pub fn retargeted(source: &str, attribute: &str) -> String {
    source
        .replace("#[sparse_kernel(", &format!("#[{attribute}"))
        .replace("#[sparse_kernel]", &format!("#[{attribute})]"))
}

fn module(name: &str, attribute: &str) -> io::Result<String> {
    println!("cargo::rerun-if-changed=tests/{name}.rs");
    let source = retargeted(&fs::read_to_string(format!("tests/{name}.rs"))?, attribute);
    Ok(format!("mod {name} {{\n{}}}\n", source.replace("mod common;", "use crate::common;")))
}
