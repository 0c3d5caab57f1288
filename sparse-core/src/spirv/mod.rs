//! The SPIR-V back end, which turns a kernel into compute modules for Vulkan 1.2.
//!
//! To run such kernels, use `sparse_runtime::gpu`.

mod emit;
#[doc(hidden)]
pub mod schedule;

use crate::Error;
use crate::kernel::Backend;
use crate::text::{self, Source};
#[doc(hidden)]
pub use emit::{Width, emit};
use schedule::Schedule;

/// The words of each of a kernel's phases, in the order in which they first run. One that can reckon in 32 bits has
/// that module first, and then one for large tensors. `source` is one function, which
/// may begin with `#[sparse_kernel(..)]`. Its tensors may be written with or without `Gpu<..>`.
///
/// ```
/// let modules = sparse_core::spirv::modules(
///     "fn less(a: &Csr<f32>, b: &Csr<f32>) -> Csr<bool> { |i, j| a[[i, j]] < b[[i, j]] }",
/// )?;
/// assert!(modules.iter().all(|words| words[0] == 0x0723_0203));
/// # Ok::<(), sparse_core::Error>(())
/// ```
///
/// # Errors
/// A mistake in the text, or something in it that a GPU kernel cannot have.
pub fn modules(source: &str) -> Result<Vec<Vec<u32>>, Error> {
    text::guarded(source, || {
        let (compiled, _) = text::compile(Source { text: source, supplied: None }, Backend::Spirv)?;
        let mut schedule = compiled.schedule().map_err(Error::at)?;
        let items = schedule.items.clone();
        let each = schedule.phases().into_iter().flat_map(|phase| {
            let narrow = phase.is_narrow.truth().is_none().then_some(Width::Narrow);
            Vec::from_iter(narrow.into_iter().chain([Width::Full]).map(|width| emit(phase, &items, width).words))
        });
        Ok(each.collect())
    })
}

#[doc(hidden)]
#[derive(PartialEq)]
pub struct Module {
    pub words: Vec<u32>,
    /// What a device has to have, by the names in Vulkan.
    pub features: Vec<String>,
    /// Whether the host has to look for a failure after it.
    pub may_fail: bool,
}

impl crate::Compiled {
    #[doc(hidden)]
    pub fn schedule(&self) -> syn::Result<Schedule> {
        if self.program.size() > crate::budget::MOST_VALUES {
            return Err(crate::diagnostic::too_complex(&self.name));
        }
        Ok(Schedule::new(self.kernel(), &self.program))
    }
}

/// What a phase writes to report that the device ended a loop early.
#[doc(hidden)]
pub const CUT_SHORT: u32 = 1;
/// A failed check writes this, plus the number of its failure.
#[doc(hidden)]
pub const FIRST_FAILURE: u32 = 2;
/// The words of push constants that every device has, and how many of them come before the parameters.
#[doc(hidden)]
pub const PUSHED_WORDS: usize = 16;
#[doc(hidden)]
pub const HEADER_WORDS: usize = 4;
