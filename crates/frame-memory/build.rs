//! Turns two features into `cfg`s, each only where the compiler can honour it.

use std::env;
use std::process::Command;

/// The first minor version of Rust whose `Allocator` trait is stable.
const STABLE_ALLOCATOR: u32 = 100;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(asan, std_allocator, unstable_allocator)");

    // `cfg(sanitize)` would say whether the sanitizer's runtime is linked, but is unstable.
    let sanitizers = env::var("CARGO_CFG_SANITIZE").unwrap_or_default();
    if env::var_os("CARGO_FEATURE_ASAN").is_some() && sanitizers.contains("address") {
        println!("cargo::rustc-cfg=asan");
    }
    if env::var_os("CARGO_FEATURE_STD_ALLOCATOR").is_some() {
        find_allocator_trait();
    }
}

/// An older compiler gets a warning and not an error, so that `--all-features` builds everywhere.
fn find_allocator_trait() {
    println!("cargo::rerun-if-env-changed=RUSTC_BOOTSTRAP");
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(rustc).arg("--version").output();
    let version = output.map_or(String::new(), |output| {
        String::from_utf8_lossy(&output.stdout).into_owned()
    });
    let minor = version.split('.').nth(1).and_then(|text| text.parse().ok());
    let bootstrap = env::var("RUSTC_BOOTSTRAP").unwrap_or_default();
    let unlocked = bootstrap == "1"
        || bootstrap.split(',').any(|name| name == "frame_memory")
        || (bootstrap != "-1" && (version.contains("-nightly") || version.contains("-dev")));

    if minor >= Some(STABLE_ALLOCATOR) {
        println!("cargo::rustc-cfg=std_allocator");
    } else if unlocked {
        println!("cargo::rustc-cfg=std_allocator");
        println!("cargo::rustc-cfg=unstable_allocator");
    } else {
        println!(
            "cargo::warning=the `std-allocator` feature does nothing before Rust \
             1.{STABLE_ALLOCATOR}, except on nightly"
        );
    }
}
