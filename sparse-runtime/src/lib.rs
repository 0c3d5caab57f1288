//! Sparse tensors, and an attribute that compiles a closure into SIMD, threaded loops over them.
#![warn(missing_docs)]

mod buffer;
mod element;
mod error;
mod index;
pub mod io;
mod list;
mod memory;
#[doc(hidden)]
pub mod support;
mod tensor;

pub use element::{Element, Number, Real};
pub use error::Error;
pub use index::IndexType;
pub use sparse_macros::sparse_kernel;
pub use tensor::{
    Block, Bsr, Compressed, Coo, Coo3, Csc, CscView, Csf3, Csf4, Csr, CsrView, Dcsc, Dcsr, Dense, Entries, Filled,
    Level, Levels, Loose, NonUnique, Singleton, SparseVec, Subscript, Tensor, View,
};
pub use {half, ndarray, num_complex};

/// Everything that a module of kernels needs: `use sparse_runtime::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Block, Bsr, Compressed, Coo, Coo3, Csc, CscView, Csf3, Csf4, Csr, CsrView, Dcsc, Dcsr, Dense, Element, Error,
        Filled, IndexType, Loose, NonUnique, Number, Real, Singleton, SparseVec, Tensor, sparse_kernel,
    };
    pub use half::{bf16, f16};
    pub use ndarray::{
        Array1, Array2, Array3, Array4, Array5, Array6, ArrayView1, ArrayView2, ArrayView3, ArrayView4, ArrayView5,
        ArrayView6, ArrayViewMut1, ArrayViewMut2, ArrayViewMut3, ArrayViewMut4, ArrayViewMut5, ArrayViewMut6, array,
    };
    pub use num_complex::Complex;
}
