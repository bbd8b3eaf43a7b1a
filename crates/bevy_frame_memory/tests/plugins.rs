//! The arenas, the region and the telemetry in a running app.

use std::{
    collections::HashSet,
    sync::Mutex,
    thread::{self, ThreadId},
};

use bevy_app::{TaskPoolOptions, prelude::*};
use bevy_diagnostic::{DiagnosticPath, DiagnosticsStore};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use bevy_frame_memory::prelude::*;

/// An app with four compute threads.
fn app(plugin: FrameMemoryPlugin) -> App {
    let task_pool_options = TaskPoolOptions::with_num_threads(8);
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin { task_pool_options }, plugin));
    app
}

#[derive(Component)]
struct Unit(u64);

#[derive(Resource, Default)]
struct Threads(Mutex<HashSet<ThreadId>>);

/// Holds data in the arena while this thread and others run tasks that use theirs, in scopes too.
fn fill_and_check<const TAG: u64>(
    frame: Res<FrameMemory>,
    units: Query<&Unit>,
    threads: Res<Threads>,
) {
    let held = frame.local().alloc_slice_copy(&[TAG; 32]);
    frame.local().scope(|tmp| {
        let scoped = tmp.alloc_slice_copy(&[!TAG; 32]);
        units.par_iter().for_each(|unit| {
            let value = TAG << 32 | unit.0;
            let own = frame.local().alloc_slice_copy(&[value; 8]);
            frame.local().scope(|tmp| _ = tmp.alloc([u64::MAX; 8]));
            threads.0.lock().unwrap().insert(thread::current().id());
            assert_eq!(own, [value; 8]);
        });
        assert_eq!(scoped, [!TAG; 32]);
    });
    assert_eq!(held, [TAG; 32]);
}

#[test]
fn parallel_systems_keep_their_data_for_10_000_frames() {
    let mut app = app(FrameMemoryPlugin::default().with_arena_capacity(1 << 16));
    app.init_resource::<Threads>().add_systems(
        Update,
        (
            fill_and_check::<1>,
            fill_and_check::<2>,
            fill_and_check::<3>,
            fill_and_check::<4>,
        ),
    );
    app.world_mut().spawn_batch((0..16).map(Unit));
    (0..10_000).for_each(|_| app.update());

    assert!(app.world().resource::<Threads>().0.lock().unwrap().len() > 1);
    assert_eq!(app.world().resource::<FrameMemory>().workers(), 5);
    let last = app
        .world()
        .resource::<FrameTelemetry>()
        .last_frame()
        .unwrap();
    assert_eq!(
        (last.frame, last.arena_allocations),
        (9999, 4 * (2 + 2 * 16))
    );
}

#[derive(Resource, Default)]
struct Shared(Option<FrameHandle<u32>>);

#[derive(Resource, Default)]
struct Seen(Vec<Option<u32>>);

fn share(frame: Res<FrameMemory>, mut shared: ResMut<Shared>) {
    shared.0 = Some(frame.share(|arena| arena.alloc(7)));
}

fn look(frame: Res<FrameMemory>, shared: Res<Shared>, mut seen: ResMut<Seen>) {
    seen.0.push(frame.get(shared.0.unwrap()).copied());
}

#[test]
fn data_lasts_through_start_up_or_until_just_before_the_next_first() {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct BeforeFirst;

    let mut app = App::new();
    let mut order = app
        .world_mut()
        .resource_mut::<bevy_app::MainScheduleOrder>();
    order.insert_before(First, BeforeFirst);
    let task_pool_options = TaskPoolOptions::with_num_threads(8);
    app.add_plugins(TaskPoolPlugin { task_pool_options })
        .add_plugins(FrameMemoryPlugin::default().with_arena_capacity(64))
        .init_resource::<Shared>()
        .init_resource::<Seen>()
        .add_systems(Startup, share)
        .add_systems(PostStartup, look)
        .add_systems(BeforeFirst, look)
        .add_systems(First, share)
        .add_systems(Last, look);
    app.update();
    // Where render extraction runs.
    app.world_mut().run_system_cached(look).unwrap();
    app.update();
    let seen = &app.world().resource::<Seen>().0;
    assert_eq!(seen, &[Some(7), None, Some(7), Some(7), None, Some(7)]);
}

#[test]
fn arenas_heads_and_pools_are_diagnostics() {
    #[derive(Resource)]
    struct Sparks(Pool<u8>, Block);

    let mut app = app(FrameMemoryPlugin::default()
        .with_workers(1)
        .with_arena_capacity(4096));
    app.add_plugins(StreamingRegionPlugin::with_capacity(4096))
        .watch_pool("hit/sparks", |sparks: &Sparks| sparks.0.stats())
        .add_systems(
            Startup,
            |mut commands: Commands, region: Res<StreamingRegion>| {
                let block = region.top.try_alloc(48).unwrap();
                commands.insert_resource(Sparks(Pool::with_capacity(8), block));
            },
        )
        .add_systems(
            Update,
            |frame: Res<FrameMemory>, mut sparks: ResMut<Sparks>| {
                frame.local().alloc_slice_copy(&sparks.1);
                sparks.0.insert_recycling(0);
            },
        );
    (0..3).for_each(|_| app.update());

    let store = app.world().resource::<DiagnosticsStore>();
    let values = |name: &str| {
        let diagnostic = store.get(&DiagnosticPath::new(format!("frame_memory/{name}")));
        diagnostic
            .expect(name)
            .values()
            .copied()
            .collect::<Vec<_>>()
    };
    assert_eq!(values("arena_allocations"), [1.0; 3]);
    assert_eq!(values("worker_0_peak_bytes"), [48.0; 3]);
    assert_eq!(values("worker_0_spilled_bytes"), [0.0; 3]);
    assert_eq!(values("level_bytes"), [0.0; 3]);
    assert_eq!(values("form_bytes"), [48.0; 3]);
    assert_eq!(values("hit_sparks_values"), [1.0, 2.0, 3.0]);
}

#[test]
fn a_spill_warns_once_with_the_size_to_set() {
    struct Warnings(Mutex<Vec<String>>);
    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    let mut app = app(FrameMemoryPlugin::default().with_arena_capacity(100));
    app.add_systems(Update, |frame: Res<FrameMemory>| {
        _ = frame.local().alloc([0_u8; 3000])
    });
    (0..5).for_each(|_| app.update());

    let warnings = WARNINGS.0.lock().unwrap();
    let ours: Vec<_> = warnings
        .iter()
        .filter(|text| text.contains("of 100 bytes"))
        .collect();
    assert!(
        matches!(ours[..], [text] if text.contains("with_arena_capacity(6000)")),
        "{ours:?}"
    );
}
