//! A rayon pool that the app's own thread is part of.
//!
//! It is not rayon's global pool. Background threads use that one, and a frame that waited there
//! could pick up one of their long jobs.

use std::cell::OnceCell;

use rayon::{ThreadPool, ThreadPoolBuilder};

thread_local! {
    /// A thread cannot leave a pool, so the pool lasts as long as the thread does.
    static POOL: OnceCell<ThreadPool> = const { OnceCell::new() };
}

/// Starts a pool of `threads` that includes this thread, unless it is in one already.
pub(super) fn join(threads: usize) {
    if rayon::current_thread_index().is_some() {
        return;
    }
    // Without threads, as on the web, the pool is this thread alone.
    let threads = if cfg!(target_family = "wasm") {
        1
    } else {
        threads
    };
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .use_current_thread()
        .thread_name(|index| format!("Frame worker {index}"));
    match builder.build() {
        Ok(pool) => {
            // A worker calls the heap as it starts and when it first tries to steal, so make each
            // do both now.
            pool.broadcast(|_| rayon::yield_now());
            POOL.with(|own| _ = own.set(pool));
        }
        Err(error) => log::error!("Cannot start the frame's worker threads: {error}"),
    }
}

/// How many other threads are in this thread's pool.
pub(crate) fn helpers() -> usize {
    rayon::current_thread_index().map_or(0, |_| rayon::current_num_threads() - 1)
}
