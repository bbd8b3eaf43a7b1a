//! The plugins in any order, and a game that behaves as it does without them.

use bevy_app::prelude::*;
use bevy_ecs::{
    error::ErrorHandler,
    prelude::*,
    schedule::{
        FixedBitSet, MultiThreadedExecutor, ScheduleLabel, SingleThreadedExecutor, SystemExecutor,
        SystemSchedule,
    },
};
use bevy_frame_memory::GateError;

use crate::*;

trials![
    a_schedule_that_leaves_its_commands_unapplied_still_does,
    a_games_own_executor_is_never_run_without_its_resources,
    a_sub_app_alone_can_have_the_serial_executor,
    the_plugins_share_one_recorder_in_any_order,
    the_heaps_diagnostics_need_no_arenas,
    default_arenas_for_24_threads_cost_little_until_they_are_used,
    a_world_that_is_cleared_with_no_exit_message_prints_the_findings,
    a_zone_in_a_system_or_its_tasks_does_not_get_it_past_the_gate,
];

fn a_schedule_that_leaves_its_commands_unapplied_still_does() {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct Plan;
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Never;
    #[derive(Component)]
    struct Order;
    fn order(mut commands: Commands) {
        commands.spawn(Order);
    }

    let plugins: [fn(&mut App); 4] = [
        |_| (),
        |app| _ = app.add_plugins(quiet()),
        |app| _ = app.add_plugins(SerialExecutorPlugin::default().except(Last)),
        |app| _ = app.add_plugins((SerialExecutorPlugin::default().except(Last), quiet())),
    ];
    for (plugin, case) in plugins
        .into_iter()
        .flat_map(|it| (0..8).map(move |case| (it, case)))
    {
        let [applies, is_threaded, has_run] = [1, 2, 4].map(|bit| case & bit != 0);
        let mut plan = Schedule::new(Plan);
        match is_threaded {
            true => plan.set_executor(MultiThreadedExecutor::new()),
            false => plan.set_executor(SingleThreadedExecutor::new()),
        };
        plan.set_apply_final_deferred(applies)
            .configure_sets(Never.run_if(|| false))
            .add_systems((order, order.in_set(Never)));
        // On its own thread, which `SerialExecutorPlugin` puts in a pool for good.
        let orders = thread::spawn(move || {
            let mut app = App::new();
            app.add_schedule(plan)
                .add_systems(Update, |world: &mut World| world.run_schedule(Plan));
            update(&mut app, u64::from(has_run));
            plugin(&mut app);
            update(&mut app, 3 - u64::from(has_run));
            let world = app.world_mut();
            let before = world.query::<&Order>().iter(world).len();
            world.schedule_scope(Plan, |world, plan| plan.apply_deferred(world));
            (before, world.query::<&Order>().iter(world).len())
        });
        assert_eq!(
            orders.join().unwrap(),
            (3 * usize::from(applies), 3),
            "{case}"
        );
    }
    settle();
}

#[derive(Resource, Default)]
struct Runs(u32);

/// An executor that counts its runs in a resource.
struct Counted(SingleThreadedExecutor);

impl SystemExecutor for Counted {
    fn init(&mut self, schedule: &SystemSchedule) {
        self.0.init(schedule);
    }

    fn run(
        &mut self,
        schedule: &mut SystemSchedule,
        world: &mut World,
        skipped: Option<&FixedBitSet>,
        on_error: ErrorHandler,
    ) {
        world.resource_mut::<Runs>().0 += 1;
        self.0.run(schedule, world, skipped, on_error);
    }

    fn set_apply_final_deferred(&mut self, value: bool) {
        self.0.set_apply_final_deferred(value);
    }
}

fn with_a_counted_executor(app: &mut SubApp) {
    let mut update = Schedule::new(Update);
    update.set_executor(Counted(SingleThreadedExecutor::new()));
    app.init_resource::<Runs>().add_schedule(update);
}

fn a_games_own_executor_is_never_run_without_its_resources() {
    let mut app = App::new();
    with_a_counted_executor(app.main_mut());
    let spawn = |mut commands: Commands| _ = commands.spawn(Name::new("order"));
    update(app.add_plugins(quiet()).add_systems(Update, spawn), 3);
    let world = app.world_mut();
    assert_eq!(world.query::<&Name>().iter(world).len(), 3);
}

