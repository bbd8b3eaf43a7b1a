//! The frame's arenas, and their reset.

use std::ops::{Deref, DerefMut};

use bevy_app::{App, MainScheduleOrder, Plugin};
use bevy_ecs::{
    prelude::*,
    schedule::{ScheduleLabel, SingleThreadedExecutor},
};
use bevy_tasks::ComputeTaskPool;
use frame_memory::{ArenaConfig, FrameArenas};
use frame_telemetry::Telemetry;

use crate::telemetry;

/// Adds [`FrameMemory`], resets it before `First` in every update, and records each frame in
/// [`FrameTelemetry`](crate::FrameTelemetry). It leaves the app's executors as they are.
///
/// Add it after `DefaultPlugins`, so that it can see how many compute threads there are.
///
/// ```
/// # use bevy_app::App;
/// # use bevy_frame_memory::prelude::*;
/// App::new().add_plugins(FrameMemoryPlugin::default().with_arena_capacity(2 << 20));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct FrameMemoryPlugin {
    workers: Option<usize>,
    arena: ArenaConfig,
    history_frames: usize,
    warmup_frames: u64,
    #[cfg(all(feature = "html", feature = "json"))]
    report: Option<std::path::PathBuf>,
}

impl Default for FrameMemoryPlugin {
    fn default() -> Self {
        Self {
            workers: None,
            arena: ArenaConfig::default(),
            history_frames: Telemetry::DEFAULT_HISTORY_FRAMES,
            warmup_frames: Telemetry::DEFAULT_WARMUP_FRAMES,
            #[cfg(all(feature = "html", feature = "json"))]
            report: None,
        }
    }
}

impl FrameMemoryPlugin {
    /// Sets how many arenas are made up front. The default is one for each compute thread and one
    /// for the main thread. Any further thread that asks gets an extra one; with 0, the plugin is
    /// telemetry alone until one does.
    pub fn with_workers(mut self, workers: usize) -> Self {
        self.workers = Some(workers);
        self
    }

    /// Sets each arena's size, past which it spills to the heap. The default is 8 MiB.
    pub fn with_arena_capacity(self, bytes: usize) -> Self {
        self.with_arena_config(ArenaConfig::spilling(bytes))
    }

    /// Sets each arena's size, and whether it then spills, grows or refuses.
    pub fn with_arena_config(mut self, config: ArenaConfig) -> Self {
        self.arena = config;
        self
    }

    /// Sets how many frames the telemetry keeps. The default is 3,600.
    pub fn with_history_frames(mut self, frames: usize) -> Self {
        self.history_frames = frames;
        self
    }

    /// Sets how many frames reports treat as warm-up. The default is 10.
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.warmup_frames = frames;
        self
    }

    /// Writes the report to `PATH.html` and `PATH.json` when the app exits or is dropped.
    #[cfg(all(feature = "html", feature = "json"))]
    pub fn with_report(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.report = Some(path.into());
        self
    }
}

impl Plugin for FrameMemoryPlugin {
    fn build(&self, app: &mut App) {
        let workers = self
            .workers
            .unwrap_or_else(|| threads_that_run_systems(app));
        app.insert_resource(Settings(self.clone()));
        app.insert_resource(FrameMemory(FrameArenas::from_config(workers, self.arena)))
            .add_systems(ResetFrameMemory, reset_frame_memory)
            .edit_schedule(ResetFrameMemory, |schedule| {
                // The multi-threaded executor calls the heap each time it runs.
                schedule.set_executor(SingleThreadedExecutor::new());
            });
        let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
        // Ahead of any schedule that another plugin has put before `First`, too.
        order.labels.insert(0, ResetFrameMemory.intern());

        let recorder = Telemetry::new(self.history_frames).with_warmup_frames(self.warmup_frames);
        telemetry::install(app, recorder);
        #[cfg(all(feature = "html", feature = "json"))]
        crate::saving::save_on_exit(app, self.report.as_deref());
    }

    fn finish(&self, app: &mut App) {
        recount_workers(app);
    }
}

#[derive(Resource)]
struct Settings(FrameMemoryPlugin);

/// Makes the arenas anew if a plugin that came later has added threads.
pub(crate) fn recount_workers(app: &mut App) {
    let threads = threads_that_run_systems(app);
    let Some(Settings(settings)) = app.world().get_resource() else {
        return;
    };
    let (workers, config) = (settings.workers.unwrap_or(threads), settings.arena);
    if let Some(mut frame) = app.world_mut().get_resource_mut::<FrameMemory>()
        && frame.workers() < workers
    {
        frame.0 = FrameArenas::from_config(workers, config);
    }
}

/// The main thread runs exclusive systems and joins in `par_iter`, and the compute pool runs the
/// rest. A pipelined renderer's thread takes compute tasks while it waits.
fn threads_that_run_systems(app: &App) -> usize {
    let compute = match ComputeTaskPool::try_get() {
        _ if !bevy_tasks::cfg::multi_threaded!() => 0,
        Some(pool) => pool.thread_num(),
        None => bevy_tasks::available_parallelism(),
    };
    // By name, to keep `bevy_render` out of our dependencies.
    let mut labels = app.sub_apps().sub_apps.keys();
    let pipelined = labels.any(|label| format!("{label:?}") == "RenderExtractApp");
    1 + compute + usize::from(pipelined) + crate::executor::rayon_helpers()
}

/// An arena for each thread, reset every update. It dereferences to [`FrameArenas`].
///
/// Take it as `Res<FrameMemory>`, so that systems still run in parallel, and call
/// [`local`](FrameArenas::local) on whichever thread needs memory. To pass data to a later system
/// in the same frame, store the handle from [`share`](FrameArenas::share).
///
/// It works in `Startup` too; what is allocated there lasts until just before the first `First`.
#[derive(Resource, Debug)]
pub struct FrameMemory(FrameArenas);

impl Deref for FrameMemory {
    type Target = FrameArenas;

    #[inline]
    fn deref(&self) -> &FrameArenas {
        &self.0
    }
}

impl DerefMut for FrameMemory {
    fn deref_mut(&mut self) -> &mut FrameArenas {
        &mut self.0
    }
}

/// The schedule that resets [`FrameMemory`]. It runs at the start of each update, before `First`,
/// so the previous frame's data is still there for render extraction.
#[derive(ScheduleLabel, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResetFrameMemory;

fn reset_frame_memory(mut frame: ResMut<FrameMemory>) {
    frame.reset();
}
