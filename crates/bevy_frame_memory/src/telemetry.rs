//! The always-on record of each frame.

use std::ops::{Deref, DerefMut};

use bevy_app::{App, AppExit, Main};
use bevy_diagnostic::DiagnosticsStore;
use bevy_ecs::{message::MessageCursor, prelude::*, schedule::SingleThreadedExecutor};
use frame_memory::PoolStats;
use frame_telemetry::{Auditor, Telemetry};

#[cfg(feature = "audit")]
use crate::{AllocationAudit, audit};
use crate::{
    FrameMemory, StreamingRegion, diagnostics,
    frame::{EndFrame, FrameStep, order_steps},
};

/// Each frame's time, heap calls and use of arenas, region and pools. It dereferences to
/// [`Telemetry`], and includes an update as soon as `App::update` returns.
///
/// A frame runs from the end of the previous one, so its time and its heap count cover rendering
/// and all threads. The time of the `Main` schedule alone is recorded beside them. A frame ends
/// with that schedule, or under the audit with the last sub-app.
///
/// Each of its [metrics](Telemetry::metrics) is also a Bevy diagnostic, under `frame_memory/` and
/// with `_` for spaces: `frame_memory/heap_allocations`, `frame_memory/worker_0_peak_bytes`.
#[derive(Resource, Debug)]
pub struct FrameTelemetry {
    telemetry: Telemetry,
    #[cfg(all(feature = "html", feature = "json"))]
    pub(crate) outbox: Option<crate::saving::Outbox>,
}

#[cfg(all(feature = "html", feature = "json"))]
impl Drop for FrameTelemetry {
    fn drop(&mut self) {
        if let Some(outbox) = self.outbox.take() {
            outbox.open().report = Some(self.report());
        }
    }
}

impl Deref for FrameTelemetry {
    type Target = Telemetry;

    fn deref(&self) -> &Telemetry {
        &self.telemetry
    }
}

impl DerefMut for FrameTelemetry {
    fn deref_mut(&mut self) -> &mut Telemetry {
        &mut self.telemetry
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

/// Makes `telemetry` the app's, in place of any that it had.
pub(crate) fn install(app: &mut App, mut telemetry: Telemetry) {
    if !app.world().contains_resource::<diagnostics::Paths>() {
        order_steps(app);
        let begin = (
            #[cfg(feature = "audit")]
            audit::end_overdue_frame,
            begin_frame,
        );
        app.add_systems(Main, begin.chain().in_set(FrameStep::Begin))
            .add_systems(
                Main,
                (warn_of_spill, end_update)
                    .chain()
                    .in_set(FrameStep::Record),
            )
            .add_systems(EndFrame, (end_frame, diagnostics::publish, exit).chain())
            .edit_schedule(EndFrame, |schedule| {
                // The multi-threaded executor calls the heap each time it runs.
                schedule.set_executor(SingleThreadedExecutor::new());
            });
    }
    telemetry.time_whole_frames(true);
    let mut paths = diagnostics::Paths::default();
    let mut store = app.world_mut().get_resource_or_init::<DiagnosticsStore>();
    paths.register(telemetry.typed_metrics(), &mut store);
    app.insert_resource(paths).insert_resource(FrameTelemetry {
        telemetry,
        #[cfg(all(feature = "html", feature = "json"))]
        outbox: None,
    });
}

fn begin_frame(
    mut telemetry: ResMut<FrameTelemetry>,
    region: Option<Res<StreamingRegion>>,
    #[cfg(feature = "audit")] audit: Option<ResMut<AllocationAudit>>,
) {
    if let Some(region) = region.filter(DetectChanges::is_changed) {
        telemetry.watch_region(&region.bottom);
    }
    #[cfg(feature = "audit")]
    if let Some(mut audit) = audit {
        audit.begin_frame();
    }
    telemetry.begin_frame();
}

fn end_update(world: &mut World) {
    world.resource_mut::<FrameTelemetry>().end_update();
    #[cfg(feature = "audit")]
    if (world.get_resource_mut::<AllocationAudit>()).is_some_and(|mut it| !it.ends_frame_now()) {
        return;
    }
    world.run_schedule(EndFrame);
}

fn end_frame(
    mut telemetry: ResMut<FrameTelemetry>,
    mut frame: Option<ResMut<FrameMemory>>,
    #[cfg(feature = "audit")] audit: Option<ResMut<AllocationAudit>>,
) {
    let arenas = frame.iter_mut().flat_map(|frame| frame.stats());
    #[cfg(feature = "audit")]
    if let Some(mut audit) = audit {
        telemetry.end_audited_frame(arenas, &mut audit.auditor);
        return;
    }
    telemetry.end_frame(arenas);
}

/// Prints and saves what was asked for, in the frame that sends `AppExit`.
fn exit(world: &mut World, mut exits: Local<MessageCursor<AppExit>>) {
    let messages = world.get_resource::<Messages<AppExit>>();
    if messages.is_none_or(|messages| exits.read(messages).count() == 0) {
        return;
    }
    Auditor::own_work(|| {
        #[cfg(feature = "audit")]
        if let Some(audit) = world.get_resource::<AllocationAudit>() {
            audit.print_on_exit();
        }
        #[cfg(all(feature = "html", feature = "json"))]
        crate::saving::save_now(world);
    });
}

fn warn_of_spill(mut frame: If<ResMut<FrameMemory>>, mut warned: Local<bool>) {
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
