//! Output to the [Tracy](https://github.com/wolfpld/tracy) profiler.
//!
//! With the `tracy` feature, [`Telemetry`](crate::Telemetry) sends its plots, messages and memory
//! pools to whichever client is running, such as one that the engine starts, and leaves frame marks
//! to its owner.
//!
//! With `tracy-standalone`, nothing of Tracy runs until you start a `Session`. That client listens
//! on loopback only, and `Telemetry` marks its frames.
//!
//! With neither, this module's functions compile to nothing.

mod calls;
mod client;
mod names;
mod output;
mod pools;
#[cfg(feature = "tracy-standalone")]
mod port;
#[cfg(feature = "tracy-standalone")]
mod session;

pub use calls::{is_connected, set_thread_name};
pub(crate) use client::{Location, OpenZone};
pub(crate) use output::Output;
#[cfg(feature = "tracy-standalone")]
pub use session::{Session, StartError};
