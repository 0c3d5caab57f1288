//! The text formats. Both are a header and then one entry to a line, so they share all but the header.
//!
//! Text stays bytes, so that comments may be in any encoding.

mod blocks;
mod body;
mod entry;
mod fields;
pub mod frostt;
mod lines;
pub mod matrix_market;
mod number;
mod print;

pub use lines::Lines;
