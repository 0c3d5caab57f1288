//! The random programs on the LLVM back end, with the option and from text. `SPARSE_JIT_PROGRAMS` counts those from text.

use super::{Compiled, check, check_compiled, check_each};
use crate::draw;
use crate::formats::{Data, Ty};
use crate::programs::{PERIOD, Program};
use crate::stored::Stored;
use sparse_runtime::jit::{Argument, Kernel, Type};
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;

#[allow(clippy::all, unused_variables, unused_parens, unused_mut)]
static COMPILED: &[(u64, Compiled)] = include!(concat!(env!("OUT_DIR"), "/llvm_programs.rs"));

#[test]
fn programs_with_the_option_agree_with_the_oracle() {
    check_compiled(COMPILED, false, Overrides::default());
}

#[test]
fn programs_from_text_agree_with_the_oracle() {
    check_each(draw::seeds("SPARSE_JIT_PROGRAMS", 100), false, |seed, program| {
        let vectors = Overrides { narrow: seed % 3 == 0, ..Overrides::default() };
        let kernel = match vectors.during(|| Kernel::compile(&program.source)) {
            Ok(kernel) => kernel,
            Err(error) if ["too many indices", "too complex"].iter().any(|it| error.to_string().contains(it)) => {
                return 0;
            }
            Err(error) => panic!("{error}"),
        };
        let in_chunks = Overrides { hashed: seed % 2 == 0, chunk: Some(5), ..vectors };
        [vectors, in_chunks].map(|overrides| {
            check(seed, program, &[1, 2], |inputs, calls| overrides.during(|| run(program, &kernel, inputs, calls)))
        })[0]
    });
}

trait Held {
    fn argument(&mut self, is_target: bool) -> Argument<'_>;
    fn saved(&self) -> Data;
}

impl<X: Stored> Held for X
where
    for<'a> Argument<'a>: From<&'a X> + From<&'a mut X>,
{
    fn argument(&mut self, is_target: bool) -> Argument<'_> {
        if is_target { Argument::from(self) } else { Argument::from(&*self) }
    }

    fn saved(&self) -> Data {
        self.save()
    }
}

/// Evaluates `$body` with `$X` as the type that `$ty` displays as, among the formats that are drawn and `$more`.
macro_rules! with_type {
    ($ty:expr, $T:ty, $X:ident or $more:pat => $other:ty, $body:expr) => {
        with_type!($ty, $X, $body, "Vec" => Vec<$T>, "SparseVec" => SparseVec<$T>, "BitmapVec" => BitmapVec<$T>,
            "Array2" => Array2<$T>,
            "Csr" => Csr<$T>, "Csc" => Csc<$T>, "Dcsr" => Dcsr<$T>, "Dcsc" => Dcsc<$T>, "Coo" => Coo<$T>, $more => $other)
    };
    ($ty:expr, $X:ident, $body:expr, $($name:pat => $rust:ty),*) => {
        match $ty.to_string().trim_start_matches("&mut ").trim_start_matches('&').split('<').next().unwrap() {
            $($name => {
                type $X = $rust;
                $body
            })*
            other => panic!("`{other}` is not listed here"),
        }
    };
}

/// The same with `$T` as an element type.
macro_rules! with_element {
    ($name:expr, $T:ident, $body:expr) => {
        with_type!($name, $T, $body, "f64" => f64, "f32" => f32, "i32" => i32)
    };
}

fn load(ty: &Type, data: &Data) -> Box<dyn Held> {
    with_element!(ty.element(), T, with_type!(ty, T, X or "Bsr" => Bsr<T, 2, 2>, Box::new(X::load(data))))
}

fn call(ty: Ty, kernel: &Kernel, arguments: Vec<Argument<'_>>) -> Result<Vec<Data>, Error> {
    macro_rules! with_result {
        ($ty:expr, $T:ty, $X:ident, $body:expr) => {
            with_type!($ty, $T, $X or "f64" | "f32" | "i32" => $T, $body)
        };
    }
    with_element!(ty.name(), T, {
        match kernel.signature().result().parts() {
            [] => kernel.call(arguments).map(|()| Vec::new()),
            [only] => with_result!(only, T, X, kernel.call(arguments).map(|(x,): (X,)| vec![x.save()])),
            [first, second] => with_result!(first, T, X, {
                with_result!(second, T, Y, kernel.call(arguments).map(|(x, y): (X, Y)| vec![x.save(), y.save()]))
            }),
            _ => panic!("there are more results than are listed here"),
        }
    })
}

/// Gives the targets, and then the results of the last call.
fn run(program: &Program, kernel: &Kernel, inputs: &[Data], calls: usize) -> Vec<Data> {
    let types = Vec::from_iter(kernel.signature().parameters().iter().map(|(_, ty)| ty));
    let mut held = Vec::from_iter(program.parameters().zip(&types).map(|(number, ty)| load(ty, &inputs[number])));
    let mut results = Vec::new();
    for _ in 0..calls {
        let tensors = held.iter_mut().zip(&types).map(|(tensor, ty)| tensor.argument(ty.is_target()));
        results = call(program.ty, kernel, tensors.chain([PERIOD.into()]).collect()).unwrap();
    }
    let targets = held.iter().zip(&types).filter(|(_, ty)| ty.is_target());
    targets.map(|(target, _)| target.saved()).chain(results).collect()
}
