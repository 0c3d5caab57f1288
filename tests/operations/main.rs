//! The everyday operations: known answers, and seeded random operands in every format against `ndarray`.

mod known;
#[path = "../common/numbers.rs"]
mod numbers;
mod properties;
