//! The arenas of each lifetime, and their resets.

mod figures;
mod resources;
mod sub_app;
mod workers;

use bevy_app::{App, FixedMainScheduleOrder, Main, MainScheduleOrder, Plugin};
use bevy_ecs::{
    prelude::*,
    schedule::{ScheduleLabel, SingleThreadedExecutor},
};
use frame_memory::ArenaConfig;
use frame_telemetry::Telemetry;

pub use figures::WatchSharedArena;
pub use resources::{FixedTickMemory, FrameMemory, TwoFrameMemory};
pub(crate) use workers::provide_arenas;

use crate::{frame::FrameStep, telemetry};
use figures::Sets;

/// Adds [`FrameMemory`], resets it before `First` in every update, and records each frame in
/// [`FrameTelemetry`](crate::FrameTelemetry). It leaves the app's executors as they are.
///
/// Add it after `DefaultPlugins`, so that it can see how many compute threads there are.
///
/// Add it to a sub-app too, such as `RenderApp`, to give that world arenas of its own. They are
/// reset before each extraction, and their figures go to the main world's telemetry.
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
    two_frame: Option<ArenaConfig>,
    fixed_tick: Option<ArenaConfig>,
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
            two_frame: None,
            fixed_tick: None,
            history_frames: Telemetry::DEFAULT_HISTORY_FRAMES,
            warmup_frames: Telemetry::DEFAULT_WARMUP_FRAMES,
            #[cfg(all(feature = "html", feature = "json"))]
            report: None,
        }
    }
}

impl FrameMemoryPlugin {
    /// Sets how many arenas of each lifetime are made up front. The default is one for each thread
    /// that runs systems or their tasks. Any further thread that asks gets an extra one. With 0,
    /// the plugin provides only telemetry until a thread asks.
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

    /// Adds [`TwoFrameMemory`], in which each thread has `bytes` a frame before it spills.
    pub fn with_two_frame_capacity(self, bytes: usize) -> Self {
        self.with_two_frame_config(ArenaConfig::spilling(bytes))
    }

    /// Adds [`TwoFrameMemory`], with two arenas like this for each thread.
    pub fn with_two_frame_config(mut self, config: ArenaConfig) -> Self {
        self.two_frame = Some(config);
        self
    }

    /// Adds [`FixedTickMemory`], in which each thread has `bytes` a step before it spills. A world
    /// with no fixed steps, such as the renderer's, does not get it.
    pub fn with_fixed_tick_capacity(self, bytes: usize) -> Self {
        self.with_fixed_tick_config(ArenaConfig::spilling(bytes))
    }

    /// Adds [`FixedTickMemory`], with an arena like this for each thread.
    pub fn with_fixed_tick_config(mut self, config: ArenaConfig) -> Self {
        self.fixed_tick = Some(config);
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
        app.insert_resource(workers::Settings(self.clone()))
            .insert_resource(Sets::new(""));
        add_reset(app, ResetFrameMemory, reset_frame_memory);
        if self.fixed_tick.is_some()
            && let Some(mut order) = app.world_mut().get_resource_mut::<FixedMainScheduleOrder>()
        {
            order.labels.insert(0, ResetFixedTickMemory.intern());
            add_reset(app, ResetFixedTickMemory, reset_fixed_tick_memory);
        }
        if let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>() {
            // At the very front, so that it also precedes any schedule that another plugin has put
            // before `First`.
            order.labels.insert(0, ResetFrameMemory.intern());

            let recorder =
                Telemetry::new(self.history_frames).with_warmup_frames(self.warmup_frames);
            telemetry::install(app, recorder);
            #[cfg(all(feature = "html", feature = "json"))]
            crate::saving::save_on_exit(app, self.report.as_deref());
            if self.two_frame.is_some() || self.fixed_tick.is_some() {
                let record = figures::record_main.in_set(FrameStep::Collect);
                app.add_systems(Main, record.ambiguous_with_all());
            }
        }
        fit_to(app);
    }

    fn finish(&self, app: &mut App) {
        fit_to(app);
    }
}

/// Does the setup that depends on other plugins. Both `build` and `finish` call it, since those
/// plugins may be added after ours, and not every app calls `finish`.
fn fit_to(app: &mut App) {
    sub_app::follow(app.main_mut());
    sub_app::name_all(app);
    provide_arenas(app);
}

fn add_reset<M>(
    app: &mut App,
    label: impl ScheduleLabel + Copy,
    reset: impl IntoSystem<(), (), M>,
) {
    app.add_systems(label, reset)
        .edit_schedule(label, |schedule| {
            // The multi-threaded executor calls the heap each time it runs.
            schedule.set_executor(SingleThreadedExecutor::new());
        });
}

/// The schedule that resets [`FrameMemory`] and [`TwoFrameMemory`].
///
/// In the main app it runs at the start of each update, before `First`, so the previous frame's
/// data is still there for render extraction. In a sub-app it runs just before extraction.
#[derive(ScheduleLabel, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResetFrameMemory;

/// The schedule that resets [`FixedTickMemory`], at the start of each step, before `FixedFirst`.
#[derive(ScheduleLabel, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResetFixedTickMemory;

fn reset_frame_memory(mut frame: ResMut<FrameMemory>, two_frame: Option<ResMut<TwoFrameMemory>>) {
    frame.reset();
    if let Some(mut two_frame) = two_frame {
        two_frame.reset();
    }
}

fn reset_fixed_tick_memory(mut memory: ResMut<FixedTickMemory>, mut sets: ResMut<Sets>) {
    sets.end_step(memory.stats());
    memory.reset();
}