fn a_sub_app_alone_can_have_the_serial_executor() {
    let runs = thread::spawn(|| {
        let mut sub_app = SubApp::new();
        with_a_counted_executor(&mut sub_app);
        sub_app
            .add_plugins(SerialExecutorPlugin::default())
            .finish();
        sub_app.world_mut().run_schedule(Update);
        sub_app.world().resource::<Runs>().0
    });
    assert_eq!(runs.join().unwrap(), 0);
    settle();
}

fn the_plugins_share_one_recorder_in_any_order() {
    #[derive(Resource)]
    struct Sparks(Pool<u8>);
    let steps: [fn(&mut App) -> &mut App; 4] = [
        |app| app.add_plugins(quiet().with_warmup_frames(2)),
        |app| {
            app.add_plugins(
                FrameMemoryPlugin::default()
                    .with_workers(1)
                    .with_history_frames(4),
            )
        },
        |app| app.add_plugins(StreamingRegionPlugin::with_capacity(4096)),
        |app| app.watch_gauge("sparks", |sparks: &Sparks| sparks.0.stats()),
    ];
    let orders = (0..256).map(|bits| [0, 2, 4, 6].map(|shift| bits >> shift & 3));
    for order in orders.filter(|order| (0..4).all(|step| order.contains(&step))) {
        let mut app = App::new();
        order.into_iter().for_each(|step| _ = steps[step](&mut app));
        app.insert_resource(Sparks(Pool::with_capacity(8)));
        update(app.add_systems(Update, shoot), 6);
        let report = audit(&app).live();
        let frames = (report.frames, report.warmup_frames, report.history.len());
        assert_eq!((frames, report.gauges.len()), ((6, 2, 4), 5), "{order:?}");
        assert_eq!(audit(&app).system("shoot").unwrap().total, 12);
    }
}

fn shoot() {
    allocate(3);
}

fn the_heaps_diagnostics_need_no_arenas() {
    let mut app = App::new();
    update(app.add_plugins(FrameTelemetryPlugin::default()), 3);
    let before = heap_calls();
    allocate(7);
    app.update();
    let store = app.world().resource::<bevy_diagnostic::DiagnosticsStore>();
    let calls = store
        .get(&FrameTelemetry::HEAP_ALLOCATIONS)
        .unwrap()
        .value();
    assert!(calls >= Some(7.0) && calls == Some((heap_calls() - before) as f64));
    assert!(!app.world().contains_resource::<FrameMemory>());
}

fn default_arenas_for_24_threads_cost_little_until_they_are_used() {
    // Resident memory where the system tells it, and the live heap everywhere.
    let bytes = || {
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
        let pages = pages.split(' ').nth(1).map_or(0, |it| it.parse().unwrap());
        [4096 * pages, heap_stats().unwrap().live_bytes()]
    };
    let (before, mut app) = (bytes(), App::new());
    update(
        app.add_plugins(FrameMemoryPlugin::default().with_workers(25)),
        20,
    );
    for (before, after) in before.into_iter().zip(bytes()) {
        assert!(after < before + (12 << 20), "{before} grew to {after}");
    }
}

fn a_world_that_is_cleared_with_no_exit_message_prints_the_findings() {
    let name = "a_world_that_is_cleared_with_no_exit_message_prints_the_findings";
    let printed = in_a_child(name, &[], || {
        let mut app = App::new();
        app.add_plugins(AllocationAuditPlugin::default());
        update(app.add_systems(Update, shoot), 30);
        app.world_mut().clear_all();
        // The process may end before the app is dropped.
        std::mem::forget(app);
    });
    assert!(
        printed.contains("3.0 calls a frame: counted::defaults::shoot"),
        "{printed}"
    );
}

fn a_zone_in_a_system_or_its_tasks_does_not_get_it_past_the_gate() {
    fn aim() {
        drop((zone!("aim"), allocate(1)));
        crate::RAYON.broadcast(|_| drop((zone!("sort"), allocate(100))));
    }
    let mut app = App::new();
    let gate = AllocationGate::new(5).with_system_budget("aim", 400);
    let verdict = gate.run(app.add_systems(Update, aim));
    assert!(
        matches!(verdict, Err(GateError::OverBudget { .. })),
        "{verdict:?}"
    );
    assert_eq!(last_frame(&app, "sort"), 400);
}
