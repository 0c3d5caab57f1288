//! The LLVM back end, which compiles a kernel's text to machine code for this processor.
//!
//! To run such kernels, use `sparse_runtime::jit`.
//!
//! To run such kernels, use `sparse_runtime::jit`.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("the feature `llvm` needs a 64-bit target");

#[doc(hidden)]
pub mod abi;
mod emit;
mod machine;

use crate::budget::MOST_VALUES;
use crate::kernel::Backend;
use crate::text::{self, Interface, Source};
use crate::{Error, diagnostic};
use inkwell::module::Module;
#[doc(hidden)]
pub use machine::Code;
use machine::Machine;

/// Optimising takes more than linear time.
const MOST_INSTRUCTIONS: usize = 1 << 16;

/// A kernel's LLVM IR for this processor, before it is optimised. `source` is one function, which
/// may begin with `#[sparse_kernel(..)]`.
///
/// ```
/// let ir = sparse_core::llvm::ir(
///     "fn less(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] }",
/// )?;
/// assert!(ir.contains("fcmp olt double"));
/// # Ok::<(), sparse_core::Error>(())
/// ```
///
/// # Errors
/// A mistake in the text, or something in it that only the Rust back end has.
pub fn ir(source: &str) -> Result<String, Error> {
    let source = Source { text: source, supplied: None };
    Ok(translate(source, Tuning { unit_strides: true, narrow: false }, |_, module| {
        Ok(module.print_to_string().to_string())
    })?
    .product)
}

#[doc(hidden)]
pub struct Translated<Product> {
    pub interface: Interface,
    pub requests: abi::Requests,
    pub product: Product,
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Tuning {
    /// Whether the code takes only arrays whose last stride is 1.
    pub unit_strides: bool,
    /// Whether it merges with no vectors wider than those of AVX2.
    pub narrow: bool,
}

#[doc(hidden)]
pub fn compile(source: Source<'_>, tuning: Tuning, services: &abi::Services) -> Result<Translated<Code>, Error> {
    translate(source, tuning, |machine, module| machine.load(module, services))
}

/// What the code may count on.
#[derive(Clone, Copy)]
struct Assumptions {
    /// The answer to [`Query::Tuned`](crate::loops::Query::Tuned).
    tuned: bool,
    /// How many a vector has, or zero for none.
    lanes: usize,
}

fn translate<Product: Send>(
    source: Source<'_>,
    tuning: Tuning,
    finish: impl FnOnce(&Machine, &Module<'_>) -> Result<Product, String> + Send,
) -> Result<Translated<Product>, Error> {
    text::guarded(source.text, || {
        let (compiled, interface) = text::compile(source, Backend::Llvm)?;
        let machine = Machine::host().map_err(Error::whole)?;
        let is_wide =
            !tuning.narrow && ["avx512f", "avx512bw", "avx512dq", "avx512vl"].iter().all(|name| machine.has(name));
        let lanes = if is_wide { 16 } else { 8 * usize::from(machine.has("avx2")) };
        let assumptions = Assumptions { tuned: tuning.unit_strides, lanes };
        let too_large = || Error::at(diagnostic::too_complex(&compiled.name));
        if compiled.program.size() > MOST_VALUES {
            return Err(too_large());
        }
        let finish = |module: &Module<'_>| {
            if instruction_count(module) > MOST_INSTRUCTIONS {
                return Err(too_large());
            }
            machine.adopt(module).and_then(|()| finish(&machine, module)).map_err(Error::whole)
        };
        let (product, requests) = emit::emit(compiled.kernel(), &compiled.program, assumptions, finish);
        Ok(Translated { interface, requests, product: product? })
    })
}

fn instruction_count(module: &Module<'_>) -> usize {
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    blocks.map(|block| block.get_instructions().count()).sum()
}
