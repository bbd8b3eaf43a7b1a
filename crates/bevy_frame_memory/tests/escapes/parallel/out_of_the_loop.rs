use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

#[derive(Component)]
struct Id(u32);

fn keeps_scratch(frame: Res<FrameMemory>, mut ids: ParQuery<&Id>) {
    let kept = frame.par_list();
    ids.par_for_each_scoped(&frame, |tmp, id| kept.push(tmp.alloc(id.0)));
}

fn fetches_an_item_twice(frame: Res<FrameMemory>, mut ids: ParQuery<&mut Id>) {
    let kept = frame.par_list();
    ids.par_for_each(|id| kept.push(id));
    ids.par_for_each(|id| kept.push(id));
}

fn reads_during_the_loop(mut ids: ParQuery<&mut Id>) {
    ids.par_for_each(|mut id| id.0 = ids.iter().map(|other| other.0).sum());
}

fn main() {}
