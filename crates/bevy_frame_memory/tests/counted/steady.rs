//! The plugins themselves make no heap call in a steady frame.

use bevy_app::prelude::*;
use bevy_ecs::{prelude::*, schedule::SingleThreadedExecutor};
use bevy_frame_memory::prelude::*;

use crate::{heap_calls, quiet};

trials![
    telemetry_and_diagnostics_make_no_heap_call,
    the_audit_makes_no_heap_call,
];

#[derive(Resource)]
struct Sparks(Pool<u32>);

fn work(frame: Res<FrameMemory>, region: Res<StreamingRegion>, mut sparks: ResMut<Sparks>) {
    let _block = region.top.try_alloc(64).unwrap();
    sparks.0.insert_recycling(*frame.local().alloc(1));
}

fn game() -> App {
    let mut app = App::new();
    let memory = FrameMemoryPlugin::default().with_arena_capacity(4096);
    app.add_plugins((
        memory.with_history_frames(50),
        StreamingRegionPlugin::with_capacity(4096),
    ))
    .insert_resource(Sparks(Pool::with_capacity(8)))
    .watch_gauge("sparks", |sparks: &Sparks| sparks.0.stats())
    .add_systems(Update, work.run_if(|| true));
    app
}

/// Long enough to wrap the history and the diagnostics' own.
fn steady_heap_calls(mut app: App) -> u64 {
    (0..3).for_each(|_| app.update());
    let before = heap_calls();
    (0..500).for_each(|_| app.update());
    heap_calls() - before
}

fn telemetry_and_diagnostics_make_no_heap_call() {
    let mut app = game();
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    assert_eq!(steady_heap_calls(app), 0);
}

fn the_audit_makes_no_heap_call() {
    let mut app = game();
    app.add_plugins(quiet());
    assert_eq!(steady_heap_calls(app), 0);
}
