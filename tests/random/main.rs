//! Seeded random kernels against a dense oracle, on the interpreter and as compiled code.
//!
//! `SPARSE_SEED` sets the first seed, and the other variables in `docs/architecture.md` the counts.
#![cfg_attr(not(feature = "vulkan"), forbid(unsafe_code))]

mod as_rust;
#[cfg(feature = "vulkan")]
#[path = "../vulkan/audit.rs"]
mod audit;
mod check;
mod differentiable;
#[cfg(feature = "mpi")]
mod distributed;
mod draw;
mod formats;
mod gradients;
mod kernels;
#[cfg(feature = "llvm")]
mod llvm;
#[cfg(feature = "llvm")]
mod mangled;
#[cfg(feature = "mpi")]
#[path = "../common/mpirun.rs"]
mod mpirun;
mod optionals;
mod oracle;
mod programmed;
mod programs;
mod spellings;
mod stored;
mod subscripts;
mod terms;
#[cfg(feature = "mpi")]
mod wrapping;

use check::{Failure, TRIALS, check, check_refusal};
use formats::Data;
use kernels::{Kernel, Style};
use oracle::halve;
use sparse_core::expr::{Constant, Type};
use sparse_core::kernel::Backend;
use sparse_core::loops::{FailureKind, interpreter, interpreter::Fault};
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;
use stored::Stored;

type Sizes = [usize];
type Compiled = fn(&[Data], &Sizes) -> Result<Data, Error>;

#[allow(clippy::too_many_arguments, clippy::type_complexity, unused_variables, unused_comparisons, deprecated)]
static COMPILED: &[(u64, Compiled)] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

#[test]
fn the_interpreter_agrees_with_the_oracle() {
    check_interpreted(Backend::Rust);
}

#[test]
fn the_interpreter_agrees_with_the_oracle_on_a_grid() {
    check_interpreted(Backend::Spirv);
}

fn check_interpreted(backend: Backend) {
    let seeds = Vec::from_iter(draw::seeds("SPARSE_INTERPRETED", 1500));
    check_each(&seeds, Style::Any, |seed, kernel| match sparse_core::text::unchecked(&kernel.source, backend) {
        Ok(compiled) => check(seed, kernel, &|inputs, sizes| {
            interpret(kernel, &compiled, inputs, sizes, usize::MAX).map_err(|fault| match fault {
                Fault::Failure(FailureKind::Densifies) => Failure::Densifies(Vec::new()),
                Fault::Failure(FailureKind::DivisionByZero) => Failure::DivisionByZero,
                other => panic!("{other:?}"),
            })
        }),
        Err(error) => {
            if !["is for a GPU", "target on a device"].iter().any(|reason| error.message.contains(reason)) {
                check_refusal(seed, kernel, &error.message);
            }
            0
        }
    });
}

#[test]
fn the_size_of_a_compressed_dimension_costs_nothing() {
    const HUGE: usize = 1 << 40;
    let seeds = draw::seeds("SPARSE_INTERPRETED", 1500);
    let mut tried = 0;
    let mut slow = Vec::new();
    for seed in seeds.clone() {
        let kernel = Kernel::draw(seed, Style::Hypersparse);
        let Ok(compiled) = sparse_core::text::unchecked(&kernel.source, Backend::Rust) else { continue };
        // A condition on indices may have as many entries as the shape has rows.
        let explained = compiled.explain();
        if ["are visited, because", "whole space is walked", "whole fibres", "(Interval)", "bounded by", "extremes"]
            .iter()
            .any(|excuse| explained.contains(excuse))
        {
            continue;
        }
        let (mut inputs, sizes) = check::inputs(&kernel, &mut draw::Draw(seed));
        inputs.iter_mut().for_each(|input| input.shape.fill(HUGE));
        inputs
            .iter_mut()
            .for_each(|input| input.entries = std::mem::take(&mut input.entries).into_iter().take(6).collect());
        if let Err(Fault::TooSlow) = interpret(&kernel, &compiled, &inputs, &vec![HUGE; sizes.len()], 300_000) {
            slow.push(format!("seed {seed}:\n{}\n", kernel.source));
        }
        tried += 1;
    }
    assert!(slow.is_empty() && 3 * tried >= seeds.count(), "of {tried}, these are slow:\n{}", slow.concat());
}

#[test]
fn the_tuned_loops_agree_with_the_oracle() {
    check_compiled(COMPILED, Overrides::default());
}

