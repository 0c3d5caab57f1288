//! The SPIR-V back end on a Vulkan device: the behavioural tests of the Rust one, and what is its own.

mod audit;
#[path = "../common/mod.rs"]
mod common;
mod devices;
mod modules;
mod operators;
mod scale;
mod simulation;
mod statements;
mod table;

include!(concat!(env!("OUT_DIR"), "/vulkan_suite.rs"));
