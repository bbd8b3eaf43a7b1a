//! The gate neither passes a guilty app nor blames a clean one.

use std::{
    sync::{
        Arc, Barrier,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use bevy_app::{AppLabel, prelude::*};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel, world::DeferredWorld};
use bevy_frame_memory::{GateError, frame_telemetry::RowKind, prelude::*};
use bevy_tasks::{AsyncComputeTaskPool, ComputeTaskPool, IoTaskPool, block_on};
use bevy_time::{TimePlugin, TimeUpdateStrategy};

use crate::*;

trials![
    a_system_whose_parameters_are_unmet_never_ran,
    fixed_steps_run_once_a_frame_on_every_machine,
    the_audits_own_rebuilds_are_not_the_apps,
    a_command_queued_through_the_world_is_charged_to_its_system,
    threads_that_read_files_are_not_charged_to_a_system,
    a_task_that_blocks_as_the_audit_starts_is_not_charged_to_a_system,
    a_busy_thread_of_the_games_own_is_an_error_until_it_is_marked,
    a_thread_that_a_system_starts_is_charged_to_it,
    a_thread_that_may_work_for_a_system_is_an_error,
    a_detached_job_is_charged_to_its_own_code_and_not_to_a_bystander,
    a_systems_own_tasks_are_never_taken_for_detached_ones,
    a_query_that_meets_anothers_new_kind_of_entity_passes,
    a_short_name_that_fits_a_system_and_an_observer_is_ambiguous,
    a_sub_apps_fixed_steps_run_once_a_frame_too,
    marking_the_frames_thread_is_an_error,
    marking_a_compute_thread_is_an_error,
    a_renderer_that_is_already_pipelined_is_an_error,
];

fn app_with<M>(systems: impl IntoScheduleConfigs<bevy_ecs::system::ScheduleSystem, M>) -> App {
    let mut app = serial_app();
    app.add_systems(Update, systems);
    app
}

fn zero_for(system: &str) -> AllocationGate {
    AllocationGate::new(100).with_system_budget(system, 0)
}

fn sleeper() {
    thread::sleep(Duration::from_micros(500));
}

fn guilty() {
    allocate(1);
}

fn a_system_whose_parameters_are_unmet_never_ran() {
    #[derive(Component)]
    struct Player;
    #[derive(Resource)]
    struct Score;
    fn single(_: Single<&Player>) {}
    fn populated(_: Populated<&Player>) {}
    fn optional(_: If<Res<Score>>) {}
    fn missing(_: Res<Score>) {}
    fn failing() -> Result {
        Err("it ran, and failed".into())
    }
    let mut app = app_with((single, populated, optional, missing, failing));
    app.set_error_handler(bevy_ecs::error::ignore);
    for name in ["single", "populated", "optional", "missing"] {
        let gate = AllocationGate::new(3).with_system_budget(name, 1000);
        let verdict = gate.run(&mut app);
        assert_says(verdict, "did not run");
    }
    assert_eq!(audit(&app).system("failing").unwrap().runs, 3);
}

fn fixed_steps_run_once_a_frame_on_every_machine() {
    let run = |system: fn()| {
        let mut app = serial_app();
        app.add_plugins(TimePlugin).add_systems(FixedUpdate, system);
        let verdict = AllocationGate::new(100).with_frame_budget(0).run(&mut app);
        assert!(matches!(
            app.world().resource(),
            TimeUpdateStrategy::Automatic
        ));
        verdict
    };
    let Err(GateError::OverBudget { overruns, .. }) = run(guilty) else {
        panic!("it allocates");
    };
    assert_eq!((overruns[0].frames_over, overruns[0].worst_frame), (100, 1));
    run(sleeper).unwrap();
}

fn the_audits_own_rebuilds_are_not_the_apps() {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct Autosave;
    fn now_and_then(world: &mut World, mut frame: Local<u64>) {
        if frame.is_multiple_of(50) {
            world.run_schedule(Autosave);
        }
        *frame += 1;
    }
    for warmup in [10, 0] {
        let mut app = app_with(now_and_then);
        app.add_systems(Autosave, sleeper.run_if(|| true));
        update(&mut app, 60);
        settle();
        let gate = zero_for("now_and_then").with_frame_budget(0);
        gate.with_warmup_frames(warmup).run(&mut app).unwrap();
    }
}

fn a_command_queued_through_the_world_is_charged_to_its_system() {
    fn innocent(mut commands: Commands) {
        commands.queue(|_: &mut World| ());
    }
    fn sneaky(mut world: DeferredWorld) {
        world.commands().queue(|_: &mut World| allocate(5));
    }
    let mut app = app_with((innocent, sneaky).chain_ignore_deferred());
    zero_for("innocent").run(&mut app).unwrap();
    let Err(GateError::OverBudget { overruns, .. }) = zero_for("sneaky").run(&mut app) else {
        panic!("it allocates");
    };
    assert_eq!(overruns[0].worst_frame, 5);
}

/// Runs `test` with a flag that is raised when it ends.
fn until_done<R>(test: impl FnOnce(Arc<AtomicBool>) -> R) -> R {
    let done = Arc::new(AtomicBool::new(false));
    let result = test(Arc::clone(&done));
    done.store(true, Relaxed);
    settle();
    result
}

fn churn(done: &AtomicBool) {
    while !done.load(Relaxed) {
        allocate(10);
        thread::sleep(Duration::from_micros(100));
    }
}

#[track_caller]
fn assert_passes_beside_a_busy_thread() {
    let mut app = app_with(sleeper);
    zero_for("sleeper").run(&mut app).unwrap();
    let is_a_thread = |row: &&Row| matches!(row.kind, RowKind::Thread | RowKind::Background);
    let is_busy = rows(&app).filter(is_a_thread).any(|row| row.total > 0);
    assert!(is_busy, "the thread was busy");
}

fn threads_that_read_files_are_not_charged_to_a_system() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [0; 1000]).unwrap();
    let path = file.path().to_owned();
    until_done(|done| {
        let reader = async move {
            while !done.load(Relaxed) {
                async_fs::read(&path).await.unwrap();
            }
        };
        IoTaskPool::get().spawn(reader).detach();
        assert_passes_beside_a_busy_thread();
    });
}

