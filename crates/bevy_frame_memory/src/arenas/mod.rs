//! The arenas of each lifetime, their resets and their gauges.

mod batches;
mod commands;
mod figures;
mod plugin;
mod resources;
mod workers;

pub use commands::FrameCommands;
pub use plugin::{FrameMemoryPlugin, ResetFixedTickMemory, ResetFrameMemory};
pub use resources::{FixedTickMemory, FrameMemory, TwoFrameMemory};
