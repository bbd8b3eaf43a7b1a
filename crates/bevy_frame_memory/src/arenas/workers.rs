//! How many arenas each set has, and making them.

use bevy_app::FixedMainScheduleOrder;
use bevy_ecs::prelude::*;
use bevy_tasks::ComputeTaskPool;
use frame_memory::{ArenaConfig, FrameArenas, TwoFrameArenas};

use super::resources::{FixedTickMemory, FrameMemory, TwoFrameMemory};

/// What a world's arenas are made from.
#[derive(Resource, Clone, Copy, Debug, Default)]
pub(super) struct Settings {
    pub(super) workers: Option<usize>,
    pub(super) frame: ArenaConfig,
    pub(super) two_frame: Option<ArenaConfig>,
    pub(super) fixed_tick: Option<ArenaConfig>,
    pub(super) has_render_thread: bool,
}

/// Makes the world's arenas, or makes them anew if a later plugin has added threads. Call it only
/// before the first update.
pub(super) fn provide(world: &mut World) {
    let Some(&settings) = world.get_resource::<Settings>() else {
        return;
    };
    let workers = (settings.workers).unwrap_or_else(|| threads(settings.has_render_thread));
    if (world.get_resource::<FrameMemory>()).is_some_and(|frame| frame.workers() >= workers) {
        return;
    }
    let arenas = |config| FrameArenas::from_config(workers, config);
    world.insert_resource(FrameMemory::new(arenas(settings.frame)));
    if let Some(config) = settings.two_frame {
        world.insert_resource(TwoFrameMemory(TwoFrameArenas::from_config(workers, config)));
    }
    if let Some(config) = settings.fixed_tick
        && world.contains_resource::<FixedMainScheduleOrder>()
    {
        world.insert_resource(FixedTickMemory {
            step: arenas(config),
            // These cost nothing unless they are used.
            outside: arenas(ArenaConfig::default()),
            is_in_a_step: false,
        });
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
    1 + compute + usize::from(has_render_thread && compute > 0) + crate::parallel::rayon_helpers()
}
