//! Runs one kernel on drawn inputs, and holds what it gives against the oracle.

use crate::draw::Draw;
use crate::formats::{Data, Format, Ty, places};
use crate::kernels::{Kernel, Parameter};
use crate::oracle::{Presence, Value, World};

#[derive(Debug, PartialEq)]
pub enum Failure {
    Densifies,
    DivisionByZero,
}

/// Takes the inputs and the range of each index.
pub type Run<'a> = &'a dyn Fn(&[Data], &[usize]) -> Result<Data, Failure>;

pub const TRIALS: usize = 6;

/// Gives how many of the trials had one right answer to compare with.
pub fn check(seed: u64, kernel: &Kernel, run: Run<'_>) -> usize {
    let is_decided = |&trial: &usize| {
        let (inputs, sizes) = inputs(kernel, &mut Draw(seed ^ (trial as u64 + 1) << 32));
        let is_too_full = |(parameter, input): (&Parameter, &Data)| {
            matches!(parameter.format, Format::Tensor { index: "u16", .. }) && input.entries.len() > u16::MAX.into()
        };
        if kernel.parameters.iter().zip(&inputs).any(is_too_full) {
            return false;
        }
        judge(kernel, &inputs, &sizes, run(&inputs, &sizes))
            .unwrap_or_else(|fault| panic!("trial {trial}: {fault}\nsizes {sizes:?}\n{inputs:?}"))
    };
    (0..TRIALS).filter(is_decided).count()
}

pub fn inputs(kernel: &Kernel, draw: &mut Draw) -> (Vec<Data>, Vec<usize>) {
    let mut sizes = Vec::from_iter((0..kernel.index_count).map(|_| draw.pick(&[0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6])));
    // One long index reaches the vector loops, and the searches of lopsided merges.
    if kernel.is_square {
        sizes.fill(draw.below(if kernel.index_count <= 2 { 30 } else { 6 }));
    } else if !sizes.is_empty() && draw.chance(60) {
        sizes[draw.below(kernel.index_count)] = 9 + draw.below(if kernel.index_count <= 2 { 150 } else { 50 });
    }
    let is_wild = draw.chance(35);
    let inputs = kernel.parameters.iter().map(|parameter| {
        parameter.format.data(
            draw,
            parameter.ty,
            parameter.subscripts.iter().map(|subscript| subscript.dimension(&sizes)).collect(),
            is_wild,
        )
    });
    (inputs.collect(), sizes)
}

/// The body at every place of the output, unless more than one result is allowed.
fn evaluate(kernel: &Kernel, inputs: &[Data], sizes: &[usize], is_blank: bool) -> Option<Vec<(Vec<usize>, Value)>> {
    let mut world = World { inputs, sizes, at: vec![0; sizes.len()], names: Vec::new(), is_blank, is_open: false };
    let values = Vec::from_iter(places(&sizes[..kernel.output.subscripts.len()]).into_iter().map(|at| {
        world.at[..at.len()].copy_from_slice(&at);
        (at, kernel.body.at(&mut world))
    }));
    (!world.is_open).then_some(values)
}

/// Whether the body is sure to be zero where nothing is stored, so that a refusal would be wrong.
fn stays_sparse(kernel: &Kernel, inputs: &[Data], sizes: &[usize]) -> bool {
    let is_zero = |value: &Value| if kernel.is_optional { value.is_none } else { !value.holds() };
    let blank = evaluate(kernel, inputs, sizes, true).filter(|_| kernel.is_elementwise && !sizes.contains(&0));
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

fn judge(kernel: &Kernel, inputs: &[Data], sizes: &[usize], found: Result<Data, Failure>) -> Result<bool, String> {
    let Some(expected) = evaluate(kernel, inputs, sizes, false) else { return Ok(false) };
    let (format, found) = match found {
        Ok(found) => (&kernel.output.format, found),
        Err(Failure::Densifies) if !stays_sparse(kernel, inputs, sizes) => return Ok(false),
        // The value where nothing is stored is computed on entry, whether or not there is a gap.
        Err(Failure::DivisionByZero) if kernel.output.format.is_sparse() || kernel.output.format.is_filled() => {
            let is_sure =
                kernel.is_elementwise && !sizes.contains(&0) && evaluate(kernel, inputs, sizes, true).is_some();
            return if is_sure { Err("nothing is divided by zero".to_owned()) } else { Ok(false) };
        }
        Err(failure) => return Err(format!("it fails with {failure:?}")),
    };
    if found.shape != sizes[..kernel.output.subscripts.len()] {
        return Err(format!("the shape is {:?}", found.shape));
    }
    let drops_zeros = kernel.options.contains(&"drop_zeros");
    for (at, value) in expected {
        let x = found.at(&at);
        if x != value.x && !(x.is_nan() && value.x.is_nan()) {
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
        if should_be_stored.is_some_and(|stored| stored != found.entries.contains_key(&at)) {
            return Err(format!("whether {at:?} is stored should be {should_be_stored:?}"));
        }
    }
    Ok(true)
}
