//! The record of each frame: the resource, the plugin that keeps it, and what reads and feeds it.

mod diagnostics;
mod plugin;
mod resource;
#[cfg(feature = "tracy-standalone")]
mod tracy;
mod watch;

pub use plugin::FrameTelemetryPlugin;
pub use resource::FrameTelemetry;
#[cfg(feature = "tracy-standalone")]
pub use tracy::TracyPlugin;
pub use watch::WatchGauges;
