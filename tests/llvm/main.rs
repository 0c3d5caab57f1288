//! The LLVM back end: the behavioural tests of the Rust one, and what is its own.
#![allow(clippy::duplicate_mod)]

mod attribute;
mod calls;
#[path = "../common/mod.rs"]
mod common;
mod ir;
mod operators;
mod untrusted;

include!(concat!(env!("OUT_DIR"), "/llvm_suite.rs"));

macro_rules! call {
    (($($name:ident: $format:ident<$t:ident>),+) -> [$($result:tt)+] $body:tt) => {{
        #[sparse_kernel(llvm)]
        fn kernel($($name: &$format<$t>),+) -> Result<$($result)+, Error> $body
        kernel($(&$name),+)
    }};
}

#[path = "../common/backends.rs"]
mod by_attribute;

macro_rules! call {
    (($($name:ident: $format:ident<$t:ident>),+) -> [$($result:tt)+] $body:tt) => {{
        let text = stringify!(fn kernel($($name: &$format<$t>),+) -> $($result)+ $body);
        $(let $name: &$format<$t> = &$name;)+
        sparse_runtime::jit::Kernel::compile(text).unwrap().call::<$($result)+>(($($name,)+))
    }};
}

#[path = "../common/backends.rs"]
mod from_text;
