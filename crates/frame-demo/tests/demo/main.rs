//! Runs the `frame-demo` program as a user would.

mod bad_models;
mod comparison;
#[cfg(unix)]
mod endings;
mod flags;
mod formats;
mod gltf;
#[cfg(target_os = "linux")]
mod low_memory;
mod models;
#[cfg(target_os = "linux")]
mod observers;
mod open_world;
mod pictures;
mod program;
mod runs;
mod scenarios;
#[cfg(all(feature = "window", target_os = "linux"))]
mod window;
