use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

fn keep(frame: Res<FrameMemory>, mut kept: Local<Option<&'static u32>>) {
    *kept = Some(frame.into_inner().local().alloc(1));
}

fn main() {}
