//! What generated code calls. Nothing here is part of the public interface.
//!
//! An expansion holds a kernel's co-iteration and its body. Whatever does not depend on the body
//! lives here, as ordinary functions.
#![allow(missing_docs)]

pub(crate) mod accumulator;
mod agreement;
mod array;
mod best;
pub(crate) mod builder;
mod candidate;
pub(crate) mod chain;
mod chunks;
mod crew;
mod dense;
mod dispatch;
mod failures;
mod forecast;
pub(crate) mod keys;
mod memo;
pub(crate) mod operand;
mod operators;
pub(crate) mod partials;
mod seek;
#[cfg(vectors)]
pub mod simd;
mod slot_table;
#[cfg(vectors)]
mod sort;
pub(crate) mod targets;
mod term_list;
mod terms;
mod transpose;
#[cfg(vectors)]
pub mod vectors;
mod witness;
pub(crate) mod workspace;

pub use crate::element::{Scalar, elementary};
pub use crate::error::{Outcome, or_panic};
pub use crate::tensor::findings::{crowding, diagonal, identity, is_stencil, recalls, remember};
pub use agreement::{Agreed, Binding};
pub use array::Array;
pub use best::Best;
pub use builder::{Builder, Writer};
pub use candidate::{Candidate, Witnessed};
pub use chain::append;
pub use chunks::{Chunk, Chunks, Queue, Split, disjoint};
pub use dense::Slots;
pub use dispatch::{Overrides, Tuning, dispatch, untuned};
pub use failures::{FailureKind, attempt, fail, unsupported};
pub use memo::{Memo, memo_key};
pub use operand::Operand;
pub use operators::AsBuiltIn;
pub use partials::{Partials, Sums};
#[cfg(vectors)]
pub use simd::Simd;
pub use std::hint::select_unpredictable as select;
pub use terms::{add_product, add_product_by, in_vectors, seldom, skipping};
pub use witness::{Shift, Witness};
pub use workspace::{Contents, Mode, Workspace};

#[cfg(feature = "vulkan")]
pub use crate::gpu::{
    Module,
    job::{Input, Job},
};
#[cfg(feature = "llvm")]
pub use crate::jit::lazy::{LazyKernel, inner_types, shift};
pub use crate::{__sparse_with_llvm as with_llvm, __sparse_with_vectors as with_vectors};

/// Gives its contents if the feature `llvm` is on, and otherwise says that it is needed.
#[cfg(feature = "llvm")]
#[doc(hidden)]
#[macro_export]
macro_rules! __sparse_with_llvm {
    ({ $($code:tt)* } else { $($error:tt)* }) => {{ $($code)* }};
}

#[cfg(not(feature = "llvm"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __sparse_with_llvm {
    ({ $($code:tt)* } else { $($error:tt)* }) => {{ $($error)* }};
}

/// Runs its contents with the vectors of a [`Tuning`], if that has any.
#[cfg(target_arch = "x86_64")]
#[doc(hidden)]
#[macro_export]
macro_rules! __sparse_with_vectors {
    ($simd:ident in $tuning:ident $code:block) => {
        match $tuning {
            $crate::support::Tuning::Avx512($simd) => $code,
            $crate::support::Tuning::Avx2($simd) => $code,
            $crate::support::Tuning::General => {}
        }
    };
}

#[cfg(neon)]
#[doc(hidden)]
#[macro_export]
macro_rules! __sparse_with_vectors {
    ($simd:ident in $tuning:ident $code:block) => {
        if let $crate::support::Tuning::Neon($simd) = $tuning $code
    };
}

#[cfg(not(vectors))]
#[doc(hidden)]
#[macro_export]
macro_rules! __sparse_with_vectors {
    ($($code:tt)*) => {};
}
