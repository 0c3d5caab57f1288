//! Matrices that are split by rows over MPI ranks, and ordinary kernels on their blocks.
//!
//! ```
//! use sparse_runtime::mpi::{Distributed, Plan, Ranks, map_local};
//! use sparse_runtime::prelude::*;
//!
//! #[sparse_kernel]
//! fn spmv(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
//!     |i| sum(|j| a[[i, j]] * x[j])
//! }
//!
//! let ranks = Ranks::start()?;
//! let entries = (ranks.rank()..4).step_by(ranks.count()).map(|i| ([i, 3 - i], 2.0));
//! let a = Distributed::<Csr<f64>>::from_entries(&ranks, [4, 4], entries)?;
//! let x = Distributed::from_local(a.split(), |rows| Ok(Vec::from_iter(rows.map(|i| i as f64))));
//! let plan = Plan::new(a, x.split())?;
//! let y = map_local(&plan.exchange(&x)?, |_first_row, (a, x)| Ok(spmv(a, x)))?;
//! if let Some(y) = y.gather()? {
//!     assert_eq!(y, [6.0, 4.0, 2.0, 0.0]);
//! }
//! # Ok::<(), Error>(())
//! ```
//!
//! Every rank must make the same *joint calls*, in the same order. Each of those gives all ranks the same error, if
//! there has been a failure on any of them since the last.
//!
//! A *local step* sees only its rank's rows, numbered from 0. Element-wise kernels, row reductions and products through
//! a [`Plan`] need no more. A kernel that uses a row's number as a value must add that of the first row. Those that
//! read or reduce across rows, such as `a[[j, i]]`, column sums and convolutions, give only a local answer.

mod blocks;
mod distributed;
mod entries;
mod failure;
mod local;
mod messages;
mod plan;
mod ranks;
mod split;

pub use blocks::{DenseRows, Rows};
pub use distributed::Distributed;
pub use local::{Done, Operands, map_local, reduce_local, with_local};
pub use plan::{Exchanged, Plan};
pub use ranks::Ranks;
pub use split::Split;

/// A bound on a sealed trait lets users call its supertrait's methods. Those that skip a vote, or give out a block,
/// take one of these, which only this module can make.
mod key {
    #[derive(Clone, Copy)]
    pub struct Key;
}
