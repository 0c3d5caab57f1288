//! Tensors that are split by rows over MPI ranks. A kernel that takes one gives what it gives in one process.
//!
//! ```
//! use sparse_runtime::mpi::{Distributed, Ranks};
//! use sparse_runtime::prelude::*;
//!
//! #[sparse_kernel]
//! fn spmv(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> Result<Distributed<Vec<f64>>, Error> {
//!     |i| sum(|j| a[[i, j]] * x[j])
//! }
//!
//! let ranks = Ranks::start()?;
//! let entries = (ranks.rank()..4).step_by(ranks.count()).map(|i| ([i, 3 - i], 2.0));
//! let a = Distributed::<Csr<f64>>::from_entries(&ranks, [4, 4], entries)?;
//! let x = Distributed::from_local(a.split(), |rows| Ok(Vec::from_iter(rows.map(|i| i as f64))));
//! if let Some(y) = spmv(&a, &x)?.gather()? {
//!     assert_eq!(y, [6.0, 4.0, 2.0, 0.0]);
//! }
//! # Ok::<(), Error>(())
//! ```
//!
//! Every rank must make the same *joint calls*, in the same order, and such a kernel is one. Each gives all ranks the same
//! error, if there has been a failure on any of them since the last.

mod blocks;
mod dense;
mod distributed;
mod entries;
mod failure;
#[allow(missing_docs)]
mod halo;
#[allow(missing_docs)]
mod job;
mod kept;
mod messages;
mod ranks;
mod split;
mod transfer;
mod writing;

pub use blocks::Rows;
pub use distributed::Distributed;
pub use ranks::Ranks;
pub use split::Split;

/// What the expansion of a kernel calls.
#[doc(hidden)]
pub mod support {
    pub use super::dense::{Exchange, ignored_by};
    pub use super::halo::{Halo, Need, Run};
    pub use super::job::{Job, Shaped, Target};
}

/// A bound on a sealed trait lets users call its supertrait's methods. Those that skip a vote take one of these, which
/// only this module can make.
mod key {
    #[derive(Clone, Copy)]
    pub struct Key;
}
