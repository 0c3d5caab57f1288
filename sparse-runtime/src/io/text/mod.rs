//! The text formats. Matrix Market and FROSTT are a header and then one entry to a line, so they share all but the
//! header. Edge lists have lines of their own kind, and Boeing files have sections of numbers.
//!
//! Text stays bytes, so that comments may be in any encoding.

mod blocks;
mod body;
pub mod boeing;
#[cfg(feature = "csv")]
pub mod edges;
mod entry;
mod fields;
pub mod frostt;
mod lines;
pub mod matrix_market;
mod number;
#[cfg(feature = "mpi")]
pub mod parts;
mod print;

pub use lines::Lines;
