//! The LLVM back end: the behavioural tests of the Rust one, and what is its own.

mod attribute;
mod calls;
#[path = "../common/mod.rs"]
mod common;
mod ir;
mod operators;
mod statements;
mod untrusted;

include!(concat!(env!("OUT_DIR"), "/llvm_suite.rs"));
