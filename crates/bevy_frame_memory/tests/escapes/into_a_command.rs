use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

fn defer(frame: Res<FrameMemory>, mut commands: Commands) {
    let value: &u32 = frame.into_inner().local().alloc(1);
    commands.queue(move |_: &mut World| println!("{value}"));
}

fn main() {}
