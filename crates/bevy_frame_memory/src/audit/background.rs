//! Meets the threads of Bevy's task pools before the audit counts: to mark the I/O and async
//! compute threads as background threads, and so that no thread's start-up is charged to a system.

use std::{
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::Duration,
};

use bevy_tasks::{AsyncComputeTaskPool, ComputeTaskPool, IoTaskPool, TaskPool};
use frame_telemetry::mark_background_thread;

/// How long to wait for a pool's threads to finish what they are doing.
const PATIENCE: Duration = Duration::from_secs(2);

/// Which of the three pools have been met. Any may be made after the audit starts.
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
            // A single-threaded build runs the pools' tasks on the frame's own thread.
            if let Some(pool) = pool.filter(|_| !*met && bevy_tasks::cfg::multi_threaded!()) {
                *met = true;
                meet_threads(pool, is_background);
            }
        }
    }
}

/// Sends one task to each thread: each task holds its thread until all have started.
fn meet_threads(pool: &TaskPool, is_background: bool) {
    let meeting = Arc::new(Meeting {
        missing: Mutex::new(pool.thread_num()),
        change: Condvar::new(),
    });
    for _ in 0..pool.thread_num() {
        let meeting = Arc::clone(&meeting);
        pool.spawn(async move { meeting.attend(is_background) })
            .detach();
    }
    if !meeting.hold() {
        log::warn!(
            "A task pool stayed busy as the allocation audit started, so some of its allocations \
             may be charged to systems."
        );
    }
}

struct Meeting {
    /// Zero once the meeting is over, whether or not everyone came.
    missing: Mutex<usize>,
    change: Condvar,
}

impl Meeting {
    fn attend(&self, is_background: bool) {
        let mut missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
        // A task that comes late may be on any thread that waits in the pool's `scope`. Marking the
        // frame's own thread would hide every system's allocations.
        if *missing == 0 {
            return;
        }
        if is_background {
            mark_background_thread();
        }
        *missing -= 1;
        self.change.notify_all();
        drop(self.change.wait_while(missing, |missing| *missing > 0));
    }

    /// Says whether everyone came in time.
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
