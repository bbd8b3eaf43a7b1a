//! Each allocation lands in the row of the system that caused it.

use std::{
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    thread,
    time::Duration,
};

use bevy_app::prelude::*;
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use bevy_frame_memory::{frame_telemetry::RowKind, prelude::*};
use bevy_state::{app::StatesPlugin, prelude::*};
use bevy_tasks::{AsyncComputeTaskPool, IoTaskPool};
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy};
use rayon::prelude::*;

use crate::*;

trials![
    every_row_is_exact_for_1000_frames_and_the_rows_sum_to_the_counter,
    io_and_async_compute_threads_get_background_rows,
];

#[derive(Component)]
struct Unit;

#[derive(Event)]
struct Hit;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Inner;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Guarded;

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Even,
    Odd,
}

fn clean() {}

fn varying(mut frame: Local<u64>) {
    allocate(*frame % 7);
    *frame += 1;
}

fn in_two_schedules() {
    allocate(4);
}

fn exclusive(world: &mut World) {
    allocate(2);
    world.run_schedule(Inner);
    allocate(1);
}

fn nested() {
    allocate(5);
}

fn commanding(mut commands: Commands) {
    commands.queue(|_: &mut World| allocate(6));
    commands.trigger(Hit);
}

fn on_hit(_: On<Hit>) {
    allocate(30);
}

fn condition() -> bool {
    allocate(8);
    true
}

fn set_condition() -> bool {
    allocate(9);
    false
}

fn never_runs() {
    allocate(1000);
}

fn fixed() {
    allocate(10);
}

fn toggle(phase: Res<State<Phase>>, mut next: ResMut<NextState<Phase>>) {
    next.set(if *phase.get() == Phase::Even {
        Phase::Odd
    } else {
        Phase::Even
    });
}

fn enter_odd() {
    allocate(11);
}

/// The task pools allocate a varying amount for themselves, so these two count what they cost.
static PAR_ITER_COST: AtomicU64 = AtomicU64::new(0);
static RAYON_COST: AtomicU64 = AtomicU64::new(0);

fn with_par_iter(units: Query<&Unit>) {
    let before = heap_calls();
    units.par_iter().for_each(|_| allocate(1));
    PAR_ITER_COST.store(heap_calls() - before, SeqCst);
}

fn with_rayon() {
    let before = heap_calls();
    (0..100).into_par_iter().for_each(|_| allocate(1));
    RAYON_COST.store(heap_calls() - before, SeqCst);
}

fn every_row_is_exact_for_1000_frames_and_the_rows_sum_to_the_counter() {
    let mut app = audited_app();
    let step = Duration::from_millis(10);
    app.add_plugins((FrameMemoryPlugin::default(), TimePlugin, StatesPlugin))
        .insert_resource(Time::<Fixed>::from_duration(step))
        .insert_resource(TimeUpdateStrategy::ManualDuration(3 * step))
        .init_state::<Phase>()
        .add_observer(on_hit)
        .configure_sets(Update, Guarded.run_if(set_condition))
        .add_systems(
            Update,
            (varying, exclusive, with_par_iter, with_rayon, toggle),
        )
        .add_systems(Update, (commanding, clean.run_if(condition)).chain())
        .add_systems(Update, (never_runs.in_set(Guarded), in_two_schedules))
        .add_systems(PostUpdate, in_two_schedules)
        .add_systems(Inner, nested)
        .add_systems(FixedUpdate, fixed)
        .add_systems(OnEnter(Phase::Odd), enter_odd);
    app.world_mut().spawn_batch((0..256).map(|_| Unit));
    (0..10).for_each(|_| app.update());

    for frame in 10..1010 {
        let before = heap_stats().unwrap();
        allocate(13);
        app.update();
        let counted = heap_stats().unwrap().since(before);

        let (par_iter, rayon) = (PAR_ITER_COST.load(SeqCst), RAYON_COST.load(SeqCst));
        assert!(par_iter > 256 && rayon >= 100, "`par_iter` used tasks");
        let expected = [
            ("clean", 0),
            ("never_runs", 0),
            ("varying", frame % 7),
            ("in_two_schedules", 8),
            ("exclusive", 3),
            ("nested", 5),
            ("commanding", 36),
            ("on_hit", 30),
            ("condition", 8),
            ("set_condition", 9),
            ("fixed", 30),
            ("enter_odd", 11 * (frame % 2)),
            ("with_par_iter", par_iter),
            ("with_rayon", rayon),
        ];
        for (system, allocations) in expected {
            assert_eq!(
                last_frame(&app, system),
                allocations,
                "{system} in frame {frame}"
            );
        }
        assert_eq!(audit(&app).system("nested").unwrap().last_frame_bytes, 40);
        assert_eq!(last_frame(&app, "between updates"), 13, "frame {frame}");

        assert_eq!(
            rows(&app).map(|row| row.last_frame).sum::<u64>(),
            counted.allocations
        );
        assert_eq!(
            rows(&app).map(|row| row.last_frame_bytes).sum::<u64>(),
            counted.bytes
        );
        let recorded = app
            .world()
            .resource::<FrameTelemetry>()
            .last_frame()
            .unwrap();
        assert_eq!(recorded.heap_allocations, Some(counted.allocations));
    }
}

fn last_frame_of(app: &App, kind: RowKind) -> u64 {
    let alike = rows(app).filter(|row| row.kind == kind);
    alike.map(|row| row.last_frame).sum()
}

/// Lets a system wait, without allocating, while another thread makes 100 allocations.
struct Errand(AtomicU64);

impl Errand {
    fn wait_for(&self, stage: u64) {
        while self.0.load(SeqCst) != stage {
            thread::yield_now();
        }
    }

    fn serve(&self) {
        self.0.store(1, SeqCst);
        self.wait_for(2);
        allocate(100);
        self.0.store(0, SeqCst);
    }

    fn request(&self) {
        self.0.store(2, SeqCst);
        self.wait_for(0);
    }
}

static ERRAND: Errand = Errand(AtomicU64::new(0));

fn bystander() {
    if ERRAND.0.load(SeqCst) == 1 {
        ERRAND.request();
    }
}

fn io_and_async_compute_threads_get_background_rows() {
    let mut app = audited_app();
    app.add_systems(Update, bystander).update();
    for pool in [&**IoTaskPool::get(), AsyncComputeTaskPool::get()].repeat(20) {
        let task = pool.spawn(async { ERRAND.serve() });
        ERRAND.wait_for(1);
        app.update();
        assert_eq!(last_frame(&app, "bystander"), 0);
        assert!(last_frame_of(&app, RowKind::Background) >= 100);
        bevy_tasks::block_on(task);
    }
}
