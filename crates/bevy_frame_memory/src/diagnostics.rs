//! The telemetry's metrics as Bevy diagnostics.

use bevy_diagnostic::{Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore};
use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;
use frame_telemetry::Printable;

use crate::FrameTelemetry;

/// Writes to the store directly: the `Diagnostics` parameter clones each path, which allocates.
pub(crate) fn publish(
    telemetry: Res<FrameTelemetry>,
    mut store: ResMut<DiagnosticsStore>,
    mut paths: Local<Vec<DiagnosticPath>>,
) {
    let time = Instant::now();
    for (index, (name, value)) in telemetry.metrics().enumerate() {
        if index == paths.len() {
            let name = Printable(name).to_string().replace([' ', '/'], "_");
            paths.push(DiagnosticPath::from_components(["frame_memory", &name]));
        }
        let path = &paths[index];
        if store.get(path).is_none() {
            store.add(Diagnostic::new(path.clone()));
        }
        if let Some(diagnostic) = store.get_mut(path).filter(|found| found.is_enabled) {
            let value = value as f64;
            diagnostic.add_measurement(DiagnosticMeasurement { time, value });
        }
    }
}
