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
//!
//! # What the viewer shows
//!
//! **Plots** come in this order. One that has only ever been 0 is left out, except for the first.
//! The viewer adds plots of its own, for the processor and for each memory pool.
//!
//! | Plot | Value |
//! |---|---|
//! | `heap allocations` | Calls to `alloc` and `realloc` so far in the frame, on all threads |
//! | `arena allocations` | Allocations in all arenas. It is read as the frame ends, and drawn as a line up to there |
//! | `level bytes`, `form bytes` | Bytes held by each head, under the head's name |
//! | `heap allocated bytes` | The bytes that the frame's heap calls have asked for so far |
//! | `heap live bytes` | All heap bytes that are not yet freed |
//! | `arena peak bytes` | The busiest arena's peak, spill included |
//! | `POOL values`, `files wanted bytes` and so on | The first metric of each other gauge, up to seven plots in all |
//!
//! [`with_tracy_detail`](crate::Telemetry::with_tracy_detail) adds the rest.
//!
//! **Zones** carry the heap calls and bytes made inside them, nested zones included. A `zone!`
//! counts its own thread. A system also counts the threads that work for it.
//!
//! **Messages** tell of these once, when they happen. Under a session each starts with the viewer's
//! number for its frame.
//!
//! - An arena that runs out, at the first of each series of such frames.
//! - A refused load, with its numbers. A retry of the same request is silent.
//! - Under an audit: a spike that is among the slowest yet; churn in the game's own code; and a
//!   possible leak of 64 KiB or more, with a second message if it stops growing.
//!
//! **Memory** has the heap's blocks from the frame after a viewer connects, if call sites are on.
//! It also has one pool for each head, with the region's blocks at their addresses, those that are
//! already live included. Empty blocks are left out, and one that moves appears as a free and a new
//! allocation. A message gives each labelled block's address.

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
