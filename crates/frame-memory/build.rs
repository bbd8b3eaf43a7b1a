//! Sets `cfg(asan)` when the `asan` feature is on and the sanitizer's runtime will be linked.
//! `cfg(sanitize)` would say the same, but is unstable.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(asan)");
    let sanitizers = env::var("CARGO_CFG_SANITIZE").unwrap_or_default();
    if env::var_os("CARGO_FEATURE_ASAN").is_some() && sanitizers.contains("address") {
        println!("cargo::rustc-cfg=asan");
    }
}
