//! Runs one kernel on drawn inputs, and holds what it gives against the oracle.

use crate::draw::Draw;
use crate::formats::{Data, Format, Numbers, Ty, places};
use crate::kernels::{Kernel, Parameter};
use crate::oracle::{Presence, Rounding, Value, World};

#[derive(Debug, PartialEq)]
pub enum Failure {
    /// With its place, if that is known.
    Densifies(Vec<usize>),
    DivisionByZero,
}

/// Takes the inputs and the range of each index.
pub type Run<'a> = &'a dyn Fn(&[Data], &[usize]) -> Result<Data, Failure>;

pub const TRIALS: usize = 6;

/// Gives how many of the trials had one right answer to compare with.
pub fn check(seed: u64, kernel: &Kernel, run: Run<'_>) -> usize {
    let is_decided = |&trial: &usize| {
        let mut draw = Draw(seed ^ (trial as u64 + 1) << 32);
        let sizes = small_sizes(kernel, &mut draw);
        let usual = if kernel.has_repeats { Numbers::Rounding } else { Numbers::Halves };
        let numbers = draw.pick(&[usual, Numbers::Wild, Numbers::Rounding]);
        let inputs = data(kernel, &mut draw, &sizes, numbers, &DENSITIES);
        fit(kernel, &inputs)
            && judge(kernel, &inputs, &sizes, numbers, vec![run(&inputs, &sizes)])
                .unwrap_or_else(|fault| panic!("trial {trial}: {fault}\nsizes {sizes:?}\n{inputs:?}"))
    };
    (0..TRIALS).filter(is_decided).count()
}

/// One trial with about twice the work at which a loop is split. `run` gives the result on each number of threads.
///
/// Gives whether it had a right answer.
pub fn check_large(seed: u64, kernel: &Kernel, run: impl Fn(&[Data], &[usize]) -> Vec<Result<Data, Failure>>) -> bool {
    let is_narrow = |parameter: &Parameter| matches!(parameter.format, Format::Tensor { index: "u16", .. });
    let reduces = kernel.index_count > kernel.output.subscripts.len();
    let is_light = kernel.index_count <= 2 && kernel.parameters.len() <= 3 && !kernel.has_repeats;
    if !reduces || !is_light || kernel.parameters.iter().chain([&kernel.output]).any(is_narrow) {
        return false;
    }
    let sizes = vec![if kernel.index_count == 1 { 270_000 } else { 520 }; kernel.index_count];
    let inputs = data(kernel, &mut Draw(seed), &sizes, Numbers::Rounding, &[70, 100]);
    inputs.iter().any(|input| input.entries.len() > 1 << 17)
        && judge(kernel, &inputs, &sizes, Numbers::Rounding, run(&inputs, &sizes))
            .unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{}", kernel.source))
}

/// The percentages of its places that a sparse operand may store.
const DENSITIES: [usize; 7] = [0, 10, 30, 30, 60, 60, 100];

pub fn inputs(kernel: &Kernel, draw: &mut Draw) -> (Vec<Data>, Vec<usize>) {
    let sizes = small_sizes(kernel, draw);
    let numbers = draw.pick(&[Numbers::Halves, Numbers::Halves, Numbers::Wild]);
    (data(kernel, draw, &sizes, numbers, &DENSITIES), sizes)
}

fn small_sizes(kernel: &Kernel, draw: &mut Draw) -> Vec<usize> {
    let mut sizes = Vec::from_iter((0..kernel.index_count).map(|_| draw.pick(&[0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6])));
    // One long index reaches the vector loops, the blocks of long sums, and the searches of lopsided merges.
    if kernel.has_repeats && kernel.index_count <= 3 && draw.chance(70) {
        // Two copies of a sum can differ only if it is long enough for lanes, inside a loop long enough to jam.
        let size = |draw: &mut Draw| 5 + draw.below(if kernel.index_count == 2 { 36 } else { 14 });
        let shared = size(draw);
        sizes.fill_with(|| if kernel.is_square { shared } else { size(draw) });
    } else if kernel.is_square {
        sizes.fill(draw.below(if kernel.index_count <= 2 { 30 } else { 6 }));
    } else if !sizes.is_empty() && draw.chance(60) {
        let longest = if kernel.index_count > 2 || kernel.has_repeats { 50 } else { draw.pick(&[150, 150, 700]) };
        sizes[draw.below(kernel.index_count)] = 9 + draw.below(longest);
    }
    sizes
}

