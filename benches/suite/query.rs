//! One parallel loop over a query, on rayon and on Bevy's compute pool.

use benches::Metric::Nanoseconds;
use benches::{Comparison, Meter, Row, Table};
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};

use crate::contenders::OURS;

const THREADS: usize = 2;
const PAR_ITER: &str = "`par_iter_mut`";
const SERIAL: &str = "`iter_mut`, one thread";

#[derive(Component)]
struct Position([f32; 4]);

#[derive(Component)]
struct Velocity([f32; 4]);

type Body = (&'static mut Position, &'static Velocity);
type Item<'a> = (Mut<'a, Position>, &'a Velocity);

pub fn table() -> Table {
    Table {
        title: "Parallel query, 2 threads",
        operation: "entity",
        metrics: &[Nanoseconds],
        rows: vec![
            moving::<1000>("move 1,000"),
            moving::<100_000>("move 100,000"),
            with_scratch::<1000>("sort 16 samples in scratch, 1,000"),
            with_scratch::<100_000>("sort 16 samples in scratch, 100,000"),
        ],
        comparisons: vec![
            Comparison::ratio(Nanoseconds, PAR_ITER, &[PAR_ITER]),
            Comparison::ratio(Nanoseconds, "one thread", &[SERIAL]),
        ],
    }
}

#[inline(always)]
fn advance((mut position, velocity): Item<'_>) {
    let moved = std::array::from_fn(|axis| position.0[axis] + velocity.0[axis]);
    position.0 = moved;
}

/// Out of line, so that every contender runs the same machine code.
#[inline(never)]
fn median(tmp: &Arena, (mut position, velocity): Item<'_>) {
    let seed = velocity.0[0].to_bits();
    let samples = tmp.alloc_slice_fill_with(16, |n| (seed ^ n as u32).wrapping_mul(0x9E37_79B9));
    samples.sort_unstable();
    position.0[0] = samples[8] as f32;
}

fn moving<const ENTITIES: usize>(name: &str) -> Row {
    Row::new(name, ENTITIES)
        .with(OURS, |meter| {
            run(meter, ENTITIES, |mut bodies: ParQuery<Body>| {
                bodies.par_for_each(advance)
            });
        })
        .with(PAR_ITER, |meter| {
            run(meter, ENTITIES, |mut bodies: Query<Body>| {
                bodies.par_iter_mut().for_each(advance)
            });
        })
        .with(SERIAL, |meter| {
            run(meter, ENTITIES, |mut bodies: Query<Body>| {
                bodies.iter_mut().for_each(advance)
            });
        })
}

fn with_scratch<const ENTITIES: usize>(name: &str) -> Row {
    fn ours(frame: Res<FrameMemory>, mut bodies: ParQuery<Body>) {
        bodies.par_for_each_scoped(&frame, median);
    }
    fn par_iter(frame: Res<FrameMemory>, mut bodies: Query<Body>) {
        let each = |arena: &mut &Arena, item| arena.scope(|tmp| median(tmp, item));
        bodies.par_iter_mut().for_each_init(|| frame.local(), each);
    }
    fn serial(frame: Res<FrameMemory>, mut bodies: Query<Body>) {
        let arena = frame.local();
        (bodies.iter_mut()).for_each(|item| arena.scope(|tmp| median(tmp, item)));
    }
    Row::new(name, ENTITIES)
        .with(OURS, |meter| run(meter, ENTITIES, ours))
        .with(PAR_ITER, |meter| run(meter, ENTITIES, par_iter))
        .with(SERIAL, |meter| run(meter, ENTITIES, serial))
}

/// Runs the system by itself, so that no executor is measured. The pool that it does not use sleeps.
fn run<M>(meter: Meter, entities: usize, system: impl IntoSystem<(), (), M>) {
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(THREADS).build());
    let mut app = App::new();
    app.add_plugins((
        FrameMemoryPlugin::default().with_arena_capacity(4096),
        SerialExecutorPlugin::default().with_threads(THREADS),
    ));
    let world = app.world_mut();
    world.spawn_batch((0..entities).map(|n| (Position([0.0; 4]), Velocity([n as f32; 4]))));
    let mut system = IntoSystem::into_system(system);
    system.initialize(world);
    meter.measure(world, |world| {
        system.run((), world).expect("the system runs")
    });
}
