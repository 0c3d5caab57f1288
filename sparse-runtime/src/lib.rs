//! Sparse tensors, and an attribute that compiles a closure into SIMD, threaded loops over them.
//!
//! ```
//! use sparse_runtime::prelude::*;
//!
//! #[sparse_kernel]
//! fn less(a: &Csr<f64>, b: &Csr<f64>) -> Csr<bool> {
//!     |i, j| a[[i, j]] < b[[i, j]]
//! }
//!
//! let a = Csr::from_dense(&array![[-1.0, 0.0, 2.0]]);
//! let b = Csr::from_dense(&array![[0.0, 3.0, 2.0]]);
//! assert_eq!(less(&a, &b).to_dense(), array![[true, true, false]]);
//! ```
//!
//! Start with [`sparse_kernel`], [`Tensor`] and [`io`].
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `sprs`, `faer`, `nalgebra-sparse` | `TryFrom` both ways with their matrices, with no copy where the layouts agree |
//! | `serde` | `Serialize`, and a `Deserialize` that checks |
//! | `llvm` | `jit`: kernels compiled from text, at run time |
//! | `vulkan` | `gpu`: kernels on a Vulkan device |
//! | `mpi` | `mpi`: matrices that are split over MPI ranks |
#![warn(missing_docs)]
// Nothing that reads a file or converts another crate's matrix has any.
#![deny(unsafe_code)]

// So that the kernels of `operations` find it by the name that any other crate would.
extern crate self as sparse_runtime;

#[allow(unsafe_code)]
mod buffer;
mod element;
mod error;
#[cfg(feature = "vulkan")]
#[allow(unsafe_code)]
pub mod gpu;
mod index;
mod interop;
pub mod io;
#[cfg(feature = "llvm")]
#[allow(unsafe_code)]
pub mod jit;
mod list;
#[allow(unsafe_code)]
mod memory;
#[cfg(feature = "mpi")]
#[allow(unsafe_code)]
pub mod mpi;
mod operations;
mod show;
#[doc(hidden)]
#[allow(unsafe_code)]
pub mod support;
#[allow(unsafe_code)]
mod tensor;
mod threads;

pub use element::{Element, Number, OwnElement, Real};
pub use error::Error;
pub use index::IndexType;
pub use operations::{Dot, Factor, Owned, Sparse};
#[doc = include_str!("attribute.md")]
pub use sparse_macros::sparse_kernel;
pub use tensor::{
    Banded, BitmapVec, Bsr, Coo, Coo3, Csc, CscView, Csf3, Csf4, Csr, CsrView, Dcsc, Dcsr, Dia, Entries, Filled, Level,
    Levels, SparseVec, Subscript, Tensor, TwoOfFour, View, level_types::*,
};
pub use {half, ndarray, num_complex, num_traits};

/// Everything that a module of kernels needs: `use sparse_runtime::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Banded, BitmapVec, Bsr, Coo, Coo3, Csc, CscView, Csf3, Csf4, Csr, CsrView, Dcsc, Dcsr, Dia, Element, Error,
        Filled, IndexType, Number, OwnElement, Real, SparseVec, Tensor, TwoOfFour, sparse_kernel,
        tensor::level_types::*,
    };
    pub use half::{bf16, f16};
    pub use ndarray::{
        Array1, Array2, Array3, Array4, Array5, Array6, ArrayView1, ArrayView2, ArrayView3, ArrayView4, ArrayView5,
        ArrayView6, ArrayViewMut1, ArrayViewMut2, ArrayViewMut3, ArrayViewMut4, ArrayViewMut5, ArrayViewMut6, array,
    };
    pub use num_complex::Complex;
}

/// Runs the examples of the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/operations.md")]
#[doc = include_str!("../../docs/language.md")]
#[doc = include_str!("../../docs/programs.md")]
#[doc = include_str!("../../docs/gradients.md")]
#[doc = include_str!("../../docs/meaning.md")]
#[doc = include_str!("../../docs/formats.md")]
#[doc = include_str!("../../docs/elements.md")]
#[doc = include_str!("../../docs/files.md")]
#[doc = include_str!("../../docs/recipes.md")]
struct Manual;

#[cfg(all(doctest, feature = "faer", feature = "sprs"))]
#[doc = include_str!("../../docs/crates.md")]
struct CratesManual;

#[cfg(all(doctest, feature = "llvm"))]
#[doc = include_str!("../../docs/llvm.md")]
struct LlvmManual;

#[cfg(all(doctest, feature = "vulkan"))]
#[doc = include_str!("../../docs/gpu.md")]
struct GpuManual;

#[cfg(all(doctest, feature = "mpi"))]
#[doc = include_str!("../../docs/mpi.md")]
struct MpiManual;