fn a_task_that_blocks_as_the_audit_starts_is_not_charged_to_a_system() {
    // In a child, since earlier audits have marked this process's threads.
    in_a_child(
        "a_task_that_blocks_as_the_audit_starts_is_not_charged_to_a_system",
        &[],
        || {
            until_done(|done| {
                let started = Arc::new(Barrier::new(2));
                let arrive = Arc::clone(&started);
                let task = async move {
                    arrive.wait();
                    churn(&done);
                };
                AsyncComputeTaskPool::get().spawn(task).detach();
                started.wait();
                assert_passes_beside_a_busy_thread();
            });
        },
    );
}

fn a_busy_thread_of_the_games_own_is_an_error_until_it_is_marked() {
    until_done(|done| {
        thread::spawn(move || churn(&done));
        assert_says(
            zero_for("sleeper").run(&mut app_with(sleeper)),
            "cannot tell whether they worked",
        );
    });
    until_done(|done| {
        thread::spawn(move || (mark_background_thread(), churn(&done)));
        assert_passes_beside_a_busy_thread();
    });
}

fn a_thread_that_a_system_starts_is_charged_to_it() {
    fn forks() {
        thread::scope(|scope| scope.spawn(|| allocate(1000)).join().unwrap());
    }
    let gate = AllocationGate::new(20).with_system_budget("forks", 999);
    let Err(GateError::OverBudget { overruns, .. }) = gate.run(&mut app_with(forks)) else {
        panic!("it allocates");
    };
    assert_eq!(overruns[0].frames_over, 20);
}

fn a_thread_that_may_work_for_a_system_is_an_error() {
    let (ask, requests) = mpsc::sync_channel(1);
    let done = Arc::new(Barrier::new(2));
    let reply = Arc::clone(&done);
    let serve = move || {
        requests
            .iter()
            .for_each(|()| (allocate(3), _ = reply.wait()).0)
    };
    thread::Builder::new()
        .name("pathfinder".into())
        .spawn(serve)
        .unwrap();
    let system = move || (ask.send(()).unwrap(), _ = done.wait()).0;
    let mut app = app_with(IntoSystem::into_system(system).with_name("game::ask"));

    let gate = |budget| AllocationGate::new(5).with_system_budget("ask", budget);
    let verdict = gate(0).run(&mut app);
    assert_says(verdict, "for a system: `pathfinder`");
    gate(1000).run(&mut app).unwrap();
    (gate(0).with_background_threads("path").run(&mut app)).unwrap();
}

/// Does not return until some other thread has called the heap, if a job is running.
fn bystander() {
    let before = heap_calls();
    while JOB_IS_RUNNING.load(Relaxed) && heap_calls() < before + 20 {
        thread::yield_now();
    }
}

static JOB_IS_RUNNING: AtomicBool = AtomicBool::new(false);

mod jobs {
    use super::*;

    pub fn work(calls: u64) {
        let until = heap_calls() + calls;
        while heap_calls() < until {
            allocate(1);
            thread::sleep(Duration::from_micros(100));
        }
        JOB_IS_RUNNING.store(false, Relaxed);
    }

