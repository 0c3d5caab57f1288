//! Random programs against their sequential oracle, on the interpreter and as compiled code.

#[cfg(feature = "llvm")]
mod llvm;

use crate::draw::{self, Draw};
use crate::formats::Data;
use crate::programs::{PERIOD, Program, Role};
use crate::stored::Stored;
use sparse_core::expr::{Constant, Type};
use sparse_core::kernel::Backend;
use sparse_core::loops::interpreter;
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;

const TRIALS: u64 = 4;

/// Calls the kernel so many times, and gives its targets and then its last results.
pub type Compiled = fn(&[Data], usize) -> Result<Vec<Data>, Error>;

#[allow(clippy::all, unused_variables, unused_parens, unused_mut)]
static COMPILED: &[(u64, Compiled)] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

#[test]
fn the_interpreter_agrees_with_the_oracle_on_programs() {
    check_interpreted(Backend::Rust);
}

#[test]
fn the_interpreter_agrees_with_the_oracle_on_programs_for_a_grid() {
    check_interpreted(Backend::Spirv);
}

#[test]
fn compiled_programs_agree_with_the_oracle() {
    check_compiled(COMPILED, false, Overrides::default());
}

#[test]
fn compiled_programs_in_small_chunks_agree_with_the_oracle() {
    check_compiled(COMPILED, false, Overrides { chunk: Some(5), general: true, hashed: true, ..Overrides::default() });
}

#[cfg(feature = "vulkan")]
#[test]
fn programs_on_a_device_agree_with_the_oracle() {
    #[allow(clippy::all, unused_variables, unused_parens, unused_mut, deprecated)]
    static ON_DEVICE: &[(u64, Compiled)] = include!(concat!(env!("OUT_DIR"), "/vulkan_programs.rs"));
    check_compiled(ON_DEVICE, true, Overrides::default());
}

fn check_compiled(table: &'static [(u64, Compiled)], is_for_device: bool, overrides: Overrides) {
    check_each(table.iter().map(|row| row.0), is_for_device, |seed, program| {
        let run = table.iter().find(|row| row.0 == seed).unwrap().1;
        // A second call finds what the first has remembered.
        check(seed, program, &[1, 2], |inputs, calls| overrides.during(|| run(inputs, calls)).unwrap())
    });
}

fn check_interpreted(backend: Backend) {
    check_each(draw::seeds("SPARSE_PROGRAMS", 600), backend == Backend::Spirv, |seed, program| {
        let compiled = match sparse_core::text::unchecked(&program.source, backend) {
            Ok(compiled) => compiled,
            Err(error) if error.message.contains("too many indices") || error.message.contains("too complex") => {
                return 0;
            }
            Err(error) => panic!("{error}"),
        };
        check(seed, program, &[1], |inputs, _| interpret(program, &compiled, inputs))
    });
}

/// `check` gives how many trials had an answer. Every program that fails is named.
pub fn check_each(
    seeds: impl Iterator<Item = u64>,
    is_for_device: bool,
    check: impl Fn(u64, &Program) -> u64 + std::panic::RefUnwindSafe,
) {
    let mut trials = 0;
    let mut decided = 0;
    let mut failed = Vec::new();
    for seed in seeds {
        trials += TRIALS;
        match std::panic::catch_unwind(|| check(seed, &Program::draw(seed, is_for_device))) {
            Ok(count) => decided += count,
            Err(_) => {
                eprintln!("that was seed {seed}:\n{}\n", Program::draw(seed, is_for_device).source);
                failed.push(seed);
            }
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(4 * decided >= 3 * trials, "only {decided} trials of {trials} had an answer");
}

pub fn check(seed: u64, program: &Program, calls: &[usize], run: impl Fn(&[Data], usize) -> Vec<Data>) -> u64 {
    let mut draw = Draw(seed);
    let nonzero = |data: Data| {
        let mut entries = data.entries;
        entries.retain(|_, value| *value != 0.0);
        (data.shape, entries, data.fill)
    };
    let is_decided = |&calls: &usize| {
        let inputs = program.inputs(&mut draw);
        let Some(expected) = program.oracle(&inputs, calls) else { return false };
        let [found, expected] =
            [run(&inputs, calls), expected].map(|outputs| Vec::from_iter(outputs.into_iter().map(nonzero)));
        assert_eq!(found, expected);
        true
    };
    calls.iter().copied().cycle().take(TRIALS as usize).filter(is_decided).count() as u64
}

fn interpret(program: &Program, compiled: &sparse_core::Compiled, inputs: &[Data]) -> Vec<Data> {
    let input = |name: &str| {
        let scalar = |value: usize| interpreter::Data {
            shape: Vec::new(),
            entries: Vec::new(),
            fill: Constant::Int(value as i128),
        };
        let Some(digits) = name.strip_prefix('t') else { return scalar(PERIOD) };
        let number: usize = digits.trim_end_matches(".len()").parse().unwrap();
        let Data { shape, entries, .. } = inputs[number].clone();
        if digits.ends_with(".len()") {
            return scalar(shape[0]);
        }
        let is_map = matches!(program.tensors[number].role, Role::Map(_));
        let ty = if is_map { Type::I32 } else { Type::named(&program.ty.name()).unwrap() };
        let entries = entries.into_iter().map(|(at, x)| (at, Constant::Float(x).to(ty))).collect();
        interpreter::Data { shape, entries, fill: Constant::zero(ty) }
    };
    let lanes = [4, 2, 0][inputs.iter().map(|input| input.entries.len()).sum::<usize>() % 3];
    let host =
        interpreter::Host { most_steps: usize::MAX, lanes, input: &input, call: &|_, _| unreachable!("none is drawn") };
    let outputs = interpreter::run(compiled.kernel(), &compiled.program, &host).unwrap().outputs;
    outputs.into_iter().map(Data::from).collect()
}
