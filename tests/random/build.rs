//! Writes the parts of the tests that rustc has to compile: random kernels, and the types and tests for the other back ends.
#![allow(dead_code)]

mod differentiable;
mod draw;
mod formats;
mod kernels;
mod optionals;
mod oracle;
mod programs;
mod spellings;
mod subscripts;
#[path = "../common/suite.rs"]
mod suite;
mod terms;
mod wrapping;

use formats::{Format, Ty};
use sparse_core::kernel::Backend;
use std::fmt::{self, Write};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for variable in ["SPARSE_SEED", "SPARSE_COMPILED", "SPARSE_COMPILED_PROGRAMS", "SPARSE_SPELLED", "SPARSE_DEVICE"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    println!("cargo::rerun-if-changed=tests/random");
    let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    let mut files = vec![("kernels.rs", kernels(draw::seeds("SPARSE_COMPILED", 150), Backend::Rust)?)];
    files.push(("programs.rs", programs(draw::seeds("SPARSE_COMPILED_PROGRAMS", 30), Backend::Rust)?));
    let pairs = Vec::from_iter(draw::seeds("SPARSE_SPELLED", 40).map(spellings::pair));
    files.push(("spellings.rs", format!("&[\n{}]", pairs.join(",\n"))));
    files.push(("gradients.rs", gradients(draw::seeds("SPARSE_COMPILED_GRADIENTS", 20))?));
    println!("cargo::rerun-if-env-changed=SPARSE_COMPILED_GRADIENTS");
    if cfg!(feature = "llvm") {
        files.extend([("listed.rs", listed()?), ("llvm_suite.rs", suite::for_llvm()?)]);
        let programs = programs(draw::seeds("SPARSE_COMPILED_PROGRAMS", 30), Backend::Llvm)?;
        files.push(("llvm_programs.rs", suite::retargeted(&programs, "sparse_kernel(llvm,")));
    }
    if cfg!(feature = "vulkan") {
        let kernels =
            suite::retargeted(&kernels(draw::seeds("SPARSE_DEVICE", 170), Backend::Spirv)?, "on_device::on_device(");
        files.extend([("vulkan_kernels.rs", kernels), ("vulkan_suite.rs", suite::for_vulkan()?)]);
        let programs = programs(draw::seeds("SPARSE_DEVICE_PROGRAMS", 40), Backend::Spirv)?;
        files.push(("vulkan_programs.rs", suite::retargeted(&programs, "on_device::on_device(")));
        println!("cargo::rerun-if-env-changed=SPARSE_DEVICE_PROGRAMS");
    }
    if cfg!(feature = "mpi") {
        let together = |seed, source: &str| wrapping::distributed(seed, source).ok();
        let alone = |seed, source: &str| together(seed, source).map(|_| source.to_owned());
        let seeds = draw::seeds("SPARSE_MPI", 60);
        let tables = [
            respelled_kernels(seeds.clone(), Backend::Rust, &alone)?,
            respelled_kernels(seeds, Backend::Rust, &together)?,
        ];
        files.push(("mpi_kernels.rs", format!("[{}]", tables.join(","))));
        let seeds = draw::seeds("SPARSE_MPI_PROGRAMS", 30);
        let tables = [
            respelled_programs(seeds.clone(), Backend::Rust, &alone)?,
            respelled_programs(seeds, Backend::Rust, &together)?,
        ];
        files.push(("mpi_programs.rs", format!("[{}]", tables.join(","))));
        println!("cargo::rerun-if-env-changed=SPARSE_MPI\ncargo::rerun-if-env-changed=SPARSE_MPI_PROGRAMS");
    }
    for (name, text) in files {
        std::fs::write(folder.join(name), text)?;
    }
    Ok(())
}

/// Takes a seed and the text that was drawn for it, and gives the text to compile, if any.
type Respell<'a> = &'a dyn Fn(u64, &str) -> Option<String>;

fn kernels(seeds: std::ops::Range<u64>, backend: Backend) -> Result<String, fmt::Error> {
    respelled_kernels(seeds, backend, &|_, source| Some(source.to_owned()))
}

fn programs(seeds: std::ops::Range<u64>, backend: Backend) -> Result<String, fmt::Error> {
    respelled_programs(seeds, backend, &|_, source| Some(source.to_owned()))
}

fn respelled_kernels(
    seeds: std::ops::Range<u64>,
    backend: Backend,
    respell: Respell<'_>,
) -> Result<String, fmt::Error> {
    let mut table = String::new();
    for seed in seeds {
        let kernel = kernels::Kernel::draw(seed, kernels::Style::Any);
        // The interpreter's test judges the refusals.
        let has_no_device =
            backend == Backend::Spirv && kernel.parameters.iter().all(|parameter| parameter.format == Format::Scalar);
        if has_no_device || sparse_core::text::unchecked(&kernel.source, backend).is_err() {
            continue;
        }
        let Some(source) = respell(seed, &kernel.source) else { continue };
        let has_target = kernel.source.contains("t0: &mut");
        let parameters = kernel.parameters.iter().enumerate().skip(has_target.into());
        let arguments = parameters.map(|(number, it)| argument(&it.format, &format!("&inputs[{number}]")));
        let arguments = String::from_iter(arguments) + "sizes";
        let call = match has_target {
            true => format!("let mut y = Stored::load(&inputs[0]);\nkernel(&mut y, {arguments}).map(|()| y.save())"),
            false => format!("kernel({arguments}).map(|y| y.save())"),
        };
        let unused = if kernel.parameters.is_empty() { "_" } else { "" };
        writeln!(table, "({seed}, |{unused}inputs, sizes| {{\n{source}\n{call}\n}}),")?;
    }
    Ok(format!("&[\n{table}]"))
}

