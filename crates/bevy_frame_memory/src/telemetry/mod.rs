//! The record of each frame: the resource, the plugin that keeps it, and what reads and feeds it.

mod diagnostics;
mod plugin;
mod resource;
mod watch;

pub use plugin::FrameTelemetryPlugin;
pub use resource::FrameTelemetry;
pub use watch::WatchGauges;
