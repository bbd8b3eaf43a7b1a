//! Which threads work for the running system, and which work apart from the frame.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use bevy_ecs::prelude::*;
use bevy_tasks::{AsyncComputeTaskPool, ComputeTaskPool, IoTaskPool};
use frame_telemetry::{Telemetry, is_background_thread, mark_background_thread};

use crate::hooks::barrier::on_each_thread;

/// The name prefixes of threads that never work for a system: Bevy's two background pools, and the
/// threads behind its files, sound, gamepads, file watcher and Ctrl-C.
const BACKGROUND_NAMES: [&str; 8] = [
    "IO Task Pool",
    "Async Compute Task Pool",
    "blocking-",
    "async-io",
    "cpal_",
    "gilrs",
    "notify-rs",
    "ctrl-c",
];

/// Whether some thread of a background pool was too busy to be marked.
static MISSED_A_THREAD: AtomicBool = AtomicBool::new(false);

#[expect(unsafe_code, reason = "`is_worker` runs inside the allocator")]
pub(crate) fn sort(telemetry: &mut Telemetry) {
    // SAFETY: `is_worker` only marks the thread, and reads its name, an atomic, and rayon's index.
    unsafe { telemetry.sort_threads(is_worker) };
}

fn is_worker() -> bool {
    let thread = thread::current();
    let name = thread.name().unwrap_or_default();
    // The threads of every unnamed pool have this prefix, even in a background pool. So it implies
    // a worker only if every background thread has been marked.
    let is_in_a_plain_pool = name.starts_with("TaskPool (") && !MISSED_A_THREAD.load(Relaxed);
    let is_worker = rayon_core::current_thread_index().is_some()
        || name.starts_with("Compute Task Pool")
        || is_in_a_plain_pool;
    // The app's own thread is already a worker and is never asked about, so a thread named `main`
    // here must be a test harness's.
    if !is_worker && (name == "main" || BACKGROUND_NAMES.iter().any(|it| name.starts_with(it))) {
        mark_background_thread();
    }
    is_worker
}

/// Which of Bevy's three task pools have had a task of ours on each of their threads.
/// Any of the pools may be created after the audit starts.
///
/// In a background pool that task marks the thread, whatever its name. In any pool, running it
/// also waits for its threads to start, so that no system is charged for their start-up.
#[derive(Resource, Debug, Default)]
pub(crate) struct MarkedPools {
    visited: [bool; 3],
}

impl MarkedPools {
    pub(crate) fn mark_new(&mut self) {
        let pools = [
            (IoTaskPool::try_get().map(|pool| &**pool), true),
            (AsyncComputeTaskPool::try_get().map(|pool| &**pool), true),
            (ComputeTaskPool::try_get().map(|pool| &**pool), false),
        ];
        for (visited, (pool, is_background)) in self.visited.iter_mut().zip(pools) {
            if let Some(pool) = pool.filter(|_| !*visited) {
                *visited = true;
                if !is_background {
                    on_each_thread(pool, || ());
                } else if !on_each_thread(pool, mark_background_thread) {
                    MISSED_A_THREAD.store(true, Relaxed);
                }
            }
        }
    }
}

/// Whether a thread that runs systems or their tasks has been marked as a background thread.
pub(crate) fn a_worker_is_marked() -> bool {
    let found = Arc::new(AtomicBool::new(is_background_thread()));
    if let Some(pool) = ComputeTaskPool::try_get() {
        let found = Arc::clone(&found);
        on_each_thread(pool, move || {
            _ = found.fetch_or(is_background_thread(), Relaxed)
        });
    }
    found.load(Relaxed)
}