fn respelled_programs(
    seeds: std::ops::Range<u64>,
    backend: Backend,
    respell: Respell<'_>,
) -> Result<String, fmt::Error> {
    let mut table = String::new();
    for seed in seeds {
        let program = programs::Program::draw(seed, backend == Backend::Spirv);
        // The interpreter's test judges the refusals.
        if sparse_core::text::unchecked(&program.source, backend).is_err() {
            continue;
        }
        let Some(source) = respell(seed, &program.source) else { continue };
        let is_target = |number: &usize| program.tensors[*number].role == programs::Role::Target;
        let loads =
            program.parameters().map(|number| format!("let mut t{number} = Stored::load(&inputs[{number}]);\n"));
        let arguments =
            program.parameters().map(|number| format!("&{}t{number}, ", if is_target(&number) { "mut " } else { "" }));
        let call = format!("kernel({}PERIOD)?", String::from_iter(arguments));
        let targets = program.parameters().filter(is_target).map(|number| format!("t{number}.save(), "));
        let results = (0..program.results.len()).map(|number| format!("results.{number}.save(), "));
        writeln!(table, "({seed}, |inputs, calls| {{\n{source}\n{}", String::from_iter(loads))?;
        writeln!(table, "for _ in 1..calls {{ {call}; }}\nlet results = {call};")?;
        writeln!(table, "Ok(vec![{}])\n}}),", String::from_iter(targets.chain(results)))?;
    }
    Ok(format!("&[\n{table}]"))
}

fn gradients(seeds: std::ops::Range<u64>) -> Result<String, fmt::Error> {
    let mut table = String::new();
    for seed in seeds {
        let kernel = differentiable::Differentiable::draw(seed);
        // The interpreter's test judges the refusals.
        if sparse_core::text::with_gradient(&kernel.source, Backend::Rust).is_err() {
            continue;
        }
        let arguments = |list: &str, tensors: &[differentiable::Tensor]| {
            let each = tensors.iter().enumerate().filter_map(|(number, tensor)| {
                let data = format!("&inputs.{list}[{number}]");
                // The gradient of such a result is a slice, which would not show what to load.
                let is_vec = *tensor.format.as_ref()? == Format::Vec;
                Some(if is_vec { format!("&Vec::load({data}), ") } else { argument(tensor.format.as_ref()?, &data) })
            });
            String::from_iter(each)
        };
        let maps = "&Stored::load(&inputs.maps[0]), &Stored::load(&inputs.maps[1]), ";
        let rest = arguments("operands", &kernel.tensors) + &arguments("upstreams", &kernel.results);
        let saved = match kernel.named.len() {
            1 => "found.save()".to_owned(),
            count => String::from_iter((0..count).map(|number| format!("found.{number}.save(), "))),
        };
        let call = format!("let found = back({maps}{rest}).unwrap();");
        writeln!(table, "({seed}, |inputs| {{\n{}\n{call}\nvec![{saved}]\n}}),", kernel.source)?;
    }
    Ok(format!("&[\n{table}]"))
}

/// What loads the `Data` that `data` refers to, for a parameter of this format.
fn argument(format: &Format, data: &str) -> String {
    match format {
        Format::Scalar => format!("Stored::load({data}), "),
        Format::View(name) => format!("{}::load({data}).view(), ", name.trim_end_matches("View")),
        _ => format!("&Stored::load({data}), "),
    }
}

fn listed() -> Result<String, fmt::Error> {
    let mut formats = vec![Format::Scalar, Format::Vec, Format::View("CsrView"), Format::View("CscView")];
    for rank in 1..=3 {
        formats.extend([vec![Format::Array(rank)], Format::listed(rank, false), Format::listed(rank, true)].concat());
    }
    let mut table = String::new();
    for format in formats {
        for spelled in [Ty::Bool, Ty::U8, Ty::I32, Ty::F32, Ty::F64].map(|ty| format.spelled(ty)) {
            let owner = spelled.replace("View", "");
            let ways = match format {
                Format::Scalar => "|&x| x.into(), None",
                Format::View(_) => "|x| x.view().into(), None",
                _ if format.is_filled() => "|x| x.into(), None",
                _ => "|x| x.into(), Some(|x| x.into())",
            };
            writeln!(table, "({spelled:?}, |data| Box::new(Held(<{owner}>::load(data), {ways})), call::<{owner}>),")?;
        }
    }
    Ok(format!("&[\n{table}]"))
}
