//! The plugin that makes the arenas and resets them.

use bevy_app::{App, FixedMain, FixedMainScheduleOrder, MainScheduleOrder, Plugin};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use frame_memory::ArenaConfig;

use super::{
    figures::{self, Sets},
    resources::{FixedTickMemory, FrameMemory, TwoFrameMemory},
    workers::{self, Settings},
};
use crate::{
    hooks::{
        frame::{self, FrameStep},
        sub_apps,
    },
    telemetry::{FrameTelemetry, FrameTelemetryPlugin},
};

/// Adds [`FrameMemory`], and resets it before `First` in every update. It includes
/// [`FrameTelemetryPlugin`], and leaves the app's executors as they are.
///
/// Add it to a sub-app too, such as `RenderApp`, to give that world arenas of its own. They are
/// reset before each extraction, and their figures go to the main world's telemetry.
///
/// The plugin wraps a sub-app's extract function. For a sub-app of your own, call `set_extract`
/// before you add the plugin, or else call `App::run` or `App::finish` afterwards.
///
/// ```
/// # use bevy_app::App;
/// # use bevy_frame_memory::prelude::*;
/// App::new().add_plugins(FrameMemoryPlugin::default().with_arena_capacity(2 << 20));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FrameMemoryPlugin {
    settings: Settings,
    telemetry: FrameTelemetryPlugin,
}

impl FrameMemoryPlugin {
    /// Sets how many arenas of each lifetime are made up front. The default is one for each thread
    /// that runs systems or their tasks. Any further thread that asks gets an extra one.
    pub fn with_workers(mut self, workers: usize) -> Self {
        self.settings.workers = Some(workers);
        self
    }

    /// Sets each arena's size, past which it spills to the heap, and pre-faults it. The default is
    /// 8 MiB that [cost nothing until they are used](ArenaConfig::default).
    pub fn with_arena_capacity(self, bytes: usize) -> Self {
        self.with_arena_config(ArenaConfig::spilling(bytes))
    }

    /// Sets each arena's size, and whether it then spills, grows or refuses.
    pub fn with_arena_config(mut self, config: ArenaConfig) -> Self {
        self.settings.frame = config;
        self
    }

    /// Adds [`TwoFrameMemory`], in which each thread has `bytes` a frame before it spills.
    pub fn with_two_frame_capacity(self, bytes: usize) -> Self {
        self.with_two_frame_config(ArenaConfig::spilling(bytes))
    }

    /// Adds [`TwoFrameMemory`], with two arenas like this for each thread.
    pub fn with_two_frame_config(mut self, config: ArenaConfig) -> Self {
        self.settings.two_frame = Some(config);
        self
    }

    /// Adds [`FixedTickMemory`], in which each thread has `bytes` a step before it spills. A world
    /// with no fixed steps, such as the renderer's, does not get it.
    pub fn with_fixed_tick_capacity(self, bytes: usize) -> Self {
        self.with_fixed_tick_config(ArenaConfig::spilling(bytes))
    }

    /// Adds [`FixedTickMemory`], with an arena like this for each thread.
    pub fn with_fixed_tick_config(mut self, config: ArenaConfig) -> Self {
        self.settings.fixed_tick = Some(config);
        self
    }

    /// As [`FrameTelemetryPlugin::with_history_frames`].
    pub fn with_history_frames(mut self, frames: usize) -> Self {
        self.telemetry = self.telemetry.with_history_frames(frames);
        self
    }

    /// As [`FrameTelemetryPlugin::with_warmup_frames`].
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.telemetry = self.telemetry.with_warmup_frames(frames);
        self
    }

    /// As [`FrameTelemetryPlugin::with_report`].
    #[cfg(feature = "html")]
    pub fn with_report(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.telemetry = self.telemetry.with_report(path);
        self
    }
}

impl Plugin for FrameMemoryPlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(self.settings).init_resource::<Sets>();
        add_reset(app, ResetFrameMemory, reset_frame_memory);
        if self.settings.fixed_tick.is_some()
            && let Some(mut order) = app.world_mut().get_resource_mut::<FixedMainScheduleOrder>()
        {
            order.labels.insert(0, ResetFixedTickMemory.intern());
            add_reset(app, ResetFixedTickMemory, begin_step);
            let end = end_step.after(FixedMain::run_fixed_main);
            app.add_systems(FixedMain, end.ambiguous_with_all());
        }
        if let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>() {
            // At the very front, so that it also precedes any schedule that another plugin has put
            // before `First`.
            order.labels.insert(0, ResetFrameMemory.intern());
            self.telemetry.build(app);
            frame::add_systems(app, FrameStep::Prepare, count_threads_once);
            frame::add_systems(app, FrameStep::Collect, figures::record_main);
        }
        self.finish(app);
    }

    /// Does the set-up that depends on other plugins. `build` does it too, since not every app
    /// calls this.
    fn finish(&self, app: &mut App) {
        let is_a_sub_app = sub_apps::before_extraction(app.main_mut(), before_extraction);
        if is_a_sub_app
            && let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>()
        {
            (order.labels).retain(|label| *label != ResetFrameMemory.intern());
        }
        sub_apps::follow(app);
        // While a sub-app adds the plugin, it cannot see whether it will get a thread of its own,
        // so assume that it will.
        let has_render_thread = is_a_sub_app || sub_apps::rendering_is_pipelined(app);
        app.insert_resource(Settings {
            has_render_thread,
            ..self.settings
        });
        workers::provide(app.world_mut());
    }
}

fn add_reset<M>(
    app: &mut App,
    label: impl ScheduleLabel + Copy,
    reset: impl IntoSystem<(), (), M>,
) {
    app.edit_schedule(label, |schedule| {
        // The multi-threaded executor calls the heap each time it runs.
        schedule.set_executor(bevy_ecs::schedule::SingleThreadedExecutor::new());
    })
    .add_systems(label, reset);
}

/// A plugin that was added after ours may have started more threads.
fn count_threads_once(world: &mut World, mut is_done: Local<bool>) {
    if !std::mem::replace(&mut is_done, true) && !world.contains_resource::<sub_apps::SubAppHooks>()
    {
        workers::provide(world);
    }
}

/// Publishes the update that a sub-app has just finished, and resets its arenas.
fn before_extraction(main: &mut World, own: &mut World) {
    if let Some(mut telemetry) = main.get_resource_mut::<FrameTelemetry>() {
        figures::record(own, &mut telemetry);
    }
    own.run_schedule(ResetFrameMemory);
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

fn reset_frame_memory(
    mut frame: ResMut<FrameMemory>,
    two_frame: Option<ResMut<TwoFrameMemory>>,
    fixed_tick: Option<ResMut<FixedTickMemory>>,
) {
    frame.reset();
    two_frame.into_iter().for_each(|mut it| it.reset());
    fixed_tick.into_iter().for_each(|mut it| it.outside.reset());
}

fn begin_step(mut memory: ResMut<FixedTickMemory>, mut sets: ResMut<Sets>) {
    sets.end_step(memory.step.stats());
    memory.step.reset();
    memory.is_in_a_step = true;
}

fn end_step(mut memory: ResMut<FixedTickMemory>) {
    memory.is_in_a_step = false;
}
