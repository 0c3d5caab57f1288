//! Runs compiled code, and does what it asks for with the same pieces that Rust kernels use.
//!
//! Element and index types are known here only at run time. That is sound because a call's types are checked against
//! the kernel's, and the code makes only the requests which the compiler listed for it.

mod allocations;
mod best;
mod effects;
mod fields;
mod formats;
mod named;
mod regions;
mod scalars;
mod services;
mod sums;

use super::Argument;
use crate::support::{Outcome, Overrides};
use allocations::Allocations;
use fields::Fields;
use formats::Format;
pub(super) use formats::descriptions;
pub(super) use named::CountedPattern;
pub use named::Made;
use named::Named;
pub(super) use services::SERVICES;
use sparse_core::ids::{Table, TensorId};
use sparse_core::llvm::abi::{self, Requests, Word};
use sparse_core::llvm::{Code, Translated};
use sparse_core::text::Interface;
use std::{ptr, vec};

/// Evaluates `$body` with `$T` as the one of these Rust types that `$ty` names.
macro_rules! with_type {
    ($ty:expr, $T:ident in elements => $body:expr) => {
        with_type!($ty, $T in [Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, Isize isize, U8 u8, U16 u16, U32 u32, U64 u64, Usize usize,
            F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64,
            Complex32 num_complex::Complex32, Complex64 num_complex::Complex64] => $body)
    };
    ($ty:expr, $T:ident in indices => $body:expr) => {
        with_type!($ty, $T in [U16 u16, U32 u32, U64 u64, Usize usize] => $body)
    };
    ($ty:expr, $T:ident in [$($variant:ident $rust:ty),*] => $body:expr) => {
        match $ty {
            $(sparse_core::expr::Type::$variant => {
                type $T = $rust;
                $body
            })*
            _ => unreachable!("the compiler has checked the types"),
        }
    };
}
use with_type;

/// Machine code, with what it takes to serve it.
pub(super) struct Loaded {
    pub interface: Interface,
    requests: Requests,
    formats: Table<TensorId, Format>,
    code: Code,
}

/// What one run of the kernel, or of a worker, owns. Dropping it frees that, however the run ended.
struct Frame<'f, 'a> {
    /// Layouts from its formats stay within the frame, which it outlasts.
    loaded: &'f Loaded,
    overrides: Overrides,
    allocations: Allocations,
    /// What the chunks of its last region left, from the second on.
    partials: vec::IntoIter<Word>,
    role: Role<'f, 'a>,
}

#[expect(clippy::large_enum_variant, reason = "a box would cost each call an allocation")]
enum Role<'f, 'a> {
    Kernel(Named<'f, 'a>),
    Worker(regions::Chunking<'f>),
}

impl Loaded {
    pub fn new(Translated { interface, requests, product }: Translated<Code>) -> Self {
        let formats = interface.tensors.iter().map(|(_, stored)| Format::of(stored)).collect();
        Self { interface, requests, formats, code: product }
    }

    /// `assemble` is given the results, in order.
    ///
    /// # Safety
    /// The arguments are those of the kernel's signature. Tuned code gets only unit strides.
    pub unsafe fn run<R>(
        &self,
        arguments: &mut [Argument<'_>],
        assemble: impl FnOnce(&mut dyn Iterator<Item = Made>) -> R,
    ) -> Outcome<R> {
        let mut frame = Frame::new(self, Overrides::current(), Role::Kernel(Named::new(self, arguments)));
        // SAFETY: as the caller promises. The kernel itself captures nothing.
        unsafe { frame.enter(self.code.entry(), ptr::null())? };
        Ok(assemble(&mut frame.named().results()))
    }
}

impl<'f, 'a> Frame<'f, 'a> {
    fn new(loaded: &'f Loaded, overrides: Overrides, role: Role<'f, 'a>) -> Self {
        Self { loaded, overrides, allocations: Allocations::default(), partials: Vec::new().into_iter(), role }
    }

    /// # Safety
    /// `function` belongs to the frame's kernel and suits its role, and `captured` is what it expects.
    unsafe fn enter(&mut self, function: abi::Function, captured: *const Word) -> Outcome {
        // SAFETY: as the caller promises. A failure is the box that a service let go of.
        unsafe {
            let failure = function(ptr::from_mut(self).cast(), captured);
            if failure.is_null() { Ok(()) } else { Err(Box::from_raw(failure.cast())) }
        }
    }

    fn named(&mut self) -> &mut Named<'f, 'a> {
        let Role::Kernel(named) = &mut self.role else { unreachable!("a worker captures what it needs") };
        named
    }
}

/// A word that holds a `usize`.
fn count(word: &Word) -> usize {
    word[0] as usize
}
