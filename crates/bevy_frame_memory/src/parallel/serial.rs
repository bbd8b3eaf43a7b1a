//! Runs every schedule with no heap call.

use bevy_app::{App, Plugin};
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};

use crate::hooks::{schedules, sub_apps};

/// Runs each schedule's systems one after another, so that no executor calls the heap.
///
/// Bevy's multi-threaded executor allocates about once for each system in every frame. This plugin
/// replaces it in every schedule of the app and its sub-apps, those made later included. Systems
/// then no longer overlap, so the parallel work moves inside them.
///
/// With the `rayon` feature, it also starts a rayon pool that the calling thread is part of.
/// `ParQuery` and rayon's own iterators then run there with no heap call, and the app stays on the
/// main thread, as a window needs. Add it on the thread that will run the app.
///
/// ```
/// # use bevy_app::App;
/// # use bevy_frame_memory::prelude::*;
/// App::new().add_plugins((FrameMemoryPlugin::default(), SerialExecutorPlugin::default()));
/// ```
///
/// A pipelined renderer's schedule that has a `NonSend` system keeps the multi-threaded executor,
/// which alone can run that system on the main thread. On macOS and iOS, `Render` is such a
/// schedule.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SerialExecutorPlugin {
    excepted: Vec<InternedScheduleLabel>,
    #[cfg(feature = "rayon")]
    threads: usize,
}

impl SerialExecutorPlugin {
    /// Leaves a schedule's executor as it is, in every world, so that its systems still overlap.
    pub fn except(mut self, schedule: impl ScheduleLabel) -> Self {
        self.excepted.push(schedule.intern());
        self
    }

    /// Sets the size of the rayon pool, the calling thread included. The default, 0, is rayon's:
    /// one for each core. A thread that is already in a pool stays in that one.
    #[cfg(feature = "rayon")]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }
}

impl Plugin for SerialExecutorPlugin {
    fn build(&self, app: &mut App) {
        #[cfg(feature = "rayon")]
        super::pool::join(self.threads);
        schedules::take_over(app).excepted.extend(&self.excepted);
        sub_apps::follow(app);
    }

    fn finish(&self, app: &mut App) {
        sub_apps::follow(app);
        // This world may never run `Main`, where each frame adopts the new schedules.
        schedules::adopt(app.world_mut());
    }
}