#[test]
fn the_portable_loops_agree_with_the_oracle() {
    check_compiled(COMPILED, Overrides { general: true, hashed: true, ..Overrides::default() });
}

#[test]
fn small_chunks_on_threads_agree_with_the_oracle() {
    check_compiled(COMPILED, Overrides { chunk: Some(5), narrow: true, ..Overrides::default() });
}

#[test]
fn inputs_large_enough_to_split_agree_with_the_oracle() {
    let pools = [1, 2, 5].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let wanted = draw::seeds("SPARSE_SPLIT", 4).count();
    let is_decided = |&&(seed, run): &&(u64, Compiled)| {
        let run_in = |pool: &rayon::ThreadPool, inputs: &[Data], sizes: &Sizes| pool.install(|| run(inputs, sizes));
        check::check_large(seed, &Kernel::draw(seed, Style::Any), |inputs, sizes| {
            pools.iter().map(|pool| run_in(pool, inputs, sizes).map_err(failure)).collect()
        })
    };
    let decided = COMPILED.iter().filter(is_decided).take(wanted).count();
    assert!(decided >= wanted.min(COMPILED.len() / 20), "only {decided} kernels had an answer");
}

#[cfg(feature = "vulkan")]
#[test]
fn kernels_on_a_device_agree_with_the_oracle() {
    #[allow(clippy::too_many_arguments, clippy::type_complexity, unused_variables, unused_comparisons, deprecated)]
    static ON_DEVICE: &[(u64, Compiled)] = include!(concat!(env!("OUT_DIR"), "/vulkan_kernels.rs"));
    assert!(ON_DEVICE.len() >= 100);
    check_compiled(ON_DEVICE, Overrides::default());
}

fn check_compiled(table: &'static [(u64, Compiled)], overrides: Overrides) {
    check_each(&Vec::from_iter(table.iter().map(|row| row.0)), Style::Any, |seed, kernel| {
        let run = table.iter().find(|row| row.0 == seed).unwrap().1;
        check(seed, kernel, &|inputs, sizes| overrides.during(|| run(inputs, sizes)).map_err(failure))
    });
}

fn failure(error: Error) -> Failure {
    match error {
        Error::Densifies { place, .. } => Failure::Densifies(place),
        Error::DivisionByZero { .. } => Failure::DivisionByZero,
        other => panic!("{other}"),
    }
}

/// `check` gives how many trials had an answer. Every kernel that fails is named.
fn check_each(seeds: &[u64], style: Style, check: impl Fn(u64, &Kernel) -> usize + std::panic::RefUnwindSafe) {
    let mut decided = 0;
    let mut failed = Vec::new();
    for &seed in seeds {
        match std::panic::catch_unwind(|| check(seed, &Kernel::draw(seed, style))) {
            Ok(trials) => decided += trials,
            Err(_) => {
                eprintln!("that was seed {seed}:\n{}\n", Kernel::draw(seed, style).source);
                failed.push(seed);
            }
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(2 * decided >= TRIALS * seeds.len(), "only {decided} trials had an answer");
}

fn interpreted(kernel: &Kernel, inputs: &[Data], number: usize) -> interpreter::Data {
    let Data { shape, entries, fill } = inputs[number].clone();
    let ty = Type::named(&kernel.parameters[number].ty.name()).unwrap();
    let constant = |x| Constant::Float(x).to(ty);
    interpreter::Data {
        shape,
        entries: entries.into_iter().map(|(at, x)| (at, constant(x))).collect(),
        fill: constant(fill),
    }
}

fn interpret(
    kernel: &Kernel,
    compiled: &sparse_core::Compiled,
    inputs: &[Data],
    sizes: &Sizes,
    budget: usize,
) -> Result<Data, Fault> {
    let input = |name: &str| {
        let number: usize = name.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        if name.starts_with("sizes") {
            return interpreter::Data {
                shape: Vec::new(),
                entries: Vec::new(),
                fill: Constant::Int(sizes[number] as i128),
            };
        }
        interpreted(kernel, inputs, number)
    };
    // Few lanes reach the vector loops with small inputs. The other widths are those of the back ends.
    let lanes = [4, 2, 8, 4, 16, 0][inputs.iter().map(|input| input.entries.len()).sum::<usize>() % 6];
    let host = interpreter::Host {
        most_steps: budget,
        lanes,
        input: &input,
        call: &|_, arguments| Constant::Float(halve(arguments[0].float())),
    };
    Ok(interpreter::run(compiled.kernel(), &compiled.program, &host)?.outputs.remove(0).into())
}
