//! How many arenas each set has, and making them.

use bevy_app::{App, FixedMainScheduleOrder};
use bevy_ecs::prelude::*;
use bevy_tasks::ComputeTaskPool;
use frame_memory::{FrameArenas, TwoFrameArenas};

use super::{FixedTickMemory, FrameMemory, FrameMemoryPlugin, TwoFrameMemory, sub_app};

/// What a world's arenas are made from.
#[derive(Resource)]
pub(super) struct Settings(pub(super) FrameMemoryPlugin);

/// Makes the arenas of each world that has the plugin, or makes them anew if a later plugin has
/// added threads. Call it only before the first update.
pub(crate) fn provide_arenas(app: &mut App) {
    // The label is matched by name, to keep `bevy_render` out of our dependencies.
    let mut labels = app.sub_apps().sub_apps.keys();
    let pipelined = labels.any(|label| format!("{label:?}") == "RenderExtractApp");
    for app in app.sub_apps_mut().iter_mut() {
        // While a sub-app adds the plugin, it cannot see whether it will get a thread of its own,
        // so assume that it will.
        let has_render_thread = pipelined || sub_app::is_followed(app.world());
        provide(app.world_mut(), threads(has_render_thread));
    }
}

fn provide(world: &mut World, threads: usize) {
    let Some(settings) = world
        .get_resource::<Settings>()
        .map(|found| found.0.clone())
    else {
        return;
    };
    let workers = settings.workers.unwrap_or(threads);
    if (world.get_resource::<FrameMemory>()).is_some_and(|frame| frame.workers() >= workers) {
        return;
    }
    world.insert_resource(FrameMemory(FrameArenas::from_config(
        workers,
        settings.arena,
    )));
    if let Some(config) = settings.two_frame {
        world.insert_resource(TwoFrameMemory(TwoFrameArenas::from_config(workers, config)));
    }
    if let Some(config) = settings.fixed_tick
        && world.contains_resource::<FixedMainScheduleOrder>()
    {
        world.insert_resource(FixedTickMemory(FrameArenas::from_config(workers, config)));
    }
}

/// How many threads may need an arena. The main thread runs exclusive systems and takes part in
/// `par_iter`, and the compute pool runs the other systems. A pipelined renderer's thread takes
/// compute tasks too, while it waits for its world.
fn threads(has_render_thread: bool) -> usize {
    let compute = match ComputeTaskPool::try_get() {
        _ if !bevy_tasks::cfg::multi_threaded!() => 0,
        Some(pool) => pool.thread_num(),
        None => bevy_tasks::available_parallelism(),
    };
    1 + compute + usize::from(has_render_thread && compute > 0) + crate::executor::rayon_helpers()
}
