//! Marks Bevy's I/O and async compute threads as background threads.

use std::{
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::Duration,
};

use bevy_tasks::{AsyncComputeTaskPool, IoTaskPool, TaskPool};
use frame_telemetry::mark_background_thread;

/// How long to wait for a pool's threads to finish what they are doing.
const PATIENCE: Duration = Duration::from_secs(2);

/// Which of the two pools have been marked. Either may be made after the audit starts.
#[derive(Debug, Default)]
pub(super) struct MarkedPools {
    io: bool,
    async_compute: bool,
}

impl MarkedPools {
    pub(super) fn mark_new(&mut self) {
        let pools = [
            (&mut self.io, IoTaskPool::try_get().map(|pool| &**pool)),
            (
                &mut self.async_compute,
                AsyncComputeTaskPool::try_get().map(|pool| &**pool),
            ),
        ];
        for (marked, pool) in pools {
            // A single-threaded build runs the pools' tasks on the frame's own thread.
            if let Some(pool) = pool.filter(|_| !*marked && bevy_tasks::cfg::multi_threaded!()) {
                *marked = true;
                mark_threads(pool);
            }
        }
    }
}

/// Sends one task to each thread: each task holds its thread until all have started.
fn mark_threads(pool: &TaskPool) {
    let meeting = Arc::new(Meeting {
        missing: Mutex::new(pool.thread_num()),
        arrival: Condvar::new(),
    });
    for _ in 0..pool.thread_num() {
        let meeting = Arc::clone(&meeting);
        let task = async move {
            mark_background_thread();
            meeting.wait(1);
        };
        pool.spawn(task).detach();
    }
    if !meeting.wait(0) {
        log::warn!(
            "A task pool stayed busy as the allocation audit started, so some of its allocations \
             may be charged to systems."
        );
    }
}

struct Meeting {
    missing: Mutex<usize>,
    arrival: Condvar,
}

impl Meeting {
    /// Says whether everyone came in time.
    fn wait(&self, arrivals: usize) -> bool {
        let mut missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
        *missing -= arrivals;
        self.arrival.notify_all();
        (self
            .arrival
            .wait_timeout_while(missing, PATIENCE, |missing| *missing > 0))
        .is_ok_and(|(_, wait)| !wait.timed_out())
    }
}
