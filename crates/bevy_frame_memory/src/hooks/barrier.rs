//! Runs a function once on each thread of a task pool.

use std::{
    mem,
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::Duration,
};

use bevy_tasks::TaskPool;

/// How long to wait for a pool's threads to finish what they are doing.
const PATIENCE: Duration = Duration::from_secs(1);

/// Runs `visit` on each of the pool's threads, and returns whether all of them ran it in time. The
/// tasks wait at a barrier until all have started, so no thread runs two.
pub(super) fn on_each_thread(pool: &TaskPool, visit: impl Fn() + Clone + Send + 'static) -> bool {
    // A single-threaded build runs the pools' tasks on the frame's own thread.
    if !bevy_tasks::cfg::multi_threaded!() {
        return true;
    }
    let barrier = Arc::new(Barrier {
        missing: Mutex::new(pool.thread_num()),
        change: Condvar::new(),
    });
    for _ in 0..pool.thread_num() {
        let (barrier, visit) = (Arc::clone(&barrier), visit.clone());
        pool.spawn(async move { barrier.arrive(visit) }).detach();
    }
    barrier.wait_for_all()
}

struct Barrier {
    /// How many threads have not yet reached the barrier. Set to zero on a timeout too.
    missing: Mutex<usize>,
    change: Condvar,
}

impl Barrier {
    fn arrive(&self, visit: impl Fn()) {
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
    fn wait_for_all(&self) -> bool {
        let missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self
            .change
            .wait_timeout_while(missing, PATIENCE, |missing| *missing > 0);
        let (mut missing, _) = waited.unwrap_or_else(PoisonError::into_inner);
        self.change.notify_all();
        mem::take(&mut *missing) == 0
    }
}
