//! Runs compiled code, and does what it asks for with the same pieces that Rust kernels use.
//!
//! Element and index types are known here only at run time. That is sound because a call's types are checked against
//! the kernel's, and the code makes only the requests which the compiler listed for it.

mod built;
mod effects;
mod fields;
mod output;
mod regions;
mod scalars;
mod services;

use super::Argument;
use crate::buffer::{Buffer, Item};
use crate::support::builder::UntypedBuilder;
use crate::support::partials::Results;
use crate::support::workspace::Scratch;
use crate::support::{Outcome, Overrides};
use crate::tensor::LevelLists;
use fields::Fields;
pub(super) use output::CountedPattern;
pub use output::Made;
pub(super) use services::SERVICES;
use sparse_core::ids::TensorId;
use sparse_core::llvm::abi::{self, LEFT, Requests, Word};
use sparse_core::llvm::{Code, Translated};
use sparse_core::text::Interface;
use std::ptr;

/// Evaluates `$body` with `$T` as the one of these Rust types that `$ty` names.
macro_rules! with_type {
    ($ty:expr, $T:ident in elements => $body:expr) => {
        with_type!($ty, $T in [Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, Usize usize,
            F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64,
            Complex32 num_complex::Complex32, Complex64 num_complex::Complex64] => $body)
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

/// What all the threads of one call share.
struct Call<'a> {
    interface: &'a Interface,
    requests: &'a Requests,
    arguments: &'a [Argument<'a>],
    output_levels: LevelLists,
    overrides: Overrides,
}

/// What one run of the kernel, or of a worker, owns. Dropping it frees that, however the run ended.
struct Frame<'a> {
    call: &'a Call<'a>,
    /// In a worker's frame, the temporaries of the kernel's frame.
    outer: &'a [Temporary],
    temporaries: Vec<Temporary>,
    /// Null for a worker. It lies outside the frame, as compiled code keeps an address inside it.
    output: *mut output::Pending<'a>,
    /// The sparse tensor that is being built, or the present chunk's part of it. Compiled code has this address too.
    builder: *mut UntypedBuilder,
    /// Only a worker has this.
    next_chunk: Option<&'a mut regions::NextChunk<'a>>,
    partials: Option<Results<[Word; LEFT]>>,
}

struct Temporary {
    tensor: TensorId,
    /// Where compiled code has it described, once it can be read.
    fields: Option<Fields>,
    memory: Memory,
}

enum Memory {
    Dense { values: Buffer, _flags: Vec<bool> },
    Workspace { scratch: Box<Scratch>, identity: Word },
    Built(built::Built),
}

/// # Safety
/// The arguments and `levels` are those of the kernel's signature. Tuned code gets only unit strides.
pub(super) unsafe fn run(code: &Translated<Code>, arguments: &mut [Argument<'_>], levels: LevelLists) -> Outcome<Made> {
    let target = arguments.iter_mut().find_map(|argument| argument.target.take());
    let output_levels = target.as_ref().map_or(levels, |target| target.levels());
    let Translated { interface, requests, product } = code;
    let call = Call { interface, requests, arguments, output_levels, overrides: Overrides::current() };
    let mut output = output::Pending::Unstarted(target);
    // SAFETY: as the caller promises. The kernel itself captures nothing.
    unsafe { Frame::new(&call, &[], &raw mut output).enter(product.entry(), ptr::null())? };
    Ok(output.into_made())
}

impl<'a> Frame<'a> {
    fn new(call: &'a Call<'a>, outer: &'a [Temporary], output: *mut output::Pending<'a>) -> Self {
        Self {
            call,
            outer,
            temporaries: Vec::new(),
            output,
            builder: ptr::null_mut(),
            next_chunk: None,
            partials: None,
        }
    }

    /// # Safety
    /// `function` belongs to the call's kernel, and `captured` is what it expects.
    unsafe fn enter(&mut self, function: abi::Function, captured: *const Word) -> Outcome {
        // SAFETY: as the caller promises. A failure is the box that a service let go of.
        unsafe {
            let failure = function(ptr::from_mut(self).cast(), captured);
            if failure.is_null() { Ok(()) } else { Err(Box::from_raw(failure.cast())) }
        }
    }

    fn fields(&self, tensor: TensorId) -> Fields {
        let stored = &self.call.interface.tensors[tensor];
        let found = self.temporaries.iter().chain(self.outer).find(|held| held.tensor == tensor);
        let given = || Some(Fields::new(self.call.arguments[stored.place?].address().cast_mut(), stored.rank));
        found.map_or_else(given, |held| held.fields).expect("a tensor is used only once it is there")
    }

    /// A temporary inside a loop replaces the one of the step before.
    fn hold(&mut self, temporary: Temporary) {
        self.temporaries.retain(|held| held.tensor != temporary.tensor);
        self.temporaries.push(temporary);
    }

    fn temporary(&mut self, tensor: TensorId) -> &mut Temporary {
        self.temporaries.iter_mut().find(|held| held.tensor == tensor).expect("it has been allocated")
    }

    fn workspace(&mut self, tensor: TensorId) -> (&mut Scratch, Word) {
        match &mut self.temporary(tensor).memory {
            Memory::Workspace { scratch, identity } => (scratch, *identity),
            Memory::Dense { .. } | Memory::Built(_) => {
                unreachable!("only a workspace takes terms by their coordinates")
            }
        }
    }

    /// The bytes of one of a tensor's elements, in a word.
    fn bytes<'w>(&self, tensor: TensorId, word: &'w Word) -> &'w [u8] {
        &bytemuck::bytes_of(word)[..self.call.interface.tensors[tensor].element.size()]
    }
}

fn item_of(ty: sparse_core::expr::Type) -> Item {
    with_type!(ty, T in elements => Item::of::<T>())
}

/// A word that holds a `usize`.
fn count(word: &Word) -> usize {
    word[0] as usize
}
