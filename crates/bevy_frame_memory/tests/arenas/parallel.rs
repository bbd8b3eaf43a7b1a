//! `ParQuery` and `ParList`.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Barrier;

use bevy_app::prelude::*;
use bevy_ecs::{
    entity_disabling::Disabled,
    prelude::*,
    query::{QueryData, QueryFilter},
    system::SystemState,
};
use bevy_frame_memory::prelude::*;

use crate::*;

trials![
    the_loop_visits_what_the_query_does_once,
    changes_are_detected_and_filtered_as_in_a_query,
    the_loop_uses_every_thread,
    scratch_is_released_after_each_item,
    it_conflicts_as_a_query_does,
    a_list_gathers_from_bevys_par_iter,
    the_loop_and_the_list_make_no_heap_call,
];

#[derive(Component)]
struct Id(u32);

#[derive(Component)]
struct Odd;

#[derive(Component)]
#[component(storage = "SparseSet")]
struct Sparse(u32);

fn populate(world: &mut World, entities: u32) {
    for id in 0..entities {
        let mut entity = world.spawn(Id(id));
        if id % 2 == 1 {
            entity.insert(Odd);
        }
        // Only in the table without `Odd`, so that the other has one archetype.
        if id % 6 == 0 {
            entity.insert(Sparse(id));
        }
        if id % 50 == 8 {
            entity.insert(Disabled);
        }
    }
}

#[derive(QueryData)]
struct Unit {
    entity: Entity,
    id: &'static Id,
    sparse: Option<&'static Sparse>,
}

fn agrees<F: QueryFilter + 'static>(frame: Res<FrameMemory>, mut units: ParQuery<Unit, F>) {
    let describe = |unit: UnitItem| (unit.entity, unit.id.0, unit.sparse.map(|sparse| sparse.0));
    let mut expected: Vec<_> = units.iter().map(describe).collect();
    let found = frame.par_list();
    units.par_for_each(|unit| found.push(describe(unit)));
    let mut found = found.into_vec(frame.local());
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
}

fn the_loop_visits_what_the_query_does_once() {
    let mut app = game();
    let systems = (
        agrees::<()>,
        agrees::<With<Odd>>,
        agrees::<Without<Sparse>>,
        agrees::<Or<(With<Sparse>, Added<Odd>)>>,
    );
    app.add_systems(Update, systems);
    // Archetypes appear between runs, and batches start and end inside them.
    for entities in [0, 1, 2, 31, 33, 1000, 4097] {
        populate(app.world_mut(), entities);
        app.update();
    }
}

fn changes_are_detected_and_filtered_as_in_a_query() {
    #[derive(Resource, Default)]
    struct Seen(Vec<usize>);

    fn change(mut ids: ParQuery<&mut Id>) {
        ids.par_for_each(|mut id| {
            if id.0 % 100 == 1 {
                id.0 += 1000;
            }
        });
    }
    fn watch(frame: Res<FrameMemory>, mut ids: ParQuery<&Id, Changed<Id>>, mut seen: ResMut<Seen>) {
        let changed = frame.par_list();
        ids.par_for_each(|id| changed.push(id));
        seen.0.push(changed.into_vec(frame.local()).len());
    }

    let mut app = game();
    populate(app.world_mut(), 1000);
    app.init_resource::<Seen>()
        .add_systems(Update, (change, watch).chain());
    (0..3).for_each(|_| app.update());
    assert_eq!(app.world().resource::<Seen>().0, [980, 10, 10]);
    let mut ids = app.world_mut().query::<&Id>();
    assert_eq!(ids.iter(app.world()).map(|id| id.0).max(), Some(3901));
}

fn the_loop_uses_every_thread() {
    let mut app = game();
    app.world_mut().spawn_batch((0..THREADS as u32).map(Id));
    app.add_systems(Update, |frame: Res<FrameMemory>, mut ids: ParQuery<&Id>| {
        let barrier = Barrier::new(THREADS);
        ids.par_for_each_scoped(&frame, |tmp, id| {
            tmp.alloc(id.0);
            barrier.wait();
        });
    });
    app.update();
    let mut frame = app.world_mut().resource_mut::<FrameMemory>();
    let used = frame.stats().filter(|arena| arena.allocations == 1).count();
    assert_eq!((used, frame.extra_arenas()), (THREADS, 0));
}

fn scratch_is_released_after_each_item() {
    let mut app = game();
    populate(app.world_mut(), 5000);
    app.add_systems(Update, |frame: Res<FrameMemory>, mut ids: ParQuery<&Id>| {
        ids.par_for_each_scoped(&frame, |tmp, id| _ = tmp.alloc([id.0; 256]));
    });
    app.update();
    let mut frame = app.world_mut().resource_mut::<FrameMemory>();
    assert_eq!(
        frame.stats().map(|arena| arena.peak_bytes).max(),
        Some(1024)
    );
}

fn it_conflicts_as_a_query_does() {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        SystemState::<(ParQuery<&mut Id>, Query<&Id>)>::new(&mut World::new());
    }));
    panic::set_hook(hook);
    let message = outcome.unwrap_err().downcast::<String>().unwrap();
    assert!(message.contains("B0001"), "{message}");
}

fn a_list_gathers_from_bevys_par_iter() {
    let mut app = App::new();
    app.add_plugins(memory());
    app.world_mut().spawn_batch((0..10_000).map(Id));
    app.add_systems(Update, |frame: Res<FrameMemory>, ids: Query<&Id>| {
        let found = frame.par_list();
        ids.par_iter().for_each(|id| found.push(id.0));
        let mut found = found.into_vec(frame.local());
        found.sort_unstable();
        assert!(found.into_iter().eq(0..10_000));
    });
    (0..3).for_each(|_| app.update());
}

fn the_loop_and_the_list_make_no_heap_call() {
    let mut app = game();
    populate(app.world_mut(), 1000);
    app.add_systems(Update, |frame: Res<FrameMemory>, mut ids: ParQuery<&Id>| {
        let found = frame.par_list();
        ids.par_for_each_scoped(&frame, |tmp, id| found.push(*tmp.alloc(id.0)));
        assert_eq!(found.into_vec(frame.local()).len(), 980);
    });
    assert_eq!(steady_heap_calls(&mut app), 0);
}
