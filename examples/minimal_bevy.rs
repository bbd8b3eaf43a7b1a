//! A system that sorts in its thread's arena, where it would otherwise make a `Vec` each frame.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

// Optional: lets the telemetry count heap calls.
#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

#[derive(Component)]
struct Distance(u32);

fn pick_targets(frame: Res<FrameMemory>, enemies: Query<(Entity, &Distance)>) {
    let targets = frame.local().collect(enemies.iter());
    targets.sort_unstable_by_key(|(_, distance)| distance.0);
}

fn main() {
    let mut app = App::new();
    app.add_plugins(FrameMemoryPlugin::default())
        .add_systems(Update, pick_targets);
    app.world_mut().spawn_batch((0..1000).rev().map(Distance));

    for _ in 0..60 {
        app.update();
    }
    print!("{}", app.world().resource::<FrameTelemetry>().report());
}
