//! Runs each system, run condition and observer under an account of its own, and says which threads
//! work for them.

mod charged;
mod hotpatching;
pub(crate) mod makers;
pub(super) mod observers;
pub(crate) mod pass;
mod queued;
pub(crate) mod threads;

use bevy_ecs::{
    change_detection::Tick,
    system::{SystemMeta, SystemStateFlags},
};
use bevy_utils::DebugName;

/// Whether Bevy was built with `trace`, which gives each system a span. Cargo does not tell a crate
/// which features its dependencies have, but those spans are the only other fields of this type.
pub(crate) const BEVY_TRACES_SYSTEMS: bool =
    size_of::<SystemMeta>() > size_of::<(DebugName, SystemStateFlags, Tick)>();
