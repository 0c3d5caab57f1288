//! The everyday operations, for when writing a kernel is too much.
//!
//! A kernel is compiled for one format, and these take any. So each sees its operands as [`lines`](lines): the rows of a
//! `CsrView`, which most matrices and vectors already are in memory. One generic kernel then serves them all, and is compiled
//! only into programs that call it. What only moves entries fills a [`draft`](draft) instead, and what is not lines goes
//! entry by entry.

mod arithmetic;
#[allow(unsafe_code)]
mod draft;
#[allow(unsafe_code)]
mod edits;
#[allow(unsafe_code)]
mod joins;
#[allow(unsafe_code)]
mod lines;
#[allow(unsafe_code)]
mod making;
mod parts;
mod products;
mod reshape;
#[allow(unsafe_code)]
mod select;
mod solves;
mod source;
mod sums;
mod views;

pub use arithmetic::Factor;
pub use products::Dot;
pub use source::{Owned, Sparse};
