//! NumPy's binary arrays, and SciPy's zip files of them.

mod diagonals;
mod dtype;
mod group;
mod header;
pub mod npy;
pub mod npz;
mod zip;
