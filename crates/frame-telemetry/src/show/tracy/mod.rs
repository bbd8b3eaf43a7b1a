//! Output to the [Tracy](https://github.com/wolfpld/tracy) profiler.
//!
//! With the `tracy` feature, [`Telemetry`](crate::Telemetry) sends its plots, zones, messages and
//! memory to whichever client is running, such as one that the engine starts, and leaves frame
//! marks to its owner.
//!
//! With `tracy-standalone`, nothing of Tracy runs until you start a `Session`. That client listens
//! on loopback only, and `Telemetry` marks its frames.
//!
//! Either way, [`tracy_client`] reaches the same client, for plots and messages of your own. With
//! neither feature, this module's functions compile to nothing.

mod client;
#[cfg(feature = "tracy-standalone")]
mod exit;
mod ffi;
mod heap_blocks;
mod messages;
mod names;
mod output;
mod plots;
#[cfg(feature = "tracy-standalone")]
mod port;
mod region;
#[cfg(feature = "tracy-standalone")]
mod session;
mod spans;
mod totals;
mod zones;

pub use client::{is_connected, set_thread_name};
pub(crate) use ffi::Location;
pub(crate) use output::Output;
#[cfg(feature = "tracy-standalone")]
pub use session::{Session, StartError};
pub use tracy_client;
pub(crate) use zones::{OpenZone, leave_systems_to_the_engine};
