//! Lifetimes, parallel work and the serial executor. Some of these count the whole process's heap
//! calls, so they run one at a time on the main thread.

use std::sync::{Arc, Barrier};
use std::{thread, time::Duration};

use bevy_app::{App, AppLabel, SubApp, TaskPoolOptions, TaskPoolPlugin};
use bevy_ecs::schedule::ScheduleLabel;
use bevy_frame_memory::{frame_telemetry::heap_stats, prelude::*};
use bevy_tasks::{AsyncComputeTaskPool, ComputeTaskPool, IoTaskPool};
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

mod commands;
mod executor;
mod figures;
mod lifetimes;
mod parallel;

/// The size of both Bevy's compute pool and rayon's.
const THREADS: usize = 4;

fn heap_calls() -> u64 {
    heap_stats().unwrap().allocations
}

fn memory() -> FrameMemoryPlugin {
    FrameMemoryPlugin::default().with_arena_capacity(1 << 20)
}

fn serial() -> SerialExecutorPlugin {
    SerialExecutorPlugin::default().with_threads(THREADS)
}

fn game() -> App {
    let mut app = App::new();
    app.add_plugins((memory(), serial()));
    app
}

/// The heap calls of 200 frames of the app as it ships, with no audit.
fn steady_heap_calls(app: &mut App) -> u64 {
    (0..10).for_each(|_| app.update());
    let before = heap_calls();
    (0..200).for_each(|_| app.update());
    heap_calls() - before
}

/// The labels of Bevy's renderer, which the plugins know by name.
#[derive(AppLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct RenderApp;

#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Render;

#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ExtractSchedule;

fn render_app() -> SubApp {
    let mut render = SubApp::new();
    render.update_schedule = Some(Render.intern());
    render.init_schedule(Render).init_schedule(ExtractSchedule);
    render.set_extract(|_, own| own.run_schedule(ExtractSchedule));
    render
}

/// A thread allocates as it starts and when it first sleeps, so this waits for all of that.
fn start_threads() {
    let task_pool_options = TaskPoolOptions::with_num_threads(2 * THREADS);
    App::new().add_plugins((TaskPoolPlugin { task_pool_options }, serial()));
    assert_eq!(ComputeTaskPool::get().thread_num(), THREADS);
    for pool in [
        &**ComputeTaskPool::get(),
        IoTaskPool::get(),
        AsyncComputeTaskPool::get(),
    ] {
        let barrier = Arc::new(Barrier::new(pool.thread_num()));
        let tasks: Vec<_> = (0..pool.thread_num())
            .map(|_| barrier.clone())
            .map(|barrier| pool.spawn(async move { barrier.wait() }))
            .collect();
        for task in tasks {
            bevy_tasks::block_on(task);
        }
    }
    let mut calls = 0;
    while std::mem::replace(&mut calls, heap_calls()) != calls {
        thread::sleep(Duration::from_millis(100));
    }
}

fn main() {
    start_threads();
    let trials = [
        commands::trials,
        executor::trials,
        figures::trials,
        lifetimes::trials,
        parallel::trials,
    ];
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    let trials = trials.iter().flat_map(|trials| trials()).collect();
    libtest_mimic::run(&arguments, trials).exit();
}
