//! The gradients of random kernels against central differences of the kernels themselves.

use crate::differentiable::{Differentiable, Inputs};
use crate::draw::{self, Draw};
use crate::formats::{Data, Numbers, Ty};
use crate::stored::Stored;
use sparse_core::Compiled;
use sparse_core::expr::{Constant, Type};
use sparse_core::kernel::Backend;
use sparse_core::loops::interpreter;
use sparse_runtime::prelude::*;

const TRIALS: usize = 2;
const STEP: f64 = 1e-6;

#[allow(clippy::all, unused, deprecated)]
static COMPILED: &[(u64, fn(&Inputs) -> Vec<Data>)] = include!(concat!(env!("OUT_DIR"), "/gradients.rs"));

#[test]
fn interpreted_gradients_agree_with_differences() {
    check_each(draw::seeds("SPARSE_GRADIENTS", 200), Backend::Rust, |_, back, inputs| interpret(back, inputs));
}

#[test]
fn interpreted_gradients_agree_with_differences_on_a_grid() {
    check_each(draw::seeds("SPARSE_GRADIENTS", 200), Backend::Spirv, |_, back, inputs| interpret(back, inputs));
}

#[test]
fn compiled_gradients_agree_with_differences() {
    let run = |seed, _: &_, inputs: &_| COMPILED.iter().find(|row| row.0 == seed).unwrap().1(inputs);
    check_each(COMPILED.iter().map(|row| row.0), Backend::Rust, run);
}

/// Every kernel that fails is named.
fn check_each(seeds: impl Iterator<Item = u64>, backend: Backend, run: fn(u64, &Compiled, &Inputs) -> Vec<Data>) {
    let mut tried = 0;
    let mut decided = 0;
    let mut failed = Vec::new();
    for seed in seeds {
        let mut kernel = Differentiable::draw(seed);
        if backend == Backend::Spirv {
            kernel.source = algebraic(kernel.source);
        }
        tried += TRIALS * kernel.named.len();
        let outcome = std::panic::catch_unwind(|| {
            let both = match sparse_core::text::with_gradient(&kernel.source, backend) {
                Ok(both) => both,
                Err(error) if ["too many", "too complex"].iter().any(|limit| error.message.contains(limit)) => {
                    return 0;
                }
                Err(error) => panic!("{error}"),
            };
            let mut draw = Draw(seed);
            let trials = (0..TRIALS).map(|_| {
                let mut inputs = kernel.inputs(&mut draw);
                let gradients = run(seed, &both[1], &inputs);
                let each = kernel.named.iter().zip(gradients);
                each.filter(|(number, gradient)| check(&both[0], &mut inputs, **number, gradient, &mut draw)).count()
            });
            trials.sum()
        });
        match outcome {
            Ok(count) => decided += count,
            Err(_) => {
                eprintln!("that was seed {seed}:\n{}\n", kernel.source);
                failed.push(seed);
            }
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(4 * decided >= 3 * tried, "only {decided} slopes of {tried} were away from kinks");
}

/// Vulkan has no transcendental functions of `f64`.
fn algebraic(source: String) -> String {
    let stand_ins = [
        (&[".sin()", ".cos()", ".tanh()"][..], ".clamp(-0.9, 0.8)"),
        (&[".exp()", ".exp_m1()", ".tan()", ".ln_1p()"], ".powi(2)"),
        (&[".ln()"], ".sqrt()"),
        (&[".powf("], ".min("),
    ];
    let each = stand_ins.into_iter().flat_map(|(names, new)| names.iter().map(move |old| (old, new)));
    each.fold(source, |source, (old, new)| source.replace(old, new))
}

/// Compares the slope along a random direction of one operand. Gives whether that was away from any kink.
fn check(forward: &Compiled, inputs: &mut Inputs, number: usize, gradient: &Data, draw: &mut Draw) -> bool {
    let operand = inputs.operands[number].clone();
    assert_eq!(gradient.shape, operand.shape);
    assert!(gradient.entries.keys().eq(operand.entries.keys()), "t{number} is {operand:?}, but has {gradient:?}");
    let direction = Vec::from_iter(values(&mut operand.clone()).map(|_| Ty::F64.value(draw, Numbers::Rounding)));
    let [before, here, after] = [-STEP, 0.0, STEP].map(|step| {
        values(&mut inputs.operands[number]).zip(&direction).for_each(|(x, along)| *x += step * along);
        let results = interpret(forward, inputs);
        inputs.operands[number] = operand.clone();
        results.iter().zip(&inputs.upstreams).map(|(result, upstream)| inner(result, upstream)).sum::<f64>()
    });
    let expected = (after - before) / (2.0 * STEP);
    let tolerance = 1e-5 * (1.0 + expected.abs()) + 1e-8 * here.abs();
    let is_smooth = ((after - here) / STEP - expected).abs() < 5.0 * tolerance;
    let found: f64 = values(&mut gradient.clone()).zip(&direction).map(|(slope, along)| *slope * along).sum();
    assert!(
        !is_smooth || (found - expected).abs() < 5.0 * tolerance,
        "t{number}: {found}, not {expected}: {gradient:?}"
    );
    is_smooth
}

fn values(data: &mut Data) -> impl Iterator<Item = &mut f64> {
    data.entries.values_mut().chain(data.shape.is_empty().then_some(&mut data.fill))
}

fn inner(result: &Data, upstream: &Data) -> f64 {
    let products = result.entries.iter().map(|(at, x)| x * upstream.at(at));
    if result.shape.is_empty() { result.fill * upstream.fill } else { products.sum() }
}

fn interpret(compiled: &Compiled, inputs: &Inputs) -> Vec<Data> {
    let input = |name: &str| {
        let (stem, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let number = digits.parse().unwrap_or(0);
        let (data, ty) = match stem {
            "p" => (&inputs.maps[number], Type::I32),
            "t" => (&inputs.operands[number], Type::F64),
            _ => (&inputs.upstreams[number], Type::F64),
        };
        let entries = data.entries.iter().map(|(at, &x)| (at.clone(), Constant::Float(x).to(ty))).collect();
        interpreter::Data { shape: data.shape.clone(), entries, fill: Constant::Float(data.fill).to(ty) }
    };
    let lanes = [4, 2, 0][inputs.maps[0].shape[0] % 3];
    let host =
        interpreter::Host { most_steps: usize::MAX, lanes, input: &input, call: &|_, _| unreachable!("none is drawn") };
    interpreter::run(compiled.kernel(), &compiled.program, &host).unwrap().outputs.into_iter().map(Data::from).collect()
}
