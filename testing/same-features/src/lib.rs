//! Turns on the features that the demo's window needs from crates that the workspace builds anyway.
//!
//! Cargo builds a crate again for each set of features, and then everything that depends on it.
//! Without this crate, `--workspace --features frame-demo/window` would build Bevy and wgpu a second
//! time. A feature that is missing here costs only that time. To find one, compare the output of
//! `cargo tree --workspace --prefix none --format '{p} {f}'` with and without the window.
