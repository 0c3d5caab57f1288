//! Random kernels, compiled from text. Their formats come from a list, since a call needs Rust types.

use crate::check::{check, check_refusal};
use crate::formats::{Data, Format};
use crate::kernels::{Kernel, Parameter, Style};
use crate::stored::Stored;
use crate::{check_each, draw, failure};
use sparse_runtime::jit::{self, Argument, Output};
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;

/// A type by its spelling: how to make one, and how to ask a kernel for one.
type Listed = (&'static str, fn(&Data) -> Box<dyn Passed>, fn(&jit::Kernel, Vec<Argument<'_>>) -> Result<Data, Error>);

static LISTED: &[Listed] = include!(concat!(env!("OUT_DIR"), "/listed.rs"));

trait Passed {
    fn argument(&mut self, is_target: bool) -> Argument<'_>;
    fn saved(&self) -> Data;
}

/// A value, and the ways to pass it as an operand and as a target.
struct Held<X>(X, for<'a> fn(&'a X) -> Argument<'a>, Option<for<'a> fn(&'a mut X) -> Argument<'a>>);

impl<X: Stored> Passed for Held<X> {
    fn argument(&mut self, is_target: bool) -> Argument<'_> {
        if is_target { self.2.unwrap()(&mut self.0) } else { self.1(&self.0) }
    }
    fn saved(&self) -> Data {
        self.0.save()
    }
}

fn call<R: Output + Stored>(kernel: &jit::Kernel, arguments: Vec<Argument<'_>>) -> Result<Data, Error> {
    kernel.call(arguments).map(|result: R| result.save())
}

fn listed(Parameter { ty, format, .. }: &Parameter) -> &'static Listed {
    let spelled = format.spelled(*ty);
    LISTED.iter().find(|row| row.0 == spelled).unwrap()
}

fn run(kernel: &Kernel, compiled: &jit::Kernel, inputs: &[Data], sizes: &[usize]) -> Result<Data, Error> {
    let mut held =
        Vec::from_iter(kernel.parameters.iter().zip(inputs).map(|(parameter, data)| listed(parameter).1(data)));
    let has_target = compiled.signature().parameters().iter().any(|(_, ty)| ty.is_target());
    let tensors = held.iter_mut().enumerate().map(|(number, tensor)| tensor.argument(has_target && number == 0));
    let arguments = Vec::from_iter(tensors.chain(sizes.iter().map(|&size| size.into())));
    if has_target {
        compiled.call(arguments).map(|()| held[0].saved())
    } else {
        listed(&kernel.output).2(compiled, arguments)
    }
}

#[test]
fn kernels_from_text_agree_with_the_oracle() {
    check_each(&Vec::from_iter(draw::seeds("SPARSE_JIT", 600)), Style::Listed, |seed, kernel| {
        let vectors = Overrides { narrow: seed % 3 == 0, ..Overrides::default() };
        let compiled = match vectors.during(|| jit::Kernel::compile(&kernel.source)) {
            Ok(compiled) => compiled,
            Err(error) => {
                check_refusal(seed, kernel, &error.to_string());
                return 0;
            }
        };
        let has_array = kernel.parameters.iter().any(|parameter| matches!(parameter.format, Format::Array(_)));
        // Arrays reach the general code by themselves, as some are drawn with other strides.
        let general = !has_array && seed % 4 == 0;
        [Overrides::default(), Overrides { general, narrow: true, hashed: seed % 2 == 0, chunk: Some(5) }].map(
            |overrides| {
                check(seed, kernel, &|inputs, sizes| {
                    overrides.during(|| run(kernel, &compiled, inputs, sizes)).map_err(failure)
                })
            },
        )[0]
    });
}
