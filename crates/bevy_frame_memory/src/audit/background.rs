//! Which threads work for the running system, and which work apart from the frame.

use std::{
    sync::{
        Arc, Condvar, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use bevy_tasks::{AsyncComputeTaskPool, ComputeTaskPool, IoTaskPool, TaskPool};
use frame_telemetry::{Auditor, ThreadRole, is_background_thread, mark_background_thread};

/// How long to wait for a pool's threads to finish what they are doing.
const PATIENCE: Duration = Duration::from_secs(1);

/// The name prefixes of threads that never work for a system: Bevy's two background pools, and the
/// threads behind `async-fs` and `async-io`.
const BACKGROUND_NAMES: [&str; 4] = [
    "IO Task Pool",
    "Async Compute Task Pool",
    "blocking-",
    "async-io",
];

/// Whether some thread of a background pool was too busy to be marked.
static MISSED_A_THREAD: AtomicBool = AtomicBool::new(false);

#[expect(unsafe_code, reason = "`role` runs inside the allocator")]
pub(super) fn sort_threads(auditor: &mut Auditor) {
    // SAFETY: `role` reads only the thread's name, an atomic, and rayon's index of the thread.
    unsafe { auditor.sort_threads(role) };
}

fn role() -> ThreadRole {
    let thread = thread::current();
    let name = thread.name().unwrap_or_default();
    // The threads of every unnamed pool have this prefix, even in a background pool. So it implies
    // a worker only if every background thread has been marked.
    let is_in_a_plain_pool = name.starts_with("TaskPool (") && !MISSED_A_THREAD.load(Relaxed);
    if rayon_core::current_thread_index().is_some()
        || name.starts_with("Compute Task Pool")
        || is_in_a_plain_pool
    {
        ThreadRole::Worker
    } else if name == "main" || BACKGROUND_NAMES.iter().any(|start| name.starts_with(start)) {
        // The app's own thread is already a worker and is never asked about, so a thread named
        // `main` here must be a test harness's.
        ThreadRole::Background
    } else {
        ThreadRole::Unknown
    }
}

/// Which of Bevy's three task pools have been *met*, which means that a task has been run on each
/// of their threads. Any of the pools may be created after the audit starts.
///
/// Meeting a background pool marks its threads as background, whatever their names. Meeting any
/// pool also waits for its threads to start, so that no system is charged for their start-up.
#[derive(Debug, Default)]
pub(super) struct MarkedPools {
    met: [bool; 3],
}

impl MarkedPools {
    pub(super) fn mark_new(&mut self) {
        let pools = [
            (IoTaskPool::try_get().map(|pool| &**pool), true),
            (AsyncComputeTaskPool::try_get().map(|pool| &**pool), true),
            (ComputeTaskPool::try_get().map(|pool| &**pool), false),
        ];
        for (met, (pool, is_background)) in self.met.iter_mut().zip(pools) {
            if let Some(pool) = pool.filter(|_| !*met) {
                *met = true;
                if !is_background {
                    meet_threads(pool, || ());
                } else if !meet_threads(pool, mark_background_thread) {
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
        meet_threads(pool, move || {
            _ = found.fetch_or(is_background_thread(), Relaxed)
        });
    }
    found.load(Relaxed)
}

/// Runs `visit` on each of the pool's threads, and returns whether all of them ran it in time. The
/// tasks wait at a barrier until all have started, so no thread runs two.
fn meet_threads(pool: &TaskPool, visit: impl Fn() + Clone + Send + 'static) -> bool {
    // A single-threaded build runs the pools' tasks on the frame's own thread.
    if !bevy_tasks::cfg::multi_threaded!() {
        return true;
    }
    let meeting = Arc::new(Meeting {
        missing: Mutex::new(pool.thread_num()),
        change: Condvar::new(),
    });
    for _ in 0..pool.thread_num() {
        let (meeting, visit) = (Arc::clone(&meeting), visit.clone());
        pool.spawn(async move { meeting.attend(visit) }).detach();
    }
    meeting.hold()
}

struct Meeting {
    /// How many threads have not yet reached the barrier. Set to zero on a timeout too.
    missing: Mutex<usize>,
    change: Condvar,
}

impl Meeting {
    fn attend(&self, visit: impl Fn()) {
        let mut missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
        // A task that starts after the timeout may be run by any thread that is waiting in the
        // pool's `scope`, so it must not `visit`. Marking the frame's own thread as background
        // would hide every system's allocations.
        if *missing == 0 {
            return;
        }
        visit();
        *missing -= 1;
        self.change.notify_all();
        drop(self.change.wait_while(missing, |missing| *missing > 0));
    }

    /// Waits for every thread to reach the barrier, and returns whether all did so in time.
    fn hold(&self) -> bool {
        let missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self
            .change
            .wait_timeout_while(missing, PATIENCE, |missing| *missing > 0);
        let (mut missing, _) = waited.unwrap_or_else(PoisonError::into_inner);
        self.change.notify_all();
        std::mem::take(&mut *missing) == 0
    }
}
