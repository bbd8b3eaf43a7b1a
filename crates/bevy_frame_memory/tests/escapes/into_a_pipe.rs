use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

fn produce(frame: Res<FrameMemory>) -> &'static u32 {
    frame.into_inner().local().alloc(1)
}

fn main() {
    let _ = produce.pipe(|In(value): In<&'static u32>| println!("{value}"));
}
