//! The one place that reaches into Bevy: its frame, its schedules and executors, its sub-apps, and
//! under an audit its systems, observers and threads.

mod barrier;
#[cfg(feature = "audit")]
pub(crate) mod charging;
mod executor;
pub(crate) mod frame;
mod original;
pub(crate) mod schedules;
pub(crate) mod sub_apps;
