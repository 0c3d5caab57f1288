//! Names the targets that have an implementation of `support::simd::Simd`.

use std::env;

fn main() {
    let is = |key: &str, wanted: &str| {
        env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|values| values.split(',').any(|value| value == wanted))
    };
    let has_neon = is("ARCH", "aarch64") && is("FEATURE", "neon") && is("ENDIAN", "little");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(neon, vectors)");
    if has_neon {
        println!("cargo::rustc-cfg=neon");
    }
    if has_neon || is("ARCH", "x86_64") {
        println!("cargo::rustc-cfg=vectors");
    }
}
