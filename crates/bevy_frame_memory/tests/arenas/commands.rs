//! Batches from arena data.

use std::sync::Arc;

use bevy_ecs::{
    error::{ErrorContext, FallbackErrorHandler},
    prelude::*,
    world::CommandQueue,
};
use bevy_frame_memory::prelude::*;

use crate::*;

trials![
    every_bundle_is_spawned_once_in_order,
    an_observer_can_use_the_arenas_while_a_batch_is_applied,
    missing_entities_are_skipped_and_reported_together,
    a_batch_that_outlives_the_reset_is_an_error_and_its_items_are_dropped,
];

#[derive(Component)]
struct Id(usize, #[expect(dead_code, reason = "counts drops")] Arc<()>);

#[derive(Component)]
struct Large([usize; 1000]);

static ERRORS: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());

fn errors() -> Vec<String> {
    std::mem::take(&mut ERRORS.lock().unwrap())
}

fn world() -> World {
    let mut world = std::mem::take(game().world_mut());
    world.insert_resource(FallbackErrorHandler(|error: BevyError, _: ErrorContext| {
        ERRORS.lock().unwrap().push(error.to_string());
    }));
    world
}

fn queue(world: &World, fill: impl FnOnce(&mut Commands, &FrameMemory)) -> CommandQueue {
    let mut queue = CommandQueue::default();
    fill(&mut Commands::new(&mut queue, world), world.resource());
    queue
}

fn every_bundle_is_spawned_once_in_order() {
    for len in [0, 1, 63, 64, 65, 128, 1000] {
        let (mut world, counted) = (world(), Arc::new(()));
        queue(&world, |commands, frame| {
            commands.spawn_batch_in(frame, (0..len).map(|id| Id(id, counted.clone())));
            commands.spawn_batch_in(frame, (0..3).map(|id| Large([id; 1000])));
        })
        .apply(&mut world);
        assert!(world.query::<&Id>().iter(&world).map(|id| id.0).eq(0..len));
        assert!(
            world
                .query::<&Large>()
                .iter(&world)
                .map(|large| large.0[999])
                .eq(0..3)
        );
        assert_eq!((Arc::strong_count(&counted), errors().len()), (1 + len, 0));
        drop(world);
        assert_eq!(Arc::strong_count(&counted), 1);
    }
}

fn an_observer_can_use_the_arenas_while_a_batch_is_applied() {
    let mut world = world();
    world.add_observer(|_: On<Add<Id>>, frame: Res<FrameMemory>| _ = frame.local().alloc(0u8));
    let mut queue = queue(&world, |commands, frame| {
        commands.spawn_batch_in(frame, (0..100).map(|id| Id(id, Arc::default())));
    });
    let allocations = |world: &World| world.resource::<FrameMemory>().local().stats().allocations;
    let before = allocations(&world);
    queue.apply(&mut world);
    assert_eq!((allocations(&world) - before, errors().len()), (100, 0));
}

fn missing_entities_are_skipped_and_reported_together() {
    for lenient in [false, true] {
        let mut world = world();
        let entities: Vec<_> = (0..200).map(|_| world.spawn_empty().id()).collect();
        let mut queue = queue(&world, |commands, frame| {
            let batch = entities
                .iter()
                .map(|&entity| (entity, Id(0, Arc::default())));
            match lenient {
                true => commands.try_insert_batch_in(frame, batch),
                false => commands.insert_batch_in(frame, batch),
            }
        });
        let gone = [entities[0], entities[150]];
        assert!(gone.iter().all(|&entity| world.despawn(entity)));
        queue.apply(&mut world);
        assert_eq!(world.query::<&Id>().iter(&world).len(), 198);
        let errors = errors();
        assert_eq!(errors.len(), usize::from(!lenient));
        assert!(
            errors
                .iter()
                .all(|error| error.contains(&format!("{gone:?}"))),
            "{errors:?}"
        );
    }
}

fn a_batch_that_outlives_the_reset_is_an_error_and_its_items_are_dropped() {
    let (mut world, counted) = (world(), Arc::new(()));
    let late = |world: &World| {
        queue(world, |commands, frame| {
            commands.spawn_batch_in(frame, (0..100).map(|id| Id(id, counted.clone())));
        })
    };
    let mut queue = late(&world);
    world.run_schedule(bevy_frame_memory::ResetFrameMemory);
    assert_eq!(Arc::strong_count(&counted), 1);
    // A later batch has its place in the list.
    let never_applied = late(&world);
    queue.apply(&mut world);
    assert_eq!(world.query::<&Id>().iter(&world).len(), 0);
    assert!(errors()[0].contains("after its FrameMemory was reset"));
    drop((never_applied, world));
    assert_eq!(Arc::strong_count(&counted), 1);
}
