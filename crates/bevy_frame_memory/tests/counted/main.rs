//! Exact heap counts: the audit, the gate and the telemetry.

use std::{env, hint::black_box, process, thread, time::Duration};

use bevy_app::{App, TaskPoolOptions, TaskPoolPlugin};
use bevy_frame_memory::{
    GateError,
    frame_telemetry::{Row, heap_stats},
    prelude::*,
};
use libtest_mimic::Arguments;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

macro_rules! trials {
    ($($test:ident,)*) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$(libtest_mimic::Trial::test(stringify!($test), || {
                $test();
                Ok(())
            })),*]
        }
    };
}

mod attribution;
mod baseline;
mod budgets;
mod census;
mod defaults;
mod gate;
#[cfg(feature = "assets")]
mod generated;
mod leaks;
mod lifecycle;
mod live;
mod names;
mod observers;
mod rendering;
mod steady;
mod verdicts;

/// Makes `times` allocations of 8 bytes.
fn allocate(times: u64) {
    for _ in 0..times {
        black_box(Box::new(0_u64));
    }
}

fn heap_calls() -> u64 {
    heap_stats().unwrap().allocations
}

fn update(app: &mut App, frames: u64) {
    (0..frames).for_each(|_| app.update());
}

/// Runs `test` in a new process, for a test that reads standard error or changes the process for
/// good. Gives what it wrote there. `name` is that of the calling test.
#[track_caller]
fn in_a_child(name: &str, variables: &[(&str, &str)], test: impl FnOnce()) -> String {
    if env::var_os("IS_THE_CHILD").is_some() {
        test();
        process::exit(0);
    }
    let mut child = this_program::command();
    child.args(["--exact", name]).env("IS_THE_CHILD", "1");
    let output = child.envs(variables.iter().copied()).output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    let has_run = String::from_utf8_lossy(&output.stdout).contains("running 1 test");
    assert!(has_run && output.status.success(), "{printed}");
    // Built with the demo, this crate has `tracy-standalone`.
    let lines = printed.split_inclusive('\n');
    lines
        .filter(|line| !line.starts_with("Tracy gets nothing"))
        .collect()
}

/// An audit that prints nothing, and has no warm-up.
fn quiet() -> AllocationAuditPlugin {
    (AllocationAuditPlugin::default().with_print_on_exit(false)).with_warmup_frames(0)
}

/// An app that ships with no heap call of Bevy's own.
fn serial_app() -> App {
    let mut app = App::new();
    app.add_plugins(SerialExecutorPlugin::default());
    app
}

#[track_caller]
fn assert_says(verdict: Result<(), GateError>, words: &str) {
    let text = verdict.expect_err(words).to_string();
    assert!(text.contains(words), "no `{words}` in: {text}");
}

fn audited_app() -> App {
    let mut app = App::new();
    app.add_plugins(quiet());
    app
}

fn audit(app: &App) -> &AllocationAudit {
    app.world().resource()
}

/// The rows that are not nested.
fn rows(app: &App) -> impl Iterator<Item = &Row> + Clone {
    audit(app).live().audit.as_ref().unwrap().outer_rows()
}

fn audited_frames(app: &App) -> u64 {
    audit(app).live().audit.as_ref().unwrap().frames
}

#[track_caller]
fn last_frame(app: &App, system: &str) -> u64 {
    audit(app).system(system).expect(system).last_frame
}

/// Starts Bevy's pools, with four compute threads, and rayon's. A thread allocates as it starts,
/// so this returns only once each one has run a task.
fn start_threads() {
    let task_pool_options = TaskPoolOptions::with_num_threads(8);
    App::new().add_plugins(TaskPoolPlugin { task_pool_options });
    let pools = [
        &**bevy_tasks::ComputeTaskPool::get(),
        bevy_tasks::IoTaskPool::get(),
        bevy_tasks::AsyncComputeTaskPool::get(),
    ];
    assert_eq!(pools.map(bevy_tasks::TaskPool::thread_num), [4, 2, 2]);
    for pool in pools {
        let barrier = std::sync::Arc::new(std::sync::Barrier::new(pool.thread_num()));
        let tasks: Vec<_> = (0..pool.thread_num())
            .map(|_| barrier.clone())
            .map(|barrier| pool.spawn(async move { barrier.wait() }))
            .collect();
        tasks
            .into_iter()
            .for_each(|task| _ = bevy_tasks::block_on(task));
    }
    rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build_global()
        .unwrap();
    rayon::broadcast(|_| ());
    RAYON.broadcast(|_| ());
    // They also allocate on first going to sleep.
    settle();
}

/// Once a test has added `SerialExecutorPlugin`, rayon's free functions use that plugin's pool.
static RAYON: std::sync::LazyLock<rayon::ThreadPool> = std::sync::LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap()
});

/// Waits until no thread allocates.
fn settle() {
    let mut calls = 0;
    while std::mem::replace(&mut calls, heap_calls()) != calls {
        thread::sleep(Duration::from_millis(100));
    }
}

fn main() {
    start_threads();
    let trials = [
        attribution::trials,
        lifecycle::trials,
        gate::trials,
        steady::trials,
        live::trials,
        observers::trials,
        rendering::trials,
        budgets::trials,
        baseline::trials,
        verdicts::trials,
        names::trials,
        defaults::trials,
        census::trials,
        leaks::trials,
        #[cfg(feature = "assets")]
        generated::trials,
    ];
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    libtest_mimic::run(
        &arguments,
        trials.iter().flat_map(|trials| trials()).collect(),
    )
    .exit();
}