fn data(kernel: &Kernel, draw: &mut Draw, sizes: &[usize], numbers: Numbers, densities: &[usize]) -> Vec<Data> {
    let each = kernel.parameters.iter().map(|parameter| {
        let shape = parameter.subscripts.iter().map(|subscript| subscript.dimension(sizes)).collect();
        parameter.format.data(draw, parameter.ty, shape, numbers, densities)
    });
    each.collect()
}

/// Whether every operand's index type can count its entries.
fn fit(kernel: &Kernel, inputs: &[Data]) -> bool {
    kernel.parameters.iter().zip(inputs).all(|(parameter, input)| {
        !matches!(parameter.format, Format::Tensor { index: "u16", .. }) || input.entries.len() <= u16::MAX.into()
    })
}

fn world<'a>(inputs: &'a [Data], sizes: &'a [usize], rounding: Rounding) -> World<'a> {
    let at = vec![0; sizes.len()];
    World { inputs, sizes, at, names: Vec::new(), is_blank: false, is_open: false, rounding, is_nudged: false }
}

/// The body at every place of the output, unless more than one result is allowed.
fn evaluate(kernel: &Kernel, world: &mut World<'_>) -> Option<Vec<(Vec<usize>, Value)>> {
    let values = Vec::from_iter(places(&world.sizes[..kernel.output.subscripts.len()]).into_iter().map(|at| {
        world.at[..at.len()].copy_from_slice(&at);
        (at, kernel.body.at(world))
    }));
    (!world.is_open).then_some(values)
}

/// The same, where nothing is stored.
fn evaluate_blank(kernel: &Kernel, inputs: &[Data], sizes: &[usize]) -> Option<Vec<(Vec<usize>, Value)>> {
    evaluate(kernel, &mut World { is_blank: true, ..world(inputs, sizes, Rounding::Open) })
}

struct Expected {
    at: Vec<usize>,
    value: Value,
    /// How far rounding may move it.
    tolerance: f64,
}

/// `None` if more than one result is allowed, or if the grouping of a sum could change more than a value's last digits.
fn expect(kernel: &Kernel, inputs: &[Data], sizes: &[usize], numbers: Numbers) -> Option<Vec<Expected>> {
    let rounding = match numbers {
        _ if kernel.options.contains(&"strict") => Rounding::InOrder,
        Numbers::Rounding => Rounding::Nudged { fraction: 0.0, seed: 0 },
        Numbers::Halves | Numbers::Wild => Rounding::Open,
    };
    let mut centre = world(inputs, sizes, rounding);
    let values = evaluate(kernel, &mut centre)?;
    let mut expected = Vec::from_iter(values.into_iter().map(|(at, value)| Expected { at, value, tolerance: 0.0 }));
    let nudges = (0..2).flat_map(|seed| [1.0, -1.0].map(|fraction| Rounding::Nudged { fraction, seed }));
    for rounding in nudges.filter(|_| centre.is_nudged) {
        for (entry, (_, other)) in expected.iter_mut().zip(evaluate(kernel, &mut world(inputs, sizes, rounding))?) {
            let is_same = entry.value.x == other.x || (entry.value.x.is_nan() && other.x.is_nan());
            let moved = if is_same { 0.0 } else { (entry.value.x - other.x).abs() };
            let is_near = is_same || (kernel.output.ty.is_float() && moved < 0.25 * entry.value.x.abs());
            if !is_near || entry.value.is_none != other.is_none {
                return None;
            }
            entry.tolerance = entry.tolerance.max(moved);
        }
    }
    Some(expected)
}

