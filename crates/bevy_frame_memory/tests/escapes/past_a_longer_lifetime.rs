use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

fn two_frames(memory: Res<TwoFrameMemory>, mut kept: Local<Option<&'static u32>>) {
    *kept = Some(memory.into_inner().local().alloc(1));
}

fn fixed_tick(memory: Res<FixedTickMemory>, mut kept: Local<Option<&'static u32>>) {
    *kept = Some(memory.into_inner().local().alloc(1));
}

#[derive(Component)]
struct Label(&'static str);

fn batch(mut commands: Commands, frame: Res<FrameMemory>) {
    let frame = frame.into_inner();
    commands.spawn_batch_in(frame, [Label(frame.local().alloc_str("orc"))]);
}

fn main() {}