    pub fn start_on_rayon() {
        if !JOB_IS_RUNNING.swap(true, Relaxed) {
            RAYON.spawn(|| work(10));
        }
    }

    pub fn start_on_bevys_pool() {
        if !JOB_IS_RUNNING.swap(true, Relaxed) {
            ComputeTaskPool::get().spawn(async { work(200) }).detach();
        }
    }
}

fn a_detached_job_is_charged_to_its_own_code_and_not_to_a_bystander() {
    let apps: [fn() -> App; 2] = [
        || app_with((jobs::start_on_rayon, bystander).chain()),
        || app_with((jobs::start_on_bevys_pool, bystander).chain()),
    ];
    for app in apps {
        let mut first = app();
        let gate = || AllocationGate::new(20);
        gate()
            .with_system_budget("bystander", 0)
            .run(&mut first)
            .unwrap();
        assert!(
            audit(&first).system("bystander").unwrap().total > 0,
            "it was charged"
        );
        drop(first);
        settle();
        assert_says(
            gate()
                .with_module_budget("counted::verdicts::jobs", 5)
                .run(&mut app()),
            "work apart from any system",
        );
        settle();
    }
}

fn a_systems_own_tasks_are_never_taken_for_detached_ones() {
    fn scoped() {
        ComputeTaskPool::get()
            .scope(|scope| (0..4).for_each(|_| scope.spawn(async { allocate(100) })));
    }
    fn awaited() {
        block_on(ComputeTaskPool::get().spawn(async { allocate(400) }));
    }
    fn joined() {
        RAYON.broadcast(|_| allocate(100));
    }
    for name in ["scoped", "awaited", "joined"] {
        let gate = AllocationGate::new(5).with_system_budget(name, 399);
        assert_says(
            gate.run(&mut app_with((scoped, awaited, joined))),
            "exceeded its budget of 399 in 5",
        );
    }
}

fn a_query_that_meets_anothers_new_kind_of_entity_passes() {
    #[derive(Component)]
    struct Unit;
    #[derive(Component)]
    struct Tag<const N: usize>;
    fn counts(units: Query<&Unit>) {
        std::hint::black_box(units.iter().count());
    }
    fn spawns(world: &mut World, mut frame: Local<u32>) {
        *frame += 1;
        match *frame {
            20 => _ = world.spawn((Unit, Tag::<0>)),
            30 => _ = world.spawn((Unit, Tag::<1>)),
            _ => {}
        }
    }
    let mut app = app_with((spawns, counts).chain());
    zero_for("counts")
        .with_growth_budget("counts", 0)
        .run(&mut app)
        .unwrap();
    assert!(audit(&app).system("counts").unwrap().growth_bytes > 0);
}

fn a_short_name_that_fits_a_system_and_an_observer_is_ambiguous() {
    mod events {
        #[derive(bevy_ecs::event::Event)]
        pub struct Nap;
        pub fn sleeper(_: bevy_ecs::observer::On<Nap>) {}
    }
    let mut app = app_with(sleeper);
    app.add_observer(events::sleeper);
    assert_says(zero_for("sleeper").run(&mut app), "is ambiguous");
    zero_for("verdicts::sleeper").run(&mut app).unwrap();
}

fn a_sub_apps_fixed_steps_run_once_a_frame_too() {
    #[derive(AppLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
    struct Server;
    let (mut app, mut server) = (App::new(), App::new());
    server
        .add_plugins(TimePlugin)
        .add_systems(FixedUpdate, guilty);
    app.insert_sub_app(Server, std::mem::take(server.main_mut()));
    let gate = AllocationGate::new(100).with_system_budget("guilty", 1);
    gate.run(&mut app).unwrap();
    assert_eq!(audit(&app).system("guilty").unwrap().runs, 100);
}

fn marking_the_frames_thread_is_an_error() {
    let test = || {
        let marks = (mark_background_thread, guilty).chain();
        zero_for("guilty").run(&mut app_with(marks))
    };
    let verdict = thread::spawn(test).join().unwrap();
    assert_says(verdict, "`mark_background_thread` was called");
}

fn marking_a_compute_thread_is_an_error() {
    in_a_child("marking_a_compute_thread_is_an_error", &[], || {
        block_on(ComputeTaskPool::get().spawn(async { mark_background_thread() }));
        let verdict = zero_for("sleeper").run(&mut app_with(sleeper));
        assert_says(verdict, "`mark_background_thread` was called");
    });
}

fn a_renderer_that_is_already_pipelined_is_an_error() {
    let mut app = app_with(sleeper);
    app.insert_sub_app(crate::rendering::RenderExtractApp, SubApp::new());
    assert_says(
        zero_for("sleeper").run(&mut app),
        "render thread is already running",
    );
}
