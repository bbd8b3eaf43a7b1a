//! The always-on record of each frame.

use std::ops::{Deref, DerefMut};

use bevy_app::{App, Main};
use bevy_diagnostic::DiagnosticsStore;
use bevy_ecs::prelude::*;
use frame_memory::PoolStats;
use frame_telemetry::Telemetry;

use crate::{
    FrameMemory, StreamingRegion, diagnostics,
    frame::{FrameStep, order_steps},
};

/// Each frame's time, heap calls and use of arenas, region and pools. It dereferences to
/// [`Telemetry`], and includes an update as soon as `App::update` returns.
///
/// A frame's time is that of the `Main` schedule. Its heap count covers all threads since the
/// previous frame ended.
///
/// Each of its [metrics](Telemetry::metrics) is also a Bevy diagnostic, under `frame_memory/` and
/// with `_` for spaces: `frame_memory/heap_allocations`, `frame_memory/worker_0_peak_bytes`.
#[derive(Resource, Debug)]
pub struct FrameTelemetry(Telemetry);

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

/// Adds [`watch_pool`](Self::watch_pool) to `App`.
pub trait WatchPool: sealed::Sealed {
    /// Has the telemetry follow a pool in the resource `R`, in each frame that `R` exists.
    ///
    /// For a pool kept anywhere else, call [`record_pool`](Telemetry::record_pool) from a system.
    ///
    /// ```
    /// # use bevy_app::App;
    /// # use bevy_ecs::prelude::*;
    /// # use bevy_frame_memory::prelude::*;
    /// #[derive(Resource)]
    /// struct Sparks(Pool<[f32; 3]>);
    ///
    /// App::new()
    ///     .add_plugins(FrameMemoryPlugin::default())
    ///     .insert_resource(Sparks(Pool::with_capacity(4096)))
    ///     .watch_pool("sparks", |sparks: &Sparks| sparks.0.stats());
    /// ```
    fn watch_pool<R: Resource>(
        &mut self,
        name: impl Into<String>,
        stats: impl Fn(&R) -> PoolStats + Send + Sync + 'static,
    ) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy_app::App {}
}

impl WatchPool for App {
    fn watch_pool<R: Resource>(
        &mut self,
        name: impl Into<String>,
        stats: impl Fn(&R) -> PoolStats + Send + Sync + 'static,
    ) -> &mut Self {
        let name = name.into();
        let record = move |owner: Option<Res<R>>, mut telemetry: ResMut<FrameTelemetry>| {
            if let Some(owner) = owner {
                telemetry.record_pool(&name, stats(&owner));
            }
        };
        self.add_systems(Main, record.in_set(FrameStep::Collect).ambiguous_with_all())
    }
}

pub(crate) fn install(app: &mut App, telemetry: Telemetry) {
    order_steps(app);
    app.insert_resource(FrameTelemetry(telemetry))
        .init_resource::<DiagnosticsStore>()
        .add_systems(
            Main,
            (
                begin_frame.in_set(FrameStep::Begin),
                (warn_of_spill, end_frame, diagnostics::publish)
                    .chain()
                    .in_set(FrameStep::Record),
            ),
        );
}

fn begin_frame(mut telemetry: ResMut<FrameTelemetry>, region: Option<Res<StreamingRegion>>) {
    if let Some(region) = region.filter(DetectChanges::is_changed) {
        telemetry.watch_region(&region.bottom);
    }
    telemetry.begin_frame();
}

fn end_frame(mut telemetry: ResMut<FrameTelemetry>, mut frame: ResMut<FrameMemory>) {
    telemetry.end_frame(frame.stats());
}

fn warn_of_spill(mut frame: ResMut<FrameMemory>, mut warned: Local<bool>) {
    if *warned {
        return;
    }
    let spilled = frame.stats().filter(|arena| arena.spilled_frames > 0);
    if let Some(arena) = spilled.max_by_key(|arena| arena.max_peak_bytes) {
        *warned = true;
        log::warn!(
            "A frame arena of {} bytes needed {} and spilled to the heap. To avoid that, use \
             FrameMemoryPlugin::default().with_arena_capacity({}). Later spills are not logged.",
            arena.capacity,
            arena.max_peak_bytes,
            arena.recommended_capacity(),
        );
    }
}
