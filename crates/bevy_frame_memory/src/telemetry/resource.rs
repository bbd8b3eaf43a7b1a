//! The recorder as a resource.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use bevy_ecs::prelude::*;
use frame_telemetry::Telemetry;

/// Each frame's time, heap calls and gauges, and the audit's rows if there is one. It dereferences
/// to [`Telemetry`], and includes an update as soon as `App::update` returns.
///
/// A frame runs from the end of the previous one, so its time and its heap count cover rendering
/// and all threads. It ends with the `Main` schedule, or under the audit with the last sub-app.
///
/// Each of its [metrics](Telemetry::metrics) is also a Bevy diagnostic, under `frame_memory/` and
/// with `_` for spaces: `frame_memory/heap_allocations`, `frame_memory/worker_0_peak_bytes`. Those
/// that name no gauge are constants here. The heap's need a counter, and the process's, the GPU's,
/// the entities' and the assets' need a [census](crate::FrameTelemetryPlugin::with_census).
///
/// `Display` prints the audit's findings and rows, or with no audit the whole report.
#[derive(Resource, Debug, Default)]
pub struct FrameTelemetry(pub(crate) Telemetry);

impl Deref for FrameTelemetry {
    type Target = Telemetry;

    fn deref(&self) -> &Telemetry {
        &self.0
    }
}

impl DerefMut for FrameTelemetry {
    fn deref_mut(&mut self) -> &mut Telemetry {
        &mut self.0
    }
}

impl fmt::Display for FrameTelemetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.live().audit {
            Some(_) => self.snapshot().allocations().fmt(f),
            None => self.live().fmt(f),
        }
    }
}
