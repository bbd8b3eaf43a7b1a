use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use bevy_tasks::AsyncComputeTaskPool;

fn spawn(frame: Res<FrameMemory>) {
    let value: &u32 = frame.into_inner().local().alloc(1);
    AsyncComputeTaskPool::get().spawn(async move { *value }).detach();
}

fn main() {}
