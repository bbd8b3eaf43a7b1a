//! The telemetry's metrics as Bevy diagnostics.

use bevy_diagnostic::{Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore};
use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;
use frame_telemetry::{Metric, Printable, Unit, as_the_audit};

use super::resource::FrameTelemetry;

/// The paths of the diagnostics that every app has, for Bevy's `DiagnosticsOverlay` or
/// `LogDiagnosticsPlugin`. Those of the heap need a `CountingAllocator`.
impl FrameTelemetry {
    /// Calls to `alloc` and `realloc` in the frame, on all threads.
    pub const HEAP_ALLOCATIONS: DiagnosticPath =
        DiagnosticPath::const_new("frame_memory/heap_allocations");
    /// The bytes that those calls asked for.
    pub const HEAP_ALLOCATED_BYTES: DiagnosticPath =
        DiagnosticPath::const_new("frame_memory/heap_allocated_bytes");
    /// Heap bytes that are allocated and not yet freed.
    pub const HEAP_LIVE_BYTES: DiagnosticPath =
        DiagnosticPath::const_new("frame_memory/heap_live_bytes");
    /// Allocations in the frame, in all workers' arenas.
    pub const ARENA_ALLOCATIONS: DiagnosticPath =
        DiagnosticPath::const_new("frame_memory/arena_allocations");
    /// The peak of the busiest of those arenas, spill included.
    pub const ARENA_PEAK_BYTES: DiagnosticPath =
        DiagnosticPath::const_new("frame_memory/arena_peak_bytes");
}

/// The paths of the [census](crate::FrameTelemetryPlugin::with_census)'s diagnostics. Each is there
/// from the end of the first frame, if it can be measured.
impl FrameTelemetry {
    /// The process's resident memory.
    pub const PROCESS_BYTES: DiagnosticPath =
        DiagnosticPath::const_new("frame_memory/process_bytes");
    /// The bytes of all buffers and textures.
    pub const GPU_BYTES: DiagnosticPath = DiagnosticPath::const_new("frame_memory/gpu_bytes");
    /// How many entities there are, resources aside.
    pub const ENTITIES: DiagnosticPath = DiagnosticPath::const_new("frame_memory/entities");
    /// The bytes of their components.
    pub const ENTITY_BYTES: DiagnosticPath = DiagnosticPath::const_new("frame_memory/entity_bytes");
    /// How many assets there are, of the types that are counted.
    pub const ASSETS: DiagnosticPath = DiagnosticPath::const_new("frame_memory/assets");
    /// Their bytes, on the heap and on the GPU together.
    pub const ASSET_BYTES: DiagnosticPath = DiagnosticPath::const_new("frame_memory/asset_bytes");
}

/// The path of each metric, in the order of the metrics.
#[derive(Resource, Default)]
pub(super) struct Paths(Vec<DiagnosticPath>);

impl Paths {
    /// Gives each metric a diagnostic, if it has none.
    fn register(&mut self, metrics: &[Metric], store: &mut DiagnosticsStore) {
        for (index, metric) in metrics.iter().enumerate() {
            if index == self.0.len() {
                let name = Printable(&metric.name).to_string().replace([' ', '/'], "_");
                (self.0).push(DiagnosticPath::from_components(["frame_memory", &name]));
            }
            if store.get(&self.0[index]).is_none() {
                let suffix = if metric.unit == Unit::Bytes { " B" } else { "" };
                store.add(Diagnostic::new(self.0[index].clone()).with_suffix(suffix));
            }
        }
    }
}

/// Adds the diagnostics that every app has, so that they can be found before the first frame.
pub(super) fn register(world: &mut World) {
    let (mut paths, metrics) = (
        Paths::default(),
        world.resource::<FrameTelemetry>().metrics().to_vec(),
    );
    paths.register(&metrics, &mut world.get_resource_or_init());
    world.insert_resource(paths);
}

/// Writes to the store directly: the `Diagnostics` parameter clones each path, which allocates.
pub(super) fn publish(
    telemetry: If<Res<FrameTelemetry>>,
    mut store: ResMut<DiagnosticsStore>,
    mut paths: ResMut<Paths>,
) {
    let (time, metrics) = (Instant::now(), telemetry.metrics());
    as_the_audit(|| paths.register(metrics, &mut store));
    for (metric, path) in metrics.iter().zip(&paths.0) {
        if let Some(diagnostic) = store.get_mut(path).filter(|found| found.is_enabled) {
            let value = metric.last as f64;
            diagnostic.add_measurement(DiagnosticMeasurement { time, value });
        }
    }
}
