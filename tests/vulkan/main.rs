//! The SPIR-V back end on a Vulkan device: the behavioural tests of the Rust one, and what is its own.
#![allow(clippy::duplicate_mod)]

mod audit;
#[path = "../common/mod.rs"]
mod common;
mod devices;
mod modules;
mod operators;
mod scale;

include!(concat!(env!("OUT_DIR"), "/vulkan_suite.rs"));

macro_rules! call {
    (($($name:ident: $format:ident<$t:ident>),+) -> [$($result:tt)+] $body:tt) => {{
        use sparse_runtime::gpu::Gpu;
        #[sparse_kernel]
        fn kernel($($name: &Gpu<$format<$t>>),+) -> Result<Gpu<$($result)+>, Error> $body
        crate::audit::audited(|device| kernel($(&device.upload(&$name)?),+)?.download())
    }};
}

#[path = "../common/backends.rs"]
mod backends;