/// Whether the body is sure to be zero where nothing is stored, so that a refusal would be wrong.
fn stays_sparse(kernel: &Kernel, inputs: &[Data], sizes: &[usize]) -> bool {
    let is_zero = |value: &Value| if kernel.is_optional { value.is_none } else { !value.holds() };
    let blank = evaluate_blank(kernel, inputs, sizes).filter(|_| kernel.is_elementwise && !sizes.contains(&0));
    !kernel.output.format.is_sparse() || blank.is_some_and(|values| values.iter().all(|(_, value)| is_zero(value)))
}

pub fn check_refusal(seed: u64, kernel: &Kernel, message: &str) {
    let is_about_fill = kernel.output.format.is_filled() && message.contains("has one fill");
    let fills_up = || {
        let (inputs, sizes) = inputs(kernel, &mut Draw(seed));
        message.contains("would fill up") && !stays_sparse(kernel, &inputs, &sizes)
    };
    assert!(is_about_fill || fills_up(), "it is refused: {message}");
}

/// Gives whether there was one right answer, which all the results then are.
fn judge(
    kernel: &Kernel,
    inputs: &[Data],
    sizes: &[usize],
    numbers: Numbers,
    results: Vec<Result<Data, Failure>>,
) -> Result<bool, String> {
    let Some(expected) = expect(kernel, inputs, sizes, numbers) else { return Ok(false) };
    results.into_iter().try_fold(true, |all, found| Ok(all & compare(kernel, inputs, sizes, &expected, found)?))
}

fn compare(
    kernel: &Kernel,
    inputs: &[Data],
    sizes: &[usize],
    expected: &[Expected],
    found: Result<Data, Failure>,
) -> Result<bool, String> {
    let (format, found) = match found {
        Ok(found) => (&kernel.output.format, found),
        Err(Failure::Densifies(place)) if !stays_sparse(kernel, inputs, sizes) => {
            let is_stored = |value: Value| if kernel.is_optional { !value.is_none } else { value.holds() };
            let is_true = expected.iter().any(|it| (place.is_empty() || it.at == place) && is_stored(it.value));
            return if is_true { Ok(false) } else { Err(format!("it densifies at {place:?}, which is zero")) };
        }
        // The value where nothing is stored is computed on entry, whether or not there is a gap.
        Err(Failure::DivisionByZero) if kernel.output.format.is_sparse() || kernel.output.format.is_filled() => {
            let is_sure =
                kernel.is_elementwise && !sizes.contains(&0) && evaluate_blank(kernel, inputs, sizes).is_some();
            return if is_sure { Err("nothing is divided by zero".to_owned()) } else { Ok(false) };
        }
        Err(failure) => return Err(format!("it fails with {failure:?}")),
    };
    if found.shape != sizes[..kernel.output.subscripts.len()] {
        return Err(format!("the shape is {:?}", found.shape));
    }
    let drops_zeros = kernel.options.contains(&"drop_zeros");
    for Expected { at, value, tolerance } in expected {
        let x = found.at(at);
        let is_right = x == value.x || (x - value.x).abs() <= *tolerance || (x.is_nan() && value.x.is_nan());
        if !is_right {
            return Err(format!("{at:?} is {x}, not {}", value.x));
        }
        let should_be_stored = match value.presence {
            _ if !format.is_exact() => None,
            _ if format.is_filled() => (kernel.output.ty == Ty::Bool).then_some(x != found.fill),
            _ if drops_zeros => Some(value.holds()),
            _ if kernel.is_optional => Some(!value.is_none),
            _ if kernel.output.ty == Ty::Bool => Some(value.holds()),
            Presence::Gap => Some(false),
            Presence::Stored if kernel.is_elementwise => Some(true),
            _ => None,
        };
        if should_be_stored.is_some_and(|stored| stored != found.entries.contains_key(at)) {
            return Err(format!("whether {at:?} is stored should be {should_be_stored:?}"));
        }
    }
    Ok(true)
}
