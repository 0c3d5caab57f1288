//! Kernels that are given as text, and compiled at run time by LLVM for the processor at hand.
//!
//! ```
//! use sparse_runtime::{jit::Kernel, prelude::*};
//!
//! let less = Kernel::compile("fn less(a: &Csr<f64>, t: f64) -> Csr<bool> { |i, j| a[[i, j]] < t }")?;
//! let a = Csr::<f64>::from_dense(&array![[-2.0, 0.0, -0.5]]);
//! let c: Csr<bool> = less.call((&a, -1.0))?;
//! assert_eq!(c.to_dense(), array![[true, false, false]]);
//! # Ok::<(), Error>(())
//! ```
//!
//! A program may have several statements, targets and results:
//!
//! ```
//! use sparse_runtime::{jit::Kernel, prelude::*};
//!
//! let step = Kernel::compile(
//!     "fn step(x: &mut [f64], p: &[f64], length: f64) -> (Vec<bool>, f64) {
//!         |i| x[i] += length * p[i];
//!         (|i| x[i] > 0.0, sum(|i| x[i] * x[i]))
//!     }",
//! )?;
//! let mut x = [1.0, 1.0];
//! let (positive, norm): (Vec<bool>, f64) = step.call((&mut x, &[1.0, -1.0], 2.0))?;
//! assert_eq!((x, positive, norm), ([3.0, -1.0], vec![true, false], 10.0));
//! # Ok::<(), Error>(())
//! ```
//!
//! What text may hold, and its limits, are in `docs/llvm.md`.

mod arguments;
mod host;
pub(crate) mod lazy;
mod results;
mod signature;

use crate::Error;
use crate::support::{Outcome, Overrides};
pub use arguments::{Argument, Arguments};
use host::Loaded;
pub use results::Output;
pub use signature::{Signature, Type};
use sparse_core::llvm;
use sparse_core::text::{Source, Supplied};
use std::fmt;
use std::sync::OnceLock;

/// A compiled kernel. Any number of threads may call it at once, and dropping it frees its code.
pub struct Kernel {
    text: String,
    supplied: Option<Box<Supplied>>,
    signature: Signature,
    tuned: Loaded,
    /// For arrays of any strides. It is compiled when the first of those comes.
    general: OnceLock<Loaded>,
}

impl Kernel {
    /// Compiles one function, which may begin with `#[sparse_kernel(..)]`.
    ///
    /// # Errors
    /// [`Error::Compile`], with the line, the column and the message that the attribute would give.
    pub fn compile(text: &str) -> Result<Self, Error> {
        Ok(Self::new(text, None)?)
    }

    fn new(text: &str, supplied: Option<Box<Supplied>>) -> Outcome<Self> {
        let tuned = translate(Source { text, supplied: supplied.as_deref() }, Strides::Unit)?;
        let signature = Signature::of(&tuned.interface);
        Ok(Self { text: text.to_owned(), supplied, signature, tuned, general: OnceLock::new() })
    }

    /// Its name, and the types that it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Runs the kernel. `arguments` is a tuple, such as `(&a,)` or `(&mut y, &a, 2.0)`, or a `Vec`.
    /// The result is `()` if the kernel only writes to targets, and a tuple if it gives several.
    ///
    /// # Errors
    /// [`Error::Type`] if the arguments or the result are not those of the signature, and whatever
    /// the kernel fails with. Whether its text returns `Result` makes no difference.
    pub fn call<'a, R: Output>(&self, arguments: impl Arguments<'a>) -> Result<R, Error> {
        Ok(self.call_with(arguments.into_arguments().as_mut())?)
    }

    fn call_with<R: Output>(&self, arguments: &mut [Argument<'_>]) -> Outcome<R> {
        self.signature.check(arguments, &R::TYPE)?;
        let code = self.code_for(arguments)?;
        // SAFETY: the code suits the strides, and the types have just been checked.
        unsafe { code.run(arguments, |results| R::from_results(results)) }
    }

    fn code_for(&self, arguments: &[Argument<'_>]) -> Outcome<&Loaded> {
        if !Overrides::current().general && arguments.iter().all(|argument| argument.is_unit) {
            return Ok(&self.tuned);
        }
        if let Some(general) = self.general.get() {
            return Ok(general);
        }
        let general = translate(Source { text: &self.text, supplied: self.supplied.as_deref() }, Strides::Any)?;
        Ok(self.general.get_or_init(|| general))
    }
}

/// What compiled code may assume of the last dimension of each array.
#[derive(PartialEq)]
enum Strides {
    Unit,
    Any,
}

fn translate(source: Source<'_>, strides: Strides) -> Outcome<Loaded> {
    let tuning = llvm::Tuning { unit_strides: strides == Strides::Unit, narrow: Overrides::current().narrow };
    llvm::compile(source, tuning, &host::SERVICES)
        .map(Loaded::new)
        .map_err(|sparse_core::Error { line, column, message, .. }| Box::new(Error::Compile { line, column, message }))
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.signature)
    }
}
